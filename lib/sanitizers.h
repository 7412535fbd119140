/* SPDX-License-Identifier: MIT */
/*
 * A function's accesses are invisible to AddressSanitizer, MemorySanitizer and
 * Valgrind, so the library tells them. It finds them at run time, and need not
 * have been built with any of them.
 */
#ifndef SDXI_CLIENT_SANITIZERS_H
#define SDXI_CLIENT_SANITIZERS_H

#include <stdbool.h>
#include <stdint.h>

/* Unless a tool is present, the two calls below do nothing. */
extern bool sanitizer_present;

/* Has the tool report the access if the program could not make it itself. */
void sanitizer_check_access(uint64_t addr, uint64_t len, bool write);
void sanitizer_mark_initialised(uint64_t addr, uint64_t len);

/*
 * MemorySanitizer does not see the library's own stores. Between these calls it
 * therefore does not check what the thread passes to the C library.
 */
void sanitizer_enter_library(void);
void sanitizer_leave_library(void);

#endif
