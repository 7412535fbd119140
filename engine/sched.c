/* SPDX-License-Identifier: MIT */
/*
 * Who runs next: doorbells, timers and a round-robin queue. The cost follows
 * the contexts that have work. A needless turn does no harm.
 */
#include "link.h"

void sdxi_sched_reset(struct sdxi_fn *fn)
{
    struct sdxi_sched *sched = &fn->sched;

    /* Those that serve the link are not reset with the rest. */
    while (sched->head)
        sdxi_sched_next(fn);
    for (struct sdxi_cxt *cxt = sched->sleepers; cxt; cxt = cxt->next_sleeper)
        cxt->sleeping = false;
    /* The doorbells stay: the function may have been activated again. */
    sched->head = sched->tail = sched->sleepers = NULL;
    sched->deadline = SDXI_NEVER;
}

void sdxi_sched_ready(struct sdxi_cxt *cxt)
{
    struct sdxi_sched *sched = &cxt->fn->sched;

    if (cxt->ready)
        return;
    cxt->ready = true;
    cxt->next_ready = NULL;
    if (sched->head)
        sched->tail->next_ready = cxt;
    else
        sched->head = cxt;
    sched->tail = cxt;
}

/* The same, from another function's turn or from none. */
void sdxi_sched_wake(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;

    if (cxt->ready)
        return;
    sdxi_sched_ready(cxt);
    if (fn->ops.kick)
        fn->ops.kick(fn->host);
}

/* A context is in one queue at most, and keeps its place if it joins again. */
void sdxi_queue_join(struct sdxi_queue *queue, struct sdxi_cxt *cxt)
{
    if (cxt->queue == queue)
        return;
    sdxi_queue_leave(cxt);
    cxt->queue = queue;
    cxt->prev_queued = queue->tail;
    cxt->next_queued = NULL;
    *(queue->tail ? &queue->tail->next_queued : &queue->head) = cxt;
    queue->tail = cxt;
}

void sdxi_queue_leave(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt *prev = cxt->prev_queued, *next = cxt->next_queued;
    struct sdxi_queue *queue = cxt->queue;

    if (!queue)
        return;
    *(prev ? &prev->next_queued : &queue->head) = next;
    *(next ? &next->prev_queued : &queue->tail) = prev;
    cxt->queue = NULL;
}

void sdxi_queue_wake(struct sdxi_queue *queue)
{
    for (struct sdxi_cxt *cxt; (cxt = queue->head);) {
        sdxi_queue_leave(cxt);
        sdxi_sched_wake(cxt);
    }
}

struct sdxi_cxt *sdxi_sched_next(struct sdxi_fn *fn)
{
    struct sdxi_cxt *cxt = fn->sched.head;

    if (cxt) {
        fn->sched.head = cxt->next_ready;
        cxt->ready = false;
    }
    return cxt;
}

/* Replaces any time set before. */
void sdxi_sched_wake_at(struct sdxi_cxt *cxt, uint64_t when)
{
    struct sdxi_sched *sched = &cxt->fn->sched;

    if (!cxt->sleeping) {
        cxt->sleeping = true;
        cxt->next_sleeper = sched->sleepers;
        sched->sleepers = cxt;
    }
    cxt->wake_at = when;
    sched->deadline = sdxi_min(sched->deadline, when);
}

static void wake_sleepers(struct sdxi_sched *sched, uint64_t now)
{
    struct sdxi_cxt *cxt = sched->sleepers, *next;

    sched->sleepers = NULL;
    sched->deadline = SDXI_NEVER;
    for (; cxt; cxt = next) {
        next = cxt->next_sleeper;
        cxt->sleeping = false;
        if (cxt->wake_at <= now)
            sdxi_sched_ready(cxt);
        else
            sdxi_sched_wake_at(cxt, cxt->wake_at);
    }
}

static uint64_t take_bits(_Atomic uint64_t *word)
{
    return atomic_load(word) ? atomic_exchange(word, 0) : 0;
}

static void answer_doorbells(struct sdxi_fn *fn, uint32_t word)
{
    uint64_t bits = take_bits(&fn->sched.rung[word]);

    for (; bits; bits &= bits - 1) {
        struct sdxi_cxt *cxt = &fn->cxts[word * 64 + __builtin_ctzll(bits)];

        cxt->rung = cxt->freshly_rung = true;
        sdxi_sched_ready(cxt);
    }
}

/* Queues the contexts that were rung, or whose time has come. */
void sdxi_sched_collect(struct sdxi_fn *fn)
{
    struct sdxi_sched *sched = &fn->sched;

    for (uint32_t i = 0; i * 64 * 64 < fn->config.contexts; i++) {
        uint64_t words = take_bits(&sched->rung_words[i]);

        for (; words; words &= words - 1)
            answer_doorbells(fn, i * 64 + __builtin_ctzll(words));
    }
    if (sched->sleepers) {
        uint64_t now = fn->ops.now(fn->host);

        if (now >= sched->deadline)
            wake_sleepers(sched, now);
    }
}

void sdxi_sched_ring(struct sdxi_fn *fn, uint32_t id)
{
    struct sdxi_sched *sched = &fn->sched;

    /* In this order, as sdxi_sched_collect() takes them in the other. */
    atomic_fetch_or(&sched->rung[id / 64], SDXI_BIT(id % 64));
    atomic_fetch_or(&sched->rung_words[id / 64 / 64], SDXI_BIT(id / 64 % 64));
}

void sdxi_sched_drop_doorbells(struct sdxi_fn *fn)
{
    for (uint32_t word = 0; word * 64 < fn->config.contexts; word++)
        atomic_store(&fn->sched.rung[word], 0);
}

void sdxi_fn_doorbell(struct sdxi_fn *fn, uint64_t cxt)
{
    struct sdxi_sched *sched = &fn->sched;

    if (cxt >= fn->config.contexts)
        return;
    if (atomic_load(&sched->listening))
        sdxi_sched_ring(fn, cxt);
    else
        atomic_store(&sched->ignored, true);
}

/* Whether its doorbell is still to be collected. */
bool sdxi_sched_is_rung(const struct sdxi_cxt *cxt)
{
    return atomic_load(&cxt->fn->sched.rung[cxt->id / 64]) &
           SDXI_BIT(cxt->id % 64);
}

/* That, or it may have been ignored. */
bool sdxi_sched_may_be_rung(struct sdxi_cxt *cxt)
{
    return atomic_load(&cxt->fn->sched.ignored) || sdxi_sched_is_rung(cxt);
}

void sdxi_fn_wake(struct sdxi_fn *fn, uint32_t cxt)
{
    if (cxt <= fn->config.contexts)
        sdxi_sched_ready(&fn->cxts[cxt]);
    else if (fn->link)
        sdxi_link_wake_servers(fn->link);
}

uint64_t sdxi_fn_deadline(const struct sdxi_fn *fn)
{
    return fn->sched.deadline;
}
