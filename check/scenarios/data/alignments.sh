#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy is exact at each pair of alignments, also across the end of a page.
# order: 12
. /usr/share/sdxi/check/lib.sh

require channels
copy len=67 count=256 shift notify=last
copy len=8 count=256 shift src=4088 dst=4088 notify=poll
await
