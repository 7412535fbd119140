/* SPDX-License-Identifier: MIT */
/* The scheduler: a run queue, timers, and queues of tasks that wait. */
#include "task.h"

#include "hooks.h"

void sdxi_task_add_service(struct sdxi_fn *fn, struct sdxi_task *task,
                           const struct sdxi_task_ops *ops)
{
    struct sdxi_sched *sched = &fn->sched;

    *task = (struct sdxi_task){
        .ops = ops, .fn = fn, .id = fn->config.contexts + sched->service_count};
    sched->services[sched->service_count++] = task;
}

void sdxi_task_ready(struct sdxi_task *task)
{
    struct sdxi_sched *sched = &task->fn->sched;

    if (task->ready)
        return;
    task->ready = true;
    task->next_ready = NULL;
    if (sched->head)
        sched->tail->next_ready = task;
    else
        sched->head = task;
    sched->tail = task;
    SDXI_NOTIFY(task->fn, readied, task);
}

void sdxi_task_wake(struct sdxi_task *task)
{
    if (task->ready)
        return;
    sdxi_task_ready(task);
    sdxi_fn_kick(task->fn);
}

static void leave_run_queue(struct sdxi_sched *sched, struct sdxi_task *task)
{
    struct sdxi_task *before = NULL, **place;

    for (place = &sched->head; *place != task; place = &before->next_ready)
        before = *place;
    *place = task->next_ready;
    if (!*place)
        sched->tail = before;
}

void sdxi_task_hasten(struct sdxi_task *task, bool second)
{
    struct sdxi_sched *sched = &task->fn->sched;
    bool was_ready = task->ready;
    struct sdxi_task **place;

    if (task == sched->head)
        return;
    if (was_ready)
        leave_run_queue(sched, task);

    place = second && sched->head ? &sched->head->next_ready : &sched->head;
    task->ready = true;
    task->next_ready = *place;
    *place = task;
    if (!task->next_ready)
        sched->tail = task;
    if (!was_ready)
        sdxi_fn_kick(task->fn);
}

void sdxi_task_wake_at(struct sdxi_task *task, uint64_t when)
{
    struct sdxi_sched *sched = &task->fn->sched;

    if (!task->sleeping) {
        task->sleeping = true;
        task->next_sleeper = sched->sleepers;
        sched->sleepers = task;
    }
    task->wake_at = when;
    sched->deadline = sdxi_min(sched->deadline, when);
}

enum sdxi_status sdxi_task_wait_at_most(struct sdxi_task *task, uint64_t ns)
{
    uint64_t now = sdxi_fn_now(task->fn);

    if (!task->give_up_at)
        task->give_up_at = now + ns;
    if (now >= task->give_up_at)
        return SDXI_FAILED;
    sdxi_task_wake_at(task, task->give_up_at);
    return SDXI_WAIT;
}

void sdxi_task_abandon_access(struct sdxi_task *task)
{
    struct sdxi_fn *fn = task->fn;

    task->give_up_at = 0;
    if (fn->ops.abandon)
        fn->ops.abandon(fn->host, task->id);
}

void sdxi_task_queue_join(struct sdxi_task_queue *queue, struct sdxi_task *task)
{
    if (task->queue == queue)
        return;
    sdxi_task_queue_leave(task);
    task->queue = queue;
    task->prev_queued = queue->tail;
    task->next_queued = NULL;
    *(queue->tail ? &queue->tail->next_queued : &queue->head) = task;
    queue->tail = task;
}

void sdxi_task_queue_leave(struct sdxi_task *task)
{
    struct sdxi_task *prev = task->prev_queued, *next = task->next_queued;
    struct sdxi_task_queue *queue = task->queue;

    if (!queue)
        return;
    *(prev ? &prev->next_queued : &queue->head) = next;
    *(next ? &next->prev_queued : &queue->tail) = prev;
    task->queue = NULL;
}

void sdxi_task_queue_wake(struct sdxi_task_queue *queue)
{
    for (struct sdxi_task *task; (task = queue->head);) {
        sdxi_task_queue_leave(task);
        sdxi_task_wake(task);
    }
}

struct sdxi_task *sdxi_sched_next(struct sdxi_sched *sched)
{
    struct sdxi_task *task = sched->head;

    if (task) {
        sched->head = task->next_ready;
        task->ready = false;
    }
    return task;
}

void sdxi_sched_reset(struct sdxi_sched *sched)
{
    while (sdxi_sched_next(sched))
        continue;
    for (struct sdxi_task *task = sched->sleepers; task;
         task = task->next_sleeper)
        task->sleeping = false;
    sched->sleepers = NULL;
    sched->deadline = SDXI_NEVER;
}

void sdxi_sched_expire(struct sdxi_fn *fn)
{
    struct sdxi_sched *sched = &fn->sched;
    struct sdxi_task *task = sched->sleepers, *next;
    uint64_t now;

    if (!task)
        return;
    now = sdxi_fn_now(fn);
    if (now < sched->deadline)
        return;

    sched->sleepers = NULL;
    sched->deadline = SDXI_NEVER;
    for (; task; task = next) {
        next = task->next_sleeper;
        task->sleeping = false;
        if (task->wake_at <= now)
            sdxi_task_ready(task);
        else
            sdxi_task_wake_at(task, task->wake_at);
    }
}

uint64_t sdxi_fn_deadline(const struct sdxi_fn *fn)
{
    return fn->sched.deadline;
}
