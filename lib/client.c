/* SPDX-License-Identifier: MIT */
/* Opening and closing a client, switching its function, and its keys. */
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "grant.h"
#include "sanitizers.h"

/* A switch waits this long for started operations, which may be of 4 GiB. */
#define SWITCH_TIMEOUT_MS 60000

static int map_ring(struct sdxi_client *c)
{
    void *ring = mmap(NULL, ring_bytes(c), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (ring == MAP_FAILED)
        return explain(NULL, -errno, "cannot allocate the ring: %m");
    c->ring = ring;
    /* Otherwise each fork would write-protect the ring under the function. */
    if (madvise(ring, ring_bytes(c), MADV_DONTFORK))
        return explain(NULL, -errno, "cannot keep the ring from a fork: %m");
    return 0;
}

static int open_eventfd(struct sdxi_client *c)
{
    int fd = avoid_standard_fds(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

    if (fd < 0)
        return explain(NULL, fd, "cannot create an eventfd: %m");
    c->event_fd = fd;
    return 0;
}

static struct sdxi_client *new_client(unsigned int entries)
{
    static _Alignas(8) uint64_t last_serial;
    struct sdxi_client *c = calloc(1, sizeof(*c));

    if (!c)
        return NULL;
    c->entries = entries;
    c->event_fd = -1;
    c->owner = getpid();
    c->fork_generation = fork_generation;
    c->serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
    c->akeys[SDXI_AKEY_SELF] = AKEY_VALID | SPACE_SELF;
    pthread_mutex_init(&c->lock, NULL);
    return c;
}

int sdxi_client_open(struct sdxi_client **client, const char *device,
                     unsigned int ring_entries, unsigned int flags)
{
    PROTECT_CALLER();
    unsigned int entries = ring_entries ? ring_entries : SDXI_MIN_RING_ENTRIES;
    bool software = flags & SDXI_CLIENT_SOFTWARE;
    struct sdxi_client *c;
    int err;

    forget_explanation();
    *client = NULL;
    sanitizer_mark_initialised(sdxi_addr(client), sizeof(void *));
    if (flags & ~(SDXI_CLIENT_EVENTFD | SDXI_CLIENT_SOFTWARE))
        return explain(NULL, -EINVAL, "0x%x holds an unknown flag", flags);
    if (entries < SDXI_MIN_RING_ENTRIES ||
        entries > SDXI_CLIENT_MAX_RING_ENTRIES)
        return explain(
            NULL, -EINVAL, "ring_entries is %u, and must be 0 or from %u to %u",
            entries, SDXI_MIN_RING_ENTRIES, SDXI_CLIENT_MAX_RING_ENTRIES);
    if (!software && setting_switch("SDXI_SOFTWARE", &software))
        return -EINVAL;

    c = new_client(entries);
    if (!c)
        return explain(NULL, -ENOMEM, "cannot allocate the client: %m");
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
    PROTECT_CALLER();
    bool forked;
    int err;

    if (!client)
        return 0;

    /* _Fork() and clone() run no handlers, so the pid is compared too. */
    forked = is_inherited(client) || client->owner != getpid();
    err = close_context(client->context, forked);
    close_context(client->retired, forked);
    /* Memory that the function may still use is leaked, lest it be reused. */
    if (client->ring && !forked && !err)
        munmap(client->ring, ring_bytes(client));
    if (!err)
        free_patterns(client);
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
        return groups_of(client)->granted;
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

static bool has_died(const struct sdxi_client *c, const struct context *cxt)
{
    struct pollfd end = {.fd = cxt->fd};

    /* A function that fails, or is removed, may say so only through the fd. */
    return is_dead(c) || (TEMP_FAILURE_RETRY(poll(&end, 1, 0)) > 0 &&
                          cxt == context_to_watch(c));
}

const char *sdxi_client_reason(const struct sdxi_client *client)
{
    PROTECT_CALLER();
    struct context *cxt;

    if (!client)
        return explanation(NULL);
    if (is_inherited(client))
        return "the client belongs to the parent of this process";
    cxt = context_of(client);
    return has_died(client, cxt) ? cxt->ops->reason(cxt) : explanation(client);
}

/* Read_Index is exact only after a stop that the function itself completed. */
static int stop_cleanly(struct sdxi_client *c)
{
    int err = c->context->ops->stop(c->context, SWITCH_TIMEOUT_MS);
    enum sdxi_cxt_state state = ring_state(c->ring);

    if (!err && state != SDXI_CXTV_STOP_SW && state != SDXI_CXTV_STOP_FN)
        return -EIO;
    return err;
}

/* The ring is all the state there is, so the next context needs only that. */
static int hand_over(struct sdxi_client *c, struct context *next)
{
    int err;

    __atomic_store_n(&c->switching, true, __ATOMIC_SEQ_CST);
    err = stop_cleanly(c);
    if (!err) {
        store_once(&c->ring->sts.state, SDXI_CXTV_RUN);
        c->retired = c->context;
        __atomic_store_n(&c->context, next, __ATOMIC_RELEASE);
        ring_doorbell(c);
    } else if (err != -EAGAIN) {
        store_once(&c->stopped, true);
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
        err = check_groups_are_kept(c, &next->groups);
    if (!err)
        err = hand_over(c, next);
    if (err)
        close_context(next, false);
    return err;
}

int sdxi_client_switch(struct sdxi_client *client)
{
    PROTECT_CALLER();
    int err;

    forget_explanation();
    if (is_inherited(client))
        return -EBADF;
    pthread_mutex_lock(&client->lock);
    err = switch_locked(client);
    pthread_mutex_unlock(&client->lock);
    /* As from a wait, -EIO promises that the function writes nothing more. */
    return err == -EIO ? stop_dead_context(client) : err;
}

static int create_grant(struct sdxi_client *c, int event_fd)
{
    PROTECT_CALLER();
    struct context *cxt = context_of(c);

    return is_inherited(c) ? -EBADF : cxt->ops->grant(cxt, event_fd);
}

int sdxi_client_grant(struct sdxi_client *client)
{
    return create_grant(client, -1);
}

int sdxi_client_grant_eventfd(struct sdxi_client *client, int event_fd)
{
    return event_fd < 0 ? -EBADF : create_grant(client, event_fd);
}

int sdxi_client_export(int grant_fd, uint16_t sfunc)
{
    PROTECT_CALLER();

    return is_software_grant(grant_fd) ? -EOPNOTSUPP
                                       : device_export(grant_fd, sfunc);
}

int sdxi_client_revoke(int grant_fd)
{
    PROTECT_CALLER();

    return is_software_grant(grant_fd) ? grant_revoke(grant_fd)
                                       : device_revoke(grant_fd);
}

/* AKeys change under the client's lock, or a switch could lose a new one. */
int sdxi_client_attach(struct sdxi_client *client, int grant_fd)
{
    PROTECT_CALLER();
    int akey;

    if (is_inherited(client))
        return -EBADF;
    pthread_mutex_lock(&client->lock);
    akey = client->context->ops->attach(client->context, grant_fd);
    if (akey >= 0)
        refresh_akey(client, akey);
    pthread_mutex_unlock(&client->lock);
    return akey;
}

int sdxi_client_import(struct sdxi_client *client, uint16_t sfunc,
                       uint16_t rkey)
{
    PROTECT_CALLER();
    int akey;

    if (is_inherited(client))
        return -EBADF;
    pthread_mutex_lock(&client->lock);
    akey = client->context->ops->import(client->context, sfunc, rkey);
    if (akey >= 0)
        refresh_akey(client, akey);
    pthread_mutex_unlock(&client->lock);
    return akey;
}

int sdxi_client_detach(struct sdxi_client *client, uint16_t akey)
{
    PROTECT_CALLER();
    int err;

    if (is_inherited(client))
        return -EBADF;
    pthread_mutex_lock(&client->lock);
    err = client->context->ops->detach(client->context, akey);
    if (!err)
        store_once(&client->akeys[akey], 0);
    pthread_mutex_unlock(&client->lock);
    return err;
}
