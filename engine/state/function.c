/* SPDX-License-Identifier: MIT */
/* Saves and loads a whole function. */
#include <stdlib.h>

#include "../core/unfinished.h"
#include "../debug/check/check.h"
#include "../debug/inject/inject.h"
#include "../debug/worst-case/worst-case.h"
#include "../qos/qos.h"
#include "../remote/remote.h"
#include "format.h"

/* Walks a choice of hardware that was always 0 before some version. */
static void walk_variant(struct sdxi_state_stream *s, unsigned int since,
                         unsigned int ours, const char *name)
{
    unsigned int theirs = s->version < since ? 0 : sdxi_walk_number(s, ours);

    if (theirs != ours)
        sdxi_walk_refuse(s, "the saved function differs from this one in %s",
                         name);
}

static void walk_config(struct sdxi_state_stream *s,
                        const struct sdxi_config *config)
{
    sdxi_walk_same(s, config->contexts, "contexts");
    sdxi_walk_same(s, config->vectors, "vectors");
    sdxi_walk_same(s, config->sfunc, "sfunc");
    sdxi_walk_same(s, config->vf_num, "vf_num");
    sdxi_walk_same(s, SDXI_BUFFER_BYTES(config->max_buffer), "max-buffer");
    sdxi_walk_same(s, SDXI_RING_ENTRIES(config->max_ds_ring_sz),
                   "max-ring-entries");
    sdxi_walk_same(s, SDXI_KEY_ENTRIES(config->max_akey_sz), "max-akeys");
    sdxi_walk_same(s,
                   config->no_rkeys ? 0 : SDXI_KEY_ENTRIES(config->max_rkey_sz),
                   "max-rkeys");
    sdxi_walk_same(s, SDXI_DOORBELL_BYTES(config->db_stride),
                   "doorbell-stride");
    walk_variant(s, 2, config->max_errlog_sz, "max-log-entries");
    walk_variant(s, 2, config->completion_modes, "completion-modes");
    walk_variant(s, 2, config->atomics, "atomics");
    walk_variant(s, 2, config->no_intr_group, "intr-group");
    walk_variant(s, 2, config->no_mmio64, "mmio64");
    walk_variant(s, 3, config->version, "version");
    if (config->version != SDXI_VERSION_1_0)
        walk_variant(s, 3, config->no_crc | config->no_qos << 1, "op-groups");
    /* Version 1 has a context in one of two forms, which this tells apart. */
    if (s->version == 1)
        sdxi_walk_same(s, config->reorder, "reordering");
}

static void walk_registers(struct sdxi_state_stream *s, uint32_t gates)
{
    struct sdxi_regs regs = s->fn->regs;

    WALK(regs.ctl0);
    WALK(regs.grp_enum);
    WALK(regs.ctl2);
    WALK(regs.cxt_l2);
    WALK(regs.rkey);
    WALK(regs.err_ctl);
    WALK(regs.err_sts);
    WALK(regs.err_cfg);
    WALK(regs.err_wrt);
    WALK(regs.err_rd);
    sdxi_walk_require(s, sdxi_regs_possible(&s->fn->config, gates, &regs),
                      "register");
    if (s->pass == SDXI_PASS_LOAD)
        s->fn->regs = regs;
}

/* Returns whether jobs are still held by inject rules that were replaced. */
static bool walk_function_state(struct sdxi_state_stream *s)
{
    struct sdxi_fn *fn = s->fn;
    enum sdxi_fn_gsv state = fn->state;
    bool stop_is_due = fn->must_stop_contexts;
    bool interrupt_is_due =
        fn->must_raise_error ||
        (fn->raising_error && state == SDXI_GSV_ERROR && !fn->needs_pci_reset);
    bool doorbell_missed = atomic_load(&fn->doorbells.missed);
    bool rules_replaced = false, needs_pci_reset = false;
    uint64_t request_epoch = fn->request_epoch;

    WALK_UP_TO(state, SDXI_GSV_ERROR);
    WALK_FLAG(stop_is_due);
    WALK_FLAG(interrupt_is_due);
    if (s->version == 1)
        WALK_FLAG(rules_replaced);
    else
        needs_pci_reset = sdxi_walk_up_to(
            s, fn->needs_pci_reset, state == SDXI_GSV_ERROR, "PCIe error");
    WALK_FLAG(doorbell_missed);
    WALK(request_epoch);

    if (s->pass == SDXI_PASS_LOAD) {
        fn->state = state;
        fn->needs_pci_reset = needs_pci_reset;
        fn->must_stop_contexts = stop_is_due;
        fn->must_raise_error = interrupt_is_due;
        fn->request_epoch = request_epoch;
        atomic_store(&fn->doorbells.missed, doorbell_missed);
        atomic_store(&fn->doorbells.enabled, state == SDXI_GSV_ACTIVE);
    }
    return rules_replaced;
}

static void walk_refusals(struct sdxi_state_stream *s)
{
    struct sdxi_refusals refusals = {0};

    if (!s->fn->must_drop_contexts)
        refusals = sdxi_refusals_get(s->fn);
    WALK_UP_TO(refusals.count, UINT8_MAX);
    WALK_FLAG(refusals.first_is_logged);
    if (s->pass == SDXI_PASS_LOAD)
        sdxi_refusals_set(s->fn, refusals);
}

static void walk_injection(struct sdxi_state_stream *s)
{
    struct sdxi_inject_state state = *sdxi_inject_state(s->fn);

    sdxi_walk_same(s, state.rules.count, "inject rules");
    for (unsigned int i = 0; i < state.rules.count; i++) {
        WALK(state.rules.list[i].seen);
        WALK_TIME(state.rules.list[i].busy_until);
    }
    if (s->version == 1) {
        memset(state.pcie_errors, 0, sizeof(state.pcie_errors));
    } else {
        WALK_UP_TO(state.pcie_errors[SDXI_PCIE_CORRECTABLE], UINT32_MAX);
        WALK_UP_TO(state.pcie_errors[SDXI_PCIE_NONFATAL], UINT32_MAX);
        WALK_UP_TO(state.pcie_errors[SDXI_PCIE_FATAL], UINT32_MAX);
    }
    if (s->pass == SDXI_PASS_LOAD)
        *sdxi_inject_state(s->fn) = state;
}

/* A list in the stream has context numbers plus 1, and ends with 0. */
static void put_cxt(struct sdxi_state_stream *s, const struct sdxi_cxt *cxt)
{
    sdxi_walk_number(s, cxt ? cxt->id + 1 : 0);
}

static struct sdxi_cxt *get_cxt(struct sdxi_state_stream *s)
{
    uint32_t number =
        sdxi_walk_up_to(s, 0, s->fn->config.contexts, "context number");

    return number ? &s->fn->cxts[number - 1] : NULL;
}

static void save_contexts(struct sdxi_state_stream *s)
{
    struct sdxi_fn *fn = s->fn;

    for (uint32_t id = 0; id < fn->config.contexts && !fn->must_drop_contexts;
         id++) {
        struct sdxi_cxt *cxt = &fn->cxts[id];

        if (sdxi_cxt_in_use(cxt)) {
            put_cxt(s, cxt);
            sdxi_walk_context(s, cxt);
        }
    }
    put_cxt(s, NULL);
}

/* A service that has work finds that out for itself when it is loaded. */
static void put_task(struct sdxi_state_stream *s, struct sdxi_task *task)
{
    if (task && sdxi_task_as_cxt(task))
        put_cxt(s, sdxi_task_as_cxt(task));
}

/*
 * Whether the task waits for a page, a timer or another function. After a load,
 * none of those would wake it.
 */
static bool must_ask_again(const struct sdxi_task *task)
{
    return !task->ready &&
           (task->wait == SDXI_WAIT_MEMORY || task->wait == SDXI_WAIT_DELAY ||
            task->wait == SDXI_WAIT_PAUSE || task->queue);
}

static void save_run_queue(struct sdxi_state_stream *s)
{
    struct sdxi_fn *fn = s->fn;

    if (!fn->must_drop_contexts) {
        put_task(s, fn->sched.current);
        for (struct sdxi_task *task = fn->sched.head; task;
             task = task->next_ready)
            put_task(s, task);
        for (uint32_t id = 0; id < fn->config.contexts; id++)
            if (must_ask_again(&fn->cxts[id].task))
                put_cxt(s, &fn->cxts[id]);
    }
    put_cxt(s, NULL);
}

/* Doorbells outlast contexts that are about to be dropped. */
static void save_doorbells(struct sdxi_state_stream *s)
{
    for (uint32_t id = 0; id < s->fn->config.contexts; id++)
        if (sdxi_doorbell_is_pending(&s->fn->doorbells, id))
            put_cxt(s, &s->fn->cxts[id]);
    put_cxt(s, NULL);
}

static struct sdxi_loss walk_loss(struct sdxi_state_stream *s,
                                  struct sdxi_loss loss)
{
    loss.valid = true;
    WALK(loss.index);
    WALK(loss.sts);
    WALK(loss.read_index);
    return loss;
}

static void save_losses(struct sdxi_state_stream *s)
{
    struct sdxi_fn *fn = s->fn;

    for (uint32_t id = 0; id < fn->config.contexts; id++) {
        const struct sdxi_cxt *cxt = &fn->cxts[id];
        struct sdxi_loss loss =
            fn->must_drop_contexts ? sdxi_cxt_loss(cxt) : cxt->loss;

        if (loss.valid) {
            put_cxt(s, cxt);
            walk_loss(s, loss);
        }
    }
    put_cxt(s, NULL);
}

static void read_lists(struct sdxi_state_stream *s)
{
    bool loading = s->pass == SDXI_PASS_LOAD;
    struct sdxi_cxt *cxt;

    for (uint32_t lowest = 0; (cxt = get_cxt(s)); lowest = cxt->id + 1) {
        sdxi_walk_require(s, cxt->id >= lowest, "order of contexts");
        sdxi_walk_context(s, cxt);
    }
    while ((cxt = get_cxt(s)))
        if (loading)
            sdxi_task_ready(&cxt->task);
    while ((cxt = get_cxt(s)))
        if (loading)
            sdxi_doorbell_set(&s->fn->doorbells, cxt->id);
    while (s->version >= 2 && (cxt = get_cxt(s))) {
        struct sdxi_loss loss = walk_loss(s, cxt->loss);

        if (loading)
            cxt->loss = loss;
    }
}

static void walk_function(struct sdxi_state_stream *s)
{
    bool rules_replaced;

    s->at = 0;
    if (sdxi_walk_number(s, SDXI_STATE_MAGIC) != SDXI_STATE_MAGIC)
        sdxi_walk_refuse(s, "the saved state is not that of an SDXI function");
    s->version = sdxi_walk_number(s, SDXI_STATE_VERSION);
    if (s->version < 1 || s->version > SDXI_STATE_VERSION)
        sdxi_walk_refuse(s,
                         "the saved state is in the format of a later release");

    walk_config(s, &s->fn->config);
    walk_registers(s, sdxi_walk_discovered_groups(s));
    sdxi_walk_qos(s);
    rules_replaced = walk_function_state(s);
    walk_refusals(s);
    walk_injection(s);
    if (s->pass == SDXI_PASS_SAVE) {
        save_contexts(s);
        save_run_queue(s);
        save_doorbells(s);
        save_losses(s);
    } else {
        read_lists(s);
    }
    if (s->pass == SDXI_PASS_LOAD && rules_replaced)
        sdxi_inject_release(s->fn);
}

void *sdxi_fn_save(struct sdxi_fn *fn, size_t *size)
{
    struct sdxi_state_stream s = {
        .fn = fn, .pass = SDXI_PASS_SAVE, .now = sdxi_fn_now(fn)};

    walk_function(&s);
    sdxi_stream_append_checksum(&s);
    if (s.failed) {
        free(s.out);
        return NULL;
    }
    *size = s.at;
    return s.out;
}

bool sdxi_fn_load(struct sdxi_fn *fn, const void *state, size_t size, char *why,
                  size_t why_size)
{
    struct sdxi_state_stream s = {
        .fn = fn,
        .pass = SDXI_PASS_CHECK,
        .now = sdxi_fn_now(fn),
        .in = state,
        .size = size,
        .why = why,
        .why_size = why_size,
    };

    sdxi_stream_verify_checksum(&s);
    walk_function(&s);
    sdxi_walk_require(&s, s.at == s.size, "length");
    if (s.failed)
        return false;

    sdxi_fn_drop_contexts(fn);
    sdxi_doorbells_clear(fn);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        fn->cxts[id].loss.valid = false;
    s.pass = SDXI_PASS_LOAD;
    walk_function(&s);
    sdxi_qos_changed(fn);
    sdxi_inject_resume(fn);
    sdxi_worst_case_resume(fn);
    sdxi_check_restart(fn);
    return true;
}
