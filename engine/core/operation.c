/* SPDX-License-Identifier: MIT */
/* The checks that every descriptor passes before its operation runs. */
#include "operation.h"

#include "error.h"

static uint32_t available_gates(const struct sdxi_fn *fn)
{
    return SDXI_GET(SDXI_CTL2_OPB_000_AVL, fn->regs.ctl2);
}

/* Fails an optional operation, and names the first place that lacks its bit. */
static enum sdxi_status reject_gated(struct sdxi_cxt_job *job,
                                     const struct sdxi_op_group *group)
{
    const struct sdxi_fn *fn = sdxi_job_fn(job);
    uint32_t offered = fn->op_group_gates & (group->gate | job->op->other_gate);

    if (!offered)
        return sdxi_job_reject(job,
                               "this function lacks the operation: bit %d of "
                               "MMIO_CAP1.opb_000_cap is 0",
                               __builtin_ctz(group->gate));
    return sdxi_job_reject(job, "%s is off: bit %d of %s must be set",
                           group->name, __builtin_ctz(offered),
                           available_gates(fn) & offered
                               ? "CXT_L1_ENT.opb_000_enb"
                               : "MMIO_CTL2.opb_000_avl");
}

/* Whether the descriptor asks for a completion mode that the function lacks. */
static bool lacks_completion_mode(const struct sdxi_cxt_job *job)
{
    enum sdxi_completion_modes modes =
        sdxi_job_fn(job)->config.completion_modes;

    return modes != SDXI_COMPLETION_BOTH && sdxi_job_has_block(job) &&
           sdxi_job_has_flag(job, SDXI_DSC_CSR) !=
               (modes == SDXI_COMPLETION_SIMPLE);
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
    if (lacks_completion_mode(job))
        return sdxi_job_reject(
            job, "csr is %d, a completion mode that MMIO_CAP0.cs_cap lacks",
            sdxi_job_has_flag(job, SDXI_DSC_CSR));

    group = sdxi_job_op_group(job);
    if (group->gate && !((group->gate | job->op->other_gate) &
                         available_gates(cxt->task.fn) & cxt->layout.op_groups))
        return reject_gated(job, group);
    if (group->admin_only && cxt->id != SDXI_ADMIN_CXT)
        return sdxi_job_reject(job, "type is %s, which only context 0 may use",
                               group->name);
    return job->op->run(job);
}
