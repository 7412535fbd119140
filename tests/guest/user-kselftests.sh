#!/bin/sh
# SPDX-License-Identifier: MIT
# The kselftests, on the functions that tests/kselftest/rkeys.c describes.
# vm: --device strict=on --device strict=on --device strict=on --device strict=on,group=other --device strict=on,max-rkeys=0 --copy tests/guest/lib/kselftests.sh --timeout 900
# One test scribbles on CXT_STS while its context is being started.
# stderr-lacks: strict: (?!.*START_NM does nothing: CXT_STS.state)
. /usr/share/sdxi/test.sh

sh /usr/local/bin/kselftests.sh akeys client context grants memory operations reasons \
	recovery requests rkeys slow-page unbind out-of-memory
