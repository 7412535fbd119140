/* SPDX-License-Identifier: MIT */
/* Small helpers that every part of the engine uses. */
#ifndef SDXI_CORE_UTIL_H
#define SDXI_CORE_UTIL_H

#include <inttypes.h>

#include "sdxi/engine.h"

#define SDXI_PRINTF(fmt) __attribute__((format(printf, fmt, (fmt) + 1)))

#define SDXI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SDXI_NS_PER_S     1000000000

#define SDXI_CONTAINER_OF(ptr, type, member) \
    ((type *)((char *)(ptr)-offsetof(type, member)))

static inline uint64_t sdxi_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sdxi_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Mixes a value into a hash, with the constants of SplitMix64. */
static inline uint64_t sdxi_hash(uint64_t hash, uint64_t value)
{
    hash += (value + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

/* The number of bytes from an address to the end of its page. */
static inline uint64_t sdxi_page_left(uint64_t addr)
{
    return SDXI_PAGE_SIZE - addr % SDXI_PAGE_SIZE;
}

/* Whether two ranges, of which neither is empty, have a byte in common. */
static inline bool sdxi_overlap(uint64_t a, uint64_t a_size, uint64_t b,
                                uint64_t b_size)
{
    return a - b < b_size || b - a < a_size;
}

/* Whether a step had no effect, and is to be tried again later. */
static inline bool sdxi_not_yet(enum sdxi_status status)
{
    return status == SDXI_AGAIN || status == SDXI_WAIT;
}

/* An inclusive range of numbers. */
struct sdxi_span {
    uint32_t first, last;
};

static inline bool sdxi_span_has(struct sdxi_span span, uint32_t value)
{
    return value >= span.first && value <= span.last;
}

#endif
