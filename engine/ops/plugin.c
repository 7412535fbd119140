/* SPDX-License-Identifier: MIT */
/*
 * Runs a plug-in's operations, a piece at a time. A job counts in parts the
 * pieces that are done, and its state is the one after them. The next piece
 * works on a copy of that state, so it can be repeated until all that it gives
 * has been written.
 */
#include "plugin.h"

#include <stdio.h>
#include <stdlib.h>

#include "buffer.h"
#include "discovery.h"
#include "table.h"

#define PIECE SDXI_PLUGIN_PIECE_BYTES

/* What a byte costs of a turn's budget, as the plug-in may well be slow. */
#define BYTE_COST 4

/*
 * The input of the piece that a context is at. It outlasts a wait, so that a
 * piece gets complete even if its parts are never at hand together.
 */
struct staging {
    const struct sdxi_cxt_job *job;
    size_t filled[2];
    _Alignas(max_align_t) uint8_t bytes[2][PIECE];
};

struct plugin_group {
    struct sdxi_feature feature;
    struct sdxi_op_group group;
    struct staging *stagings; /* one for each context */
    uint8_t *states;          /* one for each job of the pool */
    size_t state_size;        /* the largest of any operation */
    struct sdxi_op_def rows[];
};

/* What the plug-in makes of one piece. */
struct outcome {
    _Alignas(max_align_t) uint8_t state[SDXI_PLUGIN_STATE_BYTES];
    _Alignas(max_align_t) uint8_t result[SDXI_PLUGIN_RESULT_BYTES];
    _Alignas(max_align_t) uint8_t bytes[PIECE];
};

static struct plugin_group *group_of(const struct sdxi_cxt_job *job)
{
    return SDXI_CONTAINER_OF(sdxi_job_op_group(job), struct plugin_group,
                             group);
}

static const struct sdxi_plugin_op *op_of(const struct sdxi_cxt_job *job)
{
    return &sdxi_job_fn(job)->config.plugin->ops[sdxi_desc_subtype(&job->desc)];
}

static uint8_t *state_of(const struct sdxi_cxt_job *job)
{
    const struct plugin_group *plugin = group_of(job);

    return plugin->states +
           (job - sdxi_job_fn(job)->jobs.all) * plugin->state_size;
}

static unsigned int inputs_of(const struct sdxi_op_def *op)
{
    return op->buffers - !op->only_reads;
}

static enum sdxi_status read_inputs(struct sdxi_cxt_job *job,
                                    struct sdxi_buffer *buffers,
                                    struct sdxi_piece *piece)
{
    struct staging *staging = &group_of(job)->stagings[job->cxt->id];
    unsigned int inputs = inputs_of(job->op);

    if (!job->has_staged || staging->job != job) {
        staging->job = job;
        staging->filled[0] = staging->filled[1] = 0;
        job->has_staged = true;
    }
    for (unsigned int i = 0; i < inputs; i++) {
        struct sdxi_buffer input = buffers[i];

        /* What a link reads ahead of one input, it drops for the other. */
        if (inputs == 2 && buffers[0].ref.space->staged &&
            buffers[1].ref.space->staged)
            input.size = piece->offset + piece->len;
        for (size_t at, len; (at = staging->filled[i]) < piece->len;) {
            enum sdxi_status status;

            len = piece->len - at;
            status = sdxi_buffer_access(&input, piece->offset + at,
                                        staging->bytes[i] + at, &len, false);
            if (status)
                return status;
            staging->filled[i] += len;
        }
        piece->in[i] = staging->bytes[i];
    }
    return SDXI_DONE;
}

static enum sdxi_status call_plugin(struct sdxi_cxt_job *job,
                                    struct sdxi_piece *piece,
                                    struct outcome *outcome)
{
    const struct sdxi_plugin_op *op = op_of(job);
    const char *why;

    piece->state = memset(outcome->state, 0, sizeof(outcome->state));
    if (job->parts)
        memcpy(piece->state, state_of(job), op->state_size);
    if (op->result_size && piece->offset + piece->len == piece->total)
        piece->result = memset(outcome->result, 0, sizeof(outcome->result));
    if (!job->op->only_reads)
        piece->out = memset(outcome->bytes, 0, piece->len);
    why = op->run(piece);
    return why ? sdxi_job_reject(job, "the plug-in refuses it: %s", why)
               : SDXI_DONE;
}

/* Takes job->offset to the piece's end, and writes the output on the way. */
static enum sdxi_status write_output(struct sdxi_cxt_job *job,
                                     struct sdxi_buffer *dst,
                                     const struct sdxi_piece *piece)
{
    job->offset = sdxi_max(job->offset, piece->offset);
    while (job->offset < piece->offset + piece->len) {
        size_t done = job->offset - piece->offset, len = piece->len - done;

        if (piece->out) {
            enum sdxi_status status = sdxi_buffer_access(
                dst, job->offset, (uint8_t *)piece->out + done, &len, true);

            if (status)
                return status;
        }
        sdxi_job_add_progress(job, len, BYTE_COST);
    }
    return SDXI_DONE;
}

static enum sdxi_status run_piece(struct sdxi_cxt_job *job,
                                  struct sdxi_buffer *buffers,
                                  struct sdxi_buffer *result)
{
    struct sdxi_piece piece = {
        .seed = sdxi_from_le(64, job->desc.seed),
        .control = sdxi_from_le(64, job->desc.control),
        .total = buffers[0].size,
        .offset = (uint64_t)job->parts * PIECE,
    };
    struct outcome outcome;
    enum sdxi_status status;

    piece.len = sdxi_min(piece.total - piece.offset, PIECE);
    status = read_inputs(job, buffers, &piece);
    if (!status)
        status = call_plugin(job, &piece, &outcome);
    if (!status)
        status = write_output(job, &buffers[job->op->buffers - 1], &piece);
    if (!status && piece.result)
        status =
            sdxi_buffer_access_all(result, 0, piece.result, result->size, true);
    if (status)
        return status;

    memcpy(state_of(job), outcome.state, op_of(job)->state_size);
    job->parts++;
    job->has_staged = false;
    return SDXI_DONE;
}

static enum sdxi_use use_of(const struct sdxi_op_def *op, unsigned int buffer)
{
    return buffer < inputs_of(op) ? SDXI_USE_READ : SDXI_USE_WRITE;
}

static enum sdxi_status run_plugin_op(struct sdxi_cxt_job *job)
{
    struct sdxi_buffer buffers[2];
    struct sdxi_buffer result = sdxi_keyless_buffer(
        job, SDXI_RESULT_BUFFER, sdxi_from_le(64, job->desc.result_ptr),
        op_of(job)->result_size);
    enum sdxi_status status = sdxi_find_buffers(job, buffers);

    if (status)
        return status;
    SDXI_SHOW_OPERANDS(job,
                       {&buffers[0].ref, buffers[0].size, use_of(job->op, 0)},
                       {&buffers[1].ref, buffers[1].size, use_of(job->op, 1)},
                       {&result.ref, result.size, SDXI_USE_WRITE});
    while (!status && (uint64_t)job->parts * PIECE < buffers[0].size)
        status = sdxi_job_fn(job)->turn.budget > 0
                     ? run_piece(job, buffers, &result)
                     : SDXI_AGAIN;
    return status;
}

size_t sdxi_plugin_state(const struct sdxi_cxt_job *job, uint8_t **state)
{
    if (!job->op || job->op->run != run_plugin_op || !job->parts)
        return 0;
    *state = state_of(job);
    return op_of(job)->state_size;
}

static void format_plugin_op(const struct sdxi_desc *desc, char *buf,
                             size_t size)
{
    snprintf(buf, size,
             " addr0=%u:0x%" PRIx64 " addr1=%u:0x%" PRIx64 " len=%" PRIu64
             " result=0x%" PRIx64 " seed=0x%" PRIx64 " control=0x%" PRIx64,
             sdxi_from_le(16, desc->akey0), sdxi_from_le(64, desc->addr0),
             sdxi_from_le(16, desc->akey1), sdxi_from_le(64, desc->addr1),
             sdxi_desc_length(desc), sdxi_from_le(64, desc->result_ptr),
             sdxi_from_le(64, desc->seed), sdxi_from_le(64, desc->control));
}

static struct sdxi_op_def row_for(const struct sdxi_plugin_op *op)
{
    bool has_two =
        op->shape == SDXI_READS_TWO || op->shape == SDXI_READS_WRITES;

    return (struct sdxi_op_def){
        .name = op->name,
        .run = op->run ? run_plugin_op : NULL,
        .format = format_plugin_op,
        .buffers = 1 + has_two,
        .only_reads =
            op->shape == SDXI_READS_ONE || op->shape == SDXI_READS_TWO,
        .defined_param = SDXI_COPY_SIZE,
        .defined_words = {SDXI_WORD_AKEY0 | (has_two ? SDXI_WORD_AKEY1 : 0),
                          SDXI_WHOLE_WORD, has_two ? SDXI_WHOLE_WORD : 0,
                          SDXI_WHOLE_WORD,
                          op->result_size ? SDXI_WHOLE_WORD : 0,
                          SDXI_WHOLE_WORD},
    };
}

static void free_plugin_group(struct sdxi_feature *self)
{
    struct plugin_group *plugin =
        SDXI_CONTAINER_OF(self, struct plugin_group, feature);

    free(plugin->stagings);
    free(plugin->states);
    free(plugin);
}

bool sdxi_plugin_attach(struct sdxi_fn *fn, size_t jobs)
{
    static const struct sdxi_feature_kind kind = {"plug-in", free_plugin_group};
    const struct sdxi_plugin *given = fn->config.plugin;
    struct plugin_group *plugin =
        calloc(1, sizeof(*plugin) + given->op_count * sizeof(*plugin->rows));

    if (!plugin)
        return false;
    sdxi_feature_attach(fn, &plugin->feature, &kind, NULL);
    plugin->state_size = 1;
    for (size_t i = 0; i < given->op_count; i++) {
        plugin->rows[i] = row_for(&given->ops[i]);
        if (given->ops[i].run)
            plugin->state_size =
                sdxi_max(plugin->state_size, given->ops[i].state_size);
    }
    plugin->group = (struct sdxi_op_group){
        .name = given->name,
        .short_name = given->name,
        .guid = given->guid,
        .moves_data = true,
        .ops = plugin->rows,
        .count = given->op_count,
    };
    sdxi_offer_group(fn, SDXI_DISCOVERED_PLUGIN, &plugin->group);

    /* Only the parts that come to be used take up memory. */
    plugin->stagings = calloc(fn->config.contexts, sizeof(*plugin->stagings));
    plugin->states = calloc(jobs + 1, plugin->state_size);
    return plugin->stagings && plugin->states;
}
