#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver works on a function of SDXI 1.1, whose groups have unusual types.
# machine: 1.1: --device version=1.1,crc-type=23,qos-type=9
# machine: no-groups: --device version=1.1,op-groups=none
# order: 30
. /usr/share/sdxi/check/lib.sh

exercise
