#!/bin/sh
# SPDX-License-Identifier: MIT
# An ordinary user gets no key to other memory, and changes no setting.
# order: 30

exec sdxi-check-user privileges
