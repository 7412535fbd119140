/* SPDX-License-Identifier: MIT */
/*
 * Strict mode: tables and keys. A function may cache any of them from its first
 * use until an update and then a SYNC have completed.
 */
#include "strict.h"

static bool same_layout(const struct sdxi_layout *a,
                        const struct sdxi_layout *b)
{
    return a->ring == b->ring && a->ring_entries == b->ring_entries &&
           a->sts == b->sts && a->write_index == b->write_index &&
           a->akeys == b->akeys && a->akey_sz == b->akey_sz &&
           a->pasid == b->pasid && a->groups == b->groups &&
           a->max_buffer == b->max_buffer;
}

/* A start or a doorbell came to nothing. The state counts if it was found. */
void sdxi_strict_skipped(struct sdxi_cxt *cxt, enum sdxi_walk reached,
                         enum sdxi_cxt_state state)
{
    struct sdxi_strict *strict = sdxi_strict_of(cxt);
    const char *what = strict->named ? "CXT_START_NM" : "the doorbell";

    /* A doorbell can lose a race with a stop through nobody's fault. */
    if (!strict->named && (!cxt->rung || strict->has_run))
        return;
    strict->named = false;
    if (reached == SDXI_WALK_FOUND)
        sdxi_warn(cxt, false, "%s does nothing: CXT_STS.state is %s", what,
                  sdxi_cxt_state_name(state));
    else
        sdxi_warn(cxt, false, "%s does nothing: %s is not valid (vl = 0)", what,
                  sdxi_step_object(SDXI_ERRV_CXT_L2 + reached));
}

/* The context is about to take this layout. */
void sdxi_strict_load(struct sdxi_cxt *cxt, const struct sdxi_layout *layout)
{
    struct sdxi_strict *strict = sdxi_strict_of(cxt);

    if (cxt->phase == SDXI_PHASE_OFF) {
        /* A start is as good as a doorbell. */
        bool woken =
            cxt->rung || cxt->requests & (SDXI_REQ_START | SDXI_REQ_RESTORE);

        *strict = (struct sdxi_strict){.has_run = true, .idle = !woken};
    } else if (!same_layout(layout, &cxt->layout)) {
        strict->unsynced = cxt->requests & SDXI_REQ_UPDATE;
        strict->watched_end = 0;
    }
    strict->named = false;
    strict->stale = false;
}

/* A running context has been rung, or is about to stop. */
void sdxi_strict_layout(struct sdxi_cxt *cxt)
{
    struct sdxi_strict *strict = sdxi_strict_of(cxt);
    struct sdxi_layout layout;
    enum sdxi_walk reached;
    enum sdxi_status status;

    cxt->fn->peeking = true;
    status = sdxi_tables_walk(cxt, &layout, &reached);
    cxt->fn->peeking = false;
    if (status || strict->stale ||
        (reached == SDXI_WALK_FOUND && same_layout(&layout, &cxt->layout)))
        return;
    strict->stale = true;
    sdxi_warn(cxt, false,
              "its table entries or CXT_CTL %s while it runs, with no CXT_UPD "
              "and SYNC: the function still uses the old ones",
              reached == SDXI_WALK_FOUND ? "changed" : "became invalid");
}

/* A descriptor is about to use this valid key. */
void sdxi_strict_key(struct sdxi_cxt *cxt, unsigned int index,
                     const struct sdxi_key_ent *entry)
{
    struct sdxi_cached_key *cached =
        &sdxi_strict_of(cxt)->keys[index % SDXI_STRICT_KEYS];

    if (cached->valid && cached->index == index) {
        if (memcmp(&cached->entry, entry, sizeof(*entry)) == 0)
            return;
        /* A change may overtake work that is under way. */
        if (cxt->job.offset)
            return;
        sdxi_warn(cxt, true,
                  "AKey %u changed after its first use, with %s: the function "
                  "may still use the old entry",
                  index,
                  cached->updated ? "an update but no SYNC"
                                  : "no AKEY_UPD and SYNC");
    }
    sdxi_strict_reserved(cxt, SDXI_ERRV_DSC_AKEY, entry);
    *cached = (struct sdxi_cached_key){*entry, index, true, false};
}

static void update_keys(struct sdxi_strict *strict, struct sdxi_span keys)
{
    for (size_t i = 0; i < SDXI_STRICT_KEYS; i++)
        if (strict->keys[i].index >= keys.first &&
            strict->keys[i].index <= keys.last)
            strict->keys[i].updated = true;
}

static void synchronize(struct sdxi_strict *strict)
{
    strict->unsynced = false;
    for (size_t i = 0; i < SDXI_STRICT_KEYS; i++)
        if (strict->keys[i].updated)
            strict->keys[i].valid = false;
}

static void start_one(struct sdxi_cxt *admin, uint32_t id)
{
    if (id <= sdxi_max_cxt(admin->fn))
        admin->fn->strict[id].named = true;
    else
        sdxi_warn(admin, true,
                  "it does nothing: context %" PRIu32
                  " is past MMIO_CTL2.max_cxt",
                  id);
}

/* An admin operation begins. Beginning it again does no harm. */
void sdxi_strict_admin(struct sdxi_cxt *admin, enum sdxi_op op)
{
    struct sdxi_fn *fn = admin->fn;
    const struct sdxi_desc *desc = &admin->job.desc;
    /* The level of an update, or the filter of a SYNC. */
    unsigned int kind = SDXI_GET(SDXI_ADMIN_FLT, sdxi_from_le(32, desc->param));
    struct sdxi_span cxts = {sdxi_from_le(16, desc->cxt_start),
                             sdxi_from_le(16, desc->cxt_end)};
    struct sdxi_span keys = {0, UINT16_MAX};

    if (op == SDXI_OP_FN_UPD || (op == SDXI_OP_SYNC && kind == SDXI_SYNC_FN))
        cxts = (struct sdxi_span){0, UINT16_MAX};
    if (op == SDXI_OP_AKEY_UPD)
        keys = (struct sdxi_span){sdxi_from_le(16, desc->key_start),
                                  sdxi_from_le(16, desc->key_end)};
    if (op == SDXI_OP_CXT_START_NM && cxts.first == cxts.last)
        start_one(admin, cxts.first);

    for (uint32_t id = cxts.first; id <= cxts.last && id < fn->config.contexts;
         id++) {
        fn->budget -= SDXI_VISIT_COST;
        if (fn->cxts[id].phase == SDXI_PHASE_OFF)
            continue;
        if (op == SDXI_OP_AKEY_UPD || op == SDXI_OP_FN_UPD ||
            (op == SDXI_OP_CXT_UPD && kind != SDXI_UPD_CTL))
            update_keys(&fn->strict[id], keys);
        else if (op == SDXI_OP_SYNC && kind != SDXI_SYNC_STOP &&
                 kind != SDXI_SYNC_RKEY)
            synchronize(&fn->strict[id]);
    }
}
