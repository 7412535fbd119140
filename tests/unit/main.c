/* SPDX-License-Identifier: MIT */
/*
 * With --erratic: the tests that must not care how the host answers. With
 * --worst-case SEED at the end: those that any legal hardware must pass.
 */
#include "host.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    host_is_erratic = argc > 1 && g_str_equal(argv[1], "--erratic");
    if (argc > 2 && g_str_equal(argv[argc - 2], "--worst-case"))
        host_worst_case_seed = g_ascii_strtoull(argv[argc - 1], NULL, 0);

    add_common_tests();
    add_fn_group_tests();
    add_model_tests();
    add_pasid_tests();
    add_remote_tests();
    add_remote_operation_tests();
    if (!host_worst_case_seed) {
        add_abandon_tests();
        add_link_tests();
    }
    if (!host_is_erratic && !host_worst_case_seed) {
        add_finding_tests();
        add_host_copy_tests();
        add_interface_tests();
        add_layout_tests();
        add_load_tests();
        add_memory_tests();
        add_pcie_tests();
        add_poison_tests();
        add_producer_tests();
        add_scheduler_tests();
        add_state_tests();
        add_status_tests();
        add_thread_tests();
        add_worst_case_tests();
        add_store_tests();
    }
    return g_test_run();
}
