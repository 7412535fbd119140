/* SPDX-License-Identifier: MIT */
/* See test-plugin.h. A build may define these two to make a different one. */
#include "test-plugin.h"

#ifndef TEST_PLUGIN_ABI
#define TEST_PLUGIN_ABI SDXI_PLUGIN_ABI
#endif
#ifndef TEST_PLUGIN_STATE_VERSION
#define TEST_PLUGIN_STATE_VERSION 1
#endif

static const char *run(const struct sdxi_piece *piece)
{
    const uint8_t *first = piece->in[0], *second = piece->in[1];
    uint64_t *state = piece->state;
    uint8_t *out = piece->out;

    if (piece->offset % SDXI_PLUGIN_PIECE_BYTES ||
        (!piece->result && piece->len != SDXI_PLUGIN_PIECE_BYTES))
        return "the piece is not a whole one";
    if (piece->result && piece->control == TEST_PLUGIN_REFUSE)
        return "control says so";
    /* A state that does not start as zeros gives a wrong result. */
    if (!piece->offset)
        *state += piece->seed;
    for (size_t i = 0; i < piece->len; i++) {
        *state = test_plugin_mix(*state, first ? first[i] : 0);
        if (second)
            *state = test_plugin_mix(*state, second[i]);
        if (out)
            out[i] = *state >> 56;
    }
    if (piece->result)
        *(sdxi_le64 *)piece->result = sdxi_to_le(64, *state);
    return NULL;
}

static const struct sdxi_plugin_op ops[] = {
    [TEST_HASH] = {"HASH", SDXI_READS_ONE, 8, 8, run},
    [TEST_HASH_BOTH] = {"HASH_BOTH", SDXI_READS_TWO, 8, 8, run},
    [TEST_NOISE] = {"NOISE", SDXI_WRITES_ONE, 8, 8, run},
    [TEST_SCRAMBLE] = {"SCRAMBLE", SDXI_READS_WRITES, 8, 8, run},
};

const struct sdxi_plugin sdxi_plugin = {
    .abi = TEST_PLUGIN_ABI,
    .name = "tester",
    .guid = TEST_PLUGIN_GUID,
    .ops = ops,
    .op_count = sizeof(ops) / sizeof(*ops),
    .state_version = TEST_PLUGIN_STATE_VERSION,
};
