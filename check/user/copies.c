// SPDX-License-Identifier: MIT
/* A context moves the data of its process, and reports that it has. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "cases.h"
#include "context.h"
#include "slow-file.h"

#define PROMISE "user-copies"

static void copy_to_untouched_pages(struct context *cxt)
{
    const size_t len = 8 * PAGE, margin = 100;
    char *src = map_pattern(len), *dst = map(len, MAP_PRIVATE);
    struct sdxi_desc desc;

    progress("copy to pages that the process has not touched");
    prepare_copy(&desc, dst + margin, src + 1, len - 2 * margin);
    require(context_run(cxt, &desc) == COMPLETED, PROMISE,
            "A copy to untouched pages did not complete.");
    require(!memcmp(dst + margin, src + 1, len - 2 * margin) &&
                is_zero(dst, margin) && is_zero(dst + len - margin, margin),
            PROMISE, "A copy to untouched pages moved wrong data.");
}

static void go_round_the_ring(struct context *cxt)
{
    const size_t count = 2 * SDXI_MIN_RING_ENTRIES + 1;
    const size_t len = count * sizeof(uint64_t);
    uint64_t *src = map_pattern(len);
    uint64_t *dst = map(len, MAP_PRIVATE | MAP_POPULATE);
    struct sdxi_desc desc;

    progress("go round the ring twice");
    for (size_t i = 0; i < count; i++) {
        prepare_copy(&desc, &dst[i], &src[i], sizeof(*dst));
        require(context_push(cxt, &desc), PROMISE, "The ring stays full.");
    }
    require_working(cxt, PROMISE, "after the ring had wrapped");
    require(!memcmp(dst, src, len), PROMISE,
            "Copies were lost as the ring wrapped.");
}

/* The child has the same addresses as its parent, and other data there. */
static void copy_in_two_processes(struct context *cxt)
{
    char *src = map_pattern(PAGE), *dst = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    pid_t child;

    progress("copy in a second process");
    child = spawn();
    if (!child) {
        struct sdxi_desc desc;
        struct context own;

        context_open(&own);
        memset(src, 'c', PAGE);
        prepare_copy(&desc, dst, src, PAGE);
        require(context_run(&own, &desc) == COMPLETED &&
                    !memcmp(dst, src, PAGE),
                PROMISE, "A copy in a second process did not arrive there.");
        exit(0);
    }
    await_child(child);
    require(is_zero(dst, PAGE), PROMISE,
            "One process's context wrote another's memory.");
    require_working(cxt, PROMISE, "after a second process had ended");
}

void check_copies(void)
{
    struct context cxt;

    context_open(&cxt);
    require(load(&cxt.status->state) == SDXI_CXTV_RUN, PROMISE,
            "CREATE_CXT returned before the context ran.");
    copy_to_untouched_pages(&cxt);
    go_round_the_ring(&cxt);
    copy_in_two_processes(&cxt);
}

/* Returns the AKey for interrupts. */
static uint16_t attach_eventfd(struct context *cxt, int event)
{
    struct sdxi_cxt_eventfd_args args = ARGS(cxt_eventfd, .eventfd = event);
    int error = request(cxt->fd, SDXI_CXT_EVENTFD, &args);

    if (error == EOPNOTSUPP)
        unsupported("User contexts have no interrupts.");
    require_errno(error, 0, "user-eventfd", "CXT_EVENTFD");
    return args.intr_akey;
}

static void require_signal(struct context *cxt, uint16_t akey, int wanted,
                           int other)
{
    struct sdxi_desc desc;
    eventfd_t count;

    sdxi_prep_intr(&desc, akey);
    require(context_run(cxt, &desc) == COMPLETED, "user-eventfd",
            "An interrupt descriptor with intr_akey did not complete.");
    require(eventually(!eventfd_read(wanted, &count)), "user-eventfd",
            "An interrupt descriptor did not signal its eventfd.");
    require(eventfd_read(other, &count), "user-eventfd",
            "An interrupt descriptor signalled another eventfd.");
}

void check_eventfd(void)
{
    int events[3];
    struct context first, second;
    uint16_t first_key, second_key;

    for (int i = 0; i < 3; i++)
        events[i] = eventfd(0, EFD_NONBLOCK);
    context_open(&first);
    if (!driver_offers(first.fd, SDXI_UAPI_CAP_CXT_EVENTFD))
        unsupported("The driver lacks CXT_EVENTFD.");
    context_open(&second);

    progress("signal the eventfds of two contexts");
    first_key = attach_eventfd(&first, events[0]);
    second_key = attach_eventfd(&second, events[1]);
    require_signal(&first, first_key, events[0], events[1]);
    require_signal(&second, second_key, events[1], events[0]);

    progress("swap an eventfd, then detach it and attach it again");
    first_key = attach_eventfd(&first, events[2]);
    require_signal(&first, first_key, events[2], events[0]);
    attach_eventfd(&first, -1);
    first_key = attach_eventfd(&first, events[0]);
    require_signal(&first, first_key, events[0], events[2]);
}

static _Noreturn void copy_slow_file(void *dst)
{
    int file = open(SLOW_FILE, O_RDONLY);
    struct sdxi_desc desc;
    struct context cxt;
    void *src;

    /* The seek makes the kernel ask for the size, which it takes to be 0. */
    src = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_SHARED, file, 0);
    must(src != MAP_FAILED, "mapping " SLOW_FILE);
    context_open(&cxt);
    prepare_copy(&desc, dst, src, SLOW_FILE_BYTES);
    context_start(&cxt, &desc);
    for (;;)
        pause();
}

void check_slow_page(void)
{
    const char *promise = "user-slow-page";
    void *dst = map(SLOW_FILE_BYTES, MAP_SHARED | MAP_POPULATE);
    struct pollfd reads = {.events = POLLIN};
    struct context bystander;
    pid_t server, waiter;

    context_open(&bystander);
    server = mount_slow_file(map_pattern(SLOW_FILE_BYTES), &reads.fd);
    must(server > 0, "mounting " SLOW_FILE);

    progress("copy while another process's context waits for a page");
    waiter = spawn();
    if (!waiter)
        copy_slow_file(dst);
    require(eventually(poll(&reads, 1, 0) > 0), PROMISE,
            "A copy from a file never asked for its page.");
    require_working(&bystander, promise, "beside a context that waited");

    progress("kill that process, and then deliver the page");
    kill(waiter, SIGKILL);
    require_working(&bystander, promise, "beside a process that was killed");
    shutdown(reads.fd, SHUT_WR);
    must(waitpid(waiter, NULL, 0) == waiter, "waitpid");
    require_working(&bystander, promise, "after a late page");
    require_new_context(promise, "in a new context, after a late page,");

    kill(server, SIGKILL);
    must(!umount2(SLOW_FILE, MNT_DETACH), "unmounting " SLOW_FILE);
}
