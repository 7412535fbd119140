/* SPDX-License-Identifier: MIT */
/*
 * memmove() and memset() for work that the C library sees too little of, as it
 * comes in slices or descriptors. A destination must not start in its source.
 */
#ifndef SDXI_OPS_MOVERS_H
#define SDXI_OPS_MOVERS_H

#include "../core/function.h"

/* A destination of this size, or a run of smaller ones, passes the cache by. */
#define SDXI_STREAM_BYTES 0x800000

/*
 * Chooses how to make the next move, which is part of a destination of this
 * size. Only a move that may stream is written past the cache.
 */
sdxi_mover *sdxi_choose_mover(struct sdxi_move_hints *hints, const void *to,
                              const void *from, size_t len, uint64_t size,
                              bool may_stream);

/* Copies, and prefetches past the end of the page, which processors do not. */
void *sdxi_move_ahead(void *to, const void *from, size_t len);

/* These write a long destination past the CPU's cache, where they can. */
void *sdxi_stream_move(void *to, const void *from, size_t len);
void *sdxi_stream_set(void *to, int byte, size_t len);

/*
 * Copies likewise, and prefetches the bytes at these distances from each end.
 */
void sdxi_move_and_fetch(void *to, const void *from, size_t len,
                         uint64_t next_to, uint64_t next_from);

#endif
