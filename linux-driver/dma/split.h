/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Each helper builds the first descriptor of a copy or a fill, of any length and
 * alignment. It returns how many bytes that covers, which is at most @limit, the
 * context's max_buffer.
 */
#ifndef SDXI_DMA_SPLIT_H
#define SDXI_DMA_SPLIT_H

#include <linux/math.h>
#include <linux/minmax.h>

#include <sdxi/desc.h>

static inline u64 sdxi_split_copy(struct sdxi_desc *desc, u16 akey, u64 dst, u64 src,
				  u64 len, u64 limit)
{
	len = min3(len, limit, SDXI_COPY_MAX_BYTES);
	sdxi_prep_copy(desc, akey, dst, akey, src, len);
	return len;
}

/*
 * SDXI 1.0 has no fill. Whole pages repeat a page that holds the value, and the
 * ends copy from it. The destination is never read, as it may be write-only.
 */
static inline u64 sdxi_split_fill(struct sdxi_desc *desc, u16 akey, u64 dst, u64 page,
				  u64 len, u64 limit)
{
	u64 offset = dst % SDXI_PAGE_SIZE;
	u32 pages;

	if (offset || len < SDXI_PAGE_SIZE)
		return sdxi_split_copy(desc, akey, dst, page, len, SDXI_PAGE_SIZE - offset);

	pages = min_t(u64, min(len, limit) / SDXI_PAGE_SIZE, SDXI_REPCOPY_MAX_COPIES);
	sdxi_prep_repcopy(desc, akey, dst, akey, page, SDXI_PAGE_SIZE, pages);
	return (u64)pages * SDXI_PAGE_SIZE;
}

#endif
