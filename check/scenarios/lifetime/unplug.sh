#!/bin/sh
# SPDX-License-Identifier: MIT
# The function is hot-unplugged under load, and plugged in again. Lockdep reports
# the locks of Linux's own hot-plug driver.
# seeded: yes
# allow-report: pciehp
# last: yes
# timeout: 240
# order: 70
. /usr/share/sdxi/check/lib.sh

require channels
stress threads=1
advance
unplug
advance
plug
