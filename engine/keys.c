/* SPDX-License-Identifier: MIT */
/*
 * AKeys. None is cached: an operation reads its keys again in every slice, so a
 * changed key holds from the next turn on, well before any SYNC completes.
 */
#include "link.h"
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
    status = sdxi_mem_read(cxt, SDXI_REF_TABLE(fn, addr, SDXI_ERRV_DSC_AKEY),
                           key, sizeof(*key));
    if (status)
        return status;
    if (!(sdxi_from_le(16, key->flags) & SDXI_KEY_VL))
        return sdxi_reject(cxt, SDXI_ERRV_DSC_AKEY,
                           "%s names AKey %u, which is not valid (vl = 0)",
                           field, index);
    if (fn->strict)
        sdxi_strict_key(cxt, index, key);
    if (key->sfunc && fn->config.no_rkeys)
        return sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS, buffer,
                         "AKey %u has tgt_sfunc 0x%x: it must be 0, as "
                         "MMIO_CAP1.rkey_cap is 0",
                         index, sdxi_from_le(16, key->sfunc));
    return SDXI_DONE;
}

static void aim(struct sdxi_ref *ref, const struct sdxi_key_ent *key,
                int buffer, uint64_t addr)
{
    ref->addr = addr;
    ref->pasid = key->sfunc ? SDXI_NO_PASID : sdxi_key_pasid(key);
    ref->step = SDXI_ERRV_DSC_BUF;
    ref->buffer = buffer;
    ref->sfunc = sdxi_from_le(16, key->sfunc);
    ref->rkey = sdxi_from_le(16, key->rkey);
    ref->via = NULL;
}

/* Where the job's buffer 0 or 1, at this address, is to be found. */
enum sdxi_status sdxi_key_buffer(struct sdxi_cxt *cxt, int buffer,
                                 uint64_t addr, struct sdxi_ref *ref)
{
    const struct sdxi_desc *desc = &cxt->job.desc;
    unsigned int index = sdxi_from_le(16, buffer ? desc->akey1 : desc->akey0);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = read_akey(cxt, buffer, index, &key);

    aim(ref, &key, buffer, addr);
    if (status || !ref->sfunc || sdxi_link_route(cxt->fn, ref->sfunc))
        return status;
    return sdxi_rkey_buffer(cxt, cxt->fn->config.sfunc, ref);
}

static enum sdxi_status interrupt_target(struct sdxi_cxt *cxt,
                                         const struct sdxi_key_ent *key)
{
    struct sdxi_ref ref;

    aim(&ref, key, SDXI_NO_BUFFER, 0);
    if (sdxi_link_route(cxt->fn, ref.sfunc))
        return sdxi_link_interrupt(cxt, &ref);
    return sdxi_rkey_interrupt(cxt, cxt->fn->config.sfunc, &ref);
}

/* INTR. A vector of the function's own is raised after the completion. */
enum sdxi_status sdxi_key_interrupt(struct sdxi_cxt *cxt)
{
    uint16_t *vector = &cxt->job.vector;
    unsigned int index = sdxi_from_le(16, cxt->job.desc.akey0);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = read_akey(cxt, SDXI_NO_BUFFER, index, &key);
    uint16_t flags = sdxi_from_le(16, key.flags);
    const char *why = NULL;

    if (status)
        return status;
    if (key.sfunc)
        return interrupt_target(cxt, &key);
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
    cxt->job.interrupts =
        !cxt->fn->ops.forward_interrupt ||
        !cxt->fn->ops.forward_interrupt(cxt->fn->host, *vector, &why);
    if (why)
        return sdxi_fail(cxt, SDXI_ERRV_DSC_AKEY, SDXI_ERR_SUB_ACCESS,
                         SDXI_NO_BUFFER, "cannot interrupt through AKey %u: %s",
                         index, why);
    return SDXI_DONE;
}
