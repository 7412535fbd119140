// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file fails each of the driver's allocations in turn. A probe makes hundreds, but
 * nearly all are deep inside a few calls to the kernel. So an attempt fails the first
 * allocation under one call path of the driver, and the next attempt takes another path.
 * A path that is taken again in one attempt is failed once more, at its second time, so
 * that a loop has something to undo.
 */
#include <linux/jhash.h>
#include <linux/kprobes.h>
#include <linux/stacktrace.h>

#include "driver-code.h"
#include "probe-lock.h"

#define MAX_PATHS	512
#define MAX_FRAMES	32
#define TIMES_TO_FAIL	2
/* An allocator falls back on other ways, which must fail too. A driver may try for ever. */
#define MAX_FALLBACKS	8

struct call_path {
	/* These are hashes of the driver's frames, and of all frames of its first allocation. */
	u32 calls, first_stack;
	unsigned int times_failed, times_seen;
};

/* This covers all that follows. */
static DEFINE_PROBE_LOCK(paths_lock);
static struct call_path paths[MAX_PATHS];
static unsigned int path_count;
static bool armed, probing;
static struct {
	const struct call_path *path;
	const struct task_struct *task;
	unsigned long site;
	unsigned int fallbacks;
} failed;

static struct call_path *find_path(u32 calls, u32 stack)
{
	for (unsigned int i = 0; i < path_count; i++)
		if (paths[i].calls == calls)
			return &paths[i];
	if (path_count == MAX_PATHS)
		return NULL;
	paths[path_count] = (struct call_path){ .calls = calls, .first_stack = stack };
	return &paths[path_count++];
}

static bool is_to_fail(u32 calls, u32 stack, unsigned long site)
{
	struct call_path *path;

	guard(probe_lock)(&paths_lock);
	if (!armed)
		return false;
	if (failed.path)
		return failed.path->calls == calls && failed.task == current &&
		       failed.fallbacks++ < MAX_FALLBACKS;

	path = find_path(calls, stack);
	if (!path || path->first_stack != stack || path->times_failed == TIMES_TO_FAIL ||
	    path->times_seen++ < path->times_failed)
		return false;
	path->times_failed++;
	failed.path = path;
	failed.task = current;
	failed.site = site;
	return true;
}

/* A probe's breakpoint counts as an NMI and as one hardware interrupt. */
static bool probed_a_task(void)
{
	return hardirq_count() == (in_nmi() ? HARDIRQ_OFFSET : 0) && !in_serving_softirq();
}

static void consider_allocation(gfp_t flags)
{
	const gfp_t debugging = __GFP_HIGH | __GFP_NOWARN;
	unsigned long frames[MAX_FRAMES], site = 0;
	u32 calls = 0, stack = 0, stack_so_far = 0;
	unsigned int count;

	/* The kernel's debugging code tops up its pools under any call, with these flags. */
	if (!READ_ONCE(armed) || !probed_a_task() || flags & __GFP_NOFAIL ||
	    (flags & debugging) == debugging)
		return;
	count = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
	for (unsigned int i = 0; i < count; i++) {
		stack_so_far = jhash_1word(frames[i], stack_so_far);
		if (!is_driver_code(frames[i]))
			continue;
		site = site ?: frames[i];
		calls = jhash_1word(frames[i], calls);
		stack = stack_so_far;
	}
	/* The kernel's own fault injection does the rest. */
	if (site && is_to_fail(calls, stack, site))
		WRITE_ONCE(current->fail_nth, 1);
}

static int before_slab_allocation(struct kprobe *probe, struct pt_regs *regs)
{
	consider_allocation((__force gfp_t)regs_get_kernel_argument(regs, 1));
	return 0;
}

static int before_page_allocation(struct kprobe *probe, struct pt_regs *regs)
{
	consider_allocation((__force gfp_t)regs_get_kernel_argument(regs, 0));
	return 0;
}

static struct kprobe slab_probe, page_probe;
static struct kprobe *probes[] = { &slab_probe, &page_probe };

static bool start_probing(void)
{
	slab_probe = (struct kprobe){ .symbol_name = "should_failslab",
				      .pre_handler = before_slab_allocation };
	page_probe = (struct kprobe){ .symbol_name = "should_fail_alloc_page",
				      .pre_handler = before_page_allocation };
	return !register_kprobes(probes, ARRAY_SIZE(probes));
}

void fail_next_allocation(void)
{
	probing = probing || start_probing();
	if (!probing) {
		unsupported("The kernel's allocators cannot be probed.");
		return;
	}
	guard(probe_lock)(&paths_lock);
	memset(&failed, 0, sizeof(failed));
	for (unsigned int i = 0; i < path_count; i++)
		paths[i].times_seen = 0;
	armed = true;
}

unsigned long spare_allocations(void)
{
	guard(probe_lock)(&paths_lock);
	armed = false;
	return failed.site;
}

void forget_failed_allocations(void)
{
	spare_allocations();
	if (probing)
		unregister_kprobes(probes, ARRAY_SIZE(probes));
	probing = false;
	path_count = 0;
}
