#!/bin/sh
# SPDX-License-Identifier: MIT
# A PF and its VFs serve again after PCIe errors, and after the reset of a PF that
# will not stop. The load checks that every transfer ends once, with right data.
# vm: --copy tests/guest/lib/driver.sh --device max-vfs=2
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

pci=$(pci_of sdxi0)
echo 2 >"/sys/bus/pci/devices/$pci/sriov_numvfs"
functions='sdxi0 sdxi0v0 sdxi0v1'
# shellcheck disable=SC2086
start_load $functions

sdxi-inject pcie-error:severity=correctable
wait_for 60 has_logged "$pci.*Correct"
for name in $functions; do assert_unharmed "$name"; done
passed 'a correctable error harms nothing'

# The PF will not stop softly or otherwise, and so gets a reset of the driver's own.
set_timeout 1000
sdxi-inject 'fail:op=CXT_START_NM:nth=1;hold:state=STOPG_HD'
try sdxictl selftest sdxi0 >/dev/null 2>&1 || true
wait_for 60 has_logged "$pci: function reset"
sdxi-inject ''
be_patient
await_progress sdxi0
assert_unharmed sdxi0v0
assert_unharmed sdxi0v1
passed 'the VFs outlast the reset of a PF that will not stop'

# recovers_from RULE MESSAGE: every user context is told, and all work goes on.
recovers_from() {
	local name

	dmesg -c >/dev/null
	for name in $functions; do count user "$name" failed >"/tmp/failed-$name"; done
	sdxi-inject "$1"
	wait_for 60 has_logged 'device recovery successful'
	for name in $functions; do
		wait_for 60 count_passes "$(cat "/tmp/failed-$name")" user "$name" failed
		await_progress "$name"
	done
	assert_dmesg "$(pci_of sdxi0v1): $2"
	assert_no_dmesg 'out of service'
	passed "$1"
}

recovers_from pcie-error:severity=nonfatal 'uncorrectable PCIe error'
recovers_from pcie-error 'fatal PCIe error'

# The rest runs on the worst legal hardware, which comes with work in flight.
sdxi-host set worst-case 1
recovers_from pcie-error:op=COPY:nth=5 'fatal PCIe error'

stop_load
run_dmatest iterations=3
