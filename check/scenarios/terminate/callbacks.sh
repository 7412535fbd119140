#!/bin/sh
# SPDX-License-Identifier: MIT
# A callback may terminate its channel, and a synchronize waits for a callback
# that is running.
# order: 20
. /usr/share/sdxi/check/lib.sh

require terminate channels
copy count=8 abort
await
works
collide
