/* SPDX-License-Identifier: MIT */
/*
 * Strict mode: the ring protocol. A slot is the function's from when it is
 * valid and rung until Read_Index has passed it.
 */
#include "strict.h"

static bool peek(struct sdxi_cxt *cxt, const struct sdxi_ref *ref, void *buf,
                 size_t len)
{
    enum sdxi_status status;

    cxt->fn->peeking = true;
    status = sdxi_mem_read(cxt, ref, buf, len);
    cxt->fn->peeking = false;
    return !status;
}

static bool is_valid(const struct sdxi_desc *desc)
{
    return sdxi_from_le(32, desc->opcode) & SDXI_DSC_VL;
}

/* Of all but the valid bit, and never 0. */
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
    const struct sdxi_layout *layout = &cxt->layout;
    sdxi_le64 end;

    return index - cxt->read_index < layout->ring_entries &&
           peek(cxt,
                SDXI_REF_RING(layout, layout->write_index, SDXI_ERRV_WRT_IDX),
                &end, sizeof(end)) &&
           index < sdxi_from_le(64, end) &&
           peek(cxt, SDXI_REF_SLOT(cxt, index), desc, sizeof(*desc)) &&
           is_valid(desc);
}

/* A doorbell has come for a context that was running already. */
void sdxi_strict_rung(struct sdxi_cxt *cxt)
{
    struct sdxi_strict *strict = sdxi_strict_of(cxt);
    uint64_t next = cxt->read_index;
    struct sdxi_desc desc;

    strict->idle = false;
    sdxi_strict_layout(cxt);
    if (strict->unsynced)
        sdxi_warn(cxt, false,
                  "rung after a CXT_UPD with no SYNC: the function may still "
                  "use its old table entries");
    strict->unsynced = false;

    if (sdxi_cxt_running(cxt))
        next = sdxi_max(next, cxt->job.index + 1);
    strict->watched_end = sdxi_max(strict->watched_end, next);
    while (strict->watched_end - cxt->read_index < SDXI_STRICT_SLOTS &&
           peek_published(cxt, strict->watched_end, &desc))
        strict->slots[strict->watched_end++ % SDXI_STRICT_SLOTS] =
            digest(&desc);
}

static void rewritten(struct sdxi_cxt *cxt)
{
    sdxi_warn(cxt, true,
              "its ring slot was rewritten before Read_Index had passed it");
}

/* The job holds what was found in the next slot, valid or not. */
void sdxi_strict_fetched(struct sdxi_cxt *cxt)
{
    struct sdxi_strict *strict = sdxi_strict_of(cxt);
    const struct sdxi_job *job = &cxt->job;
    uint32_t *seen = &strict->slots[job->index % SDXI_STRICT_SLOTS];

    if (job->index < strict->watched_end && *seen &&
        (!is_valid(&job->desc) || *seen != digest(&job->desc)))
        rewritten(cxt);
    *seen = 0;
    if (is_valid(&job->desc)) {
        /* It may be left in the ring for a while yet. */
        *seen = digest(&job->desc);
        strict->watched_end = sdxi_max(strict->watched_end, job->index + 1);
    }
}

/* A clear valid bit does not free a slot. */
void sdxi_strict_advancing(struct sdxi_cxt *cxt)
{
    const struct sdxi_job *job = &cxt->job;
    struct sdxi_desc desc;

    sdxi_strict_of(cxt)->slots[job->index % SDXI_STRICT_SLOTS] = 0;
    if (!job->incomplete && cxt->read_index == job->index &&
        peek(cxt, SDXI_REF_SLOT(cxt, job->index), &desc, sizeof(desc)) &&
        (is_valid(&desc) || digest(&desc) != digest(&job->desc)))
        rewritten(cxt);
}

void sdxi_strict_stopping(struct sdxi_cxt *cxt)
{
    struct sdxi_desc desc;

    sdxi_strict_layout(cxt);
    if (sdxi_strict_of(cxt)->idle && !sdxi_cxt_busy(cxt) &&
        peek_published(cxt, cxt->read_index, &desc) &&
        !sdxi_sched_may_be_rung(cxt))
        sdxi_warn(
            cxt, false,
            "it stops with descriptor %" PRIu64
            " valid, but never rung: write the doorbell after the valid bit",
            cxt->read_index);
}
