/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_common_tests();
    add_bench_tests();
    add_debug_tests();
    add_group_tests();
    add_interrupt_tests();
    add_iommu_tests();
    add_limit_tests();
    add_link_tests();
    add_loop_tests();
    add_memory_tests();
    add_migration_tests();
    add_pasid_tests();
    add_pci_tests();
    add_property_tests();
    add_quiesce_tests();
    add_saved_state_tests();
    add_sriov_tests();
    add_vcpu_tests();
    add_worker_tests();
    return g_test_run();
}
