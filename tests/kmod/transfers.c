// SPDX-License-Identifier: GPL-2.0-only
/* One client of a dmaengine channel, and nothing that fails. */
#include "fixture.h"

static const size_t lengths[] = { 1, 2, 63, SZ_4K - 1, SZ_4K, SZ_4K + 1, SZ_8K, 3 * SZ_4K + 5 };
static const size_t offsets[] = { 0, 1, 7, SZ_4K - 1 };

static void copies_at_any_alignment(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int i = 0; i < ARRAY_SIZE(lengths) * ARRAY_SIZE(offsets); i++) {
		size_t len = lengths[i / ARRAY_SIZE(offsets)], slot = i * SZ_32K;
		size_t to = offsets[i % ARRAY_SIZE(offsets)], from = i * 131;
		struct transfer *t;

		t = submit(f, 0, dmaengine_prep_dma_memcpy(f->chan, f->dst_dma + slot + to,
							   f->src_dma + from, len, 0));
		dma_async_issue_pending(f->chan);
		KUNIT_ASSERT_EQ(test, await_status(t), DMA_COMPLETE);
		KUNIT_ASSERT_EQ(test, memcmp(f->dst + slot + to, f->src + from, len), 0);
		KUNIT_ASSERT_TRUE(test, is_untouched(f, slot, to));
		KUNIT_ASSERT_TRUE(test, is_untouched(f, slot + to + len, SZ_32K - to - len));
	}
}

static void fills_of_every_value_in_flight_together(struct kunit *test)
{
	struct fixture *f = test->priv;
	size_t *starts = kunit_kcalloc(test, U8_MAX + 2, sizeof(*starts), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, starts);
	/* End to end but for one byte, which takes them through many alignments. */
	for (int value = 0; value <= U8_MAX; value++) {
		size_t len = lengths[value % ARRAY_SIZE(lengths)];

		/* A signed char arrives as a negative int. */
		submit(f, value, dmaengine_prep_dma_memset(f->chan, f->dst_dma + starts[value],
							   (s8)value, len, 0));
		starts[value + 1] = starts[value] + len + 1;
	}
	dma_async_issue_pending(f->chan);
	KUNIT_ASSERT_EQ(test, await_status(&f->t[U8_MAX]), DMA_COMPLETE);

	for (int value = 0; value <= U8_MAX; value++) {
		size_t gap = starts[value + 1] - 1;

		KUNIT_ASSERT_NULL_MSG(test, memchr_inv(f->dst + starts[value], value,
						       gap - starts[value]), "value %d", value);
		KUNIT_ASSERT_EQ(test, f->dst[gap], UNTOUCHED);
	}
}

static void check_all_copied(struct transfer *t)
{
	if (!is_copied(t->f, 0, SZ_1M))
		atomic_inc(&t->f->errors);
}

static void an_interrupt_follows_all_before_it(struct kunit *test)
{
	struct fixture *f = test->priv;

	issue_copies(f, 4, SZ_256K, 0);
	f->t[4].then = check_all_copied;
	submit(f, 4, f->chan->device->device_prep_dma_interrupt(f->chan, 0));
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[4]), DMA_TRANS_NOERROR);
	KUNIT_EXPECT_EQ(test, f->t[4].result.residue, 0);
}

static u32 residue_of(struct transfer *t)
{
	struct dma_tx_state state;

	dmaengine_tx_status(t->f->chan, t->cookie, &state);
	return state.residue;
}

static void the_residue_shrinks_by_descriptors(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct transfer *t;

	inject(test, "hold:op=COPY:nth=2");
	t = submit_copy(f, 0, 0, SZ_2M + 100, DMA_PREP_INTERRUPT);
	KUNIT_EXPECT_EQ(test, residue_of(t), SZ_2M + 100);
	dma_async_issue_pending(f->chan);
	EVENTUALLY(test, residue_of(t) == 100);
	KUNIT_EXPECT_EQ(test, status_of(t), DMA_IN_PROGRESS);

	inject(test, "");
	KUNIT_EXPECT_EQ(test, await_callback(t), DMA_TRANS_NOERROR);
	KUNIT_EXPECT_EQ(test, t->result.residue, 0);
	KUNIT_EXPECT_EQ(test, residue_of(t), 0);
}

/* Each copy reads what the one before it wrote. */
static void a_fence_orders_dependent_copies(struct kunit *test)
{
	struct fixture *f = test->priv;
	const unsigned int links = 32;

	submit_copy(f, 0, 0, SZ_16K, DMA_PREP_FENCE);
	for (unsigned int n = 1; n <= links; n++)
		submit(f, n, dmaengine_prep_dma_memcpy(f->chan, f->dst_dma + n * SZ_16K,
						       f->dst_dma + (n - 1) * SZ_16K, SZ_16K,
						       DMA_PREP_FENCE));
	dma_async_issue_pending(f->chan);
	KUNIT_ASSERT_EQ(test, await_status(&f->t[links]), DMA_COMPLETE);
	KUNIT_EXPECT_EQ(test, memcmp(f->dst + links * SZ_16K, f->src, SZ_16K), 0);
}

static void an_unsubmitted_transfer_holds_up_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, prep_copy(f, 0, 0, SZ_4K, DMA_PREP_INTERRUPT));
	submit_copy(f, 1, SZ_4K, SZ_4K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[1]), DMA_TRANS_NOERROR);
	KUNIT_EXPECT_TRUE(test, is_untouched(f, 0, SZ_4K));
}

static void terminated_copies_write_no_more(struct kunit *test)
{
	struct fixture *f = test->priv;
	int calls;

	inject(test, "throttle:bps=16k");
	issue_copies(f, 8, SZ_256K, DMA_PREP_INTERRUPT);
	submit_copy(f, 8, SZ_2M, SZ_4K, DMA_PREP_INTERRUPT);
	EVENTUALLY(test, !is_untouched(f, 0, SZ_2M));
	KUNIT_ASSERT_EQ(test, dmaengine_terminate_sync(f->chan), 0);
	calls = atomic_read(&f->calls);
	memset(f->dst, UNTOUCHED, SZ_2M);

	inject(test, "");
	msleep(LINGER_MS);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), calls);
	KUNIT_EXPECT_EQ(test, status_of(&f->t[7]), DMA_ERROR);
	KUNIT_EXPECT_EQ(test, status_of(&f->t[8]), DMA_ERROR);
	expect_channel_works(f);
	KUNIT_EXPECT_TRUE(test, is_untouched(f, 0, SZ_2M + SZ_4K));
}

static void sizes_around_the_limit(struct kunit *test)
{
	static const size_t sizes[] = { 1, SZ_2M, SZ_2M + 1 };
	struct fixture *f = test->priv;

	KUNIT_ASSERT_EQ(test, SDXI_BUFFER_BYTES(f->queue->cxt.max_buffer), SZ_2M);
	KUNIT_EXPECT_NULL(test, prep_copy(f, 0, 0, 0, 0));
	KUNIT_EXPECT_NULL(test, dmaengine_prep_dma_memset(f->chan, f->dst_dma, 0, 0, 0));

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		u64 head = f->queue->ring.head;

		issue_copies(f, 1, sizes[i], 0);
		KUNIT_EXPECT_EQ(test, await_status(&f->t[0]), DMA_COMPLETE);
		KUNIT_EXPECT_EQ(test, f->queue->ring.head - head, DIV_ROUND_UP(sizes[i], SZ_2M));
		KUNIT_EXPECT_TRUE(test, is_copied(f, 0, sizes[i]));
		KUNIT_EXPECT_TRUE(test, is_untouched(f, sizes[i], SZ_4K));
	}

	submit(f, 0, dmaengine_prep_dma_memset(f->chan, f->dst_dma + 1, 0, BUFFER_BYTES - 2, 0));
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_status(&f->t[0]), DMA_COMPLETE);
	KUNIT_EXPECT_NULL(test, memchr_inv(f->dst + 1, 0, BUFFER_BYTES - 2));
	KUNIT_EXPECT_EQ(test, f->dst[BUFFER_BYTES - 1], UNTOUCHED);
}

static void the_last_callback_speaks_for_all(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->t[511].then = check_all_copied;
	for (unsigned int n = 0; n < 512; n++)
		submit_copy(f, n, n * SZ_2K, SZ_2K, n == 511 ? DMA_PREP_INTERRUPT : 0);
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[511]), DMA_TRANS_NOERROR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(copies_at_any_alignment),
	KUNIT_CASE(fills_of_every_value_in_flight_together),
	KUNIT_CASE(an_interrupt_follows_all_before_it),
	KUNIT_CASE(the_residue_shrinks_by_descriptors),
	KUNIT_CASE(a_fence_orders_dependent_copies),
	KUNIT_CASE(an_unsubmitted_transfer_holds_up_nothing),
	KUNIT_CASE(terminated_copies_write_no_more),
	KUNIT_CASE(sizes_around_the_limit),
	KUNIT_CASE(the_last_callback_speaks_for_all),
	{ }
};

static struct kunit_suite transfers_suite = {
	.name = "sdxi-channel-transfers",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(transfers_suite);
