#!/bin/sh
# SPDX-License-Identifier: MIT
# A process can discover the groups of SDXI 1.1, and gets CRC but not QoS.
# machine: default
# machine: 1.1: --device version=1.1,crc-type=23,qos-type=9
# order: 30

exec sdxi-check-user discovery
