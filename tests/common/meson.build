# SPDX-License-Identifier: MIT
# Read by this project's build and by QEMU's.
sdxi_common_test_sources = files(
  'registers.c',
  'rig-context.c',
  'rig-descriptors.c',
  'rig.c',
  'suites.c',
)
