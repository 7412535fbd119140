// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file watches the kernel's allocators, and tells leaks.c what they give out and take
 * back. Only a call that the driver makes itself counts, since the kernel may well keep
 * what it allocates on a driver's behalf.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <trace/events/kmem.h>

#include "driver-code.h"

static void on_kmalloc(void *data, unsigned long site, const void *object, size_t asked,
		       size_t given, gfp_t flags, int node)
{
	note_allocation(site, object, NULL, asked);
}

static void on_cache_alloc(void *data, unsigned long site, const void *object,
			   struct kmem_cache *cache, gfp_t flags, int node)
{
	note_allocation(site, object, NULL, kmem_cache_size(cache));
}

static void on_kfree(void *data, unsigned long site, const void *object)
{
	forget_allocation(object);
}

static void on_cache_free(void *data, unsigned long site, const void *object,
			  const struct kmem_cache *cache)
{
	forget_allocation(object);
}

static void on_page_free(void *data, struct page *page, unsigned int order)
{
	forget_allocation(page_address(page));
}

/* The tracepoint for pages is not exported, so all of these are found by name. */
static struct watch {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} watches[] = {
	{ "kfree", on_kfree },
	{ "kmem_cache_free", on_cache_free },
	{ "mm_page_free", on_page_free },
	{ "kmalloc", on_kmalloc },
	{ "kmem_cache_alloc", on_cache_alloc },
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct watch *watch = data;

	if (!strcmp(tracepoint->name, watch->name))
		watch->tracepoint = tracepoint;
}

/* kfree_rcu() passes no tracepoint, and can keep an object for any length of time. */
static int before_kfree_rcu(struct kprobe *probe, struct pt_regs *regs)
{
	forget_allocation((void *)regs_get_kernel_argument(regs, 1));
	return 0;
}

static struct kprobe kfree_rcu_probe = {
	.symbol_name = "kvfree_call_rcu",
	.pre_handler = before_kfree_rcu,
};

/* An allocator returns one of these. Each is a slab object or a page, or has one. */
enum result { ADDRESS, PAGE, VM_AREA };

struct allocator {
	const char *symbol, *what;
	enum result result;
	struct kretprobe probe;
};

/* No one version of Linux has all of these. */
static struct allocator allocators[] = {
	{ "alloc_pages_noprof", "pages", PAGE },
	{ "alloc_pages_node_noprof", "pages", PAGE },
	{ "get_free_pages_noprof", "pages", ADDRESS },
	{ "get_zeroed_page_noprof", "a page", ADDRESS },
	{ "alloc_pages_exact_noprof", "pages", ADDRESS },
	{ "__get_vm_area_node", "an area of vmalloc() or ioremap()", VM_AREA },
	{ "dma_pool_create", "a DMA pool", ADDRESS },
	{ "dma_pool_create_node", "a DMA pool", ADDRESS },
	{ "alloc_workqueue", "a workqueue", ADDRESS },
	{ "alloc_workqueue_noprof", "a workqueue", ADDRESS },
};

static int after_allocator(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct allocator *allocator = container_of(get_kretprobe(instance), struct allocator,
						   probe);
	unsigned long site = get_kretprobe_retaddr(instance);
	void *object = (void *)regs_return_value(regs);

	if (!object)
		return 0;
	if (allocator->result == VM_AREA)
		site = (unsigned long)((struct vm_struct *)object)->caller;
	if (!is_driver_code(site))
		return 0;
	if (allocator->result == PAGE)
		object = page_address(object);
	note_allocation(site, object, allocator->what, 0);
	return 0;
}

void unwatch_allocators(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(allocators); i++)
		if (allocators[i].probe.handler)
			unregister_kretprobe(&allocators[i].probe);
	for (unsigned int i = 0; i < ARRAY_SIZE(watches); i++)
		if (watches[i].tracepoint)
			tracepoint_probe_unregister(watches[i].tracepoint, watches[i].probe, NULL);
	tracepoint_synchronize_unregister();
	unregister_kprobe(&kfree_rcu_probe);
}

int watch_allocators(void)
{
	int err = register_kprobe(&kfree_rcu_probe);

	if (err)
		return err;
	for (struct watch *watch = watches; watch < watches + ARRAY_SIZE(watches); watch++) {
		for_each_kernel_tracepoint(match_tracepoint, watch);
		err = watch->tracepoint ?
			tracepoint_probe_register(watch->tracepoint, watch->probe, NULL) : -ENOENT;
		if (err) {
			watch->tracepoint = NULL;
			unwatch_allocators();
			return err;
		}
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(allocators); i++) {
		struct kretprobe *probe = &allocators[i].probe;

		probe->kp.symbol_name = allocators[i].symbol;
		probe->handler = after_allocator;
		if (register_kretprobe(probe))
			probe->handler = NULL;
	}
	return 0;
}
