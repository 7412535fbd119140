# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables.
# These steps are the calls of a dmaengine client. The module makes and judges them.

client_step() {
	progress "$@"
	patiently tell "$@"
}

open() { client_step open "$@"; }
close() { client_step close "$@"; }
copy() { client_step copy "$@"; }
fill() { client_step fill "$@"; }
interrupt() { client_step interrupt "$@"; }
issue() { client_step issue "$@"; }
poll() { client_step poll "$@"; }
recall() { client_step recall "$@"; }
underway() { client_step underway "$@"; }
pause() { client_step pause "$@"; }
terminate() { client_step terminate "$@"; }
synchronize() { client_step synchronize "$@"; }
collide() { client_step collide "$@"; }
stress() { client_step stress "$@"; }
calm() { client_step calm "$@"; }

# Nothing need end while the function is wedged.
await() {
	! raised wedged || clear_rules
	client_step await "$@"
}

advance() {
	! raised wedged || clear_rules
	client_step advance "$@"
}

# This gives a driver the time to do something that it should not.
linger() {
	progress linger
	wait_for_line 0.2 <>"$flags/fifo" || :
}

# With all faults lifted and the driver bound, every transfer ends, and new ones succeed.
works() {
	progress works
	clear_rules
	[ -e "$function" ] || bring_back
	if raised given-up; then
		tell calm
		tell settle
		tell inspect
		# A driver that mishandles an unbind under its clients is for other scenarios.
		tell close-all
		! has unbind || release_function
		lower given-up
	fi
	bind_function
	tell works
	lower pcie-error
}

# dmatest [PARAMETER=VALUE...] runs Linux's own test on every channel.
dmatest() {
	local said

	progress dmatest "$@"
	tell close-all
	said=$(try_expecting_failure with_stderr run_dmatest "$@") ||
		broken dmatest "dmatest failed: $(echo "$said" | tail -n 3 | tr '\n' ' ')"
}

# This does a little of everything, for the scenarios that vary the machine.
exercise() {
	local chan

	require channels
	for chan in 0 1 2 3; do
		copy chan=$chan count=6 len=1000 grow shift
		issue chan=$chan
	done
	fill count=2
	copy count=8 notify=poll
	works
	inject fail:op=COPY:nth=2
	copy count=4
	await
	works
	copy len=64k count=4
	issue
	terminate
	works
	close
	copy count=8 notify=last
	await
}
