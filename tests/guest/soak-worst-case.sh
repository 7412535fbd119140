#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver and the library on the worst legal hardware, under many seeds.
# vm: --copy tests/guest/lib/driver.sh --timeout 60m --append iommu.strict=1 --device strict=on,max-vfs=1
# stderr-lacks: strict:|ignored
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

pci=$(pci_of sdxi0)

run_programs() {
	for operation in 0 1; do
		run_dmatest dmatest=$operation iterations=25 threads_per_chan=2 >/dev/null
		run_dmatest dmatest=$operation iterations=10 polled=1 >/dev/null
	done
	assert_eq "$(assert sdxi-example-copy)" 'Hello from the data mover'
	assert_eq "$(assert sdxi-example-counter)" 'counted 40000 of 40000'
	assert_eq "$(assert sdxi-example-share)" 'Hello from another process'
	assert sdxictl selftest sdxi0 >/dev/null
}

# recover_from RULE: the rule makes some work fail, and later work succeeds.
recover_from() {
	local failed

	failed=$(count kernel sdxi0 failed)
	sdxi-inject "$1"
	wait_for 120 count_passes "$failed" kernel sdxi0 failed
	sdxi-inject ''
	await_progress sdxi0
}

run_load() {
	echo 1 >"/sys/bus/pci/devices/$pci/sriov_numvfs"
	churn=0
	start_load sdxi0 sdxi0v0
	assert_unharmed sdxi0
	assert_unharmed sdxi0v0
	stop_load
	churn=1
	start_load sdxi0 sdxi0v0
	await_progress sdxi0
	recover_from "fail:op=COPY:rate=5%:seed=$1"
	recover_from "fatal:op=COPY:rate=2%:seed=$1"
	echo 1 >"/sys/bus/pci/devices/$pci/reset"
	await_progress sdxi0
	await_progress sdxi0v0
	stop_load
	echo 0 >"/sys/bus/pci/devices/$pci/sriov_numvfs"
}

for seed in $(seq 10); do
	sdxi-host set worst-case "$seed"
	reload_driver
	run_programs
	run_load "$seed"
	assert_no_dmesg 'DMAR: .DMA|out of service'
	passed "seed $seed"
done
