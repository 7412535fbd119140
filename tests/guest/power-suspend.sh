#!/bin/sh
# SPDX-License-Identifier: MIT
# Contexts carry on after s2idle, and kernel contexts after S3.
# vm: --copy tests/guest/lib/driver.sh --append hpet=disable --device strict=on,reorder=4
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

# enter_sleep s2idle|deep
enter_sleep() {
	echo "$1" >/sys/power/mem_sleep
	echo mem >/sys/power/state
	assert_dmesg "PM: suspend entry \\($1\\)"
}

# So that there is work in the rings, and in progress, when the function stops.
sdxi-inject throttle:bps=4M

start_load sdxi0
assert_unharmed sdxi0
enter_sleep s2idle
assert_unharmed sdxi0
passed s2idle

enter_sleep deep
await_progress sdxi0 kernel
assert_eq "$(count kernel sdxi0 failed)" 0 'the number of failed transfers'
assert_eq "$(cat $debugfs/sdxi/sdxi0/recoveries)" 0 'the number of recoveries'
passed 'S3 with kernel contexts'

# A user context cannot carry on, but it must die rather than hang or go wrong.
wait_for 120 count_passes 0 user sdxi0 failed
stop_load
assert_fails sdxi-example-copy 2>/dev/null
assert_dmesg 'sdxi.*no user context for pid [0-9]+: .* after S3'
passed 'S3 with a user context'
