# SPDX-License-Identifier: MIT
"""scripts/vm: turn its options into a machine, and run a command there."""
