#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver is unbound and bound again, with no client and with an idle one.
# order: 20
. /usr/share/sdxi/check/lib.sh

require unbind channels
close
unbind
works
unbind
copy
await
