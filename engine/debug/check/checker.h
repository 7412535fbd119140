/* SPDX-License-Identifier: MIT */
/* What the checks share: their memory and their hooks. */
#ifndef SDXI_DEBUG_CHECK_CHECKER_H
#define SDXI_DEBUG_CHECK_CHECKER_H

#include "../../core/hooks.h"
#include "../../core/job.h"
#include "../../core/memory.h"
#include "finding.h"
#include "lifecycle.h"

struct sdxi_checker {
    struct sdxi_feature feature;
    struct sdxi_tally tally;
    struct sdxi_fn_life *life;
};

static inline struct sdxi_checker *sdxi_checker_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct sdxi_checker, feature);
}

/* check.c */

/* Returns the function's checker, or NULL if strict mode is off. */
struct sdxi_checker *sdxi_checker_find(const struct sdxi_fn *fn);

/* registers.c and fields.c: mistakes that one value shows by itself. */

void sdxi_check_register(struct sdxi_fn *fn, uint64_t offset, uint64_t old,
                         uint64_t value);
void sdxi_check_table_fields(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             const struct sdxi_cxt_entries *entries);
void sdxi_check_akey_fields(struct sdxi_cxt_job *job,
                            const struct sdxi_key_ent *key);
void sdxi_check_descriptor_fields(struct sdxi_cxt_job *job);
void sdxi_check_operands(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         const struct sdxi_operand *operands);

#endif
