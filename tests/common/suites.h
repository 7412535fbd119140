/* SPDX-License-Identifier: MIT */
/* The shared tests: a function for each file. */
#ifndef SDXI_TESTS_SUITES_H
#define SDXI_TESTS_SUITES_H

#include "rig.h"

void add_register_tests(void);

#endif
