/* SPDX-License-Identifier: MIT */
/*
 * CrcM1Grp. An operation on a whole buffer is treated as one of a single block.
 * A job keeps the remainder of its block in result, and counts in parts the
 * blocks whose CRC it has written.
 */
#include <stdio.h>

#include "buffer.h"
#include "crc-math.h"
#include "table.h"

/* A copy moves this much at a time, so that the CRC finds it in the cache. */
#define COPY_STEP 0x4000

/* A descriptor's fields, and the memory that they lead to. */
struct crc_work {
    struct sdxi_cxt_job *job;
    struct sdxi_crc crc;
    unsigned int crc_size;
    uint64_t block_size;
    struct sdxi_buffer buffers[2]; /* the source, and any destination */
    struct sdxi_buffer results, seeds;
};

static uint64_t control_of(const struct sdxi_desc *desc, uint64_t field)
{
    return SDXI_GET(field, sdxi_from_le(64, desc->control));
}

static uint64_t block_size_of(const struct sdxi_desc *desc)
{
    return sdxi_desc_subtype(desc) & SDXI_CRC_PER_BLOCK
               ? sdxi_crc_block_bytes(control_of(desc, SDXI_CRC_BLKSZ))
               : sdxi_desc_length(desc);
}

static struct sdxi_crc crc_of(const struct sdxi_desc *desc)
{
    return (struct sdxi_crc){
        .crcsel = control_of(desc, SDXI_CRC_CRCSEL),
        .reflect = control_of(desc, SDXI_CRC_REFLECT),
        .invert = control_of(desc, SDXI_CRC_INVERT),
        .seed = sdxi_from_le(64, desc->seed),
    };
}

static enum sdxi_status check_fields(const struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    const struct sdxi_desc *desc = &job->desc;
    unsigned int blksz = control_of(desc, SDXI_CRC_BLKSZ);

    if (work->crc.crcsel > SDXI_CRCSEL_64)
        return sdxi_job_reject(job, "crcsel is %u: it must be from 0 to 3",
                               work->crc.crcsel);
    if (control_of(desc, SDXI_CRC_META_SRC | SDXI_CRC_META_DST))
        return sdxi_job_reject(job, "meta_src and meta_dst must be 0: what "
                                    "metadata holds is not public");
    if (sdxi_desc_subtype(desc) & SDXI_CRC_PER_BLOCK &&
        blksz > SDXI_BLKSZ_4096_8)
        return sdxi_job_reject(job, "blksz is %u: it must be from 0 to 4",
                               blksz);
    if (sdxi_desc_length(desc) % work->block_size)
        return sdxi_job_reject(job,
                               "size asks for %" PRIu64 " bytes, which are not "
                               "whole blocks of %" PRIu64,
                               sdxi_desc_length(desc), work->block_size);
    return SDXI_DONE;
}

/* Sets up the array that has a result or a seed for each block. */
static enum sdxi_status find_array(const struct crc_work *work,
                                   struct sdxi_buffer *array, int kind,
                                   uint64_t addr, const char *field)
{
    uint64_t blocks = sdxi_desc_length(&work->job->desc) / work->block_size;

    *array =
        sdxi_keyless_buffer(work->job, kind, addr, blocks * work->crc_size);
    if (addr % work->crc_size)
        return sdxi_job_reject(
            work->job, "%s is 0x%" PRIx64 ": it must be a multiple of %u",
            field, addr, work->crc_size);
    return SDXI_DONE;
}

static enum sdxi_status find_operands(struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    struct sdxi_buffer *src = &work->buffers[0], *dst = &work->buffers[1];
    enum sdxi_status status =
        find_array(work, &work->results, SDXI_RESULT_BUFFER,
                   sdxi_from_le(64, job->desc.result_ptr), "crc_dst_addr");

    if (!status && control_of(&job->desc, SDXI_CRC_SEED_LOC))
        status = find_array(work, &work->seeds, SDXI_SEED_BUFFER,
                            work->crc.seed, "the seed's address");
    if (!status)
        status = sdxi_find_buffers(job, work->buffers);
    if (status)
        return status;
    SDXI_SHOW_OPERANDS(job, {&src->ref, src->size, SDXI_USE_READ},
                       {&dst->ref, dst->size, SDXI_USE_WRITE},
                       {&work->results.ref, work->results.size, SDXI_USE_WRITE},
                       {&work->seeds.ref, work->seeds.size, SDXI_USE_READ});
    return SDXI_DONE;
}

static enum sdxi_status begin_block(struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    uint64_t seed = work->crc.seed;

    if (work->seeds.size) {
        sdxi_le64 bytes = 0;
        enum sdxi_status status = sdxi_buffer_access_all(
            &work->seeds, (uint64_t)job->parts * work->crc_size, &bytes,
            work->crc_size, false);

        if (status)
            return status;
        seed = sdxi_from_le(64, bytes);
    }
    job->result = sdxi_crc_begin(&work->crc, seed);
    return SDXI_DONE;
}

static enum sdxi_status end_block(struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    sdxi_le64 bytes = sdxi_to_le(64, sdxi_crc_end(&work->crc, job->result));
    enum sdxi_status status = sdxi_buffer_access_all(
        &work->results, (uint64_t)job->parts * work->crc_size, &bytes,
        work->crc_size, true);

    if (status)
        return status;
    job->parts++;
    /* A result may have replaced its seed, so the job cannot start again. */
    job->applied = work->seeds.size;
    sdxi_job_fn(job)->turn.budget -= SDXI_STEP_COST;
    return SDXI_DONE;
}

static void add_bytes(struct crc_work *work, const uint8_t *bytes, size_t len)
{
    struct sdxi_cxt_job *job = work->job;

    job->result = sdxi_crc_update(&work->crc, job->result, bytes, len);
    sdxi_job_add_progress(job, len, 1);
}

/* Goes through what the mappings allow, where each has a pointer. */
static void step_mapped(struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    struct sdxi_buffer *src = &work->buffers[0], *dst = &work->buffers[1];
    uint64_t start = job->offset;
    size_t len = sdxi_buffer_mapped(src, start);

    if (!dst->size) {
        add_bytes(work, sdxi_buffer_at(src, start), len);
        return;
    }
    len = sdxi_min(len, sdxi_buffer_mapped(dst, start));
    while (job->offset < start + len) {
        size_t part = sdxi_min(start + len - job->offset, COPY_STEP);
        uint8_t *to = sdxi_buffer_at(dst, job->offset);

        /* The CRC is that of the copy, even if the source is changing. */
        memmove(to, sdxi_buffer_at(src, job->offset), part);
        add_bytes(work, to, part);
    }
    sdxi_buffer_written(&job->cxt->task, dst, start, len);
}

/* Goes through up to a page, where a mapping has no pointer. */
static enum sdxi_status step_bounced(struct crc_work *work, uint64_t end)
{
    struct sdxi_buffer *src = &work->buffers[0], *dst = &work->buffers[1];
    uint64_t offset = work->job->offset;
    uint8_t bounce[SDXI_PAGE_SIZE];
    size_t len = sdxi_min(end - offset, sizeof(bounce));
    enum sdxi_status status;

    /* To read a byte twice might be too much for a device's register. */
    if (dst->size)
        len = sdxi_min(len, sdxi_page_left(sdxi_buffer_ref(dst, offset)->addr));
    status = sdxi_buffer_access(src, offset, bounce, &len, false);
    if (!status && dst->size)
        status = sdxi_buffer_access(dst, offset, bounce, &len, true);
    if (!status)
        add_bytes(work, bounce, len);
    return status;
}

/* No mapping goes past the block's end, so none outlives its result's write. */
static enum sdxi_status step_in_block(struct crc_work *work, uint64_t end)
{
    struct sdxi_cxt_job *job = work->job;
    struct sdxi_task *task = &job->cxt->task;
    struct sdxi_buffer *src = &work->buffers[0], *dst = &work->buffers[1];
    enum sdxi_status status =
        sdxi_buffer_map(task, src, job->offset, end, false);

    if (!status && dst->size)
        status = sdxi_buffer_map(task, dst, job->offset, end, true);
    if (status)
        return status;
    if (!src->mapping.ptr || (dst->size && !dst->mapping.ptr))
        return step_bounced(work, end);
    step_mapped(work);
    return SDXI_DONE;
}

static enum sdxi_status step(struct crc_work *work)
{
    struct sdxi_cxt_job *job = work->job;
    uint64_t start = job->parts * work->block_size;
    uint64_t end = start + work->block_size;

    if (job->offset >= end)
        return end_block(work);
    if (job->offset <= start) {
        enum sdxi_status status = begin_block(work);

        if (status)
            return status;
    }
    return step_in_block(work, end);
}

static enum sdxi_status run_crc(struct sdxi_cxt_job *job)
{
    struct crc_work work = {
        .job = job,
        .crc = crc_of(&job->desc),
        .crc_size = sdxi_crc_size(control_of(&job->desc, SDXI_CRC_CRCSEL)),
        .block_size = block_size_of(&job->desc),
    };
    enum sdxi_status status = check_fields(&work);

    if (!status)
        status = find_operands(&work);
    while (!status && job->parts * work.block_size < work.buffers[0].size)
        status = sdxi_job_fn(job)->turn.budget > 0 ? step(&work) : SDXI_AGAIN;
    return status;
}

static void format_crc(const struct sdxi_desc *desc, char *buf, size_t size)
{
    struct sdxi_crc crc = crc_of(desc);
    char dst[40] = "", blocks[24] = "";

    if (!(sdxi_desc_subtype(desc) & SDXI_CRC_NO_COPY))
        snprintf(dst, sizeof(dst), " dst=%u:0x%" PRIx64,
                 sdxi_from_le(16, desc->akey1), sdxi_from_le(64, desc->addr1));
    if (sdxi_desc_subtype(desc) & SDXI_CRC_PER_BLOCK)
        snprintf(blocks, sizeof(blocks), " block=%" PRIu64,
                 block_size_of(desc));
    snprintf(buf, size,
             " src=%u:0x%" PRIx64 "%s len=%" PRIu64 "%s result=0x%" PRIx64
             " %s=0x%" PRIx64 " crcsel=%u reflect=%u invert=%u",
             sdxi_from_le(16, desc->akey0), sdxi_from_le(64, desc->addr0), dst,
             sdxi_desc_length(desc), blocks, sdxi_from_le(64, desc->result_ptr),
             control_of(desc, SDXI_CRC_SEED_LOC) ? "seed-at" : "seed", crc.seed,
             crc.crcsel, crc.reflect, crc.invert);
}

#define COPIES(subtype) (!((subtype)&SDXI_CRC_NO_COPY))

#define CRC_ROW(subtype, op_name)                                             \
    [subtype] = {                                                             \
        .name = (op_name),                                                    \
        .run = run_crc,                                                       \
        .format = format_crc,                                                 \
        .buffers = 1 + COPIES(subtype),                                       \
        .only_reads = !COPIES(subtype),                                       \
        .copies = COPIES(subtype),                                            \
        .defined_param = SDXI_COPY_SIZE,                                      \
        .defined_words =                                                      \
            {SDXI_CRC_ATTR_SRC | SDXI_WORD_AKEY0 |                            \
                 (COPIES(subtype) ? SDXI_CRC_ATTR_DST | SDXI_WORD_AKEY1 : 0), \
             SDXI_WHOLE_WORD, COPIES(subtype) ? SDXI_WHOLE_WORD : 0,          \
             SDXI_WHOLE_WORD, SDXI_WHOLE_WORD,                                \
             SDXI_BITS(12, (subtype)&SDXI_CRC_PER_BLOCK ? 0 : 3)},            \
    }

static const struct sdxi_op_def rows[] = {
    CRC_ROW(0, "CRC_COPY"),
    CRC_ROW(SDXI_CRC_NO_COPY, "CRC_ONLY"),
    CRC_ROW(SDXI_CRC_PER_BLOCK, "CRC_COPY_BLOCKS"),
    CRC_ROW(SDXI_CRC_PER_BLOCK | SDXI_CRC_NO_COPY, "CRC_ONLY_BLOCKS"),
};

const struct sdxi_op_group sdxi_crc_group = {
    .name = "CrcM1Grp",
    .short_name = "crc",
    .guid = SDXI_GUID_CRC,
    .moves_data = true,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};
