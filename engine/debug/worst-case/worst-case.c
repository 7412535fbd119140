/* SPDX-License-Identifier: MIT */
/*
 * The worst legal hardware: the switch, and the hooks that lead to its parts.
 * While it is off, it has set no hook.
 */
#include "worst-case.h"

#include <stdlib.h>

#include "../../core/error.h"
#include "../../core/peers.h"
#include "../reorder.h"
#include "freedoms.h"

static void free_worst(struct sdxi_feature *self)
{
    struct sdxi_worst *worst = sdxi_worst_of(self);

    free(worst->cxts);
    free(worst->keys);
    free(worst);
}

static const struct sdxi_feature_kind worst_kind = {"worst case", free_worst};

static struct sdxi_worst *worst_of_fn(const struct sdxi_fn *fn)
{
    return sdxi_worst_of(sdxi_feature_find(fn, &worst_kind));
}

struct sdxi_worst_cxt *sdxi_worst_cxt_of(const struct sdxi_cxt *cxt)
{
    return &worst_of_fn(cxt->task.fn)->cxts[cxt->id];
}

enum sdxi_status sdxi_worst_pause_until(struct sdxi_cxt *cxt, uint64_t when)
{
    if (sdxi_fn_now(cxt->task.fn) >= when)
        return SDXI_DONE;
    sdxi_task_wake_at(&cxt->task, when);
    return sdxi_task_wait(&cxt->task, SDXI_WAIT_PAUSE);
}

static void forget_all(struct sdxi_worst *worst)
{
    memset(worst->cxts, 0,
           worst->feature.fn->config.contexts * sizeof(*worst->cxts));
    memset(worst->keys_held, 0, sizeof(worst->keys_held));
}

static void on_register_write(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    if (offset == SDXI_MMIO_RKEY)
        sdxi_worst_drop_keys(sdxi_worst_of(self), SDXI_NO_CXT);
}

static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    sdxi_worst_drop_keys(sdxi_worst_of(self), SDXI_NO_CXT);
    sdxi_worst_begin_state(sdxi_worst_of(self));
}

static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    forget_all(sdxi_worst_of(self));
    sdxi_worst_timer_restart(sdxi_worst_of(self));
}

/* A start reads the tables afresh, and no key outlasts it. */
static void on_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                       const struct sdxi_layout *layout)
{
    struct sdxi_worst *worst = sdxi_worst_of(self);
    struct sdxi_worst_cxt *state = &worst->cxts[cxt->id];

    if (cxt->phase != SDXI_PHASE_OFF)
        return;
    *state = (struct sdxi_worst_cxt){
        .start_lacked_dv = state->start_lacked_dv && !cxt->rung,
    };
    sdxi_worst_drop_keys(worst, cxt->id);
    self->fn->turn.budget -= SDXI_WORST_KEYS;
}

static enum sdxi_status on_doorbell_write(struct sdxi_feature *self,
                                          struct sdxi_cxt *cxt, uint64_t value,
                                          unsigned int size)
{
    if (size == sizeof(uint64_t) || self->fn->config.no_mmio64)
        return SDXI_DONE;
    sdxi_fn_report(self->fn, SDXI_REPORT_IGNORED,
                   "%u-byte write to doorbell %u ignored: under worst-case it "
                   "takes one write of 8 bytes",
                   size, cxt->id);
    return SDXI_FAILED;
}

static void on_rung(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    sdxi_worst_of(self)->cxts[cxt->id].start_lacked_dv = false;
}

static void note_start(struct sdxi_worst *worst, const struct sdxi_desc *desc)
{
    struct sdxi_fn *fn = worst->feature.fn;
    bool lacks_dv = !(sdxi_from_le(32, desc->param) & SDXI_ADMIN_DV);
    uint32_t end =
        sdxi_min(sdxi_from_le(16, desc->cxt_end) + 1, fn->config.contexts);

    for (uint32_t id = sdxi_from_le(16, desc->cxt_start); id < end; id++) {
        const struct sdxi_cxt *cxt = &fn->cxts[id];

        /* A context that runs on must not lose a doorbell that it has had. */
        worst->cxts[id].start_lacked_dv =
            lacks_dv &&
            (cxt->phase != SDXI_PHASE_RUNNING || cxt->stop || cxt->error);
    }
}

static void on_admin_begins(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    enum sdxi_op op = sdxi_desc_op(&job->desc);

    if (op == SDXI_OP_CXT_START_NM || op == SDXI_OP_CXT_START_RS)
        note_start(sdxi_worst_of(self), &job->desc);
    else
        sdxi_worst_update_keys(sdxi_worst_of(self), job);
}

static enum sdxi_status may_execute(struct sdxi_feature *self,
                                    struct sdxi_cxt_job *job)
{
    job->stores_zero = sdxi_job_has_flag(job, SDXI_DSC_CSR);
    return sdxi_worst_update_before_sync(job);
}

static const struct sdxi_hooks hooks = {
    .register_write = on_register_write,
    .state_changed = on_state_changed,
    .may_leave_state = sdxi_worst_may_leave_state,
    .contexts_dropped = on_contexts_dropped,
    .loading = on_loading,
    .doorbell_write = on_doorbell_write,
    .rung = on_rung,
    .may_halt = sdxi_worst_may_halt,
    .may_update = sdxi_worst_defer_update,
    .may_execute = may_execute,
    .replace_akey = sdxi_worst_replace_akey,
    .replace_rkey = sdxi_worst_replace_rkey,
    .admin_begins = on_admin_begins,
};

bool sdxi_worst_case_attach(struct sdxi_fn *fn)
{
    struct sdxi_worst *worst = calloc(1, sizeof(*worst));

    if (!worst)
        return false;
    sdxi_feature_attach(fn, &worst->feature, &worst_kind, NULL);
    sdxi_worst_timer_init(worst);
    return true;
}

void sdxi_worst_case_resume(struct sdxi_fn *fn)
{
    struct sdxi_worst *worst = worst_of_fn(fn);

    worst->leaves_at = 0;
    sdxi_worst_timer_restart(worst);
    if (!fn->config.worst_case)
        sdxi_worst_post_updates(fn, (struct sdxi_span){0, UINT32_MAX});
}

void sdxi_fn_drop_akeys(struct sdxi_fn *fn, uint16_t cxt)
{
    if (fn->config.worst_case)
        sdxi_worst_drop_keys(worst_of_fn(fn), cxt);
}

static bool allocate_state(struct sdxi_worst *worst)
{
    uint32_t contexts = worst->feature.fn->config.contexts;

    worst->cxts = worst->cxts ?: calloc(contexts, sizeof(*worst->cxts));
    worst->keys = worst->keys ?: calloc(SDXI_WORST_KEYS, sizeof(*worst->keys));
    return worst->cxts && worst->keys;
}

bool sdxi_fn_set_worst_case(struct sdxi_fn *fn, bool on, uint64_t seed)
{
    struct sdxi_worst *worst = worst_of_fn(fn);

    if (on && !allocate_state(worst))
        return false;
    if (on)
        forget_all(worst);
    /* A requester may be using an RKey that only the cache still had. */
    fn->peers->invalidate_rkeys(fn);
    worst->state_changes = 0;
    fn->config.worst_case = on;
    fn->config.worst_case_seed = seed;
    sdxi_feature_set_hooks(&worst->feature, on ? &hooks : NULL);
    sdxi_orders_choose(fn, on ? &sdxi_worst_order : NULL);

    sdxi_worst_case_resume(fn);
    sdxi_fn_finish_init(fn);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (fn->cxts[id].task.wait == SDXI_WAIT_PAUSE)
            sdxi_task_ready(&fn->cxts[id].task);
    return true;
}
