/* SPDX-License-Identifier: MIT */
/* Checks for mistakes that a write to one register shows by itself. */
#include "checker.h"

static const struct {
    uint64_t offset, defined;
} registers[] = {
    {SDXI_MMIO_CTL0, SDXI_CTL0_WRITABLE},
    {SDXI_MMIO_GRP_ENUM, SDXI_GRP_ENUM_BUSY | SDXI_GRP_ENUM_PROBE},
    {SDXI_MMIO_CTL2, ~SDXI_BITS(11, 4)},
    {SDXI_MMIO_CXT_L2, SDXI_CXT_L2_PTR},
    {SDXI_MMIO_RKEY, SDXI_RKEY_EN | SDXI_RKEY_SZ | SDXI_RKEY_PTR},
    {SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN},
    {SDXI_MMIO_ERR_STS, SDXI_ERR_STS_ALL},
    {SDXI_MMIO_ERR_CFG, SDXI_ERR_CFG_EN | SDXI_ERR_CFG_SZ | SDXI_ERR_CFG_PTR},
};

static bool has_pointer(uint64_t offset)
{
    return offset == SDXI_MMIO_CXT_L2 || offset == SDXI_MMIO_RKEY ||
           offset == SDXI_MMIO_ERR_CFG;
}

static void check_bits(struct sdxi_fn *fn, uint64_t offset, uint64_t value)
{
    const char *name = sdxi_register_name(offset);

    for (size_t i = 0; i < SDXI_COUNT(registers); i++) {
        uint64_t stray = value & ~registers[i].defined;

        if (registers[i].offset != offset || !stray)
            continue;
        /* Bit 0 of MMIO_CXT_L2 would be meant as an enable bit. */
        if (has_pointer(offset) && stray != 1)
            sdxi_access_finding(fn, SDXI_CHECK_MISALIGNED_ADDRESS,
                                "%s is 0x%" PRIx64 ": its ptr must be a "
                                "multiple of 4096",
                                name, value);
        else
            sdxi_access_finding(fn, SDXI_CHECK_RESERVED_BIT,
                                "bit %d of %s is reserved and must be 0",
                                __builtin_ctzll(stray), name);
    }
}

static void check_limit(struct sdxi_fn *fn, const char *field, uint64_t value,
                        uint64_t limit)
{
    if (value > limit)
        sdxi_access_finding(fn, SDXI_CHECK_LIMIT_TOO_HIGH,
                            "%s is %" PRIu64 ", but the function offers only "
                            "%" PRIu64,
                            field, value, limit);
}

static void check_limits(struct sdxi_fn *fn, uint64_t ctl2)
{
    const struct sdxi_config *config = &fn->config;

    check_limit(fn, "MMIO_CTL2.max_buffer",
                SDXI_GET(SDXI_CTL2_MAX_BUFFER, ctl2), config->max_buffer);
    check_limit(fn, "MMIO_CTL2.max_akey_sz",
                SDXI_GET(SDXI_CTL2_MAX_AKEY_SZ, ctl2), config->max_akey_sz);
    check_limit(fn, "MMIO_CTL2.max_cxt", SDXI_GET(SDXI_CTL2_MAX_CXT, ctl2),
                config->contexts - 1);
}

static void check_fixed_while_running(struct sdxi_fn *fn, const char *field,
                                      bool changed)
{
    /* A function in GSV_ERROR uses neither field. */
    if (changed && fn->state != SDXI_GSV_STOP && fn->state != SDXI_GSV_ERROR)
        sdxi_access_finding(fn, SDXI_CHECK_CHANGED_WHILE_ACTIVE,
                            "%s changed in %s", field,
                            sdxi_fn_state_name(fn->state));
}

static void check_fixed_while_enabled(struct sdxi_fn *fn, uint64_t offset,
                                      uint64_t old, uint64_t value)
{
    uint64_t en = SDXI_BIT(0); /* of both registers */

    /* A stopped function uses neither table, whoever left it enabled. */
    if (old & value & en && old != value && fn->state != SDXI_GSV_STOP)
        sdxi_access_finding(fn, SDXI_CHECK_MOVED_WHILE_ENABLED,
                            "ptr or sz of %s changed while en was 1",
                            sdxi_register_name(offset));
}

void sdxi_check_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                         uint64_t value)
{
    uint64_t changed = old ^ value;

    check_bits(fn, offset, value);
    switch (offset) {
    case SDXI_MMIO_CTL0:
        check_fixed_while_running(
            fn, "MMIO_CTL0.fn_pasid",
            changed & (SDXI_CTL0_FN_PASID_VL | SDXI_CTL0_FN_PASID));
        break;
    case SDXI_MMIO_CTL2:
        check_limits(fn, value);
        check_fixed_while_running(fn, "MMIO_CTL2.opb_000_avl",
                                  SDXI_GET(SDXI_CTL2_OPB_000_AVL, changed) &
                                      fn->op_group_gates);
        break;
    case SDXI_MMIO_RKEY:
        check_limit(fn, "MMIO_RKEY.sz", SDXI_GET(SDXI_RKEY_SZ, value),
                    fn->config.max_rkey_sz);
        check_fixed_while_enabled(fn, offset, old, value);
        break;
    case SDXI_MMIO_ERR_CFG:
        check_fixed_while_enabled(fn, offset, old, value);
        break;
    case SDXI_MMIO_ERR_RD:
        if (fn->regs.err_cfg & SDXI_ERR_CFG_EN && value > fn->regs.err_wrt)
            sdxi_access_finding(fn, SDXI_CHECK_LOG_OVERREAD,
                                "MMIO_ERR_RD is %" PRIu64 ", past MMIO_ERR_WRT "
                                "(%" PRIu64 ")",
                                value, fn->regs.err_wrt);
        break;
    default:
        break;
    }
}
