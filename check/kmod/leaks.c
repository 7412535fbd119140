// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file follows each allocation that the driver's own code makes. One that outlasts
 * the driver's modules is a leak. Unlike kmemleak, that needs no scan of memory and no
 * wait, and it also finds an object that something still points to.
 */
#include <linux/hash.h>
#include <linux/kasan.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "client.h"
#include "driver-code.h"
#include "probe-lock.h"

/* Allocations beyond this many at a time are not followed. */
#define MAX_ALLOCATIONS	32768
#define BUCKET_BITS	12
#define MAX_NAMES	32

struct allocation {
	struct hlist_node node;
	const void *object;
	unsigned long site;
	const char *what;
	size_t size;
};

/* This covers the table. */
static DEFINE_PROBE_LOCK(allocations_lock);
static struct hlist_head buckets[1 << BUCKET_BITS];
static struct allocation *pool;
static unsigned int pool_used, live;
static HLIST_HEAD(unused);

/* A call has no symbol once its module has gone, so it is named just before. */
static struct {
	unsigned long site;
	char text[128];
} names[MAX_NAMES];
static unsigned int name_count;

#define for_each_allocation(a, next) \
	for (unsigned int bucket = 0; bucket < ARRAY_SIZE(buckets); bucket++) \
		hlist_for_each_entry_safe(a, next, &buckets[bucket], node)

static void drop(struct allocation *allocation)
{
	hlist_del(&allocation->node);
	hlist_add_head(&allocation->node, &unused);
	live--;
}

void forget_allocation(const void *object)
{
	struct hlist_head *bucket = &buckets[hash_ptr(object, BUCKET_BITS)];
	struct allocation *allocation;

	if (hlist_empty(bucket))
		return;
	guard(probe_lock)(&allocations_lock);
	hlist_for_each_entry(allocation, bucket, node) {
		if (allocation->object == object) {
			drop(allocation);
			return;
		}
	}
}

void note_allocation(unsigned long site, const void *object, const char *what, size_t size)
{
	struct allocation *allocation;

	if (ZERO_OR_NULL_PTR(object) || in_nmi())
		return;
	forget_allocation(object);
	if (!is_driver_code(site))
		return;

	guard(probe_lock)(&allocations_lock);
	allocation = hlist_entry_safe(unused.first, struct allocation, node);
	if (allocation)
		hlist_del(&allocation->node);
	else if (pool_used < MAX_ALLOCATIONS)
		allocation = &pool[pool_used++];
	else
		return;
	*allocation = (struct allocation){ .object = object, .site = site, .what = what,
					   .size = size };
	hlist_add_head(&allocation->node, &buckets[hash_ptr(object, BUCKET_BITS)]);
	live++;
}

/* The slab allocator's bulk calls pass no tracepoint, but KASAN knows what they have freed. */
static __no_sanitize_address noinline bool is_freed(const void *object)
{
	return *(const s8 *)kasan_mem_to_shadow(object) < 0;
}

unsigned int count_allocations(void)
{
	struct allocation *allocation;
	struct hlist_node *next;

	if (!READ_ONCE(live))
		return 0;
	rcu_barrier();
	guard(probe_lock)(&allocations_lock);
	for_each_allocation(allocation, next)
		if (is_freed(allocation->object))
			drop(allocation);
	return live;
}

static const char *name_of(unsigned long site)
{
	for (unsigned int i = 0; i < name_count; i++)
		if (names[i].site == site)
			return names[i].text;
	return NULL;
}

void name_allocations(const struct module *module)
{
	struct allocation *allocation;
	struct hlist_node *next;

	if (!count_allocations())
		return;
	guard(probe_lock)(&allocations_lock);
	for_each_allocation(allocation, next) {
		unsigned long site = allocation->site;

		if (!within_module(site, module) || name_of(site) || name_count == MAX_NAMES)
			continue;
		names[name_count].site = site;
		snprintf(names[name_count++].text, sizeof(names[0].text), "%pS", (void *)site);
	}
}

/* The driver's modules have been unloaded. This also clears the table for the next ones. */
void judge_leaks(void)
{
	struct allocation *allocation, example = {};
	struct patience patience = {};
	struct hlist_node *next;
	unsigned int count;
	char bytes[32];

	/* The kernel may hold an object a little longer, and free it from a work item. */
	do
		count = count_allocations();
	while (count && keep_waiting(&patience, count, 2 * HZ));

	scoped_guard(probe_lock, &allocations_lock) {
		for_each_allocation(allocation, next) {
			if (allocation->site > example.site)
				example = *allocation;
			drop(allocation);
		}
	}
	snprintf(bytes, sizeof(bytes), "%zu bytes", example.size);
	if (count && example.site)
		broken("no-leak",
		       "The driver was unloaded with %u of its allocations not freed, such as %s from %s.",
		       count, example.what ?: bytes, name_of(example.site) ?: "an unknown call");
	name_count = 0;
}

void leaks_exit(void)
{
	unwatch_allocators();
	vfree(pool);
}

int leaks_init(void)
{
	int err;

	pool = vmalloc_array(MAX_ALLOCATIONS, sizeof(*pool));
	if (!pool)
		return -ENOMEM;
	err = watch_allocators();
	if (err)
		vfree(pool);
	return err;
}
