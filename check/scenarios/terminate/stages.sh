#!/bin/sh
# SPDX-License-Identifier: MIT
# A terminate at each stage of a transfer leaves no write and no callback, and
# the next transfer works.
# order: 10
. /usr/share/sdxi/check/lib.sh

require terminate channels
terminate
works

copy count=3
terminate
works

inject hold:op=COPY:nth=3
copy count=6
underway
copy count=2
terminate async
synchronize
works

copy count=3
await
terminate
terminate
