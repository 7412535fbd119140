// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation fails in turn. The script that loads this makes
 * every kind of allocation eligible, and looks for leaks afterwards.
 */
#include "fixture.h"
#include "sdxi-client.h"

/* Returns whether the allocation that was to fail never came. */
static bool disarm(void)
{
	return xchg(&current->fail_nth, 0);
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

static void in_opening_a_client(struct kunit *test)
{
	unsigned int n = 0, refusals = 0;
	struct sdxi_client *client;
	bool spared;

	do {
		WRITE_ONCE(current->fail_nth, ++n);
		client = sdxi_client_open(NULL);
		spared = disarm();
		if (IS_ERR(client))
			refusals++;
		else
			sdxi_client_close(client);
	} while (!spared);

	KUNIT_EXPECT_FALSE(test, IS_ERR(client));
	KUNIT_EXPECT_GT(test, refusals, 0);
}

static struct kunit_case cases[] = {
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
