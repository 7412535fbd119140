#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation of a probe fails in turn. Nothing leaks, and the next try works.
# timeout: 400
# order: 60
. /usr/share/sdxi/check/lib.sh

require unbind

# A probe may do without what it could not allocate.
after_each_failure() {
	is_bound || return 0
	copy
	await
	close
	unbind
}

unbind
fail_each_allocation bind
unbind
bind
! has channels || require channels
