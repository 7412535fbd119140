/* SPDX-License-Identifier: MIT */
/*
 * Caches that keep an entry for as long as SDXI allows: from its first use
 * until an update has named it, and a SYNC with that update's filter has come.
 */
#include "../../core/keys.h"
#include "../../core/peers.h"
#include "freedoms.h"

static const struct sdxi_span everything = {0, UINT32_MAX};

/* Returns the first place from this one on that has a key, or the end. */
static size_t next_held(const struct sdxi_worst *worst, size_t place)
{
    for (; place < SDXI_WORST_KEYS; place += 64 - place % 64) {
        uint64_t bits = worst->keys_held[place / 64] >> place % 64;

        if (bits)
            return place + __builtin_ctzll(bits);
    }
    return SDXI_WORST_KEYS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_HELD(place, worst)                                   \
    for (size_t place = next_held(worst, 0); place < SDXI_WORST_KEYS; \
         place = next_held(worst, place + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

static void drop_key(struct sdxi_worst *worst, size_t place)
{
    worst->keys_held[place / 64] &= ~SDXI_BIT(place % 64);
}

static void replace_key(struct sdxi_worst *worst, uint32_t cxt,
                        unsigned int index, struct sdxi_key_ent *key)
{
    /* The keys of one table never take each other's place until it is large. */
    size_t place = (sdxi_hash(0, cxt) + index) % SDXI_WORST_KEYS;
    struct sdxi_worst_key *cached = &worst->keys[place];
    uint64_t *held = &worst->keys_held[place / 64];

    if (*held & SDXI_BIT(place % 64) && cached->cxt == cxt &&
        cached->index == index) {
        *key = cached->entry;
    } else if (sdxi_key_is_valid(key)) {
        *cached =
            (struct sdxi_worst_key){.entry = *key, .cxt = cxt, .index = index};
        *held |= SDXI_BIT(place % 64);
    }
}

void sdxi_worst_replace_akey(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             unsigned int index, struct sdxi_key_ent *key)
{
    replace_key(sdxi_worst_of(self), cxt->id, index, key);
}

void sdxi_worst_replace_rkey(struct sdxi_feature *self, unsigned int index,
                             struct sdxi_key_ent *key)
{
    replace_key(sdxi_worst_of(self), SDXI_NO_CXT, index, key);
}

void sdxi_worst_drop_keys(struct sdxi_worst *worst, uint32_t cxt)
{
    FOR_EACH_HELD (place, worst)
        if (worst->keys[place].cxt == cxt)
            drop_key(worst, place);
}

/* These bits hold the level of an update, or the filter of a SYNC. */
static unsigned int level_or_filter(const struct sdxi_desc *desc)
{
    return SDXI_GET(SDXI_ADMIN_FLT, sdxi_from_le(32, desc->param));
}

static struct sdxi_span contexts_named(const struct sdxi_desc *desc)
{
    return (struct sdxi_span){sdxi_from_le(16, desc->cxt_start),
                              sdxi_from_le(16, desc->cxt_end)};
}

/* Returns the filter of an update, as a bit, if the update names the key. */
static unsigned int filter_of_update(const struct sdxi_desc *desc,
                                     const struct sdxi_worst_key *key)
{
    struct sdxi_span keys = {sdxi_from_le(16, desc->key_start),
                             sdxi_from_le(16, desc->key_end)};
    bool in_range = sdxi_span_has(keys, key->index);
    bool in_contexts = sdxi_span_has(contexts_named(desc), key->cxt);

    switch (sdxi_desc_op(desc)) {
    case SDXI_OP_FN_UPD:
        return SDXI_BIT(SDXI_SYNC_FN);
    case SDXI_OP_CXT_UPD:
        return (in_contexts && level_or_filter(desc) != SDXI_UPD_CTL)
               << SDXI_SYNC_CXT;
    case SDXI_OP_AKEY_UPD:
        return (in_contexts && in_range) << SDXI_SYNC_AKEY;
    case SDXI_OP_RKEY_UPD:
        return (key->cxt == SDXI_NO_CXT && in_range) << SDXI_SYNC_RKEY;
    default:
        return 0;
    }
}

/* Public drivers leave the key range of a SYNC empty, so it does not count. */
static bool sync_drops(const struct sdxi_desc *desc,
                       const struct sdxi_worst_key *key)
{
    unsigned int filter = level_or_filter(desc);

    if (filter == SDXI_SYNC_FN)
        return key->filters;
    return key->filters & SDXI_BIT(filter) &&
           (key->cxt == SDXI_NO_CXT ||
            sdxi_span_has(contexts_named(desc), key->cxt));
}

void sdxi_worst_update_keys(struct sdxi_worst *worst, struct sdxi_cxt_job *job)
{
    const struct sdxi_desc *desc = &job->desc;
    struct sdxi_fn *fn = worst->feature.fn;
    bool rkey_dropped = false;

    FOR_EACH_HELD (place, worst) {
        struct sdxi_worst_key *key = &worst->keys[place];

        if (sdxi_desc_op(desc) != SDXI_OP_SYNC) {
            key->filters |= filter_of_update(desc, key);
        } else if (sync_drops(desc, key)) {
            rkey_dropped |= key->cxt == SDXI_NO_CXT;
            drop_key(worst, place);
        }
    }
    /* A requester may have been given the old RKey since the update. */
    if (rkey_dropped)
        fn->peers->invalidate_rkeys(fn);
    sdxi_job_fn(job)->turn.budget -= SDXI_WORST_KEYS;
}

enum sdxi_status sdxi_worst_defer_update(struct sdxi_feature *self,
                                         struct sdxi_cxt *cxt)
{
    if (cxt->phase != SDXI_PHASE_RUNNING)
        return SDXI_DONE;
    cxt->update_deferred = true;
    return SDXI_WAIT;
}

void sdxi_worst_post_updates(struct sdxi_fn *fn, struct sdxi_span cxts)
{
    for (uint32_t id = cxts.first; id <= cxts.last && id < fn->config.contexts;
         id++) {
        if (fn->cxts[id].update_deferred)
            sdxi_cxt_request(&fn->cxts[id], SDXI_REQ_UPDATE);
        fn->cxts[id].update_deferred = false;
        fn->turn.budget -= SDXI_VISIT_COST;
    }
}

/* Holds a SYNC back until the contexts have served the updates that it ends. */
enum sdxi_status sdxi_worst_update_before_sync(struct sdxi_cxt_job *job)
{
    const struct sdxi_desc *desc = &job->desc;
    unsigned int filter = level_or_filter(desc);
    struct sdxi_fn *fn = sdxi_job_fn(job);

    if (sdxi_desc_op(desc) != SDXI_OP_SYNC || job->cxt->id != SDXI_ADMIN_CXT ||
        sdxi_from_le(32, desc->param) & SDXI_ADMIN_VF ||
        (filter != SDXI_SYNC_CXT && filter != SDXI_SYNC_FN))
        return SDXI_DONE;
    sdxi_worst_post_updates(fn, filter == SDXI_SYNC_FN ? everything
                                                       : contexts_named(desc));
    return fn->requested ? sdxi_task_wait(&job->cxt->task, SDXI_WAIT_CONTEXTS)
                         : SDXI_DONE;
}
