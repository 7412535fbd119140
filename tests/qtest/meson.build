# SPDX-License-Identifier: MIT
# Read by QEMU's build, where this folder is tests/qtest/sdxi/.
subdir('common')

executable(
  'sdxi-test',
  sdxi_common_test_sources,
  files(
    'dut.c',
    'interrupts.c',
    'iommu.c',
    'machine.c',
    'main.c',
    'memory.c',
    'pci.c',
    'properties.c',
    'quiesce.c',
    'setups.c',
    'vtd.c',
    'workload.c',
  ),
  dependencies: [qemuutil, qos],
)
