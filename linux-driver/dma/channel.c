// SPDX-License-Identifier: GPL-2.0-only
/* These are the operations of a dmaengine channel. See dma.h. */
#include <linux/slab.h>

#include "dma.h"
#include "split.h"

struct sdxi_transfer {
	struct virt_dma_desc vd;
	struct sdxi_queue_job job;
	enum dma_transaction_type type;
	dma_addr_t dst, src;
	bool terminated;
	bool ended;
};

#define to_sdxi_chan(c)		container_of(c, struct sdxi_chan, vc.chan)
#define queue_to_chan(q)	container_of(q, struct sdxi_chan, queue)
#define to_transfer(v)		container_of(v, struct sdxi_transfer, vd)
#define job_to_transfer(j)	container_of(j, struct sdxi_transfer, job)

static bool sdxi_has_callback(const struct virt_dma_desc *vd)
{
	return vd->tx.callback || vd->tx.callback_result;
}

static u32 sdxi_residue(const struct sdxi_transfer *t)
{
	return t->type == DMA_INTERRUPT ? 0 : min_t(u64, t->job.size - t->job.done, U32_MAX);
}

static u64 sdxi_chan_prep_desc(struct sdxi_queue *queue, struct sdxi_queue_job *job,
			       struct sdxi_desc *desc)
{
	struct sdxi_transfer *t = job_to_transfer(job);
	struct sdxi_chan *chan = queue_to_chan(queue);
	/* An administrator can lower the function's limit at any time. */
	u8 max_buffer = FIELD_GET(SDXI_CTL2_MAX_BUFFER, READ_ONCE(queue->cxt.sdxi->ctl2));
	u64 limit = SDXI_BUFFER_BYTES(min(max_buffer, queue->cxt.max_buffer));
	u64 dst = t->dst + job->queued, size = job->size - job->queued;

	if (t->type == DMA_MEMCPY)
		size = sdxi_split_copy(desc, SDXI_QUEUE_AKEY, dst, t->src + job->queued, size,
				       limit);
	else if (t->type == DMA_MEMSET)
		size = sdxi_split_fill(desc, SDXI_QUEUE_AKEY, dst, t->src, size, limit);
	else
		sdxi_prep_nop(desc);

	if (!job->queued) {
		if (chan->fence)
			sdxi_desc_set_flags(desc, SDXI_DSC_FE);
		chan->fence = t->vd.tx.flags & DMA_PREP_FENCE;
	}
	return size;
}

static enum dmaengine_tx_result sdxi_chan_result(struct sdxi_chan *chan, int status)
{
	u64 error = chan->queue.cxt.error;

	if (status != -EIO)
		return status ? DMA_TRANS_ABORTED : DMA_TRANS_NOERROR;
	if (error & SDXI_ERRLOG_BV && !FIELD_GET(SDXI_ERRLOG_BUF, error))
		return DMA_TRANS_READ_FAILED;
	return DMA_TRANS_WRITE_FAILED;
}

static void sdxi_chan_end(struct sdxi_queue *queue, struct sdxi_queue_job *job, int status)
{
	struct sdxi_transfer *t = job_to_transfer(job);
	struct sdxi_chan *chan = queue_to_chan(queue);

	/* A callback also reports the failure of an earlier transfer that had none. */
	if (sdxi_has_callback(&t->vd)) {
		if (chan->unreported && !status)
			status = -ECANCELED;
		chan->unreported = 0;
	} else if (status && !t->terminated && !chan->unreported) {
		chan->unreported = chan->history.ended + 1;
	}

	t->vd.tx_result.result = sdxi_chan_result(chan, status);
	t->vd.tx_result.residue = sdxi_residue(t);
	sdxi_history_add(&chan->history, t->vd.tx.cookie, status);
	dma_descriptor_unmap(&t->vd.tx);
	t->ended = true;

	/*
	 * vchan_cookie_complete() would clear the descriptor's cookie, and
	 * dma_wait_for_async_tx() would then take a failure for a success.
	 */
	chan->vc.chan.completed_cookie = t->vd.tx.cookie;
	list_move_tail(&t->vd.node, &chan->vc.desc_completed);
	tasklet_schedule(&chan->vc.task);
}

static const struct sdxi_queue_ops sdxi_chan_queue_ops = {
	.prep = sdxi_chan_prep_desc,
	.end = sdxi_chan_end,
};

static struct dma_async_tx_descriptor *
sdxi_chan_prep(struct dma_chan *c, enum dma_transaction_type type, dma_addr_t dst,
	       dma_addr_t src, size_t len, unsigned long flags)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);
	struct sdxi_transfer *t;

	if (!len || READ_ONCE(chan->queue.cxt.sdxi->state) == SDXI_GONE)
		return NULL;
	t = kzalloc_obj(*t, GFP_NOWAIT);
	if (!t)
		return NULL;

	t->type = type;
	t->dst = dst;
	t->src = src;
	t->job.size = len;
	/* With this cookie, dma_wait_for_async_tx() first waits for the submission. */
	t->vd.tx.cookie = -EBUSY;
	return vchan_tx_prep(&chan->vc, &t->vd, flags);
}

static struct dma_async_tx_descriptor *
sdxi_chan_prep_memcpy(struct dma_chan *c, dma_addr_t dst, dma_addr_t src, size_t len,
		      unsigned long flags)
{
	return sdxi_chan_prep(c, DMA_MEMCPY, dst, src, len, flags);
}

static struct dma_async_tx_descriptor *
sdxi_chan_prep_memset(struct dma_chan *c, dma_addr_t dst, int value, size_t len,
		      unsigned long flags)
{
	dma_addr_t page;

	if (sdxi_dma_get_pattern(to_sdxi_dma(c->device), value, &page))
		return NULL;
	return sdxi_chan_prep(c, DMA_MEMSET, dst, page, len, flags);
}

/* Transfers end in order, so an interrupt transfer needs no fence of its own. */
static struct dma_async_tx_descriptor *
sdxi_chan_prep_interrupt(struct dma_chan *c, unsigned long flags)
{
	return sdxi_chan_prep(c, DMA_INTERRUPT, 0, 0, 1, flags | DMA_PREP_INTERRUPT);
}

static void sdxi_chan_queue_submitted(struct sdxi_chan *chan)
{
	struct virt_dma_desc *vd;

	list_for_each_entry(vd, &chan->vc.desc_submitted, node) {
		struct sdxi_queue_job *job = &to_transfer(vd)->job;

		job->interrupt = vd->tx.flags & DMA_PREP_INTERRUPT || sdxi_has_callback(vd);
		sdxi_queue_add(&chan->queue, job);
	}
	vchan_issue_pending(&chan->vc);
}

static void sdxi_chan_issue_pending(struct dma_chan *c)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);

	guard(spinlock_irqsave)(&chan->vc.lock);
	sdxi_chan_queue_submitted(chan);
	sdxi_queue_run(&chan->queue);
}

static u32 sdxi_chan_residue(struct sdxi_chan *chan, dma_cookie_t cookie)
{
	struct virt_dma_desc *vd = vchan_find_desc(&chan->vc, cookie);

	if (vd)
		return sdxi_residue(to_transfer(vd));
	list_for_each_entry(vd, &chan->vc.desc_submitted, node)
		if (vd->tx.cookie == cookie)
			return sdxi_residue(to_transfer(vd));
	return 0;
}

static enum dma_status sdxi_chan_tx_status(struct dma_chan *c, dma_cookie_t cookie,
					   struct dma_tx_state *state)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);

	guard(spinlock_irqsave)(&chan->vc.lock);
	sdxi_queue_run(&chan->queue);
	if (dma_cookie_status(c, cookie, state) != DMA_COMPLETE) {
		dma_set_residue(state, sdxi_chan_residue(chan, cookie));
		return DMA_IN_PROGRESS;
	}
	if (!sdxi_history_failed(&chan->history, cookie))
		return DMA_COMPLETE;
	if (sdxi_history_number(&chan->history, cookie) >= chan->unreported)
		chan->unreported = 0;
	return DMA_ERROR;
}

static void sdxi_drop_callbacks(struct list_head *list)
{
	struct virt_dma_desc *vd;

	list_for_each_entry(vd, list, node) {
		vd->tx.callback = NULL;
		vd->tx.callback_result = NULL;
		to_transfer(vd)->terminated = true;
	}
}

/*
 * Transfers end by the usual path, only with no callback. Those that are just
 * prepared are left alone, since another thread may be about to submit them.
 */
static int sdxi_chan_terminate_all(struct dma_chan *c)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);

	guard(spinlock_irqsave)(&chan->vc.lock);
	sdxi_chan_queue_submitted(chan);
	sdxi_drop_callbacks(&chan->vc.desc_issued);
	sdxi_drop_callbacks(&chan->vc.desc_completed);
	chan->unreported = 0;
	sdxi_queue_cancel(&chan->queue);
	return 0;
}

static void sdxi_chan_synchronize(struct dma_chan *c)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);

	sdxi_queue_synchronize(&chan->queue);
	vchan_synchronize(&chan->vc);
}

/*
 * virt-dma calls this with no lock held: after a transfer's callback, or when a
 * transfer that was never submitted is discarded.
 */
static void sdxi_chan_free_desc(struct virt_dma_desc *vd)
{
	struct sdxi_chan *chan = to_sdxi_chan(vd->tx.chan);

	if (to_transfer(vd)->ended)
		dma_run_dependencies(&vd->tx);

	if (!chan->shared) {
		kfree(to_transfer(vd));
		return;
	}

	guard(spinlock_irqsave)(&chan->vc.lock);
	list_add(&vd->node, &chan->unacked);
	/* Checking this transfer and two old ones lets the list shrink as acks come. */
	for (int i = 0; i < 3 && !list_empty(&chan->unacked); i++) {
		vd = list_first_entry(&chan->unacked, struct virt_dma_desc, node);
		if (async_tx_test_ack(&vd->tx)) {
			list_del(&vd->node);
			kfree(to_transfer(vd));
		} else {
			list_rotate_left(&chan->unacked);
		}
	}
}

static int sdxi_chan_alloc_resources(struct dma_chan *c)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);
	int err;

	/* dmaengine marks even a public device private for an exclusive request. */
	chan->shared = !dma_has_cap(DMA_PRIVATE, c->device->cap_mask);
	err = sdxi_queue_open(&chan->queue);

	/* On -ENODEV, dmaengine would unlink the device, and later do so again. */
	return err == -ENODEV ? -ENXIO : err;
}

static void sdxi_chan_free_resources(struct dma_chan *c)
{
	struct sdxi_chan *chan = to_sdxi_chan(c);
	struct virt_dma_desc *vd, *next;

	sdxi_chan_terminate_all(c);
	sdxi_queue_close(&chan->queue);
	vchan_synchronize(&chan->vc);
	vchan_free_chan_resources(&chan->vc);
	list_for_each_entry_safe(vd, next, &chan->unacked, node)
		kfree(to_transfer(vd));
	INIT_LIST_HEAD(&chan->unacked);
}

void sdxi_chan_init(struct sdxi_chan *chan, struct sdxi_dma *dma)
{
	chan->vc.desc_free = sdxi_chan_free_desc;
	vchan_init(&chan->vc, &dma->device);
	INIT_LIST_HEAD(&chan->unacked);
	sdxi_queue_init(&chan->queue, dma->sdxi, &sdxi_chan_queue_ops, &chan->vc.lock);
}

void sdxi_dma_set_ops(struct dma_device *device)
{
	device->device_alloc_chan_resources = sdxi_chan_alloc_resources;
	device->device_free_chan_resources = sdxi_chan_free_resources;
	device->device_prep_dma_memcpy = sdxi_chan_prep_memcpy;
	device->device_prep_dma_memset = sdxi_chan_prep_memset;
	device->device_prep_dma_interrupt = sdxi_chan_prep_interrupt;
	device->device_issue_pending = sdxi_chan_issue_pending;
	device->device_tx_status = sdxi_chan_tx_status;
	device->device_terminate_all = sdxi_chan_terminate_all;
	device->device_synchronize = sdxi_chan_synchronize;
}
