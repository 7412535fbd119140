#!/bin/sh
# SPDX-License-Identifier: MIT
# The kernel starts another under load. The function is left quiet, and the next
# kernel can use it.
# needs: kernel
# last: yes
# timeout: 400
# order: 90
. /usr/share/sdxi/check/lib.sh

# The second kernel gets a copy of this file system, and its job is this scenario.
pack_file_system() {
	cat >>/etc/sdxi/job <<-END
		export SDXI_MODULES='${SDXI_MODULES-}' SDXI_SEED=$seed
		set -- sh -c 'sh $check/run sh $0 second-kernel
			echo "check-job: end \$?"; exec sleep 3600'
	END
	(cd / && find . -xdev ! -path $check/kernel | cpio -o -H newc >/tmp/initramfs 2>/dev/null)
}

# Without EFI, the next kernel may be put over the tables that a GICv3 still uses.
[ "$(uname -m)" != aarch64 ] || unsupported 'The machine cannot start another kernel safely.'
require channels
[ "${1-}" != second-kernel ] || exit 0

progress 'pack the file system'
pack_file_system
stress threads=1
advance
tell may-fail
progress kexec
sdxi-check-kexec $check/kernel /tmp/initramfs "$(cat /proc/cmdline)"
