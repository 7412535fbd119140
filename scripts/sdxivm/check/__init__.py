# SPDX-License-Identifier: MIT
"""scripts/check: run scenarios against a driver, and report its bugs."""
