// SPDX-License-Identifier: GPL-2.0-only
/* What a channel promises beyond dmaengine's contract, when nothing fails. */
#include "fixture.h"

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

static struct kunit_case cases[] = {
	KUNIT_CASE(the_residue_shrinks_by_descriptors),
	KUNIT_CASE(terminated_copies_write_no_more),
	KUNIT_CASE(sizes_around_the_limit),
	{ }
};

static struct kunit_suite transfers_suite = {
	.name = "sdxi-channel-transfers",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(transfers_suite);
