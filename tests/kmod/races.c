// SPDX-License-Identifier: GPL-2.0-only
/* A channel that races with the function, and its clients with each other. */
#include "fixture.h"

#define THREADS 4

/* This test needs a function that reorders. */
static void an_overtaken_copy_is_in_progress(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 first = f->queue->ring.head;
	struct transfer *slow, *quick;

	inject(test, "delay:op=COPY:nth=1:time=3600s");
	slow = submit_copy(f, 0, 0, SZ_1M, 0);
	quick = submit_copy(f, 1, SZ_1M, 64, 0);
	dma_async_issue_pending(f->chan);
	EVENTUALLY(test, !sdxi_ring_result(&f->queue->ring, first + 1));

	KUNIT_EXPECT_NE(test, status_of(quick), DMA_ERROR);
	KUNIT_EXPECT_EQ(test, status_of(slow), DMA_IN_PROGRESS);
	KUNIT_EXPECT_TRUE(test, is_untouched(f, 0, SZ_1M));
	inject(test, "");
	KUNIT_EXPECT_EQ(test, await_status(quick), DMA_COMPLETE);
	KUNIT_EXPECT_EQ(test, status_of(slow), DMA_COMPLETE);
	KUNIT_EXPECT_TRUE(test, is_copied(f, 0, SZ_1M + 64));
}

#define WATCHED		128
#define WATCHED_BYTES	SZ_16K

/* Spins on each completion block in turn. The last copy is to fail. */
static void watch_signals(struct fixture *f)
{
	struct sdxi_ring *ring = &f->queue->ring;
	unsigned long deadline = jiffies + WAIT_LIMIT;
	u64 seen = 0;

	for (u64 n = 0; n < WATCHED; n++) {
		size_t last = (n + 1) * WATCHED_BYTES - 1;
		int result;

		do {
			u64 read_index = sdxi_ring_read_index(ring);

			/* It goes back to 0 when the driver deals with the failure. */
			if (read_index > WATCHED || (read_index && read_index < seen))
				atomic_inc(&f->errors);
			seen = read_index;
			result = sdxi_ring_result(ring, n);
		} while (result == -EINPROGRESS && time_before(jiffies, deadline));

		if (n == WATCHED - 1 ? result != -EIO :
				       result || READ_ONCE(f->dst[last]) != f->src[last])
			atomic_inc(&f->errors);
	}
}

static void issue_or_watch(struct fixture *f, unsigned int n)
{
	if (n)
		issue_copies(f, WATCHED, WATCHED_BYTES, 0);
	else
		watch_signals(f);
}

static void data_and_error_come_before_the_signal(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_EQ(test, f->queue->ring.head, 0);
	/* As the driver will, since the watcher starts before it. */
	for (unsigned int n = 0; n < WATCHED; n++)
		f->queue->ring.mem->blocks[n].signal = cpu_to_le64(1);
	inject(test, "fail:op=COPY:nth=" __stringify(WATCHED));
	run_threads(f, 2, issue_or_watch);
	KUNIT_EXPECT_EQ(test, await_status(&f->t[WATCHED - 1]), DMA_ERROR);
}

static void flood(struct fixture *f, unsigned int thread)
{
	for (unsigned int n = thread; n < MAX_TRANSFERS; n += THREADS) {
		submit_copy(f, n, n * 100, 100, DMA_PREP_INTERRUPT);
		if (n / THREADS % 16 == 15)
			dma_async_issue_pending(f->chan);
	}
}

static void the_excess_waits_for_room(struct kunit *test)
{
	struct fixture *f = test->priv;

	inject(test, "hold:op=COPY");
	run_threads(f, THREADS, flood);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), 0);
	KUNIT_EXPECT_FALSE(test, list_empty(&f->queue->backlog));

	inject(test, "");
	EVENTUALLY(test, atomic_read(&f->calls) == MAX_TRANSFERS);
	KUNIT_EXPECT_TRUE(test, is_copied(f, 0, MAX_TRANSFERS * 100));
	KUNIT_EXPECT_TRUE(test, is_untouched(f, MAX_TRANSFERS * 100, SZ_4K));
}

#define RACED 1500

static void submit_or_terminate(struct fixture *f, unsigned int thread)
{
	if (thread == THREADS - 1) {
		for (int i = 0; !READ_ONCE(f->t[RACED - 1].cookie); i++) {
			if (i % 2)
				dmaengine_terminate_sync(f->chan);
			else
				dmaengine_terminate_async(f->chan);
			fsleep(300);
		}
		return;
	}
	for (unsigned int n = thread; n < RACED; n += THREADS - 1) {
		submit_copy(f, n, n * SZ_1K, SZ_1K, DMA_PREP_INTERRUPT);
		dma_async_issue_pending(f->chan);
		if (n % 16 < THREADS - 1)
			fsleep(300);
	}
}

static void terminate_races_with_submission(struct kunit *test)
{
	struct fixture *f = test->priv;

	run_threads(f, THREADS, submit_or_terminate);
	for (unsigned int n = 0; n < RACED; n++)
		if (await_status(&f->t[n]) == DMA_COMPLETE)
			KUNIT_ASSERT_TRUE(test, is_copied(f, n * SZ_1K, SZ_1K));
	expect_channel_works(f);
}

#define CHAINED 1000

static void submit_link(struct fixture *f, unsigned int n);

static void submit_next_link(struct transfer *t)
{
	unsigned int n = t - t->f->t + THREADS;

	if (n < CHAINED)
		submit_link(t->f, n);
}

static void submit_link(struct fixture *f, unsigned int n)
{
	f->t[n].then = submit_next_link;
	submit_copy(f, n, n * 8, 8, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);
}

/* Polling races with the interrupt to end each transfer. */
static void start_chain_and_poll(struct fixture *f, unsigned int thread)
{
	unsigned long deadline = jiffies + WAIT_LIMIT;

	submit_link(f, thread);
	while (atomic_read(&f->calls) < CHAINED && time_before(jiffies, deadline)) {
		status_of(&f->t[thread]);
		fsleep(200);
	}
}

static void callbacks_submit_again(struct kunit *test)
{
	struct fixture *f = test->priv;

	run_threads(f, THREADS, start_chain_and_poll);
	dmaengine_synchronize(f->chan);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), CHAINED);
	KUNIT_EXPECT_TRUE(test, is_copied(f, 0, CHAINED * 8));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_overtaken_copy_is_in_progress),
	KUNIT_CASE(data_and_error_come_before_the_signal),
	KUNIT_CASE(the_excess_waits_for_room),
	KUNIT_CASE(terminate_races_with_submission),
	KUNIT_CASE(callbacks_submit_again),
	{ }
};

static struct kunit_suite races_suite = {
	.name = "sdxi-channel-races",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(races_suite);
