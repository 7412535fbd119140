// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that share a channel, and keep it busy while the steps go on. A thread waits for
 * its transfers for as long as it takes. Only a step decides that a driver has stalled.
 */
#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/prandom.h>
#include <linux/slab.h>

#include "client.h"

#define ROUNDS_TO_ADVANCE 8

struct thread {
	struct stress *stress;
	struct task_struct *task;
	struct rnd_state random;
	/* This batch has not ended yet. */
	struct batch *batch;
};

struct stress {
	struct client *client;
	/* With a count, each round has that many transfers. */
	unsigned int count;
	atomic_t rounds;
	struct thread threads[MAX_THREADS + 1];
};

static unsigned int pick(struct thread *thread, unsigned int choices)
{
	return prandom_u32_state(&thread->random) % choices;
}

static struct request random_request(struct thread *thread)
{
	struct dma_device *device = thread->stress->client->chan->device;
	struct request request = { .type = DMA_MEMCPY, .threads = 1 };

	if (dma_has_cap(DMA_MEMSET, device->cap_mask) && !pick(thread, 4))
		request.type = DMA_MEMSET;
	request.count = thread->stress->count ?: 1 + pick(thread, 16);
	request.len = 1 + pick(thread, thread->stress->count ? 100 : SZ_8K >> pick(thread, 8));
	request.src = pick(thread, MAX_OFFSET + 1);
	request.dst = pick(thread, MAX_OFFSET + 1);
	request.notify = pick(thread, NOTIFY_PLAIN);
	request.then = pick(thread, 4) ? 0 : 8;
	return request;
}

/* A client is suspended before its provider, so the threads freeze with processes. */
static bool rest(unsigned long jiffies_to_sleep)
{
	schedule_timeout_interruptible(jiffies_to_sleep);
	return !kthread_freezable_should_stop(NULL);
}

static int submit_rounds(void *data)
{
	struct thread *thread = data;
	struct stress *stress = thread->stress;

	set_freezable();
	/* The scenario's script comes first, or an emulated processor would make it crawl. */
	set_user_nice(current, 10);
	while (rest(READ_ONCE(stress->client->gone) || have_verdict() ? HZ / 50 : 1)) {
		if (have_verdict())
			continue;
		if (thread->batch && batch_has_ended(thread->batch)) {
			batch_retire(thread->batch);
			thread->batch = NULL;
			atomic_inc(&stress->rounds);
		}
		if (!thread->batch) {
			struct request request = random_request(thread);

			thread->batch = client_submit(stress->client, &request);
			client_issue(stress->client);
		}
	}
	return 0;
}

static int terminate_often(void *data)
{
	struct thread *thread = data;
	struct client *client = thread->stress->client;

	set_freezable();
	while (rest(1 + pick(thread, 4))) {
		/* The best moment is when another thread is in the middle of a submission. */
		for (int i = 0; i < 500 && !READ_ONCE(client->submitting); i++)
			udelay(10);
		if (!have_verdict())
			client_race_terminate(client);
	}
	return 0;
}

void stress_start(struct client *client, const struct request *request, u32 seed)
{
	struct stress *stress = client->stress ? NULL : kzalloc(sizeof(*stress), GFP_KERNEL);

	if (!stress)
		return;
	stress->client = client;
	stress->count = request->count > 1 ? request->count : 0;
	client->stress = stress;

	for (unsigned int i = 0; i < request->threads + request->terminate; i++) {
		struct thread *thread = &stress->threads[i];
		struct task_struct *task;

		thread->stress = stress;
		prandom_seed_state(&thread->random, (u64)seed << 8 | request->chan << 4 | i);
		task = kthread_run(i < request->threads ? submit_rounds : terminate_often, thread,
				   "sdxi-check/%u", i);
		if (IS_ERR(task))
			unsupported("The guest cannot start a thread.");
		else
			thread->task = task;
	}
}

/* Waits until the threads have seen more rounds end than can have been under way. */
void stress_advance(struct client *client)
{
	struct stress *stress = client->stress;
	struct patience patience = {};
	unsigned int goal;

	if (!stress)
		return;
	client_synchronize(client);
	goal = atomic_read(&stress->rounds) + (stress->count ? MAX_THREADS : ROUNDS_TO_ADVANCE);
	while (atomic_read(&stress->rounds) < goal) {
		if (keep_waiting(&patience, READ_ONCE(client->ended) + atomic_read(&stress->rounds),
				 2 * HZ))
			continue;
		/* The wait for the threads' last batches says what has stalled, if anything. */
		if (!have_verdict() && !faults.interrupts_lost) {
			stress_stop(client);
			await_client(client);
		}
		return;
	}
}

/* What the threads leave unfinished is awaited like the work of any step. */
void stress_stop(struct client *client)
{
	struct stress *stress = client->stress;

	if (!stress)
		return;
	for (int i = MAX_THREADS; i >= 0; i--) {
		struct thread *thread = &stress->threads[i];

		if (thread->task)
			kthread_stop(thread->task);
		if (thread->batch) {
			thread->batch->request.threads = 0;
			list_add_tail(&thread->batch->awaited_node, &client->awaited);
		}
	}
	/* The model excuses more while threads share the channel, and their work may live on. */
	scoped_guard(spinlock_irqsave, &client->lock) {
		client->failures_heard++;
		client->stress = NULL;
	}
	kfree(stress);
}
