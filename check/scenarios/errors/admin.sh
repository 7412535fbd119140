#!/bin/sh
# SPDX-License-Identifier: MIT
# Each admin operation fails, as a channel is requested and as it is released.
. /usr/share/sdxi/check/lib.sh

require channels
close
for position in 1 2 3 4; do
	inject fail:op=admin:nth=$position
	open
	close
	may_give_up
	works
	close
done
