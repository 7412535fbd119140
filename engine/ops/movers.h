/* SPDX-License-Identifier: MIT */
/*
 * memmove() and memset() for work that the C library sees too little of, as it
 * comes in slices or descriptors. A destination must not start in its source.
 */
#ifndef SDXI_OPS_MOVERS_H
#define SDXI_OPS_MOVERS_H

#include <stddef.h>

/* Copies, and prefetches past the end of the page, which processors do not. */
void *sdxi_move_ahead(void *to, const void *from, size_t len);

/* These write a long destination past the CPU's cache, where they can. */
void *sdxi_stream_move(void *to, const void *from, size_t len);
void *sdxi_stream_set(void *to, int byte, size_t len);

#endif
