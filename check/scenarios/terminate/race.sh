#!/bin/sh
# SPDX-License-Identifier: MIT
# One thread terminates while others submit.
# seeded: yes
# order: 30
. /usr/share/sdxi/check/lib.sh

require terminate channels
stress threads=3 terminate
for _ in 1 2 3 4 5; do
	advance
	linger
done
