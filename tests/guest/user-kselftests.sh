#!/bin/sh
# SPDX-License-Identifier: MIT
# The kselftests. The second function is for a grant that must not cross over.
# vm: --iommu sva --device '' --device '' --timeout 1200
. /usr/share/sdxi/test.sh

failed=
for program in /usr/bin/sdxi-kselftest-*; do
	"$program" 2>&1 | tee /tmp/ktap
	# Only a full run prints its totals. A skip counts as a failure.
	grep -Eq '^# Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0$' /tmp/ktap ||
		failed="$failed ${program##*/}"
done
[ -z "$failed" ] || fail "did not pass in full:$failed"

no_user_contexts() {
	! sdxictl contexts | grep -w user
}
wait_for 60 no_user_contexts
