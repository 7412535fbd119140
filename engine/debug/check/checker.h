/* SPDX-License-Identifier: MIT */
/* What the checks share: their names, their memory, and their hooks. */
#ifndef SDXI_DEBUG_CHECK_CHECKER_H
#define SDXI_DEBUG_CHECK_CHECKER_H

#include "../../core/hooks.h"
#include "../../core/job.h"
#include "../../core/memory.h"

/* The name of each check, which its findings carry. Names do not change. */
#define SDXI_CHECK_RESERVED_BIT    "reserved-bit"
#define SDXI_CHECK_OVERLAP         "buffers-overlap"
#define SDXI_CHECK_REGISTER_TIMING "register-timing"
#define SDXI_CHECK_NO_EFFECT       "no-effect"
#define SDXI_CHECK_TABLES_CHANGED  "tables-changed"
#define SDXI_CHECK_KEY_CHANGED     "key-changed"
#define SDXI_CHECK_SLOT_REWRITTEN  "slot-rewritten"
#define SDXI_CHECK_NEVER_RUNG      "never-rung"

/* How much of each context is watched. */
#define SDXI_WATCHED_KEYS  16
#define SDXI_WATCHED_SLOTS 256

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
    bool idle;         /* it found nothing to do, and has not been rung since */
    bool unsynced;     /* an update changed its layout, but no SYNC came yet */
    bool change_reported; /* its tables changed without an update */
    struct sdxi_key_cache akeys;

    /* Digests of the valid descriptors that wait in the ring, or 0. */
    uint64_t watched_end;
    uint32_t slots[SDXI_WATCHED_SLOTS];
};

struct sdxi_checker {
    struct sdxi_feature feature;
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

/* Reports a finding about the function. The context and job may be NULL. */
void sdxi_finding(struct sdxi_fn *fn, const char *check,
                  const struct sdxi_cxt *cxt, const struct sdxi_cxt_job *job,
                  const char *fmt, ...) SDXI_PRINTF(5);

#define sdxi_cxt_finding(cxt, check, ...) \
    sdxi_finding((cxt)->task.fn, check, cxt, NULL, __VA_ARGS__)
#define sdxi_job_finding(job, check, ...) \
    sdxi_finding(sdxi_job_fn(job), check, (job)->cxt, job, __VA_ARGS__)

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

/* ring.c: the ring protocol. */

void sdxi_watch_idle(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_watch_published(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_check_slot_read(struct sdxi_feature *self, struct sdxi_cxt_job *job);
void sdxi_check_slot_at_advance(struct sdxi_feature *self,
                                struct sdxi_cxt_job *job);
void sdxi_check_all_rung(struct sdxi_feature *self, struct sdxi_cxt *cxt);

#endif
