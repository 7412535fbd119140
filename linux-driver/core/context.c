// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file manages a context's number, tables and vector. A context's level-1 entry is
 * valid only while it runs, because whoever can write CXT_STS could start a valid context
 * again.
 *
 * Locking: everything here needs the function's lock.
 */
#include <linux/dma-mapping.h>

#include "sdxi.h"
#include "trace.h"

static struct sdxi_cxt_l1_ent *sdxi_cxt_l1(const struct sdxi_cxt *cxt)
{
	return &cxt->sdxi->l1[SDXI_L2_INDEX(cxt->id)][SDXI_L1_INDEX(cxt->id)];
}

/* A level-1 table, once needed, stays until removal. */
static int sdxi_ensure_l1_table(struct sdxi_dev *sdxi, unsigned int i)
{
	dma_addr_t dma;

	if (sdxi->l1[i])
		return 0;
	sdxi->l1[i] = dmam_alloc_coherent(sdxi->dev, SDXI_PAGE_SIZE, &dma, GFP_KERNEL);
	if (!sdxi->l1[i])
		return -ENOMEM;
	/* The function must see the table's zeroes before the level-2 entry that points to it. */
	dma_wmb();
	WRITE_ONCE(sdxi->l2[i].lv01_ptr, cpu_to_le64(dma | SDXI_L2_VL));
	return 0;
}

static void sdxi_cxt_fill_tables(struct sdxi_cxt *cxt, const struct sdxi_cxt_layout *layout)
{
	u64 ctl = cxt->tables_dma + offsetof(struct sdxi_cxt_tables, ctl);
	u64 akeys = cxt->tables_dma + offsetof(struct sdxi_cxt_tables, akeys);

	cxt->tables->ctl = (struct sdxi_cxt_ctl){
		.ds_ring_ptr = cpu_to_le64(layout->ring | SDXI_CXT_CTL_VL),
		.ds_ring_sz = cpu_to_le32(layout->entries),
		.cxt_sts_ptr = cpu_to_le64(layout->sts),
		.write_index_ptr = cpu_to_le64(layout->write_index),
	};
	*sdxi_cxt_l1(cxt) = (struct sdxi_cxt_l1_ent){
		.cxt_ctl_ptr = cpu_to_le64(ctl | SDXI_L1_KA | (layout->pasid ? SDXI_L1_PV : 0)),
		.akey_ptr = cpu_to_le64(akeys),
		.misc = cpu_to_le32(FIELD_PREP(SDXI_L1_CXT_PASID, layout->pasid) |
				    FIELD_PREP(SDXI_L1_MAX_BUFFER, cxt->max_buffer)),
		.opb_000_enb = cpu_to_le32(cxt->op_groups),
	};
}

/*
 * Processes must leave the contexts that are reserved for the kernel. On a small function
 * at most half of the contexts are reserved, so that both sides get some.
 */
unsigned int sdxi_max_user_cxts(struct sdxi_dev *sdxi)
{
	unsigned int all = FIELD_GET(SDXI_CTL2_MAX_CXT, sdxi->ctl2);

	return all - min(sdxi->reserved_cxts, all / 2);
}

/*
 * Takes the lowest free number, or returns -EBUSY if there is none for this kind
 * of owner. The context is stopped, and has no valid key.
 */
int sdxi_cxt_create(struct sdxi_cxt *cxt, const struct sdxi_cxt_layout *layout)
{
	struct sdxi_dev *sdxi = cxt->sdxi;
	u32 last = FIELD_GET(SDXI_CTL2_MAX_CXT, sdxi->ctl2);
	int err;

	lockdep_assert_held(&sdxi->lock);
	if (cxt->pid && sdxi->user_cxts >= sdxi_max_user_cxts(sdxi))
		return -EBUSY;
	err = xa_alloc(&sdxi->cxts, &cxt->id, cxt, XA_LIMIT(0, last), GFP_KERNEL);
	if (err == -EBUSY && !cxt->pid)
		dev_warn_ratelimited(sdxi->dev,
				     "no context for a kernel client: all %u are in use\n",
				     last + 1);
	if (err)
		return err;

	if (!sdxi_ensure_l1_table(sdxi, SDXI_L2_INDEX(cxt->id)))
		cxt->tables = dma_alloc_coherent(sdxi->dev, sizeof(*cxt->tables),
						 &cxt->tables_dma, GFP_KERNEL);
	if (!cxt->tables) {
		xa_erase(&sdxi->cxts, cxt->id);
		return -ENOMEM;
	}

	cxt->max_buffer = FIELD_GET(SDXI_CTL2_MAX_BUFFER, sdxi->ctl2);
	cxt->vector = SDXI_NO_VECTOR;
	cxt->doorbell = sdxi->doorbells + cxt->id * sdxi_doorbell_stride(sdxi);
	sdxi_cxt_fill_tables(cxt, layout);
	if (cxt->pid) {
		sdxi->user_cxts++;
		sdxi_error_poll(sdxi);
	}
	trace_sdxi_context(cxt, "created");
	return 0;
}

/* With @may_share, a context that finds no free vector shares the error vector. */
int sdxi_cxt_request_irq(struct sdxi_cxt *cxt, irq_handler_t handler, bool may_share)
{
	struct sdxi_dev *sdxi = cxt->sdxi;
	int vector, err;

	vector = ida_alloc_range(&sdxi->vector_ida, SDXI_ERROR_VECTOR + 1, sdxi->vectors - 1,
				 GFP_KERNEL);
	if (vector == -ENOSPC && may_share) {
		dev_info_ratelimited(sdxi->dev, "no vector is free: context %u shares vector %d\n",
				     cxt->id, SDXI_ERROR_VECTOR);
		vector = SDXI_ERROR_VECTOR;
	}
	if (vector < 0)
		return vector;

	err = request_irq(pci_irq_vector(sdxi->pdev, vector), handler, IRQF_SHARED,
			  dev_name(&sdxi->node), cxt);
	if (!err)
		cxt->vector = vector;
	else if (vector != SDXI_ERROR_VECTOR)
		ida_free(&sdxi->vector_ida, vector);
	return err;
}

/* Stops the context if it is running, and frees what it has. The call may be repeated. */
void sdxi_cxt_destroy(struct sdxi_cxt *cxt)
{
	struct sdxi_dev *sdxi = cxt->sdxi;

	if (!cxt->tables)
		return;
	sdxi_cxt_stop(cxt);
	sdxi_qos_forget_cxt(cxt);
	trace_sdxi_context(cxt, "destroyed");

	if (cxt->vector != SDXI_NO_VECTOR)
		free_irq(pci_irq_vector(sdxi->pdev, cxt->vector), cxt);
	if (cxt->vector > SDXI_ERROR_VECTOR)
		ida_free(&sdxi->vector_ida, cxt->vector);
	dma_free_coherent(sdxi->dev, sizeof(*cxt->tables), cxt->tables, cxt->tables_dma);
	cxt->tables = NULL;
	xa_erase(&sdxi->cxts, cxt->id);
	if (cxt->pid)
		sdxi->user_cxts--;
}

void sdxi_cxt_publish(struct sdxi_cxt *cxt, bool valid)
{
	struct sdxi_cxt_l1_ent *l1 = sdxi_cxt_l1(cxt);

	/* The function must see the tables and the ring before the entry's valid bit. */
	dma_wmb();
	WRITE_ONCE(l1->cxt_ctl_ptr, le64_replace_bits(l1->cxt_ctl_ptr, valid, SDXI_L1_VL));
	cxt->running = valid;
	if (valid) {
		cxt->error = 0;
		cxt->reason[0] = '\0';
	}
}

/* The context's CXT_STS must say CXTV_STOP_SW. If the start fails, the context is stopped. */
int sdxi_cxt_start(struct sdxi_cxt *cxt)
{
	struct sdxi_dev *sdxi = cxt->sdxi;

	lockdep_assert_held(&sdxi->lock);
	if (sdxi->state != SDXI_ACTIVE || cxt->id > FIELD_GET(SDXI_CTL2_MAX_CXT, sdxi->ctl2))
		return -ENODEV;

	trace_sdxi_context(cxt, "starting");
	sdxi_cxt_publish(cxt, true);
	return sdxi_admin_start(sdxi, cxt->id);
}

/* Stops a context and abandons its work. On return the function no longer uses the context. */
void sdxi_cxt_stop(struct sdxi_cxt *cxt)
{
	struct sdxi_dev *sdxi = cxt->sdxi;

	lockdep_assert_held(&sdxi->lock);
	if (!cxt->running)
		return;

	/* If a command fails, the whole function has been stopped, and so has the context. */
	sdxi_admin_stop(sdxi, cxt->id);
	sdxi_cxt_publish(cxt, false);
	sdxi_admin_update_cxts(sdxi, cxt->id, cxt->id);
	/* The context's last errors must not be blamed on the next user of its number. */
	sdxi_error_check(sdxi);
	trace_sdxi_context(cxt, "stopped");
}

/*
 * On return no process's context starts an operation of these groups, even if an admin
 * operation failed. One update covers all, so that their waits for slow pages overlap.
 */
void sdxi_cxt_withdraw_op_groups(struct sdxi_dev *sdxi, u32 op_groups)
{
	unsigned long id, first = 0, last = 0;
	struct sdxi_cxt *cxt;

	lockdep_assert_held(&sdxi->lock);
	xa_for_each(&sdxi->cxts, id, cxt) {
		if (!cxt->pid || !(cxt->op_groups & op_groups))
			continue;
		cxt->op_groups &= ~op_groups;
		WRITE_ONCE(sdxi_cxt_l1(cxt)->opb_000_enb, cpu_to_le32(cxt->op_groups));
		if (cxt->running) {
			first = first ?: id;
			last = id;
		}
	}
	if (first)
		sdxi_admin_update_cxts(sdxi, first, last);
}

void sdxi_cxt_pause_all(struct sdxi_dev *sdxi)
{
	struct sdxi_cxt *cxt;
	unsigned long id;

	xa_for_each(&sdxi->cxts, id, cxt)
		if (cxt->ops->pause)
			cxt->ops->pause(cxt);
}

/* The first reason stays, since later failures tend to follow from it. */
void sdxi_cxt_set_reason(struct sdxi_cxt *cxt, const char *why)
{
	if (!cxt->reason[0])
		strscpy(cxt->reason, why);
}

/* The function has stopped, and what the contexts were doing is lost. */
void sdxi_cxt_fail_all(struct sdxi_dev *sdxi, const char *why)
{
	struct sdxi_cxt *cxt;
	unsigned long id;

	xa_for_each(&sdxi->cxts, id, cxt) {
		sdxi_cxt_publish(cxt, false);
		sdxi_cxt_set_reason(cxt, why);
		if (cxt->ops->failed)
			cxt->ops->failed(cxt);
	}
}

void sdxi_cxt_check_all(struct sdxi_dev *sdxi)
{
	struct sdxi_cxt *cxt;
	unsigned long id;

	xa_for_each_start(&sdxi->cxts, id, cxt, SDXI_ADMIN_CXT + 1)
		cxt->ops->check(cxt);
}

const char *sdxi_cxt_state_text(const struct sdxi_cxt *cxt)
{
	if (cxt->error)
		return "error";
	return cxt->running ? "running" : "stopped";
}

/*
 * Changes a key that the function may be reading. The first word holds the
 * valid bit with the PASID, so no mix of old and new opens an address space.
 */
void sdxi_key_store(struct sdxi_key_ent *slot, const struct sdxi_key_ent *key)
{
	__le64 *to = (__le64 *)slot, from[2];

	memcpy(from, key, sizeof(from));
	if (to[1] != from[1]) {
		WRITE_ONCE(to[0], 0);
		/* The function must see the key become invalid before its second word changes. */
		dma_wmb();
		WRITE_ONCE(to[1], from[1]);
		/* The function must see the new second word before the new valid bit. */
		dma_wmb();
	}
	WRITE_ONCE(to[0], from[0]);
}
