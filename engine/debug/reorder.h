/* SPDX-License-Identifier: MIT */
/*
 * Out-of-order execution, to shake out drivers that count on order. A context's
 * window is the jobs that it has taken off its ring at one time.
 */
#ifndef SDXI_DEBUG_REORDER_H
#define SDXI_DEBUG_REORDER_H

#include "../core/job.h"

/* The most descriptors that a context takes off its ring at a time. */
#define SDXI_REORDER_WINDOW 16

/* It also empties the window of a context that is going back into order. */
extern const struct sdxi_order sdxi_reordered;

/*
 * Gives the contexts the orders that fn->config now asks for. The worst order
 * is NULL unless worst-case is on.
 */
void sdxi_orders_choose(struct sdxi_fn *fn, const struct sdxi_order *worst);

/* Gives a context whose jobs have just been loaded an order that fits them. */
void sdxi_order_fit(struct sdxi_cxt *cxt);

/* The rest is for the orders that have a window. */

/* Returns the lowest in rank of the least delayed jobs that may run. */
struct sdxi_cxt_job *
sdxi_window_pick(const struct sdxi_cxt *cxt,
                 uint64_t (*rank)(const struct sdxi_cxt_job *job));

/* Whether a try at the ring has ended the step, so that no job is picked. */
bool sdxi_window_take_ends_step(const struct sdxi_cxt *cxt,
                                enum sdxi_status status);

/*
 * Steps the current job. Read_Index passes it first, and then the job goes back
 * into the window, as it does when it has used up a turn or is delayed.
 */
enum sdxi_status sdxi_window_step(struct sdxi_cxt_job *job);

#endif
