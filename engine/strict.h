/* SPDX-License-Identifier: MIT */
/*
 * Strict mode reports what works here by luck, and changes nothing. Call these
 * only if fn->strict is set. Those that look at memory ignore any setback.
 */
#ifndef SDXI_STRICT_H
#define SDXI_STRICT_H

#include "internal.h"

/* How much of each context is watched. */
#define SDXI_STRICT_KEYS  16
#define SDXI_STRICT_SLOTS 256

/* A key as a function with a cache would still hold it. */
struct sdxi_cached_key {
    struct sdxi_key_ent entry;
    uint16_t index;
    bool valid;
    bool updated; /* an update was sent, but no SYNC yet */
};

/* What strict mode remembers of a context. */
struct sdxi_strict {
    bool has_run;
    bool named;    /* a start in progress names this context alone */
    bool idle;     /* it found nothing to do, and has not been rung since */
    bool unsynced; /* an update changed its layout, but no SYNC came yet */
    bool stale;    /* a change without an update has been reported */
    struct sdxi_cached_key keys[SDXI_STRICT_KEYS];

    /* Digests of the valid descriptors that wait in the ring. 0: none. */
    uint64_t watched_end;
    uint32_t slots[SDXI_STRICT_SLOTS];
};

static inline struct sdxi_strict *sdxi_strict_of(const struct sdxi_cxt *cxt)
{
    return &cxt->fn->strict[cxt->id];
}

/* strict-fields.c */
void sdxi_strict_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                          uint64_t value);
void sdxi_strict_reserved(struct sdxi_cxt *cxt, enum sdxi_err_step object,
                          const void *copy);
void sdxi_strict_overlap(struct sdxi_cxt *cxt, const struct sdxi_ref *a,
                         uint64_t a_size, const struct sdxi_ref *b,
                         uint64_t b_size);
void sdxi_strict_buffer(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                        uint64_t size);

/* strict-caches.c */
void sdxi_strict_skipped(struct sdxi_cxt *cxt, enum sdxi_walk reached,
                         enum sdxi_cxt_state state);
void sdxi_strict_load(struct sdxi_cxt *cxt, const struct sdxi_layout *layout);
void sdxi_strict_layout(struct sdxi_cxt *cxt);
void sdxi_strict_key(struct sdxi_cxt *cxt, unsigned int index,
                     const struct sdxi_key_ent *entry);
void sdxi_strict_rkey(struct sdxi_fn *target, unsigned int index,
                      const struct sdxi_key_ent *entry, bool under_way);
void sdxi_strict_forget_rkeys(struct sdxi_fn *fn);
void sdxi_strict_admin(struct sdxi_cxt *admin, struct sdxi_fn *subject,
                       enum sdxi_op op);

/* strict-ring.c */
void sdxi_strict_rung(struct sdxi_cxt *cxt);
void sdxi_strict_fetched(struct sdxi_cxt *cxt);
void sdxi_strict_advancing(struct sdxi_cxt *cxt);
void sdxi_strict_stopping(struct sdxi_cxt *cxt);

#endif
