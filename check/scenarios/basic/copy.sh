#!/bin/sh
# SPDX-License-Identifier: MIT
# A channel copies, with a callback and with polling, and passes dmatest.
# order: 1
. /usr/share/sdxi/check/lib.sh

has channels || unsupported "$answer"
works
dmatest iterations=4 test_buf_size=8192
