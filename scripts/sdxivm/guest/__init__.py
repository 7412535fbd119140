# SPDX-License-Identifier: MIT
"""Pack a guest's files, and attend to the QEMU process that runs it."""
