// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dmaengine driver for SDXI with one memcpy channel, built on virt-dma.
 *
 * As it comes, it passes dmatest and has bugs, on purpose. docs/tutorial-dma.md
 * finds them with scripts/check, and applies the patches in fixes/.
 */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <sdxi/desc.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#include "virt-dma.h"

#define RING_ENTRIES	SDXI_MIN_RING_ENTRIES
#define DATA_CXT	1
#define DATA_VECTOR	1
#define POLL_US		100
#define TIMEOUT_US	(2 * USEC_PER_SEC)

/* The order of the members gives each the alignment that it needs. */
struct context_memory {
	struct sdxi_key_ent akeys[SDXI_KEY_ENTRIES(0)];
	struct sdxi_desc ring[RING_ENTRIES];
	struct sdxi_cst_blk blocks[RING_ENTRIES];
	struct sdxi_cxt_ctl ctl;
	struct sdxi_cxt_sts sts;
	__le64 write_index;
};

struct context {
	unsigned int id;
	struct context_memory *mem;
	dma_addr_t dma;
	u64 next;			/* The next descriptor gets this index. */
};

struct tables {
	struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
	struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
};

struct transfer {
	struct virt_dma_desc vd;
	dma_addr_t dst, src;
	size_t len;
	bool in_ring, terminated;
	u64 index;			/* The descriptor has this index, if in_ring is set. */
};

struct minidma {
	struct dma_device dma;
	struct pci_dev *pdev;
	void __iomem *regs, *doorbells;
	u64 doorbell_stride;
	u8 max_buffer;

	/* This mutex protects the function's state, the tables and the admin context. */
	struct mutex lock;
	struct tables *tables;
	dma_addr_t tables_dma;
	struct context admin;

	/* vc.lock protects the rest. Issued transfers wait in vc.desc_issued for room. */
	struct virt_dma_chan vc;
	struct context data;
	struct list_head active;	/* These transfers wait no more, and end in order. */
	bool running;			/* The data context takes descriptors. */
	bool fence;			/* The next copy depends on the last one. */
};

#define to_minidma(c)	container_of(c, struct minidma, vc.chan)
#define to_transfer(v)	container_of(v, struct transfer, vd)

#define context_addr(c, member)	((c)->dma + offsetof(struct context_memory, member))
#define table_addr(m, member)	((m)->tables_dma + offsetof(struct tables, member))

/* Contexts and their rings */

/* Gives a stopped context an empty ring, and enters it in the level-1 table. */
static void build_context(struct minidma *m, struct context *c)
{
	struct sdxi_cxt_l1_ent *l1 = &m->tables->l1[c->id];
	struct context_memory *mem = c->mem;

	memset(mem, 0, sizeof(*mem));
	c->next = 0;
	mem->ctl.ds_ring_ptr = cpu_to_le64(context_addr(c, ring) | SDXI_CXT_CTL_VL);
	mem->ctl.ds_ring_sz = cpu_to_le32(RING_ENTRIES);
	mem->ctl.cxt_sts_ptr = cpu_to_le64(context_addr(c, sts));
	mem->ctl.write_index_ptr = cpu_to_le64(context_addr(c, write_index));
	mem->akeys[0].flags = cpu_to_le16(SDXI_KEY_VL | SDXI_KEY_IV |
					  FIELD_PREP(SDXI_KEY_INTR_NUM, DATA_VECTOR));

	l1->akey_ptr = cpu_to_le64(context_addr(c, akeys));
	l1->misc = cpu_to_le32(FIELD_PREP(SDXI_L1_MAX_BUFFER, m->max_buffer));
	l1->opb_000_enb = cpu_to_le32(SDXI_OPB_INTR);
	/* The function must see all of the above before the entry's valid bit. */
	dma_wmb();
	WRITE_ONCE(l1->cxt_ctl_ptr, cpu_to_le64(context_addr(c, ctl) | SDXI_L1_VL));
}

/* Puts a descriptor in the ring, which must have room. */
static void put(struct context *c, const struct sdxi_desc *desc)
{
	struct sdxi_desc *slot = &c->mem->ring[c->next++ % RING_ENTRIES];

	*slot = *desc;
	/* The function must see the body before the valid bit. */
	dma_wmb();
	WRITE_ONCE(slot->opcode, desc->opcode | cpu_to_le32(SDXI_DSC_VL));
}

/* Puts a descriptor in the ring with a completion block, and returns its index. */
static u64 put_with_block(struct context *c, struct sdxi_desc *desc)
{
	u64 index = c->next;
	unsigned int i = index % RING_ENTRIES;

	c->mem->blocks[i] = (struct sdxi_cst_blk){ .signal = cpu_to_le64(1) };
	sdxi_desc_set_csb(desc, context_addr(c, blocks[i]));
	sdxi_desc_set_flags(desc, SDXI_DSC_CSR);
	put(c, desc);
	return index;
}

static void ring_doorbell(struct minidma *m, struct context *c)
{
	/* The function must see the descriptors before Write_Index. */
	dma_wmb();
	WRITE_ONCE(c->mem->write_index, cpu_to_le64(c->next));
	writeq(c->next, m->doorbells + c->id * m->doorbell_stride);
}

/* Returns 0 if the descriptor has succeeded, -EIO if it has failed, or -EINPROGRESS. */
static int read_result(struct context *c, u64 index)
{
	struct sdxi_cst_blk *block = &c->mem->blocks[index % RING_ENTRIES];

	if (READ_ONCE(block->signal))
		return -EINPROGRESS;
	/* The signal must be read before the error flag and the data. */
	dma_rmb();
	return le32_to_cpu(block->flags) & SDXI_CST_ER ? -EIO : 0;
}

/* Transfers. Every function of this part needs vc.lock. */

static struct transfer *first_transfer(struct list_head *list)
{
	return list_first_entry_or_null(list, struct transfer, vd.node);
}

static void end_transfer(struct minidma *m, struct transfer *t, int err)
{
	if (err) {
		t->vd.tx_result.result = DMA_TRANS_ABORTED;
		t->vd.tx_result.residue = t->len;
	}
	dma_descriptor_unmap(&t->vd.tx);
	list_del(&t->vd.node);
	vchan_cookie_complete(&t->vd);
}

/* Copies finish in any order, but a cookie vouches for all before it. */
static void end_finished_transfers(struct minidma *m)
{
	struct transfer *t;

	while ((t = first_transfer(&m->active))) {
		int err = t->in_ring ? read_result(&m->data, t->index) : -ECANCELED;

		if (err == -EINPROGRESS)
			break;
		end_transfer(m, t, err);
	}
}

/* A slot is free once Read_Index has passed it and its result has been read. */
static unsigned int count_free_slots(struct minidma *m)
{
	u64 oldest = le64_to_cpu(READ_ONCE(m->data.mem->sts.read_index));
	struct transfer *t = first_transfer(&m->active);

	if (t && t->in_ring)
		oldest = min(oldest, t->index);
	return RING_ENTRIES - (m->data.next - oldest);
}

/* Puts waiting transfers in the ring, with one interrupt behind them all. */
static void start_transfers(struct minidma *m)
{
	unsigned int room = count_free_slots(m);
	struct sdxi_desc desc;
	struct transfer *t;

	if (room < 2 || list_empty(&m->vc.desc_issued))
		return;

	for (; room > 1 && (t = first_transfer(&m->vc.desc_issued)); room--) {
		sdxi_prep_copy(&desc, 0, t->dst, 0, t->src, t->len);
		if (m->fence)
			sdxi_desc_set_flags(&desc, SDXI_DSC_FE);
		m->fence = t->vd.tx.flags & DMA_PREP_FENCE;
		t->index = put_with_block(&m->data, &desc);
		t->in_ring = true;
		list_move_tail(&t->vd.node, &m->active);
	}
	sdxi_prep_intr(&desc, 0);
	sdxi_desc_set_flags(&desc, SDXI_DSC_FE);
	put(&m->data, &desc);
	ring_doorbell(m, &m->data);
}

static void advance(struct minidma *m)
{
	end_finished_transfers(m);
	if (m->running)
		start_transfers(m);
}

/* The function. Every function of this part needs the mutex. */

static enum sdxi_fn_gsv read_state(struct minidma *m)
{
	return FIELD_GET(SDXI_STS0_FN_GSV, readq(m->regs + SDXI_MMIO_STS0));
}

/* An unplugged function reads as all ones, which is no state. */
static bool is_unreachable(struct minidma *m, enum sdxi_fn_gsv state)
{
	return state > SDXI_GSV_ERROR || pci_channel_offline(m->pdev);
}

/* Makes a request, and returns the state that the function has reached in time. */
static enum sdxi_fn_gsv request_state(struct minidma *m, enum sdxi_fn_gsr request,
				      enum sdxi_fn_gsv goal)
{
	enum sdxi_fn_gsv state;

	writeq(request, m->regs + SDXI_MMIO_CTL0);
	read_poll_timeout(read_state, state,
			  state == goal || is_unreachable(m, state) ||
			  (state == SDXI_GSV_ERROR && request != SDXI_GSRV_RESET),
			  POLL_US, TIMEOUT_US, false, m);
	return state;
}

/* Stops the function from any state. Afterwards it touches no memory. */
static void stop_function(struct minidma *m)
{
	enum sdxi_fn_gsv state = read_state(m);

	if (state != SDXI_GSV_STOP && state != SDXI_GSV_ERROR)
		state = request_state(m, SDXI_GSRV_STOP_HD, SDXI_GSV_STOP);
	if (state == SDXI_GSV_ERROR)
		state = request_state(m, SDXI_GSRV_RESET, SDXI_GSV_STOP);
	if (state != SDXI_GSV_STOP && !is_unreachable(m, state)) {
		pci_warn(m->pdev, "resetting the function, which is stuck in state %u\n", state);
		pcie_reset_flr(m->pdev, PCI_RESET_DO_RESET);
		pci_restore_state(m->pdev);
	}
	pci_clear_master(m->pdev);
}

/* Starts a stopped function, with only the admin context. */
static int start_function(struct minidma *m)
{
	if (read_state(m) != SDXI_GSV_STOP)
		return -EIO;

	memset(m->tables, 0, sizeof(*m->tables));
	m->tables->l2[0].lv01_ptr = cpu_to_le64(table_addr(m, l1) | SDXI_L2_VL);
	build_context(m, &m->admin);
	m->admin.mem->sts.state = SDXI_CXTV_RUN;

	/* The function's last owner may have left these two enabled. */
	writeq(0, m->regs + SDXI_MMIO_RKEY);
	writeq(0, m->regs + SDXI_MMIO_ERR_CFG);

	writeq(FIELD_PREP(SDXI_CTL2_MAX_BUFFER, m->max_buffer) |
	       FIELD_PREP(SDXI_CTL2_MAX_CXT, DATA_CXT) |
	       FIELD_PREP(SDXI_CTL2_OPB_000_AVL, SDXI_OPB_INTR), m->regs + SDXI_MMIO_CTL2);
	writeq(table_addr(m, l2), m->regs + SDXI_MMIO_CXT_L2);
	pci_set_master(m->pdev);
	return request_state(m, SDXI_GSRV_ACTIVE, SDXI_GSV_ACTIVE) == SDXI_GSV_ACTIVE ? 0 : -EIO;
}

/* Runs an admin operation on the data context, and a SYNC that waits for its effect. */
static int run_admin(struct minidma *m, enum sdxi_op op, u32 param, enum sdxi_sync_filter filter)
{
	struct sdxi_desc desc;
	u64 index;
	int err;

	if (read_state(m) != SDXI_GSV_ACTIVE)
		return -EIO;

	sdxi_prep_admin(&desc, op, param, DATA_CXT, DATA_CXT);
	put(&m->admin, &desc);
	sdxi_prep_admin(&desc, SDXI_OP_SYNC, filter, DATA_CXT, DATA_CXT);
	sdxi_desc_set_flags(&desc, SDXI_DSC_FE);
	index = put_with_block(&m->admin, &desc);
	ring_doorbell(m, &m->admin);

	if (read_poll_timeout(read_result, err, err != -EINPROGRESS, POLL_US, TIMEOUT_US, false,
			      &m->admin, index))
		err = -ETIMEDOUT;
	if (err)
		pci_err(m->pdev, "admin operation %#x: %pe\n", op, ERR_PTR(err));
	return err;
}

static void set_running(struct minidma *m, bool running)
{
	guard(spinlock_irq)(&m->vc.lock);
	m->running = running;
	advance(m);
}

static int start_context(struct minidma *m)
{
	int err;

	build_context(m, &m->data);
	err = run_admin(m, SDXI_OP_CXT_START_NM, 0, SDXI_SYNC_CXT);
	if (!err)
		set_running(m, true);
	return err;
}

/* Stops the data context, and makes the function forget its memory. */
static int stop_context(struct minidma *m)
{
	int err;

	set_running(m, false);
	err = run_admin(m, SDXI_OP_CXT_STOP, 0, SDXI_SYNC_STOP);
	if (err)
		return err;
	WRITE_ONCE(m->tables->l1[DATA_CXT].cxt_ctl_ptr, 0);
	return run_admin(m, SDXI_OP_CXT_UPD, SDXI_UPD_L1, SDXI_SYNC_CXT);
}

static void free_context(struct minidma *m)
{
	dma_free_coherent(&m->pdev->dev, sizeof(*m->data.mem), m->data.mem, m->data.dma);
	m->data.mem = NULL;
}

/* Interrupts */

static irqreturn_t handle_data_irq(int irq, void *data)
{
	struct minidma *m = data;

	guard(spinlock)(&m->vc.lock);
	advance(m);
	return IRQ_HANDLED;
}

/* The dmaengine channel */

static struct dma_async_tx_descriptor *
minidma_prep_memcpy(struct dma_chan *chan, dma_addr_t dst, dma_addr_t src, size_t len,
		    unsigned long flags)
{
	struct minidma *m = to_minidma(chan);
	struct transfer *t;

	t = kzalloc_obj(*t, GFP_NOWAIT);
	if (!t)
		return NULL;
	t->dst = dst;
	t->src = src;
	t->len = len;
	return vchan_tx_prep(&m->vc, &t->vd, flags);
}

static void minidma_free_desc(struct virt_dma_desc *vd)
{
	kfree(to_transfer(vd));
}

static void minidma_issue_pending(struct dma_chan *chan)
{
	struct minidma *m = to_minidma(chan);

	guard(spinlock_irqsave)(&m->vc.lock);
	vchan_issue_pending(&m->vc);
	advance(m);
}

static enum dma_status minidma_tx_status(struct dma_chan *chan, dma_cookie_t cookie,
					 struct dma_tx_state *state)
{
	struct minidma *m = to_minidma(chan);

	guard(spinlock_irqsave)(&m->vc.lock);
	return dma_cookie_status(chan, cookie, state);
}

static void mark_terminated(struct list_head *list)
{
	struct transfer *t;

	list_for_each_entry(t, list, vd.node) {
		t->terminated = true;
		t->vd.tx.callback = NULL;
		t->vd.tx.callback_result = NULL;
	}
}

/* The copies that are in the ring still run. The others end behind them, unstarted. */
static int minidma_terminate_all(struct dma_chan *chan)
{
	struct minidma *m = to_minidma(chan);

	guard(spinlock_irqsave)(&m->vc.lock);
	vchan_issue_pending(&m->vc);
	list_splice_tail_init(&m->vc.desc_issued, &m->active);
	mark_terminated(&m->active);
	mark_terminated(&m->vc.desc_completed);
	end_finished_transfers(m);
	return 0;
}

static bool terminated_have_ended(struct minidma *m)
{
	struct transfer *t;

	guard(spinlock_irq)(&m->vc.lock);
	end_finished_transfers(m);
	t = first_transfer(&m->active);
	return !t || !t->terminated;
}

static void minidma_synchronize(struct dma_chan *chan)
{
	struct minidma *m = to_minidma(chan);
	bool ended;

	if (read_poll_timeout(terminated_have_ended, ended, ended, POLL_US, TIMEOUT_US, false, m))
		pci_err(m->pdev, "terminated transfers have not ended\n");
	vchan_synchronize(&m->vc);
}

static int minidma_alloc_chan_resources(struct dma_chan *chan)
{
	struct minidma *m = to_minidma(chan);
	int err;

	guard(mutex)(&m->lock);
	m->data.mem = dma_alloc_coherent(&m->pdev->dev, sizeof(*m->data.mem), &m->data.dma,
					 GFP_KERNEL);
	if (!m->data.mem)
		return -ENOMEM;
	err = start_context(m);
	if (err)
		free_context(m);
	return err;
}

static void minidma_free_chan_resources(struct dma_chan *chan)
{
	struct minidma *m = to_minidma(chan);

	minidma_terminate_all(chan);
	minidma_synchronize(chan);
	vchan_free_chan_resources(&m->vc);

	guard(mutex)(&m->lock);
	stop_context(m);
	free_context(m);
}

static void init_channel(struct minidma *m)
{
	struct dma_device *dma = &m->dma;

	dma->dev = &m->pdev->dev;
	dma->directions = BIT(DMA_MEM_TO_MEM);
	dma->residue_granularity = DMA_RESIDUE_GRANULARITY_DESCRIPTOR;
	dma_cap_set(DMA_MEMCPY, dma->cap_mask);
	dma_cap_set(DMA_PRIVATE, dma->cap_mask);
	dma->device_alloc_chan_resources = minidma_alloc_chan_resources;
	dma->device_free_chan_resources = minidma_free_chan_resources;
	dma->device_prep_dma_memcpy = minidma_prep_memcpy;
	dma->device_issue_pending = minidma_issue_pending;
	dma->device_tx_status = minidma_tx_status;
	dma->device_terminate_all = minidma_terminate_all;
	dma->device_synchronize = minidma_synchronize;

	INIT_LIST_HEAD(&dma->channels);
	INIT_LIST_HEAD(&m->active);
	m->vc.desc_free = minidma_free_desc;
	vchan_init(&m->vc, dma);
}

/* The PCI driver */

/* Maps the function, and refuses one that lacks something that this driver needs. */
static int enable_pci(struct minidma *m)
{
	struct pci_dev *pdev = m->pdev;
	struct device *dev = &pdev->dev;
	u64 cap0, cap1;
	int err;

	/* The function may still be running on the tables of its last owner. */
	pci_clear_master(pdev);
	err = pcim_enable_device(pdev);
	if (err)
		return err;
	dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	m->regs = pcim_iomap(pdev, SDXI_BAR_MMIO, 0);
	m->doorbells = pcim_iomap(pdev, SDXI_BAR_DOORBELL, 0);
	if (!m->regs || !m->doorbells)
		return -ENOMEM;

	cap0 = readq(m->regs + SDXI_MMIO_CAP0);
	cap1 = readq(m->regs + SDXI_MMIO_CAP1);
	if (!(cap1 & SDXI_CAP1_MMIO64))
		return dev_err_probe(dev, -ENODEV, "needs 64-bit register access\n");
	if (FIELD_GET(SDXI_CAP0_CS_CAP, cap0) == SDXI_CS_CAP_ATOMIC)
		return dev_err_probe(dev, -ENODEV, "needs the simple completion mode\n");
	if (!(FIELD_GET(SDXI_CAP1_OPB_000_CAP, cap1) & SDXI_OPB_INTR))
		return dev_err_probe(dev, -ENODEV, "needs the interrupt operation group\n");
	if (FIELD_GET(SDXI_CAP1_MAX_CXT, cap1) < DATA_CXT)
		return dev_err_probe(dev, -ENODEV, "needs two contexts\n");
	m->doorbell_stride = SDXI_DOORBELL_BYTES(FIELD_GET(SDXI_CAP0_DB_STRIDE, cap0));
	m->max_buffer = FIELD_GET(SDXI_CAP1_MAX_BUFFER, cap1);

	err = pci_alloc_irq_vectors(pdev, DATA_VECTOR + 1, DATA_VECTOR + 1,
				    PCI_IRQ_MSIX | PCI_IRQ_MSI);
	if (err < 0)
		return dev_err_probe(dev, err, "needs two interrupt vectors\n");
	/* stop_function() restores this state if it has to reset the function. */
	return pci_save_state(pdev);
}

static int request_vector(struct minidma *m, unsigned int vector, irq_handler_t handler)
{
	return devm_request_irq(&m->pdev->dev, pci_irq_vector(m->pdev, vector), handler, 0,
				KBUILD_MODNAME, m);
}

/* Managed resources go in reverse order, so this runs before the tables are freed. */
static void shut_down(void *data)
{
	struct minidma *m = data;

	guard(mutex)(&m->lock);
	stop_function(m);
}

static int minidma_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct minidma *m;
	int err;

	m = devm_kzalloc(dev, sizeof(*m), GFP_KERNEL);
	if (!m)
		return -ENOMEM;
	m->pdev = pdev;
	m->admin.id = SDXI_ADMIN_CXT;
	m->data.id = DATA_CXT;
	mutex_init(&m->lock);
	init_channel(m);
	pci_set_drvdata(pdev, m);

	err = enable_pci(m);
	if (err)
		return err;
	stop_function(m);

	m->tables = dmam_alloc_coherent(dev, sizeof(*m->tables), &m->tables_dma, GFP_KERNEL);
	m->admin.mem = dmam_alloc_coherent(dev, sizeof(*m->admin.mem), &m->admin.dma, GFP_KERNEL);
	if (!m->tables || !m->admin.mem)
		return -ENOMEM;
	err = request_vector(m, DATA_VECTOR, handle_data_irq);
	if (err)
		return err;

	err = devm_add_action_or_reset(dev, shut_down, m);
	if (err)
		return err;
	scoped_guard(mutex, &m->lock)
		err = start_function(m);
	if (err)
		return dev_err_probe(dev, err, "the function does not start\n");
	return dma_async_device_register(&m->dma);
}

static void minidma_remove(struct pci_dev *pdev)
{
	struct minidma *m = pci_get_drvdata(pdev);

	dma_async_device_unregister(&m->dma);
}

static const struct pci_device_id minidma_ids[] = {
	{ PCI_DEVICE_CLASS(SDXI_PCI_CLASS, 0xffffff) },
	{ }
};
MODULE_DEVICE_TABLE(pci, minidma_ids);

static struct pci_driver minidma_driver = {
	.name = KBUILD_MODNAME,
	.id_table = minidma_ids,
	.probe = minidma_probe,
	.remove = minidma_remove,
};
module_pci_driver(minidma_driver);

MODULE_DESCRIPTION("dmaengine driver for SDXI from the tutorial");
MODULE_LICENSE("GPL");
