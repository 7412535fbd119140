/* SPDX-License-Identifier: MIT */
/* The checks that every descriptor passes before its operation runs. */
#include "operation.h"

#include "error.h"

void sdxi_fn_add_op_group(struct sdxi_fn *fn, unsigned int type,
                          const struct sdxi_op_group *group)
{
    fn->op_groups[type] = group;
    fn->op_group_gates |= group->gate;
}

static uint32_t available_gates(const struct sdxi_fn *fn)
{
    return SDXI_GET(SDXI_CTL2_OPB_000_AVL, fn->regs.ctl2);
}

enum sdxi_status sdxi_op_run(struct sdxi_cxt_job *job)
{
    const struct sdxi_cxt *cxt = job->cxt;
    enum sdxi_op op = sdxi_desc_op(&job->desc);
    const struct sdxi_op_group *group;

    if (!job->op)
        return sdxi_job_reject(
            job, "type 0x%x with subtype 0x%x is not an operation",
            SDXI_OP_TYPE(op), SDXI_OP_SUBTYPE(op));
    if (sdxi_job_has_flag(job, SDXI_DSC_CH))
        return sdxi_job_reject(job, "ch must be 0: no operation is chained");

    group = sdxi_job_op_group(job);
    if (group->gate & ~(available_gates(cxt->task.fn) & cxt->layout.op_groups))
        return sdxi_job_reject(job, "%s is off: bit %d of %s must be set",
                               group->name, __builtin_ctz(group->gate),
                               available_gates(cxt->task.fn) & group->gate
                                   ? "CXT_L1_ENT.opb_000_enb"
                                   : "MMIO_CTL2.opb_000_avl");
    if (group->admin_only && cxt->id != SDXI_ADMIN_CXT)
        return sdxi_job_reject(job, "type is %s, which only context 0 may use",
                               group->name);
    return job->op->run(job);
}
