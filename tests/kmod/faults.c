// SPDX-License-Identifier: GPL-2.0-only
/* The exact results that a channel gives when descriptors, interrupts or the function fail. */
#include "fixture.h"

/* Neither memory nor mapped by an IOMMU. */
#define NOWHERE 0x7000000000ULL

/* A function that reorders may have run the two behind the failure. */
static void expect_third_failed(struct fixture *f)
{
	for (unsigned int n = 0; n < 5; n++)
		KUNIT_EXPECT_EQ(f->test, await_status(&f->t[n]), n < 2 ? DMA_COMPLETE : DMA_ERROR);
	KUNIT_EXPECT_TRUE(f->test, is_copied(f, 0, 2 * SZ_64K));
	KUNIT_EXPECT_TRUE(f->test, is_untouched(f, 2 * SZ_64K, SZ_64K));
}

static void callbacks_report_the_failure(struct kunit *test)
{
	static const enum dmaengine_tx_result results[] = {
		DMA_TRANS_NOERROR, DMA_TRANS_NOERROR, DMA_TRANS_WRITE_FAILED,
		DMA_TRANS_ABORTED, DMA_TRANS_ABORTED,
	};
	struct fixture *f = test->priv;

	inject(test, "fail:op=COPY:nth=3");
	issue_copies(f, 5, SZ_64K, DMA_PREP_INTERRUPT);
	for (unsigned int n = 0; n < 5; n++) {
		KUNIT_EXPECT_EQ(test, await_callback(&f->t[n]), results[n]);
		KUNIT_EXPECT_EQ(test, f->t[n].result.residue, n < 2 ? 0 : SZ_64K);
	}
	expect_third_failed(f);
	expect_channel_works(f);
}

static void a_bad_source_is_a_failed_read(struct kunit *test)
{
	struct fixture *f = test->priv;

	submit(f, 0, dmaengine_prep_dma_memcpy(f->chan, f->dst_dma, NOWHERE, 64,
					       DMA_PREP_INTERRUPT));
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[0]), DMA_TRANS_READ_FAILED);
	expect_channel_works(f);
}

static void a_silent_failure_reaches_the_next_callback(struct kunit *test)
{
	struct fixture *f = test->priv;

	inject(test, "fail:op=COPY:nth=200");
	issue_copies(f, 511, SZ_2K, 0);
	/* So that the last copy is not simply caught up in the failure. */
	EVENTUALLY(test, READ_ONCE(f->chan->completed_cookie) == f->t[510].cookie);
	submit_copy(f, 511, 511 * SZ_2K, SZ_2K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);

	KUNIT_EXPECT_EQ(test, await_callback(&f->t[511]), DMA_TRANS_ABORTED);
	KUNIT_EXPECT_EQ(test, status_of(&f->t[198]), DMA_COMPLETE);
	KUNIT_EXPECT_EQ(test, status_of(&f->t[199]), DMA_ERROR);
	expect_channel_works(f);
}

static void an_old_failure_hides_no_new_one(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (unsigned int n = 0; n < 2; n++) {
		inject(test, "fail:op=COPY:nth=1");
		submit_copy(f, n, 0, SZ_2K, 0);
		dma_async_issue_pending(f->chan);
		EVENTUALLY(test, READ_ONCE(f->chan->completed_cookie) == f->t[n].cookie);
		KUNIT_EXPECT_EQ(test, status_of(&f->t[0]), DMA_ERROR);
	}
	submit_copy(f, 2, 0, SZ_2K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[2]), DMA_TRANS_ABORTED);
}

static void lost_interrupts_lose_no_transfer(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int recoveries = f->sdxi->recoveries;

	inject(test, "drop-irq;fail:op=COPY:nth=2;fatal:op=COPY:nth=4");
	for (unsigned int n = 0; n < 5; n++) {
		issue_copies(f, 1, SZ_4K, DMA_PREP_INTERRUPT);
		KUNIT_EXPECT_EQ(test, await_callback(&f->t[0]) != DMA_TRANS_NOERROR, n % 2);
	}
	KUNIT_EXPECT_EQ(test, f->sdxi->recoveries, recoveries + 1);
}

static void a_late_stop_harms_no_later_owner(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int recoveries = f->sdxi->recoveries;

	inject(test, "hold:op=CXT_STOP;hold:op=COPY");
	issue_copies(f, 1, SZ_64K, DMA_PREP_INTERRUPT);
	set_timeout(test, 100);
	dma_release_channel(f->chan);
	f->chan = NULL;
	set_timeout(test, WAIT_LIMIT_S * MSEC_PER_SEC);

	/* It has the number and the vector of the last one. */
	f->chan = request_channel(f->sdxi->dev);
	KUNIT_ASSERT_NOT_NULL(test, f->chan);
	KUNIT_EXPECT_GT(test, f->sdxi->recoveries, recoveries);
	recoveries = f->sdxi->recoveries;
	submit_copy(f, 1, SZ_64K, SZ_64K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);

	inject(test, "");
	KUNIT_EXPECT_EQ(test, await_callback(&f->t[1]), DMA_TRANS_NOERROR);
	expect_channel_works(f);
	KUNIT_EXPECT_TRUE(test, is_untouched(f, 0, SZ_64K));
	KUNIT_EXPECT_EQ(test, atomic_read(&f->t[0].calls), 0);
	KUNIT_EXPECT_EQ(test, f->sdxi->recoveries, recoveries);
}

/* The second error strikes as the channel is started again. */
static void two_function_errors_in_a_row(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int recoveries = f->sdxi->recoveries;
	const unsigned int count = 2 * SDXI_RING_SIZE;

	inject(test, "fatal:op=COPY:nth=300;fatal:op=CXT_START_NM:nth=1");
	issue_copies(f, count, 256, DMA_PREP_INTERRUPT);
	EVENTUALLY(test, atomic_read(&f->calls) == count);
	KUNIT_EXPECT_EQ(test, f->t[0].result.result, DMA_TRANS_NOERROR);
	for (unsigned int n = 299; n < count; n++)
		KUNIT_ASSERT_EQ(test, f->t[n].result.result, DMA_TRANS_ABORTED);

	submit_copy(f, count, SZ_1M, SZ_4K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);
	await_callback(&f->t[count]);
	EVENTUALLY(test, READ_ONCE(f->sdxi->recoveries) == recoveries + 2);
	expect_channel_works(f);
}

static void a_function_error_during_a_request(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int recoveries = f->sdxi->recoveries;
	struct dma_chan *second;

	inject(test, "hold:op=COPY;fatal:op=CXT_START_NM:nth=1");
	issue_copies(f, 8, SZ_4K, DMA_PREP_INTERRUPT);
	second = request_channel(f->sdxi->dev);
	KUNIT_ASSERT_NOT_NULL(test, second);
	dma_release_channel(second);

	for (unsigned int n = 0; n < 8; n++)
		KUNIT_EXPECT_EQ(test, await_callback(&f->t[n]), DMA_TRANS_ABORTED);
	KUNIT_EXPECT_EQ(test, f->sdxi->recoveries, recoveries + 1);
	inject(test, "");
	expect_channel_works(f);
}

static void work_outlasts_a_pci_reset(struct kunit *test)
{
	struct fixture *f = test->priv;

	inject(test, "hold:op=COPY:nth=4");
	issue_copies(f, 8, SZ_64K, DMA_PREP_INTERRUPT);
	KUNIT_ASSERT_EQ(test, pci_reset_function(f->sdxi->pdev), 0);
	KUNIT_EXPECT_EQ(test, status_of(&f->t[3]), DMA_IN_PROGRESS);
	inject(test, "");
	for (unsigned int n = 0; n < 8; n++)
		KUNIT_EXPECT_EQ(test, await_callback(&f->t[n]), DMA_TRANS_NOERROR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(callbacks_report_the_failure),
	KUNIT_CASE(a_bad_source_is_a_failed_read),
	KUNIT_CASE(a_silent_failure_reaches_the_next_callback),
	KUNIT_CASE(an_old_failure_hides_no_new_one),
	KUNIT_CASE(lost_interrupts_lose_no_transfer),
	KUNIT_CASE(a_late_stop_harms_no_later_owner),
	KUNIT_CASE(two_function_errors_in_a_row),
	KUNIT_CASE(a_function_error_during_a_request),
	KUNIT_CASE(work_outlasts_a_pci_reset),
	{ }
};

static struct kunit_suite faults_suite = {
	.name = "sdxi-faults",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(faults_suite);
