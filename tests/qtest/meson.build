# SPDX-License-Identifier: GPL-2.0-or-later
# Read by QEMU's build, where this folder is tests/qtest/sdxi/.
subdir('common')

executable(
  'sdxi-test',
  sdxi_common_test_sources,
  sdxi_engine_sources,
  files(
    'bench-costs.c',
    'bench-rates.c',
    'bench.c',
    'debug.c',
    'dut.c',
    'group.c',
    'interrupts.c',
    'iommu.c',
    'limits.c',
    'loops.c',
    'machine.c',
    'main.c',
    'memory.c',
    'migrate.c',
    'migration.c',
    'pasid.c',
    'pci.c',
    'properties.c',
    'quiesce.c',
    'saved-state.c',
    'setups.c',
    'sriov.c',
    'sva.c',
    'vcpu.c',
    'vtd.c',
    'worker.c',
    'workload.c',
  ),
  dependencies: [qemuutil, qos],
)
