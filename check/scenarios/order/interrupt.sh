#!/bin/sh
# SPDX-License-Identifier: MIT
# The callback of a DMA_INTERRUPT transfer follows all the work before it.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require interrupt channels
behave "reorder=$seed"
interrupt
await
inject delay:op=COPY:nth=2:time=3600s
copy len=16k count=4 notify=poll
interrupt
issue
linger
