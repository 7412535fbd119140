// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file handles PCI resets and PCIe errors. The state of the contexts is in memory, so
 * they outlast a reset that is announced, as they do system sleep. An uncorrectable error
 * means that a transaction was lost, and nothing says whose: it fails all the work that
 * is under way.
 */
#include <linux/slab.h>

#include "sdxi.h"

static void sdxi_free_config(void *pci_state)
{
	kfree(pci_state);
}

/* An error gives no chance to save configuration space, so the probe does it. */
int sdxi_save_config(struct sdxi_dev *sdxi)
{
	int err = pci_save_state(sdxi->pdev);

	if (err)
		return err;
	sdxi->pci_state = pci_store_saved_state(sdxi->pdev);
	if (!sdxi->pci_state)
		return -ENOMEM;
	return devm_add_action_or_reset(sdxi->dev, sdxi_free_config, sdxi->pci_state);
}

/* Restoring leaves bus mastering off. For a PF, it also enables the VFs again. */
static void sdxi_restore_config(struct sdxi_dev *sdxi)
{
	pci_load_saved_state(sdxi->pdev, sdxi->pci_state);
	pci_restore_state(sdxi->pdev);
}

/* A PF's reset takes its VFs with it, and the PCI core looks after the PF alone. */
static void sdxi_suspend_vfs(struct sdxi_dev *sdxi)
{
	if (sdxi->pdev->is_physfn)
		sdxi_visit_vfs(sdxi, sdxi_function_suspend);
}

static void sdxi_resume_vf(struct sdxi_dev *vf)
{
	/* A VF that was bound during the reset has not been suspended. */
	if (!READ_ONCE(vf->suspends))
		return;
	sdxi_restore_config(vf);
	sdxi_function_resume(vf);
}

static void sdxi_resume_vfs(struct sdxi_dev *sdxi)
{
	if (sdxi->pdev->is_physfn)
		sdxi_visit_vfs(sdxi, sdxi_resume_vf);
}

/* Resets a function that would not stop. Its VFs carry on afterwards. */
int sdxi_reset_function(struct sdxi_dev *sdxi)
{
	int err;

	sdxi_suspend_vfs(sdxi);
	sdxi_interfaces_reset_prepare(sdxi);
	err = pcie_reset_flr(sdxi->pdev, PCI_RESET_DO_RESET);
	sdxi_restore_config(sdxi);
	sdxi_interfaces_reset_done(sdxi);
	sdxi_resume_vfs(sdxi);
	return err;
}

static void sdxi_reset_prepare(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);

	sdxi_suspend_vfs(sdxi);
	sdxi_function_suspend(sdxi);
	sdxi_interfaces_reset_prepare(sdxi);
}

static void sdxi_reset_done(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);

	sdxi_interfaces_reset_done(sdxi);
	sdxi_function_resume(sdxi);
	sdxi_resume_vfs(sdxi);
}

/* Linux resets the link after a fatal error or, where there is no link, the function. */
static bool sdxi_has_link(struct sdxi_dev *sdxi)
{
	return pci_pcie_type(sdxi->pdev) != PCI_EXP_TYPE_RC_END;
}

static void sdxi_freeze(struct sdxi_dev *sdxi, const char *why)
{
	if (sdxi->link_frozen)
		return;
	sdxi->link_frozen = true;
	sdxi_function_cut_off(sdxi, why);
	if (!sdxi_has_link(sdxi))
		sdxi_interfaces_reset_prepare(sdxi);
}

static void sdxi_thaw(struct sdxi_dev *sdxi)
{
	if (!sdxi->link_frozen)
		return;
	sdxi->link_frozen = false;
	if (!sdxi_has_link(sdxi))
		sdxi_interfaces_reset_done(sdxi);
	sdxi_function_resume(sdxi);
}

/* Linux calls each of the following for every function below the port, VFs included. */
static pci_ers_result_t sdxi_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);

	if (state == pci_channel_io_normal) {
		guard(mutex)(&sdxi->lock);
		if (sdxi->state == SDXI_ACTIVE)
			sdxi_function_halt(sdxi, "uncorrectable PCIe error");
		return PCI_ERS_RESULT_CAN_RECOVER;
	}
	if (state == pci_channel_io_frozen) {
		sdxi_freeze(sdxi, "fatal PCIe error");
		return PCI_ERS_RESULT_NEED_RESET;
	}

	/* Linux also gives up on a link that works, if a device on it has no driver. */
	if (sdxi->link_frozen || pci_channel_offline(pdev)) {
		dev_err(sdxi->dev, "out of service: the PCIe link did not recover\n");
		sdxi_function_shutdown(sdxi, "the PCIe link did not recover from an error");
		sdxi_thaw(sdxi);
	}
	return PCI_ERS_RESULT_DISCONNECT;
}

static pci_ers_result_t sdxi_slot_reset(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);

	/* Another driver can ask for a reset after an error that was not fatal. */
	sdxi_freeze(sdxi, "PCIe link reset");
	sdxi_restore_config(sdxi);
	return PCI_ERS_RESULT_RECOVERED;
}

static void sdxi_error_resume(struct pci_dev *pdev)
{
	sdxi_thaw(pci_get_drvdata(pdev));
}

const struct pci_error_handlers sdxi_error_handlers = {
	.error_detected = sdxi_error_detected,
	.slot_reset = sdxi_slot_reset,
	.resume = sdxi_error_resume,
	.reset_prepare = sdxi_reset_prepare,
	.reset_done = sdxi_reset_done,
};
