#!/bin/sh
# SPDX-License-Identifier: MIT
# What freed-memory.sh leaves out: no IOMMU, a snapshot, a migration and a kexec. The
# next kernel gets a copy of this file system, and so runs this script again.
# vm: --debug-kernel --findings warn --timeout 30m --iommu none --copy {kernel} --qemu '-m 1G' --append 'initcall_blacklist=trace_eval_init sdxi.channels=1'
# stderr-has: allocated by:\n(        .*\n)*? +coherent \(.*\n(        .*\n)* +freed by:\n(        .*\n)*? +coherent \(
# stderr-has: ^sdxi: error dma-after-free .*, 2 times$
# stderr-lacks: dma-out-of-bounds
. /usr/share/sdxi/test.sh

stray() {
	run_dmatest iterations=20
	assert modprobe sdxi-stray memory=coherent
	assert rmmod sdxi-stray
}

if [ -e /second-kernel ]; then
	stray
	exit
fi

said=$(sdxi-host save)
if [ "$said" = saved ]; then
	assert rmmod sdxi-kasan
	sdxi-host restore
fi
assert sdxi-host migrate
stray

: >/second-kernel
(cd / && find . -xdev ! -name bzImage | cpio -o -H newc >/tmp/initramfs 2>/dev/null)
sdxi-check-kexec /usr/local/bin/bzImage /tmp/initramfs "$(cat /proc/cmdline)"
