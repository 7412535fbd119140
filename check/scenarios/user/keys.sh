#!/bin/sh
# SPDX-License-Identifier: MIT
# A key works from when it is set until it is removed, on a function that caches keys.
# machine: default: --device worst-case={seed}
# order: 30

exec sdxi-check-user keys
