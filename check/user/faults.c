// SPDX-License-Identifier: MIT
/* A process hears of whatever kills its context, and the others carry on. */
#include <sys/eventfd.h>

#include "cases.h"
#include "context.h"

#define PROMISE "user-errors"

void check_bad_address(void)
{
    void *read_only = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    struct context victim, bystander;
    struct sdxi_desc desc;

    context_open(&victim);
    context_open(&bystander);
    must(!mprotect(read_only, PAGE, PROT_READ), "mprotect");

    progress("copy to a page that the process may not write");
    prepare_copy(&desc, read_only, map_pattern(PAGE), PAGE);
    context_start(&victim, &desc);
    require(eventually(context_events(&victim)), PROMISE,
            "A descriptor failed, and its context's fd never polled POLLERR.");
    require(is_zero(read_only, PAGE), PROMISE,
            "A context wrote a page that its process may not write.");
    require(!context_events(&bystander), PROMISE,
            "One context's error was reported to another.");
    require_working(&bystander, PROMISE, "beside a context that had failed");

    context_close(&victim);
    require_new_context(PROMISE, "in the successor of a failed context");
}

/*
 * Takes a step while a copy is queued. The copy must then complete, or its
 * process must be told that it will not. Returns which.
 */
static enum outcome disturb_a_copy(struct context *cxt, const char *step)
{
    void *src = map_pattern(PAGE), *dst = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    struct sdxi_desc desc;
    enum outcome outcome;

    context_open(cxt);
    run_step("inject hold:op=COPY");
    prepare_copy(&desc, dst, src, PAGE);
    context_start(cxt, &desc);
    run_step(step);
    run_step("lift");

    outcome = context_wait(cxt);
    require(outcome != TIMED_OUT, PROMISE,
            "After '%s', a copy never ended, and its context's fd never "
            "polled POLLERR.",
            step);
    require(outcome == FAILED || !memcmp(dst, src, PAGE), "user-copies",
            "After '%s', a copy completed with wrong data.", step);
    return outcome;
}

/* A driver may take the function out of service, if it says so. */
void check_function_error(void)
{
    struct context cxt;

    context_open(&cxt);
    run_step("inject fatal");
    require(eventually(context_events(&cxt)), PROMISE,
            "After a function error, a context's fd never polled POLLERR.");
    context_close(&cxt);
}

void check_reset(void)
{
    struct context cxt;

    if (disturb_a_copy(&cxt, "reset") == COMPLETED)
        require_working(&cxt, PROMISE, "after a reset");
    context_close(&cxt);
    require_new_context(PROMISE, "in a new context, after a reset,");
}

void check_suspend(void)
{
    struct context cxt;

    require(disturb_a_copy(&cxt, "suspend") == COMPLETED, "user-suspend",
            "A suspend killed a user context.");
    require_working(&cxt, "user-suspend", "after a suspend");
}

/* The scenario repeats this, and fails another allocation each time. */
void check_with_little_memory(void)
{
    struct context cxt;

    memory_is_short = true;
    context_open(&cxt);
    request(cxt.fd, SDXI_CXT_EVENTFD,
            &ARGS(cxt_eventfd, .eventfd = eventfd(0, 0)));
    require_working(&cxt, "user-copies", "after a failed allocation");
    context_quiesce(&cxt);
    context_close(&cxt);
}
