/* SPDX-License-Identifier: MIT */
/* Strict mode: the mistakes that one register or structure shows by itself. */
#include "strict.h"

#define ALL (~0ULL)

/* The bits that mean something, in each 64-bit word of a structure. */
struct shape {
    unsigned int words;
    uint64_t defined[8];
};

static struct shape descriptor_shape(const struct sdxi_desc *desc)
{
    const uint64_t akey0 = SDXI_BITS(47, 32), akeys = SDXI_BITS(63, 32);
    const uint64_t attrs = SDXI_DSC_ATTR0 | SDXI_DSC_ATTR1;
    enum sdxi_op op = sdxi_desc_op(desc);
    struct shape shape = {8, {0}};

    /* The first word's entry is that of the param, until it is shifted. */
    if (op == SDXI_OP_WRT_IMM)
        shape = (struct shape){8,
                               {SDXI_WRT_IMM_BSIZE, SDXI_DSC_ATTR0 | akey0, ALL,
                                ALL, ALL, ALL, ALL}};
    else if (op == SDXI_OP_COPY)
        shape = (struct shape){8, {SDXI_COPY_SIZE, attrs | akeys, ALL, ALL}};
    else if (op == SDXI_OP_REPCOPY)
        shape = (struct shape){8,
                               {SDXI_REPCOPY_NSIZE, attrs | akeys,
                                SDXI_REPCOPY_ADDR | SDXI_REPCOPY_AZ,
                                SDXI_REPCOPY_ADDR, SDXI_REPCOPY_NUM}};
    else if (op == SDXI_OP_INTR)
        shape = (struct shape){8, {0, akey0}};
    else if (op >> 8 == SDXI_GRP_ATOMIC)
        shape =
            (struct shape){8,
                           {SDXI_ATOMIC_OSZ, SDXI_DSC_ATTR0 | akey0, ALL, ALL,
                            ALL, SDXI_ATOMIC_RET_PTR | SDXI_ATOMIC_NR}};
    else if (op >> 8 == SDXI_GRP_ADMIN)
        shape =
            (struct shape){8,
                           {SDXI_ADMIN_LEVEL | SDXI_ADMIN_HS | SDXI_ADMIN_DV |
                                SDXI_ADMIN_VF | SDXI_ADMIN_VF_NUM,
                            ALL, ALL}};

    shape.defined[0] = shape.defined[0] << 32 | SDXI_DSC_OP | SDXI_BITS(5, 0);
    shape.defined[7] = SDXI_DSC_CSB_PTR | SDXI_DSC_NP;
    return shape;
}

static struct shape shape_of(enum sdxi_err_step object, const void *copy)
{
    switch (object) {
    case SDXI_ERRV_CXT_L2:
        return (struct shape){1, {SDXI_L2_VL | SDXI_L2_PTR}};
    case SDXI_ERRV_CXT_L1:
        return (struct shape){
            4,
            {SDXI_L1_VL | SDXI_L1_KA | SDXI_L1_PV | SDXI_L1_CXT_CTL_PTR,
             SDXI_L1_AKEY_SZ | SDXI_L1_AKEY_PTR,
             SDXI_L1_CXT_PASID | SDXI_L1_MAX_BUFFER | SDXI_BITS(63, 32)}};
    case SDXI_ERRV_CXT_CTL:
        return (struct shape){8,
                              {~SDXI_BIT(1), SDXI_BITS(31, 0),
                               SDXI_CXT_CTL_STS_PTR,
                               SDXI_CXT_CTL_WRITE_INDEX_PTR}};
    case SDXI_ERRV_DSC_AKEY:
        return (struct shape){2,
                              {SDXI_BITS(14, 0) | SDXI_BITS(31, 16) |
                                   (SDXI_KEY_PASID | SDXI_KEY_PH) << 32,
                               SDXI_BITS(15, 0) | SDXI_BITS(47, 32)}};
    default:
        return descriptor_shape(copy);
    }
}

void sdxi_strict_reserved(struct sdxi_cxt *cxt, enum sdxi_err_step object,
                          const void *copy)
{
    struct shape shape = shape_of(object, copy);

    for (unsigned int i = 0; i < shape.words; i++) {
        sdxi_le64 word;
        uint64_t stray;

        memcpy(&word, (const uint8_t *)copy + i * sizeof(word), sizeof(word));
        stray = sdxi_from_le(64, word) & ~shape.defined[i];
        if (stray) {
            sdxi_warn(cxt, object >= SDXI_ERRV_DSC_GEN,
                      "bit %u of %s is reserved and must be 0",
                      i * 64 + __builtin_ctzll(stray),
                      object == SDXI_ERRV_DSC_GEN ? "the descriptor"
                                                  : sdxi_step_object(object));
            return;
        }
    }
}

void sdxi_strict_overlap(struct sdxi_cxt *cxt, const struct sdxi_ref *a,
                         uint64_t a_size, const struct sdxi_ref *b,
                         uint64_t b_size)
{
    /* Beyond the link, only the same RKey is known to be the same space. */
    bool same_space = sdxi_ref_is_far(a) || sdxi_ref_is_far(b)
                          ? a->sfunc == b->sfunc && a->rkey == b->rkey
                          : sdxi_ref_fn(cxt, a) == sdxi_ref_fn(cxt, b) &&
                                a->pasid == b->pasid;

    if (same_space &&
        (a->addr - b->addr < b_size || b->addr - a->addr < a_size))
        sdxi_warn(cxt, true,
                  "%s at 0x%" PRIx64 " and %s at 0x%" PRIx64
                  " overlap: the result is undefined",
                  sdxi_ref_name(a), a->addr, sdxi_ref_name(b), b->addr);
}

/* Anything that an operation reads or writes, against its completion block. */
void sdxi_strict_buffer(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                        uint64_t size)
{
    uint64_t csb = sdxi_from_le(64, cxt->job.desc.csb_ptr);

    if (!(csb & SDXI_DSC_NP))
        sdxi_strict_overlap(cxt, ref, size,
                            SDXI_REF_RING(&cxt->layout, csb & SDXI_DSC_CSB_PTR,
                                          SDXI_ERRV_DSC_CSB),
                            sizeof(struct sdxi_cst_blk));
}

static uint64_t defined_bits(uint64_t offset)
{
    switch (offset) {
    case SDXI_MMIO_CTL0:
        return SDXI_CTL0_WRITABLE;
    case SDXI_MMIO_GRP_ENUM:
        return SDXI_GRP_ENUM_BUSY | SDXI_GRP_ENUM_PROBE;
    case SDXI_MMIO_CTL2:
        return ~SDXI_BITS(11, 4);
    case SDXI_MMIO_CXT_L2:
        return SDXI_CXT_L2_PTR;
    case SDXI_MMIO_RKEY:
        return SDXI_RKEY_EN | SDXI_RKEY_SZ | SDXI_RKEY_PTR;
    case SDXI_MMIO_ERR_CTL:
        return SDXI_ERR_CTL_INTR_EN;
    case SDXI_MMIO_ERR_STS:
        return SDXI_ERR_STS_ALL;
    case SDXI_MMIO_ERR_CFG:
        return SDXI_ERR_CFG_EN | SDXI_ERR_CFG_SZ | SDXI_ERR_CFG_PTR;
    default:
        return ALL;
    }
}

/* What is wrong with this write at this time, or NULL. */
static const char *bad_timing(const struct sdxi_fn *fn, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    uint64_t changed = old ^ value;
    bool stopped = fn->state == SDXI_GSV_STOP;
    bool activates = SDXI_GET(SDXI_CTL0_FN_GSR, value) == SDXI_GSRV_ACTIVE;

    switch (offset) {
    case SDXI_MMIO_CTL0:
        if (!stopped && changed & (SDXI_CTL0_FN_PASID_VL | SDXI_CTL0_FN_PASID))
            return "change fn_pasid only in GSV_STOP";
        if (activates && stopped && !fn->regs.cxt_l2)
            return "write MMIO_CXT_L2 before GSRV_ACTIVE";
        if (activates && !stopped && changed & SDXI_CTL0_FN_GSR)
            return "GSRV_ACTIVE is ignored until the function is in GSV_STOP";
        return NULL;
    case SDXI_MMIO_CTL2:
        return !stopped && changed & SDXI_CTL2_OPB_000_AVL
                   ? "change opb_000_avl only in GSV_STOP"
                   : NULL;
    case SDXI_MMIO_RKEY:
    case SDXI_MMIO_ERR_CFG:
        return old & value & SDXI_ERR_CFG_EN && changed
                   ? "clear en before changing ptr or sz"
                   : NULL;
    case SDXI_MMIO_ERR_RD:
        return fn->regs.err_cfg & SDXI_ERR_CFG_EN && value > fn->regs.err_wrt
                   ? "it must not pass MMIO_ERR_WRT"
                   : NULL;
    default:
        return NULL;
    }
}

/* Before the write takes effect. */
void sdxi_strict_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                          uint64_t value)
{
    uint64_t stray = value & ~defined_bits(offset);
    const char *rule = bad_timing(fn, offset, old, value & ~stray);

    if (stray)
        sdxi_report(fn, "strict: bit %d of %s is reserved and must be 0",
                    __builtin_ctzll(stray), sdxi_register_name(offset));
    if (rule)
        sdxi_report(fn, "strict: %s written in %s: %s",
                    sdxi_register_name(offset), sdxi_fn_state_name(fn->state),
                    rule);
}
