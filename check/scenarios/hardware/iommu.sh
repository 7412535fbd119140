#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver works with each kind of IOMMU, with none, and through bounce buffers.
# machine: none: --iommu none
# machine: intel: --iommu dma
# machine: amd: --iommu amd
# machine: bounce: --iommu none --append swiotlb=force
# order: 80
. /usr/share/sdxi/check/lib.sh

exercise
dmatest iterations=3 test_buf_size=8192
