#!/bin/sh
# SPDX-License-Identifier: MIT
# Several channels work at once, and each keeps its own cookies and results.
# order: 10
. /usr/share/sdxi/check/lib.sh

require channels
for chan in 0 1 2 3; do
	copy chan=$chan count=$((5 + chan))
	issue chan=$chan
done
works
close chan=1
close chan=0
for chan in 3 0 2; do copy chan=$chan count=8 notify=last; done
