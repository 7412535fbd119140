/* SPDX-License-Identifier: MIT */
/* A job's buffer in any space, which is mapped a part at a time. */
#ifndef SDXI_OPS_BUFFER_H
#define SDXI_OPS_BUFFER_H

#include "../core/job.h"
#include "../core/memory.h"

/* The caller sets the size, and either the ref or, for a source, the bytes. */
struct sdxi_buffer {
    struct sdxi_ref ref;
    uint64_t size;
    uint8_t *bytes; /* a source that is not in the guest's memory */

    /* The rest must start as zeroes. */
    uint64_t ref_at;    /* the offset that the ref has been moved to */
    uint64_t mapped_at; /* the offset at which the mapping starts */
    struct sdxi_mapping mapping;
};

/* A buffer with no AKey, of the kind SDXI_RESULT_BUFFER or SDXI_SEED_BUFFER. */
static inline struct sdxi_buffer sdxi_keyless_buffer(struct sdxi_cxt_job *job,
                                                     int kind, uint64_t addr,
                                                     uint64_t size)
{
    struct sdxi_buffer buf = {
        .ref = *SDXI_REF(job, addr, job->cxt->layout.pasid, SDXI_ERRV_DSC_BUF),
        .size = size,
    };

    buf.ref.buffer = (int8_t)kind;
    return buf;
}

/* The number of bytes that are mapped from this offset on. */
static inline size_t sdxi_buffer_mapped(const struct sdxi_buffer *buf,
                                        uint64_t offset)
{
    uint64_t skip = offset - buf->mapped_at;

    return skip < buf->mapping.len ? buf->mapping.len - skip : 0;
}

/* The byte at this offset, which is mapped with a pointer. */
static inline uint8_t *sdxi_buffer_at(const struct sdxi_buffer *buf,
                                      uint64_t offset)
{
    return buf->mapping.ptr + (offset - buf->mapped_at);
}

/* Moves the ref to this offset. */
static inline const struct sdxi_ref *sdxi_buffer_ref(struct sdxi_buffer *buf,
                                                     uint64_t offset)
{
    buf->ref.addr += offset - buf->ref_at;
    buf->ref_at = offset;
    return &buf->ref;
}

/*
 * Maps bytes from offset on, but none past end or far past the turn's budget.
 * It maps some even if the budget is used up.
 */
static inline enum sdxi_status sdxi_buffer_map(struct sdxi_task *task,
                                               struct sdxi_buffer *buf,
                                               uint64_t offset, uint64_t end,
                                               bool write)
{
    uint64_t budget = task->fn->turn.budget > 0 ? task->fn->turn.budget : 1;
    uint64_t slice = ((budget - 1) / SDXI_PAGE_SIZE + 1) * SDXI_PAGE_SIZE;

    if (sdxi_buffer_mapped(buf, offset))
        return SDXI_DONE;
    buf->mapped_at = offset;
    return sdxi_mem_map(task, sdxi_buffer_ref(buf, offset),
                        sdxi_min(end - offset, slice), buf->size - offset,
                        write, &buf->mapping);
}

/* Reports a write through the mapping. A staged one is used up by that. */
static inline void sdxi_buffer_written(struct sdxi_task *task,
                                       struct sdxi_buffer *buf, uint64_t offset,
                                       size_t len)
{
    sdxi_mem_written(task, &buf->ref, &buf->mapping, offset - buf->mapped_at,
                     len);
    if (buf->ref.space->staged)
        buf->mapping.len = 0;
}

/*
 * Reads or writes the first bytes of a range, as many as lie together, and sets
 * len to their number. It ends all mappings, as a transfer does.
 */
enum sdxi_status sdxi_buffer_access(struct sdxi_buffer *buf, uint64_t offset,
                                    void *bytes, size_t *len, bool write);

/* Reads or writes all of a short range. After "not yet", it starts again. */
enum sdxi_status sdxi_buffer_access_all(struct sdxi_buffer *buf,
                                        uint64_t offset, void *bytes,
                                        size_t len, bool write);

/*
 * Sets up the buffers that the job's operation has, by addr0, addr1 and their
 * AKeys, with the length that size gives. The others keep a size of 0.
 */
enum sdxi_status sdxi_find_buffers(struct sdxi_cxt_job *job,
                                   struct sdxi_buffer buffers[2]);

/*
 * Writes a record that has no AKey, from job->offset on. It has these bytes,
 * and then zeros up to its size.
 */
enum sdxi_status sdxi_write_record(struct sdxi_cxt_job *job, uint64_t addr,
                                   uint64_t size, const void *bytes,
                                   size_t len);

/* Fails a job whose buffer is above a max_buffer, and names these fields. */
enum sdxi_status sdxi_reject_buffer_size(struct sdxi_cxt_job *job,
                                         const char *fields, uint64_t size);

/* The smaller of the context's max_buffer and the function's. */
static inline unsigned int sdxi_max_buffer(const struct sdxi_cxt *cxt)
{
    return sdxi_min(cxt->layout.max_buffer,
                    SDXI_GET(SDXI_CTL2_MAX_BUFFER, cxt->task.fn->regs.ctl2));
}

static inline enum sdxi_status sdxi_check_buffer_size(struct sdxi_cxt_job *job,
                                                      const char *fields,
                                                      uint64_t size)
{
    if (size <= SDXI_BUFFER_BYTES(sdxi_max_buffer(job->cxt)))
        return SDXI_DONE;
    return sdxi_reject_buffer_size(job, fields, size);
}

#endif
