#!/bin/sh
# SPDX-License-Identifier: MIT
# sdxictl and the examples, on a function that reorders unfenced work.
# vm: --device reorder=1,strict=on --device contexts=8,strict=on
# stderr-lacks: strict:|translation failure
. /usr/share/sdxi/test.sh

assert_eq "$(assert sdxi-example-copy)" 'Hello from the data mover'
assert_eq "$(assert sdxi-example-counter)" 'counted 40000 of 40000'
assert_eq "$(assert sdxi-example-share)" 'Hello from another process'
assert sdxi-kselftest-client -t eight_threads_on_one_ring

json() {
	assert sdxictl --json "$@" | tr -d ' \n'
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	local want="$1" message="$2" status=0

	shift 2
	sdxictl "$@" >/tmp/out 2>/tmp/err || status=$?
	assert_eq $status "$want" "the status of sdxictl $*"
	assert_match "$(cat /tmp/err)" "$message"
	assert_eq "$(assert cat /tmp/out)" ''
}

# The functions are numbered in the order of their probes.
small=$(sdxictl caps | awk '$2 == 8 { print $1 }')
assert_match "$small" '^sdxi[01]$'
pci=$(basename "$(readlink "/sys/class/sdxi/$small/device")")

assert_eq "$(assert sdxictl | wc -l)" 3
assert_match "$(assert sdxictl list)" '^FUNCTION +PCI +VERSION +SFUNC +GROUP +NODE +CONTEXTS$'
assert_match "$(assert sdxictl list)" "^$small +$pci +1\.0 "
assert_match "$(json list "$small")" '^\{"list":\[\{"function":"'"$small"'","pci":"'"$pci"'","version":"1\.0","sfunc":[0-9]+,"group":[0-9]+,"node":-?[0-9]+,"contexts":[0-9]+\}\]\}$'

for name in "$small" "/dev/$small" "${small#sdxi}"; do
	assert_match "$(json caps "$name")" '^\{"caps":\[\{"function":"'"$small"'","contexts":8,"buffer":4294967296,[^}]*"groups":"dma,atomic,intr"\}\]\}$'
done

assert sdxictl selftest >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 16 'the number of checks that passed'
assert_match "$(json selftest 0)" '\{"function":"sdxi0","check":"copy","result":"ok","reason":null\}'

assert_match "$(json contexts 0)" '\{"function":"sdxi0","context":0,"kind":"admin","pid":null,"state":"running"\}'

# One end waits for the other, while its RKey is on show.
mkfifo /tmp/in /tmp/back
sdxi-example-remote target /dev/sdxi0 1 </tmp/in >/tmp/out 2>/tmp/err &
exec 3>/tmp/in
printf 'source 0x7001\r\n' >&3
wait_for 60 grep -q '^mib 1$' /tmp/out
assert_match "$(assert sdxictl rkeys)" '^FUNCTION +RKEY +REQUESTER +PASID +VECTOR$'
assert_match "$(json rkeys)" '^\{"rkeys":\[\{"function":"sdxi0","rkey":[0-9]+,"requester":28673,"pasid":[0-9]+,"vector":[0-9]+\}\]\}$'
exec 3>&-
status=0
wait $! || status=$?
assert_eq $status 1 'the status of a target that has lost its source'
assert_match "$(cat /tmp/err)" 'target: no interrupt came$'
assert_eq "$(assert sdxictl rkeys)" ''
assert_eq "$(json rkeys)" '{"rkeys":[]}'

# shellcheck disable=SC2094
sdxi-example-remote target /dev/sdxi1 4 </tmp/back 2>/tmp/err |
	sdxi-example-remote source /dev/sdxi0 >/tmp/back 2>/tmp/out
assert_match "$(cat /tmp/out)" '^source: copied 4194304 bytes in .* MB/s$'
assert_match "$(cat /tmp/out)" '^source: the next copy was refused$'
assert_match "$(cat /tmp/err)" '^target: interrupted; all 4194304 bytes are right$'
assert_match "$(cat /tmp/err)" '^target: no byte has changed since$'
assert_fails sdxi-example-remote target /dev/sdxi0 1025 2>/tmp/err
assert_match "$(cat /tmp/err)" 'usage: '

# A program whose work is held shows as the owner of a context.
has_context() {
	matches "$(assert sdxictl contexts)" "^sdxi0 +[0-9]+ +user +$1 +running"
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
assert_match "$(cat /tmp/out)" '^sdxi0 +atomic +failed +.*descriptor 0'
assert_eq "$(grep -c ' ok *$' /tmp/out)" 7 'the number of checks that passed'
inject ''

assert_match "$(assert sdxictl --help)" '^  selftest '
refuses 2 "unknown command 'lst'" lst
refuses 2 'unrecognized option' --yaml
refuses 2 "unexpected argument '1'" caps 0 1
refuses 1 "no function 'sdxi7'" caps sdxi7
assert_fails sdxictl list >/dev/full

assert rmmod sdxi
refuses 1 'is the sdxi driver loaded' list
assert_fails sdxi-example-copy 2>/tmp/err
assert_match "$(cat /tmp/err)" '^cannot copy: there is no /dev/sdxiN: the sdxi driver is not loaded'

# The software function needs no driver.
assert_eq "$(SDXI_SOFTWARE=1 assert sdxi-example-share)" 'Hello from another process'
assert sdxictl selftest software >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 7 'the number of checks that passed'
