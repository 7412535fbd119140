/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The dmaengine provider. Each channel is a queue, which has a context while the
 * channel has a client.
 *
 * Locking: a channel's vc.lock is its queue's lock too.
 */
#ifndef SDXI_DMA_H
#define SDXI_DMA_H

#include "dma-history.h"
#include "queue.h"
#include "virt-dma.h"

struct sdxi_chan {
	struct virt_dma_chan vc;
	struct sdxi_queue queue;
	struct sdxi_history history;
	struct list_head unacked;
	bool fence;	/* the next transfer depends on the last one */
	u64 untold;	/* in the history, the first failure that no client knows of, or 0 */
};

/* A client may hold a channel, and so all this, past the function's removal. */
struct sdxi_dma {
	struct dma_device device;
	struct sdxi_dev *sdxi;
	bool public;
	dma_addr_t patterns;	/* a page for each value of a byte */
	struct work_struct free_work;
	unsigned int count;
	struct sdxi_chan chans[] __counted_by(count);
};

#define to_sdxi_dma(d) container_of(d, struct sdxi_dma, device)

/* dma-chan.c */
void sdxi_dma_set_ops(struct dma_device *device);
void sdxi_chan_init(struct sdxi_chan *chan, struct sdxi_dma *dma);

#endif
