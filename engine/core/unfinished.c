/* SPDX-License-Identifier: MIT */
/* Work that a stop or a reset leaves unfinished. */
#include "unfinished.h"

#include "error.h"
#include "job.h"

static bool can_withdraw(const struct sdxi_cxt_job *job)
{
    return job->todo & SDXI_STAGE_ADVANCE && !job->applied && !job->cxt->error;
}

void sdxi_cxt_give_up(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *job = cxt->first_job;

    if (cxt->stop != SDXI_STOP_SOFT)
        return;
    /* What has been sent elsewhere may still land, so it cannot be repeated. */
    while (job && !(job->todo & SDXI_STAGE_CONFIRM))
        job = job->next;
    if (!job && can_withdraw(cxt->current)) {
        cxt->current->withdrawn = true;
        return;
    }
    sdxi_job_fail(job ?: cxt->current, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_OTHER,
                  SDXI_NO_BUFFER,
                  "a soft stop gave up waiting for it, and it cannot be "
                  "repeated");
    cxt->stop = SDXI_STOP_HARD;
}

void sdxi_loss_note(struct sdxi_loss *loss, uint64_t index)
{
    loss->index = loss->valid ? sdxi_min(loss->index, index) : index;
    loss->valid = true;
}

struct sdxi_loss sdxi_cxt_loss(const struct sdxi_cxt *cxt)
{
    struct sdxi_loss loss = cxt->loss;

    if (cxt->phase != SDXI_PHASE_RUNNING && cxt->phase != SDXI_PHASE_HALT)
        return loss;
    FOR_EACH_JOB (job, cxt)
        if (job->todo & (SDXI_STAGE_EXECUTE | SDXI_STAGE_CONFIRM))
            sdxi_loss_note(&loss, job->index);
    loss.sts = cxt->layout.sts;
    loss.read_index = cxt->read_index;
    return loss;
}

void sdxi_cxt_check_loss(struct sdxi_cxt *cxt)
{
    struct sdxi_loss *loss = &cxt->loss;
    struct sdxi_cxt_job lost = {.cxt = cxt, .index = loss->index};

    /* Software that has emptied or replaced the ring knows of the loss. */
    if (loss->sts != cxt->layout.sts || cxt->read_index <= loss->index ||
        cxt->read_index > loss->read_index)
        loss->valid = false;
    if (loss->valid)
        sdxi_job_fail(&lost, SDXI_ERRV_DSC_GEN, SDXI_ERR_SUB_OTHER,
                      SDXI_NO_BUFFER,
                      "a stop or a reset left it unfinished, so the context "
                      "cannot go on behind it");
}
