# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables.
# These steps make the function misbehave, and tell the model what that excuses.

# This is how long a step may wait for a wedged function, in half seconds.
wedge_limit=120

# ask_host WORD... does what sdxi-host does, with one process in place of five.
ask_host() {
	local reply

	printf '%s\0' 0 "$pci" "$@" >"$flags/request"
	{
		printf '%s ' $$ >&3
		base64 -w 0 "$flags/request" >&3
		echo >&3
		while read -r reply <&3; do
			case $reply in
			"$$ ok") return ;;
			"$$ error "*) break ;;
			esac
		done
	} 3<>/dev/virtio-ports/monitor
	echo "the host refuses '$*': ${reply#* error }" >&2
	exit 2
}

# set_rules RULES
set_rules() {
	case $1 in *pcie-error*) has aer || return 0 ;; esac
	case $1 in *fail* | *fatal*) tell may-fail ;; esac
	case $1 in *drop-irq*) tell may-lose-interrupts ;; esac
	case $1 in
	pcie-error:severity=correctable) ;;
	*pcie-error*)
		# Linux recovers in its own time, even if the function works meanwhile.
		tell may-always-fail
		raise pcie-error
		;;
	esac
	ask_host set inject "$1"
	raise rules
	lower wedged
	case $1 in
	*hold* | *delay* | *throttle*) raise held ;;
	*) lower held ;;
	esac
}

inject() {
	progress inject "$@"
	set_rules "$*"
}

# The driver may give the function up, and need work again only once it is bound again.
may_give_up() {
	raise given-up
}

# A wedge outlasts the driver's time-outs.
wedge() {
	progress wedge "$@"
	tell may-fail
	set_rules "$*"
	raise wedged
	may_give_up
}

clear_rules() {
	raised rules || return 0
	ask_host set inject ''
	lower rules
	lower held
	lower wedged
}

lift() {
	progress lift
	clear_rules
}

# This waits up to 5 seconds for Linux to say how its recovery from a PCIe error ended.
await_pcie_recovery() {
	local tries=0

	until [ $tries = 25 ] || has_logged "device recovery (successful|failed)"; do
		tries=$((tries + 1))
		linger
	done
	dmesg -c >>"$flags/log"
}

# behave reorder=SEED, or behave worst-case=SEED
behave() {
	progress behave "$@"
	case ${1-} in
	reorder=* | worst-case=*) ask_host set "${1%%=*}" "${1#*=}" ;;
	*) tell behave "$@" ;;
	esac
}

# wait_for_line SECONDS
wait_for_line() {
	# shellcheck disable=SC3045 # busybox's read has a time-out
	read -r -t "$1" _
}

# patiently COMMAND... runs a command that may wait for work which a rule holds back. A
# driver may wait for that work or abandon it, so the rule is lifted if the command waits.
patiently() {
	local job waited=0

	if ! raised held; then
		"$@"
		return
	fi
	{
		(
			trap 'echo 1<>"$flags/fifo"' EXIT
			"$@"
		) &
		job=$!
		until wait_for_line 0.5 <&8; do
			waited=$((waited + 1))
			if raised wedged; then
				echo 'sdxi-check: waiting'
				[ $waited -lt $wedge_limit ] || broken bounded-wait \
					"The driver had waited $((waited / 2)) seconds for the function, and still did."
			else
				clear_rules
			fi
		done
	} 8<>"$flags/fifo"
	wait $job || exit
}

# fail_each_allocation COMMAND... repeats the command, and each time fails the allocations
# under another of the driver's calls. A scenario can define after_each_failure, which runs
# after each such attempt with memory to spare.
fail_each_allocation() {
	local allocator

	[ -d /sys/kernel/debug/failslab ] || unsupported 'The kernel cannot fail allocations.'
	for allocator in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do
		echo N >$allocator/ignore-gfp-wait
		echo 0 >$allocator/verbose
	done
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
	echo N >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
	while :; do
		raise starved
		tell starve
		"$@"
		ask feed
		lower starved
		[ -n "$answer" ] || break
		progress "an allocation failed under $answer"
		after_each_failure
	done
}

after_each_failure() { :; }
