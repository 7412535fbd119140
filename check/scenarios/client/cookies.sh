#!/bin/sh
# SPDX-License-Identifier: MIT
# Cookies, statuses and residues are right before, during and after the work.
# order: 8
. /usr/share/sdxi/check/lib.sh

require channels
inject hold:op=COPY:nth=3
copy count=5 notify=poll
poll
underway
poll
copy count=2 notify=plain
issue
linger
poll
lift
await
copy count=3
await
