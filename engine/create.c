/* SPDX-License-Identifier: MIT */
/* Puts a function together from the core, its operations and its features. */
#include "debug/check/check.h"
#include "debug/inject/inject.h"
#include "debug/reorder.h"
#include "ops/table.h"
#include "remote/remote.h"

/* The most jobs that all of a function's contexts can have in flight. */
static size_t most_jobs(const struct sdxi_config *config)
{
    size_t each = config->reorder ? SDXI_REORDER_WINDOW : 1;

    return config->contexts * each + SDXI_REMOTE_JOBS;
}

struct sdxi_fn *sdxi_fn_new(const struct sdxi_config *config,
                            const struct sdxi_host_ops *ops, void *host)
{
    struct sdxi_fn *fn = sdxi_fn_alloc(config, ops, host, most_jobs(config));

    if (!fn)
        return NULL;
    if (!sdxi_remote_attach(fn) || (config->strict && !sdxi_check_attach(fn)) ||
        !sdxi_inject_attach(fn)) {
        sdxi_fn_free(fn);
        return NULL;
    }
    sdxi_ops_attach(fn);
    if (config->reorder)
        fn->order = &sdxi_reordered;
    sdxi_fn_power_on(fn);
    return fn;
}
