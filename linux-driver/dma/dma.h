/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The driver is a dmaengine provider. Each channel is a queue, which has a context while
 * the channel has a client.
 *
 * Locking: a channel's vc.lock is its queue's lock too.
 */
#ifndef SDXI_DMA_H
#define SDXI_DMA_H

#include "history.h"
#include "queue.h"
#include "virt-dma.h"

/**
 * struct sdxi_chan - a dmaengine channel
 * @vc: the channel as virt-dma sees it
 * @queue: runs the channel's transfers
 * @history: says which of the ended transfers failed
 * @shared: the clients came through dmaengine_get(), and so may use a
 *	descriptor until they acknowledge it
 * @unacked: the ended transfers that such clients may still be using
 * @fence: the next transfer must wait for the last one
 * @unreported: the number in @history of the first failure that no client has
 *	learnt of, or 0
 */
struct sdxi_chan {
	struct virt_dma_chan vc;
	struct sdxi_queue queue;
	struct sdxi_history history;
	bool shared;
	struct list_head unacked;
	bool fence;
	u64 unreported;
};

/**
 * struct sdxi_patterns - the pages that fills copy from, one for each value
 * @lock: protects the rest, and nests inside no other lock of the driver
 * @dev: allocates the pages, or is NULL once the function is being removed
 * @present: has a bit for each page that a fill has needed so far
 * @pages: the DMA address of each of those pages
 */
struct sdxi_patterns {
	spinlock_t lock;
	struct device *dev;
	DECLARE_BITMAP(present, U8_MAX + 1);
	dma_addr_t pages[U8_MAX + 1];
};

/* A client may hold a channel, and so this structure, past the function's removal. */
struct sdxi_dma {
	struct dma_device device;
	struct sdxi_dev *sdxi;
	struct sdxi_patterns patterns;
	struct work_struct free_work;
	unsigned int count;
	struct sdxi_chan chans[] __counted_by(count);
};

#define to_sdxi_dma(d) container_of(d, struct sdxi_dma, device)

/* dma.c */
int sdxi_dma_get_pattern(struct sdxi_dma *dma, u8 value, dma_addr_t *page);

/* dma-chan.c */
void sdxi_dma_set_ops(struct dma_device *device);
void sdxi_chan_init(struct sdxi_chan *chan, struct sdxi_dma *dma);

#endif
