#!/bin/sh
# SPDX-License-Identifier: MIT
# The function is removed from its bus, idle and under load, and found again.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require channels
close
remove
works
stress
advance
remove
advance
