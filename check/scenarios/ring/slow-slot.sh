#!/bin/sh
# SPDX-License-Identifier: MIT
# A ring slot and its completion block are not used again while their descriptor
# runs, even if the whole ring overtakes it.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
inject delay:op=COPY:nth=2:time=3600s
copy len=24 count=1100 notify=poll
issue
linger
poll
