#!/bin/sh
# SPDX-License-Identifier: MIT
# The library on QEMU's defaults: one vCPU, and a function that keeps its order.
# vm: --qemu '-smp 1'
. /usr/share/sdxi/test.sh

assert_eq "$(nproc)" 1 'the number of CPUs'

# No atomic update is lost between the CPU and the function.
assert sdxictl selftest >/tmp/out
assert_match "$(cat /tmp/out)" ' atomic +ok '
assert_eq "$(assert sdxi-example-counter)" 'counted 40000 of 40000'

assert sdxi-client-test-process -t a_pinned_real_time_poller_starves_nothing

# A function that keeps its order can repeat the copy, so no context dies.
assert sdxi-client-test-slow-source >/tmp/out 2>&1
assert_eq "$(grep -c 'the context lives' /tmp/out)" 3 "in $(cat /tmp/out), the count"
