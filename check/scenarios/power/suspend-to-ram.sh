#!/bin/sh
# SPDX-License-Identifier: MIT
# The system suspends to RAM under load, which resets the function.
# seeded: yes
# last: yes
# order: 70
. /usr/share/sdxi/check/lib.sh

can_suspend_to_ram || unsupported 'The machine cannot suspend to RAM.'
require suspend channels
stress
advance
suspend deep
advance
