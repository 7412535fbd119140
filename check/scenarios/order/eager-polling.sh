#!/bin/sh
# SPDX-License-Identifier: MIT
# A client polls without rest, and looks at the data in the moment that a cookie
# changes. The data comes first, then the error flag, and then the signal.
# order: 15
. /usr/share/sdxi/check/lib.sh

require channels
copy len=64k count=24 notify=poll
await busy
inject fail:op=COPY:nth=24
copy len=16k count=24 notify=poll
await busy
