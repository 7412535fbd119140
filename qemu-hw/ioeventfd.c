/*
 * SDXI function: doorbells that KVM takes without leaving the kernel
 *
 * An eventfd tells only that it was signalled, so each context needs its own,
 * and there are too many contexts for that. One goes to each context that is
 * rung often. All are taken back whenever the moment of a doorbell could
 * matter: at a write to CTL0, a reset or a pause.
 *
 * They are given and taken under the BQL, and read under the group's lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "system/kvm.h"
#include "sdxi.h"
#include "trace.h"

/* A function has up to this many eventfds, and all of QEMU eight times that. */
#define SDXI_BELLS          32
#define SDXI_ALL_BELLS      (8 * SDXI_BELLS)

/* A context asks for an eventfd each time that it has been rung this often. */
#define SDXI_BUSY_RINGS     64

/* An eventfd that has not been signalled for this long may go to another. */
#define SDXI_BELL_IDLE_NS   NANOSECONDS_PER_SECOND

typedef struct SdxiBell {
    SdxiState *s;
    EventNotifier notifier;
    uint32_t cxt;           /* or SDXI_NO_CXT */
    int64_t rung_at;
} SdxiBell;

struct SdxiBells {
    QEMUBH *bh;
    uint32_t asking;        /* atomic: the context that asked last */
    unsigned count;         /* atomic: the bells that have a notifier */
    SdxiBell bells[SDXI_BELLS];
    uint8_t rings[];        /* atomic, by context; a lost count is harmless */
};

static unsigned sdxi_all_bells;

/* Whether anything needs to see each write, with its value and its moment. */
static bool sdxi_doorbells_are_watched(SdxiState *s)
{
    return sdxi_fn_watches_doorbells(s->fn) || s->events.chr ||
           trace_event_get_state_backends(TRACE_SDXI_DOORBELL);
}

/* Passes a signal on to the engine. The caller has the group's lock. */
static void sdxi_bell_collect(SdxiBell *bell)
{
    if (event_notifier_test_and_clear(&bell->notifier)) {
        sdxi_fn_doorbell(bell->s->fn, bell->cxt);
        bell->rung_at = get_clock();
    }
}

static void sdxi_bell_rung(EventNotifier *notifier)
{
    SdxiBell *bell = container_of(notifier, SdxiBell, notifier);
    SdxiState *s = bell->s;

    sdxi_group_lock(s->group);
    sdxi_bell_collect(bell);
    sdxi_group_unlock(s->group);
    if (sdxi_doorbells_are_watched(s)) {
        qemu_bh_schedule(s->bells->bh);
    }
    sdxi_worker_run(s);
}

static hwaddr sdxi_bell_offset(const SdxiBell *bell)
{
    return bell->cxt * bell->s->params.doorbell_stride;
}

static void sdxi_bell_take_back(SdxiBell *bell)
{
    SdxiState *s = bell->s;

    if (bell->cxt == SDXI_NO_CXT) {
        return;
    }
    trace_sdxi_ioeventfd(s->name, bell->cxt, false);
    memory_region_del_eventfd(&s->doorbells, sdxi_bell_offset(bell),
                              sizeof(uint64_t), false, 0, &bell->notifier);
    sdxi_lock(s);
    sdxi_bell_collect(bell);
    bell->cxt = SDXI_NO_CXT;
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

/* Once this returns, the engine knows of each doorbell, and sees the next. */
void sdxi_ioeventfd_take_back(SdxiState *s)
{
    for (unsigned i = 0; s->bells && i < s->bells->count; i++) {
        sdxi_bell_take_back(&s->bells->bells[i]);
    }
}

static SdxiBell *sdxi_bell_new(SdxiState *s)
{
    SdxiBells *b = s->bells;
    SdxiBell *bell = &b->bells[b->count];

    if (b->count == SDXI_BELLS || sdxi_all_bells == SDXI_ALL_BELLS ||
        event_notifier_init(&bell->notifier, false) < 0) {
        return NULL;
    }
    bell->s = s;
    bell->cxt = SDXI_NO_CXT;
    qatomic_inc(&b->count);
    sdxi_all_bells++;
    /*
     * A handler that cannot be polled ends the thread's polling. That is
     * needed: a busy worker would otherwise never look at the eventfd.
     */
    aio_set_event_notifier(iothread_get_aio_context(s->worker.iothread),
                           &bell->notifier, sdxi_bell_rung, NULL, NULL);
    return bell;
}

/* Whether the worker's thread has eventfds, which it reads between bursts. */
bool sdxi_ioeventfd_exists(SdxiState *s)
{
    return s->bells && qatomic_read(&s->bells->count);
}

/* Returns a bell for the context, or NULL if it needs or gets none. */
static SdxiBell *sdxi_bell_find(SdxiState *s, uint32_t cxt)
{
    int64_t idle_since = get_clock() - SDXI_BELL_IDLE_NS;
    SdxiBell *found = NULL;
    bool wanted;

    sdxi_lock(s);
    wanted = s->worker.running && sdxi_fn_state(s->fn) == SDXI_GSV_ACTIVE;
    for (unsigned i = 0; i < s->bells->count; i++) {
        SdxiBell *bell = &s->bells->bells[i];

        wanted &= bell->cxt != cxt;
        if (bell->cxt == SDXI_NO_CXT ||
            (!found && bell->rung_at < idle_since)) {
            found = bell;
        }
    }
    sdxi_unlock(s);
    return wanted ? found ?: sdxi_bell_new(s) : NULL;
}

static void sdxi_ioeventfd_update(void *opaque)
{
    SdxiState *s = opaque;
    uint32_t cxt = qatomic_read(&s->bells->asking);
    SdxiBell *bell;

    if (sdxi_doorbells_are_watched(s)) {
        sdxi_ioeventfd_take_back(s);
        return;
    }
    bell = sdxi_bell_find(s, cxt);
    if (!bell) {
        return;
    }
    sdxi_bell_take_back(bell);
    sdxi_lock(s);
    bell->cxt = cxt;
    bell->rung_at = get_clock();
    sdxi_unlock(s);
    trace_sdxi_ioeventfd(s->name, cxt, true);
    memory_region_add_eventfd(&s->doorbells, sdxi_bell_offset(bell),
                              sizeof(uint64_t), false, 0, &bell->notifier);
}

/* Counts a doorbell that has come the slow way. Any thread may call this. */
void sdxi_ioeventfd_count(SdxiState *s, uint32_t cxt)
{
    SdxiBells *b = s->bells;
    uint8_t rings;

    if (!b || sdxi_doorbells_are_watched(s)) {
        return;
    }
    rings = (qatomic_read(&b->rings[cxt]) + 1) % SDXI_BUSY_RINGS;
    qatomic_set(&b->rings[cxt], rings);
    if (!rings) {
        qatomic_set(&b->asking, cxt);
        qemu_bh_schedule(b->bh);
    }
}

void sdxi_ioeventfd_init(SdxiState *s)
{
    bool wanted = s->params.ioeventfd == SDXI_IOEVENTFD_ON ||
                  (s->params.ioeventfd == SDXI_IOEVENTFD_AUTO && kvm_enabled());

    /* Without KVM, a write looks at the list of eventfds, under the BQL. */
    if (!wanted || kvm_enabled()) {
        memory_region_enable_lockless_io(&s->doorbells);
    }
    s->doorbells.disable_reentrancy_guard = true;
    if (wanted) {
        s->bells = g_malloc0(sizeof(*s->bells) + s->params.contexts);
        s->bells->bh = aio_bh_new(qemu_get_aio_context(), sdxi_ioeventfd_update,
                                  s);
    }
}

/* This runs on the worker's thread, when the worker has stopped for good. */
void sdxi_ioeventfd_detach(SdxiState *s)
{
    for (unsigned i = 0; s->bells && i < s->bells->count; i++) {
        aio_set_event_notifier(qemu_get_current_aio_context(),
                               &s->bells->bells[i].notifier, NULL, NULL, NULL);
    }
}

void sdxi_ioeventfd_finalize(SdxiState *s)
{
    if (!s->bells) {
        return;
    }
    qemu_bh_delete(s->bells->bh);
    for (unsigned i = 0; i < s->bells->count; i++) {
        event_notifier_cleanup(&s->bells->bells[i].notifier);
        sdxi_all_bells--;
    }
    g_free(s->bells);
}
