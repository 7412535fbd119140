#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy of each length up to 300 bytes, and of those around a page, is exact.
# order: 5
. /usr/share/sdxi/check/lib.sh

require channels
copy len=1 count=300 grow notify=last
copy len=4088 count=17 grow src=1 dst=4095
copy len=65535 count=3 grow src=4095
await
