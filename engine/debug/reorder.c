/* SPDX-License-Identifier: MIT */
/*
 * Out-of-order execution. A context takes a window of descriptors off its ring,
 * frees their slots at once, and draws lots among them for each slice.
 */
#include "reorder.h"

#include "../core/ring.h"

/* A job's lot depends only on the seed and the work, so runs repeat. */
static uint64_t lot_of(const struct sdxi_cxt_job *job)
{
    const struct sdxi_cxt *cxt = job->cxt;
    uint64_t hash = sdxi_hash(cxt->task.fn->config.reorder_seed, cxt->id);

    hash = sdxi_hash(hash, cxt->read_index);
    hash = sdxi_hash(hash, job->index);
    return sdxi_hash(hash, job->offset / SDXI_SLICE_BYTES);
}

/* Returns when a delayed job may go on, or 0 if it may now. */
static uint64_t delayed_until(const struct sdxi_cxt_job *job)
{
    return job->not_before && job->not_before > sdxi_fn_now(sdxi_job_fn(job))
               ? job->not_before
               : 0;
}

struct sdxi_cxt_job *
sdxi_window_pick(const struct sdxi_cxt *cxt,
                 uint64_t (*rank)(const struct sdxi_cxt_job *job))
{
    struct sdxi_cxt_job *best = cxt->first_job;
    uint64_t best_due = delayed_until(best);

    for (struct sdxi_cxt_job *job = best->next; job; job = job->next) {
        uint64_t due = delayed_until(job);

        /* The writes of a sequential job must follow those of all before it. */
        if (sdxi_job_has_flag(job, SDXI_DSC_SE))
            continue;
        if (due < best_due || (due == best_due && rank(job) < rank(best))) {
            best = job;
            best_due = due;
        }
    }
    return best;
}

/* A fenced descriptor stays in the ring until the window is empty. */
static enum sdxi_status admit_to_window(struct sdxi_cxt_job *job)
{
    if (job->cxt->first_job && sdxi_job_has_flag(job, SDXI_DSC_FE))
        return sdxi_task_wait(&job->cxt->task, SDXI_WAIT_DOORBELL);
    return SDXI_DONE;
}

bool sdxi_window_take_ends_step(const struct sdxi_cxt *cxt,
                                enum sdxi_status status)
{
    return cxt->current || !cxt->first_job || status == SDXI_AGAIN ||
           (status == SDXI_WAIT && cxt->task.wait == SDXI_WAIT_MEMORY);
}

/* Fills the window while it can, and then picks from it. */
static enum sdxi_status take_or_pick(struct sdxi_cxt *cxt)
{
    const struct sdxi_order *wanted = sdxi_cxt_wanted_order(cxt);

    if (wanted != &sdxi_reordered && !cxt->first_job) {
        cxt->order = cxt->usual_order = wanted;
        return SDXI_DONE;
    }
    if (wanted == &sdxi_reordered && !cxt->error && !cxt->stop &&
        cxt->job_count < SDXI_REORDER_WINDOW) {
        enum sdxi_status status = sdxi_ring_take(cxt);

        if (sdxi_window_take_ends_step(cxt, status))
            return status;
    }
    cxt->current = sdxi_window_pick(cxt, lot_of);
    return SDXI_DONE;
}

/* Whether a job that answered "not yet" has used up the turn, or is delayed. */
static bool may_be_overtaken(const struct sdxi_cxt_job *job,
                             enum sdxi_status status)
{
    const struct sdxi_cxt *cxt = job->cxt;

    /* A job that has brought another order into force stays current in it. */
    if (cxt->order != cxt->usual_order || !(job->todo & SDXI_STAGE_EXECUTE))
        return false;
    return cxt->task.fn->turn.budget <= 0 ||
           (status == SDXI_WAIT && cxt->task.wait == SDXI_WAIT_DELAY);
}

enum sdxi_status sdxi_window_step(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    enum sdxi_status status;

    if (job->withdrawn)
        return sdxi_job_continue(job);
    if (job->todo & SDXI_STAGE_ADVANCE) {
        status = sdxi_job_step(job, SDXI_STAGE_ADVANCE);
        if (!sdxi_not_yet(status))
            cxt->current = NULL;
        return status;
    }
    status = sdxi_job_continue(job);
    if (sdxi_not_yet(status) && may_be_overtaken(job, status))
        cxt->current = NULL;
    return status;
}

static enum sdxi_status step_reordered(struct sdxi_cxt *cxt)
{
    return cxt->current ? sdxi_window_step(cxt->current) : take_or_pick(cxt);
}

const struct sdxi_order sdxi_reordered = {
    .step = step_reordered,
    .admit = admit_to_window,
};

/*
 * A context may be in the middle of a step, so it never goes straight from an
 * order with a window to the one without.
 */
static void change_order(struct sdxi_cxt *cxt)
{
    const struct sdxi_order *order = sdxi_cxt_wanted_order(cxt);

    if (order == &sdxi_in_order && cxt->usual_order != &sdxi_in_order)
        order = &sdxi_reordered;
    if (cxt->order == cxt->usual_order)
        cxt->order = order;
    cxt->usual_order = order;
}

void sdxi_orders_choose(struct sdxi_fn *fn, const struct sdxi_order *worst)
{
    fn->admin_order = worst ?: &sdxi_in_order;
    fn->order =
        fn->config.reorder && !worst ? &sdxi_reordered : fn->admin_order;
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        change_order(&fn->cxts[id]);
}

void sdxi_order_fit(struct sdxi_cxt *cxt)
{
    if (cxt->order == &sdxi_in_order &&
        (cxt->job_count > 1 || cxt->current != cxt->first_job))
        cxt->order = cxt->usual_order = &sdxi_reordered;
}

void sdxi_fn_set_reorder(struct sdxi_fn *fn, bool on, uint64_t seed)
{
    fn->config.reorder = on;
    fn->config.reorder_seed = seed;
    if (!fn->config.worst_case)
        sdxi_orders_choose(fn, NULL);
}
