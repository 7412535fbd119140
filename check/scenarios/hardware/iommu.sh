#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver works with each kind of IOMMU, with none, and through bounce buffers.
# machine: none: --iommu none
# machine: dma: --iommu dma
# machine: amd: --iommu amd
# machine: virtio: --iommu virtio
# machine: bounce: --iommu bounce
# order: 80
. /usr/share/sdxi/check/lib.sh

exercise
dmatest iterations=3 test_buf_size=8192
