#!/bin/sh
# SPDX-License-Identifier: MIT
# Without shared virtual addressing there are no user contexts, the kernel log
# says why, and kernel clients work all the same.
# vm: --iommu none
# vm: --iommu dma
. /usr/share/sdxi/test.sh

assert_match "$(sdxictl caps)" '^sdxi0 '
assert_fails sdxi-example-copy
assert_fails sdxictl selftest 2>/tmp/err
assert_match "$(cat /tmp/err)" 'cannot create a context: .*see the kernel log'

if [ -e /sys/class/sdxi/sdxi0/device/iommu ]; then
	assert_dmesg 'sdxi.*PASID'
else
	assert_dmesg 'sdxi.*no IOMMU'
fi
assert_fails grep -w user /sys/class/sdxi/sdxi0/contexts
run_dmatest iterations=10
