/* SPDX-License-Identifier: MIT */
/* What the rest of the engine uses of access between functions. */
#ifndef SDXI_REMOTE_REMOTE_H
#define SDXI_REMOTE_REMOTE_H

#include "../core/function.h"

/* The jobs that the contexts of one function can have waiting on a link. */
#define SDXI_REMOTE_JOBS 2048

/* Lets a new function join a function group. Returns false without memory. */
bool sdxi_remote_attach(struct sdxi_fn *fn);

/* The accesses that a function has refused, and has yet to log. */
struct sdxi_refusals {
    unsigned int count;
    bool first_is_logged; /* only its interrupt remains */
};

struct sdxi_refusals sdxi_refusals_get(const struct sdxi_fn *fn);
void sdxi_refusals_set(struct sdxi_fn *fn, struct sdxi_refusals refusals);

/* Returns a VF's PF, or NULL if it is not in the function group, or a PF
 * itself. */
struct sdxi_fn *sdxi_pf_of(struct sdxi_fn *fn);

/* Goes from a PF through its enabled VFs, in no set order, and then to NULL. */
struct sdxi_fn *sdxi_next_vf(const struct sdxi_fn *pf,
                             const struct sdxi_fn *fn);

#endif
