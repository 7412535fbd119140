# SPDX-License-Identifier: MIT
"""Turn what the device and the kernel say into findings and reports."""
