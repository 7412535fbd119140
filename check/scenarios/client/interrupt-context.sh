#!/bin/sh
# SPDX-License-Identifier: MIT
# A client prepares, submits, issues, polls and terminates in an interrupt handler.
# order: 15
. /usr/share/sdxi/check/lib.sh

require channels
copy atomic count=4
fill atomic count=2
await
inject hold:op=COPY
copy atomic count=4
terminate atomic
