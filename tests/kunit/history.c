// SPDX-License-Identifier: GPL-2.0-only
/* The record of failed cookies, against a plain bitmap. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "dma/history.h"

#define TRANSFERS 3000

static dma_cookie_t cookie_after(dma_cookie_t cookie)
{
	return cookie == INT_MAX ? DMA_MIN_COOKIE : cookie + 1;
}

static void check_history(struct kunit *test, dma_cookie_t first, unsigned int one_in)
{
	struct sdxi_history *history = kunit_kzalloc(test, sizeof(*history), GFP_KERNEL);
	bool *failed = kunit_kzalloc(test, TRANSFERS, GFP_KERNEL);
	unsigned int runs = 0, run = 0;
	dma_cookie_t cookie = first;
	struct rnd_state rnd;

	KUNIT_ASSERT_TRUE(test, history && failed);
	prandom_seed_state(&rnd, one_in);
	for (int i = 0; i < TRANSFERS; i++, cookie = cookie_after(cookie)) {
		failed[i] = !(prandom_u32_state(&rnd) % one_in);
		runs += failed[i] && !(i && failed[i - 1]);
		sdxi_history_add(history, cookie, failed[i]);
	}

	cookie = first;
	for (int i = 0; i < TRANSFERS; i++, cookie = cookie_after(cookie)) {
		run += failed[i] && !(i && failed[i - 1]);
		/* Only a success between two merged runs may be misread. */
		if (failed[i] || !run || runs - run < SDXI_HISTORY_RUNS)
			KUNIT_ASSERT_EQ_MSG(test, sdxi_history_failed(history, cookie), failed[i],
					    "transfer %d, in run %u of %u", i, run, runs);
	}
	KUNIT_EXPECT_FALSE(test, sdxi_history_failed(history, cookie));
}

static void few_failures_are_exact(struct kunit *test)
{
	check_history(test, DMA_MIN_COOKIE, 100);
}

static void no_failure_is_forgotten(struct kunit *test)
{
	check_history(test, DMA_MIN_COOKIE, 3);
}

static void everything_fails(struct kunit *test)
{
	check_history(test, DMA_MIN_COOKIE, 1);
}

static void cookies_wrap(struct kunit *test)
{
	check_history(test, INT_MAX - TRANSFERS / 2, 100);
	check_history(test, INT_MAX - TRANSFERS + 10, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(few_failures_are_exact),
	KUNIT_CASE(no_failure_is_forgotten),
	KUNIT_CASE(everything_fails),
	KUNIT_CASE(cookies_wrap),
	{ }
};

static struct kunit_suite history_suite = {
	.name = "sdxi-history",
	.test_cases = cases,
};
kunit_test_suite(history_suite);

MODULE_DESCRIPTION("Tests of the SDXI driver's arithmetic, which need no function");
MODULE_LICENSE("GPL");
