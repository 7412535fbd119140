/* SPDX-License-Identifier: MIT */
/* Moves a job's bytes, a slice at a time, between buffers in any spaces. */
#ifndef SDXI_OPS_COPY_H
#define SDXI_OPS_COPY_H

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

/*
 * Fills the destination from job->offset on, and repeats a source that is
 * shorter. Answers SDXI_AGAIN if the turn ends first.
 */
enum sdxi_status sdxi_copy(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                           struct sdxi_buffer *src);

#endif
