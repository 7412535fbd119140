#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy that follows one with DMA_PREP_FENCE sees its result.
# seeded: yes
# order: 10
. /usr/share/sdxi/check/lib.sh

require channels
behave "reorder=$seed"
copy len=16k count=24 chain notify=last
await
copy len=100 count=24 chain
await
