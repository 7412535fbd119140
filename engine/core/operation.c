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
                                     const struct sdxi_op_group *group,
                                     uint32_t gate)
{
    const struct sdxi_fn *fn = sdxi_job_fn(job);
    uint32_t offered = fn->op_group_gates & (gate | job->op->other_gate);

    if (!offered)
        return sdxi_job_reject(job,
                               "this function lacks the operation: bit %d of "
                               "MMIO_CAP1.opb_000_cap is 0",
                               __builtin_ctz(gate));
    return sdxi_job_reject(job, "%s is off: bit %d of %s must be set",
                           group->name, __builtin_ctz(offered),
                           available_gates(fn) & offered
                               ? "CXT_L1_ENT.opb_000_enb"
                               : "MMIO_CTL2.opb_000_avl");
}

static enum sdxi_status reject_unknown(struct sdxi_cxt_job *job)
{
    const struct sdxi_fn *fn = sdxi_job_fn(job);
    unsigned int type = sdxi_desc_type(&job->desc);
    const char *hint = "";

    if (fn->config.version == SDXI_VERSION_1_0) {
        if (sdxi_desc_op(&job->desc) == SDXI_OP_DISC)
            hint = ": DISC needs SDXI 1.1, and MMIO_VERSION says 1.0";
    } else if (type >= SDXI_FIRST_DISCOVERED_TYPE) {
        hint = ": take a group's type from DISC, as each function has its own";
    }
    return sdxi_job_reject(job,
                           "type 0x%x with subtype 0x%x is not an operation%s",
                           type, sdxi_desc_subtype(&job->desc), hint);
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
    const struct sdxi_op_group *group;
    uint32_t gate;

    if (!job->op)
        return reject_unknown(job);
    if (sdxi_job_has_flag(job, SDXI_DSC_CH))
        return sdxi_job_reject(job, "ch must be 0: no operation is chained");
    if (lacks_completion_mode(job))
        return sdxi_job_reject(
            job, "csr is %d, a completion mode that MMIO_CAP0.cs_cap lacks",
            sdxi_job_has_flag(job, SDXI_DSC_CSR));

    group = sdxi_job_op_group(job);
    gate = sdxi_op_gate(group, sdxi_desc_type(&job->desc));
    if (gate && !((gate | job->op->other_gate) & available_gates(cxt->task.fn) &
                  cxt->layout.op_groups))
        return reject_gated(job, group, gate);
    if (group->admin_only && cxt->id != SDXI_ADMIN_CXT)
        return sdxi_job_reject(job, "type is %s, which only context 0 may use",
                               group->name);
    return job->op->run(job);
}
