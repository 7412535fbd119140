# SPDX-License-Identifier: MIT
"""The commands for working on the project: tests, lint and packages."""
