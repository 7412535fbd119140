/* SPDX-License-Identifier: MIT */
/* Strict mode: which check runs at which hook. */
#include "check.h"

#include <stdlib.h>

#include "checker.h"
#include "ring/rings.h"

static void forget_rkeys(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    sdxi_checker_of(self)->rkeys = (struct sdxi_key_cache){0};
}

static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    forget_rkeys(self, fn);
    if (fn->state == SDXI_GSV_INIT)
        sdxi_tally_clear(&sdxi_checker_of(self)->tally);
}

static void on_register_write(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    sdxi_check_register(self->fn, offset, old, value);
    if (offset == SDXI_MMIO_RKEY)
        forget_rkeys(self, self->fn);
}

static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_checker *checker = sdxi_checker_of(self);

    /* Reading first keeps the host from allocating the unused watches. */
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (checker->cxts[id].has_run)
            checker->cxts[id].has_run = false;
}

static enum sdxi_status on_doorbell_write(struct sdxi_feature *self,
                                          struct sdxi_cxt *cxt, uint64_t value,
                                          unsigned int size)
{
    return SDXI_DONE;
}

static void on_rung(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    sdxi_check_tables_unchanged(self, cxt);
    sdxi_check_update_synced(self, cxt);
}

static void on_stopping(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    sdxi_check_tables_unchanged(self, cxt);
}

static void on_taken(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    if (job->op)
        sdxi_check_descriptor_bits(job);
}

static const struct sdxi_hooks hooks = {
    .register_write = on_register_write,
    .state_changed = on_state_changed,
    .contexts_dropped = on_contexts_dropped,
    .tables_read = sdxi_check_table_bits,
    .load_skipped = sdxi_check_load_skipped,
    .loading = sdxi_watch_loading,
    .doorbell_write = on_doorbell_write,
    .rung = on_rung,
    .stopping = on_stopping,
    .taken = on_taken,
    .akey_used = sdxi_check_akey,
    .rkey_used = sdxi_check_rkey,
    .buffers_found = sdxi_check_overlaps,
    .admin_begins = sdxi_watch_admin,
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
    struct sdxi_checker *checker = calloc(
        1, sizeof(*checker) + fn->config.contexts * sizeof(checker->cxts[0]));

    if (!checker)
        return false;
    sdxi_feature_attach(fn, &checker->feature, &checker_kind, &hooks);
    return sdxi_rings_attach(fn);
}

/* The checks give the past, which they have not seen, the benefit of doubt. */
void sdxi_check_restart(struct sdxi_fn *fn)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &checker_kind);

    if (!self)
        return;
    sdxi_rings_restart(fn);
    forget_rkeys(self, fn);
    for (uint32_t id = 0; id < fn->config.contexts; id++) {
        const struct sdxi_cxt *cxt = &fn->cxts[id];

        if (sdxi_cxt_in_use(cxt))
            *sdxi_watch_of(self, cxt) = (struct sdxi_cxt_watch){
                .has_run = cxt->layout.ring_entries != 0};
    }
}
