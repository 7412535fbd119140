#!/bin/sh
# SPDX-License-Identifier: MIT
# A context's start outlasts the driver's time-out, and then runs.
# timeout: 300
# order: 30
. /usr/share/sdxi/check/lib.sh

require channels
close
wedge 'hold:op=CXT_START_NM;hold:op=CXT_START_RS'
open
lift
linger
