/* SPDX-License-Identifier: MIT */
/* The table of operations. Each operation group has a file for its rows. */
#ifndef SDXI_OPS_TABLE_H
#define SDXI_OPS_TABLE_H

#include "../core/error.h"
#include "../core/hooks.h"
#include "../core/keys.h"
#include "../core/operation.h"

extern const struct sdxi_op_group sdxi_dma_group, sdxi_admin_group,
    sdxi_admin_group_1_0, sdxi_atomic_group, sdxi_intr_group, sdxi_crc_group;

/* The operation groups of fixed type. Any other type is NULL. */
extern const struct sdxi_op_group *const sdxi_op_groups[SDXI_OP_TYPES];

/* Starts the row of an operation: SDXI_ROW(COPY) is that of SDXI_OP_COPY. */
#define SDXI_ROW(op, ...) \
    [SDXI_OP_SUBTYPE(SDXI_OP_##op)] = {.name = #op, __VA_ARGS__}

/* Masks for defined_words. The AKeys are in the first word. */
#define SDXI_WHOLE_WORD UINT64_MAX
#define SDXI_WORD_AKEY0 SDXI_BITS(47, 32)
#define SDXI_WORD_AKEY1 SDXI_BITS(63, 48)

/*
 * Lets the checks see a job's operands, once. The rest initialises the array.
 */
#define SDXI_SHOW_OPERANDS(job, ...)                                       \
    do {                                                                   \
        if (SDXI_HOOKED(sdxi_job_fn(job), operands_found) &&               \
            !(job)->buffers_shown) {                                       \
            const struct sdxi_operand all_[SDXI_OPERANDS] = {__VA_ARGS__}; \
                                                                           \
            (job)->buffers_shown = true;                                   \
            SDXI_NOTIFY(sdxi_job_fn(job), operands_found, job, all_);      \
        }                                                                  \
    } while (0)

/* Registers the operation groups of fixed type with a new function. */
void sdxi_ops_attach(struct sdxi_fn *fn);

/* Fails an admin job whose vf_num names no enabled VF. */
enum sdxi_status sdxi_reject_vf_num(struct sdxi_cxt_job *job);

#endif
