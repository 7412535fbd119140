/* SPDX-License-Identifier: MIT */
/*
 * Checks of keys. A function may cache a valid key from its first use until an
 * update and then a SYNC have completed.
 */
#include "../../core/keys.h"
#include "../../core/operation.h"
#include "checker.h"

static uint64_t place_bit(unsigned int index)
{
    return SDXI_BIT(index % SDXI_WATCHED_KEYS);
}

static bool holds(const struct sdxi_key_cache *cache, unsigned int index)
{
    return cache->held & place_bit(index) &&
           cache->indexes[index % SDXI_WATCHED_KEYS] == index;
}

static void hold(struct sdxi_key_cache *cache, unsigned int index,
                 uint32_t digest)
{
    cache->held |= place_bit(index);
    cache->updated &= ~place_bit(index);
    cache->indexes[index % SDXI_WATCHED_KEYS] = index;
    cache->digests[index % SDXI_WATCHED_KEYS] = digest;
}

static uint32_t digest(const struct sdxi_key_ent *key)
{
    uint64_t words[2];

    memcpy(words, key, sizeof(words));
    return sdxi_hash(sdxi_hash(0, words[0]), words[1]) | 1;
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
    unsigned int place = index % SDXI_WATCHED_KEYS;
    uint32_t now = digest(key);
    enum key_age age = KEY_NEW;

    if (holds(cache, index) && cache->digests[place]) {
        /* A change may overtake work that is under way. */
        if (resuming || cache->digests[place] == now)
            return KEY_KNOWN;
        age = cache->updated & place_bit(index) ? KEY_CHANGED_WITHOUT_SYNC
                                                : KEY_CHANGED_WITHOUT_UPDATE;
    }
    hold(cache, index, now);
    return age;
}

void sdxi_key_cache_update(struct sdxi_key_cache *cache, struct sdxi_span keys)
{
    for (uint64_t held = cache->held; held; held &= held - 1)
        if (sdxi_span_has(keys, cache->indexes[__builtin_ctzll(held)]))
            cache->updated |= held & -held;
}

void sdxi_akeys_update(struct sdxi_cxt_life *life, struct sdxi_span keys)
{
    sdxi_key_cache_update(&life->akeys, keys);
    if (sdxi_span_has(keys, life->stale_use.key))
        life->stale_use.pending = false;
}

static void note_stale_use(struct sdxi_cxt_life *life, unsigned int index,
                           bool wiped, struct sdxi_subject subject)
{
    if (!life->stale_use.pending)
        life->stale_use = (struct sdxi_stale_use){true, wiped, index, subject};
}

/* The context is being stopped, so an update that has not come never will. */
void sdxi_check_stale_use(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_stale_use *use = &sdxi_cxt_life_of(self, cxt)->stale_use;

    if (!use->pending)
        return;
    use->pending = false;
    if (use->wiped)
        sdxi_finding(self->fn, SDXI_CHECK_KEY_WIPED, use->subject,
                     "AKey %u was made invalid while the context had work "
                     "queued, with no AKEY_UPD",
                     use->key);
    else
        sdxi_finding(self->fn, SDXI_CHECK_KEY_CHANGED, use->subject,
                     "AKey %u changed after its first use, with no AKEY_UPD "
                     "and SYNC: the function may still use the old entry",
                     use->key);
}

void sdxi_check_akey(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                     unsigned int index, const struct sdxi_key_ent *key)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, job->cxt);
    enum key_age age = cache_key(&life->akeys, index, key, job->offset);
    /* A process can use a key while its driver is changing it. */
    bool may_race = sdxi_cxt_is_a_process(job->cxt);

    if (age == KEY_KNOWN)
        return;
    if (age == KEY_CHANGED_WITHOUT_UPDATE) {
        note_stale_use(life, index, false, sdxi_about_job(job));
        if (!may_race)
            sdxi_check_stale_use(self, job->cxt);
    } else if (age == KEY_CHANGED_WITHOUT_SYNC && !may_race) {
        sdxi_job_finding(job, SDXI_CHECK_UPDATE_NOT_SYNCED,
                         "AKey %u changed, and its update had no SYNC: the "
                         "function may still use the old entry",
                         index);
    }
    sdxi_check_akey_fields(job, key);
}

static bool peek_akey(struct sdxi_cxt *cxt, unsigned int index,
                      struct sdxi_key_ent *key)
{
    return sdxi_mem_peek(
        &cxt->task,
        SDXI_REF(NULL, cxt->layout.akeys + index * sizeof(*key),
                 sdxi_fn_pasid(cxt->task.fn), SDXI_ERRV_DSC_AKEY),
        key, sizeof(*key));
}

static void note_needed(struct sdxi_key_cache *cache, struct sdxi_cxt *cxt,
                        unsigned int index)
{
    struct sdxi_key_ent key;

    if (!(cache->held & place_bit(index)) &&
        index < SDXI_KEY_ENTRIES(cxt->layout.akey_sz) &&
        peek_akey(cxt, index, &key) && sdxi_key_is_valid(&key))
        hold(cache, index, 0);
}

/* Queued work needs its keys, whether or not the function has come to it. */
void sdxi_watch_queued_akeys(struct sdxi_cxt *cxt, const struct sdxi_desc *desc)
{
    struct sdxi_fn *fn = cxt->task.fn;
    enum sdxi_op code = sdxi_desc_op(desc);
    const struct sdxi_op_def *op = sdxi_op_find(fn->op_groups, code);
    struct sdxi_key_cache *cache;

    if (!op || cxt->phase != SDXI_PHASE_RUNNING || sdxi_cxt_is_a_process(cxt))
        return;
    cache = &sdxi_checker_find(fn)->life->cxts[cxt->id].akeys;
    if (op->buffers || code == SDXI_OP_INTR)
        note_needed(cache, cxt, sdxi_from_le(16, desc->akey0));
    if (op->buffers > 1)
        note_needed(cache, cxt, sdxi_from_le(16, desc->akey1));
}

/* A key is revoked by making it invalid first, and sending its update then. */
static void note_wiped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                       unsigned int index, struct sdxi_subject subject)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (!sdxi_cxt_is_a_process(cxt) && holds(&life->akeys, index) &&
        !(life->akeys.updated & place_bit(index)))
        note_stale_use(life, index, true, subject);
}

void sdxi_watch_invalid_akey(struct sdxi_feature *self,
                             struct sdxi_cxt_job *job, unsigned int index)
{
    note_wiped(self, job->cxt, index, sdxi_about_job(job));
}

void sdxi_watch_akeys_at_stop(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                              uint64_t site)
{
    const struct sdxi_key_cache *cache = &sdxi_cxt_life_of(self, cxt)->akeys;
    struct sdxi_key_ent key;

    if (!cxt->first_job && cxt->read_index == cxt->write_index)
        return;
    for (uint64_t held = cache->held; held; held &= held - 1) {
        unsigned int index = cache->indexes[__builtin_ctzll(held)];

        if (peek_akey(cxt, index, &key) && !sdxi_key_is_valid(&key))
            note_wiped(self, cxt, index, sdxi_about_cxt(cxt->id, site));
    }
}

void sdxi_check_rkey(struct sdxi_feature *self, unsigned int index,
                     const struct sdxi_key_ent *key, bool resuming)
{
    enum key_age age =
        cache_key(&sdxi_life_of(self)->rkeys, index, key, resuming);

    if (age >= KEY_CHANGED_WITHOUT_UPDATE)
        sdxi_finding(self->fn, SDXI_CHECK_RKEY_CHANGED,
                     sdxi_about_fn(SDXI_NO_SITE),
                     "RKey %u changed after its first use, with %s: the "
                     "function may still use the old entry",
                     index,
                     age == KEY_CHANGED_WITHOUT_SYNC ? "an update but no SYNC"
                                                     : "no RKEY_UPD and SYNC");
}
