/* SPDX-License-Identifier: MIT */
/* A context from the driver. It does not change, so nothing needs a lock. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

struct device {
    struct context context;
    sdxi_le64 *doorbell;
    size_t doorbell_bytes;
    uint32_t pasid;
    uint32_t vector; /* 0 without an eventfd */
};

static struct device *device_of(struct context *cxt)
{
    return (struct device *)cxt;
}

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

static int read_limits(struct sdxi_client *c, struct device *dev, int dev_fd)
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
    dev->context.sfunc = SDXI_GET(SDXI_CAP0_SFUNC, info.cap0);
    dev->doorbell_bytes =
        SDXI_DOORBELL_BYTES(SDXI_GET(SDXI_CAP0_DB_STRIDE, info.cap0));
    c->atomic_completion =
        SDXI_GET(SDXI_CAP0_CS_CAP, info.cap0) != SDXI_CS_CAP_SIMPLE;
    return 0;
}

static int create_context(struct sdxi_client *c, struct device *dev, int dev_fd)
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
    dev->context.fd = args.cxt_fd;
    dev->pasid = args.pasid;
    c->groups = args.opb_000_enb;
    /* An atomic group is our only sign that PCIe AtomicOps reach memory. */
    if (!(c->groups & (SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC)))
        c->atomic_completion = false;

    doorbell = mmap(NULL, dev->doorbell_bytes, PROT_WRITE, MAP_SHARED,
                    args.cxt_fd, (off_t)args.doorbell_mmap_base);
    if (doorbell == MAP_FAILED)
        return -errno;
    dev->doorbell = doorbell;
    return 0;
}

static int attach_eventfd(struct sdxi_client *c, struct device *dev)
{
    struct sdxi_cxt_eventfd_args args = {
        .argsz = sizeof(args),
        .eventfd = c->event_fd,
    };
    int err = request(dev->context.fd, SDXI_CXT_EVENTFD, &args);

    c->intr_akey = args.intr_akey;
    dev->vector = args.intr_num;
    return err;
}

static void device_ring(struct context *cxt, sdxi_le64 write_index)
{
    store_once(device_of(cxt)->doorbell, write_index);
}

static int device_stop(struct context *cxt, unsigned int timeout_ms)
{
    struct sdxi_quiesce_cxt_args args = {
        .argsz = sizeof(args),
        .timeout_ms = timeout_ms,
    };

    return request(cxt->fd, SDXI_QUIESCE_CXT, &args);
}

static int device_close(struct context *cxt, bool forked)
{
    struct device *dev = device_of(cxt);
    int err = 0;

    /* A forked child has the fd, but neither the context nor the doorbell. */
    if (cxt->fd >= 0 && !forked)
        err = device_stop(cxt, SDXI_DEFAULT_TIMEOUT_MS);
    if (dev->doorbell && !forked)
        munmap(dev->doorbell, dev->doorbell_bytes);
    if (cxt->fd >= 0)
        close(cxt->fd);
    free(dev);
    /* A context that is gone has stopped. */
    return err == -ENODEV ? 0 : err;
}

static int classify_key(const struct device *dev, const __le32 data[4],
                        enum akey *kind)
{
    struct sdxi_key_ent key;
    uint16_t flags;

    memcpy(&key, data, sizeof(key));
    flags = sdxi_from_le(16, key.flags);
    *kind = AKEY_NONE;
    if (!(flags & SDXI_KEY_VL))
        return 0;
    if (!(flags & SDXI_KEY_PV) || key.sfunc ||
        SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key.pasid)) != dev->pasid)
        return -EBUSY;
    if (flags & SDXI_KEY_IV &&
        SDXI_GET(SDXI_KEY_INTR_NUM, flags) != dev->vector)
        return -EBUSY;
    *kind = flags & SDXI_KEY_IV ? AKEY_INTERRUPT : AKEY_SELF;
    return 0;
}

/* From the driver, since a program may have set keys through the context fd. */
static int device_read_keys(struct context *cxt, enum akey *keys)
{
    struct sdxi_get_keys_args *args =
        calloc(1, sizeof(*args) + SDXI_USER_AKEYS * sizeof(args->entries[0]));
    int err;

    if (!args)
        return -ENOMEM;
    args->argsz = sizeof(*args);
    args->nkeys = SDXI_USER_AKEYS;
    for (unsigned int i = 0; i < SDXI_USER_AKEYS; i++)
        args->entries[i].index = i;

    err = request(cxt->fd, SDXI_GET_AKEYS, args);
    for (unsigned int i = 0; !err && i < SDXI_USER_AKEYS; i++)
        err = classify_key(device_of(cxt), args->entries[i].data, &keys[i]);
    free(args);
    return err;
}

static const char *device_reason(struct context *cxt)
{
    return "the context died; see the kernel log";
}

static int device_grant(struct context *cxt, int event_fd)
{
    struct sdxi_create_grant_args args = {
        .argsz = sizeof(args),
        .options = event_fd < 0 ? 0 : SDXI_GRANT_INTERRUPT,
        .eventfd = event_fd,
    };
    int err = request(cxt->fd, SDXI_CREATE_GRANT, &args);

    return err ? err : args.grant_fd;
}

int device_revoke(int grant_fd)
{
    struct sdxi_revoke_grant_args args = {.argsz = sizeof(args)};

    return request(grant_fd, SDXI_REVOKE_GRANT, &args);
}

int device_export(int grant_fd, uint16_t sfunc)
{
    struct sdxi_export_grant_args args = {
        .argsz = sizeof(args),
        .sfunc = sfunc,
    };

    return request(grant_fd, SDXI_EXPORT_GRANT, &args) ?: args.rkey;
}

static int device_import(struct context *cxt, uint16_t sfunc, uint16_t rkey)
{
    struct sdxi_attach_rkey_args args = {
        .argsz = sizeof(args),
        .sfunc = sfunc,
        .rkey = rkey,
    };

    return request(cxt->fd, SDXI_ATTACH_RKEY, &args) ?: args.akey;
}

static int device_attach(struct context *cxt, int grant_fd)
{
    struct sdxi_attach_grant_args args = {
        .argsz = sizeof(args),
        .grant_fd = grant_fd,
    };
    int err = request(cxt->fd, SDXI_ATTACH_GRANT, &args);

    return err ? err : args.akey;
}

static int device_detach(struct context *cxt, uint16_t akey)
{
    struct sdxi_detach_grant_args args = {.argsz = sizeof(args), .akey = akey};

    return request(cxt->fd, SDXI_DETACH_GRANT, &args);
}

static const struct context_ops device_ops = {
    .ring = device_ring,
    .stop = device_stop,
    .close = device_close,
    .read_keys = device_read_keys,
    .reason = device_reason,
    .grant = device_grant,
    .attach = device_attach,
    .import = device_import,
    .detach = device_detach,
};

int device_open(struct sdxi_client *c, const char *path)
{
    struct device *dev = calloc(1, sizeof(*dev));
    int dev_fd, err;

    if (!dev)
        return -ENOMEM;
    dev->context = (struct context){.ops = &device_ops, .fd = -1};
    c->context = &dev->context;

    dev_fd = open_device(path);
    if (dev_fd < 0)
        return dev_fd;
    err = read_limits(c, dev, dev_fd);
    if (!err)
        err = create_context(c, dev, dev_fd);
    if (!err && c->event_fd >= 0)
        err = attach_eventfd(c, dev);
    close(dev_fd);
    return err;
}
