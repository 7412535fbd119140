/* SPDX-License-Identifier: MIT */
/* The consumer's side of a descriptor ring. */
#include "ring.h"

#include "error.h"
#include "hooks.h"
#include "memory.h"
#include "operation.h"

uint64_t sdxi_ring_slot(const struct sdxi_cxt *cxt, uint64_t index)
{
    const struct sdxi_layout *layout = &cxt->layout;
    /* An update can bring a size of 0, which only the next take rejects. */
    uint32_t entries = layout->ring_entries ?: 1;
    /* Most rings have a power of two, and are spared the division. */
    uint64_t slot =
        entries & (entries - 1) ? index % entries : index & (entries - 1);

    return layout->ring + slot * sizeof(struct sdxi_desc);
}

#define SLOT_REF(job)                                       \
    SDXI_REF(job, sdxi_ring_slot((job)->cxt, (job)->index), \
             (job)->cxt->layout.pasid, SDXI_ERRV_DSC_GEN)

static enum sdxi_status check_ring_size(struct sdxi_cxt *cxt)
{
    uint64_t limit = SDXI_RING_ENTRIES(cxt->task.fn->config.max_ds_ring_sz);
    uint32_t entries = cxt->layout.ring_entries;

    if (entries && entries <= limit)
        return SDXI_DONE;
    return sdxi_cxt_reject(cxt, SDXI_ERRV_CXT_CTL,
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
        &cxt->task,
        SDXI_REF(NULL, layout->write_index, layout->pasid, SDXI_ERRV_WRT_IDX),
        &raw, sizeof(raw));

    if (status)
        return status;
    index = sdxi_from_le(64, raw);
    if (index < cxt->read_index ||
        index - cxt->read_index > layout->ring_entries)
        return sdxi_cxt_reject(cxt, SDXI_ERRV_WRT_IDX,
                               "Write_Index is %" PRIu64 ": it must be from "
                               "Read_Index (%" PRIu64 ") to %" PRIu32
                               " above that",
                               index, cxt->read_index, layout->ring_entries);
    cxt->write_index = index;
    cxt->rung = false;
    return SDXI_DONE;
}

enum sdxi_status sdxi_ring_go_idle(struct sdxi_cxt *cxt, enum sdxi_wait reason)
{
    SDXI_NOTIFY(cxt->task.fn, idle, cxt);
    return sdxi_task_wait(&cxt->task, reason);
}

/* Answers SDXI_DONE if the slot holds a descriptor that may start now. */
static enum sdxi_status read_slot(struct sdxi_cxt_job *job,
                                  const struct sdxi_ref *slot)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_fn *fn = cxt->task.fn;
    enum sdxi_status status =
        sdxi_mem_read(&cxt->task, slot, &job->desc, sizeof(job->desc));

    if (status)
        return status;
    job->op = sdxi_op_find(fn->op_groups, sdxi_desc_op(&job->desc));
    job->todo = SDXI_STAGE_EXECUTE | SDXI_STAGE_ADVANCE |
                (sdxi_job_has_block(job) ? SDXI_STAGE_SIGNAL : 0);
    SDXI_NOTIFY(fn, slot_read, job);

    /* Write_Index may run ahead of the valid bits, for any length of time. */
    if (!sdxi_job_has_flag(job, SDXI_DSC_VL))
        return sdxi_ring_go_idle(cxt, SDXI_WAIT_VALID_BIT);
    status = SDXI_ASK(fn, may_take, job);
    if (status || !cxt->order->admit)
        return status;
    return cxt->order->admit(job);
}

/* The byte of a descriptor that has its valid bit. */
static uint8_t first_byte(const struct sdxi_cxt_job *job)
{
    return sdxi_from_le(32, job->desc.opcode);
}

static enum sdxi_status take_slot(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_fn *fn = cxt->task.fn;
    const struct sdxi_ref *slot = SLOT_REF(job);
    enum sdxi_status status = read_slot(job, slot);

    if (status)
        return status;
    status =
        sdxi_mem_store(&cxt->task, slot, first_byte(job) & ~SDXI_DSC_VL, 1);
    if (sdxi_not_yet(status))
        return status;

    sdxi_job_add(job);
    if (status)
        sdxi_job_mark_failed(job);
    cxt->current = job;
    cxt->counters.descriptors++;
    /* This step has made two accesses, and so it costs double. */
    fn->turn.budget -= SDXI_STEP_COST;
    if (fn->ops.trace_desc)
        fn->ops.trace_desc(fn->host, cxt->id, job->index, &job->desc);
    SDXI_NOTIFY(fn, taken, job);
    return status;
}

enum sdxi_status sdxi_ring_take(struct sdxi_cxt *cxt)
{
    enum sdxi_status status = check_ring_size(cxt);
    struct sdxi_cxt_job *job;

    if (!status && (cxt->rung || cxt->read_index == cxt->write_index))
        status = read_write_index(cxt);
    if (status)
        return status;
    if (cxt->read_index == cxt->write_index)
        return sdxi_ring_go_idle(cxt, SDXI_WAIT_DOORBELL);

    job = sdxi_job_prepare(cxt);
    job->index = cxt->read_index;
    return take_slot(job);
}

bool sdxi_ring_glimpse(const struct sdxi_cxt_job *job, uint64_t addrs[2])
{
    const struct sdxi_turn *turn = &sdxi_job_fn(job)->turn;
    const struct sdxi_recent_page *page = &turn->recent[SDXI_ERRV_DSC_GEN];
    uint64_t skip = sdxi_ring_slot(job->cxt, job->index + 1) - page->addr;
    _Atomic uint64_t *words;

    if (job->index + 1 >= job->cxt->write_index ||
        !(turn->recent_valid & SDXI_BIT(SDXI_ERRV_DSC_GEN)) ||
        !page->mapping.ptr || skip >= page->mapping.len)
        return false;
    words =
        (void *)(page->mapping.ptr + skip + offsetof(struct sdxi_desc, addr0));
    for (int i = 0; i < 2; i++)
        addrs[i] = sdxi_from_le(
            64, atomic_load_explicit(&words[i], memory_order_relaxed));
    return true;
}

enum sdxi_status sdxi_ring_put_back(struct sdxi_cxt_job *job)
{
    enum sdxi_status status =
        sdxi_mem_store(&job->cxt->task, SLOT_REF(job), first_byte(job), 1);

    if (status)
        return status;
    job->cxt->counters.descriptors--;
    job->todo = 0;
    return SDXI_DONE;
}

enum sdxi_status sdxi_ring_advance(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    const struct sdxi_layout *layout = &cxt->layout;
    uint64_t addr = layout->sts + offsetof(struct sdxi_cxt_sts, read_index);

    SDXI_NOTIFY(cxt->task.fn, advancing, job);
    cxt->read_index = job->index + 1;
    return sdxi_mem_store(
        &cxt->task, SDXI_REF(NULL, addr, layout->pasid, SDXI_ERRV_CXT_STS),
        cxt->read_index, sizeof(uint64_t));
}
