/* SPDX-License-Identifier: MIT */
#include "suites.h"

void add_common_tests(void)
{
    add_register_tests();
}
