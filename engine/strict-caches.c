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

/*
 * Remembers a valid key that is about to be used. Returns whether it is new,
 * and says in *lapse what software left out if it replaces one that was in use.
 */
static bool cache_key(struct sdxi_strict *strict, unsigned int index,
                      const struct sdxi_key_ent *entry, bool under_way,
                      const char **lapse)
{
    struct sdxi_cached_key *cached = &strict->keys[index % SDXI_STRICT_KEYS];

    if (!cached->valid || cached->index != index)
        *lapse = NULL;
    /* A change may overtake work that is under way. */
    else if (under_way || memcmp(&cached->entry, entry, sizeof(*entry)) == 0)
        return false;
    else if (cached->updated)
        *lapse = "an update but no SYNC";
    *cached = (struct sdxi_cached_key){*entry, index, true, false};
    return true;
}

#define KEY_CHANGED                                                        \
    "Key %u changed after its first use, with %s: the function may still " \
    "use the old entry"

void sdxi_strict_key(struct sdxi_cxt *cxt, unsigned int index,
                     const struct sdxi_key_ent *entry)
{
    const char *lapse = "no AKEY_UPD and SYNC";

    if (!cache_key(sdxi_strict_of(cxt), index, entry, cxt->job.offset, &lapse))
        return;
    if (lapse)
        sdxi_warn(cxt, true, "A" KEY_CHANGED, index, lapse);
    sdxi_strict_reserved(cxt, SDXI_ERRV_DSC_AKEY, entry);
}

/* A function's RKeys are kept as its porter's keys. */
static struct sdxi_strict *rkeys_of(const struct sdxi_fn *fn)
{
    return &fn->strict[fn->config.contexts];
}

void sdxi_strict_rkey(struct sdxi_fn *target, unsigned int index,
                      const struct sdxi_key_ent *entry, bool under_way)
{
    const char *lapse = "no RKEY_UPD and SYNC";

    if (cache_key(rkeys_of(target), index, entry, under_way, &lapse) && lapse)
        sdxi_report(target, "strict: R" KEY_CHANGED, index, lapse);
}

void sdxi_strict_forget_rkeys(struct sdxi_fn *fn)
{
    memset(rkeys_of(fn)->keys, 0, sizeof(rkeys_of(fn)->keys));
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

static void start_one(struct sdxi_cxt *admin, struct sdxi_fn *fn, uint32_t id)
{
    if (id <= sdxi_max_cxt(fn))
        fn->strict[id].named = true;
    else
        sdxi_warn(admin, true,
                  "it does nothing: context %" PRIu32
                  " is past MMIO_CTL2.max_cxt",
                  id);
}

/* An admin operation begins. */
void sdxi_strict_admin(struct sdxi_cxt *admin, struct sdxi_fn *subject,
                       enum sdxi_op op)
{
    const struct sdxi_desc *desc = &admin->job.desc;
    /* The level of an update, or the filter of a SYNC. */
    unsigned int kind = SDXI_GET(SDXI_ADMIN_FLT, sdxi_from_le(32, desc->param));
    struct sdxi_span cxts = {sdxi_from_le(16, desc->cxt_start),
                             sdxi_from_le(16, desc->cxt_end)};
    struct sdxi_span keys = {0, UINT16_MAX};

    if (op == SDXI_OP_FN_UPD || (op == SDXI_OP_SYNC && kind == SDXI_SYNC_FN))
        cxts = (struct sdxi_span){0, UINT16_MAX};
    if (op == SDXI_OP_AKEY_UPD || op == SDXI_OP_RKEY_UPD)
        keys = (struct sdxi_span){sdxi_from_le(16, desc->key_start),
                                  sdxi_from_le(16, desc->key_end)};
    if (op == SDXI_OP_CXT_START_NM && cxts.first == cxts.last)
        start_one(admin, subject, cxts.first);
    if (op == SDXI_OP_RKEY_UPD || op == SDXI_OP_FN_UPD)
        update_keys(rkeys_of(subject), keys);
    if (op == SDXI_OP_SYNC && kind >= SDXI_SYNC_RKEY)
        synchronize(rkeys_of(subject));

    for (uint32_t id = cxts.first;
         id <= cxts.last && id < subject->config.contexts; id++) {
        admin->fn->budget -= SDXI_VISIT_COST;
        if (subject->cxts[id].phase == SDXI_PHASE_OFF)
            continue;
        if (op == SDXI_OP_AKEY_UPD || op == SDXI_OP_FN_UPD ||
            (op == SDXI_OP_CXT_UPD && kind != SDXI_UPD_CTL))
            update_keys(&subject->strict[id], keys);
        else if (op == SDXI_OP_SYNC && kind != SDXI_SYNC_STOP &&
                 kind != SDXI_SYNC_RKEY)
            synchronize(&subject->strict[id]);
    }
}
