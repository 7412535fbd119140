# SPDX-License-Identifier: MIT
# Read by this project's build and by QEMU's.
sdxi_common_test_sources = files(
  'admin.c',
  'drivers.c',
  'error-log.c',
  'findings-order.c',
  'findings-ring.c',
  'function.c',
  'inject.c',
  'operations.c',
  'order.c',
  'registers.c',
  'rig-context.c',
  'rig-descriptors.c',
  'rig-findings.c',
  'rig-keys.c',
  'rig.c',
  'ring.c',
  'strict.c',
  'suites.c',
  'tables.c',
  'variants.c',
)
