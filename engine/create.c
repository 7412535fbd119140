/* SPDX-License-Identifier: MIT */
/* Puts a function together from the core, its operations and its features. */
#include <stdio.h>

#include "debug/check/check.h"
#include "debug/inject/inject.h"
#include "debug/reorder.h"
#include "debug/worst-case/worst-case.h"
#include "ops/discovery.h"
#include "ops/plugin.h"
#include "ops/table.h"
#include "qos/qos.h"
#include "remote/remote.h"

static bool check_config(const struct sdxi_config *config, char *why,
                         size_t size)
{
    const struct {
        const char *name;
        unsigned int value, least, most;
    } fields[] = {
        {"contexts", config->contexts, 1, SDXI_MAX_CONTEXTS},
        {"vectors", config->vectors, 1, SDXI_MAX_VECTORS},
        {"vf_num", config->vf_num, 0, config->sfunc},
        {"max_buffer", config->max_buffer, 0, SDXI_MAX_BUFFER_LIMIT},
        {"max_ds_ring_sz", config->max_ds_ring_sz, 0, SDXI_MAX_RING_SZ_LIMIT},
        {"max_akey_sz", config->max_akey_sz, 0, SDXI_MAX_AKEY_SZ_LIMIT},
        {"max_rkey_sz", config->max_rkey_sz, 0, SDXI_MAX_RKEY_SZ_LIMIT},
        {"db_stride", config->db_stride, 0, SDXI_DB_STRIDE_LIMIT},
        {"max_errlog_sz", config->max_errlog_sz, 0, SDXI_ERRLOG_SZ_LIMIT},
        {"completion_modes", config->completion_modes, 0,
         SDXI_COMPLETION_SIMPLE},
        {"atomics", config->atomics, 0, SDXI_ATOMICS_NONE},
        {"version", config->version, 0, SDXI_VERSION_1_1},
    };

    for (size_t i = 0; i < SDXI_COUNT(fields); i++) {
        if (fields[i].value < fields[i].least ||
            fields[i].value > fields[i].most) {
            snprintf(why, size, "%s is %u: it must be from %u to %u",
                     fields[i].name, fields[i].value, fields[i].least,
                     fields[i].most);
            return false;
        }
    }
    return true;
}

static bool check_discovered_groups(const struct sdxi_config *config, char *why,
                                    size_t size)
{
    if (!sdxi_types_possible(config->types)) {
        snprintf(why, size,
                 "each discovered group needs a type of its own, from %d to %d",
                 SDXI_FIRST_DISCOVERED_TYPE, SDXI_LAST_GATED_TYPE);
        return false;
    }
    if (config->plugin && config->version == SDXI_VERSION_1_0) {
        snprintf(why, size, "a plug-in needs version 1.1, to be discovered");
        return false;
    }
    return !config->plugin || sdxi_plugin_check(config->plugin, why, size);
}

/* The most jobs in flight, as every context may be given a window later on. */
static size_t most_jobs(const struct sdxi_config *config)
{
    return (size_t)config->contexts * SDXI_REORDER_WINDOW + SDXI_REMOTE_JOBS;
}

static bool attach_strict_mode(struct sdxi_fn *fn)
{
    return sdxi_check_attach(fn) &&
           (!fn->ops.find_poison || sdxi_poison_check_attach(fn)) &&
           (!fn->ops.watch_stores || sdxi_store_check_attach(fn));
}

static bool attach_discovered_groups(struct sdxi_fn *fn)
{
    const struct sdxi_config *config = &fn->config;

    if (config->version == SDXI_VERSION_1_0)
        return true;
    sdxi_choose_types(&fn->config);
    if (!config->no_crc)
        sdxi_offer_group(fn, SDXI_DISCOVERED_CRC, &sdxi_crc_group);
    return (config->no_qos || sdxi_qos_attach(fn)) &&
           (!config->plugin || sdxi_plugin_attach(fn, most_jobs(config)));
}

static struct sdxi_fn *assemble(const struct sdxi_config *config,
                                const struct sdxi_host_ops *ops, void *host)
{
    struct sdxi_fn *fn = sdxi_fn_alloc(config, ops, host, most_jobs(config));

    if (!fn)
        return NULL;
    sdxi_ops_attach(fn);
    if (!sdxi_remote_attach(fn) || !attach_discovered_groups(fn) ||
        (config->strict && !attach_strict_mode(fn)) ||
        !sdxi_inject_attach(fn) || !sdxi_worst_case_attach(fn)) {
        sdxi_fn_free(fn);
        return NULL;
    }
    sdxi_fn_power_on(fn);
    if (!sdxi_fn_set_worst_case(fn, config->worst_case,
                                config->worst_case_seed)) {
        sdxi_fn_free(fn);
        return NULL;
    }
    return fn;
}

struct sdxi_fn *sdxi_fn_new(const struct sdxi_config *config,
                            const struct sdxi_host_ops *ops, void *host,
                            char *why, size_t why_size)
{
    struct sdxi_fn *fn;

    if (!check_config(config, why, why_size) ||
        !check_discovered_groups(config, why, why_size))
        return NULL;
    if (!ops->map || !ops->interrupt || !ops->now) {
        snprintf(why, why_size,
                 "the host must provide map(), interrupt() and now()");
        return NULL;
    }
    fn = assemble(config, ops, host);
    if (!fn)
        snprintf(why, why_size, "there is not enough memory for the function");
    return fn;
}
