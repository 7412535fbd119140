/* SPDX-License-Identifier: MIT */
/*
 * The scheduler that honours the pools. While a device has any limit or
 * reserve, one of its contexts at a time holds the grant, and may move data for
 * one turn. The others wait in the queue of their pool.
 *
 * The grant goes to the pool that is furthest behind its reserve, or if none
 * is, to the context that has waited longest. No pool above its ceiling gets
 * it. A device without limits or reserves has none of these hooks set.
 */
#include <stdlib.h>

#include "../core/unfinished.h"
#include "../ops/discovery.h"
#include "pools.h"

/* A meter lets this much time's bytes go early, which covers a late timer. */
#define BURST_NS 10000000

/* A turn may take a meter this far into debt, and by at least one page. */
#define OVERDRAFT_NS 1000000

/*
 * The grant's holder goes ahead of the tasks that need no grant, but once in
 * this many times it lets one of them go first.
 */
#define YIELD_PERIOD 8

struct scheduler {
    struct sdxi_fn *pf;
    struct sdxi_pools pools;
    struct sdxi_task_queue waiting[SDXI_QOS_POOLS];
    uint64_t next_ticket;
    /* These pools have had a grant in vain since any bytes last moved. */
    bool idle[SDXI_QOS_POOLS];
    struct sdxi_task timer; /* it runs when a ceiling allows more */

    struct sdxi_cxt *holder; /* or NULL */
    struct sdxi_pool *holder_pool;
    uint64_t holder_bytes; /* its counter when it got the grant */
    uint64_t allowance;    /* the most that it may move */
};

/* One function's part. */
struct qos {
    struct sdxi_feature feature;
    struct sdxi_membership membership;
    uint64_t *tickets; /* each waiting context's place in line */
    unsigned int grants;
    struct scheduler *own;       /* only a PF has one */
    struct scheduler *scheduler; /* the PF's while it enforces, or NULL */
};

static const struct sdxi_feature_kind qos_kind;

static struct qos *qos_of(struct sdxi_feature *feature)
{
    return feature ? SDXI_CONTAINER_OF(feature, struct qos, feature) : NULL;
}

static struct qos *qos_of_fn(const struct sdxi_fn *fn)
{
    return qos_of(sdxi_feature_find(fn, &qos_kind));
}

struct sdxi_pools *sdxi_pools_of(const struct sdxi_fn *fn)
{
    struct qos *qos = qos_of_fn(fn);

    return qos && qos->own ? &qos->own->pools : NULL;
}

struct sdxi_membership *sdxi_membership_of(const struct sdxi_fn *fn)
{
    struct qos *qos = qos_of_fn(fn);

    return qos ? &qos->membership : NULL;
}

void sdxi_meter_set(struct sdxi_meter *meter, uint32_t mbps, uint64_t now)
{
    *meter = (struct sdxi_meter){mbps, now + BURST_NS};
}

/* Returns the time from which a meter lets bytes go, or SDXI_NEVER. */
static uint64_t opens_at(const struct sdxi_meter *meter)
{
    return meter->mbps ? sdxi_max(meter->paid_at, BURST_NS) - BURST_NS
                       : SDXI_NEVER;
}

/* Returns the bytes that an open meter lets go in one turn. */
static uint64_t allowance_of(const struct sdxi_meter *meter, uint64_t now)
{
    uint64_t credit = now + BURST_NS - sdxi_max(meter->paid_at, now);

    return sdxi_max((credit + OVERDRAFT_NS) * meter->mbps / 1000,
                    SDXI_PAGE_SIZE);
}

static void charge(struct sdxi_meter *meter, uint64_t bytes, uint64_t now)
{
    if (meter->mbps)
        meter->paid_at =
            sdxi_max(meter->paid_at, now) + bytes * 1000 / meter->mbps;
}

static uint64_t ticket_of(struct sdxi_task *task)
{
    return qos_of_fn(task->fn)->tickets[task->id];
}

/*
 * Returns the time from which a pool is behind its reserve. A turn that moves
 * nothing is not charged, so its pool could otherwise go first for ever.
 */
static uint64_t owed_from(const struct scheduler *s, unsigned int pool)
{
    return s->idle[pool] ? SDXI_NEVER : opens_at(&s->pools.list[pool].reserve);
}

/* Whether the first waiter of pool a goes before that of pool b. */
static bool goes_first(const struct scheduler *s, unsigned int a,
                       unsigned int b, uint64_t now)
{
    uint64_t a_owed = owed_from(s, a), b_owed = owed_from(s, b);

    if (a_owed != b_owed && sdxi_min(a_owed, b_owed) <= now)
        return a_owed < b_owed;
    return ticket_of(s->waiting[a].head) < ticket_of(s->waiting[b].head);
}

static void grant(struct scheduler *s, unsigned int pool, uint64_t now)
{
    struct sdxi_task *task = s->waiting[pool].head;

    sdxi_task_queue_leave(task);
    s->holder = sdxi_task_as_cxt(task);
    s->holder_pool = &s->pools.list[pool];
    s->holder_bytes = s->holder->counters.bytes;
    s->allowance = sdxi_min(allowance_of(&s->pools.ceiling, now),
                            allowance_of(&s->holder_pool->ceiling, now));
    if (task != task->fn->sched.current || task->ready)
        sdxi_task_hasten(task,
                         ++qos_of_fn(task->fn)->grants % YIELD_PERIOD == 0);
}

/* Gives a free grant to the next in line, or sets the timer for that. */
static void dispatch(struct scheduler *s)
{
    uint64_t now = sdxi_fn_now(s->pf), retry_at = SDXI_NEVER;
    unsigned int best = SDXI_QOS_POOLS;

    for (unsigned int i = 0; i < SDXI_QOS_POOLS && !s->holder; i++) {
        uint64_t open;

        if (!s->waiting[i].head)
            continue;
        open = sdxi_max(opens_at(&s->pools.ceiling),
                        opens_at(&s->pools.list[i].ceiling));
        if (open > now)
            retry_at = sdxi_min(retry_at, open);
        else if (best == SDXI_QOS_POOLS || goes_first(s, i, best, now))
            best = i;
    }
    if (best != SDXI_QOS_POOLS) {
        grant(s, best, now);
    } else if (retry_at != SDXI_NEVER &&
               (!s->timer.sleeping || retry_at < s->timer.wake_at)) {
        sdxi_task_wake_at(&s->timer, retry_at);
        /* In a VF's turn, the PF's host must be told of the new deadline. */
        if (!s->pf->sched.current)
            sdxi_fn_kick(s->pf);
    }
}

static enum sdxi_status run_timer(struct sdxi_task *task)
{
    dispatch(SDXI_CONTAINER_OF(task, struct scheduler, timer));
    return SDXI_WAIT;
}

static unsigned int pool_of(const struct qos *qos, const struct sdxi_cxt *cxt)
{
    unsigned int pool = sdxi_pool_of_cxt(&qos->membership, cxt->id);

    /* Only a damaged state has a member of a pool that is not active. */
    return qos->scheduler->pools.list[pool].active ? pool : 0;
}

static void get_in_line(struct qos *qos, struct sdxi_cxt *cxt)
{
    struct scheduler *s = qos->scheduler;
    struct sdxi_task_queue *queue = &s->waiting[pool_of(qos, cxt)];

    if (cxt->task.queue == queue)
        return;
    qos->tickets[cxt->id] = s->next_ticket++;
    sdxi_task_queue_join(queue, &cxt->task);
}

/*
 * A soft stop waits for bandwidth as long as it would for a page. Progress does
 * not renew that time, since a low ceiling could make the stop last for hours.
 */
static enum sdxi_status wait_in_line(struct sdxi_cxt *cxt)
{
    if (cxt->stop) {
        uint64_t now = sdxi_fn_now(cxt->task.fn);

        if (!cxt->stop_deadline)
            cxt->stop_deadline = now + SDXI_STOP_TIMEOUT_NS;
        if (now >= cxt->stop_deadline) {
            cxt->stop_deadline = 0;
            sdxi_cxt_give_up(cxt);
            return SDXI_AGAIN;
        }
        sdxi_task_wake_at(&cxt->task, cxt->stop_deadline);
    }
    return sdxi_task_wait(&cxt->task, SDXI_WAIT_BANDWIDTH);
}

static enum sdxi_status may_execute(struct sdxi_feature *self,
                                    struct sdxi_cxt_job *job)
{
    struct scheduler *s = qos_of(self)->scheduler;
    struct sdxi_turn *turn = &self->fn->turn;
    struct sdxi_cxt *cxt = job->cxt;

    if (!sdxi_job_moves_data(job) || !job->op->buffers)
        return SDXI_DONE;
    if (s->holder != cxt) {
        get_in_line(qos_of(self), cxt);
        if (!s->holder)
            dispatch(s);
        if (s->holder != cxt)
            return wait_in_line(cxt);
    }
    turn->budget = (int64_t)sdxi_min(turn->budget, s->allowance);
    return SDXI_DONE;
}

/*
 * While grants go round, the run queue hardly moves. So a context with a
 * reserve gets in line as soon as it is woken, before it has asked for a grant.
 */
static void on_readied(struct sdxi_feature *self, struct sdxi_task *task)
{
    struct qos *qos = qos_of(self);
    const struct scheduler *s = qos->scheduler;
    struct sdxi_cxt *cxt = sdxi_task_as_cxt(task);

    if (cxt && cxt->phase == SDXI_PHASE_RUNNING && !task->queue && s->holder &&
        s->holder != cxt && s->pools.list[pool_of(qos, cxt)].reserve.mbps)
        get_in_line(qos, cxt);
}

static void on_turn_ended(struct sdxi_feature *self, struct sdxi_task *task)
{
    struct scheduler *s = qos_of(self)->scheduler;
    struct sdxi_cxt *cxt = s->holder;
    struct sdxi_meter *reserve;
    uint64_t now, bytes;

    if (!cxt || task != &cxt->task)
        return;
    now = sdxi_fn_now(s->pf);
    bytes = cxt->counters.bytes - s->holder_bytes;
    charge(&s->pools.ceiling, bytes, now);
    charge(&s->holder_pool->ceiling, bytes, now);
    /* What a pool has had beyond its reserve is not held against it later. */
    reserve = &s->holder_pool->reserve;
    reserve->paid_at = sdxi_min(reserve->paid_at, now + BURST_NS);
    charge(reserve, bytes, now);
    if (bytes)
        memset(s->idle, false, sizeof(s->idle));
    else
        s->idle[s->holder_pool - s->pools.list] = true;

    /* With more to do it is in line at once, or it could never go twice. */
    s->holder = NULL;
    if (task->ready && !task->queue)
        get_in_line(qos_of(self), cxt);
    dispatch(s);
}

/* A function's run queue is empty: it may have lost the holder or the timer. */
static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct scheduler *s = qos_of(self)->scheduler;

    if (!s)
        return;
    if (s->holder && s->holder->task.fn == fn)
        s->holder = NULL;
    dispatch(s);
}

/* A VF keeps its pool across a reset, or its guest could get out that way. */
static void on_pci_reset(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    if (qos_of(self)->own) {
        sdxi_pools_reset(fn);
        sdxi_qos_changed(fn);
    }
}

/* A VF may have come since the last change. */
static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    if (fn->state == SDXI_GSV_INIT && !qos_of(self)->scheduler)
        sdxi_qos_changed(fn);
}

static void on_leaving(struct sdxi_feature *self, struct sdxi_fn *fn);

static void follow(struct qos *qos, struct scheduler *s)
{
    static const struct sdxi_hooks idle = {
        .state_changed = on_state_changed,
        .pci_reset = on_pci_reset,
        .leaving_fn_group = on_leaving,
    };
    static const struct sdxi_hooks enforcing = {
        .pci_reset = on_pci_reset,
        .contexts_dropped = on_contexts_dropped,
        .readied = on_readied,
        .turn_ended = on_turn_ended,
        .leaving_fn_group = on_leaving,
        .may_execute = may_execute,
    };

    qos->scheduler = s;
    sdxi_feature_set_hooks(&qos->feature, s ? &enforcing : &idle);
}

static void on_leaving(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    sdxi_function_join_pool(fn, 0);
    sdxi_qos_changed(fn);
    follow(qos_of(self), NULL);
}

static bool has_rules(const struct sdxi_pools *pools)
{
    for (unsigned int i = 0; i < SDXI_QOS_POOLS; i++) {
        const struct sdxi_pool *pool = &pools->list[i];

        if (pool->active &&
            (pool->reserve.mbps || pool->ceiling.mbps < SDXI_QOS_NO_LIMIT))
            return true;
    }
    return pools->ceiling.mbps < SDXI_QOS_NO_LIMIT;
}

void sdxi_qos_changed(struct sdxi_fn *fn)
{
    struct sdxi_fn *pf = sdxi_pf_of(fn);
    struct scheduler *s = pf && qos_of_fn(pf) ? qos_of_fn(pf)->own : NULL;
    bool enforces = s && has_rules(&s->pools);

    if (!s)
        return;
    FOR_EACH_FUNCTION(each, pf)
    if (qos_of_fn(each))
        follow(qos_of_fn(each), enforces ? s : NULL);
    /* Each context asks again, in the pool that it is in now. */
    s->holder = NULL;
    for (unsigned int i = 0; i < SDXI_QOS_POOLS; i++)
        sdxi_task_queue_wake(&s->waiting[i]);
}

static void free_qos(struct sdxi_feature *self)
{
    struct qos *qos = qos_of(self);

    free(qos->membership.cxt_pools);
    free(qos->tickets);
    free(qos->own);
    free(qos);
}

static const struct sdxi_feature_kind qos_kind = {"QoS", free_qos};

static bool add_scheduler(struct qos *qos, struct sdxi_fn *pf)
{
    static const struct sdxi_task_ops timer_ops = {.run = run_timer};

    qos->own = calloc(1, sizeof(*qos->own));
    if (!qos->own)
        return false;
    qos->own->pf = pf;
    qos->own->timer = (struct sdxi_task){.ops = &timer_ops, .fn = pf};
    sdxi_pools_reset(pf);
    sdxi_offer_group(pf, SDXI_DISCOVERED_QOS, &sdxi_qos_group);
    return true;
}

bool sdxi_qos_attach(struct sdxi_fn *fn)
{
    struct qos *qos = calloc(1, sizeof(*qos));

    if (!qos)
        return false;
    sdxi_feature_attach(fn, &qos->feature, &qos_kind, NULL);
    follow(qos, NULL);
    qos->membership.cxt_pools = calloc(fn->config.contexts, 1);
    qos->tickets = calloc(fn->config.contexts, sizeof(*qos->tickets));
    return qos->membership.cxt_pools && qos->tickets &&
           (fn->config.vf_num || add_scheduler(qos, fn));
}
