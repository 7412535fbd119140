/* SPDX-License-Identifier: MIT */
/* Descriptors in words, for traces. */
#include <stdio.h>

#include "../core/operation.h"

void sdxi_desc_format(const struct sdxi_fn *fn, const struct sdxi_desc *desc,
                      char *buf, size_t size)
{
    enum sdxi_op code = sdxi_desc_op(desc);
    const struct sdxi_op_def *op = sdxi_op_find(fn->op_groups, code);
    uint32_t opcode = sdxi_from_le(32, desc->opcode);
    uint64_t csb = sdxi_from_le(64, desc->csb_ptr);
    char operands[192] = "", completion[32] = "";

    if (!op)
        snprintf(operands, sizeof(operands), " type=0x%x subtype=0x%x",
                 SDXI_OP_TYPE(code), SDXI_OP_SUBTYPE(code));
    else if (op->format)
        op->format(desc, operands, sizeof(operands));
    if (!(csb & SDXI_DSC_NP))
        snprintf(completion, sizeof(completion), " csb=0x%llx%s",
                 csb & SDXI_DSC_CSB_PTR, opcode & SDXI_DSC_CSR ? " csr" : "");
    snprintf(buf, size, "%s%s%s%s%s", op ? op->name : "unknown", operands,
             opcode & SDXI_DSC_FE ? " fe" : "",
             opcode & SDXI_DSC_SE ? " se" : "", completion);
}
