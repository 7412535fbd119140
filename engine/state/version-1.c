/* SPDX-License-Identifier: MIT */
/*
 * A context as version 1 of the format has it: one descriptor, a number for the
 * next step of that descriptor or of the context, and a window of further
 * descriptors if the context reorders.
 */
#include "../core/unfinished.h"
#include "format.h"

enum next_step {
    NEXT_NONE = 0,
    NEXT_READ_DESCRIPTOR = 1,
    NEXT_CLEAR_VALID_BIT = 2,
    NEXT_EXECUTE = 3,
    NEXT_WRITE_READ_INDEX = 4,
    NEXT_SET_ER = 5,
    NEXT_SIGNAL = 6,
    NEXT_INTERRUPT = 7,
    NEXT_WRITE_STATE = 8,
    NEXT_LOG_ERROR = 9,
    NEXT_ERROR_INTERRUPT = 10,
};

static enum sdxi_phase phase_at(enum next_step next)
{
    switch (next) {
    case NEXT_NONE:
        return SDXI_PHASE_OFF;
    case NEXT_WRITE_STATE:
        return SDXI_PHASE_HALT;
    case NEXT_LOG_ERROR:
        return SDXI_PHASE_LOG;
    case NEXT_ERROR_INTERRUPT:
        return SDXI_PHASE_ALERT;
    default:
        return SDXI_PHASE_RUNNING;
    }
}

/*
 * Returns the stages that the descriptor may still have before it. One whose
 * valid bit is not yet cleared has none, since it can be read again.
 */
static unsigned int stages_from(enum next_step next, bool reorders)
{
    const unsigned int completion =
        SDXI_STAGE_FLAG | SDXI_STAGE_SIGNAL | SDXI_STAGE_NOTIFY;

    /* A context that reorders writes Read_Index before it executes. */
    switch (next) {
    case NEXT_EXECUTE:
        return SDXI_STAGE_EXECUTE | (reorders ? 0 : SDXI_STAGE_ADVANCE) |
               completion;
    case NEXT_WRITE_READ_INDEX:
        return SDXI_STAGE_ADVANCE | (reorders ? SDXI_STAGE_EXECUTE : 0) |
               completion;
    case NEXT_SET_ER:
        return completion;
    case NEXT_SIGNAL:
        return SDXI_STAGE_SIGNAL | SDXI_STAGE_NOTIFY;
    case NEXT_INTERRUPT:
        return SDXI_STAGE_NOTIFY;
    default:
        return 0;
    }
}

/* Reads a descriptor, and leaves it those of the stages that apply to it. */
static struct sdxi_cxt_job read_job(struct sdxi_state_stream *s,
                                    unsigned int stages)
{
    struct sdxi_cxt_job job = {.todo = stages};
    bool interrupts = false;

    sdxi_walk_job_progress(s, &job);
    WALK_FLAG(interrupts);
    WALK_FLAG(job.failed);
    WALK_FLAG(job.marked_to_fail);
    WALK_FLAG(job.buffers_shown);

    job.todo &= job.failed ? ~(SDXI_STAGE_EXECUTE | SDXI_STAGE_NOTIFY)
                           : ~SDXI_STAGE_FLAG;
    if (!interrupts)
        job.todo &= ~SDXI_STAGE_NOTIFY;
    if (!sdxi_job_has_block(&job))
        job.todo &= ~(SDXI_STAGE_FLAG | SDXI_STAGE_SIGNAL);
    return job;
}

/* Puts a job into its place by index. Returns that place plus 1, or 0. */
static unsigned int insert_job(struct sdxi_state_stream *s,
                               struct sdxi_saved_cxt *saved,
                               const struct sdxi_cxt_job *job)
{
    unsigned int place = saved->job_count;

    if (!job->todo)
        return 0;
    sdxi_walk_require(s, place < SDXI_STATE_MAX_JOBS,
                      "number of descriptors in flight");
    if (s->failed)
        return 0;
    for (; place && saved->jobs[place - 1].index > job->index; place--)
        saved->jobs[place] = saved->jobs[place - 1];
    saved->jobs[place] = *job;
    saved->job_count++;
    if (job->failed)
        sdxi_loss_note(&saved->cxt.loss, job->index);
    return place + 1;
}

/*
 * Version 1 has no record of unfinished work, but it keeps the last descriptor
 * of a context that has stopped. If that has failed in a context that never had
 * an error, a stop has abandoned it.
 */
static void infer_loss(struct sdxi_cxt *cxt, const struct sdxi_cxt_job *last)
{
    if (!last->failed || cxt->counters.errors ||
        (cxt->phase != SDXI_PHASE_OFF && !cxt->stop))
        return;
    sdxi_loss_note(&cxt->loss, last->index);
    cxt->loss.sts = cxt->layout.sts;
    cxt->loss.read_index = cxt->read_index;
}

void sdxi_read_version_1_context(struct sdxi_state_stream *s,
                                 struct sdxi_saved_cxt *saved)
{
    struct sdxi_cxt *cxt = &saved->cxt;
    bool reorders = s->fn->config.reorder && cxt->id != SDXI_ADMIN_CXT;
    enum next_step next = NEXT_NONE;
    unsigned int window = 0;
    struct sdxi_cxt_job current;

    WALK_UP_TO(next, NEXT_ERROR_INTERRUPT);
    cxt->phase = phase_at(next);
    sdxi_walk_cxt_fields(s, cxt);
    current = read_job(s, stages_from(next, reorders));

    WALK_UP_TO(window, reorders ? SDXI_STATE_MAX_JOBS : 0);
    while (window--) {
        struct sdxi_cxt_job job = read_job(s, stages_from(NEXT_EXECUTE, true));

        insert_job(s, saved, &job);
    }
    saved->current = insert_job(s, saved, &current);
    infer_loss(cxt, &current);
}
