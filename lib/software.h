/* SPDX-License-Identifier: MIT */
/*
 * The software function: an engine for one context, and a thread to run it.
 * software.c is its driver and its thread, and software-host.c its bus.
 *
 * Once the thread has started, it alone calls the engine, doorbells aside.
 */
#ifndef SDXI_CLIENT_SOFTWARE_H
#define SDXI_CLIENT_SOFTWARE_H

#include <semaphore.h>

#include "engine.h"
#include "internal.h"

#define SOFTWARE_CXT    1
#define SOFTWARE_VECTOR 1
#define SOFTWARE_PASID  1

/*
 * What a driver keeps in the kernel. The engine reaches it with no PASID, by
 * offsets; every AKey has a PASID, so no descriptor can.
 */
struct tables {
    struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_key_ent akeys[SDXI_USER_AKEYS];
    struct sdxi_cxt_ctl ctl;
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
};

extern const struct sdxi_host_ops software_host_ops;

#endif
