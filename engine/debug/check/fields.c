/* SPDX-License-Identifier: MIT */
/* Checks for mistakes that one register or structure shows by itself. */
#include "../../core/names.h"
#include "../../core/operation.h"
#include "checker.h"

#define MAX_WORDS 8

/* Reports the first reserved bit that is set in a structure. */
static void check_bits(struct sdxi_cxt *cxt, struct sdxi_cxt_job *job,
                       const char *name, const void *copy, size_t size,
                       const uint64_t defined[MAX_WORDS])
{
    for (unsigned int i = 0; i < size / sizeof(sdxi_le64); i++) {
        sdxi_le64 word;
        uint64_t stray;

        memcpy(&word, (const uint8_t *)copy + i * sizeof(word), sizeof(word));
        stray = sdxi_from_le(64, word) & ~defined[i];
        if (stray) {
            sdxi_finding(cxt->task.fn, SDXI_CHECK_RESERVED_BIT,
                         job ? sdxi_about_job(job)
                             : sdxi_about_cxt(cxt->id, SDXI_NO_SITE),
                         "bit %u of %s is reserved and must be 0",
                         i * 64 + __builtin_ctzll(stray), name);
            return;
        }
    }
}

void sdxi_check_table_bits(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                           const struct sdxi_cxt_entries *entries)
{
    static const uint64_t l2[MAX_WORDS] = {SDXI_L2_VL | SDXI_L2_PTR};
    static const uint64_t l1[MAX_WORDS] = {
        SDXI_L1_VL | SDXI_L1_KA | SDXI_L1_PV | SDXI_L1_CXT_CTL_PTR,
        SDXI_L1_AKEY_SZ | SDXI_L1_AKEY_PTR,
        SDXI_L1_CXT_PASID | SDXI_L1_MAX_BUFFER | SDXI_BITS(63, 32),
    };
    static const uint64_t ctl[MAX_WORDS] = {
        ~SDXI_BIT(1),
        SDXI_BITS(31, 0),
        SDXI_CXT_CTL_STS_PTR,
        SDXI_CXT_CTL_WRITE_INDEX_PTR,
    };

    check_bits(cxt, NULL, sdxi_step_object(SDXI_ERRV_CXT_L2), &entries->l2,
               sizeof(entries->l2), l2);
    check_bits(cxt, NULL, sdxi_step_object(SDXI_ERRV_CXT_L1), &entries->l1,
               sizeof(entries->l1), l1);
    check_bits(cxt, NULL, sdxi_step_object(SDXI_ERRV_CXT_CTL), &entries->ctl,
               sizeof(entries->ctl), ctl);
}

void sdxi_check_akey_bits(struct sdxi_cxt_job *job,
                          const struct sdxi_key_ent *key)
{
    static const uint64_t defined[MAX_WORDS] = {
        SDXI_BITS(14, 0) | SDXI_BITS(31, 16) |
            (SDXI_KEY_PASID | SDXI_KEY_PH) << 32,
        SDXI_BITS(15, 0) | SDXI_BITS(47, 32),
    };

    check_bits(job->cxt, job, sdxi_step_object(SDXI_ERRV_DSC_AKEY), key,
               sizeof(*key), defined);
}

void sdxi_check_descriptor_bits(struct sdxi_cxt_job *job)
{
    uint64_t defined[MAX_WORDS] = {
        [0] = (uint64_t)job->op->defined_param << 32 | SDXI_DSC_OP |
              SDXI_DSC_FLAGS,
        [7] = SDXI_DSC_CSB_PTR | SDXI_DSC_NP,
    };

    memcpy(&defined[1], job->op->defined_words, sizeof(job->op->defined_words));
    check_bits(job->cxt, job, "the descriptor", &job->desc, sizeof(job->desc),
               defined);
}

static bool in_same_address_space(struct sdxi_fn *fn, const struct sdxi_ref *a,
                                  const struct sdxi_ref *b)
{
    /* Beyond the link, only the same RKey is known to be the same space. */
    if ((a->sfunc && !a->target) || (b->sfunc && !b->target))
        return a->sfunc == b->sfunc && a->rkey == b->rkey;
    return (a->target ?: fn) == (b->target ?: fn) && a->pasid == b->pasid;
}

static void check_overlap(struct sdxi_cxt_job *job, const struct sdxi_ref *a,
                          uint64_t a_size, const struct sdxi_ref *b,
                          uint64_t b_size)
{
    if (a && b && in_same_address_space(sdxi_job_fn(job), a, b) &&
        (a->addr - b->addr < b_size || b->addr - a->addr < a_size))
        sdxi_job_finding(job, SDXI_CHECK_BUFFERS_OVERLAP,
                         "%s at 0x%" PRIx64 " and %s at 0x%" PRIx64
                         " overlap: the result is undefined",
                         sdxi_ref_name(a), a->addr, sdxi_ref_name(b), b->addr);
}

void sdxi_check_overlaps(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         const struct sdxi_ref *first, uint64_t first_size,
                         const struct sdxi_ref *second, uint64_t second_size)
{
    const struct sdxi_ref *block =
        SDXI_REF(job, sdxi_from_le(64, job->desc.csb_ptr) & SDXI_DSC_CSB_PTR,
                 job->cxt->layout.pasid, SDXI_ERRV_DSC_CSB);

    if (sdxi_job_has_block(job)) {
        check_overlap(job, first, first_size, block,
                      sizeof(struct sdxi_cst_blk));
        check_overlap(job, second, second_size, block,
                      sizeof(struct sdxi_cst_blk));
    }
    check_overlap(job, first, first_size, second, second_size);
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
        return UINT64_MAX;
    }
}

/* Returns what is wrong with this write at this time, or NULL. */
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

void sdxi_check_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                         uint64_t value)
{
    uint64_t stray = value & ~defined_bits(offset);
    const char *rule = bad_timing(fn, offset, old, value & ~stray);

    if (stray)
        sdxi_access_finding(fn, SDXI_CHECK_RESERVED_BIT,
                            "bit %d of %s is reserved and must be 0",
                            __builtin_ctzll(stray), sdxi_register_name(offset));
    if (rule)
        sdxi_access_finding(fn, SDXI_CHECK_REGISTER_TIMING,
                            "%s written in %s: %s", sdxi_register_name(offset),
                            sdxi_fn_state_name(fn->state), rule);
}
