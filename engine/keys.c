/* SPDX-License-Identifier: MIT */
/*
 * AKeys. None is cached: an operation reads its keys again in every slice, so a
 * changed key holds from the next turn on, well before any SYNC completes.
 */
#include "strict.h"

static enum sdxi_status read_akey(struct sdxi_cxt *cxt, int buffer,
                                  unsigned int index, struct sdxi_key_ent *key)
{
    struct sdxi_fn *fn = cxt->fn;
    unsigned int entries = SDXI_KEY_ENTRIES(sdxi_min(
        cxt->layout.akey_sz, SDXI_GET(SDXI_CTL2_MAX_AKEY_SZ, fn->regs.ctl2)));
    uint64_t addr = cxt->layout.akeys + index * sizeof(*key);
    const char *field = buffer == 1 ? "akey1" : "akey0";
    enum sdxi_status status;

    if (index >= entries)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_AKEY,
                           "%s is %u, past the AKey table of %u entries", field,
                           index, entries);
    status = sdxi_mem_read(cxt, sdxi_ref_table(fn, addr, SDXI_ERRV_DSC_AKEY),
                           key, sizeof(*key));
    if (status)
        return status;
    if (!(sdxi_from_le(16, key->flags) & SDXI_KEY_VL))
        return sdxi_reject(cxt, SDXI_ERRV_DSC_AKEY,
                           "%s names AKey %u, which is not valid (vl = 0)",
                           field, index);
    if (fn->strict)
        sdxi_strict_key(cxt, index, key);
    if (key->sfunc)
        return sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS, buffer,
                         "AKey %u has tgt_sfunc %u: it must be 0, as this "
                         "function has no RKeys",
                         index, sdxi_from_le(16, key->sfunc));
    return SDXI_DONE;
}

/* Where the job's buffer 0 or 1, at this address, is to be found. */
enum sdxi_status sdxi_key_buffer(struct sdxi_cxt *cxt, int buffer,
                                 uint64_t addr, struct sdxi_ref *ref)
{
    const struct sdxi_desc *desc = &cxt->job.desc;
    unsigned int index = sdxi_from_le(16, buffer ? desc->akey1 : desc->akey0);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = read_akey(cxt, buffer, index, &key);

    *ref = (struct sdxi_ref){addr, SDXI_NO_PASID, SDXI_ERRV_DSC_BUF, buffer};
    if (sdxi_from_le(16, key.flags) & SDXI_KEY_PV)
        ref->pasid = SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key.pasid));
    return status;
}

enum sdxi_status sdxi_key_vector(struct sdxi_cxt *cxt, uint16_t *vector)
{
    unsigned int index = sdxi_from_le(16, cxt->job.desc.akey0);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = read_akey(cxt, SDXI_NO_BUFFER, index, &key);
    uint16_t flags = sdxi_from_le(16, key.flags);

    if (status)
        return status;
    if (!(flags & SDXI_KEY_IV))
        return sdxi_reject(cxt, SDXI_ERRV_DSC_AKEY,
                           "akey0 names AKey %u, which has no vector (iv = 0)",
                           index);
    *vector = SDXI_GET(SDXI_KEY_INTR_NUM, flags);
    if (*vector >= cxt->fn->config.vectors)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_AKEY,
                           "AKey %u has intr_num %u, past the %" PRIu32
                           " vectors",
                           index, *vector, cxt->fn->config.vectors);
    return SDXI_DONE;
}
