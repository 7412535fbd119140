// SPDX-License-Identifier: GPL-2.0-only
/*
 * Records who allocates and frees each page, which KASAN does not. page_owner does,
 * but it can only print its records, and it pays for each page of a process too.
 */
#include <linux/mm.h>
#include <linux/stacktrace.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "module.h"

/* This stands for the owner of a movable page: a process's, or the page cache's. */
#define UNRECORDED U32_MAX

struct page_record {
	depot_stack_handle_t owner;
	/* A freed page is soon allocated again, so its last life is kept apart. */
	struct history last;
};

static struct page_record *records;
static unsigned long record_count;
static struct tracepoint *alloc_tracepoint, *free_tracepoint;

static __always_inline depot_stack_handle_t save_callers(void)
{
	unsigned long frames[STACK_DEPTH];

	return save_stack(frames, stack_trace_save(frames, ARRAY_SIZE(frames), 1));
}

static void page_allocated(void *data, struct page *page, unsigned int order, gfp_t gfp,
			   int migratetype)
{
	depot_stack_handle_t stack;

	if (!page || page_to_pfn(page) + BIT(order) > record_count)
		return;
	stack = gfp & __GFP_MOVABLE ? UNRECORDED : save_callers();
	for (unsigned long i = 0; i < BIT(order); i++)
		records[page_to_pfn(page) + i].owner = stack;
}

static void page_freed(void *data, struct page *page, unsigned int order)
{
	struct history history = {};
	struct page_record *record;

	if (page_to_pfn(page) + BIT(order) > record_count)
		return;
	record = &records[page_to_pfn(page)];
	if (record->owner != UNRECORDED)
		history = (struct history){ record->owner, save_callers() };
	for (unsigned long i = 0; i < BIT(order); i++)
		record[i] = (struct page_record){ .last = history };
}

struct history page_history(unsigned long pfn, bool freed)
{
	struct page_record record = pfn < record_count ? records[pfn] : (struct page_record){};

	if (freed)
		return record.last;
	return (struct history){ .allocated = record.owner == UNRECORDED ? 0 : record.owner };
}

/* Linux does not export these two tracepoints. */
static void find_tracepoints(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "mm_page_alloc"))
		alloc_tracepoint = tracepoint;
	else if (!strcmp(tracepoint->name, "mm_page_free"))
		free_tracepoint = tracepoint;
}

int pages_start(unsigned long end_pfn)
{
	int err;

	for_each_kernel_tracepoint(find_tracepoints, NULL);
	if (!alloc_tracepoint || !free_tracepoint)
		return -ENOENT;
	records = vcalloc(end_pfn, sizeof(*records));
	if (!records)
		return -ENOMEM;
	record_count = end_pfn;

	err = tracepoint_probe_register(free_tracepoint, page_freed, NULL) ?:
	      tracepoint_probe_register(alloc_tracepoint, page_allocated, NULL);
	if (err)
		pages_stop();
	return err;
}

void pages_stop(void)
{
	tracepoint_probe_unregister(alloc_tracepoint, page_allocated, NULL);
	tracepoint_probe_unregister(free_tracepoint, page_freed, NULL);
	tracepoint_synchronize_unregister();
	vfree(records);
}
