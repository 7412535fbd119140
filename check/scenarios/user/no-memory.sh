#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation fails in turn while a user context is created and used.
# order: 60
. /usr/share/sdxi/check/lib.sh

use_context() {
	sdxi-check-user no-memory
}

# This comes first, to end the scenario if the driver has no user contexts.
use_context
fail_each_allocation use_context
