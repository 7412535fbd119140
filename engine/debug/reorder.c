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

/* Returns the job with the lowest lot, and a delayed one only if all are. */
static struct sdxi_cxt_job *pick_job(const struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *best = cxt->first_job;
    uint64_t best_due = delayed_until(best);

    for (struct sdxi_cxt_job *job = best->next; job; job = job->next) {
        uint64_t due = delayed_until(job);

        /* The writes of a sequential job must follow those of all before it. */
        if (sdxi_job_has_flag(job, SDXI_DSC_SE))
            continue;
        if (due < best_due || (due == best_due && lot_of(job) < lot_of(best))) {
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

/* Fills the window while it can, and then picks from it. */
static enum sdxi_status take_or_pick(struct sdxi_cxt *cxt)
{
    if (!cxt->error && !cxt->stop && cxt->job_count < SDXI_REORDER_WINDOW) {
        enum sdxi_status status = sdxi_ring_take(cxt);

        if (cxt->current || !cxt->first_job || status == SDXI_AGAIN ||
            (status == SDXI_WAIT && cxt->task.wait == SDXI_WAIT_MEMORY))
            return status;
    }
    cxt->current = pick_job(cxt);
    return SDXI_DONE;
}

/* Whether a job that answered "not yet" has used up the turn, or is delayed. */
static bool may_be_overtaken(const struct sdxi_cxt_job *job,
                             enum sdxi_status status)
{
    const struct sdxi_cxt *cxt = job->cxt;

    /* A job that has brought another order into force stays current in it. */
    if (cxt->order != &sdxi_reordered || !(job->todo & SDXI_STAGE_EXECUTE))
        return false;
    return cxt->task.fn->turn.budget <= 0 ||
           (status == SDXI_WAIT && cxt->task.wait == SDXI_WAIT_DELAY);
}

static enum sdxi_status step_reordered(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *job = cxt->current;
    enum sdxi_status status;

    if (!job)
        return take_or_pick(cxt);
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

const struct sdxi_order sdxi_reordered = {
    .step = step_reordered,
    .admit = admit_to_window,
};
