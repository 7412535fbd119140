#!/bin/sh
# SPDX-License-Identifier: MIT
# Every context is taken, given back by a close or an exit, and taken again.
# order: 40

exec sdxi-check-user exhaustion
