// SPDX-License-Identifier: GPL-2.0-only
/* This file implements the calls for other modules. See sdxi-client.h. */
#include <linux/completion.h>
#include <linux/export.h>
#include <linux/slab.h>

#include "queue.h"
#include "sdxi-client.h"

static_assert(SDXI_CLIENT_AKEY == SDXI_QUEUE_AKEY);

struct sdxi_client {
	struct sdxi_queue queue;
	struct work_struct done_work;
	spinlock_t lock;	/* This protects the queue and the members below. */
	struct list_head ended;
	bool closing;
};

#define to_batch(j) container_of(j, struct sdxi_batch, job)

static u64 sdxi_client_prep(struct sdxi_queue *queue, struct sdxi_queue_job *job,
			    struct sdxi_desc *desc)
{
	*desc = to_batch(job)->descs[job->queued];
	return 1;
}

static void sdxi_client_end(struct sdxi_queue *queue, struct sdxi_queue_job *job, int status)
{
	struct sdxi_client *client = container_of(queue, struct sdxi_client, queue);

	to_batch(job)->status = status;
	list_add_tail(&job->node, &client->ended);
	queue_work(sdxi_wq, &client->done_work);
}

static const struct sdxi_queue_ops sdxi_client_queue_ops = {
	.prep = sdxi_client_prep,
	.end = sdxi_client_end,
};

static void sdxi_client_done_work(struct work_struct *work)
{
	struct sdxi_client *client = container_of(work, struct sdxi_client, done_work);
	struct sdxi_batch *batch, *next;
	LIST_HEAD(ended);

	scoped_guard(spinlock_irq, &client->lock)
		list_splice_init(&client->ended, &ended);
	list_for_each_entry_safe(batch, next, &ended, job.node)
		batch->done(batch, batch->status);
}

/**
 * sdxi_client_open() - take a context
 * @name: a function, such as "sdxi0", or NULL for the first
 *
 * The client outlives its function: after removal, all work is refused.
 *
 * Context: Process context.
 * Return: the client, or an ERR_PTR(): -ENODEV if there is no such function in
 * service, -EBUSY if it has no free context.
 */
struct sdxi_client *sdxi_client_open(const char *name)
{
	struct device *node __free(put_device) =
		name ? class_find_device_by_name(&sdxi_class, name) :
		       class_find_device(&sdxi_class, NULL, NULL, device_match_any);
	struct sdxi_client *client;
	int err;

	if (!node)
		return ERR_PTR(-ENODEV);
	client = kzalloc_obj(*client);
	if (!client)
		return ERR_PTR(-ENOMEM);

	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->ended);
	INIT_WORK(&client->done_work, sdxi_client_done_work);
	sdxi_queue_init(&client->queue, to_sdxi(node), &sdxi_client_queue_ops, &client->lock);
	err = sdxi_queue_open(&client->queue);
	if (err) {
		kfree(client);
		return ERR_PTR(err);
	}
	sdxi_get(to_sdxi(node));
	return client;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_open, "SDXI");

/**
 * sdxi_client_close() - cancel all work, wait for its callbacks, and free a client
 * @client: the client
 *
 * Context: Process context.
 */
void sdxi_client_close(struct sdxi_client *client)
{
	scoped_guard(spinlock_irq, &client->lock)
		client->closing = true;
	sdxi_queue_close(&client->queue);
	flush_work(&client->done_work);
	sdxi_put(client->queue.cxt.sdxi);
	kfree(client);
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_close, "SDXI");

/**
 * sdxi_client_device() - the device for which to map buffers
 * @client: the client
 *
 * Return: the function's device, which lasts as long as the client.
 */
struct device *sdxi_client_device(const struct sdxi_client *client)
{
	return client->queue.cxt.sdxi->dev;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_device, "SDXI");

/**
 * sdxi_client_groups() - the optional operation groups that a client may use
 * @client: the client
 *
 * Return: a set of SDXI_OPB_* bits, and of the bits whose numbers are discovered types.
 */
u32 sdxi_client_groups(const struct sdxi_client *client)
{
	return client->queue.cxt.op_groups;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_groups, "SDXI");

/**
 * sdxi_client_find_group() - the type that stands for a group in a client's descriptors
 * @client: the client
 * @guid: the group, such as SDXI_GUID_CRC
 *
 * Return: the type, or -ENOENT if the function's discovery does not name the group, or
 * -EPERM if the client may not use it.
 */
int sdxi_client_find_group(const struct sdxi_client *client, const struct sdxi_guid *guid)
{
	const struct sdxi_cxt *cxt = &client->queue.cxt;
	int type = sdxi_find_op_group(cxt->sdxi, guid);

	if (type < 0 || type == SDXI_GRP_DMA || cxt->op_groups & sdxi_op_group_gates(type))
		return type;
	return -EPERM;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_find_group, "SDXI");

/**
 * sdxi_client_submit() - start a batch
 * @client: the client
 * @batch: the batch
 *
 * Descriptors may run in any order unless they are fenced. A failure cancels
 * the batches that were submitted behind it; later ones run as usual.
 *
 * Context: Any context.
 * Return: 0 if the batch's callback will follow; -ENODEV if the function is gone
 * or the client is being closed; -EINVAL if the batch is empty, or if one of its
 * descriptors was refused by its builder, has its valid bit set or names a
 * completion block. After an error, none of the batch has run.
 */
int sdxi_client_submit(struct sdxi_client *client, struct sdxi_batch *batch)
{
	if (!batch->count)
		return -EINVAL;
	for (unsigned int i = 0; i < batch->count; i++)
		if (sdxi_desc_is_invalid(&batch->descs[i]) ||
		    le32_to_cpu(batch->descs[i].opcode) & SDXI_DSC_VL ||
		    !(le64_to_cpu(batch->descs[i].csb_ptr) & SDXI_DSC_NP))
			return -EINVAL;

	guard(spinlock_irqsave)(&client->lock);
	if (client->closing || READ_ONCE(client->queue.cxt.sdxi->state) == SDXI_GONE)
		return -ENODEV;
	batch->job.size = batch->count;
	batch->job.interrupt = true;
	sdxi_queue_add(&client->queue, &batch->job);
	sdxi_queue_run(&client->queue);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_submit, "SDXI");

/**
 * sdxi_client_cancel() - abandon every batch submitted so far
 * @client: the client
 *
 * Their callbacks follow within a bounded time.
 *
 * Context: Any context.
 */
void sdxi_client_cancel(struct sdxi_client *client)
{
	guard(spinlock_irqsave)(&client->lock);
	sdxi_queue_cancel(&client->queue);
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_cancel, "SDXI");

struct sdxi_awaited_batch {
	struct sdxi_batch batch;
	struct completion done;
};

static void sdxi_client_wake(struct sdxi_batch *batch, int status)
{
	complete(&container_of(batch, struct sdxi_awaited_batch, batch)->done);
}

/**
 * sdxi_client_run() - submit descriptors, and wait until they have ended
 * @client: the client
 * @descs: as in &struct sdxi_batch
 * @count: how many
 * @timeout: in jiffies; when it expires, all of the client's work is cancelled
 *
 * Context: Process context.
 * Return: an error of sdxi_client_submit(), the batch's status, or -ETIMEDOUT.
 * In every case the function has finished with the memory.
 */
int sdxi_client_run(struct sdxi_client *client, const struct sdxi_desc *descs,
		    unsigned int count, unsigned long timeout)
{
	struct sdxi_awaited_batch wait = {
		.batch = { .descs = descs, .count = count, .done = sdxi_client_wake },
		.done = COMPLETION_INITIALIZER_ONSTACK(wait.done),
	};
	int err = sdxi_client_submit(client, &wait.batch);

	if (err)
		return err;
	if (wait_for_completion_timeout(&wait.done, timeout))
		return wait.batch.status;

	sdxi_client_cancel(client);
	wait_for_completion(&wait.done);
	return wait.batch.status ? -ETIMEDOUT : 0;
}
EXPORT_SYMBOL_NS_GPL(sdxi_client_run, "SDXI");
