#!/bin/sh
# SPDX-License-Identifier: MIT
# One descriptor fails, of a copy that takes several.
# order: 25
. /usr/share/sdxi/check/lib.sh

require channels
for position in 1 2; do
	inject fail:op=COPY:nth=$position
	copy len=2101248
	await
	works
done
