/* SPDX-License-Identifier: MIT */
/*
 * The library shares a process with a program that it knows nothing about.
 * These helpers keep it from disturbing that program, or being disturbed by it.
 */
#ifndef SDXI_CLIENT_PROCESS_H
#define SDXI_CLIENT_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* process.c */

/* The state of the calling thread, which a call puts back when it returns. */
struct caller_state {
    int saved_errno;
    int cancel_state;
};

struct caller_state caller_state_save(void);
void caller_state_restore(const struct caller_state *state);

/*
 * Code that calls into the C library for one of the program's threads starts
 * with this. Until the end of the block the thread cannot be cancelled, and
 * afterwards its errno is as it was.
 */
#define PROTECT_CALLER()                                         \
    const struct caller_state caller                             \
        __attribute__((cleanup(caller_state_restore), unused)) = \
            caller_state_save()

/* This number is higher in a forked child than in its parent. */
extern unsigned int fork_generation;

/* This lock covers the library's global state, and is held across a fork. */
void lock_process_state(void);
void unlock_process_state(void);

/*
 * Takes the result of a call that opens an fd, and returns an fd above 2 or a
 * negative errno. A program that has closed a standard fd may still print to
 * it, or replace it later.
 */
int avoid_standard_fds(int fd);
/* Opens two connected Unix sockets, close-on-exec and above 2. */
int open_socket_pair(int type, int fds[2]);

/* Writes one line to standard error. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* thread.c */

struct thread {
    const char *name;
    void (*work)(void *data); /* The work may free this structure. */
    void *data;

    pthread_t id;
    int priority;        /* This is its real-time priority, or 0. */
    int caller_priority; /* It was raised for callers up to this priority. */
};

/* Starts a thread from its first three members. Gives 0 or a negative errno. */
int thread_start(struct thread *thread);

/*
 * A real-time caller that depends on the thread calls this, so that it cannot
 * starve the thread by polling. The thread must not have ended.
 */
void thread_make_way(struct thread *thread);

/* last-thread.c */

/* Each thread of the library adds 1 as it starts, and -1 as it ends. */
void count_library_thread(int change);

#endif
