#!/bin/sh
# SPDX-License-Identifier: MIT
# Channels are requested and released more often than there are contexts, and
# many transfers run. The driver's memory does not grow.
# promise: A driver frees what a transfer or a channel took when that ends.
# source: Linux, Documentation/driver-api/dmaengine/provider.rst,
#   device_free_chan_resources
# order: 25
. /usr/share/sdxi/check/lib.sh

require channels

cycle() {
	copy len=64 count=16
	await
	close
}

cycle
ask count-allocations
before=$answer
for _ in 1 2 3 4 5 6 7 8 9 10; do cycle; done
ask count-allocations
[ "$answer" -lt $((before + 10)) ] ||
	broken - "After 10 more clients had come and gone, the driver held $answer allocations in place of $before."

for round in 0 1 2 3 4 5 6 7 8; do
	copy len=64 count=16
	await
	ask count-allocations
	[ $round != 0 ] || before=$answer
done
[ "$answer" -lt $((before + 128)) ] ||
	broken - "After 128 more transfers, the driver held $answer allocations in place of $before."
