/* SPDX-License-Identifier: MIT */
/* What the checks share: their memory and their hooks. */
#ifndef SDXI_DEBUG_CHECK_CHECKER_H
#define SDXI_DEBUG_CHECK_CHECKER_H

#include "../../core/hooks.h"
#include "../../core/job.h"
#include "../../core/memory.h"
#include "finding.h"

/* How much of each context is watched. */
#define SDXI_WATCHED_KEYS 16

/* A key as a function with a cache would still hold it. */
struct sdxi_cached_key {
    struct sdxi_key_ent entry;
    uint16_t index;
    bool valid;
    bool updated; /* an update was sent, but no SYNC yet */
};

struct sdxi_key_cache {
    struct sdxi_cached_key keys[SDXI_WATCHED_KEYS];
};

/* What the checks remember of a context. */
struct sdxi_cxt_watch {
    bool has_run;
    bool
        started_alone; /* a start in progress names this context and no other */
    bool unsynced;     /* an update changed its layout, but no SYNC came yet */
    bool change_reported; /* its tables changed without an update */
    struct sdxi_key_cache akeys;
};

struct sdxi_checker {
    struct sdxi_feature feature;
    struct sdxi_tally tally;
    struct sdxi_key_cache rkeys;
    struct sdxi_cxt_watch cxts[];
};

static inline struct sdxi_checker *sdxi_checker_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct sdxi_checker, feature);
}

static inline struct sdxi_cxt_watch *sdxi_watch_of(struct sdxi_feature *feature,
                                                   const struct sdxi_cxt *cxt)
{
    return &sdxi_checker_of(feature)->cxts[cxt->id];
}

/* check.c */

/* Returns the function's checker, or NULL if strict mode is off. */
struct sdxi_checker *sdxi_checker_find(const struct sdxi_fn *fn);

/* fields.c: mistakes that one register or structure shows by itself. */

void sdxi_check_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                         uint64_t value);
void sdxi_check_table_bits(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                           const struct sdxi_cxt_entries *entries);
void sdxi_check_akey_bits(struct sdxi_cxt_job *job,
                          const struct sdxi_key_ent *key);
void sdxi_check_descriptor_bits(struct sdxi_cxt_job *job);
void sdxi_check_overlaps(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         const struct sdxi_ref *first, uint64_t first_size,
                         const struct sdxi_ref *second, uint64_t second_size);

/* caches.c: tables and keys that change without an update and a SYNC. */

void sdxi_check_load_skipped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             enum sdxi_walk reached, enum sdxi_cxt_state state);
void sdxi_watch_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_layout *layout);
void sdxi_check_tables_unchanged(struct sdxi_feature *self,
                                 struct sdxi_cxt *cxt);
void sdxi_check_update_synced(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_check_akey(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                     unsigned int index, const struct sdxi_key_ent *key);
void sdxi_check_rkey(struct sdxi_feature *self, unsigned int index,
                     const struct sdxi_key_ent *key, bool resuming);
void sdxi_watch_admin(struct sdxi_feature *self, struct sdxi_cxt_job *job);

#endif
