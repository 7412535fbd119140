// SPDX-License-Identifier: GPL-2.0-only
/*
 * A reason says in words why a process got no context, or why its context died. The IOMMU
 * layer refuses without saying why, so the driver repeats its checks.
 */
#include <linux/cpufeature.h>
#include <linux/delay.h>
#include <linux/iommu.h>
#include <linux/pci-ats.h>

#include "user.h"

/* A log entry may lag this far behind the CXT_STS that shows its error. */
#define SDXI_LOG_LAG_MS 200

/* Fills in @reason, and returns @err for the caller to pass on. */
int sdxi_explain(struct sdxi_reason *reason, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(reason->text, sizeof(reason->text), format, args);
	va_end(args);
	return err;
}

#if defined(CONFIG_IOMMU_SVA) && defined(CONFIG_PCI_PASID) && defined(CONFIG_PCI_PRI)

static const char *sdxi_iommu_name(struct sdxi_dev *sdxi)
{
	struct device *node = sdxi->dev->iommu->iommu_dev->dev;

	return node ? dev_name(node) : "of the function";
}

static bool sdxi_iommu_is_vtd(struct sdxi_dev *sdxi)
{
	return strstarts(sdxi_iommu_name(sdxi), "dmar");
}

static bool sdxi_iommu_is_amd(struct sdxi_dev *sdxi)
{
	return strstarts(sdxi_iommu_name(sdxi), "ivhd");
}

static bool sdxi_has_five_level_paging(void)
{
#ifdef CONFIG_X86
	return cpu_feature_enabled(X86_FEATURE_LA57);
#else
	return false;
#endif
}

/* Returns whether @pdev could route a request to a peer, where no IOMMU sees its PASID. */
static bool sdxi_lacks_acs(struct pci_dev *pdev)
{
	u16 needed = PCI_ACS_RR | PCI_ACS_UF, cap, ctrl;
	int type = pci_pcie_type(pdev);

	if (type != PCI_EXP_TYPE_ROOT_PORT && type != PCI_EXP_TYPE_DOWNSTREAM &&
	    !pdev->multifunction)
		return false;
	if (!pdev->acs_cap)
		return true;
	pci_read_config_word(pdev, pdev->acs_cap + PCI_ACS_CAP, &cap);
	pci_read_config_word(pdev, pdev->acs_cap + PCI_ACS_CTRL, &ctrl);
	return needed & cap & ~ctrl;
}

static bool sdxi_lacks_tlp_prefixes(struct pci_dev *pdev)
{
	u32 devcap2;

	pcie_capability_read_dword(pdev, PCI_EXP_DEVCAP2, &devcap2);
	return !(devcap2 & PCI_EXP_DEVCAP2_EE_PREFIX);
}

/* Looks for what made pci_enable_pasid() fail, from the function up to its root port. */
static int sdxi_explain_no_pasid(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	struct pci_dev *pdev;

	for (pdev = pci_physfn(sdxi->pdev); pdev; pdev = pci_upstream_bridge(pdev)) {
		if (!pci_is_pcie(pdev))
			return sdxi_explain(reason, -ENODEV,
					    "PASIDs cannot pass %s, which is not PCI Express",
					    pci_name(pdev));
		if (sdxi_lacks_acs(pdev))
			return sdxi_explain(reason, -ENODEV,
					    "Linux enables no PASID without ACS, which is missing or off in the %s %s",
					    pci_is_bridge(pdev) ? "port" : "multifunction device",
					    pci_name(pdev));
		if (sdxi_lacks_tlp_prefixes(pdev))
			return sdxi_explain(reason, -ENODEV,
					    "PASIDs cannot pass %s, which lacks end-to-end TLP prefixes",
					    pci_name(pdev));
	}
	return sdxi_explain(reason, -ENODEV, "the IOMMU %s has not enabled PASID%s",
			    sdxi_iommu_name(sdxi),
			    sdxi_iommu_is_amd(sdxi) ?
			    " (AMD-Vi needs iommu=pt or amd_iommu=pgtbl_v2)" : "");
}

/* Returns -ENODEV if a bind would fail, or would give a binding without page faults. */
int sdxi_check_sva(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	struct pci_dev *pdev = sdxi->pdev, *pf = pci_physfn(pdev);

	if (!device_iommu_mapped(sdxi->dev) || !sdxi->dev->iommu)
		return sdxi_explain(reason, -ENODEV, "there is no IOMMU, or it is turned off");
	if (!pf->pasid_cap)
		return sdxi_explain(reason, -ENODEV, "the function has no PASID capability");
	if (!pci_find_ext_capability(pf, PCI_EXT_CAP_ID_PASID))
		return sdxi_explain(reason, -ENODEV,
				    "PCIe extended configuration space is out of reach, as some firmware leaves it after S3");
	/* PASID 0 stands for DMA that has none. */
	if (sdxi->dev->iommu->iommu_dev->max_pasids <= 1)
		return sdxi_explain(reason, -ENODEV, "the IOMMU %s does not support PASIDs%s",
				    sdxi_iommu_name(sdxi),
				    sdxi_iommu_is_vtd(sdxi) ? " (VT-d needs scalable mode)" : "");
	if (!pf->pasid_enabled)
		return sdxi_explain_no_pasid(sdxi, reason);
	if (!pci_ats_supported(pdev))
		return sdxi_explain(reason, -ENODEV,
				    "the function has no ATS capability, is untrusted, or pci=noats is set");
	if (!pdev->ats_enabled)
		return sdxi_explain(reason, -ENODEV, "the IOMMU %s has not enabled ATS",
				    sdxi_iommu_name(sdxi));
	if (!pf->pri_cap)
		return sdxi_explain(reason, -ENODEV, "the function has no PRI capability");
	if (!pf->pri_enabled)
		return sdxi_explain(reason, -ENODEV,
				    "the IOMMU %s has not enabled page requests (PRI)",
				    sdxi_iommu_name(sdxi));
	return 0;
}

/* Explains an error of iommu_sva_bind_device(), and returns it. */
int sdxi_explain_bind_error(struct sdxi_dev *sdxi, int err, struct sdxi_reason *reason)
{
	switch (err) {
	case -EINTR:
	case -ENOMEM:
		return err;
	case -ENOSPC:
		return sdxi_explain(reason, err,
				    "no PASID is free: the function has %u, and Linux leaves a process its own until it exits or execs",
				    sdxi->dev->iommu->max_pasids);
	case -EOVERFLOW:
		return sdxi_explain(reason, err,
				    "the process has a PASID that is too wide for this function");
	case -EBUSY:
		return sdxi_explain(reason, err,
				    "the process uses tagged pointers, which the IOMMU cannot translate");
	}
	if (err == -ENODEV && sdxi_iommu_is_vtd(sdxi) && sdxi_has_five_level_paging())
		return sdxi_explain(reason, err,
				    "the kernel uses five-level paging, with which the IOMMU %s cannot share page tables (boot with no5lvl)",
				    sdxi_iommu_name(sdxi));
	if (err == -ENODEV || err == -EOPNOTSUPP)
		return sdxi_explain(reason, err,
				    "this kernel offers no shared virtual addressing on the IOMMU %s",
				    sdxi_iommu_name(sdxi));
	return sdxi_explain(reason, err, "the IOMMU %s cannot share the address space: %pe",
			    sdxi_iommu_name(sdxi), ERR_PTR(err));
}

#else

int sdxi_check_sva(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	return sdxi_explain(reason, -ENODEV,
			    "the kernel lacks CONFIG_IOMMU_SVA, CONFIG_PCI_PASID or CONFIG_PCI_PRI");
}

int sdxi_explain_bind_error(struct sdxi_dev *sdxi, int err, struct sdxi_reason *reason)
{
	return err;
}

#endif

int sdxi_explain_no_vector(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	return sdxi_explain(reason, -ENOSPC,
			    "no interrupt vector is free: the function has %u, one of them for errors, and the CPUs may have fewer",
			    sdxi->vectors);
}

/* Keeps the reason of a call, which may be empty, for SDXI_GET_REASON on the device fd. */
void sdxi_keep_reason(struct sdxi_call *call)
{
	guard(spinlock)(&call->file->reason_lock);
	call->file->reason = call->reason;
}

/*
 * Settles the reason of a call that has ended, and logs why the process did not get what
 * it @wanted, unless its own arguments were at fault.
 */
void sdxi_log_reason(struct sdxi_call *call, int err, const char *wanted)
{
	struct sdxi_reason *reason = &call->reason;

	if (!err || err == -EINTR || err == -ERESTARTSYS)
		reason->text[0] = '\0';
	else if (!reason->text[0] && err == -ENOMEM)
		sdxi_explain(reason, err, "the kernel is out of memory");

	if (reason->text[0] && !call->bad_arguments)
		dev_warn_ratelimited(call->sdxi->dev, "no %s for pid %d: %s\n", wanted,
				     task_tgid_nr(current), reason->text);
}

static void sdxi_explain_device(struct sdxi_call *call)
{
	struct sdxi_dev *sdxi = call->sdxi;

	guard(mutex)(&sdxi->lock);
	if (sdxi->state == SDXI_GONE) {
		strscpy(call->reason.text, sdxi->gone_reason);
		return;
	}
	scoped_guard(spinlock, &call->file->reason_lock)
		call->reason = call->file->reason;
	if (!call->reason.text[0] && sdxi->state == SDXI_ACTIVE)
		sdxi_check_sva(sdxi, &call->reason);
}

/* The program may have seen the error in memory before the driver has read the log. */
static void sdxi_explain_context(struct sdxi_call *call)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), SDXI_LOG_LAG_MS);
	struct sdxi_ucxt *ucxt = call->ucxt;
	bool late;

	do {
		late = ktime_after(ktime_get(), deadline);
		scoped_guard(mutex, &call->sdxi->lock) {
			sdxi_error_check(call->sdxi);
			strscpy(call->reason.text, ucxt->cxt.reason);
		}
		if (call->reason.text[0] || !READ_ONCE(ucxt->cxt.running) ||
		    sdxi_status_read(&ucxt->status) != SDXI_CXTV_ERR_FN)
			return;
		fsleep(USEC_PER_MSEC);
	} while (!late);
	sdxi_explain(&call->reason, 0, "CXT_STS shows an error for which the log has no entry");
}

int sdxi_get_reason(struct sdxi_call *call)
{
	if (call->ucxt)
		sdxi_explain_context(call);
	else
		sdxi_explain_device(call);
	strscpy_pad(call->args.reason.text, call->reason.text);
	return 0;
}
