// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver that makes the mistake that its parameter names, for
 * test_diagnosis.py. The test finds each guilty line by its comment.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <sdxi/regs.h>

#define RESERVED_BIT BIT_ULL(40)

static char *mistake = "";
module_param(mistake, charp, 0444);

static DECLARE_COMPLETION(never);
static int *nowhere;

/* The compiler gives this function no frame. */
static noinline void set_reserved_bit(void __iomem *regs)
{
	writeq(RESERVED_BIT, regs + SDXI_MMIO_ERR_CTL); /* leaf */
}

/* The write tells the test that both tasks are stuck. */
static int spin(void *regs)
{
	while (!swait_active(&never.wait))
		msleep(20);
	local_irq_disable();
	writeq(SDXI_GSRV_ACTIVE, (void __iomem __force *)regs + SDXI_MMIO_CTL0); /* activate */
	while (!READ_ONCE(never.done))
		cpu_relax();
	return 0;
}

static void hang(void __iomem *regs)
{
	kthread_run(spin, (void __force *)regs, "spinner");
	wait_for_completion(&never); /* wait */
}

static void crash(void)
{
	for (int i = 0; i < 5; i++)
		WARN(1, "planted"); /* warn */
	*READ_ONCE(nowhere) = 1; /* oops */
}

static int careless_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	void __iomem *regs;

	if (!strcmp(mistake, "refuse"))
		return dev_err_probe(&pdev->dev, -EIO, "not today\n");
	if (!strcmp(mistake, "ignore") || pcim_enable_device(pdev))
		return -ENODEV;
	regs = pcim_iomap(pdev, SDXI_BAR_MMIO, 0);
	pci_set_drvdata(pdev, (void __force *)regs);
	if (!strcmp(mistake, "hang"))
		hang(regs);
	if (!strcmp(mistake, "crash"))
		crash();
	for (int i = 0; i < 3; i++)
		set_reserved_bit(regs); /* caller */
	return 0;
}

static void careless_remove(struct pci_dev *pdev)
{
	void __iomem *regs = (void __iomem __force *)pci_get_drvdata(pdev);

	iowrite32(BIT(20), regs + SDXI_MMIO_ERR_CTL); /* remove */
}

static const struct pci_device_id careless_ids[] = {
	{ PCI_DEVICE_CLASS(SDXI_PCI_CLASS, 0xffffff) },
	{ }
};

static struct pci_driver careless_driver = {
	.name = KBUILD_MODNAME,
	.id_table = careless_ids,
	.probe = careless_probe,
	.remove = careless_remove,
};
module_pci_driver(careless_driver);

MODULE_DESCRIPTION("Test");
MODULE_LICENSE("GPL");
