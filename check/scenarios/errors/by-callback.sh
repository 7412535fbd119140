#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy fails at each position of a batch, and the client waits only for
# callbacks. Every transfer ends, and the channel works again.
# order: 6
. /usr/share/sdxi/check/lib.sh

require channels
for position in 3 1 2 4 5; do
	inject fail:op=COPY:nth=$position
	copy count=5
	await
	works
done
