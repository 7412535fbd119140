// SPDX-License-Identifier: GPL-2.0-only
/* This file is the producer's side of the ring protocol. See ring.h. */
#include <linux/dma-mapping.h>

#include "sdxi.h"
#include "trace.h"

/* Makes a ring, and the context that runs it. This needs the function's lock. */
int sdxi_ring_create(struct sdxi_ring *ring, struct sdxi_cxt *cxt)
{
	struct sdxi_cxt_layout layout = { .entries = SDXI_RING_SIZE };
	int err;

	*ring = (struct sdxi_ring){ .cxt = cxt };
	ring->mem = dma_alloc_coherent(cxt->sdxi->dev, sizeof(*ring->mem),
				       &ring->dma, GFP_KERNEL);
	if (!ring->mem)
		return -ENOMEM;

	layout.ring = ring->dma + offsetof(struct sdxi_ring_mem, slots);
	layout.sts = ring->dma + offsetof(struct sdxi_ring_mem, sts);
	layout.write_index = ring->dma + offsetof(struct sdxi_ring_mem, write_index);
	err = sdxi_cxt_create(cxt, &layout);
	if (err)
		sdxi_ring_destroy(ring);
	return err;
}

/* Destroys a ring and its context. This needs the function's lock, and may be repeated. */
void sdxi_ring_destroy(struct sdxi_ring *ring)
{
	if (!ring->mem)
		return;
	sdxi_cxt_destroy(ring->cxt);
	dma_free_coherent(ring->cxt->sdxi->dev, sizeof(*ring->mem), ring->mem, ring->dma);
	ring->mem = NULL;
}

/*
 * Empties the ring of a stopped context. Old valid bits can stay, since
 * Write_Index never passes a slot before it has been rewritten.
 */
void sdxi_ring_reset(struct sdxi_ring *ring, enum sdxi_cxt_state state)
{
	ring->head = 0;
	ring->tail = 0;
	ring->mem->write_index = 0;
	ring->mem->sts = (struct sdxi_cxt_sts){ .state = state };
}

/* Adds a descriptor, which gets its slot's completion block. The ring must have room. */
void sdxi_ring_put(struct sdxi_ring *ring, const struct sdxi_desc *desc)
{
	unsigned int i = ring->head % SDXI_RING_SIZE;
	struct sdxi_desc *slot = &ring->mem->slots[i];
	u32 flags = SDXI_DSC_VL;

	/* The simple completion mode, if the function has it, needs no PCIe AtomicOps. */
	if (FIELD_GET(SDXI_CAP0_CS_CAP, ring->cxt->sdxi->cap0) != SDXI_CS_CAP_ATOMIC)
		flags |= SDXI_DSC_CSR;

	ring->mem->blocks[i] = (struct sdxi_cst_blk){ .signal = cpu_to_le64(1) };
	*slot = *desc;
	sdxi_desc_set_csb(slot, ring->dma + offsetof(struct sdxi_ring_mem, blocks[i]));
	/* The function must see the descriptor's body and block before its valid bit. */
	dma_wmb();
	WRITE_ONCE(slot->opcode, desc->opcode | cpu_to_le32(flags));

	trace_sdxi_descriptor(ring->cxt, ring->head, desc);
	ring->head++;
}

void sdxi_ring_doorbell(struct sdxi_ring *ring)
{
	/*
	 * The function must see the descriptors before Write_Index. writeq() in turn
	 * orders Write_Index before the doorbell.
	 */
	dma_wmb();
	WRITE_ONCE(ring->mem->write_index, cpu_to_le64(ring->head));
	writeq(ring->head, ring->cxt->doorbell);
}
