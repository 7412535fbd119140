#!/bin/sh
# SPDX-License-Identifier: MIT
# The function stays in GSV_INIT at the probe, which must give up safely.
# timeout: 300
# order: 30
. /usr/share/sdxi/check/lib.sh

require unbind
unbind
wedge hold:state=INIT
bind
lift
linger
bind
