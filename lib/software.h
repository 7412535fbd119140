/* SPDX-License-Identifier: MIT */
/*
 * The software function: an engine for one context, and a thread to run it.
 * software.c is its driver and its thread, software-keys.c manages its AKeys,
 * and software-host.c is its bus.
 *
 * Once the thread has started, it alone calls the engine, doorbells aside.
 * Keys and attachments change under the turn lock, which it has for each turn.
 */
#ifndef SDXI_CLIENT_SOFTWARE_H
#define SDXI_CLIENT_SOFTWARE_H

#include <semaphore.h>

#include "engine.h"
#include "grant.h"

#define SOFTWARE_CXT    1
#define SOFTWARE_VECTOR 1
#define SOFTWARE_PASID  1

/*
 * What a driver keeps in the kernel. The engine reaches it with no PASID, by
 * offsets; every AKey has a PASID, so no descriptor can.
 */
struct tables {
    struct sdxi_key_ent akeys[SDXI_USER_AKEYS]; /* MMIO_CXT_L2 must not be 0 */
    struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_cxt_ctl ctl;
    /* The engine asks for the rest of a page. */
    uint8_t padding[SDXI_PAGE_SIZE - sizeof(struct sdxi_cxt_ctl)];
};

enum order {
    ORDER_RUN,
    ORDER_STOP, /* once the started operations have finished */
    ORDER_QUIT, /* at once */
};

struct software {
    struct context context;
    struct sdxi_fn *fn;
    struct ring *ring;
    size_t ring_bytes;
    int event_fd;
    int peer_fd; /* of the context fd, which is a socket */

    pthread_t thread;
    pid_t tid;
    bool joinable;
    enum order order;
    sem_t work;  /* a doorbell or an order */
    sem_t ended; /* the thread has made its last access */

    const char *reason; /* set once, to first_error or a constant */
    char first_error[256];
    struct tables tables;

    pthread_mutex_t gate, turn;
    struct attachment attachments[SDXI_USER_AKEYS];
    struct grant_message message; /* the last, which may hold a why */
    bool in_atomic;               /* the last map() was for one */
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
int software_attach(struct context *cxt, int grant_fd);
int software_detach(struct context *cxt, uint16_t akey);

/* software-host.c */
extern const struct sdxi_host_ops software_host_ops;

#endif
