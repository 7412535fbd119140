#!/bin/sh
# SPDX-License-Identifier: MIT
# A context's stop outlasts the driver's time-out, and the next client takes its
# place. When the stop runs at last, it harms nobody.
# timeout: 300
# order: 30
. /usr/share/sdxi/check/lib.sh

require channels
copy
await
wedge 'hold:op=CXT_STOP;hold:op=COPY'
copy count=2
issue
close
open
copy count=2
issue
lift
linger
await
