// SPDX-License-Identifier: MIT
/* A context ends with a request, with its process or with its driver. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "context.h"

/* No scenario's function has this many contexts. */
#define MOST_CONTEXTS 300

void check_quiesce(void)
{
    const char *promise = "user-quiesce";
    void *dst = map(FLOOD_BYTES, MAP_PRIVATE | MAP_POPULATE);
    struct context cxt;

    context_open(&cxt);
    slow_copies_down();
    context_flood(&cxt, dst);
    progress("quiesce a busy context, twice");
    require_errno(context_quiesce(&cxt), 0, promise, "QUIESCE_CXT");
    require_flood_ended(dst, promise, "after QUIESCE_CXT had returned");
    require_errno(context_quiesce(&cxt), 0, promise, "A second QUIESCE_CXT");
}

void check_kill(void)
{
    const char *promise = "user-release";
    void *dst = map(FLOOD_BYTES, MAP_SHARED | MAP_POPULATE);
    struct context bystander;
    pid_t child;

    context_open(&bystander);
    slow_copies_down();
    progress("kill a process whose context is busy");
    child = spawn();
    if (!child) {
        struct context cxt;

        context_open(&cxt);
        context_flood(&cxt, dst);
        raise(SIGKILL);
    }
    must(waitpid(child, NULL, 0) == child, "waitpid");
    require_flood_ended(dst, promise, "after its process had ended");
    require_working(&bystander, promise, "after another process was killed");
    require_new_context(promise, "in the successor of a killed context");
}

/* Returns how many contexts the driver gives before it refuses one. */
static unsigned int take_all(struct context *all)
{
    unsigned int count = 0;

    for (; count < MOST_CONTEXTS - 1; count++) {
        context_prepare(&all[count]);
        if (context_create(&all[count])) {
            context_close(&all[count]);
            break;
        }
        require_errno(context_map_doorbell(&all[count]), 0, "user-requests",
                      "Mapping the doorbell");
    }
    return count;
}

void check_exhaustion(void)
{
    static struct context all[MOST_CONTEXTS];
    unsigned int count;
    pid_t child;

    progress("create contexts until the driver refuses one");
    context_open(&all[0]);
    count = 1 + take_all(all + 1);
    for (unsigned int i = 0; i < count; i++) {
        require_working(&all[i], "user-copies", "with every context in use");
        context_close(&all[i]);
    }

    progress("create as many in another process, which exits with them");
    child = spawn();
    if (!child) {
        for (unsigned int i = 0; i < count; i++)
            context_open(&all[i]);
        exit(0);
    }
    await_child(child);

    progress("create as many again");
    for (unsigned int i = 0; i < count; i++) {
        context_open(&all[i]);
        require_working(&all[i], "user-copies", "in a recycled context");
    }
}

static sigjmp_buf after_fault;

static void skip_the_access(int number)
{
    siglongjmp(after_fault, number);
}

/*
 * A doorbell that was taken away may fault, or lead to a page of memory. Only a
 * doorbell that still leads to the function does not keep what is stored in it.
 */
static bool leads_to_function(uint64_t *doorbell)
{
    signal(SIGBUS, skip_the_access);
    signal(SIGSEGV, skip_the_access);
    if (sigsetjmp(after_fault, true))
        return false;
    store(doorbell, 1);
    return load(doorbell) != 1;
}

void check_unbind(void)
{
    const char *promise = "user-unbind";
    void *dst = map(FLOOD_BYTES, MAP_PRIVATE | MAP_POPULATE);
    struct context old, successor;

    context_open(&old);
    slow_copies_down();
    context_flood(&old, dst);
    run_step("unbind");
    require_flood_ended(dst, promise, "after the driver had been unbound");
    require(context_events(&old) & POLLHUP, promise,
            "After an unbind, the context's fd did not poll POLLHUP.");

    run_step("bind");
    context_open(&successor);
    progress("use the fds and the doorbell from before the unbind");
    require_errno(request(old.device, SDXI_GET_DEV_INFO, &ARGS(dev_info)),
                  ENODEV, promise, "GET_DEV_INFO on an fd from before");
    require_errno(context_quiesce(&old), ENODEV, promise,
                  "QUIESCE_CXT on an fd from before");
    require(!leads_to_function(old.doorbell), promise,
            "A doorbell from before an unbind still leads to the function.");
    context_close(&old);
    require_working(&successor, promise, "after the old fds were closed");
}
