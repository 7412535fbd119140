/* SPDX-License-Identifier: MIT */
/*
 * The worst order of a context's work. The context takes descriptors into a
 * window, and frees their slots at once. One that needed a fence runs as soon
 * as it is taken. The rest wait for more to come, and then run backwards.
 * Wherever software could look too early, a pause gives it time to do so.
 */
#include "../../core/operation.h"
#include "../../core/ring.h"
#include "../reorder.h"
#include "freedoms.h"

/*
 * A mistake shows in the first waves if it shows at all, and later pauses
 * only slow the guest. So they grow shorter, and then rare.
 */
#define LONG_PAUSE_NS  (20 * SDXI_WORST_MSEC)
#define LONG_WAVES     8
#define SHORT_PAUSE_NS (2 * SDXI_WORST_MSEC)
#define SHORT_WAVES    256
#define PAUSE_ODDS     32

/* One wave in this many pauses even though a fence waits behind it. */
#define STUBBORN_ODDS 8

/* A late Read_Index hides a missing fence, so few jobs with buffers get one. */
#define LATE_ODDS         4
#define LATE_ODDS_OF_DATA 32

/* A job runs once this many have been taken after it, so that none starves. */
#define MOST_OVERTAKERS (2 * SDXI_REORDER_WINDOW)

/* An idle context may look at its ring, ever less often, for a while. */
#define POLL_ODDS     4
#define POLL_FIRST_NS (SDXI_WORST_MSEC / 10)
#define POLL_FOR_NS   (1000 * SDXI_WORST_MSEC)

static uint64_t now_of(const struct sdxi_cxt *cxt)
{
    return sdxi_fn_now(cxt->task.fn);
}

static bool wins(const struct sdxi_cxt *cxt, enum sdxi_lot lot, uint64_t number,
                 unsigned int odds)
{
    return sdxi_worst_lot(cxt->task.fn, lot, cxt->id, number) % odds == 0;
}

static unsigned int buffers_of(const struct sdxi_cxt_job *job)
{
    return job->op ? job->op->buffers : 0;
}

static bool may_overtake(const struct sdxi_cxt_job *job)
{
    return job->prev && !sdxi_job_has_flag(job, SDXI_DSC_SE);
}

static uint64_t address_of(const struct sdxi_cxt_job *job, unsigned int buffer)
{
    return sdxi_from_le(64, buffer ? job->desc.addr1 : job->desc.addr0);
}

/* Any order is legal, so a guess will do where there is no size field. */
static uint64_t length_of(const struct sdxi_cxt_job *job)
{
    if (job->op->defined_param == SDXI_COPY_SIZE)
        return sdxi_desc_length(&job->desc);
    return buffers_of(job) == 2 ? SDXI_PAGE_SIZE : sizeof(uint32_t);
}

static bool has_result(const struct sdxi_cxt_job *job)
{
    return buffers_of(job) &&
           sdxi_desc_type(&job->desc) >= SDXI_FIRST_DISCOVERED_TYPE &&
           job->desc.result_ptr;
}

static bool writes_buffer_of(const struct sdxi_cxt_job *writer,
                             const struct sdxi_cxt_job *other)
{
    bool has_destination = buffers_of(writer) && !writer->op->only_reads;

    for (unsigned int i = 0; has_destination && i < buffers_of(other); i++) {
        uint64_t written = address_of(writer, buffers_of(writer) - 1);

        if (sdxi_overlap(written, length_of(writer), address_of(other, i),
                         length_of(other)))
            return true;
    }
    /* One CRC may go on from the result of another. */
    return has_result(writer) && has_result(other) &&
           writer->desc.result_ptr == other->desc.seed;
}

/* Whether the job interrupts, or depends on an earlier one, with no fence. */
static bool lacks_fence(const struct sdxi_cxt_job *job)
{
    if (!may_overtake(job))
        return false;
    for (const struct sdxi_cxt_job *old = job->prev; old; old = old->prev)
        if (writes_buffer_of(old, job) || writes_buffer_of(job, old))
            return true;
    return sdxi_desc_op(&job->desc) == SDXI_OP_INTR;
}

/* Whether Read_Index is to pass the job only after it has signalled. */
static bool is_late(const struct sdxi_cxt_job *job)
{
    if (!(job->todo & SDXI_STAGE_ADVANCE) || job->failed || job->withdrawn ||
        !sdxi_job_has_block(job) || (job->prev && !may_overtake(job)))
        return false;
    if (!buffers_of(job))
        return wins(job->cxt, SDXI_LOT_LATE, job->index, LATE_ODDS);
    return job->index >= LONG_WAVES &&
           wins(job->cxt, SDXI_LOT_LATE, job->index, LATE_ODDS_OF_DATA);
}

/* The interrupt still comes last: handlers refill a ring by Read_Index. */
static enum sdxi_status step_late(struct sdxi_cxt_job *job,
                                  struct sdxi_worst_cxt *state)
{
    unsigned int early = job->todo & ~(SDXI_STAGE_ADVANCE | SDXI_STAGE_NOTIFY);
    struct sdxi_cxt *cxt = job->cxt;
    enum sdxi_status status;

    if (!early)
        return sdxi_job_step(job, SDXI_STAGE_ADVANCE);
    status = sdxi_job_step(job, early & -early);
    if (!status && early == SDXI_STAGE_SIGNAL)
        state->paused_to = now_of(cxt) + state->pause_ns;
    return status;
}

static enum sdxi_status step_current(struct sdxi_cxt_job *job,
                                     struct sdxi_worst_cxt *state)
{
    struct sdxi_cxt *cxt = job->cxt;
    bool jumps_queue = job->todo & SDXI_STAGE_ADVANCE && lacks_fence(job);
    bool interrupts = job->prev && sdxi_desc_op(&job->desc) == SDXI_OP_INTR;
    unsigned int jobs = cxt->job_count;
    enum sdxi_status status =
        is_late(job) ? step_late(job, state) : sdxi_window_step(job);

    if (cxt->job_count == jobs) {
        if (jumps_queue)
            cxt->current = job;
        return status;
    }
    /* The job has completed, and those that it overtook have not. */
    if (interrupts && state->pause_ns)
        state->paused_to = now_of(cxt) + LONG_PAUSE_NS;
    else if (state->pauses_at_end)
        state->paused_to = now_of(cxt) + state->pause_ns;
    state->pauses_at_end = false;
    return status;
}

static void begin_wave(struct sdxi_cxt *cxt, struct sdxi_worst_cxt *state)
{
    uint64_t wave = state->waves++;

    if (wave < LONG_WAVES && cxt->id != SDXI_ADMIN_CXT)
        state->pause_ns = LONG_PAUSE_NS;
    else if (wave < SHORT_WAVES || wins(cxt, SDXI_LOT_PAUSE, wave, PAUSE_ODDS))
        state->pause_ns = SHORT_PAUSE_NS;
    else
        state->pause_ns = 0;
}

/* Whether the context looks at its ring before the next doorbell. */
static bool polls(const struct sdxi_cxt *cxt,
                  const struct sdxi_worst_cxt *state)
{
    return state->last_busy &&
           wins(cxt, SDXI_LOT_POLL, cxt->read_index, POLL_ODDS);
}

static void set_poll_timer(struct sdxi_cxt *cxt,
                           const struct sdxi_worst_cxt *state)
{
    uint64_t now = now_of(cxt), idle = now + 1 - state->last_busy;

    if (idle < POLL_FOR_NS)
        sdxi_task_wake_at(&cxt->task, now + POLL_FIRST_NS + idle / 4);
}

static enum sdxi_status take(struct sdxi_cxt *cxt, struct sdxi_worst_cxt *state)
{
    enum sdxi_status status;

    if (state->start_lacked_dv)
        cxt->rung = state->start_lacked_dv = false;
    state->ring_is_held = false;
    if (!cxt->rung && !polls(cxt, state) &&
        (state->saw_invalid || cxt->read_index == cxt->write_index))
        return sdxi_ring_go_idle(cxt, state->saw_invalid ? SDXI_WAIT_VALID_BIT
                                                         : SDXI_WAIT_DOORBELL);
    if (cxt->rung)
        state->last_busy = now_of(cxt) + 1;

    state->saw_invalid = false;
    status = sdxi_ring_take(cxt);
    if (cxt->current) {
        if (!cxt->current->prev)
            begin_wave(cxt, state);
        state->last_busy = now_of(cxt) + 1;
        state->gathers_to = now_of(cxt) + state->pause_ns;
    } else if (status == SDXI_WAIT && cxt->task.wait <= SDXI_WAIT_VALID_BIT) {
        state->saw_invalid = cxt->task.wait == SDXI_WAIT_VALID_BIT;
        if (polls(cxt, state))
            set_poll_timer(cxt, state);
    }
    return status;
}

/* The admin context has a window of one, as each SYNC relies on the order. */
static enum sdxi_status admit(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;

    if (!cxt->first_job ||
        (cxt->id != SDXI_ADMIN_CXT && !sdxi_job_has_flag(job, SDXI_DSC_FE)))
        return SDXI_DONE;
    sdxi_worst_cxt_of(cxt)->ring_is_held = true;
    return sdxi_task_wait(&cxt->task, SDXI_WAIT_DOORBELL);
}

static uint64_t youngest_first(const struct sdxi_cxt_job *job)
{
    return ~job->index;
}

/* The window slides on, but two neighbours may change places. */
static uint64_t about_oldest_first(const struct sdxi_cxt_job *job)
{
    return job->index +
           (wins(job->cxt, SDXI_LOT_VICTIM, job->index, 2) ? 2 : 0);
}

static bool window_is_full(const struct sdxi_cxt *cxt)
{
    return cxt->job_count >= SDXI_REORDER_WINDOW ||
           (cxt->first_job &&
            cxt->read_index - cxt->first_job->index > MOST_OVERTAKERS);
}

/* Nothing can overtake a fence, so it is mostly not worth a wait. */
static bool gathers(const struct sdxi_cxt *cxt,
                    const struct sdxi_worst_cxt *state)
{
    return !state->ring_is_held || cxt->id == SDXI_ADMIN_CXT ||
           wins(cxt, SDXI_LOT_STUBBORN, state->waves, STUBBORN_ODDS);
}

static enum sdxi_status take_or_pick(struct sdxi_cxt *cxt,
                                     struct sdxi_worst_cxt *state)
{
    enum sdxi_status status;

    state->draining &= cxt->first_job != NULL;
    if (!state->draining && !cxt->error && !cxt->stop) {
        if (window_is_full(cxt)) {
            cxt->current = sdxi_window_pick(cxt, about_oldest_first);
            return SDXI_DONE;
        }
        status = take(cxt, state);
        if (sdxi_window_take_ends_step(cxt, status))
            return status;
    }
    if (!state->draining) {
        if (gathers(cxt, state) &&
            sdxi_worst_pause_until(cxt, state->gathers_to))
            return SDXI_WAIT;
        state->draining = true;
        state->pauses_at_end = cxt->job_count > 1 && !state->ring_is_held;
    }
    cxt->current = sdxi_window_pick(cxt, youngest_first);
    return SDXI_DONE;
}

static enum sdxi_status step_worst(struct sdxi_cxt *cxt)
{
    struct sdxi_worst_cxt *state = sdxi_worst_cxt_of(cxt);

    if (state->paused_to && sdxi_worst_pause_until(cxt, state->paused_to))
        return SDXI_WAIT;
    state->paused_to = 0;
    return cxt->current ? step_current(cxt->current, state)
                        : take_or_pick(cxt, state);
}

const struct sdxi_order sdxi_worst_order = {
    .step = step_worst,
    .admit = admit,
};
