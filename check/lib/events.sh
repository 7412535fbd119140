# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables.
# These steps are what an administrator or the platform does to a function.

is_bound() {
	[ -e "$function/driver" ]
}

# Linux gives up its recovery from a PCIe error if a driver leaves in the middle of it.
event() {
	progress "$@"
	! raised pcie-error || works
}

# write_to FILE TEXT. The driver may refuse, and the caller looks at the outcome.
write_to() {
	echo "$2" 2>/dev/null >"$1" || :
}

has_vfs_enabled() {
	local count

	[ -e "$function/sriov_numvfs" ] && read -r count <"$function/sriov_numvfs" &&
		[ "$count" != 0 ]
}

release_function() {
	is_bound || return 0
	if has_vfs_enabled; then
		patiently tell unbind-with-vfs
		! has_vfs_enabled || broken vfs-first 'The PF was unbound, and its VFs stayed enabled.'
	else
		patiently write_to "$driver/unbind" "$pci"
	fi
}

# A probe may fail only if the function or the allocator is made to fail.
bind_function() {
	local excused=false

	[ -e "$function" ] && ! is_bound || return 0
	if raised rules || raised starved; then excused=true; fi
	patiently write_to /sys/bus/pci/drivers_probe "$pci"
	is_bound || $excused ||
		broken binds-again "The driver does not bind to the function again.$(last_message)"
	is_bound || tell probe-failed
	# A probe that met a fault may have settled for less than it can do.
	! $excused || may_give_up
}

# await_presence yes|no waits while Linux handles a hot-plug event.
await_presence() {
	local tries=0 present

	while :; do
		present=no
		[ ! -e "$function" ] || present=yes
		[ $present != "$1" ] || return 0
		tries=$((tries + 1))
		# Linux blinks the slot's light for 5 seconds. The host judges a longer wait.
		[ $tries -gt 40 ] || echo 'sdxi-check: waiting'
		usleep 250000
	done
}

bring_back() {
	if raised unplugged; then
		ask_host plug
		lower unplugged
		await_presence yes
	fi
	# This also waits for the end of a probe that the hot-plug has begun.
	patiently write_to /sys/bus/pci/rescan 1
}

unbind() {
	event unbind
	! has unbind || release_function
}

bind() {
	progress bind
	bind_function
}

remove() {
	event remove
	patiently write_to "$function/remove" 1
}

rescan() {
	progress rescan
	! raised rules || may_give_up
	[ -e "$function" ] || bring_back
}

unplug() {
	event unplug
	[ -e "$function" ] || return 0
	clear_rules
	ask_host unplug
	raise unplugged
	await_presence no
	# QEMU takes the function away when Linux turns the slot's power off.
	while sdxi-host -d "$pci" get addr >/dev/null 2>&1; do usleep 250000; done
}

plug() {
	progress plug
	[ -e "$function" ] || bring_back
}

reset() {
	event reset
	has reset || return 0
	tell may-fail
	patiently write_to "$function/reset" 1
}

can_suspend_to_ram() {
	grep -q deep /sys/power/mem_sleep
}

# suspend [deep]. A driver may refuse to suspend.
suspend() {
	event suspend "$@"
	has suspend || return 0
	tell may-fail
	if [ "${1-}" = deep ] && can_suspend_to_ram; then
		echo deep >/sys/power/mem_sleep
		echo +3600 >/sys/class/rtc/rtc0/wakealarm
	else
		echo s2idle >/sys/power/mem_sleep
	fi
	# Processes are frozen meanwhile, so nothing could lift a rule that holds work back.
	! raised held || may_give_up
	write_to /sys/power/state mem
}

# vfs COUNT
vfs() {
	local count

	event vfs "$@"
	has vfs || return 0
	read -r count <"$function/sriov_numvfs"
	[ "$count" != "${1-}" ] || return 0
	patiently write_to "$function/sriov_numvfs" 0
	patiently write_to "$function/sriov_numvfs" "${1-}"
}
