/* SPDX-License-Identifier: MIT */
/* What SDXI 1.1 adds to the saved state: types, a plug-in, and QoS. */
#include "../ops/discovery.h"
#include "../qos/qos.h"
#include "format.h"

/* Walks the identity of the plug-in, whose states the jobs may hold. */
static void walk_plugin(struct sdxi_state_stream *s)
{
    static const struct sdxi_plugin none;
    const struct sdxi_plugin *plugin = s->fn->config.plugin ?: &none;
    struct sdxi_guid guid = plugin->guid;

    s->failed |=
        s->pass == SDXI_PASS_SAVE && plugin != &none && !plugin->state_version;
    sdxi_walk_bytes(s, guid.bytes, sizeof(guid.bytes));
    if (!sdxi_guid_equal(&guid, &plugin->guid))
        sdxi_walk_refuse(s,
                         "the saved function differs from this one in plugin: "
                         "its GUID is another, or only one of them has one");
    sdxi_walk_same(s, plugin->state_version, "the plug-in's state_version");
}

uint32_t sdxi_walk_discovered_groups(struct sdxi_state_stream *s)
{
    struct sdxi_fn *fn = s->fn;
    uint32_t types_asked_for = fn->types_asked_for;
    uint8_t types[SDXI_DISCOVERED_GROUPS];

    if (fn->config.version == SDXI_VERSION_1_0)
        return fn->op_group_gates;
    walk_plugin(s);
    memcpy(types, fn->config.types, sizeof(types));
    sdxi_walk_bytes(s, types, sizeof(types));
    WALK_UP_TO(types_asked_for, UINT32_MAX);
    sdxi_walk_require(
        s, sdxi_types_possible(types) && !memchr(types, 0, sizeof(types)),
        "type of an operation group");
    if (s->failed)
        return 0;
    if (s->pass == SDXI_PASS_LOAD) {
        sdxi_set_types(fn, types);
        fn->types_asked_for = types_asked_for;
    }
    return sdxi_gates_with_types(fn, types);
}

static void walk_meter(struct sdxi_state_stream *s, struct sdxi_meter *meter)
{
    WALK_UP_TO(meter->mbps, UINT32_MAX);
    WALK_TIME(meter->paid_at);
}

static void walk_pools(struct sdxi_state_stream *s, struct sdxi_pools *ours)
{
    struct sdxi_pools pools = *ours;

    walk_meter(s, &pools.ceiling);
    WALK(pools.changed_at);
    for (unsigned int i = 0; i < SDXI_QOS_POOLS; i++) {
        struct sdxi_pool *pool = &pools.list[i];

        if (!WALK_FLAG(pool->active)) {
            *pool = (struct sdxi_pool){0};
            continue;
        }
        walk_meter(s, &pool->ceiling);
        walk_meter(s, &pool->reserve);
        WALK(pool->changed_at);
        sdxi_walk_require(s, pool->reserve.mbps <= pool->ceiling.mbps,
                          "share of a QoS pool");
    }
    sdxi_walk_require(s,
                      sdxi_sum_of_minbw(&pools) <= pools.ceiling.mbps &&
                          pools.ceiling.mbps <= SDXI_QOS_NO_LIMIT,
                      "QoS limit");
    sdxi_walk_require(s, pools.list[0].active, "QoS pool 0");
    if (s->pass == SDXI_PASS_LOAD)
        *ours = pools;
}

static void walk_membership(struct sdxi_state_stream *s,
                            struct sdxi_membership *ours)
{
    struct sdxi_membership member = *ours;

    WALK_UP_TO(member.pool, SDXI_QOS_POOLS - 1);
    WALK(member.changed_at);
    for (uint32_t id = 0; id < s->fn->config.contexts; id++) {
        uint8_t pool = sdxi_walk_up_to(s, member.cxt_pools[id], SDXI_QOS_POOLS,
                                       "QoS pool");

        if (s->pass == SDXI_PASS_LOAD)
            member.cxt_pools[id] = pool;
    }
    if (s->pass == SDXI_PASS_LOAD)
        *ours = member;
}

void sdxi_walk_qos(struct sdxi_state_stream *s)
{
    if (sdxi_pools_of(s->fn))
        walk_pools(s, sdxi_pools_of(s->fn));
    if (sdxi_membership_of(s->fn))
        walk_membership(s, sdxi_membership_of(s->fn));
}
