#!/bin/sh
# SPDX-License-Identifier: MIT
# Slow copies are terminated in the middle. Their destinations then stay as the
# client leaves them.
# seeded: yes
# order: 10
. /usr/share/sdxi/check/lib.sh

require terminate channels
inject throttle:bps=64k
copy len=128k count=4
underway
terminate
works

behave "reorder=$seed"
inject delay:op=COPY:nth=1:time=3600s
copy count=4 notify=poll
underway
terminate
