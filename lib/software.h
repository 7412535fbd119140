/* SPDX-License-Identifier: MIT */
/*
 * The software function: an engine for one context, and a thread to run it.
 * software.c is its driver and its thread, software-keys.c manages its AKeys,
 * and software-host.c is its bus.
 *
 * Once the thread has started, it alone calls the engine, except to ring the
 * doorbell. It holds the turn lock while the engine runs, and keys and
 * attachments change only under that lock.
 */
#ifndef SDXI_CLIENT_SOFTWARE_H
#define SDXI_CLIENT_SOFTWARE_H

#include <semaphore.h>

#include "grant.h"
#include "sdxi/engine.h"

#define SOFTWARE_CXT    1
#define SOFTWARE_VECTOR 1
#define SOFTWARE_PASID  1

/*
 * These are the tables that a driver would keep in the kernel. The engine
 * reaches them by offsets, with no PASID. Every AKey has a PASID, so no
 * descriptor can reach them.
 */
struct tables {
    /* The AKeys come first, because MMIO_CXT_L2 must not be 0. */
    struct sdxi_key_ent akeys[SDXI_USER_AKEYS];
    struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_cxt_ctl ctl;
    /* The engine asks for the rest of a page. */
    uint8_t padding[SDXI_PAGE_SIZE - sizeof(struct sdxi_cxt_ctl)];
};

/* What the client has asked the thread to do. */
enum command {
    COMMAND_RUN,
    COMMAND_STOP, /* Stop once the started operations have finished. */
    COMMAND_QUIT, /* Stop at once, and exit. */
};

/*
 * The engine performs an atomic on memory that has no pointer as a read and
 * then a write. The host keeps this between the two, to make one update of
 * them.
 */
struct pending_atomic {
    bool active;
    bool completion; /* It updates a completion block. */
    uint64_t addr;
    uint64_t old;
};

struct software {
    struct context context;
    struct sdxi_fn *fn;
    struct ring *ring;
    size_t ring_bytes;
    int event_fd;
    int peer_fd; /* The other end of the context fd, which is a socket. */

    /* The thread outlives a stop, so that any submitter can safely name it. */
    struct thread thread;
    pid_t tid;
    int cpu; /* The thread took its last turn there. */
    bool has_thread, has_stopped;
    enum command command;
    sem_t wakeup;  /* It is posted for each doorbell and each command. */
    sem_t stopped; /* It is posted after the thread's last access to memory. */

    const char *reason; /* It is set once, to first_error. */
    char first_error[256];
    uint64_t repeats; /* the findings that were counted, and not shown */
    struct tables tables;
    _Alignas(8) uint64_t akey_info[SDXI_USER_AKEYS]; /* AKEY_* bits */

    pthread_mutex_t gate, turn;
    struct attachment attachments[SDXI_USER_AKEYS];
    /* The last answer of a grantor is kept, as the engine may quote it. */
    struct grant_message message;
    struct pending_atomic atomic;
};

static inline struct software *software_of(struct context *cxt)
{
    return (struct software *)cxt;
}

/* The gate keeps a busy thread from taking the lock back ahead of a waiter. */
static inline void take_turn_lock(struct software *s)
{
    pthread_mutex_lock(&s->gate);
    pthread_mutex_lock(&s->turn);
    pthread_mutex_unlock(&s->gate);
}

static inline void drop_turn_lock(struct software *s)
{
    pthread_mutex_unlock(&s->turn);
}

/* software-keys.c */
void software_write_keys(struct software *s, const enum akey *keys);
int software_read_keys(struct context *cxt, enum akey *keys);
uint64_t software_describe_akey(struct context *cxt, uint16_t akey);
int software_attach(struct context *cxt, int grant_fd);
int software_detach(struct context *cxt, uint16_t akey);

/* software-host.c */
extern const struct sdxi_host_ops software_host_ops;

#endif
