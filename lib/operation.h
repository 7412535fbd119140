/* SPDX-License-Identifier: MIT */
/*
 * What submission finds out about one descriptor. validate.c decodes the groups
 * of SDXI 1.0 and checks the outcome, decode-discovered.c decodes the groups
 * that discovery finds, and refusals.c says what is wrong.
 *
 * A call that refuses the operation gives -EINVAL, and an explanation.
 */
#ifndef SDXI_CLIENT_OPERATION_H
#define SDXI_CLIENT_OPERATION_H

#include <inttypes.h>

#include "internal.h"

/* Code that no ordinary descriptor reaches stays out of the submission path. */
#define COLD __attribute__((cold, noinline))

/* A CRC has a source, a destination, results, seeds and a completion block. */
#define MAX_BUFFERS 5

/* A range of memory that an operation reads or writes. */
struct buffer {
    const char *name;
    uint64_t akey, addr, len;
    bool written;
};

/* One descriptor, or a fill. */
struct operation {
    struct sdxi_client *client;
    int index; /* Its place in the batch, or -1 for a fill. */
    unsigned int buffer_count;
    struct buffer buffers[MAX_BUFFERS];
    bool opaque; /* Only the function knows what its body means. */
    bool interrupts;
    uint16_t interrupt_akey;
};

/* Most operations give the length of their buffers in param, less 1. */
static inline uint64_t length_of(const struct sdxi_desc *d)
{
    return sdxi_from_le(32, d->param) + 1ULL;
}

static inline void add_buffer(struct operation *op, const char *name,
                              uint64_t akey, uint64_t addr, uint64_t len,
                              bool written)
{
    op->buffers[op->buffer_count++] =
        (struct buffer){name, akey, addr, len, written};
}

/* decode-discovered.c */
int decode_discovered(struct operation *op, const struct sdxi_desc *d);

/* refusals.c. The argument is an enum sdxi_bad_arg. */
COLD int refuse(const struct operation *op, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
COLD int refuse_argument(const struct operation *op, uint32_t arg,
                         uint64_t value);
COLD int refuse_size(const struct operation *op, bool written, uint64_t len);

#endif
