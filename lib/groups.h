/* SPDX-License-Identifier: MIT */
/*
 * The operation groups of a context, by type. They are found when the context
 * is made, and never change, so any thread may read them.
 */
#ifndef SDXI_CLIENT_GROUPS_H
#define SDXI_CLIENT_GROUPS_H

#include <sdxi/client.h>
#include <sdxi/plugin.h>

#define ATOMIC_GROUPS sdxi_op_group_gates(SDXI_GRP_ATOMIC)
#define DISCOVERED_GROUPS \
    SDXI_BITS(SDXI_LAST_GATED_TYPE, SDXI_FIRST_DISCOVERED_TYPE)

struct op_groups {
    uint32_t granted; /* as in opb_000_enb */
    /* The function's groups. No context can be granted a higher type. */
    struct sdxi_guid guids[SDXI_LAST_GATED_TYPE + 1];
    /* With a negative errno here, only the fixed types are known. */
    int discovery_error;

    /* The library knows the descriptors of these. A type of 0 means none. */
    unsigned int crc_type, plugin_type;
    const struct sdxi_plugin *plugin; /* Only a software function has one. */
};

static inline bool is_granted(const struct op_groups *groups, unsigned int type)
{
    return type == SDXI_GRP_DMA || groups->granted & sdxi_op_group_gates(type);
}

/* Adds the groups of SDXI 1.0, given the function's opb_000_cap. */
void add_fixed_groups(struct op_groups *groups, uint32_t offered);
void add_group(struct op_groups *groups, unsigned int type,
               const struct sdxi_guid *guid);

/* Returns 0 if the function lacks the group. */
unsigned int type_of_group(const struct op_groups *groups,
                           const struct sdxi_guid *guid);

/*
 * Keeps the client from switching to a function that lacks this group. Returns
 * false if it has just done so.
 */
bool rely_on_group(struct sdxi_client *c, unsigned int type);

/*
 * Returns 0 if the next context has every group that the client relies on, or
 * else -EOPNOTSUPP and an explanation. The client's lock is held.
 */
int check_groups_are_kept(const struct sdxi_client *c,
                          const struct op_groups *next);

#endif
