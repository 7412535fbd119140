/* SPDX-License-Identifier: MIT */
/* The list of a context's jobs, the stepper, and the order that is usual. */
#include "job.h"

#include <stdlib.h>

#include "hooks.h"
#include "memory.h"
#include "operation.h"
#include "ring.h"
#include "unfinished.h"

bool sdxi_job_pool_init(struct sdxi_fn *fn, size_t count)
{
    struct sdxi_job_pool *pool = &fn->jobs;

    /* The extra one is for sdxi_job_prepare() when all others are in flight. */
    pool->all = calloc(count + 1, sizeof(*pool->all));
    if (!pool->all)
        return false;
    /* The usual number is touched now, so that the process does not grow. */
    pool->unused = pool->all + fn->config.contexts;
    for (struct sdxi_cxt_job *job = pool->all; job < pool->unused; job++) {
        job->next = pool->free;
        pool->free = job;
    }
    return true;
}

void sdxi_job_add(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_job_pool *pool = &cxt->task.fn->jobs;

    pool->free = job->next ?: pool->unused++;
    pool->in_flight++;
    job->next = NULL;
    job->prev = cxt->last_job;
    *(job->prev ? &job->prev->next : &cxt->first_job) = job;
    cxt->last_job = job;
    cxt->job_count++;
}

void sdxi_job_remove(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_job_pool *pool = &cxt->task.fn->jobs;

    *(job->prev ? &job->prev->next : &cxt->first_job) = job->next;
    *(job->next ? &job->next->prev : &cxt->last_job) = job->prev;
    cxt->job_count--;
    if (cxt->current == job)
        cxt->current = NULL;
    job->next = pool->free;
    pool->free = job;
    pool->in_flight--;
}

void sdxi_job_mark_failed(struct sdxi_cxt_job *job)
{
    job->failed = true;
    job->todo &= ~(SDXI_STAGE_EXECUTE | SDXI_STAGE_NOTIFY);
    if (job->todo & SDXI_STAGE_SIGNAL)
        job->todo |= SDXI_STAGE_FLAG;
    sdxi_loss_note(&job->cxt->loss, job->index);
}

static enum sdxi_status execute(struct sdxi_cxt_job *job)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    enum sdxi_status status;

    if (job->cxt->stop == SDXI_STOP_HARD)
        return SDXI_FAILED;
    if (job->withdrawn)
        return sdxi_ring_put_back(job);
    /* The writes of a sequential job would vouch for those that failed. */
    if (sdxi_job_follows_fault(job) && sdxi_job_has_flag(job, SDXI_DSC_SE))
        return SDXI_FAILED;

    status = SDXI_ASK(fn, may_execute, job);
    if (status)
        return status;
    status = sdxi_op_run(job);
    SDXI_NOTIFY(fn, executed, job, &status);
    return status;
}

static enum sdxi_status update_block(struct sdxi_cxt_job *job, size_t offset,
                                     const struct sdxi_rmw *rmw, uint64_t *old)
{
    uint64_t block = sdxi_from_le(64, job->desc.csb_ptr) & SDXI_DSC_CSB_PTR;

    return sdxi_host_atomic(&job->cxt->task,
                            SDXI_REF(job, block + offset,
                                     job->cxt->layout.pasid, SDXI_ERRV_DSC_CSB),
                            rmw, old);
}

static uint64_t with_error_flag(const struct sdxi_rmw *rmw, uint64_t flags)
{
    return flags | SDXI_CST_ER;
}

/* The simple mode subtracts too, as some software waits for "not 0" in it. */
static uint64_t decremented(const struct sdxi_rmw *rmw, uint64_t signal)
{
    return signal - 1;
}

/* A signal of 0 is still decremented, for the sake of that software. */
static uint64_t zeroed(const struct sdxi_rmw *rmw, uint64_t signal)
{
    return signal ? 0 : signal - 1;
}

static enum sdxi_status signal_end(struct sdxi_cxt_job *job)
{
    static const struct sdxi_rmw signal = {.modify = decremented, .size = 8};
    static const struct sdxi_rmw zero = {.modify = zeroed, .size = 8};
    struct sdxi_fn *fn = sdxi_job_fn(job);
    enum sdxi_status status;
    uint64_t old;

    SDXI_NOTIFY(fn, signalling, job);
    status = update_block(job, offsetof(struct sdxi_cst_blk, signal),
                          job->stores_zero ? &zero : &signal, &old);
    if (!status)
        SDXI_NOTIFY(fn, signalled, job, old);
    return status;
}

static enum sdxi_status run_stage(struct sdxi_cxt_job *job,
                                  enum sdxi_stage stage)
{
    static const struct sdxi_rmw flag = {.modify = with_error_flag, .size = 4};
    uint64_t old;

    switch (stage) {
    case SDXI_STAGE_EXECUTE:
        return execute(job);
    case SDXI_STAGE_ADVANCE:
        return sdxi_ring_advance(job);
    case SDXI_STAGE_CONFIRM:
        return job->cxt->order->confirm(job);
    case SDXI_STAGE_FLAG:
        return update_block(job, offsetof(struct sdxi_cst_blk, flags), &flag,
                            &old);
    case SDXI_STAGE_SIGNAL:
        return signal_end(job);
    default:
        /* This is last, so that a handler finds the completion and the slot. */
        return sdxi_fn_interrupt(sdxi_job_fn(job), job->vector);
    }
}

void sdxi_job_finish(struct sdxi_cxt_job *job)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);

    /* A job that is back in the ring will be taken again. */
    if (fn->ops.trace_done && (!job->withdrawn || job->failed))
        fn->ops.trace_done(fn->host, job->cxt->id, job->index, job->failed);
    sdxi_job_remove(job);
}

enum sdxi_status sdxi_job_step(struct sdxi_cxt_job *job, enum sdxi_stage stage)
{
    enum sdxi_status status = run_stage(job, stage);

    if (sdxi_not_yet(status))
        return status;
    /* A stage that has failed is over too, so every job comes to an end. */
    job->todo &= ~stage;
    if (status && !job->failed)
        sdxi_job_mark_failed(job);
    /* A signal without its er flag would report success. */
    if (status && stage == SDXI_STAGE_FLAG)
        job->todo &= ~SDXI_STAGE_SIGNAL;
    if (!job->todo)
        sdxi_job_finish(job);
    return status;
}

static enum sdxi_status step_in_order(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *job = cxt->current;

    return job ? sdxi_job_continue(job) : sdxi_ring_take(cxt);
}

const struct sdxi_order sdxi_in_order = {.step = step_in_order};
