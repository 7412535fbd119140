#!/bin/sh
# SPDX-License-Identifier: MIT
# A transfer that is prepared and never submitted neither runs nor holds up the
# next, and is freed with its channel.
# order: 10
. /usr/share/sdxi/check/lib.sh

require channels
copy unsubmitted
copy
await
copy unsubmitted count=3
works
