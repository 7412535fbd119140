/* SPDX-License-Identifier: MIT */
/*
 * Tasks and their scheduler. A task is anything that takes turns on a function:
 * each context is one, and a feature may add services of its own. Tasks that
 * have work run round-robin, and a needless turn does no harm.
 */
#ifndef SDXI_CORE_TASK_H
#define SDXI_CORE_TASK_H

#include "util.h"

struct sdxi_fault;
struct sdxi_ref;
struct sdxi_task;

/* The reason why a task is out of the run queue. */
enum sdxi_wait {
    SDXI_WAIT_DOORBELL,
    SDXI_WAIT_VALID_BIT,
    SDXI_WAIT_MEMORY,
    SDXI_WAIT_CONTEXTS,
    SDXI_WAIT_HOLD,
    SDXI_WAIT_DELAY,
    SDXI_WAIT_REQUESTERS,
    SDXI_WAIT_CHANNEL,
    SDXI_WAIT_PEER,
    SDXI_WAIT_PAUSE,
    SDXI_WAIT_BANDWIDTH,
};

struct sdxi_task_ops {
    /* Takes a turn. Answers SDXI_AGAIN for another one, or else SDXI_WAIT. */
    enum sdxi_status (*run)(struct sdxi_task *task);

    /* The rest are for a task that accesses memory. */

    /*
     * Decides what to do about a page that the host does not have yet. With
     * SDXI_FAILED the access fails, and page_timeout_text is the reason.
     */
    enum sdxi_status (*await_page)(struct sdxi_task *task,
                                   const struct sdxi_ref *ref);
    const char *page_timeout_text;
    /* Records a fault. It may be NULL if the task has no use for faults. */
    void (*fail)(struct sdxi_task *task, const struct sdxi_fault *fault);
    /* The task keeps its progress when its function is reset. */
    bool outlives_reset;
};

struct sdxi_task {
    const struct sdxi_task_ops *ops;
    struct sdxi_fn *fn;
    uint32_t id; /* the number by which the host wakes it */
    enum sdxi_wait wait;
    uint64_t give_up_at; /* when its wait for a page ends, or 0 */

    /* Only the scheduler changes the rest. */
    bool ready, sleeping;
    uint64_t wake_at;
    struct sdxi_task *next_ready, *next_sleeper;
    struct sdxi_task_queue *queue;
    struct sdxi_task *prev_queued, *next_queued;
};

struct sdxi_sched {
    struct sdxi_task *current;     /* the task whose turn it is, or NULL */
    struct sdxi_task *head, *tail; /* the run queue */
    struct sdxi_task *sleepers;    /* tasks that have set a time to wake at */
    uint64_t deadline;             /* the earliest of those times */

    struct sdxi_task *services[SDXI_MAX_SERVICES];
    unsigned int service_count;
};

/* Sets up a service that accesses memory, and gives it its number. */
void sdxi_task_add_service(struct sdxi_fn *fn, struct sdxi_task *task,
                           const struct sdxi_task_ops *ops);

/* Puts the task into the run queue, unless it is there already. */
void sdxi_task_ready(struct sdxi_task *task);

/* Also kicks the host, for a caller that is outside the function's turns. */
void sdxi_task_wake(struct sdxi_task *task);

/* Wakes the task, and moves it to the first or second place in the queue. */
void sdxi_task_hasten(struct sdxi_task *task, bool second);

/* Has the task run at this time, in place of any time that was set before. */
void sdxi_task_wake_at(struct sdxi_task *task, uint64_t when);

static inline enum sdxi_status sdxi_task_wait(struct sdxi_task *task,
                                              enum sdxi_wait reason)
{
    task->wait = reason;
    return SDXI_WAIT;
}

/* Answers SDXI_WAIT until this long has passed since give_up_at was cleared. */
enum sdxi_status sdxi_task_wait_at_most(struct sdxi_task *task, uint64_t ns);

/* Tells the host that the task no longer waits for a page. */
void sdxi_task_abandon_access(struct sdxi_task *task);

/* A task is in one queue at most, and keeps its place if it joins again. */
void sdxi_task_queue_join(struct sdxi_task_queue *queue,
                          struct sdxi_task *task);
void sdxi_task_queue_leave(struct sdxi_task *task);
void sdxi_task_queue_wake(struct sdxi_task_queue *queue);

/* Empties the run queue, and cancels every timer. */
void sdxi_sched_reset(struct sdxi_sched *sched);

/* Puts the tasks whose time has come into the run queue. */
void sdxi_sched_expire(struct sdxi_fn *fn);

/* Takes the first task off the run queue. Returns NULL if there is none. */
struct sdxi_task *sdxi_sched_next(struct sdxi_sched *sched);

#endif
