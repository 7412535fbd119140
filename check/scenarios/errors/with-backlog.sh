#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy fails while more work waits than the ring holds.
. /usr/share/sdxi/check/lib.sh

require channels
inject fail:op=COPY:nth=20
copy len=24 count=1100
await
