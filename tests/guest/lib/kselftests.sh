#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage, in the guest: kselftests.sh NAME...
# Runs these kselftests, and fails unless each passes in full.
. /usr/share/sdxi/test.sh

failed=
for name; do
	"sdxi-kselftest-$name" 2>&1 | tee /tmp/ktap || failed="$failed $name"
	# Only a full run prints its totals. A skip counts as a failure.
	grep -Eq '^# Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0$' /tmp/ktap ||
		failed="$failed $name"
done
[ -z "$failed" ] || fail "did not pass in full:$failed"

no_user_contexts() {
	[ "$(assert sdxictl contexts | grep -cw user)" = 0 ]
}
wait_for 60 no_user_contexts
