#!/bin/sh
# SPDX-License-Identifier: MIT
# A terminate also ends the transfers that wait for room in the ring.
. /usr/share/sdxi/check/lib.sh

require terminate channels
inject hold:op=COPY
copy len=24 count=1100
issue
terminate
