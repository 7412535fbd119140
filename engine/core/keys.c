/* SPDX-License-Identifier: MIT */
/*
 * AKeys. The core caches none: an operation reads its keys again in every
 * slice, so a changed key holds from the next turn on, before any SYNC ends.
 */
#include "keys.h"

#include "error.h"
#include "hooks.h"
#include "peers.h"

static enum sdxi_status read_akey(struct sdxi_cxt_job *job, int buffer,
                                  unsigned int index, struct sdxi_key_ent *key)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_fn *fn = cxt->task.fn;
    unsigned int entries = SDXI_KEY_ENTRIES(sdxi_min(
        cxt->layout.akey_sz, SDXI_GET(SDXI_CTL2_MAX_AKEY_SZ, fn->regs.ctl2)));
    uint64_t addr = cxt->layout.akeys + index * sizeof(*key);
    enum sdxi_status status;

    if (index >= entries)
        return sdxi_akey_reject(
            job, "akey%d is %u, past the AKey table of %u entries", buffer == 1,
            index, entries);
    status = sdxi_mem_read(
        &cxt->task, SDXI_REF(job, addr, sdxi_fn_pasid(fn), SDXI_ERRV_DSC_AKEY),
        key, sizeof(*key));
    if (status)
        return status;
    if (sdxi_key_is_valid(key))
        SDXI_NOTIFY(fn, akey_used, job, index, key);
    else
        SDXI_NOTIFY(fn, akey_invalid, job, index);
    SDXI_NOTIFY(fn, replace_akey, cxt, index, key);
    if (!sdxi_key_is_valid(key))
        return sdxi_akey_reject(
            job, "akey%d names AKey %u, which is not valid (vl = 0)",
            buffer == 1, index);
    return SDXI_DONE;
}

enum sdxi_status sdxi_akey_resolve(struct sdxi_cxt_job *job, int buffer,
                                   uint64_t addr, struct sdxi_ref *ref)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    unsigned int index =
        sdxi_from_le(16, buffer == 1 ? job->desc.akey1 : job->desc.akey0);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = read_akey(job, buffer, index, &key);

    *ref = (struct sdxi_ref){
        .space = &sdxi_local_space,
        .job = job,
        .addr = addr,
        .pasid = sdxi_key_pasid(&key),
        .step = SDXI_ERRV_DSC_BUF,
        .buffer = buffer,
        .key_flags = sdxi_from_le(16, key.flags),
        .sfunc = sdxi_from_le(16, key.sfunc),
        .rkey = sdxi_from_le(16, key.rkey),
    };
    if (status || !ref->sfunc)
        return status;

    if (fn->config.no_rkeys)
        return sdxi_job_fail(job, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS,
                             buffer,
                             "AKey %u has tgt_sfunc 0x%x: it must be 0, as "
                             "MMIO_CAP1.rkey_cap is 0",
                             index, ref->sfunc);
    /* In another function, the RKey alone chooses the address space. */
    ref->pasid = SDXI_NO_PASID;
    return fn->peers->resolve(&job->cxt->task, ref);
}
