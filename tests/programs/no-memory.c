/* SPDX-License-Identifier: MIT */
/*
 * Creates a user context again and again, with each of the kernel's allocations
 * failing in turn. It needs the debug kernel.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <sdxi/desc.h>
#include <sdxi/ioctl.h>
#include <sdxi/tables.h>

static _Alignas(SDXI_PAGE_SIZE) struct {
    struct sdxi_desc ring[SDXI_MIN_RING_ENTRIES];
    struct sdxi_cxt_sts sts;
    uint64_t write_index;
} memory;

static int fail_nth;

static void arm(int n)
{
    char text[16];

    if (pwrite(fail_nth, text, snprintf(text, sizeof(text), "%d", n), 0) < 0)
        err(1, "cannot write fail-nth");
}

/* Returns whether the allocation that was to fail never came. */
static bool disarm(void)
{
    char text[16] = "";

    if (pread(fail_nth, text, sizeof(text) - 1, 0) < 0)
        err(1, "cannot read fail-nth");
    arm(0);
    return strtol(text, NULL, 10);
}

/* Returns 0 or an errno. */
static int create(int device)
{
    struct sdxi_create_cxt_args args = {
        .argsz = sizeof(args),
        .ds_ring_base = (uintptr_t)memory.ring,
        .cxt_sts_base = (uintptr_t)&memory.sts,
        .write_index_base = (uintptr_t)&memory.write_index,
    };

    if (ioctl(device, SDXI_CREATE_CXT, &args))
        return errno;
    close(args.cxt_fd);
    return 0;
}

int main(void)
{
    int n = 0, refusals = 0;
    bool spared;

    fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
    if (fail_nth < 0)
        err(1, "cannot open fail-nth");
    memset(&memory, 0, sizeof(memory));

    do {
        int device = open("/dev/sdxi0", O_RDWR), error;

        if (device < 0)
            err(1, "/dev/sdxi0");
        arm(++n);
        error = create(device);
        spared = disarm();
        if (error && (spared || error != ENOMEM))
            errx(1, "with allocation %d failing: %s", n, strerror(error));
        if (error) {
            refusals++;
            error = create(device);
        }
        if (error)
            errx(1, "after allocation %d failed: %s", n, strerror(error));
        close(device);
    } while (!spared);

    printf("%d allocations, of which %d are needed\n", n - 1, refusals);
    return !refusals;
}
