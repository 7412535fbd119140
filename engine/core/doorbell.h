/* SPDX-License-Identifier: MIT */
/* Doorbells that have been rung, from any thread, and not yet answered. */
#ifndef SDXI_CORE_DOORBELL_H
#define SDXI_CORE_DOORBELL_H

#include <stdatomic.h>

#include "util.h"

struct sdxi_doorbells {
    /* A bit for each context, and a bit for each word of those. */
    _Atomic uint64_t rung[SDXI_MAX_CONTEXTS / 64];
    _Atomic uint64_t rung_words[SDXI_MAX_CONTEXTS / 64 / 64];
    atomic_bool enabled; /* the function is in GSV_ACTIVE */
    atomic_bool watched; /* a feature has the hook for doorbell writes */
    atomic_bool missed;  /* one has gone past that hook since the activation */
};

/* Marks a context as rung, whatever the function's state. */
void sdxi_doorbell_set(struct sdxi_doorbells *doorbells, uint32_t id);
bool sdxi_doorbell_is_pending(const struct sdxi_doorbells *doorbells,
                              uint32_t id);

/* Puts the contexts that were rung into the run queue. */
void sdxi_doorbells_collect(struct sdxi_fn *fn);
void sdxi_doorbells_clear(struct sdxi_fn *fn);

#endif
