#!/bin/sh
# SPDX-License-Identifier: MIT
# With a limit of 2 MiB on a descriptor, copies of 0 bytes, of the limit and of
# more are right or are refused, and the channel survives.
# order: 8
. /usr/share/sdxi/check/lib.sh

require channels
copy len=0
await
for len in 1 2M 2097153; do
	copy len=$len
	await
done
copy len=4194309 src=3 dst=5 notify=poll
copy len=64
await
