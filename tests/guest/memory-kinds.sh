#!/bin/sh
# SPDX-License-Identifier: MIT
# Copies and fills are right in each other kind of memory. To QEMU, interleaved
# CXL memory and NVMe's buffer are I/O, and the rest is RAM.
# vm: --memory cxl --memory nvdimm --memory numa --qemu '-object memory-backend-ram,id=bar,size=2M -device ivshmem-plain,memdev=bar,bus=pcie.0,addr=1d'
# vm: --memory cxl-interleaved --append initcall_blacklist=nvme_init --qemu '-device nvme,serial=1,cmb_size_mb=2,legacy-cmb=on,bus=pcie.0,addr=1d'
. /usr/share/sdxi/test.sh

check() {
	assert sdxi-test-memory "$2"
	echo "ok - $1"
}

peer=/sys/bus/pci/devices/0000:00:1d.0
echo 1 >$peer/enable
check "a peer's BAR" $peer/resource2

# check_node WHAT NODE RESOURCE: the node is that memory, by /proc/iomem.
check_node() {
	local start

	start=$(sed -n "s/^ *\([0-9a-f]*\)-.* : $3\$/0x\1/p" /proc/iomem)
	# An NVDIMM's first block holds its header.
	assert test -e "/sys/devices/system/node/node$2/memory$((start / (128 << 20) + 1))"
	check "$1" "$2"
}

if [ "$(cat /sys/bus/cxl/devices/region?/interleave_ways)" = 2 ]; then
	check_node 'interleaved CXL' 1 'region.'
	exit
fi
check 'another NUMA node' 1
check_node NVDIMM 2 'Persistent Memory'
check_node CXL 3 'region.'
assert_eq "$(assert sdxi-example-tiering 3)" 'at first: 4096 pages in DRAM, 0 far
cold pages moved out: 512 pages in DRAM, 3584 far
moved back: 4096 pages in DRAM, 0 far
every page is intact'
echo 'ok - the tiering example'
