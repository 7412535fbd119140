/* SPDX-License-Identifier: MIT */
/* The hooks of the checks of bring-up, updates and the lifecycle. */
#include <stdlib.h>

#include "checker.h"

static void on_register_write(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    sdxi_check_register(self->fn, offset, old, value);
    sdxi_check_state_request(self, offset, old, value);
    if (offset == SDXI_MMIO_RKEY)
        sdxi_key_cache_clear(&sdxi_life_of(self)->rkeys);
}

static enum sdxi_status on_doorbell_write(struct sdxi_feature *self,
                                          struct sdxi_cxt *cxt, uint64_t value,
                                          unsigned int size)
{
    sdxi_check_doorbell_state(self, cxt);
    sdxi_check_tables_at_doorbell(self, cxt);
    return SDXI_DONE;
}

static const struct sdxi_hooks hooks = {
    .register_write = on_register_write,
    .state_read = sdxi_watch_state_read,
    .state_changed = sdxi_watch_fn_state,
    .pci_reset = sdxi_watch_pci_reset,
    .interrupt_done = sdxi_check_interrupt,
    .doorbell_write = on_doorbell_write,
    .tables_read = sdxi_check_table_fields,
    .load_skipped = sdxi_check_load_skipped,
    .loading = sdxi_check_loading,
    .stopping = sdxi_check_stopping,
    .akey_used = sdxi_check_akey,
    .akey_invalid = sdxi_watch_invalid_akey,
    .rkey_used = sdxi_check_rkey,
    .admin_begins = sdxi_check_admin,
};

static void free_life(struct sdxi_feature *self)
{
    free(sdxi_life_of(self));
}

struct sdxi_fn_life *sdxi_lifecycle_attach(struct sdxi_fn *fn)
{
    static const struct sdxi_feature_kind kind = {"lifecycle checks",
                                                  free_life};
    struct sdxi_fn_life *life =
        calloc(1, sizeof(*life) + fn->config.contexts * sizeof(life->cxts[0]));

    if (!life)
        return NULL;
    life->activation = 1;
    sdxi_feature_attach(fn, &life->feature, &kind, &hooks);
    return life;
}

void sdxi_lifecycle_restart(struct sdxi_fn_life *life)
{
    const struct sdxi_fn *fn = life->feature.fn;

    sdxi_restart_fn_life(&life->feature);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (sdxi_cxt_has_history(&fn->cxts[id]))
            life->cxts[id] =
                (struct sdxi_cxt_life){.activation = life->activation};
}
