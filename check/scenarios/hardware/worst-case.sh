#!/bin/sh
# SPDX-License-Identifier: MIT
# The function uses every freedom that SDXI gives it.
# machine: worst-1: --device worst-case=1{seed}
# machine: worst-2: --device worst-case=2{seed}
# machine: worst-3: --device worst-case=3{seed}
# order: 14
. /usr/share/sdxi/check/lib.sh

exercise
copy len=16k count=8 chain
copy len=24 count=1100 notify=last
await
stress
advance
