#!/bin/sh
# SPDX-License-Identifier: MIT
# dmatest's copies and fills, verified, with each kind of IOMMU.
# vm: --iommu none --device strict=on
# vm: --iommu dma --device strict=on,bus=pcie.0
# vm: --iommu sva --device strict=on,reorder=2
# stderr-lacks: ^sdxi\d|strict:
. /usr/share/sdxi/test.sh

assert_eq "$(sdxi_channels | wc -l)" 4 'the number of channels'
for operation in 0 1; do
	run_dmatest dmatest=$operation iterations=25 threads_per_chan=2
	run_dmatest dmatest=$operation iterations=25 polled=1
done
assert_no_dmesg 'DMAR.*fault'
