/* SPDX-License-Identifier: MIT */
/*
 * What the two halves of the library share. device.c gets a context from the
 * driver; ring.c drives any context that is described here, and makes no ioctl.
 */
#ifndef SDXI_CLIENT_INTERNAL_H
#define SDXI_CLIENT_INTERNAL_H

#include <sys/types.h>

#include <sdxi/client.h>
#include <sdxi/tables.h>

#define CACHE_LINE 64

/* The function and the submitters each write a cache line of their own. */
struct ring {
    _Alignas(CACHE_LINE) struct sdxi_cxt_sts sts;
    _Alignas(CACHE_LINE) sdxi_le64 write_index;
    _Alignas(CACHE_LINE) struct sdxi_desc slots[];
};

/* Constant once open, but for stopped. */
struct sdxi_client {
    struct ring *ring;
    uint32_t entries;
    sdxi_le64 *doorbell;
    size_t doorbell_bytes;
    uint64_t max_buffer;
    uint32_t groups;
    bool atomic_completion; /* descriptors can share a completion block */
    int cxt_fd;             /* polls POLLERR or POLLHUP once it is dead */
    int event_fd;           /* -1 without SDXI_CLIENT_EVENTFD */
    uint16_t intr_akey;
    pid_t owner;
    bool stopped;
};

/*
 * Half of the ring: a function may report consumed slots late, so a batch that
 * needed all of them might never fit.
 */
static inline unsigned int max_batch(const struct sdxi_client *c)
{
    return c->entries / 2;
}

/* Stops the context. Unless it fails, the function has let go of all memory. */
int sdxi_client_quiesce(struct sdxi_client *c);

#endif
