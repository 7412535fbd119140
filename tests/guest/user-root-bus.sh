#!/bin/sh
# SPDX-License-Identifier: MIT
# A function with no root port has no AtomicOps, so the library falls back on
# simple completion. Two other functions have no user contexts, and say why: one
# has no PASID, and one is below a root port whose ACS is off.
# vm: --iommu sva --device pasid-bits=0 --qemu '-device sdxi,addr=0x1d,reorder=1' --qemu '-device pcie-root-port,id=no-acs,addr=0x1b,chassis=99 -device sdxi,bus=no-acs' --append pci=disable_acs_redir=0000:00:1b.0
. /usr/share/sdxi/test.sh

on_root_bus=$(sdxictl list | awk '$2 == "0000:00:1d.0" { print $1 }')

assert sdxictl selftest "$on_root_bus" >/tmp/out
assert_match "$(cat /tmp/out)" ' atomic +unsupported '
assert_match "$(cat /tmp/out)" ' remote +unsupported '
assert_eq "$(grep -c ' ok *$' /tmp/out)" 6 'the number of checks that passed'

for node in /dev/sdxi*; do
	[ "$node" != "/dev/$on_root_bus" ] || continue
	sdxi-test-reason "$node" >>/tmp/reasons
	# The examples take the first function.
	rm "$node"
done
for reason in 'the function has no PASID capability' 'without ACS, .* the port 0000:00:1b.0'; do
	assert_match "$(cat /tmp/reasons)" "$reason"
	assert_dmesg "no user context for pid [0-9]+: .*$reason"
done

assert_eq "$(assert sdxi-example-share)" 'Hello from another process'
assert sdxi-kselftest-client -t a_failure_ends_every_later_job
assert_fails sdxi-example-counter 2>/tmp/err
assert_match "$(cat /tmp/err)" 'no atomics'
