#!/bin/sh
# SPDX-License-Identifier: MIT
# Bad arguments to each request, and bad contexts and doorbells, are refused.
# order: 25

exec sdxi-check-user requests
