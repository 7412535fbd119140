/*
 * SDXI function: the threads that help the worker with long copies
 *
 * A helper only moves bytes between two pointers, while the worker waits for it
 * inside sdxi_worker_move(). So it needs no lock, and all that holds for a copy
 * by the worker holds for its part too. A PF and its VFs share their helpers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/processor.h"
#include "sdxi.h"

/* A thread spins this long before it sleeps, since a slice is soon over. */
#define SDXI_SPIN_NS (50 * SCALE_US)

struct SdxiHelpers {
    struct sdxi_team *team;
    unsigned refs;          /* under the BQL */
    bool stopping;          /* atomic */
    QemuEvent begun;        /* a move has begun, or the helpers are to stop */
    QemuEvent helped;       /* a helper has finished a part */
    unsigned count;
    QemuThread threads[];
};

/* Calls a function until it returns true, for a short while. */
static bool sdxi_spin(bool (*call)(struct sdxi_team *), struct sdxi_team *team)
{
    int64_t end;

    if (call(team)) {
        return true;
    }
    end = get_clock() + SDXI_SPIN_NS;
    while (get_clock() < end) {
        cpu_relax();
        if (call(team)) {
            return true;
        }
    }
    return false;
}

static void *sdxi_helper_run(void *opaque)
{
    SdxiHelpers *h = opaque;

    while (!qatomic_read(&h->stopping)) {
        if (sdxi_spin(sdxi_team_help, h->team)) {
            qemu_event_set(&h->helped);
            continue;
        }
        qemu_event_reset(&h->begun);
        if (sdxi_team_help(h->team)) {
            qemu_event_set(&h->helped);
        } else if (!qatomic_read(&h->stopping)) {
            qemu_event_wait(&h->begun);
        }
    }
    /* Another helper may have reset the event after it was set for the stop. */
    qemu_event_set(&h->begun);
    return NULL;
}

/* Returns when all the bytes have moved. */
void sdxi_helpers_move(SdxiHelpers *h, sdxi_mover *mover, void *to,
                       const void *from, size_t len)
{
    sdxi_team_begin(h->team, mover, to, from, len);
    qemu_event_set(&h->begun);
    while (!sdxi_spin(sdxi_team_finish, h->team)) {
        qemu_event_reset(&h->helped);
        if (!sdxi_team_finish(h->team)) {
            qemu_event_wait(&h->helped);
        }
    }
}

void sdxi_helpers_init(SdxiState *s)
{
    unsigned count = s->params.workers - 1;
    SdxiHelpers *h = sdxi_pf(s)->worker.helpers;

    if (!count) {
        return;
    }
    if (!h) {
        h = g_malloc0(sizeof(*h) + count * sizeof(*h->threads));
        h->team = sdxi_team_new();
        g_assert(h->team);
        qemu_event_init(&h->begun, false);
        qemu_event_init(&h->helped, false);
        for (; h->count < count; h->count++) {
            qemu_thread_create(&h->threads[h->count], "sdxi-helper",
                               sdxi_helper_run, h, QEMU_THREAD_JOINABLE);
        }
    }
    h->refs++;
    s->worker.helpers = h;
}

/* The function's worker has gone, so it begins no more moves. */
void sdxi_helpers_finalize(SdxiState *s)
{
    SdxiHelpers *h = s->worker.helpers;

    if (!h || --h->refs) {
        return;
    }
    qatomic_set(&h->stopping, true);
    qemu_event_set(&h->begun);
    for (unsigned i = 0; i < h->count; i++) {
        qemu_thread_join(&h->threads[i]);
    }
    qemu_event_destroy(&h->begun);
    qemu_event_destroy(&h->helped);
    sdxi_team_free(h->team);
    g_free(h);
}
