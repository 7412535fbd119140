// SPDX-License-Identifier: GPL-2.0-only
/* Registering a function with dmaengine. See dma.h. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dma.h"

#define SDXI_MAX_CHANNELS	256
#define SDXI_PATTERNS		(U8_MAX + 1)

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

static int sdxi_dma_alloc_patterns(struct sdxi_dma *dma)
{
	u8 *pages = dmam_alloc_coherent(dma->sdxi->dev, SDXI_PATTERNS * SDXI_PAGE_SIZE,
					&dma->patterns, GFP_KERNEL);

	if (!pages)
		return -ENOMEM;
	for (unsigned int value = 0; value < SDXI_PATTERNS; value++)
		memset(pages + value * SDXI_PAGE_SIZE, value, SDXI_PAGE_SIZE);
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
	if (!dma->public)
		dma_cap_set(DMA_PRIVATE, device->cap_mask);
	sdxi_dma_set_ops(device);

	INIT_LIST_HEAD(&device->channels);
	for (unsigned int i = 0; i < dma->count; i++)
		sdxi_chan_init(&dma->chans[i], dma);
}

int sdxi_dma_register(struct sdxi_dev *sdxi)
{
	unsigned int count = min(channels, sdxi->max_cxt);
	struct sdxi_dma *dma;
	int err;

	if (!(sdxi->groups & SDXI_OPB_INTR)) {
		dev_info(sdxi->dev, "no dmaengine channels: they need IntrGrp\n");
		return 0;
	}
	if (count < channels)
		dev_info(sdxi->dev, "contexts for only %u of %u channels\n", count, channels);
	if (!count)
		return 0;

	dma = kvzalloc_flex(*dma, chans, count);
	if (!dma)
		return -ENOMEM;
	dma->count = count;
	dma->sdxi = sdxi;
	dma->public = public_channels;
	INIT_WORK(&dma->free_work, sdxi_dma_free);
	sdxi_dma_describe(dma);

	err = sdxi_dma_alloc_patterns(dma) ?: dma_async_device_register(&dma->device);
	if (err) {
		kvfree(dma);
		return err;
	}

	/* Unregistering would free these under a client that holds a channel. */
	for (unsigned int i = 0; i < count; i++)
		get_device(&dma->chans[i].vc.chan.dev->device);
	sdxi_get(sdxi);
	sdxi->dma = dma;
	return 0;
}

void sdxi_dma_unregister(struct sdxi_dev *sdxi)
{
	if (sdxi->dma)
		dma_async_device_unregister(&sdxi->dma->device);
	sdxi->dma = NULL;
}
