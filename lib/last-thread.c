/* SPDX-License-Identifier: MIT */
/*
 * A process whose main thread calls pthread_exit() ends with its last thread.
 * The library's threads would keep it alive for ever, and deaf to every signal
 * but SIGKILL. So once the main thread has gone, a watcher looks out for the
 * moment when only the library's threads are left, and ends the process then.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"

#define WATCH_PERIOD_US 100000

/* In /proc/self/stat, num_threads comes this many fields after the state. */
#define STATE_TO_NUM_THREADS 17

static pthread_key_t main_thread_key;

/* The process lock covers these. The count never includes a dead thread. */
static int library_threads;
static bool main_has_exited, watching;

/* These are the signals that the main thread had blocked when it exited. */
static sigset_t main_signal_mask;

/* Returns the number of live threads if the main one is dead, or else 0. */
static long count_surviving_threads(void)
{
    int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    char stat[512] = "";
    const char *field;

    if (fd < 0)
        return 0;
    field = read(fd, stat, sizeof(stat) - 1) > 0 ? strrchr(stat, ')') : NULL;
    close(fd);
    if (!field || strncmp(field, ") Z", strlen(") Z")) != 0)
        return 0;
    for (int i = 0; field && i <= STATE_TO_NUM_THREADS; i++)
        field = strchr(field + 1, ' ');
    return field ? strtol(field, NULL, 10) - 1 : 0;
}

static void *run_exit_handlers(void *unused)
{
    pthread_sigmask(SIG_SETMASK, &main_signal_mask, NULL);
    exit(EXIT_SUCCESS);
}

/* The program's exit handlers get a thread with a stack of the usual size. */
static void end_process(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run_exit_handlers, NULL))
        run_exit_handlers(NULL);
    pthread_join(thread, NULL);
}

static void watch(void *unused)
{
    for (bool needed = true; needed;) {
        bool program_has_ended;

        usleep(WATCH_PERIOD_US);
        lock_process_state();
        needed = watching = library_threads > 1;
        program_has_ended = count_surviving_threads() == library_threads;
        unlock_process_state();
        if (program_has_ended)
            end_process();
    }
}

void count_library_thread(int change)
{
    static struct thread watcher;
    bool start;

    lock_process_state();
    library_threads += change;
    start = change >= 0 && library_threads && main_has_exited && !watching;
    watching |= start;
    unlock_process_state();

    if (start) {
        watcher = (struct thread){.name = "sdxi-exit", .work = watch};
        if (!thread_start(&watcher))
            pthread_detach(watcher.id);
    }
}

static void note_main_exit(void *unused)
{
    PROTECT_CALLER();

    lock_process_state();
    main_has_exited = true;
    pthread_sigmask(SIG_BLOCK, NULL, &main_signal_mask);
    unlock_process_state();
    count_library_thread(0);
}

/* The thread that loads the library, or forks, is taken for the main one. */
static void begin_process(void)
{
    library_threads = 0;
    watching = false;
    main_has_exited = false;
    pthread_setspecific(main_thread_key, &main_thread_key);
}

__attribute__((constructor)) static void watch_main_thread(void)
{
    if (pthread_key_create(&main_thread_key, note_main_exit))
        return;
    begin_process();
    pthread_atfork(NULL, NULL, begin_process);
}
