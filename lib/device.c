/* SPDX-License-Identifier: MIT */
/* A context that the driver provides, on a device. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

/* The function can mark a context as dead before the driver has heard why. */
#define REASON_TIMEOUT_MS 2000

#define RETRY_PERIOD_US 2000

struct device {
    struct context context;
    sdxi_le64 *doorbell;
    size_t doorbell_bytes;
    enum sdxi_cs_cap cs_cap;
    uint32_t pasid;
    uint32_t vector; /* It is 0 without an eventfd. */

    pthread_mutex_t reason_lock;
    char reason[SDXI_REASON_SIZE]; /* It is written once, under that lock. */
};

static struct device *device_of(struct context *cxt)
{
    return (struct device *)cxt;
}

static int request(int fd, unsigned long number, void *args)
{
    return TEMP_FAILURE_RETRY(ioctl(fd, number, args)) < 0 ? -errno : 0;
}

/*
 * Makes a request of a context. A driver may answer ENODEV while the function
 * is being reset or is suspended, although the context lives and will run
 * again. Returns -EIO only for a dead context, and -EAGAIN if the time runs
 * out.
 */
static int request_when_available(struct context *cxt, unsigned long number,
                                  void *args, unsigned int timeout_ms)
{
    int64_t deadline_ns = now_ns() + timeout_ms * NS_PER_MS;
    struct pollfd end = {.fd = cxt->fd};
    int err;

    for (bool dead = false; (err = request(cxt->fd, number, args)) == -ENODEV;
         dead = poll(&end, 1, 0) > 0) {
        if (dead)
            return -EIO;
        if (now_ns() > deadline_ns)
            return -EAGAIN;
        usleep(RETRY_PERIOD_US);
    }
    return err;
}

/* Returns the driver's text, which is empty if it has none or cannot say. */
static const char *ask_reason(int fd, struct sdxi_reason_args *args, int *err)
{
    *args = (struct sdxi_reason_args){.argsz = sizeof(*args)};
    *err = request(fd, SDXI_GET_REASON, args);
    args->text[*err ? 0 : sizeof(args->text) - 1] = '\0';
    return args->text;
}

static int is_function(const struct dirent *entry)
{
    return fnmatch("sdxi[0-9]*", entry->d_name, 0) == 0;
}

static int find_first_function(char *path, size_t size)
{
    struct dirent **names;
    int count = scandir("/dev", &names, is_function, versionsort);

    if (count < 0)
        return explain(NULL, -errno, "cannot list /dev: %m");
    if (count > 0)
        snprintf(path, size, "/dev/%s", names[0]->d_name);
    for (int i = 0; i < count; i++)
        free(names[i]);
    free(names);
    if (count > 0)
        return 0;
    return explain(
        NULL, -ENODEV,
        "there is no /dev/sdxiN: %s; SDXI_SOFTWARE=1 needs no device",
        access("/sys/class/sdxi", F_OK)
            ? "the sdxi driver is not loaded"
            : "the sdxi driver has found no function");
}

static int discover_groups(struct op_groups *groups, int dev_fd)
{
    enum {
        FIRST = SDXI_FIRST_DISCOVERED_TYPE,
        LAST = SDXI_LAST_GATED_TYPE
    };
    struct sdxi_guid records[LAST - FIRST + 1] = {0};
    struct sdxi_admin_disc_args args = {
        .argsz = sizeof(args),
        .index = {FIRST, LAST},
        .buf_size = sizeof(records),
        .buf_uptr = sdxi_addr(records),
    };
    int err = request(dev_fd, SDXI_ADMIN_DISC, &args);

    for (unsigned int i = 0; !err && i < ARRAY_SIZE(records); i++)
        add_group(groups, FIRST + i, &records[i]);
    return err;
}

/*
 * Discovery needs the device's fd, which is not kept. Its failure is reported
 * only to a program that looks for a group, since the others can do without.
 */
static void read_groups(struct op_groups *groups, int dev_fd,
                        const struct sdxi_dev_info_args *info)
{
    add_fixed_groups(groups, SDXI_GET(SDXI_CAP1_OPB_000_CAP, info->cap1));
    if (info->hw_major > 1 || (info->hw_major == 1 && info->hw_minor >= 1))
        groups->discovery_error = discover_groups(groups, dev_fd);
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
    dev->cs_cap = SDXI_GET(SDXI_CAP0_CS_CAP, info.cap0);
    read_groups(&dev->context.groups, dev_fd, &info);
    return 0;
}

/*
 * Where the function offers both completion modes, an atomic group is our only
 * sign that PCIe AtomicOps reach memory.
 */
static bool can_complete_atomically(enum sdxi_cs_cap cs_cap, uint32_t groups)
{
    if (cs_cap == SDXI_CS_CAP_BOTH)
        return groups & ATOMIC_GROUPS;
    return cs_cap == SDXI_CS_CAP_ATOMIC;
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
    int fd, err = request(dev_fd, SDXI_CREATE_CXT, &args);

    if (err)
        return err;
    fd = avoid_standard_fds(args.cxt_fd);
    if (fd < 0)
        return fd;
    dev->context.fd = fd;
    dev->pasid = args.pasid;
    dev->context.groups.granted = args.opb_000_enb;
    c->atomic_completion =
        can_complete_atomically(dev->cs_cap, args.opb_000_enb);

    doorbell = mmap(NULL, dev->doorbell_bytes, PROT_WRITE, MAP_SHARED, fd,
                    (off_t)args.doorbell_mmap_base);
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
    store_doorbell(device_of(cxt)->doorbell, write_index);
}

static int device_stop(struct context *cxt, unsigned int timeout_ms)
{
    struct sdxi_quiesce_cxt_args args = {
        .argsz = sizeof(args),
        .timeout_ms = timeout_ms,
    };
    int err = request_when_available(cxt, SDXI_QUIESCE_CXT, &args, timeout_ms);

    if (!err && args.cst_flags & SDXI_CST_ER)
        return -EIO;
    /* After any other error, nothing shows that the function has let go. */
    return !err || err == -EIO || err == -EAGAIN ? err : -ETIMEDOUT;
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
    return !err || err == -EIO ? 0 : -ETIMEDOUT;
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

/* The driver is asked, as a program can set keys through the context fd. */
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

    err = request_when_available(cxt, SDXI_GET_AKEYS, args,
                                 SDXI_DEFAULT_TIMEOUT_MS);
    for (unsigned int i = 0; !err && i < SDXI_USER_AKEYS; i++)
        err = classify_key(device_of(cxt), args->entries[i].data, &keys[i]);
    free(args);
    return err;
}

static uint64_t device_describe_akey(struct context *cxt, uint16_t akey)
{
    union {
        struct sdxi_get_keys_args args;
        char room[sizeof(struct sdxi_get_keys_args) +
                  sizeof(struct sdxi_key_entry)];
    } u = {.args = {.argsz = sizeof(u.args), .nkeys = 1}};
    struct sdxi_key_ent key;
    uint64_t info = AKEY_VALID;
    uint32_t pasid;
    uint16_t flags;

    u.args.entries[0] = (struct sdxi_key_entry){.index = akey};
    /* If the driver cannot say, the key is left for the function to judge. */
    if (request(cxt->fd, SDXI_GET_AKEYS, &u))
        return AKEY_VALID | AKEY_CAN_INTERRUPT |
               (akey == SDXI_AKEY_SELF ? SPACE_SELF : SPACE_UNKNOWN(akey));

    memcpy(&key, u.args.entries[0].data, sizeof(key));
    flags = sdxi_from_le(16, key.flags);
    pasid = SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key.pasid));
    if (!(flags & SDXI_KEY_VL))
        return SPACE_UNKNOWN(akey);
    /* Only the other function knows whether its RKey has a vector. */
    if (key.sfunc)
        return info | AKEY_CAN_INTERRUPT | SPACE_RKEY(key.sfunc, key.rkey);
    if (flags & SDXI_KEY_IV)
        info |= AKEY_CAN_INTERRUPT;
    if (!(flags & SDXI_KEY_PV))
        return info | SPACE_UNKNOWN(akey);
    return info |
           (pasid == device_of(cxt)->pasid ? SPACE_SELF : SPACE_PROCESS(pasid));
}

static void fetch_reason(struct device *dev)
{
    int64_t deadline_ns = now_ns() + REASON_TIMEOUT_MS * NS_PER_MS;
    struct sdxi_reason_args args;
    int err;

    while (!*ask_reason(dev->context.fd, &args, &err) && !err &&
           now_ns() < deadline_ns)
        usleep(RETRY_PERIOD_US);
    snprintf(dev->reason, sizeof(dev->reason), "%s",
             *args.text ? args.text
                        : "the context died, and the driver does not say why: "
                          "see the kernel log");
}

static const char *device_reason(struct context *cxt)
{
    struct device *dev = device_of(cxt);

    pthread_mutex_lock(&dev->reason_lock);
    if (!*dev->reason)
        fetch_reason(dev);
    pthread_mutex_unlock(&dev->reason_lock);
    return dev->reason;
}

/*
 * Closing any fd of a grant ends it, so one that gets a standard fd cannot be
 * moved. It holds that number instead, while another grant is created.
 */
static int device_grant(struct context *cxt, int event_fd)
{
    int placeholders[STDERR_FILENO + 1], fd;
    size_t count = 0;

    for (;;) {
        struct sdxi_create_grant_args args = {
            .argsz = sizeof(args),
            .options = event_fd < 0 ? 0 : SDXI_GRANT_INTERRUPT,
            .eventfd = event_fd,
        };

        fd = request(cxt->fd, SDXI_CREATE_GRANT, &args) ?: args.grant_fd;
        if (fd < 0 || fd > STDERR_FILENO || count == ARRAY_SIZE(placeholders))
            break;
        placeholders[count++] = fd;
    }
    while (count)
        close(placeholders[--count]);
    return fd;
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
    .describe_akey = device_describe_akey,
    .reason = device_reason,
    .grant = device_grant,
    .attach = device_attach,
    .import = device_import,
    .detach = device_detach,
};

/* Says that the action failed, with the driver's own reason if it has one. */
static int explain_refusal(int dev_fd, const char *action, const char *path,
                           int err)
{
    struct sdxi_reason_args args;
    int unanswered;

    if (*ask_reason(dev_fd, &args, &unanswered))
        return explain(NULL, err, "cannot %s %s: %s", action, path, args.text);
    return explain(NULL, err, "cannot %s %s: %m%s", action, path,
                   unanswered ? "; see the kernel log" : "");
}

static int explain_no_context(int dev_fd, const char *path, int err)
{
    if (err == -ENOTTY)
        return explain(NULL, err, "%s is not an SDXI function", path);
    if (err == -EPROTONOSUPPORT)
        return explain(NULL, err,
                       "the driver of %s does not have ABI version %d", path,
                       SDXI_UAPI_MAJOR);
    return explain_refusal(dev_fd, "create a context on", path, err);
}

static int open_context(struct sdxi_client *c, struct device *dev,
                        const char *path)
{
    int dev_fd =
        avoid_standard_fds(TEMP_FAILURE_RETRY(open(path, O_RDWR | O_CLOEXEC)));
    int err;

    if (dev_fd < 0)
        return explain(NULL, dev_fd, "cannot open %s: %m", path);
    err = read_limits(c, dev, dev_fd) ?: create_context(c, dev, dev_fd);
    if (err) {
        explain_no_context(dev_fd, path, err);
    } else if (c->event_fd >= 0) {
        err = attach_eventfd(c, dev);
        if (err)
            explain_refusal(dev_fd, "get interrupts from", path, err);
    }
    close(dev_fd);
    return err;
}

int device_open(struct sdxi_client *c, const char *path)
{
    struct device *dev = calloc(1, sizeof(*dev));
    char first[sizeof("/dev/") + NAME_MAX];
    int err = 0;

    if (!dev)
        return explain(NULL, -ENOMEM, "cannot allocate the context: %m");
    dev->context = (struct context){.ops = &device_ops, .fd = -1};
    pthread_mutex_init(&dev->reason_lock, NULL);
    c->context = &dev->context;

    if (!path) {
        err = find_first_function(first, sizeof(first));
        path = first;
    }
    return err ?: open_context(c, dev, path);
}
