/* SPDX-License-Identifier: MIT */
/* Strict mode, and the features that its checks are grouped into. */
#include "check.h"

#include <stdlib.h>

#include "../../core/operation.h"
#include "checker.h"
#include "ring/rings.h"

static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    if (fn->state == SDXI_GSV_INIT)
        sdxi_tally_clear(&sdxi_checker_of(self)->tally);
}

static void on_taken(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    unsigned int type = sdxi_desc_type(&job->desc);

    if (!job->op)
        return;
    sdxi_check_descriptor_fields(job);
    if (type >= SDXI_FIRST_DISCOVERED_TYPE &&
        !(self->fn->types_asked_for & SDXI_BIT(type)))
        sdxi_job_finding(job, SDXI_CHECK_TYPE_NOT_DISCOVERED,
                         "type %u is %s on this function, but no DISC has "
                         "asked it for that record",
                         type, sdxi_job_op_group(job)->name);
}

static const struct sdxi_hooks hooks = {
    .state_changed = on_state_changed,
    .taken = on_taken,
    .operands_found = sdxi_check_operands,
};

static void free_checker(struct sdxi_feature *self)
{
    free(sdxi_checker_of(self));
}

static const struct sdxi_feature_kind checker_kind = {"strict mode",
                                                      free_checker};

struct sdxi_checker *sdxi_checker_find(const struct sdxi_fn *fn)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &checker_kind);

    return self ? sdxi_checker_of(self) : NULL;
}

bool sdxi_check_attach(struct sdxi_fn *fn)
{
    struct sdxi_checker *checker = calloc(1, sizeof(*checker));

    if (!checker)
        return false;
    sdxi_feature_attach(fn, &checker->feature, &checker_kind, &hooks);
    checker->life = sdxi_lifecycle_attach(fn);
    return checker->life && sdxi_rings_attach(fn);
}

/* The checks give the past, which they have not seen, the benefit of doubt. */
void sdxi_check_restart(struct sdxi_fn *fn)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &checker_kind);

    if (!self)
        return;
    sdxi_rings_restart(fn);
    sdxi_lifecycle_restart(sdxi_checker_of(self)->life);
}
