/* SPDX-License-Identifier: MIT */
/*
 * AdminGrp. Only the layouts of running contexts are cached, and CXT_UPD waits
 * until they have been read again. That leaves nothing for the other updates to
 * do, and only stops for a SYNC to wait for.
 */
#include "strict.h"

static uint32_t range_start(const struct sdxi_cxt *admin)
{
    return sdxi_from_le(16, admin->job.desc.cxt_start);
}

/* One past the last context. */
static uint32_t range_end(const struct sdxi_cxt *admin)
{
    return sdxi_min(sdxi_from_le(16, admin->job.desc.cxt_end) + 1,
                    admin->fn->config.contexts);
}

/* What is left of a request that the admin context makes of itself. */
static unsigned int own_share(const struct sdxi_cxt *admin,
                              unsigned int request)
{
    /* A restart would wait for the stop, and the stop for this descriptor. */
    if (admin->stop)
        request &= ~(SDXI_REQ_START | SDXI_REQ_RESTORE);
    /* The descriptor that stops its own context still completes. */
    return request & ~SDXI_REQ_HARD;
}

/* Ends when every context in the range has taken the request. */
static enum sdxi_status broadcast(struct sdxi_cxt *admin, unsigned int request)
{
    struct sdxi_fn *fn = admin->fn;

    if (!admin->job.applied) {
        admin->job.applied = true;
        for (uint32_t id = range_start(admin); id < range_end(admin); id++) {
            unsigned int share =
                id == admin->id ? own_share(admin, request) : request;

            if (share)
                sdxi_cxt_request(&fn->cxts[id], share);
            fn->budget -= SDXI_VISIT_COST;
        }
    }
    return fn->requested ? sdxi_cxt_wait(admin, SDXI_WAIT_CONTEXTS) : SDXI_DONE;
}

static enum sdxi_status synchronize(struct sdxi_cxt *admin, unsigned int filter)
{
    struct sdxi_fn *fn = admin->fn;
    struct sdxi_job *job = &admin->job;

    if (filter > SDXI_SYNC_FN)
        return sdxi_reject(admin, SDXI_ERRV_DSC_GEN,
                           "flt is %u: it must be from 0 to %d", filter,
                           SDXI_SYNC_FN);
    if (filter != SDXI_SYNC_STOP)
        return SDXI_DONE;

    for (; range_start(admin) + job->offset < range_end(admin); job->offset++) {
        const struct sdxi_cxt *cxt =
            &fn->cxts[range_start(admin) + job->offset];

        if (cxt->stop && cxt != admin)
            return sdxi_cxt_wait(admin, SDXI_WAIT_CONTEXTS);
        fn->budget -= SDXI_VISIT_COST;
    }
    return SDXI_DONE;
}

static enum sdxi_status interrupt(struct sdxi_cxt *admin)
{
    struct sdxi_job *job = &admin->job;
    uint32_t vectors = admin->fn->config.vectors;

    job->vector =
        SDXI_GET(SDXI_ADM_INTR_NUM, sdxi_from_le(16, job->desc.intr_num));
    if (job->vector >= vectors)
        return sdxi_reject(admin, SDXI_ERRV_DSC_GEN,
                           "intr_num is %u, past the %" PRIu32 " vectors",
                           job->vector, vectors);
    job->interrupts = true;
    return SDXI_DONE;
}

enum sdxi_status sdxi_op_admin(struct sdxi_cxt *cxt, enum sdxi_op op)
{
    uint32_t param = sdxi_from_le(32, cxt->job.desc.param);

    if (cxt->id != SDXI_ADMIN_CXT)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "type is AdminGrp, which only context 0 may use");
    if (param & SDXI_ADMIN_VF)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "vf must be 0: there are no virtual functions");

    if (cxt->fn->strict && !cxt->job.applied)
        sdxi_strict_admin(cxt, op);
    switch (op) {
    case SDXI_OP_CXT_UPD:
        return broadcast(cxt, SDXI_REQ_UPDATE);
    case SDXI_OP_CXT_START_NM:
        return broadcast(cxt, SDXI_REQ_START);
    case SDXI_OP_CXT_START_RS:
        return broadcast(cxt, SDXI_REQ_RESTORE);
    case SDXI_OP_CXT_STOP:
        return broadcast(cxt, SDXI_REQ_STOP_SW |
                                  (param & SDXI_ADMIN_HS ? SDXI_REQ_HARD : 0));
    case SDXI_OP_SYNC:
        return synchronize(cxt, SDXI_GET(SDXI_ADMIN_FLT, param));
    case SDXI_OP_ADM_INTR:
        return interrupt(cxt);
    default:
        return SDXI_DONE;
    }
}
