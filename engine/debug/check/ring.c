/* SPDX-License-Identifier: MIT */
/*
 * Checks of the ring protocol. A slot is the function's from when it is valid
 * and rung until Read_Index has passed it.
 */
#include "../../core/ring.h"

#include "checker.h"

/* Reads a structure of the context's, and gives up if that is not possible. */
static bool peek(struct sdxi_cxt *cxt, uint64_t addr, enum sdxi_err_step step,
                 void *buf, size_t len)
{
    return sdxi_mem_peek(
        &cxt->task, SDXI_REF(NULL, addr, cxt->layout.pasid, step), buf, len);
}

static bool peek_slot(struct sdxi_cxt *cxt, uint64_t index,
                      struct sdxi_desc *desc)
{
    return peek(cxt, sdxi_ring_slot(cxt, index), SDXI_ERRV_DSC_GEN, desc,
                sizeof(*desc));
}

static bool is_valid(const struct sdxi_desc *desc)
{
    return sdxi_from_le(32, desc->opcode) & SDXI_DSC_VL;
}

/* The digest covers all but the valid bit, and is never 0. */
static uint32_t digest(const struct sdxi_desc *desc)
{
    struct sdxi_desc copy = *desc;
    uint64_t words[sizeof(copy) / sizeof(uint64_t)], hash = 0;

    sdxi_desc_set_flags(&copy, SDXI_DSC_VL);
    memcpy(words, &copy, sizeof(words));
    for (size_t i = 0; i < SDXI_COUNT(words); i++)
        hash = sdxi_hash(hash, words[i]);
    return hash | 1;
}

/* Reads the descriptor at an index, if software has published one there. */
static bool peek_published(struct sdxi_cxt *cxt, uint64_t index,
                           struct sdxi_desc *desc)
{
    sdxi_le64 end;

    return index - cxt->read_index < cxt->layout.ring_entries &&
           peek(cxt, cxt->layout.write_index, SDXI_ERRV_WRT_IDX, &end,
                sizeof(end)) &&
           index < sdxi_from_le(64, end) && peek_slot(cxt, index, desc) &&
           is_valid(desc);
}

void sdxi_watch_idle(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    sdxi_watch_of(self, cxt)->idle = true;
}

/* Remembers the descriptors that a doorbell has handed to the function. */
void sdxi_watch_published(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, cxt);
    uint64_t next = cxt->read_index;
    struct sdxi_desc desc;

    watch->idle = false;
    if (cxt->last_job)
        next = sdxi_max(next, cxt->last_job->index + 1);
    watch->watched_end = sdxi_max(watch->watched_end, next);
    while (watch->watched_end - cxt->read_index < SDXI_WATCHED_SLOTS &&
           peek_published(cxt, watch->watched_end, &desc))
        watch->slots[watch->watched_end++ % SDXI_WATCHED_SLOTS] = digest(&desc);
}

static void report_rewritten(struct sdxi_cxt_job *job)
{
    sdxi_job_finding(
        job, SDXI_CHECK_SLOT_REWRITTEN,
        "its ring slot was rewritten before Read_Index had passed it");
}

void sdxi_check_slot_read(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_cxt_watch *watch = sdxi_watch_of(self, job->cxt);
    uint32_t *seen = &watch->slots[job->index % SDXI_WATCHED_SLOTS];

    if (job->index < watch->watched_end && *seen &&
        (!is_valid(&job->desc) || *seen != digest(&job->desc)))
        report_rewritten(job);
    *seen = 0;
    if (is_valid(&job->desc)) {
        /* The descriptor may be left in the ring for a while yet. */
        *seen = digest(&job->desc);
        watch->watched_end = sdxi_max(watch->watched_end, job->index + 1);
        watch->idle = false;
    }
}

/* A clear valid bit does not free a slot, so the slot must be unchanged. */
void sdxi_check_slot_at_advance(struct sdxi_feature *self,
                                struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_desc desc;

    sdxi_watch_of(self, cxt)->slots[job->index % SDXI_WATCHED_SLOTS] = 0;
    if (!job->failed && cxt->read_index == job->index &&
        peek_slot(cxt, job->index, &desc) &&
        (is_valid(&desc) || digest(&desc) != digest(&job->desc)))
        report_rewritten(job);
}

/* Whether a doorbell is pending, or was dropped during a function stop. */
static bool may_have_been_rung(const struct sdxi_cxt *cxt)
{
    const struct sdxi_doorbells *doorbells = &cxt->task.fn->doorbells;

    return atomic_load(&doorbells->missed) ||
           sdxi_doorbell_is_pending(doorbells, cxt->id);
}

void sdxi_check_all_rung(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_desc desc;

    if (sdxi_watch_of(self, cxt)->idle && !cxt->first_job &&
        peek_published(cxt, cxt->read_index, &desc) && !may_have_been_rung(cxt))
        sdxi_cxt_finding(
            cxt, SDXI_CHECK_NEVER_RUNG,
            "it stops with descriptor %" PRIu64
            " valid, but never rung: write the doorbell after the valid bit",
            cxt->read_index);
}

uint64_t sdxi_site_of_descriptor(const struct sdxi_cxt *cxt, uint64_t index)
{
    return SDXI_NO_SITE;
}
