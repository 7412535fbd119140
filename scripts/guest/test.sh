# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# Scripts in the guest get these functions from /usr/share/sdxi/test.sh.
# shellcheck disable=SC3040 # busybox's sh has pipefail
set -eu -o pipefail

# fail ends the whole test, even from a pipeline, $(...) or the background.
trap 'exit 1' USR1
failure_is_expected=

fail() {
	echo "FAIL: $*" >&2
	[ -n "$failure_is_expected" ] || kill -USR1 $$
	exit 1
}

# try COMMAND... returns the command's status. A command that is missing or that
# dies of a signal ends the test, even where a failure is expected.
try() {
	local try_status=0

	"$@" || try_status=$?
	[ $try_status -ge 126 ] || return $try_status
	failure_is_expected=
	fail "crashed or is missing, with status $try_status: $*"
}

assert() {
	try "$@" || fail "$*"
}

# The subshell lets the command be a function that calls fail.
try_expecting_failure() (
	failure_is_expected=1
	try "$@"
)

assert_fails() {
	if try_expecting_failure "$@"; then fail "should have failed: $*"; fi
}

# assert_eq GOT WANT [WHAT]
assert_eq() {
	[ "$1" = "$2" ] || fail "${3:-value} is '$1', not '$2'"
}

# matches TEXT REGEX succeeds if a line of the text matches.
matches() {
	local grep_status=0

	grep -Eq -e "$2" <<-END || grep_status=$?
		$1
	END
	[ $grep_status -le 1 ] || fail "cannot search for '$2'"
	return $grep_status
}

# assert_match TEXT REGEX
assert_match() {
	matches "$1" "$2" || fail "'$1' does not match '$2'"
}

# assert_no_match TEXT REGEX
assert_no_match() {
	if matches "$1" "$2"; then
		fail "this matches '$2': $(printf '%s\n' "$1" | grep -E -e "$2")"
	fi
}

# assert_refused REGEX COMMAND...
assert_refused() {
	local reason="$1" said

	shift
	said=$(assert_fails with_stderr "$@")
	assert_match "$said" "$reason"
}

with_stderr() {
	"$@" 2>&1
}

# has_logged REGEX succeeds if a line of the kernel's log matches.
has_logged() {
	matches "$(assert dmesg)" "$1"
}

assert_dmesg() {
	has_logged "$1" || fail "no kernel message matches '$1'"
}

assert_no_dmesg() {
	assert_no_match "$(assert dmesg)" "$1"
}

# wait_for SECONDS COMMAND...
wait_for() {
	local deadline now

	IFS=. read -r now _ </proc/uptime
	deadline=$((now + $1))
	shift
	until try "$@"; do
		IFS=. read -r now _ </proc/uptime
		[ "$now" -le $deadline ] || fail "timed out waiting for: $*"
		usleep 100000
	done
}

# symbol_range NAME prints where a kernel function starts and ends, in hex.
symbol_range() {
	local lines

	lines=$(grep -A1 -m1 " $1\$" /proc/kallsyms) || fail "the kernel has no $1"
	echo "$lines" | cut -d' ' -f1 | xargs
}

# Lets /proc/self/fail-nth fail any allocation but those for /proc/irq, which
# Linux does not check and later warns about. Needs --debug-kernel.
allow_allocation_failures() {
	local allocator knobs range

	range=$(symbol_range register_irq_proc)
	for allocator in failslab fail_page_alloc; do
		knobs=/sys/kernel/debug/$allocator
		echo N >$knobs/ignore-gfp-wait
		echo 0 >$knobs/verbose
		echo "0x${range% *}" >$knobs/reject-start
		echo "0x${range#* }" >$knobs/reject-end
	done
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
}

# Prints what kmemleak finds. It needs --debug-kernel.
leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[ -e $kmemleak ] || fail "this kernel has no kmemleak"
	# An object is reported once it is 5 seconds old and a scan has found it
	# unchanged since the one before.
	sleep 5
	assert echo scan >$kmemleak
	assert echo scan >$kmemleak
	assert cat $kmemleak
}

assert_no_leaks() {
	local found

	found=$(leaks)
	[ -z "$found" ] || fail "kernel memory leaked: $found"
}

is_sdxi() {
	local class

	[ -e "$1/class" ] && read -r class <"$1/class" && [ "$class" = 0x120100 ]
}

# Prints the PCI address of each SDXI function.
sdxi_functions() {
	local path

	for path in /sys/bus/pci/devices/*; do
		if is_sdxi "$path"; then echo "${path##*/}"; fi
	done
}

# Prints the name of each dmaengine channel of an SDXI function.
sdxi_channels() {
	local path

	for path in /sys/class/dma/*; do
		if is_sdxi "$path/device"; then echo "${path##*/}"; fi
	done
}

dmatest_log() {
	dmesg | sed -n "/$1\$/,\$ s/^.*\] \(dmatest: \)/\1/p"
}

# Prints a number, or one such as 4k, in full. Anything else stays as it is.
expand_number() {
	local digits=${1%[kKmM]}

	case $digits:${1#"$digits"} in
	:* | *[!0-9]*:*) echo "$1" ;;
	*:[kK]) echo $((digits << 10)) ;;
	*:[mM]) echo $((digits << 20)) ;;
	*) echo "$1" ;;
	esac
}

# parse_count NAME VALUE prints the value in decimal.
parse_count() {
	matches "$2" '^([1-9][0-9]{0,8}|0x0*[1-9a-fA-F][0-9a-fA-F]{0,6})$' ||
		fail "$1 must be a number from 1 up, not '$2'"
	echo $(($2))
}

# nearest WORD NAME... prints the name that takes the fewest edits to reach.
nearest() {
	awk 'function min(a, b) { return a < b ? a : b }
	function distance(a, b,    i, j, d) {
		for (i = 0; i <= length(a); i++)
			for (j = 0; j <= length(b); j++)
				d[i, j] = !i || !j ? i + j : min(min(d[i - 1, j], d[i, j - 1]) + 1,
					d[i - 1, j - 1] + (substr(a, i, 1) != substr(b, j, 1)))
		return d[length(a), length(b)]
	}
	BEGIN {
		for (n = 2; n < ARGC; n++) {
			edits = distance(tolower(ARGV[1]), ARGV[n])
			# A name that contains the word is nearer than any other.
			if (index(ARGV[n], tolower(ARGV[1])))
				edits /= 100
			if (n == 2 || edits < fewest) {
				fewest = edits
				best = ARGV[n]
			}
		}
		print best
	}' "$@"
}

# run_dmatest [channels='NAME...'] [PARAMETER=VALUE...]
# Prints dmatest's summary lines, and fails unless each thread passed in full.
run_dmatest() {
	local channels='' iterations=100 threads=1 parameters='' argument value
	local sysfs=/sys/module/dmatest/parameters mark channel want=0 passed unknown log

	for argument; do
		value=$(expand_number "${argument#*=}")
		case $argument in
		channels=*) channels=$(echo "$value" | tr , ' ') ;;
		iterations=*) iterations=$(parse_count iterations "$value") || exit ;;
		threads_per_chan=*) threads=$(parse_count threads_per_chan "$value") || exit ;;
		[a-zA-Z]*=*) parameters="$parameters ${argument%%=*}=$value" ;;
		*) fail "usage: sdxi-dmatest [channels='NAME...'] [PARAMETER=VALUE...]" ;;
		esac
	done
	[ -n "$channels" ] || channels=$(sdxi_channels)
	[ -n "$channels" ] || fail "no SDXI function has a dmaengine channel"

	# Loaded afresh, so that nothing is left of the last run's parameters.
	[ ! -d $sysfs ] || assert rmmod dmatest
	read -r mark </proc/sys/kernel/random/uuid
	echo "run_dmatest $mark" >/dev/kmsg
	# shellcheck disable=SC2086
	modprobe dmatest timeout=60000 iterations=$iterations \
		threads_per_chan=$threads $parameters || fail "$(dmatest_log "$mark")"
	for channel in $channels; do
		[ -e "/sys/class/dma/$channel" ] || fail "there is no channel '$channel'"
		echo "$channel" >$sysfs/channel || fail "dmatest cannot have $channel"
		want=$((want + threads))
	done
	log=$(dmatest_log "$mark")
	if matches "$log" 'unknown parameter'; then
		unknown=${log#*unknown parameter \'}
		unknown=${unknown%%\'*}
		# shellcheck disable=SC2046
		fail "unknown parameter '$unknown': did you mean" \
			"'$(nearest "$unknown" channels $(ls $sysfs))'?"
	fi
	assert_eq "$(echo "$log" | grep -c "Added $threads threads")" \
		$((want / threads)) "the number of channels that can run this test"
	echo 1 >$sysfs/run

	# dmatest's wait=1 can return before the threads have started, so this waits
	# for their summaries. The reading fails if the log overtakes it.
	until { grep -q "$mark" && grep -m $want 'dmatest: .*: summary '; } </dev/kmsg >/dev/null; do
		has_logged "$mark" || fail "the kernel log overflowed"
	done
	assert rmmod dmatest

	log=$(dmatest_log "$mark")
	echo "$log" | grep ': summary ' || fail "the kernel log overflowed"
	passed=$(echo "$log" | grep -c ": summary $iterations tests, 0 failures .*(0)\$" || :)
	if [ "$passed" != $want ]; then
		echo "$log" | sed '/: summary /d' | tail -n 20 >&2
		fail "$passed of $want dmatest threads passed"
	fi
}
