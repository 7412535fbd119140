#!/bin/sh
# SPDX-License-Identifier: MIT
# Threads on several channels submit, poll and submit from callbacks.
# seeded: yes
# order: 20
. /usr/share/sdxi/check/lib.sh

require channels
stress threads=4
stress chan=1 threads=1
for _ in 1 2 3 4; do advance; done
