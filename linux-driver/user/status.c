// SPDX-License-Identifier: GPL-2.0-only
/*
 * A function that fails, or is removed, writes no CXT_STS. The driver then stores
 * CXTV_ERR_FN in its place, so that a program which watches only memory finds out.
 *
 * A program may reuse the memory once it has stopped or closed its context, or
 * has heard from the fd that the context is gone. So the fd reports a death only
 * after sdxi_status_flush(), and nothing is stored after sdxi_status_release().
 */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "user.h"

/* Returns the page of CXT_STS, pinned for writing, or NULL if there is none. */
static struct page *sdxi_status_pin(struct sdxi_status *status)
{
	struct mm_struct *mm = status->mm;
	struct page *page;
	long pinned = 0;

	if (!mmget_not_zero(mm))
		return NULL;
	if (!mmap_read_lock_killable(mm)) {
		pinned = pin_user_pages_remote(mm, (unsigned long)status->sts & PAGE_MASK, 1,
					       FOLL_WRITE, &page, NULL);
		mmap_read_unlock(mm);
	}
	mmput(mm);
	return pinned == 1 ? page : NULL;
}

/* Stores a report that is due. This may wait for the page, so hold no lock. */
void sdxi_status_flush(struct sdxi_status *status)
{
	const u8 state = SDXI_CXTV_ERR_FN;
	struct page *page;

	scoped_guard(spinlock, &status->lock)
		if (status->use != SDXI_STATUS_TO_REPORT)
			return;

	page = sdxi_status_pin(status);
	scoped_guard(spinlock, &status->lock) {
		if (page && status->use == SDXI_STATUS_TO_REPORT)
			memcpy_to_page(page, offset_in_page(&status->sts->state), &state, 1);
		status->use = SDXI_STATUS_RELEASED;
	}
	if (page)
		unpin_user_pages_dirty_lock(&page, 1, true);
}

static void sdxi_status_report_work(struct work_struct *work)
{
	sdxi_status_flush(container_of(work, struct sdxi_status, report_work));
}

/* Has CXTV_ERR_FN stored in the background. The context must have stopped. */
void sdxi_status_report_death(struct sdxi_status *status)
{
	guard(spinlock)(&status->lock);
	if (status->use != SDXI_STATUS_IN_USE)
		return;
	status->use = SDXI_STATUS_TO_REPORT;
	queue_work(sdxi_release_wq, &status->report_work);
}

void sdxi_status_release(struct sdxi_status *status)
{
	guard(spinlock)(&status->lock);
	status->use = SDXI_STATUS_RELEASED;
}

/* Returns the state that CXT_STS shows, or -EFAULT. Only its process may call this. */
int sdxi_status_read(struct sdxi_status *status)
{
	u8 state;

	if (get_user(state, &status->sts->state))
		return -EFAULT;
	return FIELD_GET(SDXI_CXT_STS_STATE, state);
}

/* The caller keeps its mm_struct allocated until it has cancelled @report_work. */
void sdxi_status_init(struct sdxi_status *status, struct sdxi_cxt_sts __user *sts)
{
	status->sts = sts;
	status->mm = current->mm;
	spin_lock_init(&status->lock);
	INIT_WORK(&status->report_work, sdxi_status_report_work);
}
