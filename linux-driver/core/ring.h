/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A ring holds descriptors in kernel memory, with a completion block for each slot.
 *
 * Locking: the ring's owner serialises all calls.
 */
#ifndef SDXI_RING_H
#define SDXI_RING_H

#include <linux/bitfield.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/types.h>
#include <asm/barrier.h>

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
void sdxi_ring_put(struct sdxi_ring *ring, const struct sdxi_desc *desc);
void sdxi_ring_doorbell(struct sdxi_ring *ring);

static inline enum sdxi_cxt_state sdxi_ring_state(const struct sdxi_ring *ring)
{
	return FIELD_GET(SDXI_CXT_STS_STATE, READ_ONCE(ring->mem->sts.state));
}

static inline u64 sdxi_ring_read_index(const struct sdxi_ring *ring)
{
	return le64_to_cpu(READ_ONCE(ring->mem->sts.read_index));
}

/* Read_Index can run ahead of completion or behind it. A slot is free once both have passed it. */
static inline unsigned int sdxi_ring_room(const struct sdxi_ring *ring)
{
	u64 used = ring->head - min(ring->tail, sdxi_ring_read_index(ring));

	return used < SDXI_RING_SIZE ? SDXI_RING_SIZE - used : 0;
}

/* Returns 0 once the descriptor's results can be read, -EIO or -EINPROGRESS. */
static inline int sdxi_ring_result(const struct sdxi_ring *ring, u64 index)
{
	const struct sdxi_cst_blk *block = &ring->mem->blocks[index % SDXI_RING_SIZE];

	if (READ_ONCE(block->signal))
		return -EINPROGRESS;
	/* The signal must be read before the error flag and the data that it announces. */
	dma_rmb();
	return le32_to_cpu(READ_ONCE(block->flags)) & SDXI_CST_ER ? -EIO : 0;
}

#endif
