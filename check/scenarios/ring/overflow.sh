#!/bin/sh
# SPDX-License-Identifier: MIT
# A client queues far more than a ring holds. The excess waits, or is refused.
# order: 12
. /usr/share/sdxi/check/lib.sh

require channels
inject hold:op=COPY
copy len=24 count=1100 notify=last
issue
copy len=24 count=200
issue
lift
await
copy len=24 count=1100 notify=poll
await
