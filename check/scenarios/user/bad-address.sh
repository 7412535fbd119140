#!/bin/sh
# SPDX-License-Identifier: MIT
# A copy to a read-only page kills its context, and no other.
# order: 30

exec sdxi-check-user bad-address
