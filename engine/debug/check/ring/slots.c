/* SPDX-License-Identifier: MIT */
/* A slot is the function's from when it is valid until Read_Index passes it. */
#include "watch.h"

static void report_rewritten(struct sdxi_cxt_job *job)
{
    sdxi_job_finding(
        job, SDXI_CHECK_SLOT_REWRITTEN,
        "its ring slot was rewritten before Read_Index had passed it");
}

void sdxi_check_slot_read(struct sdxi_ring_watch *watch,
                          struct sdxi_cxt_job *job)
{
    struct sdxi_record *record = sdxi_record_find(watch, job->index);

    if (!record || !record->digest ||
        (sdxi_desc_is_valid(&job->desc) &&
         record->digest == sdxi_digest(&job->desc)))
        return;
    report_rewritten(job);
    /* What the record says of the descriptor is no longer true. */
    record->digest = 0;
    record->role = SDXI_ROLE_OTHER;
    record->has_block = false;
}

/* A clear valid bit does not free a slot, so the slot must be unchanged. */
void sdxi_check_slot_at_advance(struct sdxi_ring_watch *watch,
                                struct sdxi_cxt_job *job)
{
    struct sdxi_desc desc, taken = job->desc;

    taken.opcode &= ~sdxi_to_le(32, SDXI_DSC_VL);
    if (!job->failed && job->cxt->read_index == job->index &&
        sdxi_peek_slot(watch, job->index, &desc) &&
        memcmp((void *)&desc, (void *)&taken, sizeof(desc)) != 0)
        report_rewritten(job);
}
