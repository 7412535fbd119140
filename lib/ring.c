/* SPDX-License-Identifier: MIT */
/*
 * Submitting and waiting.
 *
 * Only a failure takes a lock. A submitter owns the slots that it reserved by
 * advancing Write_Index with compare-and-swap, until it sets their valid bits.
 * Waiters share no state: each watches its own job.
 *
 * Read_Index only frees slots. It says nothing about completion, for a function
 * may advance it early and finish unfenced descriptors in any order.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

/* Short work ends within the spin, and so costs no system call. */
#define SPINS      2000
#define MIN_NAP_NS 16000
#define MAX_NAP_NS NS_PER_MS

/* The state of one wait, for room in the ring or for a job. */
struct waiter {
    int timeout_ms;
    bool interrupt; /* An interrupt will follow what is awaited. */
    int spins;
    /* The members below are set when the spin ends. */
    int64_t deadline_ns;
    long nap_ns;
    const struct context *watched;
    int epoll_fd;
};

static struct waiter waiter_start(int timeout_ms, bool interrupt)
{
    return (struct waiter){
        .timeout_ms = timeout_ms,
        .interrupt = interrupt,
        .spins = timeout_ms && !interrupt ? SPINS : 0,
        .epoll_fd = -1,
    };
}

static void waiter_end(void *waiter)
{
    struct waiter *w = waiter;

    if (w->epoll_fd >= 0) {
        PROTECT_CALLER();

        close(w->epoll_fd);
        w->epoll_fd = -1;
    }
}

/*
 * Reading the eventfd would take a wake-up from the other waiters. So nobody
 * does, and each watches its edges through an epoll instance of its own. A new
 * instance reports once at first, which covers an interrupt that came before.
 */
static int watch_events(int event_fd, int cxt_fd)
{
    struct epoll_event edges = {.events = EPOLLIN | EPOLLET};
    struct epoll_event errors = {.events = EPOLLERR | EPOLLHUP};
    int fd = avoid_standard_fds(epoll_create1(EPOLL_CLOEXEC));

    if (fd >= 0 && (epoll_ctl(fd, EPOLL_CTL_ADD, event_fd, &edges) ||
                    epoll_ctl(fd, EPOLL_CTL_ADD, cxt_fd, &errors))) {
        close(fd);
        return -1;
    }
    return fd;
}

static void waiter_watch(struct waiter *w, const struct sdxi_client *c)
{
    const struct context *cxt = context_to_watch(c);

    if (cxt == w->watched)
        return;
    waiter_end(w);
    w->watched = cxt;
    /* A process that is out of fds can still wait, by polling. */
    if (cxt && w->interrupt && w->timeout_ms)
        w->epoll_fd = watch_events(c->event_fd, cxt->fd);
}

/* Sleeps for at most left_ns. Returns whether the watched context has ended. */
static bool waiter_sleep(struct waiter *w, int64_t left_ns)
{
    struct pollfd cxt = {.fd = w->watched ? w->watched->fd : -1};
    struct timespec nap = {0};

    if (w->epoll_fd >= 0) {
        int64_t left_ms = (left_ns + NS_PER_MS - 1) / NS_PER_MS;
        struct epoll_event event;

        return epoll_wait(w->epoll_fd, &event, 1, (int)left_ms) > 0 &&
               event.events & (EPOLLERR | EPOLLHUP);
    }

    nap.tv_nsec = left_ns < w->nap_ns ? (long)left_ns : w->nap_ns;
    if (w->nap_ns < MAX_NAP_NS)
        w->nap_ns *= 2;
    return ppoll(&cxt, 1, &nap, NULL) > 0;
}

/* The library lets a thread be cancelled only during this sleep. */
static bool waiter_sleep_cancellably(struct waiter *w, int64_t left_ns,
                                     int cancel_state)
{
    bool ended;

    pthread_cleanup_push(waiter_end, w);
    pthread_setcancelstate(cancel_state, NULL);
    ended = waiter_sleep(w, left_ns);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cleanup_pop(false);
    return ended;
}

static int waiter_block(struct waiter *w, const struct sdxi_client *c)
{
    PROTECT_CALLER();
    struct context *cxt = context_of(c);
    int64_t now = now_ns(), left_ns;

    if (!w->nap_ns) {
        w->deadline_ns = now + w->timeout_ms * NS_PER_MS;
        w->nap_ns = MIN_NAP_NS;
    }
    if (cxt->ops->make_way)
        cxt->ops->make_way(cxt);
    waiter_watch(w, c);

    left_ns = w->timeout_ms < 0 ? INT32_MAX * NS_PER_MS : w->deadline_ns - now;
    if (waiter_sleep_cancellably(w, left_ns > 0 ? left_ns : 0,
                                 caller.cancel_state) &&
        w->watched == context_to_watch(c))
        return -EIO;
    return left_ns > 0 ? 0 : -ETIMEDOUT;
}

/* Lets some time pass. Returns 0 to look again, -EIO or -ETIMEDOUT. */
static int waiter_pause(struct waiter *w, const struct sdxi_client *c)
{
    struct context *cxt = context_of(c);

    if (is_dead(c))
        return -EIO;
    if (!w->spins)
        return waiter_block(w, c);
    if (w->spins == SPINS && cxt->ops->share_cpu)
        cxt->ops->share_cpu(cxt);
    w->spins--;
    cpu_relax();
    return 0;
}

/* The block lies inside the job, so that a job from malloc() is good enough. */
static struct sdxi_cst_blk *job_block(struct sdxi_job *job)
{
    size_t padding = -(uintptr_t)job % sizeof(struct sdxi_cst_blk);

    return (struct sdxi_cst_blk *)((char *)job + padding);
}

static bool try_reserve(struct sdxi_client *c, unsigned int count,
                        uint64_t *first)
{
    sdxi_le64 seen = load_once(&c->ring->write_index);
    uint64_t read_index;

    do {
        *first = sdxi_from_le(64, seen);
        read_index = sdxi_from_le(64, load_once(&c->ring->sts.read_index));
        /* The test is signed, as Read_Index may pass a stale Write_Index. */
        if ((int64_t)(*first + count - read_index) > c->entries)
            return false;
    } while (!__atomic_compare_exchange_n(&c->ring->write_index, &seen,
                                          sdxi_to_le(64, *first + count), true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));

    /* Overwrite a slot only after the load of Read_Index that freed it. */
    device_acquire();
    return true;
}

static int reserve(struct sdxi_client *c, unsigned int count, int timeout_ms,
                   uint64_t *first)
{
    struct waiter w = waiter_start(timeout_ms, false);
    int err = is_dead(c) ? -EIO : 0;

    while (!err && !try_reserve(c, count, first))
        err = waiter_pause(&w, c);
    waiter_end(&w);
    return err;
}

static void publish(struct sdxi_client *c, uint64_t index,
                    const struct sdxi_desc *d)
{
    struct sdxi_desc *slot = &c->ring->slots[index % c->entries];
    size_t header = sizeof(d->opcode);

    memcpy((char *)slot + header, (const char *)d + header,
           sizeof(*d) - header);
    /* The body, the job and the caller's data come before the valid bit. */
    device_release();
    store_once(&slot->opcode, d->opcode | sdxi_to_le(32, SDXI_DSC_VL));
}

/*
 * Where it can, each descriptor counts the job's block down, which leaves them
 * free to overlap. Otherwise the last one speaks for all, behind a fence.
 */
static void attach_job(const struct sdxi_client *c, struct sdxi_desc *d,
                       struct sdxi_job *job, unsigned int i, unsigned int count)
{
    d->opcode &= ~sdxi_to_le(32, SDXI_DSC_CSR);
    if (!c->atomic_completion) {
        if (i + 1 < count)
            return;
        sdxi_desc_set_flags(d, SDXI_DSC_CSR | (count > 1 ? SDXI_DSC_FE : 0));
    }
    sdxi_desc_set_csb(d, sdxi_addr(job_block(job)));
}

void ring_doorbell(struct sdxi_client *c)
{
    struct context *cxt;

    /* Either we see the context that a switch made, or it sees our slots. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    cxt = context_of(c);
    /* The valid bits and Write_Index come before the doorbell. */
    device_release();
    /*
     * The doorbell gets the newest index, and not the end of our batch. A later
     * submitter may have rung while the function waited at our slots, and the
     * function could then ignore a lower value as stale.
     */
    cxt->ops->ring(cxt, load_once(&c->ring->write_index));
}

static bool ends_in_interrupt(const struct batch *batch)
{
    return batch->job && batch->client->event_fd >= 0;
}

int batch_begin(struct batch *batch, struct sdxi_client *c, unsigned int count,
                struct sdxi_job *job, int timeout_ms)
{
    int err;

    *batch = (struct batch){.client = c, .job = job, .count = count};
    err = reserve(c, count + ends_in_interrupt(batch), timeout_ms,
                  &batch->next_index);
    if (!err && job) {
        *job_block(job) = (struct sdxi_cst_blk){
            .signal = sdxi_to_le(64, c->atomic_completion ? count : 1),
        };
    }
    return err;
}

void batch_add(struct batch *batch, const struct sdxi_desc *desc)
{
    struct sdxi_desc d = *desc;

    if (batch->job)
        attach_job(batch->client, &d, batch->job, batch->added, batch->count);
    batch->added++;
    publish(batch->client, batch->next_index++, &d);
}

void batch_end(struct batch *batch)
{
    if (ends_in_interrupt(batch)) {
        struct sdxi_desc d;

        sdxi_prep_intr(&d, batch->client->intr_akey);
        sdxi_desc_set_flags(&d, SDXI_DSC_FE);
        publish(batch->client, batch->next_index, &d);
    }
    ring_doorbell(batch->client);
}

int sdxi_client_submit(struct sdxi_client *client,
                       const struct sdxi_desc *descs, unsigned int count,
                       struct sdxi_job *job, int timeout_ms)
{
    struct batch batch;
    int err;

    forget_explanation();
    if (is_inherited(client))
        return -EBADF;
    err = is_dead(client) ? -EIO : validate_batch(client, descs, count, job);
    if (!err)
        err = batch_begin(&batch, client, count, job, timeout_ms);
    if (err)
        return err;

    for (unsigned int i = 0; i < count; i++)
        batch_add(&batch, &descs[i]);
    batch_end(&batch);
    return 0;
}

/* Returns 0, -EIO or -EINPROGRESS. */
static int job_status(struct sdxi_job *job)
{
    struct sdxi_cst_blk *block = job_block(job);
    bool finished = load_once(&block->signal) == 0;

    /* The error flag and the results are read only after the signal. */
    device_acquire();
    if (sdxi_from_le(32, load_once(&block->flags)) & SDXI_CST_ER)
        return -EIO;
    return finished ? 0 : -EINPROGRESS;
}

int stop_dead_context(struct sdxi_client *c)
{
    PROTECT_CALLER();
    int err;

    pthread_mutex_lock(&c->lock);
    store_once(&c->stopped, true);
    wake_waiters(c);
    err = c->context->ops->stop(c->context, SDXI_DEFAULT_TIMEOUT_MS);
    pthread_mutex_unlock(&c->lock);
    return !err || err == -EIO ? -EIO : -ETIMEDOUT;
}

int sdxi_client_wait(struct sdxi_client *client, struct sdxi_job *job,
                     int timeout_ms)
{
    struct waiter w = waiter_start(timeout_ms, client->event_fd >= 0);
    int err;

    forget_explanation();
    if (is_inherited(client))
        return -EBADF;
    while ((err = job_status(job)) == -EINPROGRESS) {
        err = waiter_pause(&w, client);
        if (err)
            break;
    }
    waiter_end(&w);
    if (err != -EIO)
        return err;

    /*
     * Operations that were in flight beside a failed one may still be writing.
     * They must end before the caller frees anything, and may finish the job.
     */
    err = stop_dead_context(client);
    return err == -EIO && !job_status(job) ? 0 : err;
}
