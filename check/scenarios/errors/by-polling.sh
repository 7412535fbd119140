#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy fails at each position of a batch, and the client only polls. The
# answers stay the same after later work.
# order: 7
. /usr/share/sdxi/check/lib.sh

require channels
for position in 3 1 2 4 5; do
	inject fail:op=COPY:nth=$position
	copy count=5 notify=poll
	await
	copy count=2 notify=poll
	await
	recall
	works
done
