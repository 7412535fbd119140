#!/bin/sh
# SPDX-License-Identifier: MIT
# A PF is unbound while its VF is under load. The VF goes first.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require vfs unbind channels
vfs 1
open chan=1 vf=1
stress chan=1 threads=1
advance
unbind
advance
