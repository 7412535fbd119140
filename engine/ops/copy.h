/* SPDX-License-Identifier: MIT */
/* Moves a job's bytes, a slice at a time, between buffers in any spaces. */
#ifndef SDXI_OPS_COPY_H
#define SDXI_OPS_COPY_H

#include "buffer.h"

/*
 * Fills the destination from job->offset on, and repeats a source that is
 * shorter. Answers SDXI_AGAIN if the turn ends first.
 */
enum sdxi_status sdxi_copy(struct sdxi_cxt_job *job, struct sdxi_buffer *dst,
                           struct sdxi_buffer *src);

#endif
