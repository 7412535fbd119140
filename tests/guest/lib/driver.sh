# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# For the driver's tests, on top of test.sh.
. /usr/share/sdxi/test.sh

driver=/sys/bus/pci/drivers/sdxi
debugfs=/sys/kernel/debug

# set_timeout MS
set_timeout() {
	echo "$1" >/sys/module/sdxi/parameters/timeout_ms
}

# A busy host must not look like a function that hangs.
be_patient() {
	set_timeout 60000
}
[ ! -d $driver ] || be_patient

# reload_driver [PARAMETER=VALUE...]
reload_driver() {
	assert rmmod sdxi
	assert modprobe sdxi "$@"
	be_patient
}

# passed TEXT: one TAP result.
passed() {
	echo "ok - $*"
}

# pci_of NAME, name_of ADDRESS and channels_of ADDRESS
pci_of() {
	basename "$(readlink "/sys/class/sdxi/$1/device")"
}

name_of() {
	ls "/sys/bus/pci/devices/$1/sdxi"
}

channels_of() {
	(cd "/sys/bus/pci/devices/$1/dma" && echo *)
}

# run_kunit MODULE SUITE-GLOB [PARAMETER=VALUE...]
run_kunit() {
	local module="$1" suites="$2" results

	shift 2
	printf %s "$suites" >/sys/module/kunit/parameters/filter_glob
	assert modprobe "$module" "$@"
	results=$(cat $debugfs/kunit/*/results) || fail "no suite matches $suites"
	assert rmmod "$module"
	# The plans too, so that a suite which does not run is a failure.
	echo "$results" | sed -En 's/^    (# [a-z_]*: [0-9].*|(not )?ok .*|1\.\.[0-9]+)/\1/p'
	assert_match "$results" '^    ok '
	if matches "$results" '^ *not ok|# SKIP'; then
		echo "$results" >&2
		fail "$module did not pass in full"
	fi
}

# start_load NAME... puts kernel clients and a user context on each function.
# They check all data. With $churn set to 1, kernel clients also come and go.
start_load() {
	local name

	load_pids=
	assert modprobe sdxi-load "functions=$(echo "$*" | tr ' ' ,)" "churn=${churn:-0}"
	for name; do
		: >"/tmp/load-$name"
		sdxi-test-busy "/dev/$name" "/tmp/load-$name" &
		load_pids="$load_pids $!"
		renice 10 -p $!
	done
}

stop_load() {
	local pid

	for pid in $load_pids; do
		kill "$pid" || fail "a user client has ended"
		wait "$pid" || fail "a user client failed"
	done
	assert rmmod sdxi-load
}

# read_count kernel|user NAME succeeded|failed|terminated sets $counted. It starts
# no process, since a process is slow to start and tests poll these counts.
read_count() {
	local name text

	if [ "$1" = kernel ]; then
		while read -r name text && [ "$name" != "$2" ]; do :; done <$debugfs/sdxi-load
		[ "$name" = "$2" ] || fail "$2 has no load"
	else
		read -r text <"/tmp/load-$2" || text="$3=0"
	fi
	text=${text#*"$3"=}
	counted=${text%% *}
}

# count kernel|user NAME succeeded|failed|terminated
count() {
	read_count "$@"
	echo "$counted"
}

# count_passes NUMBER kernel|user NAME COUNT
count_passes() {
	read_count "$2" "$3" "$4"
	[ "$counted" -gt "$1" ]
}

# await_progress NAME [kernel|user...] waits until more work has succeeded than
# can have been in flight.
await_progress() {
	local name="$1" side

	shift
	[ $# != 0 ] || set -- kernel user
	for side; do
		read_count "$side" "$name" succeeded
		case $side in
		kernel) wait_for 120 count_passes $((counted + 100)) kernel "$name" succeeded ;;
		user) wait_for 120 count_passes $((counted + 20)) user "$name" succeeded ;;
		esac
	done
}

# assert_unharmed NAME: its load goes on, and nothing of it has ever failed.
assert_unharmed() {
	await_progress "$1"
	assert_eq "$(count kernel "$1" failed)" 0 "the number of failed transfers on $1"
	assert_eq "$(count user "$1" failed)" 0 "the number of dead contexts on $1"
}

# start_dmatest CHANNEL... runs until stop_dmatest.
start_dmatest() {
	local channel

	assert modprobe dmatest timeout=60000 test_buf_size=4096
	for channel; do echo "$channel" >/sys/module/dmatest/parameters/channel; done
	echo 1 >/sys/module/dmatest/parameters/run
}

stop_dmatest() {
	assert rmmod dmatest
	assert_no_dmesg 'dmatest.*(data error|mismatch|overwritten|not copied)'
}

# has_worked NAME: one of its kernel contexts has ended ten transfers.
has_worked() {
	grep -Eq ' ended=[0-9]{2}' "$debugfs/sdxi/$1/contexts"
}

# device_is STATE true|false [sdxi-host's options]: its state, and bus mastering.
device_is() {
	local state="$1" master="$2" status

	shift 2
	status=$(sdxi-host "$@" get status)
	assert_match "$status" "\"state\": \"GSV_$state\""
	assert_match "$status" "\"bus-master\": $master"
}

# while_failing failslab|fail_page_alloc COMMAND... fails every allocation of
# this shell that the allocator's filters select.
while_failing() {
	local knobs=$debugfs/$1

	shift
	echo Y >"$knobs/task-filter"
	echo -1 >"$knobs/times"
	echo 100 >"$knobs/probability"
	echo 1 >/proc/$$/make-it-fail
	"$@"
	echo 0 >/proc/$$/make-it-fail
	echo 0 >"$knobs/probability"
}

# fail_only_under FUNCTION limits failslab to the calls under that kernel
# function. An empty name lifts the limit.
fail_only_under() {
	local range='0 ffffffffffffffff'

	[ -z "$1" ] || range=$(symbol_range "$1")
	echo "0x${range% *}" >$debugfs/failslab/require-start
	echo "0x${range#* }" >$debugfs/failslab/require-end
}

# When it cannot register a channel's device, dmaengine itself leaks the name.
assert_no_leaks_of_ours() {
	# kmemleak's notice on the console would end the run, whoever leaked.
	dmesg -n 6
	leaks | awk '/^unreferenced/ { n++ } { report[n] = report[n] $0 "\n" } END {
		for (i = 1; i <= n; i++)
			if (report[i] !~ /dev_set_name[^\n]*\n *[_a-z]*dma_async_device/) {
				printf "%s", report[i]
				leaked = 1
			}
		exit leaked
	}' >&2 || fail "kernel memory leaked"
}
