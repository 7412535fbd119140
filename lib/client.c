/* SPDX-License-Identifier: MIT */
/* A client's life: its ring, and the choice and change of its function. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "grant.h"

/* For the operations that a switch finds started: each may be of 4 GiB. */
#define SWITCH_TIMEOUT_MS 60000

static int map_ring(struct sdxi_client *c)
{
    void *ring = mmap(NULL, ring_bytes(c), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (ring == MAP_FAILED)
        return -errno;
    c->ring = ring;
    /* Or each fork would write-protect the ring under the function. */
    return madvise(ring, ring_bytes(c), MADV_DONTFORK) ? -errno : 0;
}

static int open_eventfd(struct sdxi_client *c)
{
    c->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return c->event_fd < 0 ? -errno : 0;
}

int sdxi_client_open(struct sdxi_client **client, const char *device,
                     unsigned int ring_entries, unsigned int flags)
{
    unsigned int entries = ring_entries ? ring_entries : SDXI_MIN_RING_ENTRIES;
    bool software = flags & SDXI_CLIENT_SOFTWARE;
    struct sdxi_client *c;
    int err;

    *client = NULL;
    if (flags & ~(SDXI_CLIENT_EVENTFD | SDXI_CLIENT_SOFTWARE) ||
        entries < SDXI_MIN_RING_ENTRIES ||
        entries > SDXI_CLIENT_MAX_RING_ENTRIES)
        return -EINVAL;
    if (!software && setting_switch("SDXI_SOFTWARE", &software))
        return -EINVAL;

    c = malloc(sizeof(*c));
    if (!c)
        return -ENOMEM;
    *c = (struct sdxi_client){
        .entries = entries,
        .event_fd = -1,
        .owner = getpid(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    err = map_ring(c);
    if (!err && flags & SDXI_CLIENT_EVENTFD)
        err = open_eventfd(c);
    if (!err)
        err = software ? software_open(c) : device_open(c, device);

    if (err)
        sdxi_client_close(c);
    else
        *client = c;
    return err;
}

static int close_context(struct context *cxt, bool forked)
{
    return cxt ? cxt->ops->close(cxt, forked) : 0;
}

int sdxi_client_close(struct sdxi_client *client)
{
    bool forked;
    int err;

    if (!client)
        return 0;

    forked = client->owner != getpid();
    err = close_context(client->context, forked);
    close_context(client->retired, forked);
    /* Leak a ring that is still in use, lest its address be reused. */
    if (client->ring && !forked && !err)
        munmap(client->ring, ring_bytes(client));
    if (client->event_fd >= 0)
        close(client->event_fd);
    free(client);
    return err;
}

int64_t sdxi_client_query(const struct sdxi_client *client,
                          enum sdxi_client_query what)
{
    switch (what) {
    case SDXI_QUERY_MAX_BATCH:
        return max_batch(client);
    case SDXI_QUERY_MAX_BUFFER:
        return (int64_t)client->max_buffer;
    case SDXI_QUERY_GROUPS:
        return client->groups;
    case SDXI_QUERY_CXT_FD:
        return context_of(client)->fd;
    case SDXI_QUERY_EVENT_FD:
        return client->event_fd < 0 ? -ENOENT : client->event_fd;
    case SDXI_QUERY_SOFTWARE:
        return context_of(client)->software;
    case SDXI_QUERY_SFUNC:
        return context_of(client)->sfunc;
    }
    return -EINVAL;
}

const char *sdxi_client_reason(const struct sdxi_client *client)
{
    struct context *cxt = context_of(client);
    struct pollfd end = {.fd = cxt->fd};

    /* A function that fails, or is removed, says so only through the fd. */
    if (is_dead(client) ||
        (poll(&end, 1, 0) > 0 && cxt == context_to_watch(client)))
        return cxt->ops->reason(cxt);
    return NULL;
}

/* Only a stop that the function saw through leaves Read_Index exact. */
static int stop_cleanly(struct sdxi_client *c)
{
    int err = c->context->ops->stop(c->context, SWITCH_TIMEOUT_MS);
    enum sdxi_cxt_state state = ring_state(c->ring);

    if (err == -ETIMEDOUT)
        return err;
    if (err || (state != SDXI_CXTV_STOP_SW && state != SDXI_CXTV_STOP_FN))
        return -EIO;
    return 0;
}

/* The ring is all the state there is, so the next context needs only that. */
static int hand_over(struct sdxi_client *c, struct context *next)
{
    int err;

    __atomic_store_n(&c->switching, true, __ATOMIC_SEQ_CST);
    err = stop_cleanly(c);
    if (err) {
        store_once(&c->stopped, true);
    } else {
        store_once(&c->ring->sts.state, SDXI_CXTV_RUN);
        c->retired = c->context;
        __atomic_store_n(&c->context, next, __ATOMIC_RELEASE);
        ring_doorbell(c);
    }
    __atomic_store_n(&c->switching, false, __ATOMIC_RELEASE);
    wake_waiters(c);
    return err;
}

static int switch_locked(struct sdxi_client *c)
{
    enum akey keys[SDXI_USER_AKEYS];
    struct context *next = NULL;
    int err;

    if (is_dead(c))
        return -EIO;
    if (c->retired)
        return -EALREADY;

    /* All that can be refused comes before the stop, which is for good. */
    err = c->context->ops->read_keys(c->context, keys);
    if (!err)
        err = software_prepare(c, keys, &next);
    if (!err)
        err = hand_over(c, next);
    if (err)
        close_context(next, false);
    return err == -ENODEV ? -EIO : err;
}

int sdxi_client_switch(struct sdxi_client *client)
{
    int err;

    pthread_mutex_lock(&client->lock);
    err = switch_locked(client);
    pthread_mutex_unlock(&client->lock);
    return err;
}

int sdxi_client_grant(struct sdxi_client *client)
{
    struct context *cxt = context_of(client);

    return cxt->ops->grant(cxt, -1);
}

int sdxi_client_grant_eventfd(struct sdxi_client *client, int event_fd)
{
    struct context *cxt = context_of(client);

    return event_fd < 0 ? -EBADF : cxt->ops->grant(cxt, event_fd);
}

int sdxi_client_export(int grant_fd, uint16_t sfunc)
{
    return is_software_grant(grant_fd) ? -EOPNOTSUPP
                                       : device_export(grant_fd, sfunc);
}

int sdxi_client_revoke(int grant_fd)
{
    return is_software_grant(grant_fd) ? grant_revoke(grant_fd)
                                       : device_revoke(grant_fd);
}

/* Under the lock, or a switch could lose the new key. */
int sdxi_client_attach(struct sdxi_client *client, int grant_fd)
{
    int akey;

    pthread_mutex_lock(&client->lock);
    akey = client->context->ops->attach(client->context, grant_fd);
    pthread_mutex_unlock(&client->lock);
    return akey;
}

int sdxi_client_import(struct sdxi_client *client, uint16_t sfunc,
                       uint16_t rkey)
{
    int akey;

    pthread_mutex_lock(&client->lock);
    akey = client->context->ops->import(client->context, sfunc, rkey);
    pthread_mutex_unlock(&client->lock);
    return akey;
}

int sdxi_client_detach(struct sdxi_client *client, uint16_t akey)
{
    int err;

    pthread_mutex_lock(&client->lock);
    err = client->context->ops->detach(client->context, akey);
    pthread_mutex_unlock(&client->lock);
    return err;
}
