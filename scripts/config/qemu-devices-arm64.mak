# SPDX-License-Identifier: MIT
# What our QEMU for arm64 adds to qemu-devices.mak.

# The machine, which brings its SMMUv3
CONFIG_ARM_VIRT=y

# The expander bridge does not link without these.
CONFIG_CXL=y
CONFIG_CXL_MEM_DEVICE=y
