/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the module sdxi-kasan share. device.c introduces it. */
#ifndef SDXI_KASAN_MODULE_H
#define SDXI_KASAN_MODULE_H

#include <linux/spinlock.h>
#include <linux/stackdepot.h>
#include <linux/types.h>

#include "kasan-regs.h"

#define STACK_DEPTH 24

/* The stacks that allocated and freed some memory. Each is 0 if it is unknown. */
struct history {
	depot_stack_handle_t allocated, freed;
};

/* Saves a stack in any context, since this neither allocates nor waits. */
static inline depot_stack_handle_t save_stack(unsigned long *frames, unsigned int depth)
{
	return stack_depot_save_flags(frames, depth, 0, 0);
}

/* Lockdep takes a kprobe for an NMI, and would object to an ordinary lock in one. */
static inline unsigned long take_lock(arch_spinlock_t *lock)
{
	unsigned long flags;

	local_irq_save(flags);
	arch_spin_lock(lock);
	return flags;
}

static inline void drop_lock(arch_spinlock_t *lock, unsigned long flags)
{
	arch_spin_unlock(lock);
	local_irq_restore(flags);
}

/* arch.c */
struct pt_regs;
/* Returns where the kernel's page tables map an address, or 0 if they do not. */
phys_addr_t translate(void *vaddr);
/* Saves the stack at a function's first instruction, where it has no frame yet. */
depot_stack_handle_t save_probed_stack(struct pt_regs *regs);

/* device.c */
void send_command(enum sdxi_kasan_command command, u64 start, u64 length, u64 shadow);
bool recall_word(const u32 *addr, u32 *value);

/* pages.c */
int pages_start(unsigned long end_pfn);
void pages_stop(void);
struct history page_history(unsigned long pfn, bool freed);

/* pools.c */
int pools_start(void);
void pools_stop(void);
void pools_show_free_blocks(bool show);
struct history block_history(phys_addr_t addr);

/* slab.c */
bool object_history(void *addr, struct history *history);

#endif
