/*
 * SDXI function: the worker, which runs the engine on an IOThread
 *
 * A PF and its VFs share the thread, and take turns in bursts.
 *
 * The worker may wait for the BQL, so nothing waits for the worker under the
 * BQL, except for its lock. That is why it is taken down in the background.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "system/runstate.h"
#include "sdxi.h"

/*
 * The worker gives its thread up after a burst of turns. The burst is long if
 * nothing else uses the thread.
 */
#define SDXI_BURST_NS       (100 * SCALE_US)
#define SDXI_LONG_BURST_NS  (5 * SCALE_MS)

#define SDXI_AWAIT_US 50

/* Has the worker run soon. Any thread may call this. */
void sdxi_worker_kick(void *host)
{
    SdxiState *s = host;

    if (!qatomic_xchg(&s->worker.kicked, true) &&
        !qatomic_read(&s->worker.polled)) {
        event_notifier_set(&s->worker.notifier);
    }
}

static void sdxi_worker_lock(SdxiState *s)
{
    sdxi_group_lock(s->group);
    s->group->runner = s;
}

static void sdxi_worker_set_timer(SdxiState *s)
{
    SdxiWorker *w = &s->worker;
    uint64_t deadline = sdxi_fn_deadline(s->fn);

    if (w->running && deadline != w->deadline && deadline != SDXI_NEVER) {
        timer_mod_ns(w->timer, deadline);
    }
    w->deadline = deadline;
}

/* Whether a migration needs the worker to pause. It then wakes by itself. */
static bool sdxi_worker_is_throttled(SdxiState *s)
{
    int64_t end = sdxi_throttle_pause_end();

    if (end && s->worker.running) {
        timer_mod_ns(s->worker.throttle_timer, end);
    }
    return end;
}

/* Returns whether there is more to do at once. */
static bool sdxi_worker_turn(SdxiState *s)
{
    bool busy;

    if (sdxi_worker_is_throttled(s)) {
        return false;
    }
    if (s->socket.link) {
        sdxi_socket_receive(s);
    }
    s->worker.busy = true;
    busy = s->worker.running && sdxi_fn_run(s->fn);
    s->worker.busy = false;
    if (s->socket.link) {
        sdxi_socket_send(s);
    }
    return busy;
}

/* Runs one burst of turns, on the IOThread. */
void sdxi_worker_run(SdxiState *s)
{
    bool shared = !s->worker.own_iothread || s->vf_num || s->params.max_vfs ||
                  s->socket.link || sdxi_ioeventfd_exists(s);
    int64_t end = get_clock() + (shared ? SDXI_BURST_NS : SDXI_LONG_BURST_NS);

    sdxi_worker_lock(s);
    while (sdxi_worker_turn(s)) {
        if (get_clock() >= end) {
            sdxi_worker_kick(s);
            break;
        }
        if (sdxi_group_is_wanted(s->group)) {
            sdxi_unlock(s);
            sdxi_worker_lock(s);
        }
    }
    sdxi_worker_set_timer(s);
    sdxi_unlock(s);
}

static void sdxi_worker_kicked(EventNotifier *notifier)
{
    SdxiState *s = container_of(notifier, SdxiState, worker.notifier);

    /*
     * This exchange pairs with the one in sdxi_worker_kick(). A kick that found
     * the flag set sent no event, so the run below must see its work.
     */
    qatomic_xchg(&s->worker.kicked, false);
    sdxi_worker_run(s);
}

static void sdxi_worker_notified(EventNotifier *notifier)
{
    event_notifier_test_and_clear(notifier);
    sdxi_worker_kicked(notifier);
}

/*
 * Makes a long copy outside the lock, so that the group's other threads can
 * copy at the same time. sdxi_lock() still waits for it.
 */
void sdxi_worker_move(void *host, sdxi_mover *mover,
                      const struct sdxi_mapping *to, size_t offset,
                      const void *from, size_t len)
{
    SdxiState *s = host;

    qemu_mutex_lock(&s->copying);
    sdxi_unlock(s);
    if (s->worker.helpers) {
        sdxi_helpers_move(s->worker.helpers, mover, to->ptr + offset, from,
                          len);
    } else {
        mover(to->ptr + offset, from, len);
    }
    sdxi_ram_dirty(s, to, offset, len);
    qemu_mutex_unlock(&s->copying);
    sdxi_worker_lock(s);
}

static bool sdxi_worker_poll(void *notifier)
{
    return qatomic_read(&container_of(notifier, SdxiWorker, notifier)->kicked);
}

/* While the thread polls, a doorbell costs its writer no system call. */
static void sdxi_worker_poll_begin(EventNotifier *notifier)
{
    qatomic_set(&container_of(notifier, SdxiWorker, notifier)->polled, true);
}

/*
 * The thread polls once more after this. The barrier pairs with the exchange in
 * sdxi_worker_kick(), so that a kick is seen by that poll or sends an event.
 */
static void sdxi_worker_poll_end(EventNotifier *notifier)
{
    SdxiWorker *w = container_of(notifier, SdxiWorker, notifier);

    qatomic_set_mb(&w->polled, false);
}

/* Once this returns for a paused VM, the function changes no memory. */
static void sdxi_worker_vm_state(void *opaque, bool running, RunState state)
{
    SdxiState *s = opaque;

    sdxi_lock(s);
    s->worker.running = running;
    s->worker.deadline = SDXI_NEVER;
    sdxi_unlock(s);
    sdxi_ioeventfd_take_back(s);
    sdxi_irqfd_take_back(s);
    sdxi_aer_signal_pending(s);
    sdxi_worker_kick(s);
}

typedef struct SdxiPendingCall {
    SdxiState *s;
    SdxiState *runner;
    SdxiCall *call;
    void *opaque;
    const char *no_dma;     /* as the caller saw it */
    enum sdxi_status status;
    QemuEvent done;
} SdxiPendingCall;

/* Makes the call, unless things changed while the worker had no lock. */
static enum sdxi_status sdxi_call(SdxiPendingCall *pending)
{
    SdxiState *s = pending->s;

    if (!s->worker.running || !pending->runner->worker.running ||
        sdxi_fn_turn_is_cancelled(pending->runner->fn) ||
        s->no_dma != pending->no_dma) {
        return SDXI_AGAIN;
    }
    return pending->call(s, pending->opaque);
}

static SdxiPendingCall sdxi_call_begin(SdxiState *s, SdxiCall *call,
                                       void *opaque)
{
    SdxiPendingCall pending = { s, s->group->runner, call, opaque, s->no_dma };

    s->worker.callers++;
    sdxi_unlock(s);
    return pending;
}

static void sdxi_call_end(SdxiPendingCall *pending)
{
    sdxi_worker_lock(pending->runner);
    pending->s->worker.callers--;
}

static void sdxi_call_bh(void *opaque)
{
    SdxiPendingCall *pending = opaque;

    pending->status = sdxi_call(pending);
    qatomic_inc(&pending->s->group->answered);
    qemu_event_set(&pending->done);
}

/*
 * Works as sdxi_call_with_bql(), for a call that may run another device's MMIO
 * handler. Such a handler can wait for I/O in ways that an IOThread must not.
 */
enum sdxi_status sdxi_call_in_main_loop(SdxiState *s, SdxiCall *call,
                                        void *opaque)
{
    SdxiPendingCall pending = sdxi_call_begin(s, call, opaque);

    qemu_event_init(&pending.done, false);
    aio_bh_schedule_oneshot(qemu_get_aio_context(), sdxi_call_bh, &pending);
    qemu_event_wait(&pending.done);
    sdxi_call_end(&pending);
    qatomic_dec(&s->group->answered);
    qemu_event_destroy(&pending.done);
    return pending.status;
}

/*
 * Lets the worker make a call with the BQL instead of its lock. Answers
 * SDXI_AGAIN if the VM was paused or the function was reprogrammed meanwhile.
 */
enum sdxi_status sdxi_call_with_bql(SdxiState *s, SdxiCall *call, void *opaque)
{
    SdxiPendingCall pending;

    /*
     * A block device that shares our IOThread waits for it with the BQL held,
     * but runs the main loop's bottom halves while it does.
     */
    if (!s->group->runner->worker.own_iothread) {
        return sdxi_call_in_main_loop(s, call, opaque);
    }

    pending = sdxi_call_begin(s, call, opaque);
    bql_lock();
    pending.status = sdxi_call(&pending);
    sdxi_call_end(&pending);
    bql_unlock();
    return pending.status;
}

/*
 * Waits until the engine knows of each call that the main loop has made for a
 * worker. From the next sdxi_lock() on, every call is either on record or
 * without effect. The caller has the BQL, and the VM is paused.
 */
void sdxi_worker_await_records(SdxiState *s)
{
    while (qatomic_read(&s->group->answered)) {
        g_usleep(SDXI_AWAIT_US);
    }
}

static bool sdxi_worker_is_busy(SdxiState *s)
{
    bool busy;

    sdxi_lock(s);
    busy = s->worker.busy;
    sdxi_unlock(s);
    return busy;
}

/*
 * Lets the worker finish a turn that a pause caught on its way to the BQL or to
 * the main loop. The caller has the BQL, and the VM is paused.
 */
void sdxi_worker_await_idle(SdxiState *s)
{
    while (sdxi_worker_is_busy(s)) {
        aio_poll(qemu_get_aio_context(), false);
        bql_unlock();
        g_usleep(SDXI_AWAIT_US);
        bql_lock();
    }
}

static IOThread *sdxi_iothread_create(Error **errp)
{
    static unsigned count;
    g_autofree char *id = g_strdup_printf("sdxi-%u", count++);

    return iothread_create(id, errp);
}

bool sdxi_worker_init(SdxiState *s, Error **errp)
{
    SdxiState *pf = sdxi_pf(s);
    SdxiWorker *w = &s->worker;
    int ret = event_notifier_init(&w->notifier, false);

    if (ret < 0) {
        error_setg_errno(errp, -ret, "cannot create an event notifier");
        return false;
    }
    w->own_iothread = !pf->iothread;
    w->iothread = pf->iothread ?: pf->worker.iothread ?:
                  sdxi_iothread_create(errp);
    if (!w->iothread) {
        event_notifier_cleanup(&w->notifier);
        return false;
    }

    w->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, sdxi_worker_kick, s);
    w->throttle_timer = timer_new_ns(QEMU_CLOCK_REALTIME, sdxi_worker_kick, s);
    w->deadline = SDXI_NEVER;
    w->running = runstate_is_live(runstate_get());
    w->vm_state = qemu_add_vm_change_state_handler(sdxi_worker_vm_state, s);
    aio_set_event_notifier(iothread_get_aio_context(w->iothread), &w->notifier,
                           sdxi_worker_notified, sdxi_worker_poll,
                           sdxi_worker_kicked);
    aio_set_event_notifier_poll(iothread_get_aio_context(w->iothread),
                                &w->notifier, sdxi_worker_poll_begin,
                                sdxi_worker_poll_end);
    sdxi_helpers_init(s);
    return true;
}

static void sdxi_worker_release_bh(void *opaque)
{
    SdxiState *s = opaque;
    bool in_use;

    /* Another member's worker may be on its way back from the BQL. */
    sdxi_lock(s);
    in_use = s->worker.callers;
    sdxi_unlock(s);
    if (in_use) {
        aio_bh_schedule_oneshot(qemu_get_aio_context(), sdxi_worker_release_bh,
                                s);
        return;
    }
    /* The PF owns the thread, and is released after its VFs. */
    if (s->worker.own_iothread && !s->vf_num) {
        iothread_destroy(s->worker.iothread);
    }
    object_unref(s);
}

static void sdxi_worker_detach_bh(void *opaque)
{
    SdxiState *s = opaque;

    sdxi_lock(s);
    sdxi_socket_hang_up(s);
    sdxi_unlock(s);
    aio_set_event_notifier(qemu_get_current_aio_context(), &s->worker.notifier,
                           NULL, NULL, NULL);
    sdxi_ioeventfd_detach(s);
    aio_bh_schedule_oneshot(qemu_get_aio_context(), sdxi_worker_release_bh, s);
}

/* Stops the worker at once, and releases its thread in the background. */
void sdxi_worker_exit(SdxiState *s)
{
    SdxiWorker *w = &s->worker;

    qemu_del_vm_change_state_handler(w->vm_state);
    sdxi_lock(s);
    w->running = false;
    sdxi_unlock(s);
    sdxi_ioeventfd_take_back(s);
    sdxi_irqfd_take_back(s);
    timer_free(w->timer);
    timer_free(w->throttle_timer);

    object_ref(s);
    aio_bh_schedule_oneshot(iothread_get_aio_context(w->iothread),
                            sdxi_worker_detach_bh, s);
}

void sdxi_worker_finalize(SdxiState *s)
{
    if (s->worker.iothread) {
        event_notifier_cleanup(&s->worker.notifier);
    }
}
