#!/bin/sh
# SPDX-License-Identifier: MIT
# A PF and its VFs work together, and the VFs are disabled under load.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require vfs channels
vfs 2
for vf in 1 2; do
	open chan=$vf vf=$vf
	copy chan=$vf count=4
done
works
stress chan=1 threads=1
advance
vfs 0
advance
