#!/bin/sh
# SPDX-License-Identifier: MIT
# A terminate aborts copies that would never end by themselves.
# timeout: 240
# order: 30
. /usr/share/sdxi/check/lib.sh

require terminate channels
wedge hold:op=COPY
copy count=4
issue
terminate
lift
linger
