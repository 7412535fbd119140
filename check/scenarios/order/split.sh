#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy that takes several descriptors ends only when all of them have.
# seeded: yes
# order: 15
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
for nth in 1 2; do
	inject delay:op=COPY:nth=$nth:time=3600s
	copy len=2101248
	underway
	linger
	poll
	lift
	await
done
