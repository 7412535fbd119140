# SPDX-License-Identifier: GPL-2.0-or-later
# Read by QEMU's build, where this folder is tests/qtest/sdxi/.
subdir('common')

plugins = []
foreach name, change : {
  'plugin': [],
  'plugin-of-other-abi': '-DTEST_PLUGIN_ABI=0',
  'plugin-that-stays': '-DTEST_PLUGIN_STATE_VERSION=0',
  'plugin-of-other-state': '-DTEST_PLUGIN_STATE_VERSION=2',
}
  plugins += shared_module(name, 'common/test-plugin.c', name_prefix: '',
                           c_args: change)
endforeach

executable(
  'sdxi-test',
  sdxi_common_test_sources,
  sdxi_engine_sources,
  files(
    'amd-iommu.c',
    'bench-costs.c',
    'bench-groups.c',
    'bench-rates.c',
    'bench.c',
    'debug.c',
    'dut.c',
    'events.c',
    'findings.c',
    'group.c',
    'interrupts.c',
    'ioeventfd.c',
    'iommu.c',
    'kasan.c',
    'limits.c',
    'link.c',
    'loops.c',
    'machine.c',
    'main.c',
    'memory.c',
    'migrate.c',
    'migration.c',
    'op-groups.c',
    'pasid.c',
    'pci.c',
    'properties.c',
    'quiesce.c',
    'saved-state.c',
    'setups.c',
    'sriov.c',
    'stores.c',
    'sva.c',
    'topology.c',
    'vcpu.c',
    'vtd.c',
    'worker.c',
    'worst-case.c',
    'workload.c',
  ),
  link_depends: plugins,
  dependencies: [qemuutil, qos, sdxi_engine_needs],
)
