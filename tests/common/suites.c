/* SPDX-License-Identifier: MIT */
#include "suites.h"

void add_common_tests(void)
{
    add_admin_tests();
    add_bring_up_finding_tests();
    add_crc_tests();
    add_discovery_tests();
    add_driver_tests();
    add_error_log_tests();
    add_field_finding_tests();
    add_function_tests();
    add_inject_tests();
    add_lifecycle_finding_tests();
    add_operation_tests();
    add_order_finding_tests();
    add_order_tests();
    add_plugin_tests();
    add_qos_tests();
    add_register_tests();
    add_ring_finding_tests();
    add_ring_tests();
    add_table_tests();
    add_update_finding_tests();
    add_variant_tests();
}
