/* SPDX-License-Identifier: MIT */
/* A function's life, its state machine and its main loop. */
#include "function.h"

#include <stdlib.h>

#include "error.h"
#include "hooks.h"
#include "job.h"

struct sdxi_fn *sdxi_fn_alloc(const struct sdxi_config *config,
                              const struct sdxi_host_ops *ops, void *host,
                              size_t jobs)
{
    struct sdxi_fn *fn = calloc(1, sizeof(*fn));

    if (!fn)
        return NULL;
    fn->config = *config;
    fn->ops = *ops;
    fn->host = host;
    fn->order = fn->admin_order = &sdxi_in_order;
    fn->cxts = calloc(config->contexts, sizeof(*fn->cxts));
    if (!fn->cxts || !sdxi_job_pool_init(fn, jobs)) {
        sdxi_fn_free(fn);
        return NULL;
    }
    return fn;
}

void sdxi_fn_power_on(struct sdxi_fn *fn)
{
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_cxt_init(fn, id);
    sdxi_sched_reset(&fn->sched);
    sdxi_regs_reset(fn);
}

void sdxi_fn_free(struct sdxi_fn *fn)
{
    if (!fn)
        return;
    sdxi_features_free(fn);
    free(fn->jobs.all);
    free(fn->cxts);
    free(fn);
}

void sdxi_fn_drop_contexts(struct sdxi_fn *fn)
{
    /* All leave their queues first, so that none gets what another lets go. */
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_task_queue_leave(&fn->cxts[id].task);
    /* The doorbells stay, as the function may have been activated again. */
    sdxi_sched_reset(&fn->sched);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_cxt_drop(&fn->cxts[id]);
    fn->loaded = 0;
    fn->requested = 0;
    fn->request_epoch++;
    fn->must_drop_contexts = false;
    SDXI_NOTIFY(fn, contexts_dropped, fn);
}

static void set_state(struct sdxi_fn *fn, enum sdxi_fn_gsv state)
{
    if (fn->state == state)
        return;
    fn->state = state;
    fn->must_stop_contexts = sdxi_fn_stopping(fn);
    atomic_store(&fn->doorbells.enabled, state == SDXI_GSV_ACTIVE);
    if (fn->ops.trace_fn_state)
        fn->ops.trace_fn_state(fn->host, state);
    SDXI_NOTIFY(fn, state_changed, fn);
}

void sdxi_fn_reset(struct sdxi_fn *fn)
{
    fn->must_drop_contexts = true;
    fn->must_raise_error = false;
    fn->needs_pci_reset = false;
    fn->turn.cancelled = true;
    set_state(fn, SDXI_GSV_STOP);
    sdxi_regs_reset(fn);
    SDXI_NOTIFY(fn, pci_reset, fn);
}

void sdxi_fn_fail(struct sdxi_fn *fn)
{
    fn->turn.cancelled = true;
    fn->must_drop_contexts = true;
    fn->must_raise_error =
        fn->regs.ctl0 & SDXI_CTL0_FN_ERR_INTR_EN && !fn->needs_pci_reset;
    set_state(fn, SDXI_GSV_ERROR);
}

void sdxi_fn_finish_init(struct sdxi_fn *fn)
{
    if (fn->state == SDXI_GSV_INIT && !SDXI_ASK(fn, may_leave_state, fn))
        set_state(fn, SDXI_GSV_ACTIVE);
}

static void refuse_request(struct sdxi_fn *fn, const char *request,
                           const char *advice)
{
    sdxi_fn_report(fn, SDXI_REPORT_FAULT,
                   "MMIO_CTL0.fn_gsr = %s in %s is a function error: %s",
                   request, sdxi_fn_state_name(fn->state), advice);
    sdxi_fn_fail(fn);
}

void sdxi_fn_request(struct sdxi_fn *fn, enum sdxi_fn_gsr request)
{
    switch (fn->state) {
    case SDXI_GSV_STOP:
        if (request == SDXI_GSRV_ACTIVE) {
            atomic_store(&fn->doorbells.missed, false);
            set_state(fn, SDXI_GSV_INIT);
            sdxi_fn_finish_init(fn);
        }
        break;
    case SDXI_GSV_INIT:
        /* A stop is how a driver escapes a function that is stuck here. */
        if (request == SDXI_GSRV_RESET)
            refuse_request(fn, "GSRV_RESET", "wait for GSV_ACTIVE first");
        else if (request != SDXI_GSRV_ACTIVE)
            sdxi_fn_fail(fn);
        break;
    case SDXI_GSV_ACTIVE:
        if (request == SDXI_GSRV_STOP_SF)
            set_state(fn, SDXI_GSV_STOPG_SF);
        else if (request == SDXI_GSRV_STOP_HD)
            set_state(fn, SDXI_GSV_STOPG_HD);
        else if (request == SDXI_GSRV_RESET)
            refuse_request(fn, "GSRV_RESET", "request a stop instead");
        break;
    case SDXI_GSV_STOPG_SF:
        if (request == SDXI_GSRV_STOP_HD)
            set_state(fn, SDXI_GSV_STOPG_HD);
        break;
    case SDXI_GSV_ERROR:
        if (request == SDXI_GSRV_RESET && !fn->needs_pci_reset)
            set_state(fn, SDXI_GSV_STOP);
        break;
    case SDXI_GSV_STOPG_HD:
        break;
    }
}

/* A context can be running in memory without our knowledge, so ask them all. */
static void stop_contexts(struct sdxi_fn *fn)
{
    unsigned int hard = fn->state == SDXI_GSV_STOPG_HD ? SDXI_REQ_HARD : 0;

    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_cxt_request(&fn->cxts[id], SDXI_REQ_STOP_FN | hard);
    fn->must_stop_contexts = false;
}

enum sdxi_status sdxi_fn_interrupt(struct sdxi_fn *fn, unsigned int vector)
{
    fn->turn.recent_valid = 0;
    if (!SDXI_ASK(fn, may_interrupt, vector)) {
        enum sdxi_status status = fn->ops.interrupt(fn->host, vector);

        if (status)
            return status;
    }
    SDXI_NOTIFY(fn, interrupt_done, vector);
    return SDXI_DONE;
}

static void raise_function_error(struct sdxi_fn *fn)
{
    /* The flag is cleared first: the host may let in a write that sets it. */
    fn->must_raise_error = false;
    fn->raising_error = true;
    if (sdxi_fn_interrupt(fn, SDXI_ERROR_VECTOR) != SDXI_DONE &&
        fn->state == SDXI_GSV_ERROR && !fn->needs_pci_reset)
        fn->must_raise_error = true;
    fn->raising_error = false;
}

static void collect_work(struct sdxi_fn *fn)
{
    sdxi_doorbells_collect(fn);
    sdxi_sched_expire(fn);
}

static void give_turn(struct sdxi_fn *fn)
{
    struct sdxi_task *task;

    collect_work(fn);
    task = fn->sched.current = sdxi_sched_next(&fn->sched);
    if (!task)
        return;

    fn->turn.budget = SDXI_SLICE_BYTES;
    fn->turn.recent_valid = 0;
    task->wait = SDXI_WAIT_DOORBELL;
    if (task->ops->run(task) == SDXI_AGAIN && !fn->must_drop_contexts) {
        /* A context that was rung during this turn goes ahead of the task. */
        collect_work(fn);
        sdxi_task_ready(task);
    }
    SDXI_NOTIFY(fn, turn_ended, task);
    if (fn->turn.remote)
        SDXI_NOTIFY(fn, remote_turn_ended, fn);
    fn->turn.remote = false;
    fn->sched.current = NULL;
}

static bool stop_is_due(struct sdxi_fn *fn)
{
    return sdxi_fn_stopping(fn) && !SDXI_ASK(fn, may_leave_state, fn);
}

bool sdxi_fn_run(struct sdxi_fn *fn)
{
    fn->turn.cancelled = false;
    if (fn->must_drop_contexts)
        sdxi_fn_drop_contexts(fn);
    if (fn->must_stop_contexts && stop_is_due(fn))
        stop_contexts(fn);

    if (fn->must_raise_error)
        raise_function_error(fn);
    else
        give_turn(fn);

    if (fn->turn.cancelled || fn->must_raise_error)
        return true;
    if (stop_is_due(fn)) {
        /* A hook that held the stop back has let go during this turn. */
        if (fn->must_stop_contexts)
            return true;
        if (!fn->loaded && !fn->requested)
            set_state(fn, SDXI_GSV_STOP);
    }
    return fn->sched.head;
}

void sdxi_fn_wake(struct sdxi_fn *fn, uint32_t task)
{
    uint32_t contexts = fn->config.contexts;

    if (task < contexts)
        sdxi_task_ready(&fn->cxts[task].task);
    else if (task - contexts < fn->sched.service_count)
        sdxi_task_ready(fn->sched.services[task - contexts]);
}

bool sdxi_fn_turn_is_cancelled(const struct sdxi_fn *fn)
{
    return fn->turn.cancelled;
}

bool sdxi_fn_turn_is_remote(const struct sdxi_fn *fn)
{
    return fn->turn.remote;
}
