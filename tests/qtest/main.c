/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests.h"

/* For a QEMU that is built with ASan. */
static void overlook_known_leaks(void)
{
    g_autofree char *file =
        g_test_build_filename(G_TEST_DIST, "leaks.supp", NULL);
    g_autofree char *options =
        g_strdup_printf("suppressions=\"%s\":print_suppressions=0", file);

    g_setenv("LSAN_OPTIONS", options, false);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    overlook_known_leaks();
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
    add_topology_tests();
    add_vcpu_tests();
    add_worker_tests();
    return g_test_run();
}
