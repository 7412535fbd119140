/* SPDX-License-Identifier: MIT */
/*
 * What the checks remember of the life of a function and of its contexts: what
 * software has asked for, what it has seen, and what the function may cache.
 */
#ifndef SDXI_DEBUG_CHECK_LIFECYCLE_H
#define SDXI_DEBUG_CHECK_LIFECYCLE_H

#include "../../core/hooks.h"
#include "finding.h"

/* How many keys of each table are watched. Key n has place n modulo this. */
#define SDXI_WATCHED_KEYS 64

/* Keys as a function with a cache would still hold them. */
struct sdxi_key_cache {
    uint64_t held;    /* a bit for each place that has a key */
    uint64_t updated; /* an update has named that key, but no SYNC came yet */
    uint16_t indexes[SDXI_WATCHED_KEYS];
    /* A key that queued work names, but has not used yet, has the digest 0. */
    uint32_t digests[SDXI_WATCHED_KEYS];
};

/* A use of a changed AKey, which is a mistake unless its update is coming. */
struct sdxi_stale_use {
    bool pending, wiped;
    uint16_t key;
    struct sdxi_subject subject;
};

/* How far software has come in taking a context's memory back. */
enum sdxi_release {
    SDXI_RELEASED,        /* the function holds nothing of the context */
    SDXI_AWAITS_UPDATE,   /* it has run, and no CXT_UPD followed its stop */
    SDXI_AWAITS_SYNC,     /* that CXT_UPD came, but not its SYNC */
    SDXI_UPDATED_TOO_SOON /* both came, but its entries were still valid */
};

struct sdxi_cxt_life {
    uint64_t activation;    /* the one in which it last ran, or 0 */
    uint64_t doorbell_site; /* of the last that found it not running */
    uint64_t stop_site;     /* of its last CXT_STOP or CXT_UPD while stopped */
    enum sdxi_release release;
    unsigned int doorbells; /* since it was started */
    uint8_t update_level;   /* of the last CXT_UPD that named it */
    bool update_open;       /* that CXT_UPD has had no SYNC yet */
    bool valid_at_update;   /* that CXT_UPD found its entries valid */
    bool has_pasid;       /* as its level-1 entry said when it was last read */
    bool rung_while_off;  /* a doorbell waits for it to be loaded */
    bool started_alone;   /* a start in progress names it and no other */
    bool unsynced;        /* an update changed its layout, with no SYNC yet */
    bool change_reported; /* its tables changed without an update */
    struct sdxi_stale_use stale_use;
    struct sdxi_key_cache akeys;
};

/* The updates or stops of one kind that wait for their SYNC. */
struct sdxi_unsynced {
    bool any;
    struct sdxi_span cxts; /* this covers all of them */
};

/* What software has asked of the function, and has yet to see in MMIO_STS0. */
enum sdxi_awaited {
    SDXI_AWAITS_NOTHING,
    SDXI_AWAITS_ACTIVE,
    SDXI_AWAITS_STOP,
    SDXI_AWAITS_IN_VAIN, /* it asked a stopped function for a hard stop */
};

struct sdxi_fn_life {
    struct sdxi_feature feature;
    uint64_t activation; /* counts activations and loads, from 1 */
    uint64_t reset_at;   /* that count at the last reset or function error */

    enum sdxi_awaited awaited;
    uint64_t request_site;
    unsigned int polls;  /* reads of MMIO_STS0 since that request */
    bool has_table;      /* MMIO_CXT_L2 was written since the last reset */
    bool table_is_new;   /* it was also written since the last activation */
    bool admin_was_idle; /* when the stop was requested */

    bool no_dma, no_msix;
    bool msix_withdrawn; /* MSI-X went off while the function ran */
    uint64_t msix_site;
    /* The function runs on, but whoever built its tables has let go of it. */
    bool abandoned;

    uint64_t admin_site;  /* of the last admin operation */
    enum sdxi_op last_op; /* that operation, if it needs a SYNC, or else 0 */
    struct sdxi_unsynced unsynced[SDXI_SYNC_FN + 1]; /* by filter */
    struct sdxi_key_cache rkeys;
    struct sdxi_cxt_life cxts[];
};

static inline struct sdxi_fn_life *sdxi_life_of(struct sdxi_feature *self)
{
    return SDXI_CONTAINER_OF(self, struct sdxi_fn_life, feature);
}

static inline struct sdxi_cxt_life *sdxi_cxt_life_of(struct sdxi_feature *self,
                                                     const struct sdxi_cxt *cxt)
{
    return &sdxi_life_of(self)->cxts[cxt->id];
}

/*
 * A context with a PASID is taken to be a process's. Its driver can neither
 * trust its CXT_STS, nor keep it from ringing or from using a key at any time.
 */
static inline bool sdxi_cxt_is_a_process(const struct sdxi_cxt *cxt)
{
    return cxt->layout.pasid != SDXI_NO_PASID;
}

/* lifecycle.c */

/* Adds these checks to a function as a feature. Returns NULL without memory. */
struct sdxi_fn_life *sdxi_lifecycle_attach(struct sdxi_fn *fn);
/* Forgets all that happened before a state was loaded. */
void sdxi_lifecycle_restart(struct sdxi_fn_life *life);

/* function-life.c: the function's states, and its PCI side. */

void sdxi_check_state_request(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value);
void sdxi_watch_state_read(struct sdxi_feature *self, struct sdxi_fn *fn);
void sdxi_watch_fn_state(struct sdxi_feature *self, struct sdxi_fn *fn);
void sdxi_watch_pci_reset(struct sdxi_feature *self, struct sdxi_fn *fn);
void sdxi_check_doorbell_state(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_check_interrupt(struct sdxi_feature *self, unsigned int vector);
void sdxi_restart_fn_life(struct sdxi_feature *self);

/* context-life.c: starts, stops, and tables that change. */

/* Names a context, and the doorbell, operation or stop that it is serving. */
struct sdxi_subject sdxi_about_request(struct sdxi_feature *self,
                                       const struct sdxi_cxt *cxt);
/* Whether the context has run since the last reset or function error. */
bool sdxi_cxt_has_run(struct sdxi_feature *self, const struct sdxi_cxt *cxt);
void sdxi_check_load_skipped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             enum sdxi_walk reached, enum sdxi_cxt_state state);
void sdxi_check_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_layout *layout);
void sdxi_check_tables_at_doorbell(struct sdxi_feature *self,
                                   struct sdxi_cxt *cxt);
void sdxi_check_stopping(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_watch_cxt_update(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                           struct sdxi_cxt_job *job);
void sdxi_watch_cxt_sync(struct sdxi_feature *self, struct sdxi_cxt *cxt);

/* keys.c: keys that change without an update and a SYNC. */

void sdxi_check_akey(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                     unsigned int index, const struct sdxi_key_ent *key);
void sdxi_watch_invalid_akey(struct sdxi_feature *self,
                             struct sdxi_cxt_job *job, unsigned int index);
void sdxi_watch_queued_akeys(struct sdxi_cxt *cxt,
                             const struct sdxi_desc *desc);
void sdxi_watch_akeys_at_stop(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                              uint64_t site);
void sdxi_check_stale_use(struct sdxi_feature *self, struct sdxi_cxt *cxt);
void sdxi_check_rkey(struct sdxi_feature *self, unsigned int index,
                     const struct sdxi_key_ent *key, bool resuming);
void sdxi_akeys_update(struct sdxi_cxt_life *life, struct sdxi_span keys);
void sdxi_key_cache_update(struct sdxi_key_cache *cache, struct sdxi_span keys);

static inline void sdxi_key_cache_sync(struct sdxi_key_cache *cache)
{
    cache->held &= ~cache->updated;
    cache->updated = 0;
}

static inline void sdxi_key_cache_clear(struct sdxi_key_cache *cache)
{
    cache->held = cache->updated = 0;
}

/* admin.c: admin operations, and the SYNC that belongs to each. */

void sdxi_check_admin(struct sdxi_feature *self, struct sdxi_cxt_job *job);

#endif
