/* SPDX-License-Identifier: MIT */
/*
 * RKeys: the target's side of an access by another function. None is cached.
 * The context here is the requester's, or one that serves the link.
 */
#include <stdarg.h>
#include <stdio.h>

#include "strict.h"

/* Refusals that can wait for the log. The rest go unlogged. */
#define MAX_REFUSALS 8

static struct sdxi_cxt *porter_of(struct sdxi_fn *fn)
{
    return &fn->cxts[fn->config.contexts];
}

SDXI_PRINTF(4)
static enum sdxi_status refuse(struct sdxi_cxt *cxt, struct sdxi_fn *target,
                               const struct sdxi_ref *ref, const char *fmt, ...)
{
    char why[96];
    va_list args;

    va_start(args, fmt);
    vsnprintf(why, sizeof(why), fmt, args);
    va_end(args);

    if (target && target->refusals < MAX_REFUSALS) {
        target->refusals++;
        sdxi_sched_wake(porter_of(target));
    }
    return sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS, ref->buffer,
                     "tgt_sfunc 0x%x refuses RKey %u: %s", ref->sfunc,
                     ref->rkey, why);
}

/* Sets ref->via to the target. */
static enum sdxi_status admit(struct sdxi_cxt *cxt, uint16_t requester,
                              struct sdxi_ref *ref, struct sdxi_key_ent *key)
{
    struct sdxi_fn *target = sdxi_group_find(cxt->fn->group, ref->sfunc);
    struct sdxi_ref entry;
    enum sdxi_status status;
    unsigned int entries;

    if (!target || target->config.no_rkeys)
        return refuse(cxt, NULL, ref, "there is no such function in the group");
    if (target->state != SDXI_GSV_ACTIVE)
        return refuse(cxt, NULL, ref, "it is in %s",
                      sdxi_fn_state_name(target->state));
    if (!(target->regs.rkey & SDXI_RKEY_EN))
        return refuse(cxt, target, ref, "its MMIO_RKEY.en is 0");
    entries = SDXI_KEY_ENTRIES(SDXI_GET(SDXI_RKEY_SZ, target->regs.rkey));
    if (ref->rkey >= entries)
        return refuse(cxt, target, ref, "its table has %u entries", entries);

    cxt->fn->abroad |= sdxi_member_bit(target);
    entry = *SDXI_REF_TABLE(
        target, (target->regs.rkey & SDXI_RKEY_PTR) + ref->rkey * sizeof(*key),
        SDXI_ERRV_FN_RKEY);
    entry.buffer = ref->buffer;
    entry.sfunc = ref->sfunc;
    entry.via = ref->via = target;
    status = sdxi_mem_read(cxt, &entry, key, sizeof(*key));
    if (status)
        return status;
    if (cxt->fn->disturbed)
        return SDXI_AGAIN;

    if (!(sdxi_from_le(16, key->flags) & SDXI_KEY_VL))
        return refuse(cxt, target, ref, "it is not valid (vl = 0)");
    if (target->strict)
        sdxi_strict_rkey(target, ref->rkey, key, cxt->job.offset);
    if (sdxi_from_le(16, key->sfunc) != requester)
        return refuse(cxt, target, ref, "its req_sfunc is 0x%x, not 0x%x",
                      sdxi_from_le(16, key->sfunc), requester);
    return SDXI_DONE;
}

/* Completes a ref that has its sfunc and rkey. It holds for this turn. */
enum sdxi_status sdxi_rkey_buffer(struct sdxi_cxt *cxt, uint16_t requester,
                                  struct sdxi_ref *ref)
{
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = admit(cxt, requester, ref, &key);

    ref->pasid = sdxi_key_pasid(&key);
    return status;
}

/* Has the target raise the vector of its RKey. */
enum sdxi_status sdxi_rkey_interrupt(struct sdxi_cxt *cxt, uint16_t requester,
                                     struct sdxi_ref *ref)
{
    struct sdxi_key_ent key = {0};
    enum sdxi_status status = admit(cxt, requester, ref, &key);
    uint16_t flags = sdxi_from_le(16, key.flags);
    unsigned int vector = SDXI_GET(SDXI_KEY_INTR_NUM, flags);

    if (status)
        return status;
    if (!(flags & SDXI_KEY_IV))
        return refuse(cxt, ref->via, ref, "it has no vector (iv = 0)");
    if (vector >= ref->via->config.vectors)
        return refuse(cxt, ref->via, ref,
                      "its intr_num is %u, past the %" PRIu32 " vectors",
                      vector, ref->via->config.vectors);
    cxt->fn->recent_bits = 0;
    return sdxi_fn_interrupt(ref->via, vector);
}

/* Requesters get half of the log, so that they cannot crowd out real errors. */
static bool log_has_room(const struct sdxi_regs *regs)
{
    return regs->err_wrt - regs->err_rd <
           SDXI_ERRLOG_ENTRIES(SDXI_GET(SDXI_ERR_CFG_SZ, regs->err_cfg)) / 2;
}

/* The porter is a context of the function's own, which logs its refusals. */
enum sdxi_status sdxi_porter_turn(struct sdxi_cxt *porter)
{
    struct sdxi_fn *fn = porter->fn;
    enum sdxi_status status;

    if (fn->state != SDXI_GSV_ACTIVE || !fn->refusals ||
        (porter->phase != SDXI_PHASE_ALERT && !log_has_room(&fn->regs))) {
        fn->refusals = 0;
        porter->phase = SDXI_PHASE_OFF;
        return SDXI_WAIT;
    }
    if (porter->phase != SDXI_PHASE_ALERT) {
        porter->error = SDXI_ERRLOG_VL |
                        SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
                        SDXI_PUT(SDXI_ERRLOG_STEP, SDXI_ERRV_FN_RKEY) |
                        SDXI_PUT(SDXI_ERRLOG_SUB_STEP, SDXI_ERR_SUB_VALIDATION);
        status = sdxi_error_log(porter);
        if (sdxi_not_yet(status))
            return status;
        porter->phase = SDXI_PHASE_ALERT;
    } else if (!sdxi_error_alert(fn)) {
        porter->phase = SDXI_PHASE_OFF;
        fn->refusals--;
    }
    return SDXI_AGAIN;
}
