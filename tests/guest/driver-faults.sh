#!/bin/sh
# SPDX-License-Identifier: MIT
# The kernel clients' fault scenarios, under KASAN, lockdep and kmemleak. That
# kernel is slow to boot, so they share one.
# vm: --debug-kernel --timeout 30m --qemu '-m 768M' --copy tests/guest/lib/driver.sh --copy tests/guest/lib/removal.sh --append 'initcall_blacklist=trace_eval_init iommu.passthrough=1 sdxi.channels=3' --device strict=on,reorder=1,max-buffer=2M,contexts=8,vectors=7
# A stop can catch a program between a descriptor and its doorbell.
# stderr-lacks: strict: (?!.*never rung)
# shellcheck source=tests/guest/lib/removal.sh
. /usr/local/bin/removal.sh

# No unplug: lockdep reports pciehp's own locks, and then stops checking.
removal unbind rebind
removal remove rescan

# From here on, a write to freed memory is an IOMMU fault.
unbind
echo DMA >"/sys/bus/pci/devices/$pci/iommu_group/type"
rebind

allow_allocation_failures
run_kunit sdxi-test 'sdxi-*' probe_stride=41
assert_dmesg 'sdxi .*: context 1, descriptor 2: cannot access a data buffer at addr1 .*; context stopped$'
# The one fault that a test asks for is a read.
assert_no_dmesg 'DMAR: .DMA Write'

assert rmmod sdxi
assert_no_leaks_of_ours
