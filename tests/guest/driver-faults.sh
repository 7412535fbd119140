#!/bin/sh
# SPDX-License-Identifier: MIT
# Kernel clients meet races, faults and removal under KASAN, lockdep and kmemleak.
# That kernel is slow to boot, so the cases share one boot.
# vm: --debug-kernel --timeout 30m --qemu '-m 768M' --copy tests/guest/lib/driver.sh --copy tests/guest/lib/removal.sh --append 'initcall_blacklist=trace_eval_init iommu.passthrough=1 sdxi.channels=3 sdxi.public_channels=1' --device strict=on,reorder=1,max-buffer=2M,contexts=8,vectors=7
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/removal.sh
. /usr/local/bin/removal.sh

# A probe needs no block of 256 KiB, which fragmented memory may not have.
rebind_without_large_blocks() {
	echo 6 >$debugfs/fail_page_alloc/min-order
	while_failing fail_page_alloc rebind
	echo 0 >$debugfs/fail_page_alloc/min-order
}

allow_allocation_failures
# There is no unplug, since lockdep reports pciehp's own locks and then stops.
removal unbind rebind_without_large_blocks
removal remove rescan

unbind
fail_only_under dma_async_device_register
while_failing failslab rebind
fail_only_under ''
assert_dmesg 'sdxi .*: no dmaengine channels: out of memory'
assert sdxi-example-copy >/dev/null
passed 'a probe with no memory for channels'

# From here on, a write to freed memory is an IOMMU fault.
unbind
echo DMA >"/sys/bus/pci/devices/$pci/iommu_group/type"
rebind

run_kunit sdxi-test 'sdxi-*' probe_stride=41
assert_dmesg 'sdxi .*: context 1, descriptor 2: cannot access a data buffer at addr1 .*; context stopped$'
assert_dmesg 'sdxi .*: a fill is refused: no memory for a page of 0x'
# The one fault that a test asks for is a read.
assert_no_dmesg 'DMAR: .DMA Write'

assert rmmod sdxi
assert_no_leaks_of_ours
