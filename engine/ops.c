/* SPDX-License-Identifier: MIT */
/* The checks that every descriptor passes, and the choice of its operation. */
#include "internal.h"

static enum sdxi_status check_group(struct sdxi_cxt *cxt, uint32_t bit,
                                    const char *name)
{
    uint32_t available = SDXI_GET(SDXI_CTL2_OPB_000_AVL, cxt->fn->regs.ctl2);

    if (available & cxt->layout.groups & bit)
        return SDXI_DONE;
    return sdxi_reject(
        cxt, SDXI_ERRV_DSC_GEN, "%s is off: bit %d of %s must be set", name,
        __builtin_ctz(bit),
        available & bit ? "CXT_L1_ENT.opb_000_enb" : "MMIO_CTL2.opb_000_avl");
}

enum sdxi_status sdxi_op_execute(struct sdxi_cxt *cxt)
{
    uint32_t opcode = sdxi_from_le(32, cxt->job.desc.opcode);
    unsigned int type = SDXI_GET(SDXI_DSC_TYPE, opcode);
    unsigned int subtype = SDXI_GET(SDXI_DSC_SUBTYPE, opcode);
    enum sdxi_op op = sdxi_desc_op(&cxt->job.desc);
    enum sdxi_status status;

    if (!sdxi_op_name(op))
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "type 0x%x with subtype 0x%x is not an operation",
                           type, subtype);
    if (opcode & SDXI_DSC_CH)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "ch must be 0: no operation is chained");

    switch (type) {
    case SDXI_GRP_DMA:
        return sdxi_op_dma(cxt, op);
    case SDXI_GRP_ATOMIC:
        status = check_group(cxt, SDXI_OPB_ATOMIC, "AtomicGrp");
        return status ? status : sdxi_op_atomic(cxt, op);
    case SDXI_GRP_INTR:
        status = check_group(cxt, SDXI_OPB_INTR, "IntrGrp");
        return status ? status : sdxi_key_interrupt(cxt);
    default:
        return sdxi_op_admin(cxt, op);
    }
}
