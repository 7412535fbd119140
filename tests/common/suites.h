/* SPDX-License-Identifier: MIT */
/* The shared tests: a function for each file. */
#ifndef SDXI_TESTS_SUITES_H
#define SDXI_TESTS_SUITES_H

#include "rig.h"

void add_admin_tests(void);
void add_bring_up_finding_tests(void);
void add_crc_tests(void);
void add_discovery_tests(void);
void add_driver_tests(void);
void add_error_log_tests(void);
void add_field_finding_tests(void);
void add_function_tests(void);
void add_inject_tests(void);
void add_lifecycle_finding_tests(void);
void add_operation_tests(void);
void add_order_finding_tests(void);
void add_order_tests(void);
void add_plugin_tests(void);
void add_qos_tests(void);
void add_register_tests(void);
void add_ring_finding_tests(void);
void add_ring_tests(void);
void add_table_tests(void);
void add_update_finding_tests(void);
void add_variant_tests(void);

#endif
