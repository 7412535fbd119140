/* SPDX-License-Identifier: MIT */
/*
 * What the files of worst-case share. All of this state may be forgotten at any
 * time, which only ends a pause or empties a cache, and so none of it is saved.
 */
#ifndef SDXI_DEBUG_WORST_CASE_FREEDOMS_H
#define SDXI_DEBUG_WORST_CASE_FREEDOMS_H

#include "../../core/hooks.h"
#include "../../core/job.h"

#define SDXI_WORST_MSEC 1000000ULL

/* The AKeys of all contexts and the RKeys share this many places. */
#define SDXI_WORST_KEYS 1024

struct sdxi_worst_key {
    struct sdxi_key_ent entry;
    uint32_t cxt; /* SDXI_NO_CXT for an RKey */
    uint16_t index;
    uint8_t filters; /* a bit for each filter of a SYNC that would drop it */
};

/* A wave lasts from when a context takes a job until it has none again. */
struct sdxi_worst_cxt {
    uint64_t waves;       /* since the context started */
    uint64_t pause_ns;    /* the length of this wave's pauses, or 0 */
    uint64_t paused_to;   /* until this time it does nothing */
    uint64_t gathers_to;  /* until this time it waits for more descriptors */
    uint64_t last_busy;   /* when it last had a doorbell or a descriptor */
    uint64_t halts_at;    /* when its stop or its error shows, or 0 */
    bool ring_is_held;    /* the next descriptor is there, but may not start */
    bool draining;        /* it takes no more in this wave */
    bool pauses_at_end;   /* it pauses when the current job has completed */
    bool saw_invalid;     /* the next slot was not valid at the last look */
    bool start_lacked_dv; /* the start that is under way is no doorbell */
};

struct sdxi_worst {
    struct sdxi_feature feature;
    struct sdxi_task timer; /* it ends the function's passing states */
    uint64_t leaves_at;     /* when the present one of those may end */
    uint64_t state_changes;

    uint64_t keys_held[SDXI_WORST_KEYS / 64]; /* a bit for each place */

    /* These are allocated when worst-case is first turned on. */
    struct sdxi_worst_cxt *cxts;
    struct sdxi_worst_key *keys;
};

static inline struct sdxi_worst *sdxi_worst_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct sdxi_worst, feature);
}

/* The things that are decided by lot. Each has a series of its own. */
enum sdxi_lot {
    SDXI_LOT_PAUSE,
    SDXI_LOT_STUBBORN,
    SDXI_LOT_LATE,
    SDXI_LOT_POLL,
    SDXI_LOT_VICTIM,
    SDXI_LOT_STATE,
};

/* A lot depends only on the seed and on the work, and never on the time. */
static inline uint64_t sdxi_worst_lot(const struct sdxi_fn *fn,
                                      enum sdxi_lot lot, uint32_t cxt,
                                      uint64_t number)
{
    uint64_t series = sdxi_hash(fn->config.worst_case_seed, lot);

    return sdxi_hash(sdxi_hash(series, cxt), number);
}

/* worst-case.c */
struct sdxi_worst_cxt *sdxi_worst_cxt_of(const struct sdxi_cxt *cxt);

/* Answers SDXI_WAIT, and sets the context's timer, until this time has come. */
enum sdxi_status sdxi_worst_pause_until(struct sdxi_cxt *cxt, uint64_t when);

/* order.c */
extern const struct sdxi_order sdxi_worst_order;

/* caches.c */
void sdxi_worst_replace_akey(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             unsigned int index, struct sdxi_key_ent *key);
void sdxi_worst_replace_rkey(struct sdxi_feature *self, unsigned int index,
                             struct sdxi_key_ent *key);
/* Drops a context's AKeys, or with SDXI_NO_CXT the RKeys. */
void sdxi_worst_drop_keys(struct sdxi_worst *worst, uint32_t cxt);
void sdxi_worst_update_keys(struct sdxi_worst *worst, struct sdxi_cxt_job *job);
enum sdxi_status sdxi_worst_defer_update(struct sdxi_feature *self,
                                         struct sdxi_cxt *cxt);
void sdxi_worst_post_updates(struct sdxi_fn *fn, struct sdxi_span cxts);
enum sdxi_status sdxi_worst_update_before_sync(struct sdxi_cxt_job *job);

/* transitions.c */
void sdxi_worst_timer_init(struct sdxi_worst *worst);
void sdxi_worst_timer_restart(struct sdxi_worst *worst);
void sdxi_worst_begin_state(struct sdxi_worst *worst);
enum sdxi_status sdxi_worst_may_leave_state(struct sdxi_feature *self,
                                            struct sdxi_fn *fn);
enum sdxi_status sdxi_worst_may_halt(struct sdxi_feature *self,
                                     struct sdxi_cxt *cxt);

#endif
