/* SPDX-License-Identifier: MIT */
/* The consumer's side of a descriptor ring. */
#ifndef SDXI_CORE_RING_H
#define SDXI_CORE_RING_H

#include "job.h"

/* The address of the slot that holds the descriptor of this index. */
uint64_t sdxi_ring_slot(const struct sdxi_cxt *cxt, uint64_t index);

/*
 * Reads the next descriptor and clears its valid bit. The new job is then the
 * context's current one, even with SDXI_FAILED if the bit could not be cleared.
 * The context must have no job that Read_Index has yet to pass.
 */
enum sdxi_status sdxi_ring_take(struct sdxi_cxt *cxt);

/* Has the context wait for a doorbell, as it finds nothing to take. */
enum sdxi_status sdxi_ring_go_idle(struct sdxi_cxt *cxt, enum sdxi_wait reason);

/* Sets the valid bit of a job's slot again, and clears the job's stages. */
enum sdxi_status sdxi_ring_put_back(struct sdxi_cxt_job *job);

/* Writes Read_Index past the job, which gives its slot back to software. */
enum sdxi_status sdxi_ring_advance(struct sdxi_cxt_job *job);

/*
 * Gives addr0 and addr1 of the descriptor behind the job, if that takes no call
 * of the host. The slot may not be valid yet, so they are good only as a hint.
 */
bool sdxi_ring_glimpse(const struct sdxi_cxt_job *job, uint64_t addrs[2]);

#endif
