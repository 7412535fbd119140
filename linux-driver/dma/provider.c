// SPDX-License-Identifier: GPL-2.0-only
/* This file registers a function with dmaengine, and keeps its fill patterns. See dma.h. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dma.h"
#include "interface.h"

#define SDXI_MAX_CHANNELS	256

static int sdxi_set_channels(const char *val, const struct kernel_param *kp)
{
	return param_set_uint_minmax(val, kp, 0, SDXI_MAX_CHANNELS);
}

static const struct kernel_param_ops sdxi_channels_ops = {
	.set = sdxi_set_channels,
	.get = param_get_uint,
};

static unsigned int channels = 4;
module_param_cb(channels, &sdxi_channels_ops, &channels, 0444);
MODULE_PARM_DESC(channels, "dmaengine channels for each function, 0 to 256 (default: 4)");

/* Loading async_tx takes every public channel for good, leaving dmatest none. */
static bool public_channels;
module_param(public_channels, bool, 0444);
MODULE_PARM_DESC(public_channels, "Offer the channels to dma_find_channel() (default: off)");

static bool sdxi_want_no_channel(struct dma_chan *chan, void *unused)
{
	return false;
}

static void sdxi_dma_free(struct work_struct *work)
{
	struct sdxi_dma *dma = container_of(work, struct sdxi_dma, free_work);
	dma_cap_mask_t mask;

	/*
	 * dma_release_channel() still uses the channel after ->device_release(),
	 * until it drops a private mutex. Any request waits for that mutex.
	 */
	dma_cap_zero(mask);
	dma_request_channel(mask, sdxi_want_no_channel, NULL);

	for (unsigned int i = 0; i < dma->count; i++)
		put_device(&dma->chans[i].vc.chan.dev->device);
	sdxi_put(dma->sdxi);
	kvfree(dma);
}

static void sdxi_dma_release(struct dma_device *device)
{
	queue_work(sdxi_release_wq, &to_sdxi_dma(device)->free_work);
}

/*
 * Finds the page whose every byte is @value, and makes it if no fill has needed
 * it before. The page lasts until the driver is unbound. This does not sleep.
 */
int sdxi_dma_get_pattern(struct sdxi_dma *dma, u8 value, dma_addr_t *page)
{
	struct sdxi_patterns *patterns = &dma->patterns;

	guard(spinlock_irqsave)(&patterns->lock);
	if (!patterns->dev)
		return -ENODEV;

	if (!test_bit(value, patterns->present)) {
		void *bytes = dmam_alloc_coherent(patterns->dev, SDXI_PAGE_SIZE,
						  &patterns->pages[value], GFP_NOWAIT);

		if (!bytes) {
			dev_warn_ratelimited(patterns->dev,
					     "a fill is refused: no memory for a page of %#04x\n",
					     value);
			return -ENOMEM;
		}
		memset(bytes, value, SDXI_PAGE_SIZE);
		__set_bit(value, patterns->present);
	}
	*page = patterns->pages[value];
	return 0;
}

static void sdxi_dma_describe(struct sdxi_dma *dma)
{
	struct dma_device *device = &dma->device;

	device->dev = dma->sdxi->dev;
	device->directions = BIT(DMA_MEM_TO_MEM);
	device->residue_granularity = DMA_RESIDUE_GRANULARITY_SEGMENT;
	device->device_release = sdxi_dma_release;
	dma_cap_set(DMA_MEMCPY, device->cap_mask);
	dma_cap_set(DMA_MEMSET, device->cap_mask);
	dma_cap_set(DMA_INTERRUPT, device->cap_mask);
	if (!public_channels)
		dma_cap_set(DMA_PRIVATE, device->cap_mask);
	sdxi_dma_set_ops(device);

	INIT_LIST_HEAD(&device->channels);
	for (unsigned int i = 0; i < dma->count; i++)
		sdxi_chan_init(&dma->chans[i], dma);
}

static int sdxi_dma_create(struct sdxi_dev *sdxi, unsigned int count)
{
	struct sdxi_dma *dma = kvzalloc_flex(*dma, chans, count);
	int err;

	if (!dma)
		return -ENOMEM;
	dma->count = count;
	dma->sdxi = sdxi;
	spin_lock_init(&dma->patterns.lock);
	dma->patterns.dev = sdxi->dev;
	INIT_WORK(&dma->free_work, sdxi_dma_free);
	sdxi_dma_describe(dma);

	err = dma_async_device_register(&dma->device);
	if (err) {
		kvfree(dma);
		return err;
	}

	/* Unregistering would free these devices under a client that holds a channel. */
	for (unsigned int i = 0; i < count; i++)
		get_device(&dma->chans[i].vc.chan.dev->device);
	sdxi_get(sdxi);
	sdxi->dma = dma;
	sdxi->reserved_cxts = count;
	return 0;
}

/* A function that can have no channels still serves its other clients. */
static int sdxi_dma_add(struct sdxi_dev *sdxi)
{
	unsigned int count = min(channels, sdxi->max_cxt);
	int err;

	if (!(sdxi->op_groups & SDXI_OPB_INTR)) {
		dev_info(sdxi->dev, "no dmaengine channels: they need IntrGrp\n");
		return 0;
	}
	if (count < channels)
		dev_info(sdxi->dev, "contexts for only %u of %u channels\n", count, channels);
	if (!count)
		return 0;

	err = sdxi_dma_create(sdxi, count);
	if (err == -ENOMEM)
		dev_warn(sdxi->dev, "no dmaengine channels: out of memory\n");
	else if (err)
		dev_warn(sdxi->dev, "no dmaengine channels: %pe\n", ERR_PTR(err));
	return 0;
}

static void sdxi_dma_remove(struct sdxi_dev *sdxi)
{
	struct sdxi_dma *dma = sdxi->dma;

	if (!dma)
		return;
	/* A page that was allocated from now on might never be freed. */
	scoped_guard(spinlock_irq, &dma->patterns.lock)
		dma->patterns.dev = NULL;
	dma_async_device_unregister(&dma->device);
	sdxi->dma = NULL;
}

const struct sdxi_interface sdxi_dma_interface = {
	.add = sdxi_dma_add,
	.remove = sdxi_dma_remove,
};
