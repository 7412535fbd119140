#!/bin/sh
# SPDX-License-Identifier: MIT
# DMA to memory that is not allocated is reported with its stacks, also after S3 and from a
# VF. The counts show that the correct access before each mistake is silent.
# vm: --debug-kernel --findings warn --timeout 10m --qemu '-m 768M' --append 'initcall_blacklist=trace_eval_init hpet=disable sdxi.channels=1' --device max-vfs=1
# stderr-has: error dma-after-free: context \d+, descriptor \d+ \(COPY\): the function writes 92 bytes of the addr1 buffer
# stderr-has: allocated by:\n(        .*\n)*? +freed_object \(.*sdxi-stray.c:\d+\)\n(        .*\n)* +freed by:\n(        .*\n)*? +freed_object \(
# stderr-has: allocated by:\n(        .*\n)*? +overrun \(
# stderr-has: allocated by:\n(        .*\n)*? +large_overrun \(
# stderr-has: allocated by:\n(        .*\n)*? +pages \(.*\n(        .*\n)* +freed by:\n(        .*\n)*? +pages \(
# stderr-has: allocated by:\n +pool \(.*\n(        .*\n)* +freed by:\n +pool \(
# stderr-has: ^sdxi: error dma-after-free .*, 3 times$
# stderr-has: ^sdxi: error dma-out-of-bounds .*, 2 times$
. /usr/share/sdxi/test.sh

# stray MEMORY [FUNCTION]
stray() {
	assert modprobe sdxi-stray memory="$1" function="${2:-sdxi0}"
	assert rmmod sdxi-stray
	echo "ok - $1"
}

stray freed-object
stray overrun
stray pages

echo 1 >/sys/class/sdxi/sdxi0/device/sriov_numvfs
stray pool sdxi0v0
echo 0 >/sys/class/sdxi/sdxi0/device/sriov_numvfs

echo deep >/sys/power/mem_sleep
echo mem >/sys/power/state
assert_dmesg 'PM: suspend entry \(deep\)'
stray large-overrun
