/* SPDX-License-Identifier: MIT */
/* A function as a member, or a possible member, of a function group. */
#ifndef SDXI_REMOTE_MEMBER_H
#define SDXI_REMOTE_MEMBER_H

#include "../core/hooks.h"
#include "../core/memory.h"
#include "remote.h"

struct sdxi_member {
    struct sdxi_feature feature;
    struct sdxi_fn_group *fn_group; /* NULL until it joins one */
    struct sdxi_member *next;

    /* These two describe the function's turn in progress. */
    uint64_t targets;   /* a bit for each member whose RKeys it has used */
    bool uses_old_rkey; /* one of those may have changed since */

    struct sdxi_task refusal_logger;
    struct sdxi_refusals refusals;
};

/* The side of a link that an sfunc is on. */
static inline uint32_t sdxi_node_of(uint16_t sfunc)
{
    return SDXI_GET(SDXI_NODE_BITS, sfunc);
}

/* fn-group.c */

struct sdxi_member *sdxi_member_of(const struct sdxi_fn *fn);

/* Returns the function of this sfunc in fn's function group, or NULL. */
struct sdxi_fn *sdxi_fn_group_find(const struct sdxi_fn *fn, uint32_t sfunc);

/* Has fn's turn cancelled if the target's RKeys change before it ends. */
void sdxi_fn_group_depend(struct sdxi_fn *fn, const struct sdxi_fn *target);

/* Parks the task until something changes in another function. */
enum sdxi_status sdxi_fn_group_wait(struct sdxi_task *task,
                                    enum sdxi_wait reason);

/*
 * What the function's RKeys allow may have changed. A turn that has used any,
 * and is still under way, must end, and a task that waits must ask again.
 */
void sdxi_rkeys_invalidate(struct sdxi_fn *fn);

/* rkeys.c */

/*
 * Checks a ref against its target's RKey, and completes it for this turn. With
 * resuming, some of the access has been made in an earlier turn.
 */
enum sdxi_status sdxi_rkey_resolve(struct sdxi_task *task, uint16_t requester,
                                   struct sdxi_ref *ref, bool resuming);

/* refusals.c */

void sdxi_refusals_init(struct sdxi_member *member);
void sdxi_refusals_add(struct sdxi_member *member);
void sdxi_refusals_drop(struct sdxi_member *member);

#endif
