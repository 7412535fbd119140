/* SPDX-License-Identifier: MIT */
/* The walk from MMIO_CXT_L2 to a context's CXT_CTL. */
#include "tables.h"

#include "context.h"
#include "hooks.h"
#include "memory.h"

static void decode(const struct sdxi_cxt_l1_ent *l1,
                   const struct sdxi_cxt_ctl *ctl, struct sdxi_layout *layout)
{
    bool pv = sdxi_from_le(64, l1->cxt_ctl_ptr) & SDXI_L1_PV;
    uint64_t akey = sdxi_from_le(64, l1->akey_ptr);
    uint32_t misc = sdxi_from_le(32, l1->misc);

    *layout = (struct sdxi_layout){
        .ring = sdxi_from_le(64, ctl->ds_ring_ptr) & SDXI_CXT_CTL_RING_PTR,
        .ring_entries = sdxi_from_le(32, ctl->ds_ring_sz),
        .sts = sdxi_from_le(64, ctl->cxt_sts_ptr) & SDXI_CXT_CTL_STS_PTR,
        .write_index = sdxi_from_le(64, ctl->write_index_ptr) &
                       SDXI_CXT_CTL_WRITE_INDEX_PTR,
        .akeys = akey & SDXI_L1_AKEY_PTR,
        .akey_sz = SDXI_GET(SDXI_L1_AKEY_SZ, akey),
        .pasid = pv ? SDXI_GET(SDXI_L1_CXT_PASID, misc) : SDXI_NO_PASID,
        .max_buffer = SDXI_GET(SDXI_L1_MAX_BUFFER, misc),
        .op_groups = sdxi_from_le(32, l1->opb_000_enb),
    };
}

static enum sdxi_status read_entry(struct sdxi_cxt *cxt, uint64_t addr,
                                   enum sdxi_err_step step, void *entry,
                                   size_t size)
{
    return sdxi_mem_read(
        &cxt->task, SDXI_REF(NULL, addr, sdxi_fn_pasid(cxt->task.fn), step),
        entry, size);
}

enum sdxi_status sdxi_tables_walk(struct sdxi_cxt *cxt,
                                  struct sdxi_layout *layout,
                                  enum sdxi_walk *reached)
{
    struct sdxi_fn *fn = cxt->task.fn;
    struct sdxi_cxt_entries e;
    enum sdxi_status status;
    uint64_t addr;

    *reached = SDXI_WALK_NO_L2;
    addr = fn->regs.cxt_l2 + SDXI_L2_INDEX(cxt->id) * sizeof(e.l2);
    status = read_entry(cxt, addr, SDXI_ERRV_CXT_L2, &e.l2, sizeof(e.l2));
    if (status || !(sdxi_from_le(64, e.l2.lv01_ptr) & SDXI_L2_VL))
        return status;

    *reached = SDXI_WALK_NO_L1;
    addr = (sdxi_from_le(64, e.l2.lv01_ptr) & SDXI_L2_PTR) +
           SDXI_L1_INDEX(cxt->id) * sizeof(e.l1);
    status = read_entry(cxt, addr, SDXI_ERRV_CXT_L1, &e.l1, sizeof(e.l1));
    if (status || !(sdxi_from_le(64, e.l1.cxt_ctl_ptr) & SDXI_L1_VL))
        return status;

    *reached = SDXI_WALK_NO_CTL;
    addr = sdxi_from_le(64, e.l1.cxt_ctl_ptr) & SDXI_L1_CXT_CTL_PTR;
    status = read_entry(cxt, addr, SDXI_ERRV_CXT_CTL, &e.ctl, sizeof(e.ctl));
    if (status || !(sdxi_from_le(64, e.ctl.ds_ring_ptr) & SDXI_CXT_CTL_VL))
        return status;

    *reached = SDXI_WALK_FOUND;
    decode(&e.l1, &e.ctl, layout);
    if (!fn->turn.peeking)
        SDXI_NOTIFY(fn, tables_read, cxt, &e);
    return SDXI_DONE;
}
