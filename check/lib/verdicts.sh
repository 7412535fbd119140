# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables.
# These functions speak to the host, and to the module sdxi-check.

module=/sys/kernel/debug/sdxi-check
# A flag is a file here that is not empty, so every process of a scenario sees it.
flags=/tmp/sdxi-check

raise() { echo 1 >"$flags/$1"; }
lower() { : >"$flags/$1"; }
raised() { [ -s "$flags/$1" ]; }

progress() {
	echo "sdxi-check: step $*"
}

# broken KEY TEXT
broken() {
	echo "sdxi-check: broken $*"
	exit 1
}

unsupported() {
	echo "sdxi-check: unsupported $*"
	exit 77
}

# tell STEP [WORD...] has the module take a step, and ends the scenario on a verdict.
tell() {
	local kind text

	echo "$*" 2>/dev/null >$module/step && return
	read -r kind text <$module/verdict
	case $kind in
	broken | unsupported) "$kind" "$text" ;;
	esac
	echo "sdxi-check cannot understand the step '$*'" >&2
	exit 2
}

# ask STEP [WORD...] also sets $answer.
ask() {
	tell "$@"
	read -r answer <$module/answer
}

has() {
	ask lacks "$1"
	[ -z "$answer" ]
}

# Prints the last line of the kernel's log that names the function.
last_message() {
	dmesg | sed -n "s/^.* $pci: //p" | sed -n '$s/.*/ Its last message was "&"./p'
}

# require FEATURE... ends the scenario as "not supported" if the driver lacks one.
require() {
	local feature

	for feature; do
		has "$feature" || unsupported "$answer"
	done
	case " $* " in *" channels "*) ;; *) return ;; esac
	ask open
	[ "$answer" = yes ] || unsupported "The driver refuses a channel.$(last_message)"
	raise has-channels
}
