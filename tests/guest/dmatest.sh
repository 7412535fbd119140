#!/bin/sh
# SPDX-License-Identifier: MIT
# dmatest's copies and fills are right with each kind of IOMMU. The boots also
# run the checks that they copy in, which need the same machines.
# vm: --iommu none --device strict=on --copy tests/guest/lib/without-sva.sh --copy tests/guest/lib/dmatest-arguments.sh
# vm: --iommu dma --device strict=on,bus=pcie.0 --copy tests/guest/lib/without-sva.sh
# vm: --iommu sva --device strict=on,reorder=2
# stderr-lacks: ^sdxi\d|strict:
. /usr/share/sdxi/test.sh

for script in /usr/local/bin/*.sh; do
	[ "$script" != "$0" ] || continue
	assert sh "$script" >/dev/null
	echo "ok - ${script##*/}"
done

assert_eq "$(sdxi_channels | wc -l)" 4 'the number of channels'
for operation in 0 1; do
	run_dmatest dmatest=$operation iterations=25 threads_per_chan=2
	run_dmatest dmatest=$operation iterations=25 polled=1
done
assert_no_dmesg 'DMAR.*fault'
