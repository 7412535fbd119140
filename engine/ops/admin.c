/* SPDX-License-Identifier: MIT */
/*
 * AdminGrp. Only the layouts of running contexts are cached, and CXT_UPD waits
 * until they have been read again. That leaves nothing for the other updates to
 * do but to cut short the turns that have read an RKey.
 *
 * An operation acts on a subject: the admin context's own function, or a VF.
 */
#include <stdio.h>

#include "../core/peers.h"
#include "discovery.h"
#include "table.h"

typedef enum sdxi_status admin_action(struct sdxi_cxt_job *job,
                                      struct sdxi_fn *subject);

static uint32_t param_of(const struct sdxi_desc *desc)
{
    return sdxi_from_le(32, desc->param);
}

enum sdxi_status sdxi_reject_vf_num(struct sdxi_cxt_job *job)
{
    return sdxi_job_reject(job,
                           "vf is 1, but no enabled VF has vf_num %llu: the "
                           "first is 0",
                           SDXI_GET(SDXI_ADMIN_VF_NUM, param_of(&job->desc)));
}

static enum sdxi_status find_vf(struct sdxi_cxt_job *job, struct sdxi_fn **vf)
{
    struct sdxi_fn *pf = sdxi_job_fn(job);
    uint16_t number = SDXI_GET(SDXI_ADMIN_VF_NUM, param_of(&job->desc));

    if (pf->config.vf_num)
        return sdxi_job_reject(job, "vf must be 0: this is a virtual function");
    *vf = pf->peers->find_vf(pf, number);
    /* A VF that goes while the operation waits for it leaves nothing to do. */
    if (!*vf && !job->applied)
        return sdxi_reject_vf_num(job);
    if (*vf && (*vf)->must_drop_contexts)
        return pf->peers->wait(&job->cxt->task, SDXI_WAIT_CONTEXTS);
    return SDXI_DONE;
}

/* Runs an action on the subject. Its first call finds job->applied clear. */
static enum sdxi_status act_on_subject(struct sdxi_cxt_job *job,
                                       admin_action *action)
{
    struct sdxi_fn *subject = sdxi_job_fn(job);
    enum sdxi_status status = SDXI_DONE;

    if (param_of(&job->desc) & SDXI_ADMIN_VF)
        status = find_vf(job, &subject);
    if (status || !subject)
        return status;

    if (!job->applied)
        SDXI_NOTIFY(subject, admin_begins, job);
    status = action ? action(job, subject) : SDXI_DONE;
    job->applied = true;
    return status;
}

static uint32_t range_start(const struct sdxi_cxt_job *job)
{
    return sdxi_from_le(16, job->desc.cxt_start);
}

/* Returns the number that follows the last context of the range. */
static uint32_t range_end(const struct sdxi_cxt_job *job,
                          const struct sdxi_fn *subject)
{
    return sdxi_min(sdxi_from_le(16, job->desc.cxt_end) + 1,
                    subject->config.contexts);
}

static enum sdxi_status await_contexts(struct sdxi_cxt_job *job,
                                       const struct sdxi_fn *subject)
{
    struct sdxi_task *task = &job->cxt->task;

    if (subject == task->fn)
        return sdxi_task_wait(task, SDXI_WAIT_CONTEXTS);
    return task->fn->peers->wait(task, SDXI_WAIT_CONTEXTS);
}

/* Returns what is left of requests that the admin context makes of itself. */
static unsigned int requests_to_self(const struct sdxi_cxt *admin,
                                     unsigned int requests)
{
    /* A restart would wait for the stop, and the stop for this descriptor. */
    if (admin->stop)
        requests &= ~(SDXI_REQ_START | SDXI_REQ_RESTORE);
    /* The descriptor that stops its own context still completes. */
    return requests & ~SDXI_REQ_HARD;
}

static void post_requests(struct sdxi_cxt_job *job, struct sdxi_fn *subject,
                          unsigned int requests)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);

    for (uint32_t id = range_start(job); id < range_end(job, subject); id++) {
        struct sdxi_cxt *cxt = &subject->cxts[id];
        unsigned int share =
            cxt == job->cxt ? requests_to_self(cxt, requests) : requests;

        if (share == SDXI_REQ_UPDATE && subject == fn &&
            SDXI_ASK(fn, may_update, cxt))
            share = 0;
        if (share)
            sdxi_cxt_request(cxt, share);
        fn->turn.budget -= SDXI_VISIT_COST;
    }
    if (subject != fn)
        sdxi_fn_kick(subject);
}

/* Ends when every context in the range has taken the requests. */
static enum sdxi_status broadcast(struct sdxi_cxt_job *job,
                                  struct sdxi_fn *subject,
                                  unsigned int requests)
{
    if (!job->applied) {
        /* The tables of a VF that is not active may not be read. */
        if (subject != sdxi_job_fn(job) && subject->state != SDXI_GSV_ACTIVE)
            return SDXI_DONE;
        job->result = subject->request_epoch;
        post_requests(job, subject, requests);
    }
    /* A VF's own driver may have made new requests since ours were served. */
    if (subject->requested && subject->request_epoch == job->result)
        return await_contexts(job, subject);
    return SDXI_DONE;
}

static enum sdxi_status request_of_contexts(struct sdxi_cxt_job *job,
                                            struct sdxi_fn *subject)
{
    bool hard = param_of(&job->desc) & SDXI_ADMIN_HS;

    switch (sdxi_desc_op(&job->desc)) {
    case SDXI_OP_CXT_START_NM:
        return broadcast(job, subject, SDXI_REQ_START);
    case SDXI_OP_CXT_START_RS:
        return broadcast(job, subject, SDXI_REQ_RESTORE);
    case SDXI_OP_CXT_STOP:
        return broadcast(job, subject,
                         SDXI_REQ_STOP_SW | (hard ? SDXI_REQ_HARD : 0));
    default:
        return broadcast(job, subject, SDXI_REQ_UPDATE);
    }
}

static enum sdxi_status run_cxt_request(struct sdxi_cxt_job *job)
{
    return act_on_subject(job, request_of_contexts);
}

static enum sdxi_status run_akey_upd(struct sdxi_cxt_job *job)
{
    return act_on_subject(job, NULL);
}

static enum sdxi_status invalidate_rkeys(struct sdxi_cxt_job *job,
                                         struct sdxi_fn *subject)
{
    subject->peers->invalidate_rkeys(subject);
    return SDXI_DONE;
}

static enum sdxi_status run_rkey_upd(struct sdxi_cxt_job *job)
{
    return act_on_subject(job, invalidate_rkeys);
}

static enum sdxi_status await_stops(struct sdxi_cxt_job *job,
                                    const struct sdxi_fn *subject)
{
    for (; range_start(job) + job->offset < range_end(job, subject);
         job->offset++) {
        const struct sdxi_cxt *cxt =
            &subject->cxts[range_start(job) + job->offset];

        if (cxt->stop && cxt != job->cxt)
            return await_contexts(job, subject);
        sdxi_job_fn(job)->turn.budget -= SDXI_VISIT_COST;
    }
    return SDXI_DONE;
}

static enum sdxi_status synchronize(struct sdxi_cxt_job *job,
                                    struct sdxi_fn *subject)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    unsigned int filter = SDXI_GET(SDXI_ADMIN_FLT, param_of(&job->desc));

    if (filter > SDXI_SYNC_FN)
        return sdxi_job_reject(job, "flt is %u: it must be from 0 to %d",
                               filter, SDXI_SYNC_FN);
    if (filter == SDXI_SYNC_STOP)
        return await_stops(job, subject);
    if (filter >= SDXI_SYNC_RKEY && fn->peers->old_rkeys_in_use(fn))
        return fn->peers->wait(&job->cxt->task, SDXI_WAIT_REQUESTERS);
    return SDXI_DONE;
}

static enum sdxi_status run_sync(struct sdxi_cxt_job *job)
{
    return act_on_subject(job, synchronize);
}

/* The vector is the admin context's own function's, whatever the subject is. */
static enum sdxi_status choose_vector(struct sdxi_cxt_job *job,
                                      struct sdxi_fn *subject)
{
    uint32_t vectors = sdxi_job_fn(job)->config.vectors;
    unsigned int vector =
        SDXI_GET(SDXI_ADM_INTR_NUM, sdxi_from_le(16, job->desc.intr_num));

    if (vector >= vectors)
        return sdxi_job_reject(job,
                               "intr_num is %u, past the %" PRIu32 " vectors",
                               vector, vectors);
    sdxi_job_set_vector(job, vector);
    return SDXI_DONE;
}

static enum sdxi_status run_adm_intr(struct sdxi_cxt_job *job)
{
    return act_on_subject(job, choose_vector);
}

/* The arguments for a range that is printed as "%u..%u". */
#define CXTS(desc) \
    sdxi_from_le(16, (desc)->cxt_start), sdxi_from_le(16, (desc)->cxt_end)
#define KEYS(desc) \
    sdxi_from_le(16, (desc)->key_start), sdxi_from_le(16, (desc)->key_end)

static void format_cxt_upd(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " cxt=%u..%u level=%llu", CXTS(desc),
             SDXI_GET(SDXI_ADMIN_LEVEL, param_of(desc)));
}

static void format_akey_upd(const struct sdxi_desc *desc, char *buf,
                            size_t size)
{
    snprintf(buf, size, " cxt=%u..%u key=%u..%u", CXTS(desc), KEYS(desc));
}

static void format_rkey_upd(const struct sdxi_desc *desc, char *buf,
                            size_t size)
{
    snprintf(buf, size, " key=%u..%u", KEYS(desc));
}

static void format_start_stop(const struct sdxi_desc *desc, char *buf,
                              size_t size)
{
    snprintf(buf, size, " cxt=%u..%u%s%s", CXTS(desc),
             param_of(desc) & SDXI_ADMIN_HS ? " hs" : "",
             param_of(desc) & SDXI_ADMIN_DV ? " dv" : "");
}

static void format_sync(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " cxt=%u..%u key=%u..%u flt=%llu", CXTS(desc),
             KEYS(desc), SDXI_GET(SDXI_ADMIN_FLT, param_of(desc)));
}

static void format_adm_intr(const struct sdxi_desc *desc, char *buf,
                            size_t size)
{
    snprintf(buf, size, " intr_num=%u", sdxi_from_le(16, desc->intr_num));
}

/* The admin operations share one layout. */
#define ADMIN_ROW(op, run_op, format_op)                         \
    SDXI_ROW(op, .run = (run_op), .format = (format_op),         \
             .defined_param = SDXI_ADMIN_LEVEL | SDXI_ADMIN_HS | \
                              SDXI_ADMIN_DV | SDXI_ADMIN_VF |    \
                              SDXI_ADMIN_VF_NUM,                 \
             .defined_words = {SDXI_WHOLE_WORD, SDXI_WHOLE_WORD})

static const struct sdxi_op_def rows[] = {
    ADMIN_ROW(FN_UPD, run_rkey_upd, NULL),
    ADMIN_ROW(CXT_UPD, run_cxt_request, format_cxt_upd),
    ADMIN_ROW(AKEY_UPD, run_akey_upd, format_akey_upd),
    ADMIN_ROW(CXT_START_NM, run_cxt_request, format_start_stop),
    ADMIN_ROW(CXT_STOP, run_cxt_request, format_start_stop),
    ADMIN_ROW(ADM_INTR, run_adm_intr, format_adm_intr),
    ADMIN_ROW(SYNC, run_sync, format_sync),
    ADMIN_ROW(RKEY_UPD, run_rkey_upd, format_rkey_upd),
    ADMIN_ROW(CXT_START_RS, run_cxt_request, format_start_stop),
    SDXI_ROW(DISC, .run = sdxi_run_disc, .format = sdxi_format_disc,
             .defined_param = SDXI_DISC_INDEX_START | SDXI_DISC_INDEX_END,
             .defined_words = {0, SDXI_DISC_ADDR}),
};

const struct sdxi_op_group sdxi_admin_group = {
    .name = "AdminGrp",
    .short_name = "admin",
    .admin_only = true,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};

const struct sdxi_op_group sdxi_admin_group_1_0 = {
    .name = "AdminGrp",
    .short_name = "admin",
    .admin_only = true,
    .ops = rows,
    .count = SDXI_OP_SUBTYPE(SDXI_OP_DISC),
};
