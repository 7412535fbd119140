#!/bin/sh
# SPDX-License-Identifier: MIT
# Failed allocations, recovery and removal under KASAN, lockdep and kmemleak. soak-user.sh
# runs the other kselftests on this kernel.
# vm: --debug-kernel --qemu '-m 768M' --append 'initcall_blacklist=trace_eval_init' --device '' --device '' --copy tests/guest/lib/kselftests.sh --timeout 900
. /usr/share/sdxi/test.sh

allow_allocation_failures
sh /usr/local/bin/kselftests.sh no-memory recovery unbind
assert rmmod sdxi
assert_no_leaks
