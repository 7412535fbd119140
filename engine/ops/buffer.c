/* SPDX-License-Identifier: MIT */
/* Finds a job's buffers, and moves bytes between them and the engine. */
#include "buffer.h"

#include "table.h"

enum sdxi_status sdxi_reject_buffer_size(struct sdxi_cxt_job *job,
                                         const char *fields, uint64_t size)
{
    unsigned int limit = sdxi_max_buffer(job->cxt);
    bool is_own =
        limit < SDXI_GET(SDXI_CTL2_MAX_BUFFER, sdxi_job_fn(job)->regs.ctl2);

    return sdxi_job_reject(
        job, "%s for %" PRIu64 " bytes, above the %llu of %s.max_buffer",
        fields, size, SDXI_BUFFER_BYTES(limit),
        is_own ? "CXT_L1_ENT" : "MMIO_CTL2");
}

enum sdxi_status sdxi_find_buffers(struct sdxi_cxt_job *job,
                                   struct sdxi_buffer buffers[2])
{
    const struct sdxi_desc *desc = &job->desc;
    uint64_t size = sdxi_desc_length(desc);
    enum sdxi_status status = sdxi_check_buffer_size(job, "size asks", size);

    buffers[0] = buffers[1] = (struct sdxi_buffer){0};
    for (int i = 0; !status && i < (int)job->op->buffers; i++) {
        buffers[i].size = size;
        status = sdxi_akey_resolve(
            job, i, sdxi_from_le(64, i ? desc->addr1 : desc->addr0),
            &buffers[i].ref);
    }
    return status;
}

enum sdxi_status sdxi_buffer_access(struct sdxi_buffer *buf, uint64_t offset,
                                    void *bytes, size_t *len, bool write)
{
    const struct sdxi_ref *ref = sdxi_buffer_ref(buf, offset);
    struct sdxi_task *task = &ref->job->cxt->task;
    struct sdxi_mapping mapping;
    enum sdxi_status status =
        sdxi_mem_map(task, ref, *len, buf->size - offset, write, &mapping);

    buf->mapping.len = 0;
    if (status)
        return status;
    if (!mapping.ptr) {
        *len = sdxi_min(mapping.len, sdxi_page_left(ref->addr));
        task->fn->turn.budget -= (int64_t)*len * (SDXI_TRANSFER_COST - 1);
        return sdxi_mem_transfer(task, ref, bytes, *len, write);
    }

    *len = mapping.len;
    if (write) {
        memcpy(mapping.ptr, bytes, *len);
        sdxi_mem_written(task, ref, &mapping, 0, *len);
    } else {
        memcpy(bytes, mapping.ptr, *len);
    }
    return SDXI_DONE;
}

enum sdxi_status sdxi_buffer_access_all(struct sdxi_buffer *buf,
                                        uint64_t offset, void *bytes,
                                        size_t len, bool write)
{
    for (size_t done = 0, part; done < len; done += part) {
        enum sdxi_status status;

        part = len - done;
        status = sdxi_buffer_access(buf, offset + done, (uint8_t *)bytes + done,
                                    &part, write);
        if (status)
            return status;
    }
    return SDXI_DONE;
}

enum sdxi_status sdxi_write_record(struct sdxi_cxt_job *job, uint64_t addr,
                                   uint64_t size, const void *bytes, size_t len)
{
    static const uint8_t zeros[SDXI_PAGE_SIZE];
    struct sdxi_buffer record =
        sdxi_keyless_buffer(job, SDXI_RESULT_BUFFER, addr, size);

    SDXI_SHOW_OPERANDS(
        job, [SDXI_OPERAND_RESULT] = {&record.ref, size, SDXI_USE_WRITE});
    len = sdxi_min(len, size);
    while (job->offset < size) {
        uint64_t at = job->offset;
        const uint8_t *from = at < len ? (const uint8_t *)bytes + at : zeros;
        size_t part = at < len ? len - at : sdxi_min(size - at, sizeof(zeros));
        enum sdxi_status status =
            sdxi_buffer_access(&record, at, (void *)from, &part, true);

        if (status)
            return status;
        sdxi_job_add_progress(job, part, 1);
    }
    return SDXI_DONE;
}
