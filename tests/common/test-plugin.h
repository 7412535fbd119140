/* SPDX-License-Identifier: MIT */
/* The tests' plug-in, which has an operation of each shape. */
#ifndef SDXI_TESTS_TEST_PLUGIN_H
#define SDXI_TESTS_TEST_PLUGIN_H

#include "sdxi/plugin.h"

#define TEST_PLUGIN_GUID \
    SDXI_GUID(0x5d1f0c52, 0x6b0e, 0x4f0b, 0x9a3d, 0x27c41e8f60b1ULL)

/* A descriptor with this control is refused at its last piece. */
#define TEST_PLUGIN_REFUSE 0xbad

/*
 * Each operation has a state of 8 bytes, which starts as the seed, and gives it
 * as its result. The state takes in every input byte, by test_plugin_mix().
 */
enum test_plugin_op {
    TEST_HASH,      /* reads addr0 */
    TEST_HASH_BOTH, /* takes a byte of addr0 and of addr1 in turn */
    TEST_NOISE, /* takes in zeros, and writes the state's top byte to addr0 */
    TEST_GAP,   /* this subtype has no operation */
    TEST_SCRAMBLE, /* reads addr0, and writes the state's top byte to addr1 */
};

static inline uint64_t test_plugin_mix(uint64_t state, uint8_t byte)
{
    return (state ^ byte) * 0x9e3779b97f4a7c15 + 1;
}

#endif
