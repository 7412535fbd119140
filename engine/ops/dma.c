/* SPDX-License-Identifier: MIT */
/* DmaBaseGrp. A buffer is printed as AKEY:ADDRESS, and a length in bytes. */
#include <stdio.h>

#include "copy.h"
#include "table.h"

#define ONE_BUFFER  (SDXI_DSC_ATTR0 | SDXI_WORD_AKEY0)
#define TWO_BUFFERS (ONE_BUFFER | SDXI_DSC_ATTR1 | SDXI_WORD_AKEY1)

static enum sdxi_status run_nop(struct sdxi_cxt_job *job)
{
    return SDXI_DONE;
}

static unsigned int immediate_size(const struct sdxi_desc *desc)
{
    return SDXI_GET(SDXI_WRT_IMM_BSIZE, sdxi_from_le(32, desc->param)) + 1;
}

static enum sdxi_status run_wrt_imm(struct sdxi_cxt_job *job)
{
    struct sdxi_desc *desc = &job->desc;
    struct sdxi_buffer src = {.size = immediate_size(desc),
                              .bytes = desc->data};
    struct sdxi_buffer dst = {.size = src.size};
    enum sdxi_status status =
        sdxi_akey_resolve(job, 0, sdxi_from_le(64, desc->addr0), &dst.ref);

    if (status)
        return status;
    SDXI_SHOW_OPERANDS(job, {&dst.ref, dst.size, SDXI_USE_WRITE});
    return sdxi_copy(job, &dst, &src);
}

static void format_wrt_imm(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " dst=%u:0x%" PRIx64 " len=%u",
             sdxi_from_le(16, desc->akey0), sdxi_from_le(64, desc->addr0),
             immediate_size(desc));
}

/* The operands of a COPY or a REPCOPY. */
struct copy {
    uint64_t from, to;
    uint64_t src_size, copies;
};

static inline enum sdxi_status copy_buffers(struct sdxi_cxt_job *job,
                                            struct copy copy,
                                            const char *size_fields)
{
    struct sdxi_buffer src = {.size = copy.src_size};
    struct sdxi_buffer dst = {.size = copy.src_size * copy.copies};
    enum sdxi_status status =
        sdxi_check_buffer_size(job, size_fields, dst.size);

    if (!status)
        status = sdxi_akey_resolve(job, 0, copy.from, &src.ref);
    if (!status)
        status = sdxi_akey_resolve(job, 1, copy.to, &dst.ref);
    if (status)
        return status;
    SDXI_SHOW_OPERANDS(job, {&src.ref, src.size, SDXI_USE_READ},
                       {&dst.ref, dst.size, SDXI_USE_WRITE});
    return sdxi_copy(job, &dst, &src);
}

static int format_buffers(const struct sdxi_desc *desc, struct copy copy,
                          char *buf, size_t size)
{
    return snprintf(buf, size,
                    " src=%u:0x%" PRIx64 " dst=%u:0x%" PRIx64 " len=%" PRIu64,
                    sdxi_from_le(16, desc->akey0), copy.from,
                    sdxi_from_le(16, desc->akey1), copy.to, copy.src_size);
}

static struct copy decode_copy(const struct sdxi_desc *desc)
{
    return (struct copy){
        .from = sdxi_from_le(64, desc->addr0),
        .to = sdxi_from_le(64, desc->addr1),
        .src_size = sdxi_desc_length(desc),
        .copies = 1,
    };
}

static enum sdxi_status run_copy(struct sdxi_cxt_job *job)
{
    return copy_buffers(job, decode_copy(&job->desc), "size asks");
}

static void format_copy(const struct sdxi_desc *desc, char *buf, size_t size)
{
    format_buffers(desc, decode_copy(desc), buf, size);
}

static struct copy decode_repcopy(const struct sdxi_desc *desc)
{
    uint64_t pages =
        SDXI_GET(SDXI_REPCOPY_NSIZE, sdxi_from_le(32, desc->param)) + 1;

    return (struct copy){
        .from = sdxi_from_le(64, desc->addr0) & SDXI_REPCOPY_ADDR,
        .to = sdxi_from_le(64, desc->addr1) & SDXI_REPCOPY_ADDR,
        .src_size = pages * SDXI_PAGE_SIZE,
        .copies = SDXI_GET(SDXI_REPCOPY_NUM, sdxi_from_le(32, desc->num)) + 1,
    };
}

/* The az flag only promises what the source holds, so the source is read. */
static enum sdxi_status run_repcopy(struct sdxi_cxt_job *job)
{
    return copy_buffers(job, decode_repcopy(&job->desc), "nsize and num ask");
}

static void format_repcopy(const struct sdxi_desc *desc, char *buf, size_t size)
{
    struct copy copy = decode_repcopy(desc);
    size_t len = sdxi_min(format_buffers(desc, copy, buf, size), size);

    snprintf(buf + len, size - len, " copies=%" PRIu64 "%s", copy.copies,
             sdxi_from_le(64, desc->addr0) & SDXI_REPCOPY_AZ ? " az" : "");
}

static const struct sdxi_op_def rows[] = {
    SDXI_ROW(NOP, .run = run_nop),
    SDXI_ROW(WRT_IMM, .run = run_wrt_imm, .format = format_wrt_imm,
             .buffers = 1, .defined_param = SDXI_WRT_IMM_BSIZE,
             .defined_words = {ONE_BUFFER, SDXI_WHOLE_WORD, SDXI_WHOLE_WORD,
                               SDXI_WHOLE_WORD, SDXI_WHOLE_WORD,
                               SDXI_WHOLE_WORD}),
    SDXI_ROW(COPY, .run = run_copy, .format = format_copy, .buffers = 2,
             .copies = true, .defined_param = SDXI_COPY_SIZE,
             .defined_words = {TWO_BUFFERS, SDXI_WHOLE_WORD, SDXI_WHOLE_WORD}),
    SDXI_ROW(REPCOPY, .run = run_repcopy, .format = format_repcopy,
             .buffers = 2, .copies = true, .defined_param = SDXI_REPCOPY_NSIZE,
             .defined_words = {TWO_BUFFERS, SDXI_REPCOPY_ADDR | SDXI_REPCOPY_AZ,
                               SDXI_REPCOPY_ADDR, SDXI_REPCOPY_NUM}),
};

const struct sdxi_op_group sdxi_dma_group = {
    .name = "DmaBaseGrp",
    .short_name = "dma",
    .guid = SDXI_GUID_DMA,
    .moves_data = true,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};
