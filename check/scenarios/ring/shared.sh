#!/bin/sh
# SPDX-License-Identifier: MIT
# Several threads share a channel, and together queue more than a ring holds.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require channels
inject hold:op=COPY
stress threads=4 count=300
linger
advance
