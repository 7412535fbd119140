#!/bin/sh
# SPDX-License-Identifier: MIT
# With five-level paging, other IOMMUs or bounce buffers there are no user contexts, and
# kernel clients work all the same. dmatest.sh has the other machines that lack them.
# vm: --copy tests/guest/lib/without-sva.sh --qemu '-cpu max'
# vm: --copy tests/guest/lib/without-sva.sh --iommu amd
# vm: --copy tests/guest/lib/without-sva.sh --iommu virtio
# vm: --copy tests/guest/lib/without-sva.sh --iommu bounce
. /usr/share/sdxi/test.sh

assert sh /usr/local/bin/without-sva.sh
# Linux turns the remapping of interrupts off if AMD's IOMMU lacks a companion.
[ ! -e /sys/class/iommu/ivhd0 ] || assert grep -q 'IR-PCI-MSIX.*sdxi' /proc/interrupts
run_dmatest iterations=10
