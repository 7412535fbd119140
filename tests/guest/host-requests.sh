#!/bin/sh
# SPDX-License-Identifier: MIT
# What a guest can ask of the host, and what it cannot.
# vm: --no-driver --device contexts=8 --device contexts=24,max-vfs=2
. /usr/share/sdxi/test.sh

has_functions() {
	[ "$(sdxi_functions | wc -l)" = "$1" ]
}

assert has_functions 2
assert_eq "$(sdxi-host get contexts)" 8
assert_eq "$(sdxi-host -d 1 get contexts)" 24

sdxi-inject -d 1 'fail:cxt=1:nth=3;hold:cxt=2'
assert_eq "$(sdxi-host -d 1 get inject)" 'fail:cxt=1:nth=3;hold:cxt=2'
assert_eq "$(sdxi-host get inject)" ''
sdxi-inject -d 1 ''
assert_eq "$(sdxi-host -d 1 get inject)" ''

sdxi-inject -d sdxi1v1 hold
assert_eq "$(sdxi-host -d 1.2 get inject)" hold
assert_eq "$(sdxi-host -d sdxi1 get inject)" ''

assert_refused 'a VF is named' sdxi-inject -d 1.0 ''
assert_refused 'no "such" rule' sdxi-inject 'no "such" rule'
assert_refused "no function '2'" sdxi-inject -d 2 ''
assert_refused 'no function' sdxi-host -d ../port0 unplug
assert_refused 'a VF is named' sdxi-host -d 0.1/.. get contexts
assert_refused "no property 'realized'" sdxi-host set realized off
assert_refused 'realized' sdxi-host set contexts 16
assert_refused 'at most' sdxi-inject "$(printf %060000d 0)"
assert_refused 'no snapshot' sdxi-host restore
assert_refused usage sdxi-host quit

# Each of several callers at once gets its own answer.
for n in 0 1 2 3; do sdxi-host -d $((n % 2)) get contexts >/tmp/$n & done
wait
assert_eq "$(cat /tmp/0 /tmp/1 /tmp/2 /tmp/3 | xargs)" '8 24 8 24'

assert_refused 'sdxi1' sdxi-host -d 1 plug
sdxi-host -d 1 unplug
assert has_functions 1
sdxi-host -d 1 plug
wait_for 60 has_functions 2
assert_eq "$(sdxi-host -d 1 get contexts)" 24
