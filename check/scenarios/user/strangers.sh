#!/bin/sh
# SPDX-License-Identifier: MIT
# A forked child, and a receiver of the fds, try to use a context.
# order: 30

exec sdxi-check-user strangers
