#!/bin/sh
# SPDX-License-Identifier: MIT
# Interrupts are lost. The transfers end at the latest when the next one comes.
# order: 25
. /usr/share/sdxi/check/lib.sh

require channels
inject drop-irq:nth=1
copy count=3
await
works

inject 'drop-irq:nth=1;fail:op=COPY:nth=2'
copy count=3
await
