// SPDX-License-Identifier: GPL-2.0-only
/* A queue runs jobs on a kernel context, and restarts it after a failure. See queue.h. */
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "queue.h"
#include "core/trace.h"

/* The watchdog makes up for a lost interrupt, and ends the jobs that nobody polls for. */
#define SDXI_WATCHDOG_JIFFIES (HZ / 10)

/* A restart of the function can make an attempt to open a queue fail. */
#define SDXI_OPEN_TRIES 3

#define to_queue(c) container_of(c, struct sdxi_queue, cxt)

static struct sdxi_queue_slot *sdxi_queue_slot(struct sdxi_queue *queue, u64 index)
{
	return &queue->slots[index % SDXI_RING_SIZE];
}

static void sdxi_queue_end(struct sdxi_queue *queue, struct sdxi_queue_job *job, int status)
{
	list_del(&job->node);
	queue->ended++;
	queue->failed += status == -EIO;
	trace_sdxi_job_end(&queue->cxt, job->size, job->done, status);
	queue->ops->end(queue, job, status);
}

/*
 * Ends @failed_job, which may be NULL, as failed and the other jobs as
 * cancelled. The function must be using none of them.
 */
static void sdxi_queue_end_all(struct sdxi_queue *queue, struct list_head *jobs,
			       struct sdxi_queue_job *failed_job)
{
	struct sdxi_queue_job *job, *next;

	list_for_each_entry_safe(job, next, jobs, node)
		sdxi_queue_end(queue, job, job == failed_job ? -EIO : -ECANCELED);
}

/* Marks every job so far to be aborted, since a later one may depend on an earlier one. */
static void sdxi_queue_break(struct sdxi_queue *queue)
{
	list_splice_tail_init(&queue->backlog, &queue->active);
	queue->state = SDXI_QUEUE_BROKEN;
	queue_work(sdxi_wq, &queue->work);
}

/* Ends the jobs that have succeeded. Returns false at a failed descriptor. */
static bool sdxi_queue_retire(struct sdxi_queue *queue)
{
	struct sdxi_ring *ring = &queue->ring;

	for (; ring->tail != ring->head; ring->tail++) {
		struct sdxi_queue_slot *slot = sdxi_queue_slot(queue, ring->tail);
		int err = sdxi_ring_result(ring, ring->tail);

		if (err)
			return err == -EINPROGRESS;
		if (!slot->job)
			continue;
		slot->job->done += slot->size;
		if (slot->job->done == slot->job->size)
			sdxi_queue_end(queue, slot->job, 0);
	}
	return true;
}

/* Returns whether an interrupt is to follow all that is in the ring. */
static bool sdxi_queue_will_interrupt(struct sdxi_queue *queue)
{
	struct sdxi_ring *ring = &queue->ring;

	return ring->head != ring->tail && !sdxi_queue_slot(queue, ring->head - 1)->job;
}

/* Fills the ring from the backlog, with one interrupt for the whole batch. */
static void sdxi_queue_push(struct sdxi_queue *queue)
{
	struct sdxi_ring *ring = &queue->ring;
	unsigned int room = sdxi_ring_room(ring);
	u64 first = ring->head;
	bool interrupt = false;
	struct sdxi_desc desc;

	for (; room > 1 && !list_empty(&queue->backlog); room--) {
		struct sdxi_queue_job *job =
			list_first_entry(&queue->backlog, struct sdxi_queue_job, node);
		u64 size = queue->ops->prep(queue, job, &desc);

		*sdxi_queue_slot(queue, ring->head) = (struct sdxi_queue_slot){ job, size };
		sdxi_ring_put(ring, &desc);
		job->queued += size;
		if (job->queued == job->size)
			list_move_tail(&job->node, &queue->active);
		interrupt |= job->interrupt;
	}

	if (room && (interrupt || !list_empty(&queue->backlog)) &&
	    !sdxi_queue_will_interrupt(queue)) {
		sdxi_prep_intr(&desc, SDXI_QUEUE_AKEY);
		sdxi_desc_set_flags(&desc, SDXI_DSC_FE);
		sdxi_queue_slot(queue, ring->head)->job = NULL;
		sdxi_ring_put(ring, &desc);
	}
	if (ring->head != first)
		sdxi_ring_doorbell(ring);
}

static bool sdxi_queue_is_idle(struct sdxi_queue *queue)
{
	return list_empty(&queue->active) && list_empty(&queue->backlog);
}

/* Adds a job to the backlog, where it waits for sdxi_queue_run(). */
void sdxi_queue_add(struct sdxi_queue *queue, struct sdxi_queue_job *job)
{
	lockdep_assert_held(queue->lock);
	job->queued = 0;
	job->done = 0;
	list_add_tail(&job->node, &queue->backlog);
}

/* Ends what has finished, and starts what there is room for. */
void sdxi_queue_run(struct sdxi_queue *queue)
{
	lockdep_assert_held(queue->lock);

	if (queue->state == SDXI_QUEUE_STOPPED && !list_empty(&queue->backlog))
		queue_work(sdxi_wq, &queue->work);
	if (queue->state != SDXI_QUEUE_RUNNING)
		return;

	if (!sdxi_queue_retire(queue) || sdxi_ring_state(&queue->ring) == SDXI_CXTV_ERR_FN) {
		sdxi_queue_break(queue);
		return;
	}
	if (queue->paused)
		return;
	sdxi_queue_push(queue);
	if (!sdxi_queue_is_idle(queue) && !timer_pending(&queue->watchdog))
		mod_timer(&queue->watchdog, jiffies + SDXI_WATCHDOG_JIFFIES);
}

/* Ends every job so far, by the time that sdxi_queue_synchronize() returns. */
void sdxi_queue_cancel(struct sdxi_queue *queue)
{
	struct sdxi_queue_job *next;

	lockdep_assert_held(queue->lock);
	if (queue->state == SDXI_QUEUE_RUNNING)
		sdxi_queue_retire(queue);

	next = list_first_entry_or_null(&queue->backlog, struct sdxi_queue_job, node);
	if (!list_empty(&queue->active) || (next && next->queued))
		sdxi_queue_break(queue);
	else
		sdxi_queue_end_all(queue, &queue->backlog, NULL);
}

void sdxi_queue_synchronize(struct sdxi_queue *queue)
{
	flush_work(&queue->work);
}

static irqreturn_t sdxi_queue_irq(int irq, void *cxt)
{
	struct sdxi_queue *queue = to_queue(cxt);

	guard(spinlock)(queue->lock);
	sdxi_queue_run(queue);
	return IRQ_HANDLED;
}

static void sdxi_queue_watchdog(struct timer_list *timer)
{
	struct sdxi_queue *queue = timer_container_of(queue, timer, watchdog);

	guard(spinlock_irqsave)(queue->lock);
	sdxi_queue_run(queue);
	if (queue->state != SDXI_QUEUE_RUNNING || sdxi_queue_is_idle(queue))
		return;
	if (queue->watched_tail == queue->ring.tail)
		sdxi_error_schedule_check(queue->cxt.sdxi);
	queue->watched_tail = queue->ring.tail;
}

/*
 * Finds the job whose descriptor caused an error, if any did. When the driver
 * stops a context, the descriptors that it cuts short are marked as failed too.
 */
static struct sdxi_queue_job *sdxi_queue_failed_job(struct sdxi_queue *queue)
{
	struct sdxi_ring *ring = &queue->ring;

	if (!queue->cxt.error && sdxi_ring_state(ring) != SDXI_CXTV_ERR_FN)
		return NULL;
	for (u64 index = ring->tail; index != ring->head; index++)
		if (sdxi_ring_result(ring, index) == -EIO)
			return sdxi_queue_slot(queue, index)->job;
	return NULL;
}

/* Stops the context of a broken queue, and then ends the aborted jobs. */
static void sdxi_queue_stop(struct sdxi_queue *queue)
{
	sdxi_cxt_stop(&queue->cxt);

	guard(spinlock_irq)(queue->lock);
	sdxi_queue_retire(queue);
	sdxi_queue_end_all(queue, &queue->active, sdxi_queue_failed_job(queue));
	sdxi_ring_reset(&queue->ring, SDXI_CXTV_STOP_SW);
	queue->state = SDXI_QUEUE_STOPPED;
}

static int sdxi_queue_start(struct sdxi_queue *queue)
{
	int err = queue->ring.mem ? sdxi_cxt_start(&queue->cxt) : -ENODEV;

	guard(spinlock_irq)(queue->lock);
	if (err) {
		/* A start that failed half-way may have changed CXT_STS. */
		if (queue->ring.mem)
			sdxi_ring_reset(&queue->ring, SDXI_CXTV_STOP_SW);
		sdxi_queue_end_all(queue, &queue->backlog, NULL);
		return err;
	}
	queue->state = SDXI_QUEUE_RUNNING;
	queue->paused = false;
	sdxi_queue_run(queue);
	return 0;
}

static void sdxi_queue_work(struct work_struct *work)
{
	struct sdxi_queue *queue = container_of(work, struct sdxi_queue, work);
	struct sdxi_dev *sdxi = queue->cxt.sdxi;

	/* Only a holder of the function's lock takes a queue out of BROKEN or STOPPED. */
	guard(mutex)(&sdxi->lock);
	if (READ_ONCE(queue->state) == SDXI_QUEUE_BROKEN)
		sdxi_queue_stop(queue);
	/* While the function is recovering or suspended, the backlog waits for ->check(). */
	if (READ_ONCE(queue->state) == SDXI_QUEUE_STOPPED &&
	    (sdxi->state == SDXI_ACTIVE || sdxi->state == SDXI_GONE))
		sdxi_queue_start(queue);
}

static void sdxi_queue_failed(struct sdxi_cxt *cxt)
{
	struct sdxi_queue *queue = to_queue(cxt);

	guard(spinlock_irq)(queue->lock);
	if (queue->state == SDXI_QUEUE_RUNNING)
		sdxi_queue_break(queue);
}

static void sdxi_queue_pause(struct sdxi_cxt *cxt)
{
	struct sdxi_queue *queue = to_queue(cxt);

	guard(spinlock_irq)(queue->lock);
	queue->paused = true;
}

static void sdxi_queue_check(struct sdxi_cxt *cxt)
{
	struct sdxi_queue *queue = to_queue(cxt);

	guard(spinlock_irq)(queue->lock);
	queue->paused = false;
	/* A stopped function does not hear doorbells. */
	if (queue->state == SDXI_QUEUE_RUNNING)
		sdxi_ring_doorbell(&queue->ring);
	sdxi_queue_run(queue);
}

/* Leaves the queue stopped with no context, so that any later job just ends. */
static void sdxi_queue_revoke(struct sdxi_cxt *cxt)
{
	struct sdxi_queue *queue = to_queue(cxt);

	if (queue->ring.mem) {
		scoped_guard(spinlock_irq, queue->lock)
			sdxi_queue_break(queue);
		sdxi_queue_stop(queue);
		sdxi_ring_destroy(&queue->ring);
	}
	kfree(queue->slots);
	queue->slots = NULL;

	guard(spinlock_irq)(queue->lock);
	sdxi_queue_end_all(queue, &queue->backlog, NULL);
}

static void sdxi_queue_show(struct sdxi_cxt *cxt, struct seq_file *s)
{
	struct sdxi_queue *queue = to_queue(cxt);
	struct sdxi_ring *ring = &queue->ring;

	guard(spinlock_irq)(queue->lock);
	seq_printf(s, " write=%llu read=%llu retired=%llu", ring->head,
		   sdxi_ring_read_index(ring), ring->tail);
	seq_printf(s, " active=%zu backlog=%zu ended=%llu failed=%llu",
		   list_count_nodes(&queue->active), list_count_nodes(&queue->backlog),
		   queue->ended, queue->failed);
}

static const struct sdxi_cxt_ops sdxi_queue_cxt_ops = {
	.kind = "kernel",
	.failed = sdxi_queue_failed,
	.pause = sdxi_queue_pause,
	.check = sdxi_queue_check,
	.revoke = sdxi_queue_revoke,
	.show = sdxi_queue_show,
};

/* The queue must be zeroed. It can then be opened and closed many times. */
void sdxi_queue_init(struct sdxi_queue *queue, struct sdxi_dev *sdxi,
		     const struct sdxi_queue_ops *ops, spinlock_t *lock)
{
	queue->cxt.sdxi = sdxi;
	queue->cxt.ops = &sdxi_queue_cxt_ops;
	queue->cxt.op_groups = sdxi->op_groups;
	queue->ops = ops;
	queue->lock = lock;
	INIT_LIST_HEAD(&queue->active);
	INIT_LIST_HEAD(&queue->backlog);
	INIT_WORK(&queue->work, sdxi_queue_work);
	timer_setup(&queue->watchdog, sdxi_queue_watchdog, 0);
}

static int sdxi_queue_create(struct sdxi_queue *queue)
{
	struct sdxi_cxt *cxt = &queue->cxt;
	struct sdxi_key_ent key = {};
	int err;

	guard(mutex)(&cxt->sdxi->lock);
	if (cxt->sdxi->state != SDXI_ACTIVE)
		return -ENODEV;

	queue->slots = kzalloc_objs(*queue->slots, SDXI_RING_SIZE);
	if (!queue->slots)
		return -ENOMEM;
	err = sdxi_ring_create(&queue->ring, cxt);
	if (err)
		return err;
	err = sdxi_cxt_request_irq(cxt, sdxi_queue_irq, true);
	if (err)
		return err;

	key.flags = cpu_to_le16(SDXI_KEY_VL | SDXI_KEY_IV |
				FIELD_PREP(SDXI_KEY_INTR_NUM, cxt->vector));
	sdxi_key_store(&cxt->tables->akeys[SDXI_QUEUE_AKEY], &key);
	return sdxi_queue_start(queue);
}

/* Returns -EBUSY if no context is free, and -ENODEV if the function is gone. */
int sdxi_queue_open(struct sdxi_queue *queue)
{
	struct sdxi_dev *sdxi = queue->cxt.sdxi;

	if (!(queue->cxt.op_groups & SDXI_OPB_INTR))
		return -EOPNOTSUPP;

	for (int tries = 1; ; tries++) {
		int err = sdxi_function_await(sdxi);

		if (!err)
			err = sdxi_queue_create(queue);
		if (!err)
			return 0;
		sdxi_queue_close(queue);
		/* Other errors are retried, since a client that asks at its own probe asks once. */
		if (err == -EBUSY || err == -ENOMEM || tries == SDXI_OPEN_TRIES)
			return err;
	}
}

/* Cancels all jobs, and gives the queue's context back. */
void sdxi_queue_close(struct sdxi_queue *queue)
{
	scoped_guard(mutex, &queue->cxt.sdxi->lock)
		sdxi_queue_revoke(&queue->cxt);
	timer_delete_sync(&queue->watchdog);
	cancel_work_sync(&queue->work);
}
