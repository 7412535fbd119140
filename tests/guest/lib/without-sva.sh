#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks that a guest without shared virtual addressing has no user contexts, and
# that the kernel log and SDXI_GET_REASON both say why.
. /usr/share/sdxi/test.sh

assert_match "$(assert sdxictl caps)" '^sdxi0 '
assert_fails sdxi-example-copy 2>/dev/null
assert_fails sdxictl selftest 2>/tmp/err
assert_match "$(cat /tmp/err)" 'cannot create a context'

iommu=$(ls /sys/class/iommu)
if [ -z "$iommu" ]; then
	reason='there is no IOMMU'
elif [ "$iommu" != dmar0 ]; then
	reason="the IOMMU $iommu does not support PASIDs$"
elif ! grep -q sm_on /proc/cmdline; then
	reason='VT-d needs scalable mode'
else
	reason='five-level paging.*no5lvl'
fi
assert_dmesg "no user context for pid [0-9]+: .*$reason"
assert_match "$(assert sdxi-test-reason /dev/sdxi0)" "$reason"
assert_match "$(cat /tmp/err)" "cannot create a context on /dev/sdxi0: .*$reason"
assert_no_match "$(assert cat /sys/class/sdxi/sdxi0/contexts)" user
