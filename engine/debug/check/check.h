/* SPDX-License-Identifier: MIT */
/* Strict mode, which reports what works here by luck, and changes nothing. */
#ifndef SDXI_DEBUG_CHECK_CHECK_H
#define SDXI_DEBUG_CHECK_CHECK_H

#include "../../core/function.h"

/* Turns the checks on for a new function. Returns false without memory. */
bool sdxi_check_attach(struct sdxi_fn *fn);

/* These add the checks that need find_poison() and watch_stores(), likewise. */
bool sdxi_poison_check_attach(struct sdxi_fn *fn);
bool sdxi_store_check_attach(struct sdxi_fn *fn);

/* Starts the checks afresh, if they are on, after a state has been loaded. */
void sdxi_check_restart(struct sdxi_fn *fn);

#endif
