#!/bin/sh
# SPDX-License-Identifier: MIT
# With a callback on only the last of 512 copies, which run out of order, all
# the data is there at that callback.
# seeded: yes
# order: 10
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
copy len=2k count=512 notify=last
await
inject delay:op=COPY:nth=1:time=3600s
copy count=4 notify=last
issue
linger
