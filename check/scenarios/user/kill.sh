#!/bin/sh
# SPDX-License-Identifier: MIT
# A process is killed while its context is busy.
# order: 30

exec sdxi-check-user kill
