// SPDX-License-Identifier: GPL-2.0-only
/* This file plays a last owner that left the function running, as a crashed kernel does. */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include <sdxi/desc.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#include "client.h"
#include "function.h"

#define KEYS 256

/* This is all that the function is left pointing at. */
struct leftovers {
	struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
	struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
	struct sdxi_key_ent akeys[KEYS], rkeys[KEYS];
	struct sdxi_errlog_ent log[SDXI_ERRLOG_ENTRIES(0)];
	struct sdxi_desc ring[SDXI_MIN_RING_ENTRIES];
	struct sdxi_cxt_ctl ctl;
	struct sdxi_cst_blk block;
	struct sdxi_cxt_sts sts;
	__le64 write_index;
};

#define AT(member) (dma + offsetof(struct leftovers, member))

static struct pci_dev *pdev;
static struct leftovers *memory, *as_left;
static dma_addr_t dma;

/* The admin context is running, and has one descriptor to do. */
static void fill_in_tables(void)
{
	struct sdxi_desc *desc = memory->ring;

	memory->l2[0].lv01_ptr = cpu_to_le64(AT(l1) | SDXI_L2_VL);
	memory->l1[0].cxt_ctl_ptr = cpu_to_le64(AT(ctl) | SDXI_L1_VL);
	memory->l1[0].akey_ptr = cpu_to_le64(AT(akeys));
	memory->ctl.ds_ring_ptr = cpu_to_le64(AT(ring) | SDXI_CXT_CTL_VL);
	memory->ctl.ds_ring_sz = cpu_to_le32(ARRAY_SIZE(memory->ring));
	memory->ctl.cxt_sts_ptr = cpu_to_le64(AT(sts));
	memory->ctl.write_index_ptr = cpu_to_le64(AT(write_index));
	memory->sts.state = SDXI_CXTV_RUN;
	memory->block.signal = cpu_to_le64(1);
	sdxi_prep_admin(desc, SDXI_OP_SYNC, SDXI_SYNC_CXT, 0, 0);
	sdxi_desc_set_csb(desc, AT(block));
	sdxi_desc_set_flags(desc, SDXI_DSC_VL | SDXI_DSC_FE | SDXI_DSC_CSR);
	memory->write_index = cpu_to_le64(1);
}

static bool start_function(void __iomem *regs, void __iomem *doorbell)
{
	struct patience patience = {};
	u16 command;

	/* Linux's own count of enables must not learn of this. */
	pci_read_config_word(pdev, PCI_COMMAND, &command);
	pci_write_config_word(pdev, PCI_COMMAND, command | PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	if (readq(regs + SDXI_MMIO_STS0) != SDXI_GSV_STOP)
		return false;
	writeq(0, regs + SDXI_MMIO_ERR_CFG);
	writeq(0, regs + SDXI_MMIO_RKEY);
	writeq(AT(l2), regs + SDXI_MMIO_CXT_L2);
	writeq(AT(rkeys) | SDXI_RKEY_EN, regs + SDXI_MMIO_RKEY);
	writeq(AT(log) | SDXI_ERR_CFG_EN, regs + SDXI_MMIO_ERR_CFG);
	writeq(SDXI_GSRV_ACTIVE, regs + SDXI_MMIO_CTL0);
	while (readq(regs + SDXI_MMIO_STS0) != SDXI_GSV_ACTIVE)
		if (!keep_waiting(&patience, 0, PATIENCE_S * HZ))
			return false;
	writeq(1, doorbell);
	while (READ_ONCE(memory->block.signal) || !READ_ONCE(memory->sts.read_index))
		if (!keep_waiting(&patience, 0, PATIENCE_S * HZ))
			return false;
	return true;
}

/* No driver may be bound. */
void leave_function_running(void)
{
	void __iomem *regs, *doorbell;

	if (pdev)
		return;
	pdev = function_get(0);
	if (!pdev)
		return;
	regs = pci_iomap(pdev, SDXI_BAR_MMIO, 0);
	doorbell = pci_iomap(pdev, SDXI_BAR_DOORBELL, PAGE_SIZE);
	memory = dma_alloc_coherent(&pdev->dev, sizeof(*memory), &dma, GFP_KERNEL);
	if (memory && regs && doorbell && !pdev->dev.driver) {
		fill_in_tables();
		if (start_function(regs, doorbell))
			as_left = kmemdup(memory, sizeof(*memory), GFP_KERNEL);
	}
	if (!as_left)
		unsupported("The function could not be started after the driver had left it.");
	if (doorbell)
		pci_iounmap(pdev, doorbell);
	if (regs)
		pci_iounmap(pdev, regs);
}

void inspect_leftovers(void)
{
	if (as_left && memcmp(memory, as_left, sizeof(*memory)))
		broken("last-owner", "The function wrote to its last owner's %s.",
		       memcmp(memory->log, as_left->log, sizeof(memory->log)) ? "error log" :
										"context");
	if (memory)
		dma_free_coherent(&pdev->dev, sizeof(*memory), memory, dma);
	kfree(as_left);
	pci_dev_put(pdev);
	memory = NULL;
	as_left = NULL;
	pdev = NULL;
}
