# SPDX-License-Identifier: MIT
"""What scripts/vm, scripts/qemu and scripts/test share."""
