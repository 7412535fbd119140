/* SPDX-License-Identifier: MIT */
/* The table of operations. Each operation group has a file for its rows. */
#ifndef SDXI_OPS_TABLE_H
#define SDXI_OPS_TABLE_H

#include "../core/error.h"
#include "../core/hooks.h"
#include "../core/keys.h"
#include "../core/operation.h"

extern const struct sdxi_op_group sdxi_dma_group, sdxi_admin_group,
    sdxi_atomic_group, sdxi_intr_group;

/* The operation groups by type. A type that has none is NULL. */
extern const struct sdxi_op_group *const sdxi_op_groups[SDXI_OP_TYPES];

/* Starts the row of an operation: SDXI_ROW(COPY) is that of SDXI_OP_COPY. */
#define SDXI_ROW(op, ...) \
    [SDXI_OP_SUBTYPE(SDXI_OP_##op)] = {.name = #op, __VA_ARGS__}

/* Masks for defined_words. The AKeys are in the first word. */
#define SDXI_WHOLE_WORD UINT64_MAX
#define SDXI_WORD_AKEY0 SDXI_BITS(47, 32)
#define SDXI_WORD_AKEY1 SDXI_BITS(63, 48)

/* Lets the checks see a job's buffers, once. The second may be NULL. */
static inline void sdxi_job_show_buffers(struct sdxi_cxt_job *job,
                                         const struct sdxi_ref *first,
                                         uint64_t first_size,
                                         const struct sdxi_ref *second,
                                         uint64_t second_size)
{
    struct sdxi_fn *fn = sdxi_job_fn(job);

    if (!SDXI_HOOKED(fn, buffers_found) || job->buffers_shown)
        return;
    job->buffers_shown = true;
    SDXI_NOTIFY(fn, buffers_found, job, first, first_size, second, second_size);
}

/* Registers every operation group with a new function. */
void sdxi_ops_attach(struct sdxi_fn *fn);

#endif
