#!/bin/sh
# SPDX-License-Identifier: MIT
# A short copy overtakes a long one, which stays in progress until its data is
# there. That the function has taken a descriptor does not mean that it has run.
# seeded: yes
# order: 10
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
for notify in poll each; do
	inject delay:op=COPY:nth=1:time=3600s
	copy len=256k notify=$notify
	copy len=64 notify=$notify
	issue
	underway
	poll
	linger
	poll
	lift
	await
done
