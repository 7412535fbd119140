#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation of a probe fails in turn. Nothing leaks, and the next try works.
# timeout: 400
# order: 60
. /usr/share/sdxi/check/lib.sh

require unbind

after_each_failure() {
	unbind
}

unbind
fail_each_allocation bind
unbind
bind
! has channels || require channels
