// SPDX-License-Identifier: MIT
#include <err.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "util.h"

#define NOBODY 65534

static void must(bool ok, const char *what)
{
    if (!ok) {
        warn("%s", what);
        abort();
    }
}

double now(void)
{
    struct timespec t;

    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

int request(int fd, unsigned long number, void *args)
{
    return ioctl(fd, number, args) < 0 ? -errno : 0;
}

int poll_fd(int fd, int timeout_ms)
{
    struct pollfd p = {.fd = fd, .events = POLLIN};

    must(poll(&p, 1, timeout_ms) >= 0, "poll");
    return p.revents;
}

long read_number(const char *path)
{
    int fd = open(path, O_RDONLY);
    char text[32] = "", *end;
    long number;

    must(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, path);
    close(fd);
    number = strtol(text, &end, 10);
    must(end > text && !strcmp(end, "\n"), path);
    return number;
}

int write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);
    int ret;

    if (fd < 0)
        return -errno;
    ret = write(fd, text, strlen(text)) < 0 ? -errno : 0;
    close(fd);
    return ret;
}

__u64 get_attr(int fd, __u64 attr)
{
    struct sdxi_dev_attr_args args = ARGS(dev_attr, .attr = attr);

    must(!request(fd, SDXI_GET_DEV_ATTR, &args), "SDXI_GET_DEV_ATTR");
    return args.val;
}

const char *get_reason(int fd)
{
    static struct sdxi_reason_args args;

    args = ARGS(reason);
    if (request(fd, SDXI_GET_REASON, &args))
        return "(SDXI_GET_REASON failed)";
    return args.text;
}

int run_program(char *const argv[])
{
    pid_t child = spawn();

    if (!child) {
        execvp(argv[0], argv);
        _exit(127);
    }
    return reap(child);
}

void drop_privileges(void)
{
    must(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY), "setuid");
}

pid_t spawn(void)
{
    pid_t pid = fork();

    must(pid >= 0, "fork");
    return pid;
}

int reap(pid_t pid)
{
    int status;

    must(pid > 0 && waitpid(pid, &status, 0) == pid, "waitpid");
    return status;
}

static int pass_fd(int sock, int fd)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(fd))];
    } control = {
        .header =
            {
                .cmsg_len = CMSG_LEN(sizeof(fd)),
                .cmsg_level = SOL_SOCKET,
                .cmsg_type = SCM_RIGHTS,
            },
    };
    char byte = 0;
    struct iovec data = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof(control),
    };

    memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
    must((fd < 0 ? recvmsg(sock, &message, 0) : sendmsg(sock, &message, 0)) ==
             1,
         "passing an fd");
    memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
    return fd;
}

void send_fd(int sock, int fd)
{
    must(fd >= 0, "no fd to send");
    pass_fd(sock, fd);
}

int receive_fd(int sock)
{
    return pass_fd(sock, -1);
}

void *map(size_t len, int flags)
{
    void *buf =
        mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

    must(buf != MAP_FAILED, "mmap");
    return buf;
}

static __u64 pattern(size_t word, __u64 seed)
{
    return (word + 1 + (seed << 40)) * 0x9e3779b97f4a7c15ULL;
}

void fill(void *buf, size_t len, __u64 seed)
{
    __u64 *words = buf;

    for (size_t i = 0; i < len / sizeof(*words); i++)
        words[i] = pattern(i, seed);
}

void *map_filled(size_t len, __u64 seed)
{
    void *buf = map(len, MAP_PRIVATE | MAP_POPULATE);

    fill(buf, len, seed);
    return buf;
}

bool is_filled(const void *buf, size_t len, __u64 seed)
{
    const __u64 *words = buf;

    for (size_t i = 0; i < len / sizeof(*words); i++)
        if (words[i] != pattern(i, seed))
            return false;
    return true;
}

bool is_zero(const void *buf, size_t len)
{
    const char *bytes = buf;

    return !len || (!bytes[0] && !memcmp(bytes, bytes + 1, len - 1));
}

void cxt_prepare_on(struct cxt *c, const char *device, __u32 entries)
{
    struct sdxi_dev_info_args info = ARGS(dev_info);

    *c = (struct cxt){
        .dev = open(device, O_RDWR | O_CLOEXEC),
        .fd = -1,
        .ring = map(entries * sizeof(*c->ring), MAP_PRIVATE),
        .sts = map(PAGE, MAP_PRIVATE),
        .write_index = map(PAGE, MAP_PRIVATE),
        .block = map(PAGE, MAP_PRIVATE),
    };
    must(c->dev >= 0 && !request(c->dev, SDXI_GET_DEV_INFO, &info), device);
    c->doorbell_bytes =
        SDXI_DOORBELL_BYTES(SDXI_GET(SDXI_CAP0_DB_STRIDE, info.cap0));
    c->args = ARGS(create_cxt, .ds_ring_entries = entries,
                   .ds_ring_base = addr(c->ring), .cxt_sts_base = addr(c->sts),
                   .write_index_base = addr(c->write_index));
}

void cxt_prepare(struct cxt *c, __u32 entries)
{
    cxt_prepare_on(c, DEVICE, entries);
}

int cxt_create(struct cxt *c)
{
    struct sdxi_create_cxt_args args = c->args;
    int ret = request(c->dev, SDXI_CREATE_CXT, &args);

    if (ret)
        return ret;
    c->args = args;
    c->fd = args.cxt_fd;
    c->doorbell = mmap(NULL, c->doorbell_bytes, PROT_WRITE, MAP_SHARED, c->fd,
                       (off_t)args.doorbell_mmap_base);
    must(c->doorbell != MAP_FAILED, "mapping the doorbell");
    return 0;
}

void cxt_open_on(struct cxt *c, const char *device)
{
    cxt_prepare_on(c, device, SDXI_MIN_RING_ENTRIES);
    errno = -cxt_create(c);
    must(!errno, "SDXI_CREATE_CXT");
}

void cxt_open(struct cxt *c)
{
    cxt_open_on(c, DEVICE);
}

/* The memory stays mapped, as the ABI lets a context stop in the background. */
void cxt_close(struct cxt *c)
{
    if (c->doorbell)
        munmap(c->doorbell, c->doorbell_bytes);
    close(c->fd);
    close(c->dev);
    c->doorbell = NULL;
    c->fd = -1;
    c->dev = -1;
}

void cxt_push(struct cxt *c, const struct sdxi_desc *d)
{
    __u32 entries = c->args.ds_ring_entries;
    __u64 index = *c->write_index;
    struct sdxi_desc *slot = &c->ring[index % entries];

    must(index - load(&c->sts->read_index) < entries ||
             eventually(index - load(&c->sts->read_index) < entries),
         "the ring stays full");
    store(c->write_index, index + 1);
    *slot = *d;
    store(&slot->opcode, d->opcode | SDXI_DSC_VL);
    store(c->doorbell, index + 1);
}

void cxt_start(struct cxt *c, struct sdxi_desc *d)
{
    *c->block = (struct sdxi_cst_blk){.signal = 1};
    sdxi_desc_set_csb(d, addr(c->block));
    sdxi_desc_set_flags(d, SDXI_DSC_FE);
    cxt_push(c, d);
}

int cxt_wait(struct cxt *c)
{
    if (!eventually(!load(&c->block->signal) || poll_fd(c->fd, 0)))
        return -ETIMEDOUT;
    return load(&c->block->signal) || c->block->flags & SDXI_CST_ER ? -EIO : 0;
}

int cxt_run(struct cxt *c, struct sdxi_desc *d)
{
    cxt_start(c, d);
    return cxt_wait(c);
}

int cxt_copy_keys(struct cxt *c, __u16 dst_akey, void *dst, __u16 src_akey,
                  const void *src, size_t len)
{
    struct sdxi_desc d;

    sdxi_prep_copy(&d, dst_akey, addr(dst), src_akey, addr(src), len);
    return cxt_run(c, &d);
}

int cxt_copy(struct cxt *c, void *dst, const void *src, size_t len)
{
    return cxt_copy_keys(c, SDXI_AKEY_SELF, dst, SDXI_AKEY_SELF, src, len);
}

void cxt_flood(struct cxt *c, __u16 dst_akey, void *dst, size_t len)
{
    struct sdxi_desc d;

    sdxi_prep_copy(&d, dst_akey, addr(dst), SDXI_AKEY_SELF,
                   addr(map_filled(len, 1)), len);
    /* One slot stays free, so that the test can push without waiting. */
    for (__u32 i = 0; i < c->args.ds_ring_entries - 1; i++)
        cxt_push(c, &d);
    must(eventually(load((__u64 *)dst)), "the flood did not begin");
}

void cxt_push_fenced_store(struct cxt *c, __u16 akey, void *dst)
{
    struct sdxi_desc d;

    sdxi_prep_wrt_imm(&d, akey, addr(dst), "x", 1);
    sdxi_desc_set_flags(&d, SDXI_DSC_FE);
    cxt_push(c, &d);
}

bool cxt_works(struct cxt *c)
{
    void *src = map_filled(PAGE, 1), *dst = map(PAGE, MAP_PRIVATE);
    bool works = !cxt_copy(c, dst, src, PAGE) && is_filled(dst, PAGE, 1);

    munmap(src, PAGE);
    munmap(dst, PAGE);
    return works;
}

bool cxt_died(struct cxt *c)
{
    return poll_fd(c->fd, MAX_WAIT_MS) & POLLERR;
}

/* Kills the context with a descriptor of type 0 whose reserved bits are set. */
void cxt_kill(struct cxt *c)
{
    struct sdxi_desc d = {.opcode = 0xf80000c0, .csb_ptr = SDXI_DSC_NP};

    cxt_push(c, &d);
    must(cxt_died(c), "a bad descriptor did not kill its context");
}

static int get_key(int fd, unsigned long number, __u32 index, __u32 data[4])
{
    union {
        struct sdxi_get_keys_args args;
        char room[sizeof(struct sdxi_get_keys_args) +
                  sizeof(struct sdxi_key_entry)];
    } u = {.args = ARGS(get_keys, .nkeys = 1)};
    int ret;

    u.args.entries[0] = (struct sdxi_key_entry){.index = index};
    ret = request(fd, number, &u);
    memcpy(data, u.args.entries[0].data, sizeof(struct sdxi_key_ent));
    return ret;
}

static int set_key(int fd, unsigned long number, __u32 index,
                   const __u32 data[4])
{
    union {
        struct sdxi_set_keys_args args;
        char room[sizeof(struct sdxi_set_keys_args) +
                  sizeof(struct sdxi_key_entry)];
    } u = {.args = ARGS(set_keys, .nkeys = 1)};

    u.args.entries[0] = (struct sdxi_key_entry){.index = index};
    memcpy(u.args.entries[0].data, data, sizeof(struct sdxi_key_ent));
    return request(fd, number, &u);
}

int get_akey(struct cxt *c, __u32 index, __u32 data[4])
{
    return get_key(c->fd, SDXI_GET_AKEYS, index, data);
}

int set_akey(struct cxt *c, __u32 index, const __u32 data[4])
{
    return set_key(c->fd, SDXI_SET_AKEYS, index, data);
}

int get_rkey(int dev, __u32 index, __u32 data[4])
{
    return get_key(dev, SDXI_GET_RKEYS, index, data);
}

int set_rkey(int dev, __u32 index, const __u32 data[4])
{
    return set_key(dev, SDXI_SET_RKEYS, index, data);
}

int create_grant(int fd, int event_fd)
{
    struct sdxi_create_grant_args args =
        ARGS(create_grant, .options = event_fd < 0 ? 0 : SDXI_GRANT_INTERRUPT,
             .eventfd = event_fd);
    int err = request(fd, SDXI_CREATE_GRANT, &args);

    if (err)
        return err;
    return args.grant_fd;
}

int attach(struct cxt *c, int grant)
{
    struct sdxi_attach_grant_args args = ARGS(attach_grant, .grant_fd = grant);
    int err = request(c->fd, SDXI_ATTACH_GRANT, &args);

    if (err)
        return err;
    return args.akey;
}

int attach_rkey(struct cxt *c, __u16 sfunc, __u16 rkey)
{
    struct sdxi_attach_rkey_args args =
        ARGS(attach_rkey, .sfunc = sfunc, .rkey = rkey);
    int err = request(c->fd, SDXI_ATTACH_RKEY, &args);

    if (err)
        return err;
    return args.akey;
}

int export_grant(int grant, __u16 sfunc)
{
    struct sdxi_export_grant_args args = ARGS(export_grant, .sfunc = sfunc);
    int err = request(grant, SDXI_EXPORT_GRANT, &args);

    if (err)
        return err;
    return args.rkey;
}

int detach(struct cxt *c, __u16 akey)
{
    return request(c->fd, SDXI_DETACH_GRANT, &ARGS(detach_grant, .akey = akey));
}

int revoke_grant(int grant)
{
    return request(grant, SDXI_REVOKE_GRANT, &ARGS(revoke_grant));
}
