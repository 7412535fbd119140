/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests.h"

/* Tells a QEMU that is built with ASan which leaks are known. */
static void overlook_known_leaks(void)
{
    g_autofree char *file =
        g_test_build_filename(G_TEST_DIST, "leaks.supp", NULL);
    g_autofree char *options =
        g_strdup_printf("suppressions=\"%s\":print_suppressions=0", file);

    g_setenv("LSAN_OPTIONS", options, false);
}

static void add_device_tests(void)
{
    add_debug_tests();
    add_event_tests();
    add_group_tests();
    add_interrupt_tests();
    add_ioeventfd_tests();
    add_iommu_tests();
    add_kasan_tests();
    add_limit_tests();
    add_link_tests();
    add_loop_tests();
    add_memory_tests();
    add_op_group_tests();
    add_pasid_tests();
    add_pci_finding_tests();
    add_pci_tests();
    add_property_tests();
    add_quiesce_tests();
    add_sriov_tests();
    add_store_tests();
    add_topology_tests();
    add_vcpu_tests();
    add_worker_tests();
    add_worst_case_tests();
}

static void add_state_tests(void)
{
    add_migration_tests();
    add_saved_state_tests();
}

/* Shards can run side by side. tests/meson.build names each of them. */
static const struct {
    const char *name;
    void (*add_tests)(void);
} shards[] = {
    {"common", add_common_tests},
    {"device", add_device_tests},
    {"state", add_state_tests},
};

/* Takes GLib's options, and the name of a shard if it is to run only that. */
int main(int argc, char **argv)
{
    bool found = false;
    int status;

    g_test_init(&argc, &argv, NULL);
    overlook_known_leaks();
    for (size_t i = 0; i < ARRAY_SIZE(shards); i++) {
        if (argc < 2 || !strcmp(argv[1], shards[i].name)) {
            shards[i].add_tests();
            found = true;
        }
    }
    if (!found) {
        g_printerr("no shard is named '%s'\n", argv[1]);
        return EXIT_FAILURE;
    }
    if (!g_strcmp0(argv[1], "common")) {
        dut_share_machines();
    }
    add_bench_tests();
    status = g_test_run();
    dut_stop_shared_machines();
    return status;
}
