/* SPDX-License-Identifier: MIT */
/* Moves a job's bytes, a slice at a time, between buffers in any spaces. */
#include "copy.h"

#include "movers.h"

/* From this size on, a copy is worth the cost of dropping the host's lock. */
#define LONG_MOVE 0x10000

/* A destination of this size or more is written past the CPU's cache. */
#define STREAM_BYTES 0x800000

/* A source with this many repeats is tested for being all one byte. */
#define FILL_REPEATS 8

/* The number of bytes that are mapped from this offset on. */
static size_t mapped(const struct sdxi_buffer *buf, uint64_t offset)
{
    uint64_t skip = offset - buf->mapped_at;

    return skip < buf->mapping.len ? buf->mapping.len - skip : 0;
}

static uint8_t *pointer(const struct sdxi_buffer *buf, uint64_t offset)
{
    return buf->mapping.ptr + (offset - buf->mapped_at);
}

static const struct sdxi_ref *ref_at(struct sdxi_buffer *buf, uint64_t offset)
{
    buf->ref.addr += offset - buf->ref_at;
    buf->ref_at = offset;
    return &buf->ref;
}

static inline enum sdxi_status map_buffer(struct sdxi_task *task,
                                          struct sdxi_buffer *buf,
                                          uint64_t offset, bool write)
{
    uint64_t budget = task->fn->turn.budget;
    uint64_t slice = ((budget - 1) / SDXI_PAGE_SIZE + 1) * SDXI_PAGE_SIZE;
    uint64_t ahead = buf->size - offset;

    if (mapped(buf, offset))
        return SDXI_DONE;
    buf->mapped_at = offset;
    return sdxi_mem_map(task, ref_at(buf, offset), sdxi_min(ahead, slice),
                        ahead, write, &buf->mapping);
}

static bool is_one_byte_repeated(const struct sdxi_buffer *src)
{
    const uint8_t *bytes = src->mapping.ptr;

    return mapped(src, 0) == src->size &&
           memcmp(bytes, bytes + 1, src->size - 1) == 0;
}

/* A staging buffer is read back at once, so it had better stay in the cache. */
static bool bypasses_cache(const struct sdxi_buffer *dst)
{
    return dst->size >= STREAM_BYTES && !dst->ref.space->staged;
}

static sdxi_mover *choose_mover(struct sdxi_fn *fn,
                                const struct sdxi_buffer *dst, uint64_t to,
                                const struct sdxi_buffer *src, uint64_t from,
                                size_t len)
{
    uintptr_t start = (uintptr_t)pointer(dst, to);
    bool follows = start == fn->moved_up_to;

    fn->moved_up_to = start + len;
    /* An overlap is software's mistake, but it would slow our movers badly. */
    if (start - (uintptr_t)pointer(src, from) < len)
        return memmove;
    if (bypasses_cache(dst) && src->size == dst->size)
        return sdxi_stream_move;
    return follows ? sdxi_move_ahead : memmove;
}

/* Moves what the two mappings allow, straight from one to the other. */
static size_t move_mapped(struct sdxi_task *task, struct sdxi_buffer *dst,
                          const struct sdxi_buffer *src, uint64_t start)
{
    uint64_t offset = start, from = start % src->size;
    size_t len = mapped(dst, offset);

    /* The usual REPCOPY is a fill, which memset() does faster. */
    if (len >= FILL_REPEATS * src->size && is_one_byte_repeated(src)) {
        (bypasses_cache(dst) ? sdxi_stream_set : memset)(
            pointer(dst, offset), *src->mapping.ptr, len);
        offset += len;
    }
    while ((len = sdxi_min(mapped(dst, offset), mapped(src, from)))) {
        sdxi_mover *mover = choose_mover(task->fn, dst, offset, src, from, len);

        mover(pointer(dst, offset), pointer(src, from), len);
        offset += len;
        from = from + len == src->size ? 0 : from + len;
    }
    sdxi_mem_written(task, &dst->ref, &dst->mapping, start - dst->mapped_at,
                     offset - start);
    if (dst->ref.space->staged)
        dst->mapping.len = 0;
    return offset - start;
}

/* Has the host move a long, local run of bytes. Returns false for any other. */
static bool move_by_host(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                         struct sdxi_buffer *src)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    uint64_t to = job->offset, from = to % src->size;
    size_t len = sdxi_min(mapped(dst, to), mapped(src, from));

    if (len < LONG_MOVE || !fn->ops.move || fn->turn.remote)
        return false;
    /*
     * The progress is recorded first. A save that the host lets in during
     * move() waits until the bytes have moved, and must find them counted.
     */
    sdxi_job_add_progress(job, len, 1);
    fn->ops.move(fn->host, choose_mover(fn, dst, to, src, from, len),
                 &dst->mapping, to - dst->mapped_at, pointer(src, from), len);
    dst->mapping.len = src->mapping.len = fn->turn.recent_valid = 0;
    return true;
}

/* Moves up to a page, where one end or both have no pointer. */
static enum sdxi_status move_bounced(struct sdxi_cxt_job *job,
                                     struct sdxi_buffer *dst,
                                     struct sdxi_buffer *src)
{
    struct sdxi_task *task = &job->cxt->task;
    uint64_t to = job->offset, from = to % src->size;
    const struct sdxi_ref *dst_ref = ref_at(dst, to);
    const struct sdxi_ref *src_ref = ref_at(src, from);
    size_t len = sdxi_min(mapped(dst, to), mapped(src, from));
    enum sdxi_status status = SDXI_DONE;
    uint8_t bounce[SDXI_PAGE_SIZE];

    len = sdxi_min(len, sdxi_page_left(dst_ref->addr));
    len = sdxi_min(len, sdxi_page_left(src_ref->addr));
    if (src->mapping.ptr)
        memcpy(bounce, pointer(src, from), len);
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
        status = map_buffer(task, src, job->offset % src->size, false);
        if (!status)
            status = map_buffer(task, dst, job->offset, true);
        if (status)
            return status;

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
