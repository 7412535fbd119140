# SPDX-License-Identifier: MIT
"""The code behind the commands in scripts/. docs/architecture.md has a map."""
