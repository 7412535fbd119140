#!/bin/sh
# SPDX-License-Identifier: MIT
# The function is reset through sysfs: idle, with work in its ring, and under load.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require reset channels
reset
works
inject hold:op=COPY:nth=3
copy count=6
underway
reset
works
stress
advance
reset
advance
