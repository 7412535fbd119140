#!/bin/sh
# SPDX-License-Identifier: MIT
# A QoS request that breaks a rule is refused before it reaches the function.
# machine: 1.1: --device version=1.1,crc-type=23,qos-type=9
# order: 30

exec sdxi-check-user qos
