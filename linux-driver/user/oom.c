// SPDX-License-Identifier: GPL-2.0-only
/*
 * When a function's page faults use up all memory, only their process should die.
 *
 * Linux serves those faults in workers, each of which holds the address space.
 * So the OOM killer's victim exits without freeing anything. A worker is not the
 * victim: it gets no emergency memory, and does not give up. It calls the OOM
 * killer again, which no longer finds the victim and kills one bystander after
 * another.
 *
 * While a dead process still has its memory, the driver therefore holds the OOM
 * killer off. It stops the work that makes new faults, and then opens a reserve
 * of pages with which the workers can finish and let go of the address space.
 */
#include <linux/delay.h>
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/oom.h>
#include <linux/pid.h>
#include <linux/shrinker.h>
#include <linux/swap.h>

#include "user.h"

/* The reserve is several times what a stopped context's page requests can still take. */
#define SDXI_OOM_RESERVE_PAGES	(SZ_4M / PAGE_SIZE)

/* A fault that waits for something other than memory must not disarm the OOM killer. */
#define SDXI_OOM_WAIT_JIFFIES	(10 * HZ)

/* An address space frees its pages a little after it has announced its death. */
#define SDXI_OOM_GRACE_JIFFIES	HZ

static struct workqueue_struct *sdxi_oom_wq;
static struct shrinker *sdxi_reserve_shrinker;

static DEFINE_SPINLOCK(sdxi_reserve_lock);	/* This protects the next three. */
static LIST_HEAD(sdxi_reserve);
static unsigned long sdxi_reserve_pages;
static u64 sdxi_reserve_open_until;

static void sdxi_reserve_fill(void)
{
	while (READ_ONCE(sdxi_reserve_pages) < SDXI_OOM_RESERVE_PAGES) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);

		if (!page)
			return;
		guard(spinlock)(&sdxi_reserve_lock);
		list_add(&page->lru, &sdxi_reserve);
		WRITE_ONCE(sdxi_reserve_pages, sdxi_reserve_pages + 1);
	}
}

/* Frees at most @most pages, and returns how many that was. */
static unsigned long sdxi_reserve_free(unsigned long most)
{
	unsigned long count;

	guard(spinlock)(&sdxi_reserve_lock);
	count = min(most, sdxi_reserve_pages);
	for (unsigned long i = 0; i < count; i++) {
		struct page *page = list_first_entry(&sdxi_reserve, struct page, lru);

		list_del(&page->lru);
		__free_page(page);
	}
	WRITE_ONCE(sdxi_reserve_pages, sdxi_reserve_pages - count);
	return count;
}

/*
 * The reserve is handed out through direct reclaim, a little at a time. Only when
 * that makes progress does the allocator take back the free pages that each CPU
 * has cached, and those can be far more than the whole reserve.
 */
static unsigned long sdxi_reserve_count(struct shrinker *shrinker, struct shrink_control *sc)
{
	guard(spinlock)(&sdxi_reserve_lock);
	if (current_is_kswapd() || !time_before64(get_jiffies_64(), sdxi_reserve_open_until))
		return 0;
	return sdxi_reserve_pages;
}

static unsigned long sdxi_reserve_scan(struct shrinker *shrinker, struct shrink_control *sc)
{
	mm_account_reclaimed_pages(sdxi_reserve_free(SWAP_CLUSTER_MAX));
	return SHRINK_STOP;
}

/* Returns whether the process has been killed, has exited or has called exec. */
static bool sdxi_sva_has_lost_process(struct sdxi_sva *sva)
{
	struct task_struct *task;
	struct mm_struct *mm;

	guard(rcu)();
	task = pid_task(sva->tgid, PIDTYPE_TGID);
	if (!task || task->signal->flags & SIGNAL_GROUP_EXIT)
		return true;
	mm = READ_ONCE(task->mm);
	return mm && mm != sva->mm;
}

static void sdxi_oom_end_binding(struct work_struct *work)
{
	struct sdxi_sva *sva = container_of(work, struct sdxi_sva, oom_work);

	sva->end(sva);
	guard(spinlock)(&sdxi_all_bindings_lock);
	sva->oom_ended = true;
}

/* Returns whether the memory of a dead process can be expected soon. */
static bool sdxi_oom_release_dead_processes(void)
{
	bool expected = false, all_ended = true;
	struct sdxi_sva *sva;

	scoped_guard(spinlock, &sdxi_all_bindings_lock) {
		list_for_each_entry(sva, &sdxi_all_bindings, all_node) {
			if (completion_done(&sva->released) || !sdxi_sva_has_lost_process(sva))
				continue;
			if (!sva->oom_deadline) {
				sva->oom_deadline = (jiffies + SDXI_OOM_WAIT_JIFFIES) | 1;
				queue_work(sdxi_oom_wq, &sva->oom_work);
			}
			if (time_before(jiffies, sva->oom_deadline)) {
				expected = true;
				all_ended &= sva->oom_ended;
			}
		}
	}
	if (expected && all_ended) {
		guard(spinlock)(&sdxi_reserve_lock);
		sdxi_reserve_open_until = get_jiffies_64() + SDXI_OOM_GRACE_JIFFIES;
	}
	return expected;
}

/* The OOM killer calls this under its own lock, and kills nobody if @freed grows. */
static int sdxi_oom_notify(struct notifier_block *block, unsigned long unused, void *freed)
{
	static u64 grace_end;

	if (sdxi_oom_release_dead_processes())
		grace_end = get_jiffies_64() + SDXI_OOM_GRACE_JIFFIES;
	if (time_before64(get_jiffies_64(), grace_end)) {
		/* The allocator tries again at once, and would spin without this pause. */
		fsleep(USEC_PER_MSEC);
		++*(unsigned long *)freed;
	}
	return NOTIFY_OK;
}

static struct notifier_block sdxi_oom_notifier = {
	.notifier_call = sdxi_oom_notify,
};

/* Readies a new binding, before it joins sdxi_all_bindings. */
void sdxi_oom_prepare(struct sdxi_sva *sva)
{
	INIT_WORK(&sva->oom_work, sdxi_oom_end_binding);
	sdxi_reserve_fill();
}

int sdxi_oom_module_init(void)
{
	sdxi_oom_wq = alloc_workqueue("sdxi-oom", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!sdxi_oom_wq)
		return -ENOMEM;
	sdxi_reserve_shrinker = shrinker_alloc(0, "sdxi-oom");
	if (!sdxi_reserve_shrinker) {
		destroy_workqueue(sdxi_oom_wq);
		return -ENOMEM;
	}
	sdxi_reserve_shrinker->count_objects = sdxi_reserve_count;
	sdxi_reserve_shrinker->scan_objects = sdxi_reserve_scan;
	sdxi_reserve_shrinker->seeks = 0;
	shrinker_register(sdxi_reserve_shrinker);
	register_oom_notifier(&sdxi_oom_notifier);
	return 0;
}

void sdxi_oom_module_exit(void)
{
	unregister_oom_notifier(&sdxi_oom_notifier);
	shrinker_free(sdxi_reserve_shrinker);
	destroy_workqueue(sdxi_oom_wq);
	sdxi_reserve_free(ULONG_MAX);
}
