// SPDX-License-Identifier: GPL-2.0-only
/*
 * The steps that wait for a driver. A wait adds up its own short sleeps and never reads
 * the clock, so time in which the host does not run the guest does not count.
 */
#include <linux/sched.h>

#include "client.h"

#define LONGEST_SLEEP DIV_ROUND_UP(HZ, 25)

/* Sleeps a little. Returns false once @progress has stood still for @limit jiffies. */
bool keep_waiting(struct patience *patience, unsigned int progress, unsigned long limit)
{
	unsigned long sleep;

	if (progress != patience->progress)
		*patience = (struct patience){ .progress = progress };
	if (patience->waited >= limit || have_verdict())
		return false;
	sleep = min_t(unsigned long, 1 + patience->waited / 8, LONGEST_SLEEP);
	schedule_timeout_idle(sleep);
	patience->waited += sleep;
	return true;
}

/*
 * Takes one look. Nothing is polled while a callback is due, since polling can make up for
 * a missing interrupt. In the end, every cookie must agree with what has been heard.
 */
bool batch_has_ended(struct batch *batch)
{
	struct client *client = batch->client;

	if (READ_ONCE(client->unissued))
		client_issue(client);
	scoped_guard(spinlock_irqsave, &client->lock)
		if (batch->callbacks_due || batch->callbacks_running)
			return false;
	client_poll(batch, false);
	if (READ_ONCE(batch->unended))
		return false;
	client_poll(batch, true);
	return true;
}

void submit_awaited(struct client *client, const struct request *request)
{
	struct batch *batch;

	client_synchronize(client);
	batch = client_submit(client, request);
	if (batch)
		list_add_tail(&batch->awaited_node, &client->awaited);
	else
		partly_unsupported("The guest has no memory for %u transfers of %u bytes.",
				   request->count, request->len);
}

static bool wait_for_batch(struct batch *batch, unsigned long limit, bool poll)
{
	struct client *client = batch->client;
	struct patience patience = {};

	do {
		client_synchronize(client);
		if (poll)
			client_poll(batch, true);
		if (batch_has_ended(batch))
			return true;
	} while (keep_waiting(&patience, READ_ONCE(client->ended), limit));
	return false;
}

static const struct request one_copy = { .type = DMA_MEMCPY, .len = SZ_4K, .count = 1 };

/*
 * A driver may rely on its interrupts. After one is lost, it must catch up at the latest
 * when the client polls and another interrupt comes.
 */
static bool wait_despite_lost_interrupts(struct batch *batch)
{
	if (wait_for_batch(batch, 2 * HZ, false))
		return true;
	submit_awaited(batch->client, &one_copy);
	if (wait_for_batch(batch, PATIENCE_S * HZ, true))
		return true;
	if (model_may_fail(batch))
		unsupported("The driver does not notice an error whose interrupt is lost.");
	return false;
}

static void blame_stall(const struct batch *batch)
{
	const struct transfer *t = batch->transfers;
	const char *promise = "ends";

	if (have_verdict())
		return;
	while (t + 1 < batch->transfers + batch->count &&
	       (list_empty(&t->node) || (batch->callbacks_due && !t->has_callback)))
		t++;
	if (batch->client->gone)
		promise = "ends-at-removal";
	else if (model_may_fail(batch))
		promise = "ends-after-fault";
	else if (faults.interrupts_lost)
		promise = "lost-interrupt";
	broken(promise, "Transfer %td of %u (cookie %d) %s, and nothing ended for %d seconds.",
	       t - batch->transfers + 1, batch->count, t->cookie,
	       t->has_callback ? "got no callback" : "stayed in progress", PATIENCE_S);
}

/* Waits until every transfer that a step has submitted has ended. */
void await_client(struct client *client)
{
	struct batch *batch;

	client_synchronize(client);
	while (!list_empty(&client->awaited) && !have_verdict()) {
		batch = list_first_entry(&client->awaited, struct batch, awaited_node);
		if (faults.interrupts_lost ? !wait_despite_lost_interrupts(batch) :
					     !wait_for_batch(batch, PATIENCE_S * HZ, false))
			blame_stall(batch);
		list_move_tail(&batch->awaited_node, &client->remembered);
	}
}

/* For up to a second, this looks at the data in the moment that a cookie changes. */
void poll_without_rest(struct client *client)
{
	unsigned long deadline = jiffies + HZ;
	struct batch *batch;

	client_issue(client);
	list_for_each_entry(batch, &client->awaited, awaited_node) {
		while (READ_ONCE(batch->unended) && time_before(jiffies, deadline)) {
			client_poll(batch, false);
			cond_resched();
		}
	}
}

static bool has_begun(struct batch *batch)
{
	guard(spinlock_irqsave)(&batch->client->lock);
	for (unsigned int i = 0; i < batch->count; i++)
		if (transfer_unwritten(&batch->transfers[i]) < batch->transfers[i].len)
			return true;
	return false;
}

/* Gives the function a second to begin the newest batch. No verdict depends on that. */
void await_first_write(struct client *client)
{
	struct patience patience = {};

	if (list_empty(&client->awaited))
		return;
	client_issue(client);
	while (!has_begun(list_last_entry(&client->awaited, struct batch, awaited_node)) &&
	       keep_waiting(&patience, 0, HZ))
		;
}

static size_t count_unwritten(const struct batch *batch)
{
	size_t bytes = 0;

	for (unsigned int i = 0; i < batch->count; i++)
		bytes += transfer_unwritten(&batch->transfers[i]);
	return bytes;
}

void pause_and_watch(struct client *client)
{
	struct patience patience = {};
	struct batch *batch;

	if (!client_pause(client))
		return;
	scoped_guard(spinlock_irqsave, &client->lock)
		list_for_each_entry(batch, &client->awaited, awaited_node)
			batch->unwritten_at_pause = count_unwritten(batch);
	while (keep_waiting(&patience, 0, HZ / 5))
		;
	scoped_guard(spinlock_irqsave, &client->lock) {
		list_for_each_entry(batch, &client->awaited, awaited_node) {
			size_t written = batch->unwritten_at_pause - count_unwritten(batch);

			/* A transfer that has failed or was terminated counts as written. */
			if (written && !model_may_fail(batch) && !batch->abandoned)
				broken("pause",
				       "About %zu bytes moved after dmaengine_pause() had returned.",
				       written);
		}
	}
	client_resume(client);
}

/* Returns whether one copy with a callback, and then one that is polled, succeed. */
bool client_works(struct client *client)
{
	struct request request = one_copy;

	for (int i = 0; i < 2; i++) {
		unsigned int failures = READ_ONCE(client->failures_heard);
		struct batch *batch;

		request.notify = i ? NOTIFY_POLL : NOTIFY_EACH;
		batch = client_submit(client, &request);
		if (!batch)
			return false;
		list_add_tail(&batch->awaited_node, &client->awaited);
		await_client(client);
		/* A thread that terminates can keep any one transfer from its end. */
		if (client->stress && (batch->abandoned || !batch->transfers[0].submit_ended))
			continue;
		if (batch->transfers[0].right_bytes < request.len ||
		    failures != READ_ONCE(client->failures_heard))
			return false;
	}
	return true;
}

/* The callback keeps its own processor busy, so this is tried from two of them. */
void terminate_during_callback(struct client *client)
{
	struct request request = one_copy;

	request.linger = true;
	for (int i = 0; i < 2 && !have_verdict(); i++) {
		unsigned long deadline = jiffies + HZ;
		unsigned int ended = READ_ONCE(client->ended);

		set_cpus_allowed_ptr(current, cpumask_of(cpumask_local_spread(i, NUMA_NO_NODE)));
		submit_awaited(client, &request);
		client_issue(client);
		while (READ_ONCE(client->ended) == ended && time_before(jiffies, deadline))
			cond_resched();
		client_terminate(client, false);
		client_synchronize(client);
	}
	set_cpus_allowed_ptr(current, cpu_possible_mask);
}
