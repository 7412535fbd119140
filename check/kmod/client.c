// SPDX-License-Identifier: GPL-2.0-only
/* Every call to the driver's dmaengine operations is made here. See client.h. */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/slab.h>

#include "client.h"

#define LINGER_MS 100

/* This covers the list, which has closed clients too. */
static DEFINE_MUTEX(clients_lock);
static LIST_HEAD(clients);

struct interrupt_call {
	struct irq_work work;
	void (*function)(void *data);
	void *data;
};

static void make_call(struct irq_work *work)
{
	struct interrupt_call *call = container_of(work, struct interrupt_call, work);

	call->function(call->data);
	if (!irqs_disabled()) {
		local_irq_disable();
		broken("atomic", "A call from an interrupt handler turned interrupts on.");
	}
}

static void call_in_interrupt(void (*function)(void *data), void *data)
{
	struct interrupt_call call = { IRQ_WORK_INIT(make_call), function, data };

	irq_work_queue(&call.work);
	irq_work_sync(&call.work);
}

static bool belongs_to(struct dma_chan *chan, void *dev)
{
	return chan->device->dev == dev;
}

/* Returns NULL if the driver has no channel to give. */
struct client *client_open(struct device *dev)
{
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);
	struct dma_device *device;
	dma_cap_mask_t mask;

	if (!client)
		return NULL;
	dma_cap_zero(mask);
	dma_cap_set(DMA_MEMCPY, mask);
	client->chan = dma_request_channel(mask, belongs_to, dev);
	if (!client->chan) {
		kfree(client);
		return NULL;
	}
	device = client->chan->device;
	client->dev = get_device(dev);
	client->unordered = dma_has_cap(DMA_COMPLETION_NO_ORDER, device->cap_mask);
	client->has_residue = device->residue_granularity != DMA_RESIDUE_GRANULARITY_DESCRIPTOR;
	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->pending);
	INIT_LIST_HEAD(&client->vouched);
	INIT_LIST_HEAD(&client->awaited);
	INIT_LIST_HEAD(&client->remembered);

	guard(mutex)(&clients_lock);
	list_add_tail(&client->node, &clients);
	return client;
}

/* dmaengine forbids an issue between a terminate and its synchronize, so it is put off. */
void client_issue(struct client *client)
{
	scoped_guard(spinlock_irqsave, &client->lock) {
		if (client->state != CLIENT_OPEN)
			return;
		client->issuing++;
		client->unissued = false;
	}
	dma_async_issue_pending(client->chan);
	guard(spinlock_irqsave)(&client->lock);
	client->issuing--;
}

/* Returns false if the driver cannot pause, or refuses to. */
bool client_pause(struct client *client)
{
	return client->chan->device->device_resume && !dmaengine_pause(client->chan);
}

void client_resume(struct client *client)
{
	int err = dmaengine_resume(client->chan);

	if (err && !READ_ONCE(faults.failing))
		broken("pause", "dmaengine_resume() failed with %d.", err);
}

static void on_result(void *data, const struct dmaengine_result *result);

static void on_end(void *data)
{
	on_result(data, NULL);
}

static struct dma_async_tx_descriptor *prepare(struct transfer *t)
{
	const struct batch *batch = t->batch;
	const struct request *request = &batch->request;
	struct dma_chan *chan = batch->client->chan;
	dma_addr_t to = batch->destination.dma + t->to;
	bool is_last = t - batch->transfers + 1 >= request->count;
	unsigned long flags = DMA_CTRL_ACK;
	struct dma_async_tx_descriptor *tx;

	t->has_callback = request->notify == NOTIFY_LAST ? is_last : request->notify != NOTIFY_POLL;
	t->has_callback |= batch->client->unordered;
	if (t->has_callback)
		flags |= DMA_PREP_INTERRUPT;
	/* A chain's last transfer must wait because of the flag before it, and has none itself. */
	if (request->fence || (request->chain && (!is_last || request->then)))
		flags |= DMA_PREP_FENCE;

	if (request->type == DMA_MEMCPY)
		tx = dmaengine_prep_dma_memcpy(chan, to, transfer_source(t), t->len, flags);
	else if (request->type == DMA_MEMSET)
		tx = dmaengine_prep_dma_memset(chan, to, (s8)t->fill, t->len, flags);
	else
		tx = chan->device->device_prep_dma_interrupt(chan, flags);

	if (tx && t->has_callback) {
		if (request->notify == NOTIFY_PLAIN)
			tx->callback = on_end;
		else
			tx->callback_result = on_result;
		tx->callback_param = t;
	}
	return tx;
}

/* Returns false if the driver refuses the transfer, or if a terminate is in the way. */
static bool submit(struct transfer *t)
{
	struct client *client = t->batch->client;
	struct dma_async_tx_descriptor *tx;
	dma_cookie_t cookie = -ENOMEM;

	scoped_guard(spinlock_irqsave, &client->lock) {
		/* The rest of a batch does not follow the part that has been terminated. */
		if (client->state > CLIENT_RACING ||
		    (client->state == CLIENT_OPEN && t->batch->abandoned))
			return false;
		client->submitting++;
	}
	tx = prepare(t);
	if (tx && !t->batch->request.unsubmitted) {
		scoped_guard(spinlock_irqsave, &client->lock)
			model_submitting(t);
		cookie = dmaengine_submit(tx);
	}

	guard(spinlock_irqsave)(&client->lock);
	client->submitting--;
	if (tx && t->batch->request.unsubmitted) {
		client->has_unsubmitted = true;
		return true;
	}
	if (tx)
		model_submitted(t, cookie);
	return !dma_submit_error(cookie);
}

static void poll_transfer(struct transfer *t, bool ask_residue)
{
	struct client *client = t->batch->client;
	struct dma_tx_state state = {};
	enum dma_status status;
	bool had_ended;

	scoped_guard(spinlock_irqsave, &client->lock) {
		if (!t->submit_ended || t->batch->abandoned || client->unordered)
			return;
		had_ended = t->called || (!t->has_callback && list_empty(&t->node));
		/* A transfer that has not been issued may have any residue. */
		ask_residue &= !client->unissued && !client->issuing;
		client->polling++;
	}
	status = dmaengine_tx_status(client->chan, t->cookie, ask_residue ? &state : NULL);
	guard(spinlock_irqsave)(&client->lock);
	model_polled(t, had_ended, status, ask_residue ? &state.residue : NULL);
	client->polling--;
}

/*
 * With @all, this polls every cookie of the batch, the newest first. Otherwise it polls
 * those that have not ended, up to the first that is still in progress.
 */
void client_poll(struct batch *batch, bool all)
{
	for (unsigned int i = 0; i < batch->count && !have_verdict(); i++) {
		struct transfer *t = &batch->transfers[all ? batch->count - 1 - i : i];

		if (!all && list_empty(&t->node))
			continue;
		poll_transfer(t, all);
		if (!all && !list_empty(&t->node))
			break;
	}
}

static void submit_follower(struct batch *batch)
{
	struct transfer *t;

	scoped_guard(spinlock_irqsave, &batch->client->lock) {
		if (batch->request.count + batch->taken == batch->count || batch->abandoned)
			return;
		t = &batch->transfers[batch->request.count + batch->taken++];
	}
	if (submit(t))
		client_issue(batch->client);
}

static void call_terminate(void *data)
{
	struct client *client = data;
	int err = dmaengine_terminate_async(client->chan);

	if (!err)
		return;
	if (!READ_ONCE(faults.failing) && !READ_ONCE(client->gone))
		broken("terminates", "dmaengine_terminate_async() failed with %d.", err);
	guard(spinlock_irqsave)(&client->lock);
	model_forsake(client);
}

static void terminate_from_callback(struct client *client)
{
	scoped_guard(spinlock_irqsave, &client->lock) {
		if (client->state != CLIENT_OPEN || client->submitting || client->issuing)
			return;
		client->state = CLIENT_TERMINATING;
		model_abandon(client);
	}
	call_terminate(client);
	WRITE_ONCE(client->state, CLIENT_TERMINATED);
}

static void on_result(void *data, const struct dmaengine_result *result)
{
	struct transfer *t = data;
	struct batch *batch = t->batch;
	struct client *client = batch->client;

	scoped_guard(spinlock_irqsave, &client->lock) {
		client->callbacks_running++;
		batch->callbacks_running++;
		model_called(t, result);
	}
	if (batch->request.linger)
		mdelay(LINGER_MS);
	if (batch->request.abort && !have_verdict())
		terminate_from_callback(client);
	if (batch->request.then && !have_verdict())
		submit_follower(batch);

	guard(spinlock_irqsave)(&client->lock);
	client->callbacks_running--;
	batch->callbacks_running--;
}

static void submit_and_poll_in_interrupt(void *data)
{
	struct batch *batch = data;

	for (unsigned int i = 0; i < batch->request.count; i++)
		if (!submit(&batch->transfers[i]))
			break;
	client_issue(batch->client);
	poll_transfer(batch->transfers, true);
}

/*
 * A driver may run out of descriptors. A client then issues what it has, and tries again
 * for as long as transfers end.
 */
static bool submit_when_possible(struct transfer *t)
{
	struct batch *batch = t->batch;
	struct client *client = batch->client;
	struct patience patience = {};
	bool idle = !READ_ONCE(batch->unended) && list_empty(&client->pending);

	while (!submit(t)) {
		if (!t->len || client->gone || READ_ONCE(client->state) != CLIENT_OPEN ||
		    READ_ONCE(batch->abandoned))
			return false;
		client_issue(client);
		client_poll(batch, false);
		if (keep_waiting(&patience, READ_ONCE(client->ended), REFUSAL_JIFFIES))
			continue;
		WRITE_ONCE(client->refused, true);
		if (idle && !model_may_fail(batch) && !client->stress && !client->has_unsubmitted)
			partly_unsupported("The driver refuses a %s of %u bytes.",
					   batch->request.type == DMA_MEMSET ? "fill" : "copy",
					   t->len);
		return false;
	}
	return true;
}

/* Prepares and submits as much of a request as the driver takes. It may return NULL. */
struct batch *client_submit(struct client *client, const struct request *request)
{
	struct batch *batch = batch_create(client, request);

	if (!batch)
		return NULL;
	if (request->atomic) {
		call_in_interrupt(submit_and_poll_in_interrupt, batch);
		return batch;
	}
	for (unsigned int i = 0; i < request->count && !have_verdict(); i++)
		if (!submit_when_possible(&batch->transfers[i]))
			break;
	return batch;
}

static bool change_state(struct client *client, enum client_state from, enum client_state to)
{
	guard(spinlock_irqsave)(&client->lock);
	if (client->state != from)
		return false;
	client->state = to;
	return true;
}

/* Waits for the calls that the client's new state forbids, and abandons its transfers. */
static void abandon(struct client *client)
{
	while (READ_ONCE(client->issuing) ||
	       (client->state != CLIENT_RACING && READ_ONCE(client->submitting)))
		schedule_timeout_idle(1);
	guard(spinlock_irqsave)(&client->lock);
	model_abandon(client);
}

static void synchronize(struct client *client)
{
	dmaengine_synchronize(client->chan);
	guard(spinlock_irqsave)(&client->lock);
	model_synchronized(client, "dmaengine_synchronize()");
	client->state = CLIENT_OPEN;
}

/* This does nothing unless a terminate has been left to be synchronized. */
void client_synchronize(struct client *client)
{
	if (change_state(client, CLIENT_TERMINATED, CLIENT_TERMINATING))
		synchronize(client);
}

static void begin_terminating(struct client *client)
{
	while (!change_state(client, CLIENT_OPEN, CLIENT_TERMINATING)) {
		client_synchronize(client);
		schedule_timeout_idle(1);
	}
	abandon(client);
}

void client_terminate(struct client *client, bool atomic)
{
	begin_terminating(client);
	if (atomic)
		call_in_interrupt(call_terminate, client);
	else
		call_terminate(client);
	WRITE_ONCE(client->state, CLIENT_TERMINATED);
}

/*
 * Terminates while other threads submit. Nobody can tell which of their transfers that
 * caught, so a second terminate follows, with the threads held off.
 */
void client_race_terminate(struct client *client)
{
	if (!change_state(client, CLIENT_OPEN, CLIENT_RACING))
		return;
	abandon(client);
	call_terminate(client);
	dmaengine_synchronize(client->chan);
	change_state(client, CLIENT_RACING, CLIENT_TERMINATING);
	abandon(client);
	call_terminate(client);
	synchronize(client);
}

void client_close(struct client *client, bool terminate)
{
	begin_terminating(client);
	if (terminate) {
		call_terminate(client);
		synchronize(client);
		begin_terminating(client);
	}
	WRITE_ONCE(client->dropped, true);
	dma_release_channel(client->chan);

	guard(spinlock_irqsave)(&client->lock);
	model_synchronized(client, "dma_release_channel()");
	client->state = CLIENT_CLOSED;
}

/* The channels stay with their clients, but no mapping may outlast the driver. */
void clients_lose_driver(struct device *dev)
{
	struct client *client;

	guard(mutex)(&clients_lock);
	list_for_each_entry(client, &clients, node)
		if (client->dev == dev && !client->gone)
			retire_batches_of(client);
}

/* Every client must have been closed. */
void free_clients(void)
{
	struct client *client, *next;

	guard(mutex)(&clients_lock);
	free_batches();
	list_for_each_entry_safe(client, next, &clients, node) {
		put_device(client->dev);
		kfree(client);
	}
	INIT_LIST_HEAD(&clients);
}
