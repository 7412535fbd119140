/* SPDX-License-Identifier: MIT */
/* The library's threads. */
#include <signal.h>

#include "internal.h"

/* With every signal blocked: they are all meant for the program's threads. */
int start_thread(pthread_t *thread, void *(*work)(void *), void *data)
{
    pthread_attr_t attr;
    sigset_t all;
    int err;

    sigfillset(&all);
    pthread_attr_init(&attr);
    err = pthread_attr_setsigmask_np(&attr, &all);
    if (!err)
        err = pthread_create(thread, &attr, work, data);
    pthread_attr_destroy(&attr);
    return -err;
}
