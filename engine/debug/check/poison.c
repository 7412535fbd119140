/* SPDX-License-Identifier: MIT */
/*
 * The check for an access to memory that software has not allocated. Only the
 * host can know which memory that is, so this is a feature of its own, which a
 * function has only if its host has find_poison().
 */
#include <stdlib.h>

#include "../../core/names.h"
#include "check.h"
#include "checker.h"

static struct sdxi_subject about_access(const struct sdxi_fn *fn,
                                        const struct sdxi_ref *ref)
{
    struct sdxi_task *task = fn->sched.current;
    struct sdxi_cxt *cxt = task ? sdxi_task_as_cxt(task) : NULL;

    if (ref->job)
        return sdxi_about_job(ref->job);
    return sdxi_about_cxt(cxt ? cxt->id : SDXI_NO_CXT, SDXI_NO_SITE);
}

static void check_access(struct sdxi_feature *self, const struct sdxi_ref *ref,
                         const struct sdxi_mapping *mapping, bool write)
{
    struct sdxi_fn *fn = self->fn, *owner = ref->target ?: fn;
    enum sdxi_poison poison;
    size_t offset;
    bool freed;

    if (fn->turn.peeking || !mapping->ptr || ref->space->staged ||
        !owner->ops.find_poison)
        return;
    poison = owner->ops.find_poison(owner->host, mapping, &offset);
    if (poison == SDXI_POISON_NONE)
        return;

    freed = poison == SDXI_POISON_FREED;
    sdxi_finding(
        fn, freed ? SDXI_CHECK_DMA_AFTER_FREE : SDXI_CHECK_DMA_OUT_OF_BOUNDS,
        about_access(fn, ref),
        "the function %s %zu byte%s of %s at 0x%" PRIx64
        ", but the memory at 0x%" PRIx64 " %s",
        write ? "writes" : "reads", mapping->len, mapping->len == 1 ? "" : "s",
        sdxi_ref_name(ref), ref->addr, ref->addr + offset,
        freed ? "has been freed" : "is outside the allocation");
}

static void free_feature(struct sdxi_feature *self)
{
    free(self);
}

bool sdxi_poison_check_attach(struct sdxi_fn *fn)
{
    static const struct sdxi_feature_kind kind = {"poison check", free_feature};
    static const struct sdxi_hooks hooks = {.accessing = check_access};
    struct sdxi_feature *feature = calloc(1, sizeof(*feature));

    if (feature)
        sdxi_feature_attach(fn, feature, &kind, &hooks);
    return feature;
}
