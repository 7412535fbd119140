#!/bin/sh
# SPDX-License-Identifier: MIT
# The library's tests on the device. The suite "client" has them on the host.
# vm: --iommu sva --device reorder=1 --timeout 1200
. /usr/share/sdxi/test.sh

for program in /usr/bin/sdxi-client-test-*; do
	assert "$program"
done
