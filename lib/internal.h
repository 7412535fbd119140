/* SPDX-License-Identifier: MIT */
/*
 * A client is a ring in the program's memory, and the context that serves it.
 * ring.c drives the ring; device.c and software.c each supply a context; and
 * client.c puts the two together.
 */
#ifndef SDXI_CLIENT_INTERNAL_H
#define SDXI_CLIENT_INTERNAL_H

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/types.h>

#include <sdxi/client.h>
#include <sdxi/tables.h>

#include "barrier.h"

#define CACHE_LINE 64
#define NS_PER_MS  1000000LL
#define NS_PER_S   1000000000LL

/* The function and the submitters each write a cache line of their own. */
struct ring {
    _Alignas(CACHE_LINE) struct sdxi_cxt_sts sts;
    _Alignas(CACHE_LINE) sdxi_le64 write_index;
    _Alignas(CACHE_LINE) struct sdxi_desc slots[];
};

/* What an AKey can mean on either function. */
enum akey {
    AKEY_NONE,
    AKEY_SELF,
    AKEY_INTERRUPT, /* this process too, and the eventfd */
};

struct context {
    const struct context_ops *ops;
    int fd; /* polls POLLERR or POLLHUP once it is dead */
    bool software;
    uint16_t sfunc;
};

/* stop() and those that read or change keys have the client's lock. */
struct context_ops {
    void (*ring)(struct context *cxt, sdxi_le64 write_index);
    /* For good. Started operations finish, and the rest stay in the ring. */
    int (*stop)(struct context *cxt, unsigned int timeout_ms);
    /* Unless it fails, the function has let go of all memory. */
    int (*close)(struct context *cxt, bool forked);
    /* All SDXI_USER_AKEYS of them. -EBUSY if one names another process. */
    int (*read_keys)(struct context *cxt, enum akey *keys);
    /* Why a dead context died. */
    const char *(*reason)(struct context *cxt);

    int (*grant)(struct context *cxt, int event_fd); /* which may be -1 */
    int (*attach)(struct context *cxt, int grant_fd);
    int (*import)(struct context *cxt, uint16_t sfunc, uint16_t rkey);
    int (*detach)(struct context *cxt, uint16_t akey);
};

struct sdxi_client {
    /* Constant once open. */
    struct ring *ring;
    uint32_t entries;
    uint64_t max_buffer;
    uint32_t groups;
    bool atomic_completion; /* descriptors can share a completion block */
    int event_fd;           /* -1 without SDXI_CLIENT_EVENTFD */
    uint16_t intr_akey;
    pid_t owner;

    /* Written under the lock, and read without it by submitters and waiters. */
    pthread_mutex_t lock;
    struct context *context;
    struct context *retired; /* by a switch; a thread may yet ring or poll it */
    bool switching;
    bool stopped;
};

static inline size_t ring_bytes(const struct sdxi_client *c)
{
    return sizeof(struct ring) + c->entries * sizeof(struct sdxi_desc);
}

/*
 * Half of the ring: a function may report consumed slots late, so a batch that
 * needed all of them might never fit.
 */
static inline unsigned int max_batch(const struct sdxi_client *c)
{
    return c->entries / 2;
}

static inline struct context *context_of(const struct sdxi_client *c)
{
    return __atomic_load_n(&c->context, __ATOMIC_ACQUIRE);
}

/* In mid-switch there is no context to watch: the old one ends, as planned. */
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
void ring_doorbell(struct sdxi_client *c);

/*
 * device.c and software.c. An open fills in the client's limits. It may set the
 * client's context, which is then to be closed, even if it fails.
 */
int device_open(struct sdxi_client *c, const char *path);
int device_revoke(int grant_fd);
int device_export(int grant_fd, uint16_t sfunc);
int software_open(struct sdxi_client *c);
/* A context that leaves the ring alone until it is rung. */
int software_prepare(const struct sdxi_client *c, const enum akey *keys,
                     struct context **cxt);

/* thread.c */
int start_thread(pthread_t *thread, void *(*work)(void *), void *data);

/* settings.c: the environment. A bad value is -EINVAL, and a line of log. */
int setting_switch(const char *name, bool *on);
int setting_number(const char *name, bool *present, uint64_t *number);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
