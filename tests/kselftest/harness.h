/* SPDX-License-Identifier: MIT */
/*
 * This is the kernel's harness, with time enough for a slow emulator. Only one
 * file of a program may include it.
 */
#ifndef SDXI_SELFTEST_HARNESS_H
#define SDXI_SELFTEST_HARNESS_H

#include "kselftest_harness.h"
#include "util.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (3 * MAX_WAIT_MS / 1000)

/* Ends a forked child, with the verdict of its EXPECTs. */
#define END_CHILD() _exit(_metadata->exit_code)

#endif
