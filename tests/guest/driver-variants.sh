#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver works on, or refuses, hardware that lacks what SDXI leaves optional.
# vm: --copy tests/guest/lib/driver.sh --device strict=on,completion-modes=simple,atomics=off,doorbell-stride=512K,contexts=8,worst-case=1 --device strict=on,completion-modes=atomic,atomics=minimal,max-buffer=2M,max-ring-entries=1024,max-akeys=256,max-rkeys=0,worst-case=2 --device strict=on,intr-group=off --device strict=on,mmio64=off
# stderr-lacks: ^sdxi\d|strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

address_of() {
	sdxi-host list | awk -v name="$1" '$3 == name { print $1 }'
}

for function in sdxi0 sdxi1; do
	pci=$(address_of $function)
	run_dmatest channels="$(channels_of "$pci" | cut -d' ' -f1)" iterations=5
	assert sdxictl selftest "$(name_of "$pci")" >/dev/null
done
passed 'one completion mode, few atomic operations and small limits, at their worst'

pci=$(address_of sdxi2)
assert [ ! -e "/sys/bus/pci/devices/$pci/dma" ]
assert sdxictl selftest "$(name_of "$pci")" >/dev/null
passed 'no INTR'

pci=$(address_of sdxi3)
assert [ ! -e "$driver/$pci" ]
assert_dmesg "$pci: .*64-bit"
passed 'no 64-bit registers'
