# SPDX-License-Identifier: MIT
"""scripts/bench: measure the device and the driver."""
