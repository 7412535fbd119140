// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation fails in turn. The script that loads this makes
 * every kind of allocation eligible, and looks for leaks afterwards.
 */
#include <linux/module.h>

#include "fixture.h"
#include "sdxi-client.h"

static unsigned int probe_stride = 1;
module_param(probe_stride, uint, 0444);
MODULE_PARM_DESC(probe_stride, "In probe, which is slow, fail only every so many allocations");

/* @try returns whether it succeeded, having undone that with ->fail_nth at 0. */
static void fail_each_allocation(struct kunit *test, unsigned int stride,
				 bool (*try)(struct device *dev, bool *spared))
{
	struct device *dev = &get_function(test)->dev;
	unsigned int n = 0, refusals = 0;
	bool spared, succeeded;

	do {
		WRITE_ONCE(current->fail_nth, n += stride);
		succeeded = try(dev, &spared);
		refusals += !succeeded;
	} while (!spared);

	kunit_info(test, "%u allocations failed, with %u refusals\n", n / stride - 1, refusals);
	KUNIT_EXPECT_TRUE(test, succeeded);
	KUNIT_EXPECT_GT(test, refusals, 0);
}

/* Returns whether the allocation that was to fail never came. */
static bool disarm(void)
{
	return xchg(&current->fail_nth, 0);
}

static bool try_probe(struct device *dev, bool *spared)
{
	bool bound = device_attach(dev) == 1;

	*spared = disarm();
	device_release_driver(dev);
	return bound;
}

static void in_probe(struct kunit *test)
{
	struct device *dev = &get_function(test)->dev;

	device_release_driver(dev);
	fail_each_allocation(test, probe_stride ?: 1, try_probe);
	KUNIT_EXPECT_EQ(test, device_attach(dev), 1);
}

static bool try_channel(struct device *dev, bool *spared)
{
	struct dma_chan *chan = request_channel(dev);
	struct dma_async_tx_descriptor *tx = NULL;
	bool done = false;

	if (chan)
		tx = chan->device->device_prep_dma_interrupt(chan, 0);
	*spared = disarm();
	if (tx)
		done = dma_sync_wait(chan, dmaengine_submit(tx)) == DMA_COMPLETE;
	if (chan)
		dma_release_channel(chan);
	return done;
}

static void in_a_channel_request(struct kunit *test)
{
	fail_each_allocation(test, 1, try_channel);
}

static void in_a_first_fill(struct kunit *test)
{
	struct fixture *f = fixture_create(test, false);
	struct dma_async_tx_descriptor *tx = NULL;
	int value = 0;

	/* Each attempt has a new value, and so needs a new page. */
	while (!tx) {
		KUNIT_ASSERT_LT(test, ++value, UNTOUCHED);
		WRITE_ONCE(current->fail_nth, value);
		tx = dmaengine_prep_dma_memset(f->chan, f->dst_dma, value, SZ_8K, 0);
		disarm();
	}
	KUNIT_EXPECT_GT(test, value, 1);

	/* The values that were refused work now. */
	for (; value; value--) {
		submit(f, 0, dmaengine_prep_dma_memset(f->chan, f->dst_dma, value, SZ_8K, 0));
		dma_async_issue_pending(f->chan);
		KUNIT_ASSERT_EQ(test, await_status(&f->t[0]), DMA_COMPLETE);
		KUNIT_EXPECT_NULL(test, memchr_inv(f->dst, value, SZ_8K));
	}
}

static bool try_client(struct device *dev, bool *spared)
{
	struct sdxi_client *client = sdxi_client_open(NULL);

	*spared = disarm();
	if (IS_ERR(client))
		return false;
	sdxi_client_close(client);
	return true;
}

static void in_opening_a_client(struct kunit *test)
{
	fail_each_allocation(test, 1, try_client);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(in_probe),
	KUNIT_CASE(in_a_channel_request),
	KUNIT_CASE(in_a_first_fill),
	KUNIT_CASE(in_opening_a_client),
	{ }
};

static struct kunit_suite no_memory_suite = {
	.name = "sdxi-no-memory",
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(no_memory_suite);
