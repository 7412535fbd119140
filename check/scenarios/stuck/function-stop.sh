#!/bin/sh
# SPDX-License-Identifier: MIT
# The function never ends a soft stop at removal, and then no hard stop either.
# Nothing is freed while it can still reach memory.
# timeout: 400
# order: 30
. /usr/share/sdxi/check/lib.sh

require unbind channels
for rules in hold:state=STOPG_SF 'hold:state=STOPG_SF;hold:state=STOPG_HD'; do
	close
	wedge "$rules"
	unbind
	lift
	linger
	works
done
