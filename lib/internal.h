/* SPDX-License-Identifier: MIT */
/*
 * A client is a ring in the program's memory, and the context that serves it.
 * validate.c checks a batch, and ring.c submits it and waits for it. device.c
 * and software.c each supply a context, and client.c gives a ring its context.
 */
#ifndef SDXI_CLIENT_INTERNAL_H
#define SDXI_CLIENT_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/types.h>

#include <sdxi/client.h>
#include <sdxi/tables.h>

#include "barrier.h"
#include "groups.h"
#include "process.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define NS_PER_MS 1000000LL
#define NS_PER_S  1000000000LL

/* The function and the submitters each write a cache line of their own. */
struct ring {
    _Alignas(CACHE_LINE) struct sdxi_cxt_sts sts;
    _Alignas(CACHE_LINE) sdxi_le64 write_index;
    _Alignas(CACHE_LINE) struct sdxi_desc slots[];
};

/* The meanings of an AKey that a switch can carry over to a new function. */
enum akey {
    AKEY_NONE,
    AKEY_SELF,
    AKEY_INTERRUPT, /* It names this process, and signals the eventfd. */
};

/*
 * What submission knows about an AKey fits in one word. Two AKeys are known to
 * name the same address space if their AKEY_SPACE fields are equal.
 */
#define AKEY_VALID         SDXI_BIT(63)
#define AKEY_CAN_INTERRUPT SDXI_BIT(62)
#define AKEY_SPACE         SDXI_BITS(33, 0)

#define SPACE_SELF              0
#define SPACE_PROCESS(id)       (1ULL << 32 | (id)) /* a PASID or a pid */
#define SPACE_RKEY(sfunc, rkey) (2ULL << 32 | (uint64_t)(sfunc) << 16 | (rkey))
#define SPACE_UNKNOWN(akey)     (3ULL << 32 | (akey))

struct context {
    const struct context_ops *ops;
    int fd; /* It polls POLLERR or POLLHUP once the context is dead. */
    bool software;
    uint16_t sfunc;
    struct op_groups groups;
};

/* The client's lock is held for stop(), read_keys() and changes to AKeys. */
struct context_ops {
    void (*ring)(struct context *cxt, sdxi_le64 write_index);
    /* A waiter calls this, unless it is null, before it begins to spin. */
    void (*share_cpu)(struct context *cxt);
    /* A waiter calls this, unless it is null, before each sleep. */
    void (*make_way)(struct context *cxt);
    /*
     * Stops the context for good. Started operations finish, and the rest stay
     * in the ring. The function has let go of all memory if the result is 0, or
     * -EIO for a context that did not stop cleanly. After -EAGAIN nothing has
     * changed, and after -ETIMEDOUT the context is still stopping.
     */
    int (*stop)(struct context *cxt, unsigned int timeout_ms);
    /* Unless this fails, the function has let go of all memory. */
    int (*close)(struct context *cxt, bool forked);
    /* Reads SDXI_USER_AKEYS keys. Gives -EBUSY if one names another process. */
    int (*read_keys)(struct context *cxt, enum akey *keys);
    /* Returns the AKEY_* bits of one key. */
    uint64_t (*describe_akey)(struct context *cxt, uint16_t akey);
    /* Says why a dead context died, in a text that lasts until it is closed. */
    const char *(*reason)(struct context *cxt);

    /* The event_fd is -1 for a grant that allows no interrupts. */
    int (*grant)(struct context *cxt, int event_fd);
    int (*attach)(struct context *cxt, int grant_fd);
    int (*import)(struct context *cxt, uint16_t sfunc, uint16_t rkey);
    int (*detach)(struct context *cxt, uint16_t akey);
};

struct sdxi_client {
    /* These members do not change once the client is open. */
    struct ring *ring;
    uint32_t entries;
    uint64_t max_buffer;
    bool atomic_completion; /* Descriptors can share a completion block. */
    int event_fd;           /* It is -1 without SDXI_CLIENT_EVENTFD. */
    uint16_t intr_akey;
    pid_t owner;
    unsigned int fork_generation;
    uint64_t serial; /* No other client of this process has had it. */

    /* These are written under the lock, and read without it. */
    pthread_mutex_t lock;
    struct context *context;
    /* A thread may still ring or poll the context that a switch replaced. */
    struct context *retired;
    bool switching;
    bool stopped;
    uint32_t relied_on; /* A bit for each type given to rely_on_group(). */

    /* Any thread may update these two caches, one word at a time. */
    _Alignas(8) uint64_t akeys[SDXI_USER_AKEYS];
    void *patterns[UINT8_MAX + 1]; /* A fill's source page, for each value. */
};

/* Whether the caller is a forked child, which has neither ring nor context. */
static inline bool is_inherited(const struct sdxi_client *c)
{
    return c->fork_generation != fork_generation;
}

static inline size_t ring_bytes(const struct sdxi_client *c)
{
    return sizeof(struct ring) + c->entries * sizeof(struct sdxi_desc);
}

/*
 * A batch may take half of the ring. A function may report consumed slots late,
 * so a batch that needed all of them might never fit.
 */
static inline unsigned int max_batch(const struct sdxi_client *c)
{
    return c->entries / 2;
}

static inline struct context *context_of(const struct sdxi_client *c)
{
    return __atomic_load_n(&c->context, __ATOMIC_ACQUIRE);
}

static inline const struct op_groups *groups_of(const struct sdxi_client *c)
{
    return &context_of(c)->groups;
}

/* During a switch no context is watched, as the old one is meant to end. */
static inline struct context *context_to_watch(const struct sdxi_client *c)
{
    return __atomic_load_n(&c->switching, __ATOMIC_ACQUIRE) ? NULL
                                                            : context_of(c);
}

static inline enum sdxi_cxt_state ring_state(const struct ring *ring)
{
    return SDXI_GET(SDXI_CXT_STS_STATE, load_once(&ring->sts.state));
}

/* Only ERR_FN is final: a context is also stopped across a system suspend. */
static inline bool is_dead(const struct sdxi_client *c)
{
    return load_once(&c->stopped) || ring_state(c->ring) == SDXI_CXTV_ERR_FN;
}

static inline void wake_waiters(const struct sdxi_client *c)
{
    if (c->event_fd >= 0)
        eventfd_write(c->event_fd, 1);
}

static inline int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* ring.c */

/* Slots that one thread has reserved, and must fill without delay. */
struct batch {
    struct sdxi_client *client;
    struct sdxi_job *job;
    uint64_t next_index;
    unsigned int count, added;
};

/* Unless batch_begin() fails, add count descriptors and end the batch. */
int batch_begin(struct batch *batch, struct sdxi_client *c, unsigned int count,
                struct sdxi_job *job, int timeout_ms);
void batch_add(struct batch *batch, const struct sdxi_desc *desc);
void batch_end(struct batch *batch);
void ring_doorbell(struct sdxi_client *c);

/*
 * Marks the client as dead, and waits for operations that are still in flight.
 * Returns -EIO once the function has let go of all memory, or else -ETIMEDOUT.
 */
int stop_dead_context(struct sdxi_client *c);

/* validate.c: a refusal gives -EINVAL, and an explanation. */
int validate_batch(struct sdxi_client *c, const struct sdxi_desc *descs,
                   unsigned int count, struct sdxi_job *job);
int validate_fill(struct sdxi_client *c, uint64_t akey, uint64_t dst, int value,
                  uint64_t len, uint64_t flags, struct sdxi_job *job);
void refresh_akey(struct sdxi_client *c, uint16_t akey);

/* settings.c: a bad value gives -EINVAL, and an explanation. */
int setting_switch(const char *name, bool *on);
int setting_seed(const char *name, bool *on, uint64_t *seed);
/* Loads the plug-in of SDXI_PLUGIN, if any. The client is as for explain(). */
int setting_plugin(const struct sdxi_client *c,
                   const struct sdxi_plugin **plugin);

/* fill.c */
void free_patterns(struct sdxi_client *c);

/*
 * reason.c. The client is null for a failed open. explain() returns the error
 * that it is given, which is also what %m describes.
 */
int explain(const struct sdxi_client *c, int err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
const char *explanation(const struct sdxi_client *c);
void forget_explanation(void);

/*
 * device.c and software.c. An open fills in the client's limits, or explains
 * its failure. Even then it may have set the client's context, which the caller
 * must close.
 */
int device_open(struct sdxi_client *c, const char *path);
int device_revoke(int grant_fd);
int device_export(int grant_fd, uint16_t sfunc);
int software_open(struct sdxi_client *c);
/*
 * Creates a context that leaves the ring alone until its doorbell is rung. It
 * has those of the client's groups that it can run, under the same types.
 */
int software_prepare(const struct sdxi_client *c, const enum akey *keys,
                     struct context **cxt);

#endif
