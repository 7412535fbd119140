/* SPDX-License-Identifier: MIT */
/* What the operations of the QoS group and its scheduler share. */
#ifndef SDXI_QOS_POOLS_H
#define SDXI_QOS_POOLS_H

#include "../core/operation.h"
#include "../remote/remote.h"
#include "qos.h"

_Static_assert(SDXI_QOS_POOLS < UINT8_MAX, "cxt_pools holds a pool plus 1");

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_FUNCTION(each, pf) \
    for (struct sdxi_fn *each = (pf); each; each = sdxi_next_vf(pf, each))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline unsigned int
sdxi_pool_of_cxt(const struct sdxi_membership *member, uint32_t cxt)
{
    return member->cxt_pools[cxt] ? member->cxt_pools[cxt] - 1U : member->pool;
}

/* Returns a field of a QoS descriptor's param, or of its second word. */
static inline uint32_t sdxi_qos_param(const struct sdxi_desc *desc,
                                      uint64_t field)
{
    return SDXI_GET(field, sdxi_from_le(32, desc->param));
}

static inline uint32_t sdxi_qos_field(const struct sdxi_desc *desc,
                                      uint64_t field)
{
    return SDXI_GET(field, sdxi_desc_second_word(desc));
}

/* pools.c */

extern const struct sdxi_op_group sdxi_qos_group;

/* These find what a descriptor names, or fail its job and return NULL. */
struct sdxi_pool *sdxi_qos_find_pool(struct sdxi_cxt_job *job);
struct sdxi_fn *sdxi_qos_find_function(struct sdxi_cxt_job *job);

/*
 * Leaves a device with only pool 0, no limit, and every function in that pool.
 */
void sdxi_pools_reset(struct sdxi_fn *pf);

/* Puts a function and all of its contexts into a pool. */
void sdxi_function_join_pool(struct sdxi_fn *fn, unsigned int pool);

/* reports.c */

enum sdxi_status sdxi_run_qos_cap(struct sdxi_cxt_job *job);
enum sdxi_status sdxi_run_qos_tel(struct sdxi_cxt_job *job);

/* scheduler.c */

/* Gives a meter a rate, with neither credit nor debt. */
void sdxi_meter_set(struct sdxi_meter *meter, uint32_t mbps, uint64_t now);

#endif
