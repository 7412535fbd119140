#!/bin/sh
# SPDX-License-Identifier: MIT
# A user context carries on after a system suspend.
# order: 60
. /usr/share/sdxi/check/lib.sh

require suspend
sdxi-check-user suspend
