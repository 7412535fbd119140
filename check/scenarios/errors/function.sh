#!/bin/sh
# SPDX-License-Identifier: MIT
# The function fails when it is idle, and in the middle of a batch. Every transfer
# ends once, and the driver recovers by itself.
# order: 12
. /usr/share/sdxi/check/lib.sh

require channels
open chan=1
inject fatal:op=COPY:nth=3
copy count=5
copy count=2 notify=poll
await
works

inject fatal
