/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A history records, in fixed memory, which of a channel's ended transfers failed.
 * dmaengine keeps only the last cookie, yet a client may poll any older one.
 *
 * Failures come in runs. When there are too many runs the oldest two merge, so a very old
 * success may come to read as a failure, but never the reverse.
 */
#ifndef SDXI_DMA_HISTORY_H
#define SDXI_DMA_HISTORY_H

#include <linux/dmaengine.h>
#include <linux/string.h>

#define SDXI_HISTORY_RUNS 64

/* Transfers are numbered from 1 as they end, in 64 bits, since cookies wrap. */
struct sdxi_history {
	u64 ended;
	dma_cookie_t last_cookie;
	unsigned int count;
	struct {
		u64 first, last;
	} runs[SDXI_HISTORY_RUNS];
};

/* Records the end of a transfer. Every cookie must be recorded once, in order. */
static inline void sdxi_history_add(struct sdxi_history *h, dma_cookie_t cookie, bool failed)
{
	h->ended++;
	h->last_cookie = cookie;
	if (!failed)
		return;

	if (!h->count || h->runs[h->count - 1].last != h->ended - 1) {
		if (h->count == SDXI_HISTORY_RUNS) {
			h->runs[1].first = h->runs[0].first;
			memmove(h->runs, h->runs + 1, --h->count * sizeof(*h->runs));
		}
		h->runs[h->count++].first = h->ended;
	}
	h->runs[h->count - 1].last = h->ended;
}

/* Returns the number of a cookie's transfer, or 0 if it has not ended. */
static inline u64 sdxi_history_number(const struct sdxi_history *h, dma_cookie_t cookie)
{
	s64 age = (s64)h->last_cookie - cookie;

	if (age < 0)
		age += INT_MAX - DMA_MIN_COOKIE + 1;
	return age < h->ended ? h->ended - age : 0;
}

static inline bool sdxi_history_failed(const struct sdxi_history *h, dma_cookie_t cookie)
{
	u64 number = sdxi_history_number(h, cookie);
	unsigned int i = h->count;

	while (i && h->runs[i - 1].first > number)
		i--;
	return i && number <= h->runs[i - 1].last;
}

#endif
