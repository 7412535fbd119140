#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy that is queued at a reset completes, or its process is told.
# order: 50
. /usr/share/sdxi/check/lib.sh

require reset
sdxi-check-user reset
