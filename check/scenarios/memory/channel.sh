#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation of a channel's request, use and release fails in turn.
# timeout: 300
# order: 40
. /usr/share/sdxi/check/lib.sh

require channels
close

use_channel() {
	copy count=2
	fill
	await
	close
}

fail_each_allocation use_channel
