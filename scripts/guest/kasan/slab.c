// SPDX-License-Identifier: GPL-2.0-only
/* Reads KASAN's own records of a slab object, for which Linux exports no call. */
#include <linux/mm.h>

#include "kasan/kasan.h"
#include "module.h"
#include "slab.h"

static_assert(SDXI_KASAN_GRANULE == KASAN_GRANULE_SIZE);
static_assert(SDXI_KASAN_FREE_PAGE == KASAN_PAGE_FREE);
static_assert(SDXI_KASAN_FREE_OBJECT == KASAN_SLAB_FREE);
static_assert(SDXI_KASAN_FREE_OBJECT_HEAD == KASAN_SLAB_FREE_META);

/*
 * Reads the handle of a stack, which an earlier stray write may have destroyed. The depot
 * warns of a handle past its pools, and a stack that is new goes into the last of those.
 */
static depot_stack_handle_t read_handle(const depot_stack_handle_t *record)
{
	static unsigned long novel_frame;
	union handle_parts found = { .handle = *record }, newest;

	recall_word(record, &found.handle);
	novel_frame++;
	newest.handle = save_stack(&novel_frame, 1);
	if (!found.pool_index_plus_1 ||
	    (newest.handle && found.pool_index_plus_1 > newest.pool_index_plus_1))
		return 0;
	return found.handle;
}

/* Returns false if the address is not in a slab. A red zone counts as its object. */
bool object_history(void *addr, struct history *history)
{
	struct slab *slab = virt_to_slab(addr);
	struct kasan_alloc_meta *alloc_meta;
	struct kasan_free_meta *free_meta;
	struct kmem_cache *cache;
	unsigned int index;
	void *object;

	cache = slab ? READ_ONCE(slab->slab_cache) : NULL;
	if (!cache)
		return false;
	index = min_t(size_t, (addr - slab_address(slab)) / cache->size, slab->objects - 1);
	object = slab_address(slab) + index * cache->size + cache->red_left_pad;

	alloc_meta = object + cache->kasan_info.alloc_meta_offset;
	if (cache->kasan_info.alloc_meta_offset)
		history->allocated = read_handle(&alloc_meta->alloc_track.stack);
	free_meta = object + cache->kasan_info.free_meta_offset;
	if (*(u8 *)kasan_mem_to_shadow(object) == KASAN_SLAB_FREE_META)
		history->freed = read_handle(&free_meta->free_track.stack);
	return true;
}
