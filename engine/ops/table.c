/* SPDX-License-Identifier: MIT */
/* The operation groups that a function has. */
#include "table.h"

const struct sdxi_op_group *const sdxi_op_groups[SDXI_OP_TYPES] = {
    [SDXI_GRP_DMA] = &sdxi_dma_group,
    [SDXI_GRP_ADMIN] = &sdxi_admin_group,
    [SDXI_GRP_ATOMIC] = &sdxi_atomic_group,
    [SDXI_GRP_INTR] = &sdxi_intr_group,
};

/* A function knows every operation, but offers only what its config allows. */
void sdxi_ops_attach(struct sdxi_fn *fn)
{
    for (unsigned int type = 0; type < SDXI_OP_TYPES; type++) {
        fn->op_groups[type] = sdxi_op_groups[type];
        if (sdxi_op_groups[type])
            fn->op_group_gates |= sdxi_op_groups[type]->gate;
    }
    if (fn->config.version == SDXI_VERSION_1_0)
        fn->op_groups[SDXI_GRP_ADMIN] = &sdxi_admin_group_1_0;
    if (fn->config.atomics != SDXI_ATOMICS_FULL)
        fn->op_group_gates &= ~SDXI_OPB_ATOMIC;
    if (fn->config.atomics == SDXI_ATOMICS_MINIMAL)
        fn->op_group_gates |= SDXI_OPB_MIN_ATOMIC;
    if (fn->config.no_intr_group)
        fn->op_group_gates &= ~SDXI_OPB_INTR;
}

const char *sdxi_op_name(enum sdxi_op op)
{
    const struct sdxi_op_def *def = sdxi_op_find(sdxi_op_groups, op);

    return def ? def->name : NULL;
}
