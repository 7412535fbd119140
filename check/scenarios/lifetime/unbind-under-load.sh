#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver is unbound while threads submit.
# seeded: yes
# order: 30
. /usr/share/sdxi/check/lib.sh

require unbind channels
stress
stress chan=1 threads=1
advance
unbind
advance
bind
advance
