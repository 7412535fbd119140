# SPDX-License-Identifier: MIT
"""Fetch and build QEMU, Linux, modules and programs, in the cache."""
