/* SPDX-License-Identifier: MIT */
/*
 * The library's threads. Each stands in for a device, so it should get on with
 * its work however the thread that happened to start it is scheduled. The
 * kernel may refuse any change of scheduling, and the thread then does without.
 */
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "barrier.h"
#include "process.h"
#include "sanitizers.h"

/*
 * The default size follows RLIMIT_STACK, which may be too small to run on, or
 * too large to lock under mlockall().
 */
#define STACK_BYTES 0x40000

/* The process had these CPUs before the program could pin a thread. */
static cpu_set_t initial_cpus;

__attribute__((constructor)) static void record_initial_cpus(void)
{
    sched_getaffinity(0, sizeof(initial_cpus), &initial_cpus);
}

static int add_tls_bytes(struct dl_phdr_info *object, size_t size, void *total)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

/* The C library takes room for thread-local variables out of each stack. */
static size_t stack_bytes(void)
{
    size_t total = STACK_BYTES;

    dl_iterate_phdr(add_tls_bytes, &total);
    return total;
}

static void *run_thread(void *data)
{
    const struct thread *thread = data;
    int main_nice = getpriority(PRIO_PROCESS, getpid());

    sanitizer_enter_library();
    pthread_setname_np(pthread_self(), thread->name);
    if (main_nice < getpriority(PRIO_PROCESS, 0))
        setpriority(PRIO_PROCESS, 0, main_nice);

    count_library_thread(1);
    thread->work(thread->data);
    count_library_thread(-1);
    return NULL;
}

/* Undoes what the new thread has inherited from its creator alone. */
static void schedule_like_the_process(struct thread *thread)
{
    cpu_set_t cpus;

    if (!sched_getaffinity(0, sizeof(cpus), &cpus)) {
        CPU_OR(&cpus, &cpus, &initial_cpus);
        pthread_setaffinity_np(thread->id, sizeof(cpus), &cpus);
    }
    if (sched_getscheduler(0) == SCHED_IDLE &&
        sched_getscheduler(getpid()) != SCHED_IDLE)
        pthread_setschedparam(thread->id, SCHED_OTHER,
                              &(struct sched_param){0});
}

int thread_start(struct thread *thread)
{
    pthread_attr_t attr;
    sigset_t all;
    int err;

    /* Every signal is meant for one of the program's own threads. */
    sigfillset(&all);
    pthread_attr_init(&attr);
    err = pthread_attr_setsigmask_np(&attr, &all);
    if (!err)
        err = pthread_attr_setstacksize(&attr, stack_bytes());
    if (!err)
        err = pthread_create(&thread->id, &attr, run_thread, thread);
    pthread_attr_destroy(&attr);
    if (err)
        return -err;

    schedule_like_the_process(thread);
    thread_make_way(thread);
    return 0;
}

static bool set_priority(struct thread *thread, int priority)
{
    struct sched_param param = {.sched_priority = priority};

    if (pthread_setschedparam(thread->id, SCHED_FIFO, &param))
        return false;
    store_once(&thread->priority, priority);
    return true;
}

/*
 * Lets the thread run ahead of the caller. If that is not allowed, the thread
 * needs another CPU, even one from which the process was kept.
 */
static void raise_above(struct thread *thread, int caller_priority)
{
    PROTECT_CALLER();
    cpu_set_t all;

    memset(&all, 0xff, sizeof(all));
    lock_process_state();
    if (caller_priority > thread->caller_priority) {
        if (!set_priority(thread, caller_priority + 1)) {
            pthread_setaffinity_np(thread->id, sizeof(all), &all);
            set_priority(thread, caller_priority);
        }
        store_once(&thread->caller_priority, caller_priority);
    }
    unlock_process_state();
}

void thread_make_way(struct thread *thread)
{
    struct sched_param caller;

    if (sched_getparam(0, &caller) || !caller.sched_priority)
        return;
    if (caller.sched_priority > load_once(&thread->caller_priority))
        raise_above(thread, caller.sched_priority);
    if (caller.sched_priority == load_once(&thread->priority))
        sched_yield();
}
