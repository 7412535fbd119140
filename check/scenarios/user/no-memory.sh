#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation fails in turn while a user context is created and used.
# order: 60
. /usr/share/sdxi/check/lib.sh

# This ends the scenario if the driver has no user contexts.
sdxi-check-user no-memory
fail_each_allocation sdxi-check-user no-memory
sdxi-check-user copies
