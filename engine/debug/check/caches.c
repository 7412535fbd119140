/* SPDX-License-Identifier: MIT */
/*
 * Checks of tables and keys. A function may cache any of them from its first
 * use until an update and then a SYNC have completed.
 */
#include "../../core/names.h"
#include "checker.h"

static bool same_layout(const struct sdxi_layout *a,
                        const struct sdxi_layout *b)
{
    return a->ring == b->ring && a->ring_entries == b->ring_entries &&
           a->sts == b->sts && a->write_index == b->write_index &&
           a->akeys == b->akeys && a->akey_sz == b->akey_sz &&
           a->pasid == b->pasid && a->op_groups == b->op_groups &&
           a->max_buffer == b->max_buffer;
}

void sdxi_check_load_skipped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             enum sdxi_walk reached, enum sdxi_cxt_state state)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, cxt);
    const char *what = watch->started_alone ? "CXT_START_NM" : "the doorbell";

    /* A doorbell can lose a race with a stop through nobody's fault. */
    if (!watch->started_alone && (!cxt->rung || watch->has_run))
        return;
    watch->started_alone = false;
    if (reached == SDXI_WALK_FOUND)
        sdxi_cxt_finding(cxt, SDXI_CHECK_NO_EFFECT,
                         "%s does nothing: CXT_STS.state is %s", what,
                         sdxi_cxt_state_name(state));
    else
        sdxi_cxt_finding(cxt, SDXI_CHECK_NO_EFFECT,
                         "%s does nothing: %s is not valid (vl = 0)", what,
                         sdxi_step_object(SDXI_ERRV_CXT_L2 + reached));
}

void sdxi_watch_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_layout *layout)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, cxt);

    if (cxt->phase == SDXI_PHASE_OFF) {
        *watch = (struct sdxi_cxt_watch){.has_run = true};
    } else if (!same_layout(layout, &cxt->layout)) {
        watch->unsynced = cxt->requests & SDXI_REQ_UPDATE;
    }
    watch->started_alone = false;
    watch->change_reported = false;
}

void sdxi_check_tables_unchanged(struct sdxi_feature *self,
                                 struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, cxt);
    struct sdxi_layout layout;
    enum sdxi_walk reached;
    enum sdxi_status status;

    self->fn->turn.peeking = true;
    status = sdxi_tables_walk(cxt, &layout, &reached);
    self->fn->turn.peeking = false;
    if (status || watch->change_reported ||
        (reached == SDXI_WALK_FOUND && same_layout(&layout, &cxt->layout)))
        return;
    watch->change_reported = true;
    sdxi_cxt_finding(
        cxt, SDXI_CHECK_TABLES_CHANGED,
        "its table entries or CXT_CTL %s while it runs, with no CXT_UPD "
        "and SYNC: the function still uses the old ones",
        reached == SDXI_WALK_FOUND ? "changed" : "became invalid");
}

void sdxi_check_update_synced(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, cxt);

    if (watch->unsynced)
        sdxi_cxt_finding(
            cxt, SDXI_CHECK_TABLES_CHANGED,
            "rung after a CXT_UPD with no SYNC: the function may still "
            "use its old table entries");
    watch->unsynced = false;
}

/* How a key that is about to be used compares with the cache. */
enum key_age {
    KEY_KNOWN,
    KEY_NEW,
    KEY_CHANGED_WITHOUT_UPDATE,
    KEY_CHANGED_WITHOUT_SYNC,
};

static enum key_age cache_key(struct sdxi_key_cache *cache, unsigned int index,
                              const struct sdxi_key_ent *key, bool resuming)
{
    struct sdxi_cached_key *cached = &cache->keys[index % SDXI_WATCHED_KEYS];
    enum key_age age = KEY_NEW;

    if (cached->valid && cached->index == index) {
        /* A change may overtake work that is under way. */
        if (resuming || memcmp(&cached->entry, key, sizeof(*key)) == 0)
            return KEY_KNOWN;
        age = cached->updated ? KEY_CHANGED_WITHOUT_SYNC
                              : KEY_CHANGED_WITHOUT_UPDATE;
    }
    *cached = (struct sdxi_cached_key){*key, index, true, false};
    return age;
}

#define KEY_CHANGED                                                        \
    "Key %u changed after its first use, with %s: the function may still " \
    "use the old entry"
#define NO_SYNC "an update but no SYNC"

void sdxi_check_akey(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                     unsigned int index, const struct sdxi_key_ent *key)
{
    enum key_age age = cache_key(&sdxi_watch_of(self, job->cxt)->akeys, index,
                                 key, job->offset);

    if (age >= KEY_CHANGED_WITHOUT_UPDATE)
        sdxi_job_finding(
            job, SDXI_CHECK_KEY_CHANGED, "A" KEY_CHANGED, index,
            age == KEY_CHANGED_WITHOUT_SYNC ? NO_SYNC : "no AKEY_UPD and SYNC");
    if (age != KEY_KNOWN)
        sdxi_check_akey_bits(job, key);
}

void sdxi_check_rkey(struct sdxi_feature *self, unsigned int index,
                     const struct sdxi_key_ent *key, bool resuming)
{
    enum key_age age =
        cache_key(&sdxi_checker_of(self)->rkeys, index, key, resuming);

    if (age >= KEY_CHANGED_WITHOUT_UPDATE)
        sdxi_finding(self->fn, SDXI_CHECK_KEY_CHANGED,
                     sdxi_about_fn(SDXI_NO_SITE), "R" KEY_CHANGED, index,
                     age == KEY_CHANGED_WITHOUT_SYNC ? NO_SYNC
                                                     : "no RKEY_UPD and SYNC");
}

static void update_keys(struct sdxi_key_cache *cache, struct sdxi_span keys)
{
    for (size_t i = 0; i < SDXI_WATCHED_KEYS; i++)
        if (sdxi_span_has(keys, cache->keys[i].index))
            cache->keys[i].updated = true;
}

static void synchronize_keys(struct sdxi_key_cache *cache)
{
    for (size_t i = 0; i < SDXI_WATCHED_KEYS; i++)
        if (cache->keys[i].updated)
            cache->keys[i].valid = false;
}

static void watch_single_start(struct sdxi_feature *self,
                               struct sdxi_cxt_job *job, uint32_t id)
{
    if (id <= sdxi_fn_max_cxt(self->fn))
        sdxi_checker_of(self)->cxts[id].started_alone = true;
    else
        sdxi_job_finding(job, SDXI_CHECK_NO_EFFECT,
                         "it does nothing: context %" PRIu32
                         " is past MMIO_CTL2.max_cxt",
                         id);
}

void sdxi_watch_admin(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_checker *checker = sdxi_checker_of(self);
    const struct sdxi_desc *desc = &job->desc;
    enum sdxi_op op = sdxi_desc_op(desc);
    /* These bits hold the level of an update, or the filter of a SYNC. */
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
        watch_single_start(self, job, cxts.first);
    if (op == SDXI_OP_RKEY_UPD || op == SDXI_OP_FN_UPD)
        update_keys(&checker->rkeys, keys);
    if (op == SDXI_OP_SYNC && kind >= SDXI_SYNC_RKEY)
        synchronize_keys(&checker->rkeys);

    for (uint32_t id = cxts.first;
         id <= cxts.last && id < self->fn->config.contexts; id++) {
        struct sdxi_cxt_watch *watch = &checker->cxts[id];

        sdxi_job_fn(job)->turn.budget -= SDXI_VISIT_COST;
        if (self->fn->cxts[id].phase == SDXI_PHASE_OFF)
            continue;
        if (op == SDXI_OP_AKEY_UPD || op == SDXI_OP_FN_UPD ||
            (op == SDXI_OP_CXT_UPD && kind != SDXI_UPD_CTL)) {
            update_keys(&watch->akeys, keys);
        } else if (op == SDXI_OP_SYNC && kind != SDXI_SYNC_STOP &&
                   kind != SDXI_SYNC_RKEY) {
            watch->unsynced = false;
            synchronize_keys(&watch->akeys);
        }
    }
}
