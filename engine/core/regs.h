/* SPDX-License-Identifier: MIT */
/* The writable registers of BAR0. */
#ifndef SDXI_CORE_REGS_H
#define SDXI_CORE_REGS_H

#include "util.h"

#define SDXI_CTL0_WRITABLE                                                 \
    (SDXI_CTL0_FN_GSR | SDXI_CTL0_FN_PASID_VL | SDXI_CTL0_FN_ERR_INTR_EN | \
     SDXI_CTL0_FN_PASID | SDXI_CTL0_FN_GRP_ID)

struct sdxi_regs {
    uint64_t ctl0, grp_enum, ctl2, cxt_l2, rkey;
    uint64_t err_ctl, err_sts, err_cfg, err_wrt, err_rd;
};

void sdxi_regs_reset(struct sdxi_fn *fn);

/* Whether the registers that give sizes and addresses could hold these. */
bool sdxi_regs_possible(const struct sdxi_config *config, uint32_t gates,
                        const struct sdxi_regs *regs);

#endif
