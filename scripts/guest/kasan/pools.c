// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows the blocks of each dma_pool that is made for an SDXI function, and tells the
 * device which are free. KASAN's shadow cannot say so, since a pool keeps its list of
 * free blocks inside them.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/pci.h>

#include "module.h"
#include "sdxi/regs.h"

#define MAX_POOLS	1024
/* A block replaces the record of any other that has the same hash. */
#define BLOCK_BITS	13
#define MAX_CALLS	256

struct pool {
	void *handle;
	size_t size;
};

struct block {
	struct pool *pool;
	void *vaddr;
	/* These bytes are free, if the length is not 0. */
	phys_addr_t start;
	size_t length;
	struct history history;
};

static arch_spinlock_t pools_lock = __ARCH_SPIN_LOCK_UNLOCKED;
static struct pool pools[MAX_POOLS];
static struct block blocks[BIT(BLOCK_BITS)];
static bool shown;

/* With NULL, this finds an unused record. */
static struct pool *find_pool(void *handle)
{
	for (struct pool *pool = pools; pool < pools + MAX_POOLS; pool++)
		if (pool->handle == handle)
			return pool;
	return NULL;
}

static void show_block(struct block *block)
{
	if (shown && block->length)
		send_command(SDXI_KASAN_ADD_FREE_BLOCK, block->start, block->length, 0);
}

static void forget_block(struct block *block)
{
	if (shown && block->length)
		send_command(SDXI_KASAN_REMOVE_FREE_BLOCK, block->start, 0, 0);
	*block = (struct block){};
}

/* What a return probe keeps of a call. */
struct call {
	size_t size;
	struct pool *pool;
	depot_stack_handle_t stack;
};

/* An entry handler returns nonzero to do without the return. */
static int create_entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct device *dev = (void *)regs_get_kernel_argument(regs, 1);

	((struct call *)instance->data)->size = regs_get_kernel_argument(regs, 2);
	return !dev || !dev_is_pci(dev) || to_pci_dev(dev)->class != SDXI_PCI_CLASS;
}

static int create_returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	unsigned long flags = take_lock(&pools_lock);
	struct pool *pool = find_pool(NULL);

	if (pool)
		*pool = (struct pool){ (void *)regs_return_value(regs),
				       ((struct call *)instance->data)->size };
	drop_lock(&pools_lock, flags);
	return 0;
}

static struct pool *pool_of_call(struct pt_regs *regs)
{
	void *handle = (void *)regs_get_kernel_argument(regs, 0);

	return handle ? find_pool(handle) : NULL;
}

static int alloc_entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct call *call = (struct call *)instance->data;

	call->pool = pool_of_call(regs);
	if (call->pool)
		call->stack = save_probed_stack(regs);
	return !call->pool;
}

static int alloc_returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct call *call = (struct call *)instance->data;
	void *vaddr = (void *)regs_return_value(regs);
	struct block *block = &blocks[hash_ptr(vaddr, BLOCK_BITS)];
	unsigned long flags = take_lock(&pools_lock);

	forget_block(block);
	*block = (struct block){ call->pool, vaddr, .history.allocated = call->stack };
	drop_lock(&pools_lock, flags);
	return 0;
}

static int free_entered(struct kprobe *probe, struct pt_regs *regs)
{
	void *vaddr = (void *)regs_get_kernel_argument(regs, 1);
	struct block *block = &blocks[hash_ptr(vaddr, BLOCK_BITS)];
	unsigned long flags = take_lock(&pools_lock);

	if (vaddr && block->vaddr == vaddr && !block->length) {
		block->history.freed = save_probed_stack(regs);
		block->start = translate(vaddr);
		/* Behind an IOMMU, the next page of a block may be anywhere. */
		block->length = min(block->pool->size, PAGE_SIZE - offset_in_page(vaddr));
		show_block(block);
	}
	drop_lock(&pools_lock, flags);
	return 0;
}

static int destroy_entered(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long flags = take_lock(&pools_lock);
	struct pool *pool = pool_of_call(regs);

	if (pool) {
		for (struct block *block = blocks; block < blocks + ARRAY_SIZE(blocks); block++)
			if (block->pool == pool)
				forget_block(block);
		pool->handle = NULL;
	}
	drop_lock(&pools_lock, flags);
	return 0;
}

struct history block_history(phys_addr_t addr)
{
	unsigned long flags = take_lock(&pools_lock);
	struct history history = {};

	for (struct block *block = blocks; block < blocks + ARRAY_SIZE(blocks); block++)
		if (addr - block->start < block->length)
			history = block->history;
	drop_lock(&pools_lock, flags);
	return history;
}

/* Has the device forget the free blocks, and then tells it of them again or not. */
void pools_show_free_blocks(bool show)
{
	unsigned long flags = take_lock(&pools_lock);

	send_command(SDXI_KASAN_FORGET_FREE_BLOCKS, 0, 0, 0);
	shown = show;
	for (struct block *block = blocks; block < blocks + ARRAY_SIZE(blocks); block++)
		show_block(block);
	drop_lock(&pools_lock, flags);
}

static struct kprobe free_probe, destroy_probe;
static struct kretprobe create_probe, alloc_probe;
static struct kprobe *entry_probes[] = { &destroy_probe, &free_probe };
static struct kretprobe *return_probes[] = { &alloc_probe, &create_probe };

static struct kretprobe return_probe(const char *name, kretprobe_handler_t entered,
				     kretprobe_handler_t returned)
{
	return (struct kretprobe){
		.kp.symbol_name = name,
		.entry_handler = entered,
		.handler = returned,
		.data_size = sizeof(struct call),
		.maxactive = MAX_CALLS,
	};
}

int pools_start(void)
{
	int err;

	memset(pools, 0, sizeof(pools));
	memset(blocks, 0, sizeof(blocks));
	free_probe = (struct kprobe){ .symbol_name = "dma_pool_free",
				      .pre_handler = free_entered };
	destroy_probe = (struct kprobe){ .symbol_name = "dma_pool_destroy",
					 .pre_handler = destroy_entered };
	alloc_probe = return_probe("dma_pool_alloc", alloc_entered, alloc_returned);
	create_probe = return_probe(__stringify(CREATE_POOL), create_entered, create_returned);

	err = register_kprobes(entry_probes, ARRAY_SIZE(entry_probes));
	if (err)
		return err;
	err = register_kretprobes(return_probes, ARRAY_SIZE(return_probes));
	if (err)
		unregister_kprobes(entry_probes, ARRAY_SIZE(entry_probes));
	return err;
}

void pools_stop(void)
{
	unregister_kretprobes(return_probes, ARRAY_SIZE(return_probes));
	unregister_kprobes(entry_probes, ARRAY_SIZE(entry_probes));
}
