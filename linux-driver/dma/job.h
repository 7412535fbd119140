/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SDXI_JOB_H
#define SDXI_JOB_H

#include <linux/types.h>

/**
 * struct sdxi_queue_job - work of any size, which a queue turns into descriptors
 * @size: at least 1, in a unit of the owner's choice
 * @interrupt: its end must be noticed without polling
 * @queued: how much of it has been put in the ring
 * @done: how much of it, from the start, has succeeded
 * @node: in the queue's lists, and the owner's to use once the job has ended
 *
 * The owner fills in the first two.
 */
struct sdxi_queue_job {
	u64 size;
	bool interrupt;

	u64 queued, done;
	struct list_head node;
};

#endif
