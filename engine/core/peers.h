/* SPDX-License-Identifier: MIT */
/* What the core and the operations need to know about other functions. */
#ifndef SDXI_CORE_PEERS_H
#define SDXI_CORE_PEERS_H

#include "task.h"

struct sdxi_peer_ops {
    /*
     * Finds the space that a ref's sfunc and rkey lead to, and completes the
     * ref. The result holds for the task's current turn.
     */
    enum sdxi_status (*resolve)(struct sdxi_task *task, struct sdxi_ref *ref);
    /* Returns the PF's enabled VF of this vf_num, counted from 0, or NULL. */
    struct sdxi_fn *(*find_vf)(const struct sdxi_fn *pf, uint16_t number);
    /* Parks the task until something changes in another function. */
    enum sdxi_status (*wait)(struct sdxi_task *task, enum sdxi_wait reason);
    /* Makes every requester look at the function's RKeys again. */
    void (*invalidate_rkeys)(struct sdxi_fn *fn);
    /* Whether another function may yet finish an access under an old RKey. */
    bool (*old_rkeys_in_use)(const struct sdxi_fn *fn);
};

#endif
