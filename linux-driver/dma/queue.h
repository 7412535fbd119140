/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue runs jobs on a kernel context, and starts the context again after any
 * failure. Each job ends exactly once, in order, and only when the function has
 * finished with its memory.
 *
 * Locking: the owner lends a spinlock, which interrupts take. It nests inside
 * the function's lock.
 */
#ifndef SDXI_QUEUE_H
#define SDXI_QUEUE_H

#include <linux/timer.h>

#include "job.h"
#include "core/sdxi.h"

/* This AKey names the function's DMA addresses and the queue's interrupt. */
#define SDXI_QUEUE_AKEY 0

struct sdxi_queue;

/**
 * struct sdxi_queue_ops - how a queue calls its owner, with the spinlock held
 * @prep: builds the descriptor for the part of a job that starts at
 *	job->queued, and returns how much it covers
 * @end: @status is 0, -EIO if the job failed, or -ECANCELED if it was cancelled
 *	or lost to another failure
 */
struct sdxi_queue_ops {
	u64 (*prep)(struct sdxi_queue *queue, struct sdxi_queue_job *job, struct sdxi_desc *desc);
	void (*end)(struct sdxi_queue *queue, struct sdxi_queue_job *job, int status);
};

enum sdxi_queue_state {
	SDXI_QUEUE_STOPPED,
	SDXI_QUEUE_RUNNING,
	SDXI_QUEUE_BROKEN,	/* The context is to be stopped, and the active jobs then end. */
};

/* A slot says what a descriptor in the ring is for. An interrupt descriptor has no job. */
struct sdxi_queue_slot {
	struct sdxi_queue_job *job;
	u64 size;
};

struct sdxi_queue {
	struct sdxi_cxt cxt;
	const struct sdxi_queue_ops *ops;
	struct work_struct work;
	struct timer_list watchdog;

	spinlock_t *lock;		/* This protects the members below. */
	enum sdxi_queue_state state;
	bool paused;			/* The function may be stopped, and gets no work. */
	struct sdxi_ring ring;
	struct sdxi_queue_slot *slots;
	/* These jobs are wholly in the ring, or are to be aborted. */
	struct list_head active;
	struct list_head backlog;
	u64 watched_tail;
	u64 ended, failed;
};

/* These may sleep. */
void sdxi_queue_init(struct sdxi_queue *queue, struct sdxi_dev *sdxi,
		     const struct sdxi_queue_ops *ops, spinlock_t *lock);
int sdxi_queue_open(struct sdxi_queue *queue);
void sdxi_queue_close(struct sdxi_queue *queue);
void sdxi_queue_synchronize(struct sdxi_queue *queue);

/* These need the spinlock. */
void sdxi_queue_add(struct sdxi_queue *queue, struct sdxi_queue_job *job);
void sdxi_queue_run(struct sdxi_queue *queue);
void sdxi_queue_cancel(struct sdxi_queue *queue);

#endif
