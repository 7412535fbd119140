/* SPDX-License-Identifier: MIT */
/* A plug-in that compares two buffers. docs/plugins.md goes through it. */
#include <sdxi/plugin.h>

#include "compare.h"

/* The engine keeps one of these for each descriptor. It starts as zeros. */
struct state {
    uint64_t count, first;
};

static const char *compare(const struct sdxi_piece *piece)
{
    const uint8_t *a = piece->in[0], *b = piece->in[1];
    struct compare_result *result = piece->result;
    struct state *state = piece->state;

    /* The guest chooses the descriptor's fields, so check them. */
    if (piece->control > UINT8_MAX)
        return "control must be a mask of 8 bits";

    for (size_t i = 0; i < piece->len; i++)
        if ((a[i] ^ b[i]) & ~piece->control && !state->count++)
            state->first = piece->offset + i;

    /* Only the last piece has a result. */
    if (result) {
        result->count = sdxi_to_le(64, state->count);
        result->first = sdxi_to_le(64, state->first);
    }
    return NULL;
}

static const struct sdxi_plugin_op ops[] = {
    [COMPARE_SUBTYPE] =
        {
            .name = "COMPARE",
            .shape = SDXI_READS_TWO,
            .state_size = sizeof(struct state),
            .result_size = sizeof(struct compare_result),
            .run = compare,
        },
};

const struct sdxi_plugin sdxi_plugin = {
    .abi = SDXI_PLUGIN_ABI,
    .name = "compare",
    .guid = COMPARE_GUID,
    .ops = ops,
    .op_count = sizeof(ops) / sizeof(*ops),
    /* All that it remembers is in struct state, so a VM with it can migrate. */
    .state_version = 1,
};
