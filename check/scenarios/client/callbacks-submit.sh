#!/bin/sh
# SPDX-License-Identifier: MIT
# Callbacks submit more work, while the client polls. Each runs once.
# order: 15
. /usr/share/sdxi/check/lib.sh

require channels
copy len=8 count=4 then=200
issue
for _ in 1 2 3; do poll; done
await
copy len=8 then=50
await
