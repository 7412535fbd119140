#!/bin/sh
# SPDX-License-Identifier: MIT
# Without shared virtual addressing there are no user contexts, the kernel log and
# SDXI_GET_REASON say why, and kernel clients work all the same.
# vm: --iommu none
# vm: --iommu dma
# vm: --qemu '-cpu max'
# vm: --iommu none --qemu '-device amd-iommu,intremap=on,dma-remap=on'
. /usr/share/sdxi/test.sh

assert_match "$(sdxictl caps)" '^sdxi0 '
assert_fails sdxi-example-copy
assert_fails sdxictl selftest 2>/tmp/err
assert_match "$(cat /tmp/err)" 'cannot create a context'

iommu=$(ls /sys/class/iommu)
if [ -z "$iommu" ]; then
	reason='there is no IOMMU'
elif [ "$iommu" = ivhd0 ]; then
	reason='the IOMMU ivhd0 does not support PASIDs$'
elif ! grep -q sm_on /proc/cmdline; then
	reason='VT-d needs scalable mode'
else
	reason='five-level paging.*no5lvl'
fi
assert_dmesg "no user context for pid [0-9]+: .*$reason"
assert_match "$(sdxi-test-reason /dev/sdxi0)" "$reason"
assert_match "$(cat /tmp/err)" "cannot create a context on /dev/sdxi0: .*$reason"
assert_fails grep -w user /sys/class/sdxi/sdxi0/contexts
run_dmatest iterations=10
