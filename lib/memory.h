/* SPDX-License-Identifier: MIT */
/*
 * Access to the process's own memory, by addresses that may be bad. A call that
 * returns a string gives null on success, or else a constant that says why not.
 */
#ifndef SDXI_CLIENT_MEMORY_H
#define SDXI_CLIENT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns 0, or the negative errno with which the kernel refuses the rest. */
int memory_check_support(void);

bool memory_is_mapped(uint64_t addr);

/* The bytes lie within one page. The tid is the calling thread's. */
const char *memory_transfer(pid_t tid, uint64_t addr, void *buf, size_t len,
                            bool write);

/*
 * Copies any number of pages, and returns how many bytes it has copied. It may
 * stop short of a bad address, which memory_transfer() can then diagnose.
 */
size_t memory_copy(pid_t tid, uint64_t to, uint64_t from, size_t len);

/* These atomically update the aligned 32-bit word at addr. */
const char *memory_decrement(pid_t tid, uint64_t addr);
const char *memory_set_bit(pid_t tid, uint64_t addr, unsigned int bit);

/*
 * Prepares for the guarded accesses of fault-guard.h to an aligned word, if the
 * CPU can write it at present. After a success, fault_guard_disarm() must
 * follow the accesses.
 */
const char *memory_begin_atomic(pid_t tid, uint64_t addr, size_t len);

#endif
