#!/bin/sh
# SPDX-License-Identifier: MIT
# A busy context is quiesced.
# order: 30

exec sdxi-check-user quiesce
