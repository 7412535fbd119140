/* SPDX-License-Identifier: MIT */
/*
 * Discovery. A function keeps its types for life, as hardware does: software
 * may rely on what it has discovered after any reset.
 */
#include "discovery.h"

#include <stdio.h>

#include "buffer.h"
#include "table.h"

#define FIRST_TYPE SDXI_FIRST_DISCOVERED_TYPE

/* Chance gives none of the types that a function has by default. */
#define FIRST_SHUFFLED (FIRST_TYPE + SDXI_DISCOVERED_GROUPS)

bool sdxi_types_possible(const uint8_t types[SDXI_DISCOVERED_GROUPS])
{
    for (unsigned int i = 0; i < SDXI_DISCOVERED_GROUPS; i++) {
        if (types[i] &&
            (types[i] < FIRST_TYPE || types[i] > SDXI_LAST_GATED_TYPE ||
             memchr(types, types[i], i)))
            return false;
    }
    return true;
}

void sdxi_choose_types(struct sdxi_config *config)
{
    /* A PF and its VFs are one piece of hardware, and draw the same lots. */
    uint64_t lot =
        sdxi_hash(config->worst_case_seed, config->sfunc - config->vf_num);

    for (unsigned int i = 0; i < SDXI_DISCOVERED_GROUPS; i++) {
        for (uint8_t type = FIRST_TYPE; !config->types[i]; type++) {
            lot = sdxi_hash(lot, 0);
            if (config->worst_case)
                type = FIRST_SHUFFLED + lot % (SDXI_OP_TYPES - FIRST_SHUFFLED);
            if (!memchr(config->types, type, sizeof(config->types)))
                config->types[i] = type;
        }
    }
}

void sdxi_offer_group(struct sdxi_fn *fn, enum sdxi_discovered_group which,
                      const struct sdxi_op_group *group)
{
    fn->op_groups[fn->config.types[which]] = group;
    fn->op_group_gates |= SDXI_BIT(fn->config.types[which]);
}

uint32_t sdxi_gates_with_types(const struct sdxi_fn *fn,
                               const uint8_t types[SDXI_DISCOVERED_GROUPS])
{
    uint32_t gates = fn->op_group_gates & SDXI_BITS(FIRST_TYPE - 1, 0);

    for (unsigned int i = 0; i < SDXI_DISCOVERED_GROUPS; i++)
        if (fn->op_groups[fn->config.types[i]])
            gates |= SDXI_BIT(types[i]);
    return gates;
}

void sdxi_set_types(struct sdxi_fn *fn,
                    const uint8_t types[SDXI_DISCOVERED_GROUPS])
{
    const struct sdxi_op_group *groups[SDXI_DISCOVERED_GROUPS];

    fn->op_group_gates = sdxi_gates_with_types(fn, types);
    for (unsigned int i = 0; i < SDXI_DISCOVERED_GROUPS; i++) {
        groups[i] = fn->op_groups[fn->config.types[i]];
        fn->op_groups[fn->config.types[i]] = NULL;
    }
    for (unsigned int i = 0; i < SDXI_DISCOVERED_GROUPS; i++) {
        fn->config.types[i] = types[i];
        fn->op_groups[types[i]] = groups[i];
    }
}

/* Returns the group that the function offers under a type, or NULL. */
static const struct sdxi_op_group *offered(const struct sdxi_fn *fn,
                                           unsigned int type)
{
    const struct sdxi_op_group *group = fn->op_groups[type];
    uint32_t gates = group ? sdxi_op_gate(group, type) : 0;

    if (type == SDXI_GRP_ATOMIC)
        gates |= SDXI_OPB_MIN_ATOMIC;
    return !gates || gates & fn->op_group_gates ? group : NULL;
}

unsigned int sdxi_fn_discover(struct sdxi_fn *fn, const struct sdxi_guid *guid)
{
    for (unsigned int type = 1; type < SDXI_OP_TYPES; type++) {
        const struct sdxi_op_group *group = offered(fn, type);

        if (group && type != SDXI_GRP_ADMIN &&
            sdxi_guid_equal(&group->guid, guid)) {
            fn->types_asked_for |= SDXI_BIT(type);
            return type;
        }
    }
    return 0;
}

static struct sdxi_span range_of(const struct sdxi_desc *desc)
{
    uint32_t param = sdxi_from_le(32, desc->param);

    return (struct sdxi_span){SDXI_GET(SDXI_DISC_INDEX_START, param),
                              SDXI_GET(SDXI_DISC_INDEX_END, param)};
}

enum sdxi_status sdxi_run_disc(struct sdxi_cxt_job *job)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    struct sdxi_guid records[SDXI_OP_TYPES] = {0};
    struct sdxi_span range = range_of(&job->desc);
    uint32_t first = sdxi_min(range.first, SDXI_OP_TYPES);

    if (range.first > range.last)
        return sdxi_job_reject(
            job, "index_start is %" PRIu32 ", above the index_end of %" PRIu32,
            range.first, range.last);
    for (unsigned int type = 1; type < SDXI_OP_TYPES; type++) {
        if (offered(fn, type)) {
            records[type] = fn->op_groups[type]->guid;
            records[0].bytes[0] = type == SDXI_GRP_ADMIN ? SDXI_GRP_DMA : type;
        }
        if (sdxi_span_has(range, type))
            fn->types_asked_for |= SDXI_BIT(type);
    }
    return sdxi_write_record(
        job, sdxi_from_le(64, job->desc.addr0) & SDXI_DISC_ADDR,
        (range.last - range.first + 1) * sizeof(*records), records + first,
        (SDXI_OP_TYPES - first) * sizeof(*records));
}

void sdxi_format_disc(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " index=%" PRIu32 "..%" PRIu32 " to=0x%" PRIx64,
             range_of(desc).first, range_of(desc).last,
             sdxi_from_le(64, desc->addr0));
}
