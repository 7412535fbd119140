#!/bin/sh
# SPDX-License-Identifier: MIT
# A process hears of a function error.
# order: 40

exec sdxi-check-user function-error
