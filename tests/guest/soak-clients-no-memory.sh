#!/bin/sh
# SPDX-License-Identifier: MIT
# Every allocation of a probe fails in turn.
# vm: --debug-kernel --timeout 60m --qemu '-m 768M' --copy tests/guest/lib/driver.sh --append 'initcall_blacklist=trace_eval_init kunit.timeout=3600 sdxi.channels=1' --device strict=on,contexts=4,vectors=2
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

allow_allocation_failures
run_kunit sdxi-test sdxi-no-memory
run_dmatest iterations=3
assert rmmod sdxi
assert_no_leaks_of_ours
