/* SPDX-License-Identifier: MIT */
/* The registers of BAR0. */
#include "regs.h"

#include "error.h"
#include "hooks.h"

/* ERR_CFG.sz is this much more than the CAP1.max_errlog_sz of the same size. */
#define ERR_CFG_SZ_BIAS 11
_Static_assert(SDXI_ERRLOG_ENTRIES(ERR_CFG_SZ_BIAS) ==
                   SDXI_ERRLOG_MAX_ENTRIES(0),
               "the two encodings name one size");

static uint64_t cap0(const struct sdxi_config *config)
{
    static const enum sdxi_cs_cap cs_cap[] = {
        [SDXI_COMPLETION_BOTH] = SDXI_CS_CAP_BOTH,
        [SDXI_COMPLETION_ATOMIC] = SDXI_CS_CAP_ATOMIC,
        [SDXI_COMPLETION_SIMPLE] = SDXI_CS_CAP_SIMPLE,
    };

    return SDXI_PUT(SDXI_CAP0_SFUNC, config->sfunc) |
           SDXI_PUT(SDXI_CAP0_VF, config->vf_num != 0) |
           SDXI_PUT(SDXI_CAP0_MAX_RKEY_SZ, config->max_rkey_sz) |
           SDXI_PUT(SDXI_CAP0_CS_CAP, cs_cap[config->completion_modes]) |
           SDXI_PUT(SDXI_CAP0_DB_STRIDE, config->db_stride) |
           SDXI_PUT(SDXI_CAP0_MAX_DS_RING_SZ, config->max_ds_ring_sz);
}

static uint64_t cap1(const struct sdxi_fn *fn)
{
    const struct sdxi_config *config = &fn->config;

    return SDXI_PUT(SDXI_CAP1_MAX_BUFFER, config->max_buffer) |
           SDXI_PUT(SDXI_CAP1_MMIO64, !config->no_mmio64) |
           SDXI_PUT(SDXI_CAP1_MAX_ERRLOG_SZ, config->max_errlog_sz) |
           SDXI_PUT(SDXI_CAP1_MAX_AKEY_SZ, config->max_akey_sz) |
           SDXI_PUT(SDXI_CAP1_MAX_CXT, config->contexts - 1) |
           SDXI_PUT(SDXI_CAP1_RKEY_CAP, fn->in_fn_group && !config->no_rkeys) |
           SDXI_PUT(SDXI_CAP1_OPB_000_CAP, fn->op_group_gates);
}

/* Returns one field of a value, cut down to the limit. */
static uint64_t clamp(uint64_t mask, uint64_t value, uint64_t limit)
{
    return sdxi_min(value & mask, SDXI_PUT(mask, limit));
}

static uint64_t clamp_ctl2(const struct sdxi_config *config, uint32_t gates,
                           uint64_t value)
{
    return clamp(SDXI_CTL2_MAX_BUFFER, value, config->max_buffer) |
           clamp(SDXI_CTL2_MAX_AKEY_SZ, value, config->max_akey_sz) |
           clamp(SDXI_CTL2_MAX_CXT, value, config->contexts - 1) |
           (value & SDXI_PUT(SDXI_CTL2_OPB_000_AVL, gates));
}

static uint64_t clamp_rkey(const struct sdxi_config *config, uint64_t value)
{
    if (config->no_rkeys)
        return 0;
    return (value & (SDXI_RKEY_EN | SDXI_RKEY_PTR)) |
           clamp(SDXI_RKEY_SZ, value, config->max_rkey_sz);
}

static uint64_t clamp_err_cfg(const struct sdxi_config *config, uint64_t value)
{
    return (value & (SDXI_ERR_CFG_EN | SDXI_ERR_CFG_PTR)) |
           clamp(SDXI_ERR_CFG_SZ, value,
                 config->max_errlog_sz + ERR_CFG_SZ_BIAS);
}

bool sdxi_regs_possible(const struct sdxi_config *config, uint32_t gates,
                        const struct sdxi_regs *regs)
{
    return regs->ctl2 == clamp_ctl2(config, gates, regs->ctl2) &&
           regs->err_cfg == clamp_err_cfg(config, regs->err_cfg) &&
           regs->rkey == clamp_rkey(config, regs->rkey) &&
           !(regs->cxt_l2 & ~SDXI_CXT_L2_PTR);
}

void sdxi_regs_reset(struct sdxi_fn *fn)
{
    fn->regs = (struct sdxi_regs){
        .ctl2 = clamp_ctl2(&fn->config, 0, UINT64_MAX),
    };
}

static uint64_t read_register(const struct sdxi_fn *fn, uint64_t offset)
{
    switch (offset) {
    case SDXI_MMIO_CTL0:
        return fn->regs.ctl0;
    case SDXI_MMIO_GRP_ENUM:
        return fn->regs.grp_enum;
    case SDXI_MMIO_CTL2:
        return fn->regs.ctl2;
    case SDXI_MMIO_STS0:
        return SDXI_PUT(SDXI_STS0_FN_GSV, fn->state);
    case SDXI_MMIO_CAP0:
        return cap0(&fn->config);
    case SDXI_MMIO_CAP1:
        return cap1(fn);
    case SDXI_MMIO_VERSION:
        return SDXI_PUT(SDXI_VERSION_MAJOR, 1) |
               SDXI_PUT(SDXI_VERSION_MINOR, fn->config.version);
    case SDXI_MMIO_CXT_L2:
        return fn->regs.cxt_l2;
    case SDXI_MMIO_RKEY:
        return fn->regs.rkey;
    case SDXI_MMIO_ERR_CTL:
        return fn->regs.err_ctl;
    case SDXI_MMIO_ERR_STS:
        return fn->regs.err_sts;
    case SDXI_MMIO_ERR_CFG:
        return fn->regs.err_cfg;
    case SDXI_MMIO_ERR_WRT:
        return fn->regs.err_wrt;
    case SDXI_MMIO_ERR_RD:
        return fn->regs.err_rd;
    default:
        return 0;
    }
}

static void write_cxt_l2(struct sdxi_fn *fn, uint64_t value)
{
    if (fn->state == SDXI_GSV_STOP)
        fn->regs.cxt_l2 = value & SDXI_CXT_L2_PTR;
    else
        sdxi_fn_report(fn, SDXI_REPORT_IGNORED,
                       "write to MMIO_CXT_L2 ignored in %s: it needs GSV_STOP",
                       sdxi_fn_state_name(fn->state));
}

static void write_err_wrt(struct sdxi_fn *fn, uint64_t value)
{
    if (!(fn->regs.err_cfg & SDXI_ERR_CFG_EN) ||
        fn->regs.err_sts & SDXI_ERR_STS_ERR)
        fn->regs.err_wrt = value;
    else
        sdxi_fn_report(fn, SDXI_REPORT_IGNORED,
                       "write to MMIO_ERR_WRT ignored: it needs "
                       "MMIO_ERR_CFG.en = 0 or MMIO_ERR_STS.err = 1");
}

/* The value is whole, and the mask says which half or halves were written. */
static void write_register(struct sdxi_fn *fn, uint64_t offset, uint64_t value,
                           uint64_t mask)
{
    struct sdxi_regs *regs = &fn->regs;

    switch (offset) {
    case SDXI_MMIO_CTL0:
        regs->ctl0 = value & SDXI_CTL0_WRITABLE;
        if (mask & SDXI_CTL0_FN_GSR)
            sdxi_fn_request(fn, SDXI_GET(SDXI_CTL0_FN_GSR, value));
        break;
    case SDXI_MMIO_GRP_ENUM:
        regs->grp_enum = value & SDXI_GRP_ENUM_PROBE;
        break;
    case SDXI_MMIO_CTL2:
        regs->ctl2 = clamp_ctl2(&fn->config, fn->op_group_gates, value);
        break;
    case SDXI_MMIO_CXT_L2:
        write_cxt_l2(fn, value);
        break;
    case SDXI_MMIO_RKEY:
        if (fn->config.no_rkeys && value)
            sdxi_fn_report(
                fn, SDXI_REPORT_IGNORED,
                "write to MMIO_RKEY ignored: MMIO_CAP1.rkey_cap is 0");
        regs->rkey = clamp_rkey(&fn->config, value);
        break;
    case SDXI_MMIO_ERR_CTL:
        regs->err_ctl = value & SDXI_ERR_CTL_INTR_EN;
        break;
    case SDXI_MMIO_ERR_STS:
        regs->err_sts &= ~(value & mask);
        break;
    case SDXI_MMIO_ERR_CFG:
        regs->err_cfg = clamp_err_cfg(&fn->config, value);
        break;
    case SDXI_MMIO_ERR_WRT:
        write_err_wrt(fn, value);
        break;
    case SDXI_MMIO_ERR_RD:
        regs->err_rd = value;
        break;
    case SDXI_MMIO_MB_CTL:
        /* There is no mailbox, so its interrupts are off already. */
        break;
    default:
        sdxi_fn_report(fn, SDXI_REPORT_IGNORED,
                       "write to offset 0x%" PRIx64 " ignored: it is %s",
                       offset,
                       sdxi_register_name(offset) ? "read-only" : "reserved");
        break;
    }
}

/* Returns the bits of its register that an access covers: 0 if malformed. */
static uint64_t access_mask(struct sdxi_fn *fn, uint64_t offset,
                            unsigned int size)
{
    if ((size == 4 || size == 8) && offset % size == 0)
        return SDXI_BITS(size * 8 - 1, 0) << offset % 8 * 8;
    sdxi_fn_report(fn, SDXI_REPORT_IGNORED,
                   "%u-byte access at offset 0x%" PRIx64 " ignored: registers "
                   "take 4 or 8 aligned bytes",
                   size, offset);
    return 0;
}

uint64_t sdxi_fn_read(struct sdxi_fn *fn, uint64_t offset, unsigned int size)
{
    uint64_t mask = access_mask(fn, offset, size);

    if (mask && offset == SDXI_MMIO_STS0)
        SDXI_NOTIFY(fn, state_read, fn);
    return mask ? SDXI_GET(mask, read_register(fn, offset & ~7ULL)) : 0;
}

static void write_at_once(struct sdxi_fn *fn, uint64_t offset, uint64_t value,
                          unsigned int size)
{
    uint64_t mask = access_mask(fn, offset, size), old;

    if (!mask)
        return;
    offset &= ~7ULL;
    old = read_register(fn, offset);
    value = (old & ~mask) | SDXI_PUT(mask, value);
    SDXI_NOTIFY(fn, register_write, offset, old, value);
    fn->turn.cancelled = true;
    write_register(fn, offset, value, mask);
}

void sdxi_fn_write(struct sdxi_fn *fn, uint64_t offset, uint64_t value,
                   unsigned int size)
{
    if (fn->config.no_mmio64 && size == 8 && offset % size == 0) {
        write_at_once(fn, offset, (uint32_t)value, 4);
        write_at_once(fn, offset + 4, value >> 32, 4);
    } else {
        write_at_once(fn, offset, value, size);
    }
}
