/* SPDX-License-Identifier: MIT */
/* Moves a job's bytes, a slice at a time, between buffers in any spaces. */
#include "copy.h"

#include "../core/ring.h"
#include "movers.h"

/* From this size on, a copy is worth the cost of dropping the host's lock. */
#define LONG_MOVE 0x10000

/* A source with this many repeats is tested for being all one byte. */
#define FILL_REPEATS 8

static bool is_one_byte_repeated(const struct sdxi_buffer *src)
{
    const uint8_t *bytes = src->mapping.ptr;

    return sdxi_buffer_mapped(src, 0) == src->size &&
           memcmp(bytes, bytes + 1, src->size - 1) == 0;
}

static sdxi_mover *choose_mover(struct sdxi_fn *fn,
                                const struct sdxi_buffer *dst, uint64_t to,
                                const struct sdxi_buffer *src, uint64_t from,
                                size_t len)
{
    /* A staging buffer is read back at once, so it stays in the cache. */
    if (dst->ref.space->staged)
        return sdxi_move_ahead;
    return sdxi_choose_mover(&fn->hints, sdxi_buffer_at(dst, to),
                             sdxi_buffer_at(src, from), len, dst->size,
                             src->size == dst->size);
}

/*
 * Moves a whole, short copy, and prefetches the buffers of the next descriptor.
 * Those are taken to be as far away in the host as in the guest, for as long as
 * that proves right. Returns false, and moves nothing, if it has not.
 */
static bool move_before_next(const struct sdxi_cxt_job *job, uint8_t *to,
                             const uint8_t *from, size_t len)
{
    struct sdxi_move_hints *hints = &sdxi_job_fn(job)->hints;
    bool was_expected = (uintptr_t)to == hints->expected_at;
    uint64_t next[2];

    if (!sdxi_ring_glimpse(job, next))
        return false;
    next[0] -= sdxi_from_le(64, job->desc.addr0);
    next[1] -= sdxi_from_le(64, job->desc.addr1);
    hints->expected_at = (uintptr_t)to + next[1];
    if (!was_expected || (uintptr_t)to - (uintptr_t)from < len)
        return false;
    sdxi_move_and_fetch(to, from, len, next[1], next[0]);
    return true;
}

/* Moves what the two mappings allow, straight from one to the other. */
static size_t move_mapped(struct sdxi_task *task, struct sdxi_buffer *dst,
                          const struct sdxi_buffer *src, uint64_t start)
{
    uint64_t offset = start, from = start % src->size;
    size_t len = sdxi_buffer_mapped(dst, offset);

    /* The usual REPCOPY is a fill, which memset() does faster. */
    if (len >= FILL_REPEATS * src->size && is_one_byte_repeated(src)) {
        bool streams =
            dst->size >= SDXI_STREAM_BYTES && !dst->ref.space->staged;

        (streams ? sdxi_stream_set : memset)(sdxi_buffer_at(dst, offset),
                                             *src->mapping.ptr, len);
        offset += len;
    }
    while ((len = sdxi_min(sdxi_buffer_mapped(dst, offset),
                           sdxi_buffer_mapped(src, from)))) {
        sdxi_mover *mover = choose_mover(task->fn, dst, offset, src, from, len);
        uint8_t *to = sdxi_buffer_at(dst, offset);

        if (mover != memmove || len != dst->size || src->bytes ||
            !move_before_next(dst->ref.job, to, sdxi_buffer_at(src, from), len))
            mover(to, sdxi_buffer_at(src, from), len);
        offset += len;
        from = from + len == src->size ? 0 : from + len;
    }
    sdxi_buffer_written(task, dst, start, offset - start);
    return offset - start;
}

/* Has the host move a long, local run of bytes. Returns false for any other. */
static bool move_by_host(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                         struct sdxi_buffer *src)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    uint64_t to = job->offset, from = to % src->size;
    size_t len =
        sdxi_min(sdxi_buffer_mapped(dst, to), sdxi_buffer_mapped(src, from));

    if (len < LONG_MOVE || !fn->ops.move || fn->turn.remote)
        return false;
    /*
     * The progress is recorded first. A save that the host lets in during
     * move() waits until the bytes have moved, and must find them counted.
     */
    sdxi_job_add_progress(job, len, 1);
    fn->ops.move(fn->host, choose_mover(fn, dst, to, src, from, len),
                 &dst->mapping, to - dst->mapped_at, sdxi_buffer_at(src, from),
                 len);
    dst->mapping.len = src->mapping.len = fn->turn.recent_valid = 0;
    return true;
}

/* Has the host copy between local mappings with no pointer, if it can. */
static bool copy_by_host(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                         struct sdxi_buffer *src)
{
    struct sdxi_task *task = &job->cxt->task;
    struct sdxi_fn *fn = task->fn;
    uint64_t to = job->offset, from = to % src->size;
    size_t len =
        sdxi_min(sdxi_buffer_mapped(dst, to), sdxi_buffer_mapped(src, from));
    struct sdxi_access write, read;

    if (!fn->ops.copy || dst->mapping.ptr || src->mapping.ptr ||
        dst->ref.sfunc || src->ref.sfunc)
        return false;
    write = sdxi_mem_describe(task, sdxi_buffer_ref(dst, to), len,
                              dst->size - to, true);
    read = sdxi_mem_describe(task, sdxi_buffer_ref(src, from), len,
                             src->size - from, false);
    len = fn->ops.copy(fn->host, &write, &read);
    if (len)
        sdxi_job_add_progress(job, len, 1);
    return len;
}

/* Moves up to a page, where one end or both have no pointer. */
static enum sdxi_status move_bounced(struct sdxi_cxt_job *job,
                                     struct sdxi_buffer *dst,
                                     struct sdxi_buffer *src)
{
    struct sdxi_task *task = &job->cxt->task;
    uint64_t to = job->offset, from = to % src->size;
    const struct sdxi_ref *dst_ref = sdxi_buffer_ref(dst, to);
    const struct sdxi_ref *src_ref = sdxi_buffer_ref(src, from);
    size_t len =
        sdxi_min(sdxi_buffer_mapped(dst, to), sdxi_buffer_mapped(src, from));
    enum sdxi_status status = SDXI_DONE;
    uint8_t bounce[SDXI_PAGE_SIZE];

    len = sdxi_min(len, sdxi_page_left(dst_ref->addr));
    len = sdxi_min(len, sdxi_page_left(src_ref->addr));
    if (src->mapping.ptr)
        memcpy(bounce, sdxi_buffer_at(src, from), len);
    else
        status = sdxi_mem_transfer(task, src_ref, bounce, len, false);

    /* No mapping outlives a transfer. */
    dst->mapping.len = 0;
    if (!src->bytes)
        src->mapping.len = 0;

    if (!status)
        status = sdxi_mem_write(task, dst_ref, bounce, len);
    if (!status)
        sdxi_job_add_progress(job, len, SDXI_TRANSFER_COST);
    return status;
}

enum sdxi_status sdxi_copy(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                           struct sdxi_buffer *src)
{
    struct sdxi_task *task = &job->cxt->task;

    if (src->bytes)
        src->mapping =
            (struct sdxi_mapping){.ptr = src->bytes, .len = src->size};
    while (job->offset < dst->size) {
        enum sdxi_status status;

        if (task->fn->turn.budget <= 0)
            return SDXI_AGAIN;
        status = sdxi_buffer_map(task, src, job->offset % src->size, src->size,
                                 false);
        if (!status)
            status = sdxi_buffer_map(task, dst, job->offset, dst->size, true);
        if (status)
            return status;

        if (copy_by_host(job, dst, src))
            continue;
        if (!dst->mapping.ptr || !src->mapping.ptr)
            status = move_bounced(job, dst, src);
        else if (!move_by_host(job, dst, src))
            sdxi_job_add_progress(job, move_mapped(task, dst, src, job->offset),
                                  1);
        if (status)
            return status;
    }
    return SDXI_DONE;
}
