// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file judges what a driver says of its transfers. Except for model_fault(), the
 * caller holds the client's lock. See model.h.
 */
#include <linux/hardirq.h>

#include "model.h"

struct faults faults;

/* Something is about to happen that can make transfers fail. */
void model_fault(void)
{
	WRITE_ONCE(faults.failing, true);
	/* A batch that is made meanwhile must see the flag, or else the old count. */
	smp_wmb();
	WRITE_ONCE(faults.count, faults.count + 1);
}

bool model_may_fail(const struct batch *batch)
{
	return batch->made_under_faults || batch->fault_count != READ_ONCE(faults.count);
}

static void end_transfer(struct transfer *t)
{
	if (list_empty(&t->node))
		return;
	list_del_init(&t->node);
	t->batch->unended--;
	t->batch->callbacks_due -= t->has_callback;
	t->batch->client->ended++;
}

void model_submitting(struct transfer *t)
{
	struct batch *batch = t->batch;
	struct client *client = batch->client;

	t->submit_began = ++client->clock;
	t->abandoned = client->state != CLIENT_OPEN;
	batch->abandoned |= t->abandoned;
	batch->unended++;
	batch->callbacks_due += t->has_callback;
	list_add_tail(&t->node, &client->pending);
}

void model_submitted(struct transfer *t, dma_cookie_t cookie)
{
	struct client *client = t->batch->client;

	if (dma_submit_error(cookie)) {
		end_transfer(t);
		t->submit_began = 0;
		return;
	}
	t->cookie = cookie;
	t->submit_ended = ++client->clock;
	client->unissued = true;
	if (client->unordered)
		return;

	/* Of two submissions that overlap, either may get the lower cookie. */
	if (cookie < DMA_MIN_COOKIE || cookie == client->last_cookie ||
	    (cookie < client->last_cookie && client->last_cookie_time < t->submit_began &&
	     client->last_cookie < INT_MAX - MAX_COUNT))
		broken("cookies", "A transfer got cookie %d, after one that got %d.", cookie,
		       client->last_cookie);
	client->last_cookie = cookie;
	client->last_cookie_time = t->submit_ended;
}

static bool is_right(const struct transfer *t)
{
	/* A link of a chain copies whatever the one before it has left. */
	if (t->batch->request.chain && (model_may_fail(t->batch) || t->batch->abandoned))
		return true;
	return t->right_bytes == t->len;
}

/* @claim is how the driver reported success. @lost_failure is the promise for a fault. */
static void judge_success(const struct transfer *t, const char *claim, const char *lost_failure)
{
	const struct batch *batch = t->batch;
	const char *promise = "data";

	if (is_right(t))
		return;
	if (batch->request.chain && t != batch->transfers)
		promise = "fence";
	else if (t->wrong_byte_untouched && t->abandoned)
		promise = "no-aborted-callback";
	else if (t->wrong_byte_untouched && model_may_fail(batch))
		promise = lost_failure;
	broken(promise, "%s for %s %td of %u (cookie %d), but byte %u of its %u %s.", claim,
	       batch->request.type == DMA_MEMSET ? "fill" : "copy", t - batch->transfers + 1,
	       batch->count, t->cookie, t->right_bytes, t->len,
	       t->wrong_byte_untouched ? "had not been written" : "was wrong");
}

static void judge_failure(const struct transfer *t, const char *claim)
{
	struct client *client = t->batch->client;

	client->failures_heard++;
	if (model_may_fail(t->batch) || client->dropped)
		return;
	if (t->abandoned)
		broken("no-aborted-callback", "%s for cookie %d, which had been terminated.", claim,
		       t->cookie);
	else
		broken("no-false-failure",
		       "%s for a transfer of %u bytes (cookie %d), though no fault was injected.",
		       claim, t->len, t->cookie);
}

static void judge_residue(const struct transfer *t, u32 residue, bool unfinished)
{
	unsigned int least = 0, most = unfinished ? t->len : 0;

	if (t->batch->request.type == DMA_INTERRUPT || !t->batch->client->has_residue)
		return;
	if (unfinished)
		least = transfer_unwritten(t);
	if (residue < least || residue > most)
		broken("residue", "Cookie %d, of %u bytes, had a residue of %u with %s%u left.",
		       t->cookie, t->len, residue, unfinished ? "at least " : "", least);
}

/*
 * A client that asks for one callback at the end of its work takes that for news of all
 * of it. Under faults, that holds only within a batch of which no failure has been heard.
 */
static void vouch_for_earlier(const struct transfer *last)
{
	struct client *client = last->batch->client;
	struct transfer *t, *next;

	list_for_each_entry_safe(t, next, &client->pending, node) {
		const struct batch *batch = t->batch;
		bool may_fail = model_may_fail(batch);

		if (t->submit_began >= last->submit_began)
			break;
		if (t->has_callback || t->abandoned || !t->submit_ended ||
		    t->submit_ended > last->submit_began)
			continue;
		list_move_tail(&t->node, &client->vouched);
		if (may_fail && (batch != last->batch || client->polling || client->stress ||
				 batch->failures_heard != client->failures_heard))
			continue;
		transfer_inspect(t);
		if (!is_right(t))
			broken(!t->wrong_byte_untouched ? "data" :
			       may_fail ? "failure-in-batch" : "in-order",
			       "Cookie %d's callback reported success, but the earlier cookie %d, which has no callback, was right for only %u of its %u bytes.",
			       last->cookie, t->cookie, t->right_bytes, t->len);
	}
}

/* @result is NULL for the old kind of callback, which tells only that the transfer ended. */
void model_called(struct transfer *t, const struct dmaengine_result *result)
{
	struct client *client = t->batch->client;

	if (in_hardirq())
		broken("callback-context", "A callback ran in a hardware interrupt handler.");
	if (t->called)
		broken("one-callback", "The callback of cookie %d ran twice.", t->cookie);
	else if (t->terminated && !t->batch->forsaken)
		broken("no-late-callback", "The callback of cookie %d ran after it was terminated.",
		       t->cookie);
	else if (!t->submit_began)
		broken("unsubmitted", "A transfer that was never submitted had its callback run.");
	if (t->called || t->terminated || !t->submit_began)
		return;
	t->called = true;

	if (!result && (model_may_fail(t->batch) || client->dropped)) {
		client->failures_heard++;
	} else if (result && result->result != DMA_TRANS_NOERROR) {
		judge_failure(t, "The callback reported a failure");
		if (!t->abandoned)
			judge_residue(t, result->residue, true);
	} else {
		transfer_release(t);
		judge_success(t, "The callback reported success", "failure-by-callback");
		if (result)
			judge_residue(t, result->residue, false);
		if (!client->unordered)
			vouch_for_earlier(t);
	}
	transfer_release(t);
	end_transfer(t);
}

/* @had_ended is whether the driver had reported the end before this poll began. */
void model_polled(struct transfer *t, bool had_ended, enum dma_status status, const u32 *residue)
{
	/* dmaengine does not say what the cookie of a terminated transfer reads as. */
	if (t->batch->abandoned)
		return;

	switch (status) {
	case DMA_IN_PROGRESS:
	case DMA_PAUSED:
		if (had_ended)
			broken("status", "Cookie %d was in progress after it had ended.", t->cookie);
		else if (residue && !t->batch->client->unissued && !model_may_fail(t->batch))
			judge_residue(t, *residue, true);
		return;
	case DMA_COMPLETE:
		transfer_release(t);
		judge_success(t, "Polling gave DMA_COMPLETE", "failure-by-polling");
		if (residue)
			judge_residue(t, *residue, false);
		break;
	case DMA_ERROR:
		transfer_release(t);
		judge_failure(t, "Polling gave DMA_ERROR");
		break;
	default:
		broken("status", "Cookie %d had status %d.", t->cookie, status);
	}
	if (!t->has_callback)
		end_transfer(t);
}

/* The client is about to terminate all that it has submitted. */
void model_abandon(struct client *client)
{
	struct transfer *t;

	list_splice_init(&client->vouched, &client->pending);
	list_for_each_entry(t, &client->pending, node) {
		t->abandoned = true;
		t->batch->abandoned = true;
	}
}

static void end_abandoned(struct client *client, bool forsaken)
{
	struct transfer *t, *next;

	model_abandon(client);
	list_for_each_entry_safe(t, next, &client->pending, node) {
		t->terminated = true;
		t->batch->forsaken |= forsaken;
		transfer_release(t);
		end_transfer(t);
	}
	client->unissued = false;
}

/* @call has returned, which gives the client all of its memory back. */
void model_synchronized(struct client *client, const char *call)
{
	if (client->callbacks_running)
		broken("no-late-callback", "%s returned while a callback was running.", call);
	end_abandoned(client, false);
}

/* The driver has said that it could not terminate. */
void model_forsake(struct client *client)
{
	end_abandoned(client, true);
}
