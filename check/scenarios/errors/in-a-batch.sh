#!/bin/sh
# SPDX-License-Identifier: MIT
# One of many copies fails, while they run out of order and only the last has a
# callback. The failure is not lost, and no copy runs after it has been reported.
# seeded: yes
# order: 15
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
inject fail:op=COPY:nth=200
copy len=256 count=512 notify=last
await
works

inject 'delay:op=COPY:nth=1:time=3600s;fail:op=COPY:nth=3'
copy count=6
issue
linger
