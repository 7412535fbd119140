/* SPDX-License-Identifier: MIT */
/* States, registers and descriptors in words. */
#include <stdio.h>

#include "internal.h"

#define NAME(prefix, name) \
    case prefix##name:     \
        return #name

const char *sdxi_fn_state_name(enum sdxi_fn_gsv state)
{
    switch (state) {
        NAME(SDXI_, GSV_STOP);
        NAME(SDXI_, GSV_INIT);
        NAME(SDXI_, GSV_ACTIVE);
        NAME(SDXI_, GSV_STOPG_SF);
        NAME(SDXI_, GSV_STOPG_HD);
        NAME(SDXI_, GSV_ERROR);
    }
    return "a reserved state";
}

const char *sdxi_cxt_state_name(enum sdxi_cxt_state state)
{
    switch (state) {
        NAME(SDXI_, CXTV_STOP_SW);
        NAME(SDXI_, CXTV_RUN);
        NAME(SDXI_, CXTV_STOPG_SW);
        NAME(SDXI_, CXTV_STOP_FN);
        NAME(SDXI_, CXTV_STOPG_FN);
        NAME(SDXI_, CXTV_ERR_FN);
    }
    return "a reserved state";
}

const char *sdxi_op_name(enum sdxi_op op)
{
    switch (op) {
        NAME(SDXI_OP_, NOP);
        NAME(SDXI_OP_, WRT_IMM);
        NAME(SDXI_OP_, COPY);
        NAME(SDXI_OP_, REPCOPY);
        NAME(SDXI_OP_, FN_UPD);
        NAME(SDXI_OP_, CXT_UPD);
        NAME(SDXI_OP_, AKEY_UPD);
        NAME(SDXI_OP_, CXT_START_NM);
        NAME(SDXI_OP_, CXT_STOP);
        NAME(SDXI_OP_, ADM_INTR);
        NAME(SDXI_OP_, SYNC);
        NAME(SDXI_OP_, RKEY_UPD);
        NAME(SDXI_OP_, CXT_START_RS);
        NAME(SDXI_OP_, SWAP);
        NAME(SDXI_OP_, UADD);
        NAME(SDXI_OP_, USUB);
        NAME(SDXI_OP_, AND);
        NAME(SDXI_OP_, OR);
        NAME(SDXI_OP_, XOR);
        NAME(SDXI_OP_, SMIN);
        NAME(SDXI_OP_, SMAX);
        NAME(SDXI_OP_, UMIN);
        NAME(SDXI_OP_, UMAX);
        NAME(SDXI_OP_, UCLAMPI);
        NAME(SDXI_OP_, UCLAMPD);
        NAME(SDXI_OP_, CMPSWAP);
        NAME(SDXI_OP_, INTR);
    }
    return NULL;
}

const char *sdxi_register_name(uint64_t offset)
{
    switch (offset & ~7ULL) {
        NAME(SDXI_, MMIO_CTL0);
        NAME(SDXI_, MMIO_GRP_ENUM);
        NAME(SDXI_, MMIO_CTL2);
        NAME(SDXI_, MMIO_STS0);
        NAME(SDXI_, MMIO_CAP0);
        NAME(SDXI_, MMIO_CAP1);
        NAME(SDXI_, MMIO_VERSION);
        NAME(SDXI_, MMIO_CXT_L2);
        NAME(SDXI_, MMIO_RKEY);
        NAME(SDXI_, MMIO_ERR_CTL);
        NAME(SDXI_, MMIO_ERR_STS);
        NAME(SDXI_, MMIO_ERR_CFG);
        NAME(SDXI_, MMIO_ERR_WRT);
        NAME(SDXI_, MMIO_ERR_RD);
        NAME(SDXI_, MMIO_MB_CTL);
    default:
        return NULL;
    }
}

const char *sdxi_step_object(enum sdxi_err_step step)
{
    static const char *const objects[] = {
        [SDXI_ERRV_INT] = "the error log",
        [SDXI_ERRV_CXT_L2] = "the level-2 entry",
        [SDXI_ERRV_CXT_L1] = "the level-1 entry",
        [SDXI_ERRV_CXT_CTL] = "CXT_CTL",
        [SDXI_ERRV_CXT_STS] = "CXT_STS",
        [SDXI_ERRV_WRT_IDX] = "Write_Index",
        [SDXI_ERRV_DSC_GEN] = "the ring",
        [SDXI_ERRV_DSC_CSB] = "the csb_ptr block",
        [SDXI_ERRV_ATOMIC] = "the ret_data_ptr location",
        [SDXI_ERRV_DSC_BUF] = "a buffer",
        [SDXI_ERRV_DSC_AKEY] = "the AKey entry",
        [SDXI_ERRV_FN_RKEY] = "the RKey entry",
    };

    return objects[step];
}

const char *sdxi_ref_name(const struct sdxi_ref *ref)
{
    if (ref->step != SDXI_ERRV_DSC_BUF || ref->buffer == SDXI_NO_BUFFER)
        return sdxi_step_object(ref->step);
    return ref->buffer ? "the addr1 buffer" : "the addr0 buffer";
}

static void format_admin(const struct sdxi_desc *d, char *buf, size_t size)
{
    uint32_t param = sdxi_from_le(32, d->param);
    unsigned int low = SDXI_GET(SDXI_ADMIN_LEVEL, param);
    char cxts[24], keys[24];

    snprintf(cxts, sizeof(cxts), " cxt=%u..%u", sdxi_from_le(16, d->cxt_start),
             sdxi_from_le(16, d->cxt_end));
    snprintf(keys, sizeof(keys), " key=%u..%u", sdxi_from_le(16, d->key_start),
             sdxi_from_le(16, d->key_end));

    switch (sdxi_desc_op(d)) {
    case SDXI_OP_CXT_UPD:
        snprintf(buf, size, "%s level=%u", cxts, low);
        break;
    case SDXI_OP_AKEY_UPD:
        snprintf(buf, size, "%s%s", cxts, keys);
        break;
    case SDXI_OP_RKEY_UPD:
        snprintf(buf, size, "%s", keys);
        break;
    case SDXI_OP_SYNC:
        snprintf(buf, size, "%s%s flt=%u", cxts, keys, low);
        break;
    case SDXI_OP_ADM_INTR:
        snprintf(buf, size, " intr_num=%u", sdxi_from_le(16, d->intr_num));
        break;
    case SDXI_OP_FN_UPD:
        break;
    default:
        snprintf(buf, size, "%s%s%s", cxts, param & SDXI_ADMIN_HS ? " hs" : "",
                 param & SDXI_ADMIN_DV ? " dv" : "");
        break;
    }
}

/* A buffer reads as AKEY:ADDRESS, and a length as a plain count of bytes. */
static void format_body(const struct sdxi_desc *d, char *buf, size_t size)
{
    enum sdxi_op op = sdxi_desc_op(d);
    unsigned int type = SDXI_GET(SDXI_DSC_TYPE, sdxi_from_le(32, d->opcode));
    uint64_t param = sdxi_from_le(32, d->param);
    unsigned int akey0 = sdxi_from_le(16, d->akey0);
    unsigned int akey1 = sdxi_from_le(16, d->akey1);
    uint64_t addr0 = sdxi_from_le(64, d->addr0);
    uint64_t addr1 = sdxi_from_le(64, d->addr1);

    if (op == SDXI_OP_WRT_IMM)
        snprintf(buf, size, " dst=%u:0x%" PRIx64 " len=%llu", akey0, addr0,
                 SDXI_GET(SDXI_WRT_IMM_BSIZE, param) + 1);
    else if (op == SDXI_OP_COPY)
        snprintf(buf, size,
                 " src=%u:0x%" PRIx64 " dst=%u:0x%" PRIx64 " len=%" PRIu64,
                 akey0, addr0, akey1, addr1, param + 1);
    else if (op == SDXI_OP_REPCOPY)
        snprintf(buf, size,
                 " src=%u:0x%llx dst=%u:0x%llx len=%llu copies=%llu%s", akey0,
                 addr0 & SDXI_REPCOPY_ADDR, akey1, addr1 & SDXI_REPCOPY_ADDR,
                 (param & SDXI_REPCOPY_NSIZE) + SDXI_PAGE_SIZE,
                 SDXI_GET(SDXI_REPCOPY_NUM, sdxi_from_le(32, d->num)) + 1,
                 addr0 & SDXI_REPCOPY_AZ ? " az" : "");
    else if (op == SDXI_OP_INTR)
        snprintf(buf, size, " akey=%u", akey0);
    else if (type == SDXI_GRP_ATOMIC)
        snprintf(buf, size,
                 " dst=%u:0x%" PRIx64 " len=%u op1=0x%" PRIx64 " op2=0x%" PRIx64
                 " ret=0x%" PRIx64,
                 akey0, addr0, 4U << SDXI_GET(SDXI_ATOMIC_OSZ, param),
                 sdxi_from_le(64, d->op1), sdxi_from_le(64, d->op2),
                 sdxi_from_le(64, d->ret_data_ptr) & SDXI_ATOMIC_NR
                     ? 0
                     : sdxi_from_le(64, d->ret_data_ptr));
    else if (type == SDXI_GRP_ADMIN)
        format_admin(d, buf, size);
}

void sdxi_desc_format(const struct sdxi_desc *desc, char *buf, size_t size)
{
    const char *name = sdxi_op_name(sdxi_desc_op(desc));
    uint32_t opcode = sdxi_from_le(32, desc->opcode);
    uint64_t csb = sdxi_from_le(64, desc->csb_ptr);
    char body[128] = "", completion[32] = "";

    if (name)
        format_body(desc, body, sizeof(body));
    else
        snprintf(body, sizeof(body), " type=0x%llx subtype=0x%llx",
                 SDXI_GET(SDXI_DSC_TYPE, opcode),
                 SDXI_GET(SDXI_DSC_SUBTYPE, opcode));
    if (!(csb & SDXI_DSC_NP))
        snprintf(completion, sizeof(completion), " csb=0x%llx%s",
                 csb & SDXI_DSC_CSB_PTR, opcode & SDXI_DSC_CSR ? " csr" : "");
    snprintf(buf, size, "%s%s%s%s%s", name ? name : "unknown", body,
             opcode & SDXI_DSC_FE ? " fe" : "",
             opcode & SDXI_DSC_SE ? " se" : "", completion);
}
