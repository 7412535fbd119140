/* SPDX-License-Identifier: MIT */
/*
 * Contexts and grants, from the driver. Nothing here needs a lock: a client
 * does not change between its open and its close.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

static int request(int fd, unsigned long number, void *args)
{
    return TEMP_FAILURE_RETRY(ioctl(fd, number, args)) < 0 ? -errno : 0;
}

static int is_function(const struct dirent *entry)
{
    return fnmatch("sdxi[0-9]*", entry->d_name, 0) == 0;
}

static int open_device(const char *path)
{
    char first[sizeof("/dev/") + NAME_MAX];
    int fd;

    if (!path) {
        struct dirent **names;
        int count = scandir("/dev", &names, is_function, versionsort);

        if (count < 0)
            return -errno;
        if (count > 0) {
            snprintf(first, sizeof(first), "/dev/%s", names[0]->d_name);
            path = first;
        }
        while (count > 0)
            free(names[--count]);
        free(names);
        if (!path)
            return -ENODEV;
    }

    fd = open(path, O_RDWR | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static size_t ring_bytes(const struct sdxi_client *c)
{
    return sizeof(struct ring) + c->entries * sizeof(struct sdxi_desc);
}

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

static int read_limits(struct sdxi_client *c, int dev_fd)
{
    struct sdxi_uapi_info_args uapi = {.argsz = sizeof(uapi)};
    struct sdxi_dev_info_args info = {.argsz = sizeof(info)};
    struct sdxi_dev_attr_args max_buffer = {
        .argsz = sizeof(max_buffer),
        .attr = SDXI_DEV_ATTR_MAX_BUFFER,
    };
    int err = request(dev_fd, SDXI_GET_UAPI_INFO, &uapi);

    if (err)
        return err;
    if (uapi.uapi_major != SDXI_UAPI_MAJOR)
        return -EPROTONOSUPPORT;

    err = request(dev_fd, SDXI_GET_DEV_INFO, &info);
    if (!err)
        err = request(dev_fd, SDXI_GET_DEV_ATTR, &max_buffer);
    if (err)
        return err;

    c->max_buffer = SDXI_BUFFER_BYTES(max_buffer.val);
    c->doorbell_bytes =
        SDXI_DOORBELL_BYTES(SDXI_GET(SDXI_CAP0_DB_STRIDE, info.cap0));
    c->atomic_completion =
        SDXI_GET(SDXI_CAP0_CS_CAP, info.cap0) != SDXI_CS_CAP_SIMPLE;
    return 0;
}

static int create_context(struct sdxi_client *c, int dev_fd)
{
    struct sdxi_create_cxt_args args = {
        .argsz = sizeof(args),
        .ds_ring_entries = c->entries,
        .ds_ring_base = sdxi_addr(c->ring->slots),
        .cxt_sts_base = sdxi_addr(&c->ring->sts),
        .write_index_base = sdxi_addr(&c->ring->write_index),
    };
    void *doorbell;
    int err = request(dev_fd, SDXI_CREATE_CXT, &args);

    if (err)
        return err;
    c->cxt_fd = args.cxt_fd;
    c->groups = args.opb_000_enb;
    /* An atomic group is our only sign that PCIe AtomicOps reach memory. */
    if (!(c->groups & (SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC)))
        c->atomic_completion = false;

    doorbell = mmap(NULL, c->doorbell_bytes, PROT_WRITE, MAP_SHARED, c->cxt_fd,
                    (off_t)args.doorbell_mmap_base);
    if (doorbell == MAP_FAILED)
        return -errno;
    c->doorbell = doorbell;
    return 0;
}

static int attach_eventfd(struct sdxi_client *c)
{
    struct sdxi_cxt_eventfd_args args = {.argsz = sizeof(args)};
    int err;

    c->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (c->event_fd < 0)
        return -errno;
    args.eventfd = c->event_fd;
    err = request(c->cxt_fd, SDXI_CXT_EVENTFD, &args);
    c->intr_akey = args.intr_akey;
    return err;
}

int sdxi_client_open(struct sdxi_client **client, const char *device,
                     unsigned int ring_entries, unsigned int flags)
{
    struct sdxi_client *c;
    int dev_fd, err;

    *client = NULL;
    if (flags & ~SDXI_CLIENT_EVENTFD ||
        ring_entries > SDXI_CLIENT_MAX_RING_ENTRIES)
        return -EINVAL;

    dev_fd = open_device(device);
    if (dev_fd < 0)
        return dev_fd;
    c = malloc(sizeof(*c));
    if (!c) {
        close(dev_fd);
        return -ENOMEM;
    }
    *c = (struct sdxi_client){
        .entries = ring_entries ? ring_entries : SDXI_MIN_RING_ENTRIES,
        .owner = getpid(),
        .cxt_fd = -1,
        .event_fd = -1,
    };

    err = read_limits(c, dev_fd);
    if (!err)
        err = map_ring(c);
    if (!err)
        err = create_context(c, dev_fd);
    if (!err && flags & SDXI_CLIENT_EVENTFD)
        err = attach_eventfd(c);
    close(dev_fd);

    if (err)
        sdxi_client_close(c);
    else
        *client = c;
    return err;
}

int sdxi_client_quiesce(struct sdxi_client *c)
{
    struct sdxi_quiesce_cxt_args args = {.argsz = sizeof(args)};
    int err = request(c->cxt_fd, SDXI_QUIESCE_CXT, &args);

    /* A context that is gone has stopped. */
    return err == -ENODEV ? 0 : err;
}

int sdxi_client_close(struct sdxi_client *client)
{
    int err = 0;

    if (!client)
        return 0;

    /* A forked child has the fds, but neither the context nor the mappings. */
    if (client->owner == getpid()) {
        if (client->cxt_fd >= 0)
            err = sdxi_client_quiesce(client);
        if (client->doorbell)
            munmap(client->doorbell, client->doorbell_bytes);
        /* Leak a ring that is still in use, lest its address be reused. */
        if (client->ring && !err)
            munmap(client->ring, ring_bytes(client));
    }
    if (client->cxt_fd >= 0)
        close(client->cxt_fd);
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
        return client->cxt_fd;
    case SDXI_QUERY_EVENT_FD:
        return client->event_fd < 0 ? -ENOENT : client->event_fd;
    }
    return -EINVAL;
}

int sdxi_client_grant(struct sdxi_client *client)
{
    struct sdxi_create_grant_args args = {.argsz = sizeof(args)};
    int err = request(client->cxt_fd, SDXI_CREATE_GRANT, &args);

    return err ? err : args.grant_fd;
}

int sdxi_client_revoke(int grant_fd)
{
    struct sdxi_revoke_grant_args args = {.argsz = sizeof(args)};

    return request(grant_fd, SDXI_REVOKE_GRANT, &args);
}

int sdxi_client_attach(struct sdxi_client *client, int grant_fd)
{
    struct sdxi_attach_grant_args args = {
        .argsz = sizeof(args),
        .grant_fd = grant_fd,
    };
    int err = request(client->cxt_fd, SDXI_ATTACH_GRANT, &args);

    return err ? err : args.akey;
}

int sdxi_client_detach(struct sdxi_client *client, uint16_t akey)
{
    struct sdxi_detach_grant_args args = {.argsz = sizeof(args), .akey = akey};

    return request(client->cxt_fd, SDXI_DETACH_GRANT, &args);
}
