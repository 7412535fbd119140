#!/bin/sh
# SPDX-License-Identifier: MIT
# Fills of every value are in flight together, and long ones are exact.
# order: 12
. /usr/share/sdxi/check/lib.sh

require fill channels
fill len=0
fill len=1 count=256 grow shift notify=last
fill len=4095 count=3 grow dst=7
fill len=12293 count=2 dst=4095 notify=poll
await
fill len=2101251 dst=1
await
