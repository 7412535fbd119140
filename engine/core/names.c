/* SPDX-License-Identifier: MIT */
/* States, registers and structures in words. */
#include "names.h"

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
    if (ref->buffer < 0)
        return ref->buffer == SDXI_SEED_BUFFER ? "the seed" : "the result";
    return ref->buffer ? "the addr1 buffer" : "the addr0 buffer";
}
