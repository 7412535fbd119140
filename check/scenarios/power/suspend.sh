#!/bin/sh
# SPDX-License-Identifier: MIT
# The system suspends to idle, with an idle channel and under load.
# seeded: yes
# order: 60
. /usr/share/sdxi/check/lib.sh

require suspend channels
suspend
works
inject throttle:bps=1M
copy len=64k count=4
underway
stress
suspend
advance
