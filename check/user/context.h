/* SPDX-License-Identifier: MIT */
/*
 * A user context, driven by raw requests and stores. It needs no more of a
 * driver than the requests 0x01 to 0x0f, which AMD's ABI has too.
 */
#ifndef SDXI_CHECK_CONTEXT_H
#define SDXI_CHECK_CONTEXT_H

#include <errno.h>
#include <poll.h>

#include <sdxi/desc.h>
#include <sdxi/ioctl.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#include "memory.h"
#include "verdict.h"

#define DEVICE "/dev/sdxi0"

/* Makes a request's argument, as in ARGS(dev_attr, .attr = 1). */
#define ARGS(name, ...)                                                      \
    ((struct sdxi_##name##_args){.argsz = sizeof(struct sdxi_##name##_args), \
                                 __VA_ARGS__})

/* A flood is a ring full of slow copies of this size. */
#define FLOOD_BYTES (16 * PAGE)

struct context {
    int device, fd;
    struct sdxi_create_cxt_args args;
    struct sdxi_desc *ring;
    struct sdxi_cxt_sts *status;
    uint64_t *write_index;
    struct sdxi_cst_blk *block;
    uint64_t *doorbell;
    size_t doorbell_bytes;
    /* This is SDXI_DSC_CSR if the function has the simple completion mode. */
    uint32_t completion_mode;
};

enum outcome {
    COMPLETED,
    FAILED,
    TIMED_OUT
};

/* While this is set, a refusal for want of memory ends the case as a pass. */
extern bool memory_is_short;

/* Returns 0, or the errno with which the driver refused. */
int request(int fd, unsigned long number, void *args);
/* Requires that errno of a request. The text says what was asked. */
void require_errno(int got, int wanted, const char *promise, const char *text);
bool driver_offers(int fd, enum sdxi_uapi_cap cap);

/* Opens the device, and sets args up with untouched memory. */
void context_prepare(struct context *cxt);
/* Creates the context from args, and returns 0 or an errno. */
int context_create(struct context *cxt);
/* Returns 0 or an errno. */
int context_map_doorbell(struct context *cxt);
/*
 * Does all three. A driver that refuses the process's first context does not
 * support them, but one that has given a context must give another.
 */
void context_open(struct context *cxt);
/* Returns 0 or an errno. */
int context_quiesce(struct context *cxt);
/* The memory stays mapped, as a context may stop in the background. */
void context_close(struct context *cxt);
/* Returns what the context's fd polls now. */
int context_events(const struct context *cxt);

/* Queues a descriptor behind a fence. Returns false if the ring stays full. */
bool context_push(struct context *cxt, struct sdxi_desc *desc);
/* Pushes a descriptor that uses the context's one completion block. */
void context_start(struct context *cxt, struct sdxi_desc *desc);
enum outcome context_wait(struct context *cxt);
enum outcome context_run(struct context *cxt, struct sdxi_desc *desc);

/* Prepares a copy within this process. */
void prepare_copy(struct sdxi_desc *desc, void *dst, const void *src,
                  size_t len);
/* Requires a copy to work. The text says when, as in "after a reset". */
void require_working(struct context *cxt, const char *promise,
                     const char *when);
/* Requires the same of a new context. */
void require_new_context(const char *promise, const char *when);

/* Slows the function's copies down, so that a flood outlasts any case. */
void slow_copies_down(void);
/* Floods the context with copies to dst, and sees the first one begin. */
void context_flood(struct context *cxt, void *dst);
/* Clears dst, and requires that a flood no longer writes it. */
void require_flood_ended(void *dst, const char *promise, const char *when);

#endif
