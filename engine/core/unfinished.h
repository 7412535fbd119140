/* SPDX-License-Identifier: MIT */
/*
 * Work that a stop or a reset leaves unfinished. No later descriptor may run as
 * if it had succeeded. docs/programming.md lists the cases.
 */
#ifndef SDXI_CORE_UNFINISHED_H
#define SDXI_CORE_UNFINISHED_H

#include "context.h"

/*
 * Ends the wait of a soft stop that has run out of time. If the ring still
 * holds the operation and it can be repeated, it runs again at the next start.
 * Otherwise the context fails. Without a soft stop, nothing happens.
 */
void sdxi_cxt_give_up(struct sdxi_cxt *cxt);

/* Records that the descriptor of this index did not succeed. */
void sdxi_loss_note(struct sdxi_loss *loss, uint64_t index);

/* Returns the record that the context would leave if it were dropped now. */
struct sdxi_loss sdxi_cxt_loss(const struct sdxi_cxt *cxt);

/* Fails a context that has just been loaded, if it stands behind its loss. */
void sdxi_cxt_check_loss(struct sdxi_cxt *cxt);

#endif
