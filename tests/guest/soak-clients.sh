#!/bin/sh
# SPDX-License-Identifier: MIT
# Ten minutes of kernel and user clients under random faults and reordering. They
# check every byte, and that each piece of work ends exactly once.
# vm: --copy tests/guest/lib/driver.sh --timeout 30m --append iommu.strict=1 --device strict=on,reorder=7 --device strict=on
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

churn=1
start_load sdxi0 sdxi1
end=$(($(date +%s) + 600))
seed=0
while [ "$(date +%s)" -lt $end ]; do
	seed=$((seed + 1))
	rules="fail:rate=0.2%:seed=$seed;delay:time=3ms:rate=2%:seed=1$seed;drop-irq:rate=1%:seed=2$seed"
	case $((seed / 2 % 4)) in
	1) rules="$rules;fatal:rate=0.05%:seed=3$seed" ;;
	2) rules="$rules;fail:op=admin:rate=1%:seed=4$seed;fatal:op=admin:rate=1%:seed=5$seed" ;;
	3) rules="$rules;throttle:bps=2M" ;;
	esac
	sdxi-inject -d $((seed % 2)) "$rules"
	sleep 3
	[ $((seed % 25)) != 0 ] || echo 1 >"/sys/class/sdxi/sdxi$((seed % 2))/device/reset"
done

for n in 0 1; do
	sdxi-inject -d $n ''
	await_progress sdxi$n
	echo "sdxi$n: user batches $(cat /tmp/load-sdxi$n), $(cat $debugfs/sdxi/sdxi$n/recoveries) recoveries"
	# The faults did strike.
	assert count_passes 0 kernel sdxi$n failed
	assert count_passes 0 kernel sdxi$n terminated
	assert count_passes 0 user sdxi$n failed
	assert [ "$(cat $debugfs/sdxi/sdxi$n/recoveries)" -gt 0 ]
done
cat $debugfs/sdxi-load
stop_load
assert_no_dmesg 'DMAR: .DMA'
