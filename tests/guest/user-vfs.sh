#!/bin/sh
# SPDX-License-Identifier: MIT
# User contexts on virtual functions, and keys between them and their PF.
# vm: --device max-vfs=2,strict=on
# stderr-lacks: strict:
. /usr/share/sdxi/test.sh

numvfs=/sys/class/sdxi/sdxi0/device/sriov_numvfs
echo 2 >$numvfs
assert_eq "$(assert sdxictl list | awk 'NR > 1 { print $1, $4, $5 }' | xargs)" \
	'sdxi0 1 1 sdxi0v0 2 1 sdxi0v1 3 1'
assert sdxictl selftest >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 24 'the number of checks that passed'

mkfifo /tmp/pipe /tmp/in
# shellcheck disable=SC2094
sdxi-example-remote target /dev/sdxi0v0 4 </tmp/pipe 2>/tmp/err |
	sdxi-example-remote source /dev/sdxi0v1 >/tmp/pipe
assert_match "$(cat /tmp/err)" '^target: no byte has changed since$'

# The VFs go, and come back, while a process has a context and a grant on one.
sdxi-example-remote target /dev/sdxi0v0 1 </tmp/in >/tmp/out 2>/dev/null &
exec 3>/tmp/in
echo source 1 >&3
wait_for 60 grep -q '^mib 1$' /tmp/out
assert_match "$(assert sdxictl rkeys)" '^sdxi0v0 +[0-9]+ +1 '
echo 0 >$numvfs
echo 2 >$numvfs
assert_eq "$(assert sdxictl rkeys)" ''
assert sdxictl selftest 0v0 >/tmp/out
assert_eq "$(grep -c ' ok *$' /tmp/out)" 8 'the number of checks that passed'
