#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver binds to a function that its last owner left running, as after a
# crash or VFIO. That owner's memory is never written.
# The only safe way to stop such a function is to turn bus mastering off first.
# allow-finding: cut-off-while-active
# order: 25
. /usr/share/sdxi/check/lib.sh

require unbind channels
close
unbind
progress 'leave the function running'
tell leave-running
bind
works
inject fail:op=COPY:nth=1
copy
await
tell inspect-leftovers
