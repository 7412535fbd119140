#!/bin/sh
# SPDX-License-Identifier: MIT
# A function with no root port has no AtomicOps, so the library falls back on
# simple completion. The other function has no PASID, and so no user contexts.
# vm: --iommu sva --device pasid-bits=0 --qemu '-device sdxi,addr=0x1d,reorder=1'
. /usr/share/sdxi/test.sh

on_root_bus=$(sdxictl list | awk '$2 == "0000:00:1d.0" { print $1 }')
without_pasid=$(sdxictl list | awk 'NR > 1 && $2 != "0000:00:1d.0" { print $1 }')

assert sdxictl selftest "$on_root_bus" >/tmp/out
assert_match "$(cat /tmp/out)" ' atomic +unsupported '
assert_match "$(cat /tmp/out)" ' remote +unsupported '
assert_eq "$(grep -c ' ok *$' /tmp/out)" 6 'the number of checks that passed'

assert_fails sdxictl selftest "$without_pasid"
assert_dmesg 'sdxi.*PASID'

# The examples take the first function.
rm "/dev/$without_pasid"
assert_eq "$(sdxi-example-share)" 'Hello from another process'
assert sdxi-kselftest-client -t a_failure_ends_every_later_job
assert_fails sdxi-example-counter 2>/tmp/err
assert_match "$(cat /tmp/err)" 'no atomics'
