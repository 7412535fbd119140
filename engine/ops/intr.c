/* SPDX-License-Identifier: MIT */
/* IntrGrp. */
#include <stdio.h>

#include "table.h"

/* A vector of the function's own is raised after the job has completed. */
static enum sdxi_status raise_vector(struct sdxi_cxt_job *job,
                                     unsigned int akey, unsigned int vector)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);
    const char *why = NULL;

    if (!fn->ops.forward_interrupt ||
        !fn->ops.forward_interrupt(fn->host, vector, &why))
        sdxi_job_set_vector(job, vector);
    if (why)
        return sdxi_job_fail(job, SDXI_ERRV_DSC_AKEY, SDXI_ERR_SUB_ACCESS,
                             SDXI_NO_BUFFER,
                             "cannot interrupt through AKey %u: %s", akey, why);
    return SDXI_DONE;
}

static enum sdxi_status run_intr(struct sdxi_cxt_job *job)
{
    uint32_t vectors = sdxi_job_fn(job)->config.vectors;
    unsigned int akey = sdxi_from_le(16, job->desc.akey0), vector;
    struct sdxi_ref ref;
    enum sdxi_status status = sdxi_akey_resolve(job, SDXI_NO_BUFFER, 0, &ref);

    if (status)
        return status;
    if (ref.sfunc)
        return ref.space->interrupt(&job->cxt->task, &ref);

    vector = SDXI_GET(SDXI_KEY_INTR_NUM, ref.key_flags);
    if (!(ref.key_flags & SDXI_KEY_IV))
        return sdxi_akey_reject(
            job, "akey0 names AKey %u, which has no vector (iv = 0)", akey);
    if (vector >= vectors)
        return sdxi_akey_reject(
            job, "AKey %u has intr_num %u, past the %" PRIu32 " vectors", akey,
            vector, vectors);
    return raise_vector(job, akey, vector);
}

static void format_intr(const struct sdxi_desc *desc, char *buf, size_t size)
{
    snprintf(buf, size, " akey=%u", sdxi_from_le(16, desc->akey0));
}

static const struct sdxi_op_def rows[] = {
    SDXI_ROW(INTR, .run = run_intr, .format = format_intr,
             .defined_words = {SDXI_WORD_AKEY0}),
};

const struct sdxi_op_group sdxi_intr_group = {
    .name = "IntrGrp",
    .guid = SDXI_GUID_INTR,
    .gate = SDXI_OPB_INTR,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};
