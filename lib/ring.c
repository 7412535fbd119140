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
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

/* Short work ends within the spin, and so costs no system call. */
#define SPINS      2000
#define MIN_NAP_NS 16000
#define MAX_NAP_NS NS_PER_MS

/* One wait, for room or for a job. */
struct waiter {
    int timeout_ms;
    bool interrupt; /* one will follow what is awaited */
    int spins;
    int64_t deadline_ns; /* set when the spin ends, like the rest */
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

static void waiter_end(struct waiter *w)
{
    if (w->epoll_fd >= 0)
        close(w->epoll_fd);
    w->epoll_fd = -1;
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
    int fd = epoll_create1(EPOLL_CLOEXEC);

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

/* Lets some time pass. Returns 0 to look again, -EIO or -ETIMEDOUT. */
static int waiter_pause(struct waiter *w, const struct sdxi_client *c)
{
    int64_t now, left_ns;

    if (is_dead(c))
        return -EIO;
    if (w->spins) {
        w->spins--;
        cpu_relax();
        return 0;
    }

    now = now_ns();
    if (!w->nap_ns) {
        w->deadline_ns = now + w->timeout_ms * NS_PER_MS;
        w->nap_ns = MIN_NAP_NS;
    }
    waiter_watch(w, c);

    left_ns = w->timeout_ms < 0 ? INT32_MAX * NS_PER_MS : w->deadline_ns - now;
    if (waiter_sleep(w, left_ns > 0 ? left_ns : 0) &&
        w->watched == context_to_watch(c))
        return -EIO;
    return left_ns > 0 ? 0 : -ETIMEDOUT;
}

/* The block lies inside the job, so that a job from malloc() is good enough. */
static struct sdxi_cst_blk *job_block(struct sdxi_job *job)
{
    size_t padding = -(uintptr_t)job % sizeof(struct sdxi_cst_blk);

    return (struct sdxi_cst_blk *)((char *)job + padding);
}

/* Catches the mistakes that are easy to make and would kill the context. */
static bool is_acceptable(const struct sdxi_client *c,
                          const struct sdxi_desc *d, bool has_job)
{
    if (has_job && !(sdxi_from_le(64, d->csb_ptr) & SDXI_DSC_NP))
        return false;
    if (sdxi_desc_op(d) == SDXI_OP_COPY)
        return sdxi_from_le(32, d->param) < c->max_buffer;
    return sdxi_from_le(32, d->opcode) & SDXI_DSC_TYPE;
}

static bool try_reserve(struct sdxi_client *c, unsigned int count,
                        uint64_t *first)
{
    sdxi_le64 seen = load_once(&c->ring->write_index);
    uint64_t read_index;

    do {
        *first = sdxi_from_le(64, seen);
        read_index = sdxi_from_le(64, load_once(&c->ring->sts.read_index));
        /* Signed: Read_Index may have passed a Write_Index that is stale. */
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
static void report_to(const struct sdxi_client *c, struct sdxi_desc *d,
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
     * Not our own index: a later submitter may have rung while the function
     * waited at our slots, and a lower value could pass for a stale one.
     */
    cxt->ops->ring(cxt, load_once(&c->ring->write_index));
}

int sdxi_client_submit(struct sdxi_client *client,
                       const struct sdxi_desc *descs, unsigned int count,
                       struct sdxi_job *job, int timeout_ms)
{
    bool interrupt = job && client->event_fd >= 0;
    struct sdxi_desc d;
    uint64_t first;
    int err;

    if (count == 0 || count > max_batch(client))
        return -EINVAL;
    for (unsigned int i = 0; i < count; i++) {
        if (!is_acceptable(client, &descs[i], job))
            return -EINVAL;
    }

    err = reserve(client, count + interrupt, timeout_ms, &first);
    if (err)
        return err;

    if (job) {
        *job_block(job) = (struct sdxi_cst_blk){
            .signal = sdxi_to_le(64, client->atomic_completion ? count : 1),
        };
    }
    for (unsigned int i = 0; i < count; i++) {
        d = descs[i];
        if (job)
            report_to(client, &d, job, i, count);
        publish(client, first + i, &d);
    }
    if (interrupt) {
        sdxi_prep_intr(&d, client->intr_akey);
        sdxi_desc_set_flags(&d, SDXI_DSC_FE);
        publish(client, first + count, &d);
    }

    ring_doorbell(client);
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

/*
 * Operations that were in flight beside a failed one may still be writing. Wait
 * them out, so that the caller can free the job and its buffers.
 */
static int settle_failure(struct sdxi_client *c, struct sdxi_job *job)
{
    int err;

    pthread_mutex_lock(&c->lock);
    store_once(&c->stopped, true);
    wake_waiters(c);
    err = c->context->ops->stop(c->context, SDXI_DEFAULT_TIMEOUT_MS);
    pthread_mutex_unlock(&c->lock);

    /* A context that is gone has stopped. */
    if (err && err != -ENODEV)
        return -ETIMEDOUT;
    return job_status(job) ? -EIO : 0;
}

int sdxi_client_wait(struct sdxi_client *client, struct sdxi_job *job,
                     int timeout_ms)
{
    struct waiter w = waiter_start(timeout_ms, client->event_fd >= 0);
    int err;

    while ((err = job_status(job)) == -EINPROGRESS) {
        err = waiter_pause(&w, client);
        if (err)
            break;
    }
    waiter_end(&w);
    return err == -EIO ? settle_failure(client, job) : err;
}
