#!/bin/sh
# SPDX-License-Identifier: MIT
# A channel is released with its work in flight. Its next client is not harmed.
# order: 20
. /usr/share/sdxi/check/lib.sh

require channels
inject throttle:bps=64k
copy len=128k count=3
underway
copy count=2
close busy
