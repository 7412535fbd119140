#!/bin/sh
# SPDX-License-Identifier: MIT
# sdxictl and the examples, on a function that reorders unfenced work.
# vm: --iommu sva --device reorder=1 --device contexts=8
. /usr/share/sdxi/test.sh

assert_eq "$(sdxi-example-copy)" 'Hello from the data mover'
assert_eq "$(sdxi-example-counter)" 'counted 40000 of 40000'
assert_eq "$(sdxi-example-share)" 'Hello from another process'
assert sdxi-kselftest-client -t eight_threads_on_one_ring

json() {
	sdxictl --json "$@" | tr -d ' \n'
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	local want="$1" message="$2" status=0

	shift 2
	sdxictl "$@" >/tmp/out 2>/tmp/err || status=$?
	assert_eq $status "$want" "the status of sdxictl $*"
	assert_match "$(cat /tmp/err)" "$message"
	assert_eq "$(cat /tmp/out)" ''
}

# The functions are numbered in the order of their probes.
small=$(sdxictl caps | awk '$2 == 8 { print $1 }')
assert_match "$small" '^sdxi[01]$'
pci=$(basename "$(readlink "/sys/class/sdxi/$small/device")")

assert_eq "$(sdxictl | wc -l)" 3
assert_match "$(sdxictl list)" '^FUNCTION +PCI +VERSION +SFUNC +NODE +CONTEXTS$'
assert_match "$(sdxictl list)" "^$small +$pci +1\.0 "
assert_match "$(json list "$small")" '^\{"list":\[\{"function":"'"$small"'","pci":"'"$pci"'","version":"1\.0","sfunc":[0-9]+,"node":-?[0-9]+,"contexts":[0-9]+\}\]\}$'

for name in "$small" "/dev/$small" "${small#sdxi}"; do
	assert_match "$(json caps "$name")" '^\{"caps":\[\{"function":"'"$small"'","contexts":8,"buffer":4294967296,[^}]*"groups":"dma,atomic,intr"\}\]\}$'
done

assert sdxictl selftest >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 14 'the number of checks that passed'
assert_match "$(json selftest 0)" '\{"function":"sdxi0","check":"copy","result":"ok","reason":null\}'

assert_match "$(json contexts 0)" '\{"function":"sdxi0","context":0,"kind":"admin","pid":null,"state":"running"\}'

# A program whose work is held shows as the owner of a context.
has_context() {
	sdxictl contexts | grep -Eq "^sdxi0 +[0-9]+ +user +$1 +running"
}
inject() {
	sdxi-inject -d 0 "$1"
	sdxi-inject -d 1 "$1"
}
inject hold:op=atomic
sdxi-example-counter >/tmp/counter &
wait_for 60 has_context $!
inject ''
wait $!
assert_eq "$(cat /tmp/counter)" 'counted 40000 of 40000'

# The self-test reports a failure, and goes on to the other checks.
inject fail:op=atomic
assert_fails sdxictl selftest 0 >/tmp/out
assert_match "$(cat /tmp/out)" '^sdxi0 +atomic +failed +the context died'
assert_eq "$(grep -c ' ok *$' /tmp/out)" 6 'the number of checks that passed'
inject ''

assert_match "$(sdxictl --help)" '^  selftest '
refuses 2 "unknown command 'lst'" lst
refuses 2 'unrecognized option' --yaml
refuses 2 "unexpected argument '1'" caps 0 1
refuses 1 "no function 'sdxi7'" caps sdxi7
assert_fails sdxictl list >/dev/full

assert rmmod sdxi
refuses 1 'is the sdxi driver loaded' list
assert_fails sdxi-example-copy 2>/tmp/err
assert_eq "$(cat /tmp/err)" 'cannot copy: No such device'

# The software function needs no driver.
assert_eq "$(SDXI_SOFTWARE=1 sdxi-example-share)" 'Hello from another process'
assert sdxictl selftest software >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 7 'the number of checks that passed'
