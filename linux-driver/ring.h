/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A descriptor ring in kernel memory, with a completion block for each slot.
 *
 * Locking: the ring's owner serialises all calls.
 */
#ifndef SDXI_RING_H
#define SDXI_RING_H

#include <linux/types.h>

#include <sdxi/desc.h>
#include <sdxi/tables.h>

#define SDXI_RING_SIZE SDXI_MIN_RING_ENTRIES

struct sdxi_cxt;

struct sdxi_ring_mem {
	struct sdxi_desc slots[SDXI_RING_SIZE];
	struct sdxi_cst_blk blocks[SDXI_RING_SIZE];
	struct sdxi_cxt_sts sts;
	__le64 write_index;
};

/* The descriptors from @tail to @head are under way. The owner moves @tail. */
struct sdxi_ring {
	struct sdxi_cxt *cxt;
	struct sdxi_ring_mem *mem;
	dma_addr_t dma;
	u64 head, tail;
};

int sdxi_ring_create(struct sdxi_ring *ring, struct sdxi_cxt *cxt);
void sdxi_ring_destroy(struct sdxi_ring *ring);
void sdxi_ring_reset(struct sdxi_ring *ring, enum sdxi_cxt_state state);
enum sdxi_cxt_state sdxi_ring_state(const struct sdxi_ring *ring);
u64 sdxi_ring_read_index(const struct sdxi_ring *ring);
unsigned int sdxi_ring_room(const struct sdxi_ring *ring);
void sdxi_ring_put(struct sdxi_ring *ring, const struct sdxi_desc *desc);
void sdxi_ring_doorbell(struct sdxi_ring *ring);
int sdxi_ring_result(const struct sdxi_ring *ring, u64 index);

#endif
