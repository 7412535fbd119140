#!/bin/sh
# SPDX-License-Identifier: MIT
# What is particular to our driver meets faults and failed allocations, under KASAN,
# lockdep and kmemleak. Only this kernel has dependencies between descriptors.
# vm: --debug-kernel --timeout 30m --qemu '-m 768M' --copy tests/guest/lib/driver.sh --append 'initcall_blacklist=trace_eval_init sdxi.channels=3 sdxi.public_channels=1' --device reorder=1,max-buffer=2M,contexts=8,vectors=7
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

pci=$(pci_of sdxi0)

unbind() {
	echo "$pci" >$driver/unbind
}

rebind() {
	echo "$pci" >$driver/bind
}

allow_allocation_failures
unbind
echo 6 >$debugfs/fail_page_alloc/min-order
while_failing fail_page_alloc rebind
echo 0 >$debugfs/fail_page_alloc/min-order
assert_eq "$(sdxi_channels | wc -l)" 3 'the number of channels'
passed 'a probe needs no block of 256 KiB, which fragmented memory may not have'

unbind
fail_only_under dma_async_device_register
while_failing failslab rebind
fail_only_under ''
assert_dmesg 'sdxi .*: no dmaengine channels: out of memory'
assert sdxi-example-copy >/dev/null
passed 'a probe with no memory for channels'

unbind
rebind
start_load sdxi0
assert_unharmed sdxi0
echo 1 >"/sys/bus/pci/devices/$pci/remove"
wait_for 60 count_passes 0 user sdxi0 failed
echo 1 >/sys/bus/pci/rescan
await_progress sdxi0 user
stop_load
passed "a removal under a module's context and a user context"

run_kunit sdxi-test 'sdxi-*'
assert_dmesg 'sdxi .*: a fill is refused: no memory for a page of 0x'
assert_no_dmesg 'DMAR: .DMA Write'

assert rmmod sdxi
assert_no_leaks_of_ours
