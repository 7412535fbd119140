#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver is unbound while a process keeps its fds and its doorbell.
# order: 40
. /usr/share/sdxi/check/lib.sh

require unbind
sdxi-check-user unbind
