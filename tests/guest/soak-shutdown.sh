#!/bin/sh
# SPDX-License-Identifier: MIT
# A shutdown under load leaves the function stopped, which no scenario of check/
# demands. The next kernel gets a copy of this file system, and so runs this script.
# vm: --copy tests/guest/lib/driver.sh --copy {kernel} --no-driver --device strict=on
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

if [ -e /second-kernel ]; then
	device_is STOP false
	assert modprobe sdxi
	assert sdxi-example-copy
	exit
fi

: >/second-kernel
(cd / && find . -xdev ! -name bzImage | cpio -o -H newc >/tmp/initramfs 2>/dev/null)

assert modprobe sdxi
be_patient
start_load sdxi0
assert_unharmed sdxi0
device_is ACTIVE true
sdxi-check-kexec /usr/local/bin/bzImage /tmp/initramfs "$(cat /proc/cmdline)"
