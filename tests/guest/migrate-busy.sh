#!/bin/sh
# SPDX-License-Identifier: MIT
# Live migration and a snapshot lose nothing of dmatest on a PF and its VF, of
# the VF's atomic adds through an RKey, or of copies that fault. The argument is
# the number of migrations.
# vm: --device max-vfs=1 --append sdxi.channels=1 --timeout 20m
. /usr/share/sdxi/test.sh

rounds() {
	od -An -td8 -j$(($1 * 8)) -N8 /tmp/rounds | tr -d ' '
}

# Each kind of work has got further, and dmatest is at it.
is_busy() {
	assert kill -0 $load
	assert kill -0 $dmatest
	[ -s /tmp/rounds ] && [ "$(rounds 0)" -gt "$adds" ] &&
		[ "$(rounds 1)" -gt "$copies" ] &&
		grep -qs Y /sys/module/dmatest/parameters/run
}

carries_on() {
	adds=$(rounds 0) copies=$(rounds 1)
	wait_for 200 is_busy
}

echo 1 >/sys/class/sdxi/sdxi0/device/sriov_numvfs
wait_for 60 test -e /dev/sdxi0v0
sdxi-test-load /tmp/rounds /dev/sdxi0v0 &
load=$!
until [ -e /tmp/stop ]; do run_dmatest iterations=100 >/dev/null; done &
dmatest=$!

adds=0 copies=0
wait_for 200 is_busy
for _ in $(seq "${1:-1}"); do
	assert sdxi-host migrate
	carries_on
done

said=$(sdxi-host save)
if [ "$said" = saved ]; then
	carries_on
	touch /tmp/future
	sdxi-host restore
fi
assert_eq "$said" restored
assert test ! -e /tmp/future
carries_on

touch /tmp/stop
kill $load
wait $load || fail "the user's work went wrong"
wait $dmatest || fail 'dmatest failed'
