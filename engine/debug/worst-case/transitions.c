/* SPDX-License-Identifier: MIT */
/* The time that a function and its contexts take over a change of state. */
#include "freedoms.h"

/* This outlasts the few instructions after which a driver looks only once. */
#define LEAST_NS (2 * SDXI_WORST_MSEC)
#define MOST_NS  (10 * SDXI_WORST_MSEC)

static uint64_t draw_end(const struct sdxi_fn *fn, uint32_t cxt,
                         uint64_t number)
{
    return sdxi_fn_now(fn) + LEAST_NS +
           sdxi_worst_lot(fn, SDXI_LOT_STATE, cxt, number) %
               (MOST_NS - LEAST_NS);
}

static bool is_passing(const struct sdxi_fn *fn)
{
    return fn->state == SDXI_GSV_INIT || sdxi_fn_stopping(fn);
}

/* For a stop it is enough to have had a turn: sdxi_fn_run() then goes on. */
static enum sdxi_status run_timer(struct sdxi_task *task)
{
    struct sdxi_worst *worst =
        SDXI_CONTAINER_OF(task, struct sdxi_worst, timer);

    if (sdxi_fn_now(task->fn) < worst->leaves_at)
        sdxi_task_wake_at(task, worst->leaves_at);
    else
        sdxi_fn_finish_init(task->fn);
    return sdxi_task_wait(task, SDXI_WAIT_PAUSE);
}

void sdxi_worst_timer_init(struct sdxi_worst *worst)
{
    static const struct sdxi_task_ops ops = {.run = run_timer};

    worst->timer = (struct sdxi_task){.ops = &ops, .fn = worst->feature.fn};
}

void sdxi_worst_timer_restart(struct sdxi_worst *worst)
{
    if (is_passing(worst->feature.fn))
        sdxi_task_ready(&worst->timer);
}

void sdxi_worst_begin_state(struct sdxi_worst *worst)
{
    struct sdxi_fn *fn = worst->feature.fn;

    worst->leaves_at =
        is_passing(fn) ? draw_end(fn, SDXI_NO_CXT, worst->state_changes++) : 0;
    sdxi_worst_timer_restart(worst);
}

enum sdxi_status sdxi_worst_may_leave_state(struct sdxi_feature *self,
                                            struct sdxi_fn *fn)
{
    return sdxi_fn_now(fn) < sdxi_worst_of(self)->leaves_at ? SDXI_WAIT
                                                            : SDXI_DONE;
}

enum sdxi_status sdxi_worst_may_halt(struct sdxi_feature *self,
                                     struct sdxi_cxt *cxt)
{
    struct sdxi_worst_cxt *state = &sdxi_worst_of(self)->cxts[cxt->id];

    if (!state->halts_at)
        state->halts_at = draw_end(self->fn, cxt->id, cxt->read_index);
    return sdxi_worst_pause_until(cxt, state->halts_at);
}
