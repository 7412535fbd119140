/* SPDX-License-Identifier: MIT */
/*
 * AdminGrp. Only the layouts of running contexts are cached, and CXT_UPD waits
 * until they have been read again. That leaves nothing for the other updates to
 * do but to cut short the turns that have read an RKey.
 *
 * An operation acts on a subject: the admin context's own function, or a VF.
 */
#include "strict.h"

static uint32_t range_start(const struct sdxi_cxt *admin)
{
    return sdxi_from_le(16, admin->job.desc.cxt_start);
}

/* One past the last context. */
static uint32_t range_end(const struct sdxi_cxt *admin,
                          const struct sdxi_fn *subject)
{
    return sdxi_min(sdxi_from_le(16, admin->job.desc.cxt_end) + 1,
                    subject->config.contexts);
}

static enum sdxi_status await_contexts(struct sdxi_cxt *admin,
                                       const struct sdxi_fn *subject)
{
    return subject == admin->fn ? sdxi_cxt_wait(admin, SDXI_WAIT_CONTEXTS)
                                : sdxi_group_wait(admin, SDXI_WAIT_CONTEXTS);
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

static void post(struct sdxi_cxt *admin, struct sdxi_fn *subject,
                 unsigned int request)
{
    for (uint32_t id = range_start(admin); id < range_end(admin, subject);
         id++) {
        struct sdxi_cxt *cxt = &subject->cxts[id];
        unsigned int share = cxt == admin ? own_share(admin, request) : request;

        if (share)
            sdxi_cxt_request(cxt, share);
        admin->fn->budget -= SDXI_VISIT_COST;
    }
    if (subject != admin->fn && subject->ops.kick)
        subject->ops.kick(subject->host);
}

/* Ends when every context in the range has taken the request. */
static enum sdxi_status broadcast(struct sdxi_cxt *admin,
                                  struct sdxi_fn *subject, unsigned int request)
{
    struct sdxi_job *job = &admin->job;

    if (!job->applied) {
        /* A VF that is not active has no tables to speak of. */
        if (subject != admin->fn && subject->state != SDXI_GSV_ACTIVE)
            return SDXI_DONE;
        job->old = subject->settled;
        post(admin, subject, request);
    }
    /* A VF's own driver may have made new requests since ours were served. */
    if (subject->requested && subject->settled == job->old)
        return await_contexts(admin, subject);
    return SDXI_DONE;
}

static enum sdxi_status await_stops(struct sdxi_cxt *admin,
                                    const struct sdxi_fn *subject)
{
    struct sdxi_job *job = &admin->job;

    for (; range_start(admin) + job->offset < range_end(admin, subject);
         job->offset++) {
        const struct sdxi_cxt *cxt =
            &subject->cxts[range_start(admin) + job->offset];

        if (cxt->stop && cxt != admin)
            return await_contexts(admin, subject);
        admin->fn->budget -= SDXI_VISIT_COST;
    }
    return SDXI_DONE;
}

static enum sdxi_status synchronize(struct sdxi_cxt *admin,
                                    const struct sdxi_fn *subject,
                                    unsigned int filter)
{
    if (filter > SDXI_SYNC_FN)
        return sdxi_reject(admin, SDXI_ERRV_DSC_GEN,
                           "flt is %u: it must be from 0 to %d", filter,
                           SDXI_SYNC_FN);
    if (filter == SDXI_SYNC_STOP)
        return await_stops(admin, subject);
    if (filter >= SDXI_SYNC_RKEY && sdxi_group_evicting(admin->fn))
        return sdxi_group_wait(admin, SDXI_WAIT_REQUESTERS);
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

static enum sdxi_status act(struct sdxi_cxt *admin, struct sdxi_fn *subject,
                            enum sdxi_op op, uint32_t param)
{
    switch (op) {
    case SDXI_OP_CXT_UPD:
        return broadcast(admin, subject, SDXI_REQ_UPDATE);
    case SDXI_OP_CXT_START_NM:
        return broadcast(admin, subject, SDXI_REQ_START);
    case SDXI_OP_CXT_START_RS:
        return broadcast(admin, subject, SDXI_REQ_RESTORE);
    case SDXI_OP_CXT_STOP:
        return broadcast(admin, subject,
                         SDXI_REQ_STOP_SW |
                             (param & SDXI_ADMIN_HS ? SDXI_REQ_HARD : 0));
    case SDXI_OP_FN_UPD:
    case SDXI_OP_RKEY_UPD:
        sdxi_group_evict(subject);
        return SDXI_DONE;
    case SDXI_OP_SYNC:
        return synchronize(admin, subject, SDXI_GET(SDXI_ADMIN_FLT, param));
    case SDXI_OP_ADM_INTR:
        return interrupt(admin);
    default:
        return SDXI_DONE;
    }
}

static enum sdxi_status find_vf(struct sdxi_cxt *admin, uint16_t number,
                                struct sdxi_fn **vf)
{
    if (admin->fn->config.vf_num)
        return sdxi_reject(admin, SDXI_ERRV_DSC_GEN,
                           "vf must be 0: this is a virtual function");
    *vf = sdxi_group_find_vf(admin->fn, number);
    /* One that goes while the operation waits for it leaves nothing to do. */
    if (!*vf && !admin->job.applied)
        return sdxi_reject(admin, SDXI_ERRV_DSC_GEN,
                           "vf is 1, but there is no VF %u: vf_num counts the "
                           "enabled ones from 1",
                           number);
    if (*vf && (*vf)->must_forget)
        return sdxi_group_wait(admin, SDXI_WAIT_CONTEXTS);
    return SDXI_DONE;
}

enum sdxi_status sdxi_op_admin(struct sdxi_cxt *cxt, enum sdxi_op op)
{
    uint32_t param = sdxi_from_le(32, cxt->job.desc.param);
    struct sdxi_fn *subject = cxt->fn;
    enum sdxi_status status = SDXI_DONE;

    if (cxt->id != SDXI_ADMIN_CXT)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "type is AdminGrp, which only context 0 may use");
    if (param & SDXI_ADMIN_VF)
        status = find_vf(cxt, SDXI_GET(SDXI_ADMIN_VF_NUM, param), &subject);
    if (status || !subject)
        return status;

    if (subject->strict && !cxt->job.applied)
        sdxi_strict_admin(cxt, subject, op);
    status = act(cxt, subject, op, param);
    cxt->job.applied = true;
    return status;
}
