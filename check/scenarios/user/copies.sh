#!/bin/sh
# SPDX-License-Identifier: MIT
# A user context copies to untouched pages, round its ring and in two processes.
# machine: default
# machine: worst-case: --device worst-case={seed}
# machine: wide-doorbells: --device doorbell-stride=64K
# machine: no-pasids: --iommu dma
# order: 20

exec sdxi-check-user copies
