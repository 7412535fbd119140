#!/bin/sh
# SPDX-License-Identifier: MIT
# A program copies into one in another guest, until its key is revoked.
# vm: --link
# stderr-has: ^target: interrupted; all 4194304 bytes are right
# stderr-has: ^source: the next copy was refused
# stderr-lacks: Unable to connect
. /usr/share/sdxi/test.sh

assert_refused 'cannot migrate: .*link' sdxi-host migrate
sdxi-link 4
