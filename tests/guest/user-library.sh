#!/bin/sh
# SPDX-License-Identifier: MIT
# The library's tests on the device. The suite "client" has them on the host.
# vm: --device reorder=1,strict=on,version=1.1,crc-type=13
# stderr-lacks: strict:
. /usr/share/sdxi/test.sh

for program in /usr/bin/sdxi-client-test-*; do
	assert "$program"
done
