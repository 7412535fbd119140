#!/bin/sh
# SPDX-License-Identifier: MIT
# A function has user contexts and atomics wherever PCI Express lets it be: in a
# slot that it shares, as a VF there, below a switch, and on another root bus.
# vm: --device addr=0.0,multifunction=on,max-vfs=1,contexts=8 --append sdxi.channels=1 --qemu '-device sdxi,bus=port0,addr=0.4,contexts=8' --qemu '-device ioh3420,id=ioh,bus=pcie.0,chassis=7 -device x3130-upstream,id=up,bus=ioh -device xio3130-downstream,id=down,bus=up,chassis=8 -device sdxi,bus=down,contexts=8' --qemu '-device pxb-pcie,id=pxb,bus=pcie.0,bus_nr=128 -device pcie-root-port,id=far,bus=pxb,chassis=9 -device sdxi,bus=far,contexts=8'
. /usr/share/sdxi/test.sh

echo 1 >/sys/bus/pci/devices/0000:01:00.0/sriov_numvfs
wait_for 60 test -e /dev/sdxi0v0
set -- /dev/sdxi*
assert_eq $# 5 'the number of functions'
for node; do
	assert sdxictl selftest "$node" >/tmp/out
	assert_match "$(cat /tmp/out)" ' atomic +ok'
done
run_dmatest iterations=5
