/* SPDX-License-Identifier: MIT */
/* A function's life, its state machine and its main loop. */
#include <stdlib.h>

#include "link.h"
#include "strict.h"

void sdxi_fn_forget(struct sdxi_fn *fn)
{
    /* First, so that none of them is handed what another lets go of. */
    for (uint32_t id = 0; id <= fn->config.contexts; id++)
        sdxi_queue_leave(&fn->cxts[id]);
    sdxi_sched_reset(fn);
    for (uint32_t id = 0; id <= fn->config.contexts; id++)
        sdxi_cxt_reset(fn, id);
    fn->loaded = 0;
    fn->requested = 0;
    fn->settled++;
    fn->refusals = 0;
    fn->must_forget = false;
    if (fn->link)
        sdxi_link_wake_servers(fn->link);
    sdxi_group_stir(fn->group);
}

struct sdxi_fn *sdxi_fn_new(const struct sdxi_config *config,
                            const struct sdxi_host_ops *ops, void *host)
{
    size_t with_porter = config->contexts + 1;
    struct sdxi_fn *fn =
        calloc(1, sizeof(*fn) + with_porter * sizeof(fn->cxts[0]));

    if (!fn)
        return NULL;
    fn->config = *config;
    fn->ops = *ops;
    fn->host = host;
    if (config->strict)
        fn->strict = calloc(with_porter, sizeof(*fn->strict));
    if (config->reorder)
        fn->windows =
            calloc(config->contexts, SDXI_WINDOW * sizeof(*fn->windows));
    if ((config->strict && !fn->strict) || (config->reorder && !fn->windows)) {
        sdxi_fn_free(fn);
        return NULL;
    }
    sdxi_regs_reset(fn);
    sdxi_fn_forget(fn);
    return fn;
}

void sdxi_fn_free(struct sdxi_fn *fn)
{
    if (!fn)
        return;
    if (fn->link)
        sdxi_link_unref(fn->link);
    free(fn->strict);
    free(fn->windows);
    free(fn);
}

static void set_state(struct sdxi_fn *fn, enum sdxi_fn_gsv state)
{
    if (fn->state == state)
        return;
    fn->state = state;
    fn->must_stop = sdxi_fn_stopping(fn);
    atomic_store(&fn->sched.listening, state == SDXI_GSV_ACTIVE);
    sdxi_group_evict(fn);
    if (fn->strict)
        sdxi_strict_forget_rkeys(fn);
    if (fn->ops.trace_fn_state)
        fn->ops.trace_fn_state(fn->host, state);
}

void sdxi_fn_reset(struct sdxi_fn *fn)
{
    fn->must_forget = true;
    fn->must_alert = false;
    fn->pcie_errors = 0;
    fn->pcie_failed = false;
    fn->disturbed = true;
    set_state(fn, SDXI_GSV_STOP);
    sdxi_regs_reset(fn);
}

/* Work ends where it stands: nothing more is written, not even a state. */
void sdxi_fn_fail(struct sdxi_fn *fn)
{
    fn->disturbed = true;
    fn->must_forget = true;
    fn->must_alert =
        fn->regs.ctl0 & SDXI_CTL0_FN_ERR_INTR_EN && !fn->pcie_failed;
    set_state(fn, SDXI_GSV_ERROR);
}

/* A function whose PCIe link has failed cannot send the error interrupt. */
void sdxi_fn_pcie_error(struct sdxi_fn *fn, enum sdxi_pcie_severity severity)
{
    fn->pcie_errors |= SDXI_BIT(severity);
    fn->disturbed = true;
    if (severity == SDXI_PCIE_FATAL) {
        fn->pcie_failed = true;
        sdxi_fn_fail(fn);
    }
}

static void signal_pcie_error(struct sdxi_fn *fn)
{
    enum sdxi_pcie_severity severity = __builtin_ctz(fn->pcie_errors);

    fn->pcie_errors &= ~SDXI_BIT(severity);
    fn->ops.pcie_error(fn->host, severity);
}

bool sdxi_fn_stopping(const struct sdxi_fn *fn)
{
    return fn->state == SDXI_GSV_STOPG_SF || fn->state == SDXI_GSV_STOPG_HD;
}

/* Takes the transitions that need no memory, unless a rule holds them back. */
void sdxi_fn_settle(struct sdxi_fn *fn)
{
    if (fn->state == SDXI_GSV_STOP || fn->state == SDXI_GSV_ERROR)
        return;
    if (sdxi_inject_is_fatal(fn))
        sdxi_fn_fail(fn);
    else if (fn->state == SDXI_GSV_INIT && !sdxi_inject_holds_state(fn))
        set_state(fn, SDXI_GSV_ACTIVE);
}

static void refuse_request(struct sdxi_fn *fn, const char *request,
                           const char *advice)
{
    sdxi_report(fn, "MMIO_CTL0.fn_gsr = %s in %s is a function error: %s",
                request, sdxi_fn_state_name(fn->state), advice);
    sdxi_fn_fail(fn);
}

void sdxi_fn_request(struct sdxi_fn *fn, enum sdxi_fn_gsr request)
{
    switch (fn->state) {
    case SDXI_GSV_STOP:
        if (request == SDXI_GSRV_ACTIVE) {
            atomic_store(&fn->sched.ignored, false);
            set_state(fn, SDXI_GSV_INIT);
            sdxi_fn_settle(fn);
        }
        break;
    case SDXI_GSV_INIT:
        if (request != SDXI_GSRV_ACTIVE)
            refuse_request(fn, request ? "a stop" : "GSRV_RESET",
                           "wait for GSV_ACTIVE first");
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
        if (request == SDXI_GSRV_RESET && !fn->pcie_failed)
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
    fn->must_stop = false;
}

enum sdxi_status sdxi_fn_interrupt(struct sdxi_fn *fn, unsigned int vector)
{
    fn->recent_bits = 0;
    return fn->rules.count ? sdxi_inject_interrupt(fn, vector)
                           : fn->ops.interrupt(fn->host, vector);
}

static void alert(struct sdxi_fn *fn)
{
    /* Cleared first: the host may let in a write that sets it again. */
    fn->must_alert = false;
    fn->alerting = true;
    if (sdxi_fn_interrupt(fn, SDXI_ERROR_VECTOR) != SDXI_DONE &&
        fn->state == SDXI_GSV_ERROR)
        fn->must_alert = true;
    fn->alerting = false;
}

static enum sdxi_status turn_of(struct sdxi_cxt *cxt)
{
    cxt->fn->budget = SDXI_SLICE_BYTES;
    cxt->fn->recent_bits = 0;
    if (cxt->id < cxt->fn->config.contexts)
        return sdxi_cxt_turn(cxt);
    return sdxi_cxt_is_server(cxt) ? sdxi_link_serve(cxt)
                                   : sdxi_porter_turn(cxt);
}

static void take_turn(struct sdxi_fn *fn)
{
    struct sdxi_cxt *cxt;

    sdxi_sched_collect(fn);
    cxt = fn->current = sdxi_sched_next(fn);
    if (cxt && turn_of(cxt) == SDXI_AGAIN && !fn->must_forget) {
        /* Whoever rang during this turn goes first. */
        sdxi_sched_collect(fn);
        sdxi_sched_ready(cxt);
    }
    sdxi_group_end_turn(fn);
    fn->current = NULL;
}

static bool stop_is_due(struct sdxi_fn *fn)
{
    return sdxi_fn_stopping(fn) && !sdxi_inject_holds_state(fn);
}

bool sdxi_fn_run(struct sdxi_fn *fn)
{
    fn->disturbed = false;
    if (fn->must_forget)
        sdxi_fn_forget(fn);
    if (fn->must_release)
        sdxi_inject_release(fn);
    if (fn->must_stop && stop_is_due(fn))
        stop_contexts(fn);

    if (fn->pcie_errors)
        signal_pcie_error(fn);
    else if (fn->must_alert)
        alert(fn);
    else
        take_turn(fn);

    if (fn->disturbed || fn->must_release || fn->must_alert || fn->pcie_errors)
        return true;
    if (stop_is_due(fn) && !fn->loaded && !fn->requested)
        set_state(fn, SDXI_GSV_STOP);
    return fn->sched.head;
}

bool sdxi_fn_disturbed(const struct sdxi_fn *fn)
{
    return fn->disturbed;
}
