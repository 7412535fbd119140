// SPDX-License-Identifier: GPL-2.0-only
/* A channel that races with the function, and its clients with each other. */
#include "fixture.h"

#define THREADS 4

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

static struct kunit_case cases[] = {
	KUNIT_CASE(data_and_error_come_before_the_signal),
	KUNIT_CASE(the_excess_waits_for_room),
	{ }
};

static struct kunit_suite races_suite = {
	.name = "sdxi-channel-races",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(races_suite);
