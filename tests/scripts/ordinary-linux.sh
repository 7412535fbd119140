#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs in a guest, and checks what programs expect of any Linux. Its input must
# be the line "input".
# shellcheck source=/dev/null
. /usr/share/sdxi/test.sh

has_no_zombies() {
	[ "$(cat /proc/[0-9]*/stat 2>/dev/null | grep -c ') Z ')" = 0 ]
}

assert_eq "$(grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2 | xargs)" \
	'0000000000000000 0000000000000000' 'the blocked and ignored signals'
assert_eq "$(umask) $USER $HOME $(hostname)" '0022 root /root sdxi'
(true &)
wait_for 60 has_no_zombies

# The streams can be opened again, even after the input has ended.
assert_eq "$(cat)" input
assert_eq "$(assert cat /dev/stdin)" ''
for name in user nobody; do
	# shellcheck disable=SC2016
	su $name -c 'set -e
		for folder in /tmp /var/tmp /dev/shm; do : >$folder/$(id -u); done
		: >/dev/null </dev/urandom 3<>/dev/ptmx 4<>/dev/fuse
		sdxictl --help >/dev/null
		whoami >/dev/stdout
		: >/dev/stderr >/dev/fd/1'
done
# shellcheck disable=SC2016
su - user -c ': >$HOME/file && command -v ordinary-linux.sh >/dev/null'

# The output depends on no process that the command can kill.
kill -KILL -1 2>/dev/null || :
echo alive
