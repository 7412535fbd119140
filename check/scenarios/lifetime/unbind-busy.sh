#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver is unbound with transfers at each stage. They end, new ones are
# refused, and the old channel does not reach the function's next owner.
# order: 20
. /usr/share/sdxi/check/lib.sh

require unbind channels
inject throttle:bps=64k
copy len=128k count=3
copy count=2 notify=poll
underway
copy
unbind
await
bind
copy
await
terminate
