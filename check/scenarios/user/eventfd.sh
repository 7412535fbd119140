#!/bin/sh
# SPDX-License-Identifier: MIT
# Each context's interrupt descriptors signal its own eventfd.
# order: 30

exec sdxi-check-user eventfd
