/* SPDX-License-Identifier: MIT */
/* The part of strict mode that watches rings, doorbells and their order. */
#ifndef SDXI_DEBUG_CHECK_RING_RINGS_H
#define SDXI_DEBUG_CHECK_RING_RINGS_H

#include "../../../core/function.h"

/* Returns false if memory runs out. */
bool sdxi_rings_attach(struct sdxi_fn *fn);

/* Forgets the past, after a state has been loaded. */
void sdxi_rings_restart(struct sdxi_fn *fn);

/* Software has taken the function's memory away, and will ring no more. */
void sdxi_rings_release(struct sdxi_fn *fn);

#endif
