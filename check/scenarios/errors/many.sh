#!/bin/sh
# SPDX-License-Identifier: MIT
# More copies fail than the smallest error log holds, on two channels.
. /usr/share/sdxi/check/lib.sh

require channels
inject fail:op=COPY
for _ in 1 2 3 4 5 6 7; do
	for _ in 1 2 3 4 5; do
		copy len=64
		copy len=64 chan=1
		issue chan=1
		await
		await chan=1
	done
done
