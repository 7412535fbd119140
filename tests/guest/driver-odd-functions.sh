#!/bin/sh
# SPDX-License-Identifier: MIT
# Functions that are short of vectors or contexts, or will not start or stop.
# vm: --copy tests/guest/lib/driver.sh --device strict=on,vectors=1 --device strict=on,vectors=2 --device strict=on,contexts=3
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

for n in 0 1; do
	pci=$(pci_of sdxi$n)
	run_dmatest channels="$(channels_of "$pci")" iterations=5
	assert_dmesg "$pci: no vector is free: context $((n + 1)) shares vector 0"
	sdxi-inject -d $n fail:op=COPY:nth=3
	assert_fails run_dmatest channels="$(channels_of "$pci")" iterations=5 >/dev/null 2>&1
	assert_dmesg "$pci: context [1-4], descriptor [0-9]+: cannot access a data buffer"
	passed "$((n + 1)) vector(s) for 4 channels"
done

assert_match "$(assert sdxi-test-crowd /dev/sdxi0 8 3 0)" '^24 contexts in 8 processes$'
passed 'polling contexts need no vector'

pci=$(pci_of sdxi2)
assert_dmesg "$pci: contexts for only 2 of 4 channels"
run_dmatest channels="$(channels_of "$pci")" iterations=5
passed '3 contexts for 4 channels'

# One trace orders the driver's messages and its frees.
tracing=/sys/kernel/tracing
echo 1 >$tracing/events/printk/console/enable
echo 1 >$tracing/events/dma/dma_free/enable

# story COMMAND... prints what the command's trace holds, in a line.
story() {
	: >$tracing/trace
	set_timeout 100
	"$@" 2>/dev/null || echo refused >$tracing/trace_marker
	be_patient
	sed -En "s/.* dma_free: $pci .*/free/p; s/.* sdxi $pci: //p; s/.*: refused/refused/p" \
		$tracing/trace | uniq | tr '\n' ';'
}

tell_driver() {
	echo "$pci" >"$driver/$1"
}

sdxi-inject -d 2 hold:state=STOPG_SF
assert_match "$(story tell_driver unbind)" '^no soft stop: abandoning all work;.*free;$'
device_is STOP false -d 2
passed 'a soft stop that never ends'

sdxi-inject -d 2 hold:state=INIT
assert_match "$(story tell_driver bind)" '^the function will not start: it is in state 1;.*free;.*refused;$'
device_is STOP false -d 2
passed 'a start that never ends'

sdxi-inject -d 2 'hold:state=STOPG_SF;hold:state=STOPG_HD'
tell_driver bind
assert_match "$(story tell_driver unbind)" \
	'^no soft stop: abandoning all work;a hard stop left the function in state 4;function reset;free;$'
device_is STOP false -d 2
passed 'a hard stop that never ends'

sdxi-inject -d 2 ''
tell_driver bind
set_timeout 100
sdxi-inject -d 2 'fatal:op=COPY;hold:state=INIT'
assert_fails run_dmatest channels="$(channels_of "$pci" | cut -d' ' -f1)" iterations=3 >/dev/null 2>&1
wait_for 60 has_logged "$pci: out of service"
be_patient
sdxi-inject -d 2 ''
tell_driver unbind
tell_driver bind
run_dmatest channels="$(channels_of "$pci")" iterations=5
passed 'a function that does not recover'
