#!/bin/sh
# SPDX-License-Identifier: MIT
# Ten thousand user contexts exist at once, in two thousand processes, and all copy.
# vm: --device contexts=10240 --qemu '-m 3G' --timeout 30m
# stderr-lacks: strict:
. /usr/share/sdxi/test.sh

assert sdxi-test-crowd /dev/sdxi0 2000 5 5 >/tmp/out
cat /tmp/out
assert_match "$(cat /tmp/out)" '^10000 contexts in 2000 processes$'
assert_eq "$(cat /sys/class/sdxi/sdxi0/cxt_count)" 1 'the number of contexts that are left'
assert_eq "$(cat /sys/kernel/debug/sdxi/sdxi0/recoveries)" 0 'the number of recoveries'
run_dmatest iterations=5
