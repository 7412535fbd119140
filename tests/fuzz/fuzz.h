/* SPDX-License-Identifier: MIT */
/* What the fuzzers share: a check, and an input that is read as a script. */
#ifndef SDXI_TESTS_FUZZ_H
#define SDXI_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                        \
        }                                                                   \
    } while (0)

static struct script {
    const uint8_t *next, *end;
} script;

/* Past its end, the script is all zeroes. */
static inline uint64_t take(size_t bytes)
{
    uint64_t value = 0;

    for (size_t i = 0; i < bytes && script.next < script.end; i++)
        value |= (uint64_t)*script.next++ << i * 8;
    return value;
}

#endif
