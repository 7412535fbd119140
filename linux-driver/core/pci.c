// SPDX-License-Identifier: GPL-2.0-only
/* The PCI driver binds by class code alone. This file also starts and ends the core. */
#include <linux/dma-mapping.h>
#include <linux/module.h>

#include "sdxi.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static int sdxi_set_timeout(const char *val, const struct kernel_param *kp)
{
	return param_set_uint_minmax(val, kp, 100, 600 * MSEC_PER_SEC);
}

static const struct kernel_param_ops sdxi_timeout_ops = {
	.set = sdxi_set_timeout,
	.get = param_get_uint,
};

unsigned int sdxi_timeout_ms = 5000;
module_param_cb(timeout_ms, &sdxi_timeout_ops, &sdxi_timeout_ms, 0644);
MODULE_PARM_DESC(timeout_ms,
		 "Limit on an admin operation or a state change, 100 to 600000 (default: 5000)");

struct workqueue_struct *sdxi_wq;
struct workqueue_struct *sdxi_release_wq;

static int sdxi_map_bars(struct sdxi_dev *sdxi)
{
	struct pci_dev *pdev = sdxi->pdev;

	if (pci_resource_len(pdev, SDXI_BAR_MMIO) <= SDXI_MMIO_ERR_RD)
		return dev_err_probe(sdxi->dev, -ENODEV, "BAR0 is too small\n");

	sdxi->regs = pcim_iomap_region(pdev, SDXI_BAR_MMIO, KBUILD_MODNAME);
	if (IS_ERR(sdxi->regs))
		return dev_err_probe(sdxi->dev, PTR_ERR(sdxi->regs), "cannot map BAR0\n");

	sdxi->doorbells = pcim_iomap_region(pdev, SDXI_BAR_DOORBELL, KBUILD_MODNAME);
	if (IS_ERR(sdxi->doorbells))
		return dev_err_probe(sdxi->dev, PTR_ERR(sdxi->doorbells), "cannot map BAR2\n");
	return 0;
}

/* A VF has no AtomicOp Requester Enable bit of its own: its PF's bit applies to it. */
static bool sdxi_enable_atomic_ops(struct pci_dev *pdev)
{
	u16 devctl2;

	if (!pdev->is_virtfn)
		return !pci_enable_atomic_ops_to_root(pdev, PCI_EXP_DEVCAP2_ATOMIC_COMP32 |
							    PCI_EXP_DEVCAP2_ATOMIC_COMP64);
	return !pcie_capability_read_word(pci_physfn(pdev), PCI_EXP_DEVCTL2, &devctl2) &&
	       devctl2 & PCI_EXP_DEVCTL2_ATOMIC_REQ;
}

static int sdxi_read_caps(struct sdxi_dev *sdxi)
{
	u64 doorbells;

	sdxi->cap0 = sdxi_read(sdxi, SDXI_MMIO_CAP0);
	sdxi->cap1 = sdxi_read(sdxi, SDXI_MMIO_CAP1);
	sdxi->version = sdxi_read(sdxi, SDXI_MMIO_VERSION);
	if (FIELD_GET(SDXI_VERSION_MAJOR, sdxi->version) != 1)
		return dev_err_probe(sdxi->dev, -ENODEV, "unknown version %#llx\n",
				     sdxi->version);
	if (!(sdxi->cap1 & SDXI_CAP1_MMIO64))
		return dev_err_probe(sdxi->dev, -ENODEV, "no 64-bit register access\n");
	if (sdxi_has_mailbox(sdxi) &&
	    pci_resource_len(sdxi->pdev, SDXI_BAR_MMIO) <= SDXI_MMIO_MB_CTL)
		return dev_err_probe(sdxi->dev, -ENODEV, "BAR0 is too small for a mailbox\n");

	doorbells = pci_resource_len(sdxi->pdev, SDXI_BAR_DOORBELL) / sdxi_doorbell_stride(sdxi);
	if (!doorbells)
		return dev_err_probe(sdxi->dev, -ENODEV, "BAR2 is too small\n");
	sdxi->max_cxt = min(FIELD_GET(SDXI_CAP1_MAX_CXT, sdxi->cap1), doorbells - 1);

	sdxi->op_groups = SDXI_OPB_INTR;
	if (sdxi_enable_atomic_ops(sdxi->pdev))
		sdxi->op_groups |= SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC;
	else if (FIELD_GET(SDXI_CAP0_CS_CAP, sdxi->cap0) == SDXI_CS_CAP_ATOMIC)
		return dev_err_probe(sdxi->dev, -ENODEV, "completion needs PCIe AtomicOps\n");
	sdxi->op_groups &= FIELD_GET(SDXI_CAP1_OPB_000_CAP, sdxi->cap1);
	return 0;
}

static int sdxi_enable_pci(struct sdxi_dev *sdxi)
{
	struct pci_dev *pdev = sdxi->pdev;
	int ret;

	/* A VF must go to sleep before its PF, and wake after it. */
	if (pdev->is_virtfn &&
	    !device_link_add(sdxi->dev, &pci_physfn(pdev)->dev, DL_FLAG_AUTOREMOVE_CONSUMER))
		return -ENOMEM;

	/* Whoever had the function last may have left it running. */
	pci_clear_master(pdev);
	ret = pcim_enable_device(pdev);
	if (ret)
		return dev_err_probe(sdxi->dev, ret, "cannot enable the function\n");

	dma_set_mask_and_coherent(sdxi->dev, DMA_BIT_MASK(64));
	dma_set_max_seg_size(sdxi->dev, UINT_MAX);

	ret = sdxi_map_bars(sdxi);
	if (ret)
		return ret;
	ret = sdxi_read_caps(sdxi);
	if (ret)
		return ret;
	ret = sdxi_enable_page_faults(sdxi->dev);
	if (ret)
		return ret;

	/* Each context can use a vector, except that the admin context's goes to errors. */
	ret = pci_alloc_irq_vectors(pdev, 1, min(sdxi->max_cxt + 1, SDXI_MAX_VECTORS),
				    PCI_IRQ_MSIX | PCI_IRQ_MSI);
	if (ret < 0)
		return dev_err_probe(sdxi->dev, ret, "cannot allocate interrupts\n");
	sdxi->vectors = ret;
	return sdxi_save_config(sdxi);
}

static int sdxi_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct sdxi_dev *sdxi = sdxi_alloc(pdev);
	int err;

	if (IS_ERR(sdxi))
		return PTR_ERR(sdxi);
	pci_set_drvdata(pdev, sdxi);

	err = sdxi_enable_pci(sdxi);
	if (err)
		return err;
	err = sdxi_function_init(sdxi);
	if (err)
		return err;

	sdxi_fn_group_join(sdxi);
	err = sdxi_interfaces_add(sdxi);
	if (err)
		goto stop;
	err = device_add(&sdxi->node);
	if (err)
		goto remove_interfaces;

	sdxi_debugfs_add(sdxi);
	dev_info(sdxi->dev, "%s: sfunc %llu, group %u, %u contexts, %u vectors\n",
		 dev_name(&sdxi->node), FIELD_GET(SDXI_CAP0_SFUNC, sdxi->cap0),
		 sdxi_fn_group_label(sdxi), sdxi->max_cxt + 1, sdxi->vectors);
	return 0;

remove_interfaces:
	sdxi_interfaces_remove(sdxi);
stop:
	sdxi_fn_group_leave(sdxi);
	sdxi_function_exit(sdxi);
	sdxi_interfaces_stopped(sdxi);
	return err;
}

/* Removal waits for no client. What a client holds stays valid, and answers with errors. */
static void sdxi_remove(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);

	sdxi_qos_vfs_changing(sdxi);
	pci_disable_sriov(pdev);
	sdxi_function_refuse_waiting(sdxi, true);
	sdxi_debugfs_remove(sdxi);
	device_del(&sdxi->node);
	sdxi_interfaces_remove(sdxi);
	sdxi_fn_group_leave(sdxi);
	sdxi_function_exit(sdxi);
	sdxi_interfaces_stopped(sdxi);
}

static int sdxi_sriov_configure(struct pci_dev *pdev, int vfs)
{
	struct sdxi_dev *sdxi = pci_get_drvdata(pdev);
	int err = 0;

	if (pci_vfs_assigned(pdev))
		return -EPERM;
	sdxi_qos_vfs_changing(sdxi);
	if (vfs)
		err = pci_enable_sriov(pdev, vfs);
	else
		pci_disable_sriov(pdev);
	sdxi_qos_vfs_changed(sdxi);
	return err ?: vfs;
}

static void sdxi_shutdown(struct pci_dev *pdev)
{
	sdxi_function_shutdown(pci_get_drvdata(pdev), "the system is shutting down");
}

static int sdxi_suspend(struct device *dev)
{
	struct sdxi_dev *sdxi = dev_get_drvdata(dev);

	sdxi_function_refuse_waiting(sdxi, true);
	sdxi_function_suspend(sdxi);
	return 0;
}

static int sdxi_resume(struct device *dev)
{
	struct sdxi_dev *sdxi = dev_get_drvdata(dev);

	sdxi_function_resume(sdxi);
	sdxi_function_refuse_waiting(sdxi, false);
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(sdxi_pm_ops, sdxi_suspend, sdxi_resume);

static const struct pci_device_id sdxi_ids[] = {
	{ PCI_DEVICE_CLASS(SDXI_PCI_CLASS, 0xffffff) },
	{ }
};
MODULE_DEVICE_TABLE(pci, sdxi_ids);

static struct pci_driver sdxi_driver = {
	.name = KBUILD_MODNAME,
	.id_table = sdxi_ids,
	.probe = sdxi_probe,
	.remove = sdxi_remove,
	.shutdown = sdxi_shutdown,
	.sriov_configure = sdxi_sriov_configure,
	.driver.pm = pm_sleep_ptr(&sdxi_pm_ops),
	.err_handler = &sdxi_error_handlers,
};

int sdxi_core_init(const struct sdxi_interface * const *interfaces)
{
	int err = sdxi_interfaces_load(interfaces);

	if (err)
		return err;
	err = class_register(&sdxi_class);
	if (err)
		goto unload_interfaces;

	err = -ENOMEM;
	sdxi_wq = alloc_workqueue("sdxi", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!sdxi_wq)
		goto unregister_class;
	sdxi_release_wq = alloc_workqueue("sdxi-release", WQ_UNBOUND, 0);
	if (!sdxi_release_wq)
		goto destroy_wq;

	sdxi_debugfs_module_init();
	err = pci_register_driver(&sdxi_driver);
	if (!err)
		return 0;

	sdxi_debugfs_module_exit();
	destroy_workqueue(sdxi_release_wq);
destroy_wq:
	destroy_workqueue(sdxi_wq);
unregister_class:
	class_unregister(&sdxi_class);
unload_interfaces:
	sdxi_interfaces_unload();
	return err;
}

void sdxi_core_exit(void)
{
	pci_unregister_driver(&sdxi_driver);
	sdxi_debugfs_module_exit();
	destroy_workqueue(sdxi_release_wq);
	destroy_workqueue(sdxi_wq);
	class_unregister(&sdxi_class);
	sdxi_interfaces_unload();
}
