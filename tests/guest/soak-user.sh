#!/bin/sh
# SPDX-License-Identifier: MIT
# The tests of user-kselftests.sh and user-library.sh, on the debug kernel.
# vm: --debug-kernel --device '' --device '' --device '' --device group=other --device max-rkeys=0 --copy tests/guest/lib/kselftests.sh --timeout 1h
. /usr/share/sdxi/test.sh

sh /usr/local/bin/kselftests.sh akeys client context grants memory operations requests rkeys slow-page unbind
for program in /usr/bin/sdxi-client-test-*; do
	assert "$program"
done
assert rmmod sdxi
assert_no_leaks
