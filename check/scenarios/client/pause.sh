#!/bin/sh
# SPDX-License-Identifier: MIT
# Slow copies are paused in the middle. They stand still, and end once they are resumed.
# order: 25
. /usr/share/sdxi/check/lib.sh

require pause channels
inject throttle:bps=256k
copy len=128k count=4
underway
pause
lift
await
