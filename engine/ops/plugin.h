/* SPDX-License-Identifier: MIT */
/* The operation group that a plug-in adds. */
#ifndef SDXI_OPS_PLUGIN_H
#define SDXI_OPS_PLUGIN_H

#include "../core/operation.h"
#include "sdxi/plugin.h"

/* Returns false, and leaves the reason in why, if a plug-in breaks a rule. */
bool sdxi_plugin_check(const struct sdxi_plugin *plugin, char *why,
                       size_t size);

/*
 * Offers the group of the config's plug-in, on a function with room for this
 * many jobs. Returns false if memory runs out.
 */
bool sdxi_plugin_attach(struct sdxi_fn *fn, size_t jobs);

/*
 * Gives what a plug-in keeps for a job, and returns its size, which may be 0.
 */
size_t sdxi_plugin_state(const struct sdxi_cxt_job *job, uint8_t **state);

#endif
