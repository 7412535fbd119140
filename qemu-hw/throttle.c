/*
 * SDXI function: slowing down with the vCPUs, so that a migration converges
 *
 * While auto-converge keeps the vCPUs idle for a share of the time, each thread
 * that runs functions is idle for the same share. That alone would not do: a
 * vCPU pays for each page that it dirties during a migration, and the worker
 * pays nothing. So the worker is charged by the bytes that it writes, at about
 * the rate of such a vCPU.
 *
 * The state is the thread's own, and needs no lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "system/cpu-throttle.h"
#include "sdxi.h"

/* A byte costs this much, so a throttle of 50% allows at most 1 GB/s. */
#define SDXI_THROTTLE_NS_PER_BYTE   1

/* The thread pauses once it has written this much. */
#define SDXI_THROTTLE_BURST_BYTES   SDXI_SLICE_BYTES

/* A pause is short, so that stops and interrupts stay well within time-outs. */
#define SDXI_THROTTLE_MAX_PAUSE_NS  (100 * SCALE_MS)

static __thread uint64_t sdxi_bytes_since_pause;
static __thread int64_t sdxi_pause_end;

/* The dirty log has whole pages, however little of each was written. */
void sdxi_throttle_charge(size_t len)
{
    sdxi_bytes_since_pause += ROUND_UP(len, SDXI_PAGE_SIZE);
}

/* Returns until when this thread must pause, by the host's clock, or 0. */
int64_t sdxi_throttle_pause_end(void)
{
    int percent = cpu_throttle_get_percentage();
    int64_t now;

    if (!percent) {
        sdxi_bytes_since_pause = 0;
        return 0;
    }
    now = qemu_clock_get_ns(QEMU_CLOCK_REALTIME);
    if (sdxi_bytes_since_pause >= SDXI_THROTTLE_BURST_BYTES) {
        uint64_t charge = sdxi_bytes_since_pause * SDXI_THROTTLE_NS_PER_BYTE;

        sdxi_bytes_since_pause = 0;
        sdxi_pause_end = now + MIN(charge * percent / (100 - percent),
                                   SDXI_THROTTLE_MAX_PAUSE_NS);
    }
    return now < sdxi_pause_end ? sdxi_pause_end : 0;
}
