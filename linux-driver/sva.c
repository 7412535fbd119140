// SPDX-License-Identifier: GPL-2.0-only
/* Binding a process's address space to a function. */
#include <linux/iommu.h>
#include <linux/sched/mm.h>

#include "user.h"

/* Contexts and grants, with those that are still being released. */
#define SDXI_MAX_BINDINGS (2 * SDXI_MAX_CONTEXTS)

static atomic_t sdxi_bindings;

/* The IOMMU layer refuses without a word, or binds without page faults. */
static const char *sdxi_sva_obstacle(struct pci_dev *pdev)
{
	if (!IS_ENABLED(CONFIG_IOMMU_SVA))
		return "the kernel lacks CONFIG_IOMMU_SVA";
	if (!device_iommu_mapped(&pdev->dev))
		return "there is no IOMMU";
	if (!pci_find_ext_capability(pci_physfn(pdev), PCI_EXT_CAP_ID_PASID))
		return "the function has no PASID capability";
	if (!pci_physfn(pdev)->pasid_enabled)
		return "the IOMMU has not enabled PASID (VT-d needs scalable mode)";
	if (!pdev->ats_enabled)
		return "the IOMMU has not enabled ATS";
	if (!pci_physfn(pdev)->pri_enabled)
		return "the IOMMU has not enabled PRI";
	return NULL;
}

static void sdxi_sva_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct sdxi_sva *sva = container_of(notifier, struct sdxi_sva, notifier);

	sva->end(sva);
	complete_all(&sva->released);
}

static const struct mmu_notifier_ops sdxi_sva_notifier_ops = {
	.release = sdxi_sva_mm_release,
};

static int sdxi_sva_attach(struct sdxi_sva *sva)
{
	struct sdxi_dev *sdxi = sva->sdxi;
	struct iommu_sva *handle;
	const char *obstacle;

	lockdep_assert_held(&sdxi->sva_lock);
	if (READ_ONCE(sdxi->state) == SDXI_GONE)
		return -ENODEV;

	obstacle = sdxi_sva_obstacle(sdxi->pdev);
	if (obstacle) {
		dev_warn_ratelimited(sdxi->dev, "no user contexts: %s\n", obstacle);
		return -ENODEV;
	}
	handle = iommu_sva_bind_device(sdxi->dev, current->mm);
	if (IS_ERR(handle)) {
		if (PTR_ERR(handle) == -EOPNOTSUPP)
			dev_warn_ratelimited(sdxi->dev,
					     "no user contexts: this kernel refuses shared virtual addressing\n");
		else if (PTR_ERR(handle) != -EINTR)
			dev_warn_ratelimited(sdxi->dev,
					     "the IOMMU cannot give pid %d a PASID: %pe\n",
					     task_tgid_nr(current), handle);
		return PTR_ERR(handle);
	}
	sva->handle = handle;
	sva->pasid = iommu_sva_get_pasid(handle);
	list_add(&sva->node, &sdxi->bindings);
	return 0;
}

static void sdxi_sva_detach(struct sdxi_sva *sva)
{
	lockdep_assert_held(&sva->sdxi->sva_lock);
	if (!sva->handle)
		return;
	list_del(&sva->node);
	iommu_sva_unbind_device(sva->handle);
	sva->handle = NULL;
}

/* Binds the caller's address space. @end may be called before this returns. */
int sdxi_sva_bind(struct sdxi_sva *sva, struct sdxi_dev *sdxi, void (*end)(struct sdxi_sva *))
{
	int err;

	if (!atomic_add_unless(&sdxi_bindings, 1, SDXI_MAX_BINDINGS))
		return -ENOMEM;

	sva->sdxi = sdxi;
	sva->end = end;
	sva->mm = current->mm;
	init_completion(&sva->released);
	sva->notifier.ops = &sdxi_sva_notifier_ops;
	/* See sdxi_sva_detach_last() for why it may be held for long. */
	err = mutex_lock_killable(&sdxi->sva_lock);
	if (err)
		goto uncount;
	err = sdxi_sva_attach(sva);
	mutex_unlock(&sdxi->sva_lock);
	if (err)
		goto uncount;

	/*
	 * The newest notifier is told first, so work stops before the IOMMU's
	 * own notifier takes its translations away.
	 */
	err = sva->pasid > FIELD_MAX(SDXI_KEY_PASID) ? -ERANGE :
	      mmu_notifier_register(&sva->notifier, current->mm);
	if (!err)
		return 0;

	scoped_guard(mutex, &sdxi->sva_lock)
		sdxi_sva_detach(sva);
uncount:
	atomic_dec(&sdxi_bindings);
	/* Any signal breaks off the registration of a notifier, ours or the IOMMU's. */
	return err == -EINTR ? -ERESTARTSYS : err;
}

/*
 * VT-d tears a PASID down both when it is unbound and when its address space
 * dies, and cannot do both at once. So put the death off, and return true for
 * the caller to mmput(), or else wait until every notifier has heard of it.
 */
static bool sdxi_sva_settle(struct sdxi_sva *sva)
{
	if (mmget_not_zero(sva->mm))
		return true;
	wait_for_completion(&sva->released);
	mmu_notifier_synchronize();
	return false;
}

/* Returns false, and does nothing, if the IOMMU layer would have work to do. */
static bool sdxi_sva_detach_quickly(struct sdxi_sva *sva)
{
	guard(mutex)(&sva->sdxi->sva_lock);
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

	guard(mutex)(&sdxi->unbind_lock);
	if (!sva->handle)
		return;
	iopf_queue_flush_dev(sdxi->dev);
	held = sdxi_sva_settle(sva);
	scoped_guard(mutex, &sdxi->sva_lock)
		sdxi_sva_detach(sva);
	if (held)
		mmput(sva->mm);
}

/* The PASID must be out of use. This may take as long as any page fault. */
void sdxi_sva_unbind(struct sdxi_sva *sva)
{
	if (!sdxi_sva_detach_quickly(sva))
		sdxi_sva_detach_last(sva);
	mmu_notifier_unregister(&sva->notifier, sva->mm);
	atomic_dec(&sdxi_bindings);
}

/* No binding may outlast the driver's hold on the function. */
void sdxi_sva_unbind_all(struct sdxi_dev *sdxi)
{
	struct sdxi_sva *sva, *next;

	sdxi_grant_shut_out(sdxi);

	/* All of them first, as a detach may take long. */
	scoped_guard(mutex, &sdxi->sva_lock)
		list_for_each_entry(sva, &sdxi->bindings, node)
			sva->end(sva);

	guard(mutex)(&sdxi->unbind_lock);
	guard(mutex)(&sdxi->sva_lock);
	list_for_each_entry_safe(sva, next, &sdxi->bindings, node) {
		bool held = sdxi_sva_settle(sva);

		sdxi_sva_detach(sva);
		if (held)
			mmput(sva->mm);
	}
}
