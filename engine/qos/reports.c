/* SPDX-License-Identifier: MIT */
/* The QoS group's records. Whatever is not publicly known of them is zeros. */
#include "../ops/buffer.h"
#include "../ops/table.h"
#include "pools.h"

#define UNIT_NS 1

_Static_assert(sizeof(struct sdxi_qos_cap) == 48, "the capability record");
_Static_assert(sizeof(struct sdxi_qos_report) == 48, "the start of a report");

/* A report, and the number of bytes that follow its start. */
struct report {
    struct sdxi_qos_report start;
    uint8_t bitmap[SDXI_QOS_POOLS / 8];
    size_t following;
};

/* The members of a pool. */
struct census {
    unsigned int functions, contexts;
    unsigned int involved; /* functions that are members, or have one */
};

enum sdxi_status sdxi_run_qos_cap(struct sdxi_cxt_job *job)
{
    const struct sdxi_qos_cap cap = {
        .features = sdxi_to_le(16, SDXI_QOS_LIVE_POOLS | SDXI_QOS_LIVE_MEMBERS |
                                       SDXI_QOS_TIMES | SDXI_QOS_CXT_MEMBERS),
        .max_device_maxbw = sdxi_to_le(32, SDXI_QOS_NO_LIMIT),
        .pools = sdxi_to_le(32, SDXI_QOS_POOLS),
        .granularity = sdxi_to_le(32, 1),
        .time = sdxi_to_le(32, SDXI_PUT(SDXI_QOS_TIME_UNIT, UNIT_NS) |
                                   SDXI_PUT(SDXI_QOS_TIME_RESOLUTION, 1)),
    };

    return sdxi_write_record(job,
                             sdxi_desc_second_word(&job->desc) & SDXI_QOS_ADDR,
                             sizeof(cap), &cap, sizeof(cap));
}

static struct census take_census(struct sdxi_fn *pf, unsigned int pool)
{
    struct census census = {0};

    FOR_EACH_FUNCTION(fn, pf)
    {
        const struct sdxi_membership *member = sdxi_membership_of(fn);
        unsigned int contexts = 0;

        if (!member)
            continue;
        for (uint32_t id = 0; id < fn->config.contexts; id++)
            contexts += member->cxt_pools[id] == pool + 1;
        pf->turn.budget -= fn->config.contexts;
        census.functions += member->pool == pool;
        census.contexts += contexts;
        census.involved += member->pool == pool || contexts;
    }
    return census;
}

static void report_on_device(const struct sdxi_pools *pools,
                             enum sdxi_qos_query query, struct report *report)
{
    struct sdxi_qos_report *start = &report->start;
    unsigned int active = 0;

    for (unsigned int i = 0; i < SDXI_QOS_POOLS; i++) {
        active += pools->list[i].active;
        report->bitmap[i / 8] |= pools->list[i].active << i % 8;
    }
    if (query == SDXI_QOS_QUERY_ACTIVE_POOLS) {
        start->active_pools.count = sdxi_to_le(16, active);
        report->following = sizeof(report->bitmap);
        return;
    }
    start->device.device_maxbw = sdxi_to_le(32, pools->ceiling.mbps);
    start->device.active_pools = sdxi_to_le(16, active);
    start->device.sum_of_minbw = sdxi_to_le(32, sdxi_sum_of_minbw(pools));
    start->changed_at = sdxi_to_le(64, pools->changed_at);
}

static enum sdxi_status report_on_pool(struct sdxi_cxt_job *job,
                                       enum sdxi_qos_query query,
                                       struct report *report)
{
    unsigned int number = sdxi_qos_param(&job->desc, SDXI_QOS_POOL_NUM);
    const struct sdxi_pool *pool = sdxi_qos_find_pool(job);
    struct sdxi_qos_report *start = &report->start;
    struct census census;

    if (!pool)
        return SDXI_FAILED;
    census = take_census(sdxi_job_fn(job), number);
    if (query == SDXI_QOS_QUERY_POOL) {
        start->pool.pool_num = sdxi_to_le(16, number);
        start->pool.minbw = sdxi_to_le(32, pool->reserve.mbps);
        start->pool.maxbw = sdxi_to_le(32, pool->ceiling.mbps);
        start->pool.functions = sdxi_to_le(16, census.functions);
        start->pool.contexts =
            sdxi_to_le(16, sdxi_min(census.contexts, UINT16_MAX));
        start->changed_at = sdxi_to_le(64, pool->changed_at);
    } else if (query == SDXI_QOS_QUERY_MEMBERS) {
        size_t functions = sdxi_min(census.involved, SDXI_QOS_MAX_MEMBERS);

        report->following = functions * SDXI_QOS_MEMBER_BYTES;
        start->members.functions = sdxi_to_le(16, functions);
        start->members.bytes = sdxi_to_le(32, report->following);
    }
    return SDXI_DONE;
}

static enum sdxi_status report_assignment(struct sdxi_cxt_job *job,
                                          struct sdxi_qos_report *start)
{
    const struct sdxi_desc *desc = &job->desc;
    const struct sdxi_fn *fn = sdxi_qos_find_function(job);
    bool is_cxt = sdxi_qos_param(desc, SDXI_QOS_CXT);
    uint32_t cxt = is_cxt ? sdxi_qos_field(desc, SDXI_QOS_CXT_NUM) : 0;
    const struct sdxi_membership *member;
    uint32_t target = SDXI_PUT(SDXI_QOS_TARGET_CXT_NUM, cxt);

    if (!fn)
        return SDXI_FAILED;
    if (cxt >= fn->config.contexts)
        return sdxi_job_reject(
            job, "cxt_num is %" PRIu32 ", past the %" PRIu32 " contexts", cxt,
            fn->config.contexts);
    if (fn->config.vf_num)
        target |= SDXI_QOS_TARGET_VF |
                  SDXI_PUT(SDXI_QOS_TARGET_VF_NUM, fn->config.vf_num - 1);

    member = sdxi_membership_of(fn);
    start->assignment.pool_num =
        sdxi_to_le(16, is_cxt ? sdxi_pool_of_cxt(member, cxt) : member->pool);
    start->assignment.is_cxt = sdxi_to_le(32, is_cxt);
    start->assignment.target = sdxi_to_le(32, target);
    start->changed_at = sdxi_to_le(64, member->changed_at);
    return SDXI_DONE;
}

static enum sdxi_status make_report(struct sdxi_cxt_job *job,
                                    enum sdxi_qos_query query,
                                    struct report *report)
{
    switch (query) {
    case SDXI_QOS_QUERY_DEVICE:
    case SDXI_QOS_QUERY_ACTIVE_POOLS:
        report_on_device(sdxi_pools_of(sdxi_job_fn(job)), query, report);
        return SDXI_DONE;
    case SDXI_QOS_QUERY_POOL:
    case SDXI_QOS_QUERY_MEMBERS:
    case SDXI_QOS_QUERY_VARIANCE:
        return report_on_pool(job, query, report);
    case SDXI_QOS_QUERY_ASSIGNMENT:
        return report_assignment(job, &report->start);
    }
    return sdxi_job_reject(job, "query is %u: it must be from 0 to %d", query,
                           SDXI_QOS_QUERY_VARIANCE);
}

enum sdxi_status sdxi_run_qos_tel(struct sdxi_cxt_job *job)
{
    enum sdxi_qos_query query = sdxi_qos_field(&job->desc, SDXI_QOS_QUERY);
    struct report report;

    memset(&report, 0, sizeof(report));
    if (make_report(job, query, &report))
        return SDXI_FAILED;
    report.start.query = sdxi_to_le(32, query);
    if (query <= SDXI_QOS_QUERY_ACTIVE_POOLS)
        report.start.queried_at = sdxi_to_le(64, sdxi_fn_now(sdxi_job_fn(job)));
    return sdxi_write_record(job,
                             sdxi_from_le(64, job->desc.addr0) & SDXI_QOS_ADDR,
                             sizeof(report.start) + report.following, &report,
                             offsetof(struct report, following));
}
