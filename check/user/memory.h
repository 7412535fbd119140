/* SPDX-License-Identifier: MIT */
/* Buffers for the cases, and patterns that show what has been written there. */
#ifndef SDXI_CHECK_MEMORY_H
#define SDXI_CHECK_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE 4096UL

#define address_of(ptr) ((uint64_t)(uintptr_t)(ptr))
#define load(ptr)       __atomic_load_n(ptr, __ATOMIC_ACQUIRE)
#define store(ptr, val) __atomic_store_n(ptr, val, __ATOMIC_RELEASE)

/* Maps anonymous memory, which is untouched unless flags has MAP_POPULATE. */
void *map(size_t len, int flags);
/* Maps memory in which no word is zero, or like a word of any other call. */
void *map_pattern(size_t len);
bool is_zero(const void *buf, size_t len);

#endif
