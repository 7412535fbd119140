#!/bin/sh
# SPDX-License-Identifier: MIT
# The kselftests, on the functions that tests/kselftest/rkeys.c describes.
# vm: --device strict=on --device strict=on --device strict=on --device strict=on,group=other --device strict=on,max-rkeys=0 --copy tests/guest/lib/kselftests.sh --timeout 900
# stderr-lacks: strict:
. /usr/share/sdxi/test.sh

sh /usr/local/bin/kselftests.sh akeys client context grants memory operations reasons \
	recovery requests rkeys slow-page unbind out-of-memory
