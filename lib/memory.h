/* SPDX-License-Identifier: MIT */
/*
 * The process's own memory, by addresses that may be bad. Each call returns
 * null, or why it failed in a string that lasts.
 */
#ifndef SDXI_CLIENT_MEMORY_H
#define SDXI_CLIENT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns 0, or the negative errno with which the kernel refuses the rest. */
int memory_check_support(void);

/* Within one page. The tid is the calling thread's. */
const char *memory_transfer(pid_t tid, uint64_t addr, void *buf, size_t len,
                            bool write);

/* Whether the CPU could now write the aligned word at addr. */
const char *memory_probe(pid_t tid, uint64_t addr);

#endif
