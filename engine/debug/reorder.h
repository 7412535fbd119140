/* SPDX-License-Identifier: MIT */
/* Out-of-order execution, to shake out drivers that count on order. */
#ifndef SDXI_DEBUG_REORDER_H
#define SDXI_DEBUG_REORDER_H

#include "../core/job.h"

/* The most descriptors that a context takes off its ring at a time. */
#define SDXI_REORDER_WINDOW 16

extern const struct sdxi_order sdxi_reordered;

#endif
