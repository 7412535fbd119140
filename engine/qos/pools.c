/* SPDX-License-Identifier: MIT */
/*
 * The operations that change pools and their members. A descriptor that breaks
 * a rule changes nothing, and fails as one with a bad field does.
 */
#include "pools.h"

#include <stdio.h>

#include "../core/peers.h"
#include "../ops/table.h"

static uint64_t now_of(const struct sdxi_cxt_job *job)
{
    return sdxi_fn_now(sdxi_job_fn(job));
}

static struct sdxi_pools *pools_of(const struct sdxi_cxt_job *job)
{
    return sdxi_pools_of(sdxi_job_fn(job));
}

static uint32_t pool_num_of(const struct sdxi_desc *desc)
{
    return sdxi_qos_param(desc, SDXI_QOS_POOL_NUM);
}

uint64_t sdxi_sum_of_minbw(const struct sdxi_pools *pools)
{
    uint64_t sum = 0;

    for (unsigned int i = 0; i < SDXI_QOS_POOLS; i++)
        sum += pools->list[i].reserve.mbps;
    return sum;
}

struct sdxi_pool *sdxi_qos_find_pool(struct sdxi_cxt_job *job)
{
    uint32_t number = pool_num_of(&job->desc);

    if (number < SDXI_QOS_POOLS && pools_of(job)->list[number].active)
        return &pools_of(job)->list[number];
    sdxi_job_reject(job, "pool_num is %" PRIu32 ", which is not an active pool",
                    number);
    return NULL;
}

struct sdxi_fn *sdxi_qos_find_function(struct sdxi_cxt_job *job)
{
    struct sdxi_fn *pf = sdxi_job_fn(job), *vf;

    if (!sdxi_qos_param(&job->desc, SDXI_QOS_VF))
        return pf;
    vf = pf->peers->find_vf(pf, sdxi_qos_param(&job->desc, SDXI_QOS_VF_NUM));
    if (vf && sdxi_membership_of(vf))
        return vf;
    sdxi_reject_vf_num(job);
    return NULL;
}

void sdxi_function_join_pool(struct sdxi_fn *fn, unsigned int pool)
{
    struct sdxi_membership *member = sdxi_membership_of(fn);

    if (!member)
        return;
    member->pool = pool;
    member->changed_at = sdxi_fn_now(fn);
    memset(member->cxt_pools, 0, fn->config.contexts);
}

void sdxi_pools_reset(struct sdxi_fn *pf)
{
    *sdxi_pools_of(pf) = (struct sdxi_pools){
        .ceiling.mbps = SDXI_QOS_NO_LIMIT,
        .list[0] = {.active = true, .ceiling.mbps = SDXI_QOS_NO_LIMIT},
    };
    FOR_EACH_FUNCTION(fn, pf)
    sdxi_function_join_pool(fn, 0);
}

static enum sdxi_status run_devupd(struct sdxi_cxt_job *job)
{
    struct sdxi_pools *pools = pools_of(job);
    uint32_t maxbw = sdxi_qos_field(&job->desc, SDXI_QOS_MAXBW);

    if (maxbw < sdxi_sum_of_minbw(pools) || maxbw > SDXI_QOS_NO_LIMIT)
        return sdxi_job_reject(job,
                               "device_maxbw is %" PRIu32 ": it must be from "
                               "%" PRIu64 ", the sum of all pool_minbw, to %d",
                               maxbw, sdxi_sum_of_minbw(pools),
                               SDXI_QOS_NO_LIMIT);
    pools->changed_at = now_of(job);
    sdxi_meter_set(&pools->ceiling, maxbw, pools->changed_at);
    sdxi_qos_changed(sdxi_job_fn(job));
    return SDXI_DONE;
}

static enum sdxi_status set_bandwidths(struct sdxi_cxt_job *job,
                                       struct sdxi_pool *pool)
{
    const struct sdxi_pools *pools = pools_of(job);
    uint32_t maxbw = sdxi_qos_field(&job->desc, SDXI_QOS_MAXBW);
    uint32_t minbw = sdxi_qos_field(&job->desc, SDXI_QOS_MINBW);
    uint64_t sum = sdxi_sum_of_minbw(pools) - pool->reserve.mbps + minbw;

    if (minbw > maxbw)
        return sdxi_job_reject(
            job, "pool_minbw is %" PRIu32 ", above the pool_maxbw of %" PRIu32,
            minbw, maxbw);
    if (sum > pools->ceiling.mbps)
        return sdxi_job_reject(job,
                               "pool_minbw would take the sum of all to "
                               "%" PRIu64
                               ", above the device_maxbw of %" PRIu32,
                               sum, pools->ceiling.mbps);
    pool->active = true;
    pool->changed_at = now_of(job);
    sdxi_meter_set(&pool->ceiling, maxbw, pool->changed_at);
    sdxi_meter_set(&pool->reserve, minbw, pool->changed_at);
    sdxi_qos_changed(sdxi_job_fn(job));
    return SDXI_DONE;
}

static enum sdxi_status create_pool(struct sdxi_cxt_job *job)
{
    uint32_t number = pool_num_of(&job->desc);

    if (number >= SDXI_QOS_POOLS)
        return sdxi_job_reject(
            job, "pool_num is %" PRIu32 ": it must be below max_pools, %d",
            number, SDXI_QOS_POOLS);
    if (pools_of(job)->list[number].active)
        return sdxi_job_reject(job, "pool %" PRIu32 " exists already", number);
    return set_bandwidths(job, &pools_of(job)->list[number]);
}

static void move_members_to_pool_0(struct sdxi_cxt_job *job, struct sdxi_fn *fn,
                                   unsigned int pool)
{
    struct sdxi_membership *member = sdxi_membership_of(fn);

    if (!member)
        return;
    if (member->pool == pool)
        member->pool = 0;
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (member->cxt_pools[id] == pool + 1)
            member->cxt_pools[id] = 1;
    sdxi_job_fn(job)->turn.budget -= fn->config.contexts;
}

static enum sdxi_status destroy_pool(struct sdxi_cxt_job *job,
                                     struct sdxi_pool *pool)
{
    uint32_t number = pool_num_of(&job->desc);

    if (!number)
        return sdxi_job_reject(job, "pool 0 cannot be destroyed");
    *pool = (struct sdxi_pool){0};
    FOR_EACH_FUNCTION(fn, sdxi_job_fn(job))
    move_members_to_pool_0(job, fn, number);
    sdxi_qos_changed(sdxi_job_fn(job));
    return SDXI_DONE;
}

static enum sdxi_status run_poolupd(struct sdxi_cxt_job *job)
{
    uint32_t operation = sdxi_qos_param(&job->desc, SDXI_QOS_OPERATION);
    struct sdxi_pool *pool;

    if (operation == SDXI_QOS_CREATE)
        return create_pool(job);
    if (operation > SDXI_QOS_DESTROY)
        return sdxi_job_reject(job, "operation is 3: it must be 0 (create), 1 "
                                    "(update) or 2 (destroy)");
    pool = sdxi_qos_find_pool(job);
    if (!pool)
        return SDXI_FAILED;
    return operation == SDXI_QOS_UPDATE ? set_bandwidths(job, pool)
                                        : destroy_pool(job, pool);
}

/* As in an admin operation, a range is cut off at the last context. */
static enum sdxi_status move_contexts(struct sdxi_cxt_job *job,
                                      struct sdxi_fn *fn)
{
    struct sdxi_membership *member = sdxi_membership_of(fn);
    uint32_t first = sdxi_from_le(16, job->desc.cxt_start);
    uint32_t last = sdxi_from_le(16, job->desc.cxt_end);

    if (first > last)
        return sdxi_job_reject(
            job, "cxt_start is %" PRIu32 ", above the cxt_end of %" PRIu32,
            first, last);
    for (uint32_t id = first; id <= last && id < fn->config.contexts; id++)
        member->cxt_pools[id] = pool_num_of(&job->desc) + 1;
    member->changed_at = now_of(job);
    return SDXI_DONE;
}

static enum sdxi_status run_fnupd(struct sdxi_cxt_job *job)
{
    struct sdxi_fn *fn =
        sdxi_qos_find_pool(job) ? sdxi_qos_find_function(job) : NULL;

    if (!fn)
        return SDXI_FAILED;
    if (!sdxi_qos_param(&job->desc, SDXI_QOS_CXT))
        sdxi_function_join_pool(fn, pool_num_of(&job->desc));
    else if (move_contexts(job, fn))
        return SDXI_FAILED;
    sdxi_job_fn(job)->turn.budget -= fn->config.contexts;
    sdxi_qos_changed(fn);
    return SDXI_DONE;
}

static void format_cap(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " to=0x%" PRIx64, sdxi_desc_second_word(desc));
}

static void format_devupd(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " maxbw=%" PRIu32,
             sdxi_qos_field(desc, SDXI_QOS_MAXBW));
}

static void format_poolupd(const struct sdxi_desc *desc, char *buf, size_t size)
{
    static const char *const names[] = {"create", "update", "destroy",
                                        "operation=3"};

    snprintf(buf, size, " %s pool=%" PRIu32 " maxbw=%" PRIu32 " minbw=%" PRIu32,
             names[sdxi_qos_param(desc, SDXI_QOS_OPERATION)], pool_num_of(desc),
             sdxi_qos_field(desc, SDXI_QOS_MAXBW),
             sdxi_qos_field(desc, SDXI_QOS_MINBW));
}

static void format_target(const struct sdxi_desc *desc, unsigned int last_cxt,
                          char *buf, size_t size)
{
    char vf[16] = "", cxts[24] = "";

    if (sdxi_qos_param(desc, SDXI_QOS_VF))
        snprintf(vf, sizeof(vf), " vf_num=%u",
                 (uint16_t)sdxi_qos_param(desc, SDXI_QOS_VF_NUM));
    if (sdxi_qos_param(desc, SDXI_QOS_CXT))
        snprintf(cxts, sizeof(cxts), " cxt=%u..%u",
                 sdxi_from_le(16, desc->cxt_start), (uint16_t)last_cxt);
    snprintf(buf, size, " pool=%" PRIu32 "%s%s", pool_num_of(desc), vf, cxts);
}

static void format_fnupd(const struct sdxi_desc *desc, char *buf, size_t size)
{
    format_target(desc, sdxi_from_le(16, desc->cxt_end), buf, size);
}

static void format_tel(const struct sdxi_desc *desc, char *buf, size_t size)
{
    char target[64];

    format_target(desc, sdxi_from_le(16, desc->cxt_start), target,
                  sizeof(target));
    snprintf(buf, size, " query=%" PRIu32 "%s to=0x%" PRIx64,
             sdxi_qos_field(desc, SDXI_QOS_QUERY), target,
             sdxi_from_le(64, desc->addr0));
}

#define TARGET \
    (SDXI_QOS_POOL_NUM | SDXI_QOS_CXT | SDXI_QOS_VF | SDXI_QOS_VF_NUM)

#define QOS_ROW(op, ...) [SDXI_QOS_##op] = {.name = "QOS_" #op, __VA_ARGS__}

static const struct sdxi_op_def rows[] = {
    QOS_ROW(CAP, .run = sdxi_run_qos_cap, .format = format_cap,
            .defined_words = {SDXI_QOS_ADDR}),
    QOS_ROW(DEVUPD, .run = run_devupd, .format = format_devupd,
            .defined_words = {SDXI_QOS_MAXBW}),
    QOS_ROW(POOLUPD, .run = run_poolupd, .format = format_poolupd,
            .defined_param = SDXI_QOS_POOL_NUM | SDXI_QOS_OPERATION,
            .defined_words = {SDXI_QOS_MAXBW | SDXI_QOS_MINBW}),
    QOS_ROW(FNUPD, .run = run_fnupd, .format = format_fnupd,
            .defined_param = TARGET, .defined_words = {SDXI_BITS(31, 0)}),
    QOS_ROW(
        TEL, .run = sdxi_run_qos_tel, .format = format_tel,
        .defined_param = TARGET,
        .defined_words = {SDXI_QOS_CXT_NUM | SDXI_QOS_QUERY, SDXI_QOS_ADDR}),
};

const struct sdxi_op_group sdxi_qos_group = {
    .name = "AMD's QoS group",
    .short_name = "qos",
    .guid = SDXI_GUID_AMD_QOS,
    .admin_only = true,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};
