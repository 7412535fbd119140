/* SPDX-License-Identifier: MIT */
/*
 * AMD's QoS group. A device is a PF and its VFs. The PF has the pools, and each
 * function knows which pool it and its contexts are in.
 */
#ifndef SDXI_QOS_QOS_H
#define SDXI_QOS_QOS_H

#include "../core/hooks.h"
#include "sdxi/qos.h"

/*
 * A rate, and the time at which the bytes so far will have been paid for at
 * that rate. More may move while that time is close enough.
 */
struct sdxi_meter {
    uint32_t mbps;
    uint64_t paid_at;
};

struct sdxi_pool {
    bool active;
    struct sdxi_meter ceiling, reserve;
    uint64_t changed_at;
};

/* All that a saved state has of a device. */
struct sdxi_pools {
    struct sdxi_meter ceiling;
    uint64_t changed_at;
    struct sdxi_pool list[SDXI_QOS_POOLS];
};

/* All that a saved state has of each function. */
struct sdxi_membership {
    uint8_t pool;
    uint8_t *cxt_pools; /* a context's own pool plus 1, or 0 if it has none */
    uint64_t changed_at;
};

/* Gives a new function its part in QoS. Returns false if memory runs out. */
bool sdxi_qos_attach(struct sdxi_fn *fn);

/* These return NULL for a function without QoS, and the first also for a VF. */
struct sdxi_pools *sdxi_pools_of(const struct sdxi_fn *fn);
struct sdxi_membership *sdxi_membership_of(const struct sdxi_fn *fn);

uint64_t sdxi_sum_of_minbw(const struct sdxi_pools *pools);

/* Has the scheduler follow a change to any pool or member of the device. */
void sdxi_qos_changed(struct sdxi_fn *fn);

#endif
