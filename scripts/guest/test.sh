# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# Scripts in the guest get these functions from /usr/share/sdxi/test.sh.
set -eu

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

assert() {
	"$@" || fail "$*"
}

assert_fails() {
	command -v "$1" >/dev/null || fail "no such command: $1"
	# In a subshell, so that a function which calls fail can be tried too.
	if ("$@"); then fail "should have failed: $*"; fi
}

# assert_eq GOT WANT [WHAT]
assert_eq() {
	[ "$1" = "$2" ] || fail "${3:-value} is '$1', not '$2'"
}

# assert_match TEXT REGEX
assert_match() {
	printf '%s\n' "$1" | grep -Eq -e "$2" || fail "'$1' does not match '$2'"
}

# assert_refused REGEX COMMAND...
assert_refused() {
	local reason="$1" said

	shift
	if said=$("$@" 2>&1); then fail "not refused: $*"; fi
	assert_match "$said" "$reason"
}

assert_dmesg() {
	dmesg | grep -Eq -e "$1" || fail "no kernel message matches '$1'"
}

assert_no_dmesg() {
	if dmesg | grep -E -e "$1" >&2; then fail "a kernel message matches '$1'"; fi
}

# wait_for SECONDS COMMAND...
wait_for() {
	local deadline=$(($(date +%s) + $1))

	shift
	until "$@"; do
		[ "$(date +%s)" -le $deadline ] || fail "timed out waiting for: $*"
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

# Fails if kmemleak finds a leak. It needs --debug-kernel.
assert_no_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[ -e $kmemleak ] || fail "this kernel has no kmemleak"
	# An object is reported once it is 5 seconds old and a scan has found it
	# unchanged since the one before.
	sleep 5
	echo scan >$kmemleak
	echo scan >$kmemleak
	if grep '' $kmemleak >&2; then fail "kernel memory leaked"; fi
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
	echo "$2" | grep -Eqx '[1-9][0-9]{0,8}|0x0*[1-9a-fA-F][0-9a-fA-F]{0,6}' ||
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
	local sysfs=/sys/module/dmatest/parameters mark channel want=0 passed unknown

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
	unknown=$(dmatest_log "$mark" | sed -n "/unknown parameter/ { s/^[^']*'//; s/'.*//p; q; }")
	# shellcheck disable=SC2046
	[ -z "$unknown" ] || fail "unknown parameter '$unknown': did you mean" \
		"'$(nearest "$unknown" channels $(ls $sysfs))'?"
	for channel in $channels; do
		[ -e "/sys/class/dma/$channel" ] || fail "there is no channel '$channel'"
		echo "$channel" >$sysfs/channel || fail "dmatest cannot have $channel"
		want=$((want + threads))
	done
	assert_eq "$(dmatest_log "$mark" | grep -c "Added $threads threads")" \
		$((want / threads)) "the number of channels that can run this test"
	echo 1 >$sysfs/run

	# Not wait=1, which can return before the threads have started.
	until [ "$(dmatest_log "$mark" | grep -c ': summary ')" -ge $want ]; do
		dmesg | grep -q "$mark" || fail "the kernel log overflowed"
		usleep 200000
	done
	assert rmmod dmatest

	dmatest_log "$mark" | grep ': summary '
	passed=$(dmatest_log "$mark" |
		grep -c ": summary $iterations tests, 0 failures .*(0)\$" || :)
	if [ "$passed" != $want ]; then
		dmatest_log "$mark" | grep -v ': summary ' | tail -n 20 >&2
		fail "$passed of $want dmatest threads passed"
	fi
}
