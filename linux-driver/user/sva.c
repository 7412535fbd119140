// SPDX-License-Identifier: GPL-2.0-only
/* This file binds a process's address space to a function, which gives it a PASID. */
#include <linux/iommu.h>
#include <linux/sched/mm.h>

#include "user.h"

/* The limit counts contexts and grants, including those that are still being released. */
#define SDXI_MAX_BINDINGS (2 * SDXI_MAX_CONTEXTS)

static atomic_t sdxi_bindings;

/* This list has the bindings of all functions, from sdxi_sva_bind() to sdxi_sva_unbind(). */
DEFINE_SPINLOCK(sdxi_all_bindings_lock);
LIST_HEAD(sdxi_all_bindings);

static void sdxi_sva_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct sdxi_sva *sva = container_of(notifier, struct sdxi_sva, notifier);

	sva->end(sva);
	scoped_guard(mutex, &sva->sdxi->lock)
		sdxi_raw_keys_withdraw_dead(sva->sdxi);
	complete_all(&sva->released);
}

static const struct mmu_notifier_ops sdxi_sva_notifier_ops = {
	.release = sdxi_sva_mm_release,
};

/* Returns the living address space that has @pasid, for the caller to mmdrop(), or NULL. */
struct mm_struct *sdxi_sva_grab_mm(u32 pasid)
{
	struct sdxi_sva *sva;

	guard(spinlock)(&sdxi_all_bindings_lock);
	list_for_each_entry(sva, &sdxi_all_bindings, all_node) {
		if (sva->pasid == pasid && atomic_read(&sva->mm->mm_users)) {
			mmgrab(sva->mm);
			return sva->mm;
		}
	}
	return NULL;
}

/* Takes the sva_lock at a time when no reset is under way. Only a fatal signal makes this fail. */
static int sdxi_lock_between_resets(struct sdxi_dev *sdxi)
{
	struct sdxi_user *user = sdxi->user;

	for (;;) {
		if (wait_event_killable(sdxi->state_wait, !READ_ONCE(user->resets)) ||
		    mutex_lock_killable(&user->sva_lock))
			return -EINTR;
		if (!user->resets)
			return 0;
		mutex_unlock(&user->sva_lock);
	}
}

static int sdxi_sva_attach(struct sdxi_sva *sva, struct sdxi_reason *reason)
{
	struct sdxi_dev *sdxi = sva->sdxi;
	struct iommu_sva *handle;
	int err;

	lockdep_assert_held(&sdxi->user->sva_lock);
	/* The checks read configuration space, which a reset of the link or the PF hides. */
	scoped_guard(mutex, &sdxi->lock) {
		err = sdxi_function_status(sdxi);
		if (err)
			return err;
		err = sdxi_check_sva(sdxi, reason);
		if (err)
			return err;
	}

	handle = iommu_sva_bind_device(sdxi->dev, current->mm);
	if (IS_ERR(handle))
		return sdxi_explain_bind_error(sdxi, PTR_ERR(handle), reason);
	sva->handle = handle;
	sva->pasid = iommu_sva_get_pasid(handle);
	list_add(&sva->node, &sdxi->user->bindings);
	return 0;
}

static void sdxi_sva_drop_reset_hold(struct sdxi_sva *sva)
{
	if (sva->held_for_reset)
		mmput(sva->mm);
	sva->held_for_reset = false;
}

static void sdxi_sva_detach(struct sdxi_sva *sva)
{
	lockdep_assert_held(&sva->sdxi->user->sva_lock);
	if (!sva->handle)
		return;
	list_del(&sva->node);
	iommu_sva_unbind_device(sva->handle);
	sva->handle = NULL;
	sdxi_sva_drop_reset_hold(sva);
}

/*
 * VT-d tears a PASID down both when it is unbound and when its address space
 * dies, and cannot do both at once. So this keeps the address space alive, and
 * returns true for the caller to mmput(). If it is dying already, this waits
 * until every notifier has heard of that, and returns false.
 */
static bool sdxi_sva_hold_mm(struct sdxi_sva *sva)
{
	if (mmget_not_zero(sva->mm))
		return true;
	wait_for_completion(&sva->released);
	mmu_notifier_synchronize();
	return false;
}

/*
 * For the length of a reset, Linux detaches every PASID and takes away the function's
 * queue of page faults. So no address space may be bound, be unbound or die meanwhile.
 */
void sdxi_sva_reset_prepare(struct sdxi_dev *sdxi)
{
	struct sdxi_sva *sva;

	guard(mutex)(&sdxi->user->unbind_lock);
	guard(mutex)(&sdxi->user->sva_lock);
	WRITE_ONCE(sdxi->user->resets, sdxi->user->resets + 1);
	if (sdxi->user->resets == 1)
		list_for_each_entry(sva, &sdxi->user->bindings, node)
			sva->held_for_reset = sdxi_sva_hold_mm(sva);
}

void sdxi_sva_reset_done(struct sdxi_dev *sdxi)
{
	struct sdxi_sva *sva;

	guard(mutex)(&sdxi->user->unbind_lock);
	guard(mutex)(&sdxi->user->sva_lock);
	WRITE_ONCE(sdxi->user->resets, sdxi->user->resets - 1);
	if (sdxi->user->resets)
		return;
	list_for_each_entry(sva, &sdxi->user->bindings, node)
		sdxi_sva_drop_reset_hold(sva);
	wake_up_all(&sdxi->state_wait);
}

/*
 * Detaches a binding, or returns false if it is the last of its address space, for which
 * the IOMMU layer would have work to do.
 */
static bool sdxi_sva_detach_quickly(struct sdxi_sva *sva)
{
	guard(mutex)(&sva->sdxi->user->sva_lock);
	if (sva->handle && refcount_read(&sva->handle->users) == 1)
		return false;
	sdxi_sva_detach(sva);
	return true;
}

/*
 * The IOMMU layer waits for the page faults of all processes, under a lock that
 * every bind needs. Waiting for them beforehand keeps one slow page from holding
 * up new contexts, unless it comes in between.
 */
static void sdxi_sva_detach_last(struct sdxi_sva *sva)
{
	struct sdxi_dev *sdxi = sva->sdxi;
	bool held;

	mutex_lock(&sdxi->user->unbind_lock);
	while (sdxi->user->resets) {
		mutex_unlock(&sdxi->user->unbind_lock);
		wait_event_idle(sdxi->state_wait, !READ_ONCE(sdxi->user->resets));
		mutex_lock(&sdxi->user->unbind_lock);
	}
	if (sva->handle) {
		iopf_queue_flush_dev(sdxi->dev);
		held = sdxi_sva_hold_mm(sva);
		scoped_guard(mutex, &sdxi->user->sva_lock)
			sdxi_sva_detach(sva);
		if (held)
			mmput(sva->mm);
	}
	mutex_unlock(&sdxi->user->unbind_lock);
}

/* Detaches a binding, but not during a reset, when the IOMMU layer could not do it. */
static void sdxi_sva_detach_between_resets(struct sdxi_sva *sva)
{
	if (!sdxi_sva_detach_quickly(sva))
		sdxi_sva_detach_last(sva);
}

/*
 * Binds the caller's address space. @end may be called before this returns.
 * Returns -EAGAIN if the function is stopped for the moment.
 */
int sdxi_sva_bind(struct sdxi_sva *sva, struct sdxi_dev *sdxi, void (*end)(struct sdxi_sva *),
		  struct sdxi_reason *reason)
{
	int err;

	if (!atomic_add_unless(&sdxi_bindings, 1, SDXI_MAX_BINDINGS))
		return sdxi_explain(reason, -ENOMEM,
				    "the driver is at its limit of %u contexts and grants",
				    SDXI_MAX_BINDINGS);

	sva->sdxi = sdxi;
	sva->end = end;
	sva->mm = current->mm;
	init_completion(&sva->released);
	sva->notifier.ops = &sdxi_sva_notifier_ops;
	/* See sdxi_sva_detach_last() for why the lock may be held for long. */
	err = sdxi_lock_between_resets(sdxi);
	if (err)
		goto uncount;
	err = sdxi_sva_attach(sva, reason);
	mutex_unlock(&sdxi->user->sva_lock);
	if (err)
		goto uncount;

	if (sva->pasid > FIELD_MAX(SDXI_KEY_PASID)) {
		err = sdxi_explain(reason, -ERANGE, "PASID %u is too wide for a key", sva->pasid);
		goto detach;
	}
	/*
	 * The newest notifier is told first, so work stops before the IOMMU's
	 * own notifier takes its translations away.
	 */
	err = mmu_notifier_register(&sva->notifier, current->mm);
	if (err)
		goto detach;

	sva->tgid = get_pid(task_tgid(current));
	sdxi_oom_prepare(sva);
	scoped_guard(spinlock, &sdxi_all_bindings_lock)
		list_add(&sva->all_node, &sdxi_all_bindings);
	return 0;

detach:
	sdxi_sva_detach_between_resets(sva);
uncount:
	atomic_dec(&sdxi_bindings);
	/* Any signal breaks off the registration of a notifier, ours or the IOMMU's. */
	return err == -EINTR ? -ERESTARTSYS : err;
}

/*
 * Undoes sdxi_sva_bind(). The PASID must be out of use. This may take as long as any page
 * fault or reset.
 */
void sdxi_sva_unbind(struct sdxi_sva *sva)
{
	sdxi_sva_detach_between_resets(sva);

	scoped_guard(spinlock, &sdxi_all_bindings_lock)
		list_del(&sva->all_node);
	cancel_work_sync(&sva->oom_work);
	mmu_notifier_unregister(&sva->notifier, sva->mm);
	put_pid(sva->tgid);
	atomic_dec(&sdxi_bindings);
}

/* No binding may outlast the driver's hold on the function. */
void sdxi_sva_unbind_all(struct sdxi_dev *sdxi)
{
	struct sdxi_sva *sva, *next;

	sdxi_close_routes_from(sdxi);
	scoped_guard(mutex, &sdxi->lock)
		sdxi_raw_keys_free(&sdxi->user->raw_rkeys);

	/* Every binding is ended before the first is detached, as a detach may take long. */
	scoped_guard(mutex, &sdxi->user->sva_lock)
		list_for_each_entry(sva, &sdxi->user->bindings, node)
			sva->end(sva);

	guard(mutex)(&sdxi->user->unbind_lock);
	guard(mutex)(&sdxi->user->sva_lock);
	list_for_each_entry_safe(sva, next, &sdxi->user->bindings, node) {
		bool held = sdxi_sva_hold_mm(sva);

		sdxi_sva_detach(sva);
		if (held)
			mmput(sva->mm);
	}

	/* If removal has interrupted the recovery from a PCIe error, no ->reset_done() follows. */
	WRITE_ONCE(sdxi->user->resets, 0);
	wake_up_all(&sdxi->state_wait);
}
