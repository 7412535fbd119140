/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * KUnit suites that use sdxi0 as its clients do, in a guest of scripts/vm. They test
 * what our driver promises beyond the scenarios of check/. The function must have
 * max-buffer=2M.
 */
#ifndef SDXI_TEST_FIXTURE_H
#define SDXI_TEST_FIXTURE_H

#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/iopoll.h>
#include <linux/sizes.h>

#include "dma/dma.h"

#define BUFFER_BYTES	(SZ_2M + SZ_64K)
#define MAX_TRANSFERS	4096
#define UNTOUCHED	0xa5

/* Only a test that fails waits this long, so a busy host cannot matter. */
#define WAIT_LIMIT_S	60
#define WAIT_LIMIT	(WAIT_LIMIT_S * HZ)

/* A test waits this long, past the driver's watchdog, for what must not happen. */
#define LINGER_MS	150

#define EVENTUALLY(test, condition) do {						\
	bool met;									\
											\
	KUNIT_ASSERT_EQ_MSG(test, 0,							\
			    read_poll_timeout((bool), met, met, 1000,			\
					      WAIT_LIMIT_S * USEC_PER_SEC, false, condition), \
			    "%s", #condition);						\
} while (0)

struct fixture;

/* A copy is between the same offsets of the two buffers. */
struct transfer {
	struct fixture *f;
	size_t offset, len;
	dma_cookie_t cookie;

	atomic_t calls;
	struct dmaengine_result result;
};

struct fixture {
	struct kunit *test;
	struct sdxi_dev *sdxi;
	struct dma_chan *chan;
	bool shared;		/* the channel came from dma_find_channel() */
	struct sdxi_queue *queue;
	u8 *src, *dst;
	dma_addr_t src_dma, dst_dma;
	atomic_t errors;	/* seen by a callback or a thread, which cannot assert */
	atomic_t calls;
	struct transfer t[MAX_TRANSFERS];
};

/* No byte of src is UNTOUCHED, and all of dst is. */
struct fixture *fixture_create(struct kunit *test, bool shared);
int fixture_init(struct kunit *test);
void fixture_exit(struct kunit *test);

struct pci_dev *get_function(struct kunit *test);
struct dma_chan *request_channel(struct device *dev);
void inject(struct kunit *test, const char *rules);
void set_timeout(struct kunit *test, unsigned int ms);
__printf(2, 3) void shell(struct kunit *test, const char *format, ...);

/* Calls @fn in @count threads, which share out the CPUs, and waits for them. */
void run_threads(struct fixture *f, unsigned int count,
		 void (*fn)(struct fixture *f, unsigned int n));

/* With DMA_PREP_INTERRUPT a transfer gets a callback. */
struct dma_async_tx_descriptor *prep_copy(struct fixture *f, unsigned int n, size_t offset,
					  size_t len, unsigned long flags);
struct transfer *submit(struct fixture *f, unsigned int n, struct dma_async_tx_descriptor *tx);
struct transfer *submit_copy(struct fixture *f, unsigned int n, size_t offset, size_t len,
			     unsigned long flags);

/* Issues @count copies of @len bytes, end to end, as transfers 0 and up. */
void issue_copies(struct fixture *f, unsigned int count, size_t len, unsigned long flags);

enum dmaengine_tx_result await_callback(struct transfer *t);
enum dma_status await_status(struct transfer *t);
void expect_channel_works(struct fixture *f);

static inline enum dma_status status_of(struct transfer *t)
{
	return dmaengine_tx_status(t->f->chan, t->cookie, NULL);
}

static inline bool is_copied(struct fixture *f, size_t offset, size_t len)
{
	return !memcmp(f->dst + offset, f->src + offset, len);
}

static inline bool is_untouched(struct fixture *f, size_t offset, size_t len)
{
	return !memchr_inv(f->dst + offset, UNTOUCHED, len);
}

#endif
