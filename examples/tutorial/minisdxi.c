// SPDX-License-Identifier: GPL-2.0-only
/*
 * The smallest useful SDXI driver: it starts one context and copies a buffer,
 * once by polling and once with an interrupt. docs/tutorial.md walks through it.
 */
#include <linux/bitfield.h>
#include <linux/completion.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <sdxi/desc.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#define RING_ENTRIES	SDXI_MIN_RING_ENTRIES
#define TIMEOUT_US	(5 * USEC_PER_SEC)
#define DATA_CXT	1
#define DATA_VECTOR	1

/* The order of the members gives each the alignment that it needs. */
struct context {
	struct sdxi_key_ent akeys[SDXI_KEY_ENTRIES(0)];
	struct sdxi_desc ring[RING_ENTRIES];
	struct sdxi_cxt_ctl ctl;
	struct sdxi_cst_blk block;
	struct sdxi_cxt_sts sts;
	__le64 write_index;
} __aligned(SDXI_PAGE_SIZE);

/* All that the function reads or writes. */
struct shared {
	struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
	struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
	struct context cxts[2];
	char src[64], dst[64];
};

struct mini {
	void __iomem *regs, *doorbells;
	struct shared *mem;
	dma_addr_t mem_dma;
	struct completion irq;
};

static u64 bus_addr(struct mini *m, const void *p)
{
	return m->mem_dma + (p - (void *)m->mem);
}

static void build_context(struct mini *m, int id)
{
	struct context *c = &m->mem->cxts[id];
	struct sdxi_cxt_l1_ent *l1 = &m->mem->l1[id];

	c->ctl.ds_ring_ptr = cpu_to_le64(bus_addr(m, c->ring) | SDXI_CXT_CTL_VL);
	c->ctl.ds_ring_sz = cpu_to_le32(RING_ENTRIES);
	c->ctl.cxt_sts_ptr = cpu_to_le64(bus_addr(m, &c->sts));
	c->ctl.write_index_ptr = cpu_to_le64(bus_addr(m, &c->write_index));
	c->akeys[0].flags = cpu_to_le16(SDXI_KEY_VL);

	l1->akey_ptr = cpu_to_le64(bus_addr(m, c->akeys));
	l1->opb_000_enb = cpu_to_le32(SDXI_OPB_INTR);
	l1->cxt_ctl_ptr = cpu_to_le64(bus_addr(m, &c->ctl) | SDXI_L1_VL);
}

static int change_state(struct mini *m, u64 request, u64 state)
{
	u64 sts0;

	writeq(request, m->regs + SDXI_MMIO_CTL0);
	return readq_poll_timeout(m->regs + SDXI_MMIO_STS0, sts0,
				  FIELD_GET(SDXI_STS0_FN_GSV, sts0) == state,
				  10, TIMEOUT_US);
}

static int activate(struct mini *m)
{
	u64 ctl2 = readq(m->regs + SDXI_MMIO_CTL2);

	m->mem->l2[0].lv01_ptr = cpu_to_le64(bus_addr(m, m->mem->l1) | SDXI_L2_VL);
	build_context(m, SDXI_ADMIN_CXT);
	build_context(m, DATA_CXT);
	/* No descriptor can start the admin context: this store does. */
	m->mem->cxts[SDXI_ADMIN_CXT].sts.state = SDXI_CXTV_RUN;

	writeq(ctl2 | FIELD_PREP(SDXI_CTL2_OPB_000_AVL, SDXI_OPB_INTR),
	       m->regs + SDXI_MMIO_CTL2);
	writeq(bus_addr(m, m->mem->l2), m->regs + SDXI_MMIO_CXT_L2);
	return change_state(m, SDXI_GSRV_ACTIVE, SDXI_GSV_ACTIVE);
}

/* The ring cannot fill up: we never have more than two descriptors in it. */
static void submit(struct mini *m, int id, const struct sdxi_desc *desc)
{
	u64 stride = FIELD_GET(SDXI_CAP0_DB_STRIDE, readq(m->regs + SDXI_MMIO_CAP0));
	struct context *c = &m->mem->cxts[id];
	u64 index = le64_to_cpu(c->write_index);
	struct sdxi_desc *slot = &c->ring[index % RING_ENTRIES];

	WRITE_ONCE(c->write_index, cpu_to_le64(index + 1));
	*slot = *desc;
	dma_wmb();	/* the body, before the valid bit */
	WRITE_ONCE(slot->opcode, desc->opcode | cpu_to_le32(SDXI_DSC_VL));
	writeq(index + 1, m->doorbells + id * SDXI_DOORBELL_BYTES(stride));
}

/* Submits a descriptor behind a fence, and polls for its completion. */
static int run(struct mini *m, int id, struct sdxi_desc *desc)
{
	struct sdxi_cst_blk *block = &m->mem->cxts[id].block;
	__le64 signal;
	int err;

	*block = (struct sdxi_cst_blk){ .signal = cpu_to_le64(1) };
	sdxi_desc_set_csb(desc, bus_addr(m, block));
	sdxi_desc_set_flags(desc, SDXI_DSC_FE);
	submit(m, id, desc);

	err = read_poll_timeout(READ_ONCE, signal, !signal, 10, TIMEOUT_US, false,
				block->signal);
	dma_rmb();	/* the signal, before the error flag and the data */
	return err ?: le32_to_cpu(block->flags) & SDXI_CST_ER ? -EIO : 0;
}

/* An admin operation on the data context, and on its AKey 0 if on any. */
static int admin(struct mini *m, enum sdxi_op op, u32 param)
{
	struct sdxi_desc desc;

	sdxi_prep_admin(&desc, op, param, DATA_CXT, DATA_CXT);
	return run(m, SDXI_ADMIN_CXT, &desc);
}

static void prep_copy(struct mini *m, struct sdxi_desc *desc, const char *text)
{
	strscpy(m->mem->src, text);
	sdxi_prep_copy(desc, 0, bus_addr(m, m->mem->dst),
		       0, bus_addr(m, m->mem->src), sizeof(m->mem->src));
}

static int copy_polled(struct mini *m)
{
	struct sdxi_desc desc;

	prep_copy(m, &desc, "hello by polling");
	return run(m, DATA_CXT, &desc);
}

static irqreturn_t handle_irq(int irq, void *m)
{
	complete(&((struct mini *)m)->irq);
	return IRQ_HANDLED;
}

static int copy_with_interrupt(struct mini *m)
{
	struct sdxi_key_ent *akey = &m->mem->cxts[DATA_CXT].akeys[0];
	struct sdxi_desc desc;
	int err = 0;

	/* The function has used this key, and may have cached it. */
	akey->flags |= cpu_to_le16(SDXI_KEY_IV |
				   FIELD_PREP(SDXI_KEY_INTR_NUM, DATA_VECTOR));
	err = err ?: admin(m, SDXI_OP_AKEY_UPD, 0);
	err = err ?: admin(m, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
	if (err)
		return err;

	prep_copy(m, &desc, "hello by interrupt");
	submit(m, DATA_CXT, &desc);
	sdxi_prep_intr(&desc, 0);
	sdxi_desc_set_flags(&desc, SDXI_DSC_FE);
	submit(m, DATA_CXT, &desc);
	return wait_for_completion_timeout(&m->irq, usecs_to_jiffies(TIMEOUT_US)) ?
	       0 : -ETIMEDOUT;
}

/* Managed resources go in reverse order: this runs before the memory is freed. */
static void stop(void *m)
{
	WARN_ON(change_state(m, SDXI_GSRV_STOP_HD, SDXI_GSV_STOP));
}

static int mini_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct mini *m = devm_kzalloc(dev, sizeof(*m), GFP_KERNEL);
	int err = m ? pcim_enable_device(pdev) : -ENOMEM;

	if (err)
		return err;
	dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	pci_set_master(pdev);
	init_completion(&m->irq);
	m->regs = pcim_iomap(pdev, SDXI_BAR_MMIO, 0);
	m->doorbells = pcim_iomap(pdev, SDXI_BAR_DOORBELL, 0);
	m->mem = dmam_alloc_coherent(dev, sizeof(*m->mem), &m->mem_dma, GFP_KERNEL);
	if (!m->regs || !m->doorbells || !m->mem)
		return -ENOMEM;

	err = pci_alloc_irq_vectors(pdev, DATA_VECTOR + 1, DATA_VECTOR + 1,
				    PCI_IRQ_MSIX);
	if (err < 0)
		return err;
	err = devm_request_irq(dev, pci_irq_vector(pdev, DATA_VECTOR), handle_irq, 0,
			       KBUILD_MODNAME, m);
	err = err ?: devm_add_action_or_reset(dev, stop, m);
	err = err ?: activate(m);
	err = err ?: admin(m, SDXI_OP_CXT_START_NM, 0);
	err = err ?: copy_polled(m);
	if (err)
		return dev_err_probe(dev, err, "the polled copy failed\n");
	dev_info(dev, "copied: %s\n", m->mem->dst);

	err = copy_with_interrupt(m);
	if (err)
		return dev_err_probe(dev, err, "the second copy failed\n");
	dev_info(dev, "copied: %s\n", m->mem->dst);
	return 0;
}

static const struct pci_device_id mini_ids[] = {
	{ PCI_DEVICE_CLASS(SDXI_PCI_CLASS, 0xffffff) },
	{ }
};

static struct pci_driver mini_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mini_ids,
	.probe = mini_probe,
};
module_pci_driver(mini_driver);

MODULE_DESCRIPTION("Minimal SDXI driver from the tutorial");
MODULE_LICENSE("GPL");
