/* SPDX-License-Identifier: MIT */
/*
 * A descriptor's way from the ring to its completion. Unless the context has a
 * window (see reorder.c), descriptors run one at a time and in order, which
 * satisfies the fence and sequential flags.
 */
#include "link.h"
#include "strict.h"

uint64_t sdxi_ring_slot(const struct sdxi_cxt *cxt, uint64_t index)
{
    const struct sdxi_layout *layout = &cxt->layout;
    /* An update can bring a size of 0, which only the next fetch rejects. */
    uint64_t slot = layout->ring_entries ? index % layout->ring_entries : 0;

    return layout->ring + slot * sizeof(struct sdxi_desc);
}

static enum sdxi_status check_ring_size(struct sdxi_cxt *cxt)
{
    uint64_t limit = SDXI_RING_ENTRIES(cxt->fn->config.max_ds_ring_sz);
    uint32_t entries = cxt->layout.ring_entries;

    if (entries && entries <= limit)
        return SDXI_DONE;
    return sdxi_reject(cxt, SDXI_ERRV_CXT_CTL,
                       "CXT_CTL.ds_ring_sz is %" PRIu32
                       ": it must be from 1 to %" PRIu64,
                       entries, limit);
}

static enum sdxi_status read_write_index(struct sdxi_cxt *cxt)
{
    const struct sdxi_layout *layout = &cxt->layout;
    sdxi_le64 raw;
    uint64_t index;
    enum sdxi_status status = sdxi_mem_read(
        cxt, SDXI_REF_RING(layout, layout->write_index, SDXI_ERRV_WRT_IDX),
        &raw, sizeof(raw));

    if (status)
        return status;
    index = sdxi_from_le(64, raw);
    if (index < cxt->read_index ||
        index - cxt->read_index > layout->ring_entries)
        return sdxi_reject(cxt, SDXI_ERRV_WRT_IDX,
                           "Write_Index is %" PRIu64 ": it must be from "
                           "Read_Index (%" PRIu64 ") to %" PRIu32 " above that",
                           index, cxt->read_index, layout->ring_entries);
    cxt->write_index = index;
    cxt->rung = false;
    return SDXI_DONE;
}

static enum sdxi_status idle(struct sdxi_cxt *cxt, enum sdxi_wait reason)
{
    if (cxt->fn->strict)
        sdxi_strict_of(cxt)->idle = true;
    return sdxi_cxt_wait(cxt, reason);
}

static enum sdxi_status fetch(struct sdxi_cxt *cxt)
{
    struct sdxi_job *job = &cxt->job;
    enum sdxi_status status = check_ring_size(cxt);

    if (!status && (cxt->rung || cxt->read_index == cxt->write_index))
        status = read_write_index(cxt);
    if (status)
        return status;
    if (cxt->read_index == cxt->write_index)
        return idle(cxt, SDXI_WAIT_DOORBELL);

    *job = (struct sdxi_job){.index = cxt->read_index};
    status = sdxi_mem_read(cxt, SDXI_REF_SLOT(cxt, job->index), &job->desc,
                           sizeof(job->desc));
    if (status)
        return status;
    if (cxt->fn->strict)
        sdxi_strict_fetched(cxt);
    /* Write_Index may run ahead of the valid bits, for any length of time. */
    if (!(sdxi_from_le(32, job->desc.opcode) & SDXI_DSC_VL))
        return idle(cxt, SDXI_WAIT_VALID_BIT);
    if (cxt->fn->strict)
        sdxi_strict_of(cxt)->idle = false;
    if (cxt->fn->rules.count && sdxi_inject_holds(cxt))
        return sdxi_cxt_wait(cxt, SDXI_WAIT_HOLD);
    if (cxt->channel && !sdxi_link_admits(cxt))
        return sdxi_cxt_wait(cxt, SDXI_WAIT_PEER);
    return SDXI_DONE;
}

static enum sdxi_status consume(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_job *job = &cxt->job;
    uint8_t flags = sdxi_from_le(32, job->desc.opcode) & ~SDXI_DSC_VL;
    enum sdxi_status status =
        sdxi_mem_store(cxt, SDXI_REF_SLOT(cxt, job->index), flags, 1);

    if (sdxi_not_yet(status))
        return status;
    cxt->counters.descriptors++;
    if (fn->ops.trace_desc)
        fn->ops.trace_desc(fn->host, cxt->id, job->index, &job->desc);
    if (fn->strict && sdxi_op_name(sdxi_desc_op(&job->desc)))
        sdxi_strict_reserved(cxt, SDXI_ERRV_DSC_GEN, &job->desc);
    if (fn->rules.count)
        sdxi_inject_judge(cxt);
    return status;
}

/* Sets the valid bit again. Read_Index has not passed the slot. */
static enum sdxi_status put_back(struct sdxi_cxt *cxt)
{
    enum sdxi_status status =
        sdxi_mem_store(cxt, SDXI_REF_SLOT(cxt, cxt->job.index),
                       (uint8_t)sdxi_from_le(32, cxt->job.desc.opcode), 1);

    if (!status)
        cxt->counters.descriptors--;
    return status;
}

static enum sdxi_status execute(struct sdxi_cxt *cxt)
{
    if (cxt->job.incomplete || cxt->stop == SDXI_STOP_HARD)
        return SDXI_FAILED;
    if (cxt->job.withdrawn)
        return put_back(cxt);
    /* Its writes would vouch for those that failed. */
    if (sdxi_job_follows_fault(cxt) &&
        sdxi_from_le(32, cxt->job.desc.opcode) & SDXI_DSC_SE)
        return SDXI_FAILED;
    return cxt->fn->rules.count ? sdxi_inject_execute(cxt)
                                : sdxi_op_execute(cxt);
}

static enum sdxi_status advance(struct sdxi_cxt *cxt)
{
    const struct sdxi_layout *layout = &cxt->layout;
    uint64_t addr = layout->sts + offsetof(struct sdxi_cxt_sts, read_index);

    if (cxt->fn->strict)
        sdxi_strict_advancing(cxt);
    cxt->read_index = cxt->job.index + 1;
    return sdxi_mem_store(cxt, SDXI_REF_RING(layout, addr, SDXI_ERRV_CXT_STS),
                          cxt->read_index, sizeof(uint64_t));
}

static enum sdxi_status update_block(struct sdxi_cxt *cxt, size_t offset,
                                     struct sdxi_rmw rmw)
{
    uint64_t csb = sdxi_from_le(64, cxt->job.desc.csb_ptr), old;
    uint64_t addr = (csb & SDXI_DSC_CSB_PTR) + offset;

    if (csb & SDXI_DSC_NP)
        return SDXI_DONE;
    return sdxi_atomic_apply(
        cxt, SDXI_REF_RING(&cxt->layout, addr, SDXI_ERRV_DSC_CSB), rmw, &old);
}

enum sdxi_status sdxi_ring_flag(struct sdxi_cxt *cxt)
{
    if (!cxt->job.incomplete)
        return SDXI_DONE;
    return update_block(cxt, offsetof(struct sdxi_cst_blk, flags),
                        (struct sdxi_rmw){SDXI_OP_OR, 4, SDXI_CST_ER, 0});
}

static enum sdxi_status flag(struct sdxi_cxt *cxt)
{
    if (!cxt->channel)
        return sdxi_ring_flag(cxt);
    sdxi_link_post(cxt);
    cxt->job.desc.csb_ptr = sdxi_to_le(64, SDXI_DSC_NP);
    return SDXI_DONE;
}

/* The simple mode subtracts too: some software waits for "not 0" in it. */
enum sdxi_status sdxi_ring_signal(struct sdxi_cxt *cxt)
{
    return update_block(cxt, offsetof(struct sdxi_cst_blk, signal),
                        (struct sdxi_rmw){SDXI_OP_USUB, 8, 1, 0});
}

/* Last, so that a handler finds the completion and a free slot. */
static enum sdxi_status notify(struct sdxi_cxt *cxt)
{
    if (!cxt->job.interrupts || cxt->job.incomplete)
        return SDXI_DONE;
    return sdxi_fn_interrupt(cxt->fn, cxt->job.vector);
}

/* The steps after Read_Index would do nothing. */
static bool ends_in_silence(const struct sdxi_cxt *cxt)
{
    return sdxi_from_le(64, cxt->job.desc.csb_ptr) & SDXI_DSC_NP &&
           !cxt->job.interrupts && !cxt->channel;
}

static enum sdxi_status step_in_order(struct sdxi_cxt *cxt)
{
    static enum sdxi_status (*const steps[])(struct sdxi_cxt *) = {
        [SDXI_PHASE_FETCH] = fetch,     [SDXI_PHASE_CONSUME] = consume,
        [SDXI_PHASE_EXECUTE] = execute, [SDXI_PHASE_ADVANCE] = advance,
        [SDXI_PHASE_FLAG] = flag,       [SDXI_PHASE_SIGNAL] = sdxi_ring_signal,
        [SDXI_PHASE_NOTIFY] = notify,
    };
    enum sdxi_status status = steps[cxt->phase](cxt);

    /* A descriptor that was read always completes, if only with an error. */
    if (sdxi_not_yet(status) || (status && cxt->phase == SDXI_PHASE_FETCH))
        return status;
    if (status) {
        cxt->job.incomplete = true;
        sdxi_loss_note(&cxt->loss, cxt->job.index);
    }
    if (cxt->phase == SDXI_PHASE_NOTIFY ||
        (cxt->job.withdrawn && !cxt->job.incomplete) ||
        (cxt->phase == SDXI_PHASE_ADVANCE && ends_in_silence(cxt)))
        cxt->phase = SDXI_PHASE_FETCH;
    else
        cxt->phase++;
    return status;
}

/* Fills the window while it can, and then picks from it. */
static enum sdxi_status fetch_or_pick(struct sdxi_cxt *cxt)
{
    if (!cxt->error && !cxt->stop && cxt->window_len < SDXI_WINDOW) {
        enum sdxi_status status = fetch(cxt);

        if (!status && sdxi_reorder_admits(cxt)) {
            cxt->phase = SDXI_PHASE_CONSUME;
            return SDXI_DONE;
        }
        if (!cxt->window_len || status == SDXI_AGAIN ||
            (status == SDXI_WAIT && cxt->wait == SDXI_WAIT_MEMORY))
            return status;
    }
    sdxi_reorder_pick(cxt);
    return SDXI_DONE;
}

/* The same steps, but Read_Index advances before the job enters the window. */
static enum sdxi_status step_out_of_order(struct sdxi_cxt *cxt)
{
    enum sdxi_phase phase = cxt->phase;
    enum sdxi_status status;

    if (phase == SDXI_PHASE_FETCH)
        return fetch_or_pick(cxt);
    status = step_in_order(cxt);
    if (sdxi_not_yet(status)) {
        /* Another job may overtake one that used up the turn, or is delayed. */
        if (phase == SDXI_PHASE_EXECUTE && !cxt->channel &&
            (cxt->fn->budget <= 0 ||
             (status == SDXI_WAIT && cxt->wait == SDXI_WAIT_DELAY)))
            sdxi_reorder_stash(cxt);
    } else if (phase == SDXI_PHASE_CONSUME) {
        cxt->phase = SDXI_PHASE_ADVANCE;
    } else if (phase == SDXI_PHASE_ADVANCE) {
        sdxi_reorder_stash(cxt);
    } else if (phase == SDXI_PHASE_EXECUTE) {
        cxt->phase = SDXI_PHASE_FLAG;
    }
    return status;
}

/* While earlier jobs await the peer, the context may go on with the next. */
static enum sdxi_status fetch_past_link(struct sdxi_cxt *cxt)
{
    if (!cxt->error && !cxt->stop && !cxt->window) {
        enum sdxi_status status = step_in_order(cxt);

        if (status != SDXI_WAIT || cxt->wait == SDXI_WAIT_MEMORY)
            return status;
    }
    return sdxi_link_wait(cxt);
}

enum sdxi_status sdxi_ring_step(struct sdxi_cxt *cxt)
{
    if (cxt->channel && sdxi_link_has_answer(cxt))
        return sdxi_link_retire(cxt);
    if (cxt->channel && cxt->phase == SDXI_PHASE_FETCH)
        return fetch_past_link(cxt);
    return cxt->window ? step_out_of_order(cxt) : step_in_order(cxt);
}
