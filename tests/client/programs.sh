#!/bin/bash
# SPDX-License-Identifier: MIT
# sdxictl and the examples, on the software function.
# Usage: programs.sh SDXICTL COPY COUNTER SHARE
sdxictl=$1 copy=$2 counter=$3 share=$4
# shellcheck source=/dev/null
. "$(dirname "$0")/../../scripts/guest/test.sh"

# Strict mode would add lines to the output.
export SDXI_STRICT=1
for seeds in : 1: :1; do
	export SDXI_REORDER="${seeds%:*}" SDXI_WORST_CASE="${seeds#*:}"
	assert_eq "$(SDXI_SOFTWARE=1 assert "$copy" 2>&1)" 'Hello from the data mover'
	assert_eq "$(SDXI_SOFTWARE=1 assert "$counter" 2>&1)" 'counted 40000 of 40000'
	assert_eq "$(SDXI_SOFTWARE=1 assert "$share" 2>&1)" 'Hello from another process'
	out=$("$sdxictl" selftest software 2>&1) || fail "the self-test: $out"
	assert_eq "$(echo "$out" | grep -c '^software .* ok *$')" 7
	assert_eq "$(echo "$out" | wc -l)" 9
done
unset SDXI_WORST_CASE

out=$(assert_fails env SDXI_INJECT=fail:op=atomic "$sdxictl" selftest software)
assert_match "$out" '^software +atomic +failed +context 1, .*inject rule'
assert_eq "$(echo "$out" | grep -c ' ok *$')" 6

assert_refused 'only selftest takes' "$sdxictl" caps software

for option in --version -V version; do
	assert_match "$(assert "$sdxictl" $option)" '^sdxictl [0-9]+\.[0-9]+\.[0-9]+$'
done
for option in --help -h help; do
	assert_match "$(assert "$sdxictl" $option)" '^Usage: sdxictl '
done
assert_fails "$sdxictl" --version >/dev/full

# Each program prints the library's reason, for a failed open too.
export SDXI_SOFTWARE=yes
for program in "$copy" "$counter" "$share"; do
	assert_refused '(copy|open): SDXI_INJECT: ' env SDXI_INJECT=break "$program"
	assert_refused '(copy|wait|submit): context 1, .*inject rule' \
		env SDXI_INJECT=fail "$program"
done
assert_refused '^sdxictl: SDXI_STRICT is' env SDXI_STRICT=very "$sdxictl" selftest software
