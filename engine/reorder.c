/* SPDX-License-Identifier: MIT */
/*
 * Out-of-order execution, to shake out drivers that count on order. A context
 * takes a window of descriptors off its ring, freeing their slots at once, and
 * draws lots among them for each slice.
 */
#include "internal.h"

static uint32_t flags_of(const struct sdxi_job *job)
{
    return sdxi_from_le(32, job->desc.opcode);
}

/* Whether the descriptor just read may start beside those in the window. */
bool sdxi_reorder_admits(const struct sdxi_cxt *cxt)
{
    return !cxt->window_len || !(flags_of(&cxt->job) & SDXI_DSC_FE);
}

/* Puts the current job into the window, which stays in ring order. */
void sdxi_reorder_stash(struct sdxi_cxt *cxt)
{
    unsigned int i = cxt->window_len++;

    for (; i && cxt->window[i - 1].index > cxt->job.index; i--)
        cxt->window[i] = cxt->window[i - 1];
    cxt->window[i] = cxt->job;
    cxt->phase = SDXI_PHASE_FETCH;
}

/* It rests on the seed and the work alone, so that a run can be repeated. */
static uint64_t lot(const struct sdxi_cxt *cxt, const struct sdxi_job *job)
{
    uint64_t hash = sdxi_hash(cxt->fn->config.reorder_seed, cxt->id);

    hash = sdxi_hash(hash, cxt->read_index);
    hash = sdxi_hash(hash, job->index);
    return sdxi_hash(hash, job->offset / SDXI_SLICE_BYTES);
}

/* Makes a job of the window the current one: a delayed one only if all are. */
void sdxi_reorder_pick(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_job *window = cxt->window;
    uint64_t now = fn->rules.count ? fn->ops.now(fn->host) : 0;
    unsigned int best = 0;

    for (unsigned int i = 1; i < cxt->window_len; i++) {
        uint64_t due = sdxi_max(window[i].not_before, now);
        uint64_t best_due = sdxi_max(window[best].not_before, now);

        /* Its writes must follow those of all before it. */
        if (flags_of(&window[i]) & SDXI_DSC_SE)
            continue;
        if (due < best_due ||
            (due == best_due && lot(cxt, &window[i]) < lot(cxt, &window[best])))
            best = i;
    }

    cxt->job = window[best];
    cxt->window_len--;
    memmove(&window[best], &window[best + 1],
            (cxt->window_len - best) * sizeof(*window));
    cxt->phase = SDXI_PHASE_EXECUTE;
}
