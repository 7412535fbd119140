/* SPDX-License-Identifier: MIT */
/*
 * Atomic instructions on memory that another thread may unmap or protect at any
 * moment. No system call performs a general atomic operation, so a thread of
 * the library has to execute one, and to survive its fault.
 */
#ifndef SDXI_CLIENT_FAULT_GUARD_H
#define SDXI_CLIENT_FAULT_GUARD_H

#include <stddef.h>
#include <stdint.h>

enum guarded_result {
    GUARDED_DONE,
    GUARDED_CHANGED, /* The word no longer held the expected value. */
    GUARDED_FAULT,
};

#define GUARDED_FAULT_REASON \
    "the page was unmapped, protected or truncated during the operation"

/*
 * The accesses below go between these two calls, on one of the library's
 * threads. Arming returns null, or why it failed.
 */
const char *fault_guard_arm(void);
void fault_guard_disarm(void);

/* The word is aligned, and has 4 or 8 bytes, as the buffers do. */
enum guarded_result guarded_load(uint64_t addr, size_t len, void *value);
enum guarded_result guarded_swap(uint64_t addr, size_t len,
                                 const void *expected, const void *desired);

#endif
