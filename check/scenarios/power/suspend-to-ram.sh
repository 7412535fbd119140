#!/bin/sh
# SPDX-License-Identifier: MIT
# The system suspends to RAM under load, which resets the function.
# seeded: yes
# last: yes
# order: 70
. /usr/share/sdxi/check/lib.sh

require suspend channels
stress
advance
suspend deep
advance
