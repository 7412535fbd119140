// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lives of descriptors when the driver has public_channels=1. These tests
 * use shared channels as async_tx does, and exclusive ones as ntb_transport does.
 */
#include "fixture.h"

#define COPIES 16

/* Copy @n moves page @n, and nobody has acknowledged it. */
static struct dma_async_tx_descriptor *prep_unacked(struct fixture *f, unsigned int n)
{
	struct dma_async_tx_descriptor *tx = prep_copy(f, n, n * SZ_4K, SZ_4K, DMA_PREP_INTERRUPT);

	KUNIT_ASSERT_NOT_NULL(f->test, tx);
	async_tx_clear_ack(tx);
	return tx;
}

/* Counts the ended transfers whose memory the driver still holds. */
static size_t count_kept(struct fixture *f)
{
	struct sdxi_chan *chan = container_of(f->chan, struct sdxi_chan, vc.chan);

	dmaengine_synchronize(f->chan);
	return list_count_nodes(&chan->unacked);
}

static void run_unacked(struct fixture *f, struct dma_async_tx_descriptor **txs)
{
	for (unsigned int n = 0; n < COPIES; n++) {
		txs[n] = prep_unacked(f, n);
		submit(f, n, txs[n]);
	}
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(f->test, await_callback(&f->t[COPIES - 1]), DMA_TRANS_NOERROR);
}

static void an_exclusive_client_need_not_ack(struct kunit *test)
{
	struct fixture *f = fixture_create(test, false);
	struct dma_async_tx_descriptor *txs[COPIES];

	run_unacked(f, txs);
	KUNIT_EXPECT_EQ(test, count_kept(f), 0);
}

static void a_shared_descriptor_lasts_until_its_ack(struct kunit *test)
{
	struct fixture *f = fixture_create(test, true);
	struct dma_async_tx_descriptor *txs[COPIES];

	run_unacked(f, txs);
	KUNIT_ASSERT_EQ(test, count_kept(f), COPIES);
	for (unsigned int n = 0; n < COPIES; n++) {
		KUNIT_EXPECT_EQ(test, dma_wait_for_async_tx(txs[n]), DMA_COMPLETE);
		async_tx_ack(txs[n]);
	}

	/* Later transfers free them. */
	issue_copies(f, COPIES, SZ_4K, DMA_PREP_INTERRUPT);
	await_callback(&f->t[COPIES - 1]);
	KUNIT_EXPECT_EQ(test, count_kept(f), 0);
}

static void waiting_for_a_descriptor_finds_its_failure(struct kunit *test)
{
	struct fixture *f = fixture_create(test, true);
	struct dma_async_tx_descriptor *tx = prep_unacked(f, 0);

	/* With any other cookie, a wait would end before the submission. */
	KUNIT_EXPECT_EQ(test, tx->cookie, -EBUSY);
	inject(test, "fail:op=COPY");
	submit(f, 0, tx);
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[0]), DMA_TRANS_WRITE_FAILED);
	KUNIT_EXPECT_EQ(test, dma_wait_for_async_tx(tx), DMA_ERROR);
}

#ifdef CONFIG_ASYNC_TX_ENABLE_CHANNEL_SWITCH
static void count_call(void *calls)
{
	atomic_inc(calls);
}

/* Each copy reads the page that the one before it wrote, on the other channel. */
static void dependencies_run_across_channels(struct kunit *test)
{
	struct fixture *f = fixture_create(test, true);
	struct dma_chan *chans[] = {
		f->chan, list_next_entry_circular(f->chan, &f->chan->device->channels, device_node),
	};
	struct dma_async_tx_descriptor *first = prep_unacked(f, 0), *last = first;

	KUNIT_ASSERT_PTR_NE(test, chans[0], chans[1]);
	for (unsigned int n = 1; n < COPIES; n++) {
		struct dma_async_tx_descriptor *tx;

		tx = dmaengine_prep_dma_memcpy(chans[n % 2], f->dst_dma + n * SZ_4K,
					       f->dst_dma + (n - 1) * SZ_4K, SZ_4K, DMA_CTRL_ACK);
		KUNIT_ASSERT_NOT_NULL(test, tx);
		tx->callback = count_call;
		tx->callback_param = &f->calls;
		txd_chain(last, tx);
		last = tx;
	}

	submit(f, 0, first);
	dma_async_issue_pending(f->chan);
	EVENTUALLY(test, atomic_read(&f->calls) == COPIES);
	KUNIT_EXPECT_EQ(test, memcmp(f->dst + (COPIES - 1) * SZ_4K, f->src, SZ_4K), 0);
}

/* Releasing the channels frees both, and must submit neither. */
static void an_unsubmitted_chain_is_discarded(struct kunit *test)
{
	struct fixture *f = fixture_create(test, true);
	dma_cookie_t cookie = f->chan->cookie;
	struct dma_async_tx_descriptor *first = prep_unacked(f, 0);

	txd_chain(first, prep_unacked(f, 1));
	dmaengine_put();
	dmaengine_get();
	KUNIT_EXPECT_EQ(test, f->chan->cookie, cookie);
}
#endif

static struct kunit_case cases[] = {
	KUNIT_CASE(an_exclusive_client_need_not_ack),
	KUNIT_CASE(a_shared_descriptor_lasts_until_its_ack),
	KUNIT_CASE(waiting_for_a_descriptor_finds_its_failure),
#ifdef CONFIG_ASYNC_TX_ENABLE_CHANNEL_SWITCH
	KUNIT_CASE(dependencies_run_across_channels),
	KUNIT_CASE(an_unsubmitted_chain_is_discarded),
#endif
	{ }
};

static struct kunit_suite public_suite = {
	.name = "sdxi-channel-public",
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(public_suite);
