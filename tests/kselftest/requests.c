// SPDX-License-Identifier: MIT
/*
 * These tests cover the checks that all requests share, and the requests about
 * the function.
 */
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <sdxi/discovery.h>

#include "harness.h"

enum {
    DEV = 1,
    CXT = 2,
    GRANT = 4
};

static const struct rule {
    unsigned long number;
    int fds;
    bool admin;
    /* These are the offsets of each reserved field's first and last byte. */
    unsigned char reserved[6];
} rules[] = {
    {SDXI_GET_UAPI_INFO, DEV | CXT, false, {14, 15}},
    {SDXI_GET_DEV_INFO, DEV | CXT, false, {12, 15, 40, 71}},
    {SDXI_GET_DEV_ATTR, DEV | CXT, false, {24, 55}},
    {SDXI_SET_DEV_ATTR, DEV, true, {24, 55}},
    {SDXI_GET_RKEY_LIST, DEV, true, {20, 23}},
    {SDXI_GET_RKEYS, DEV, true, {12, 15}},
    {SDXI_SET_RKEYS, DEV, true, {28, 47}},
    {SDXI_CREATE_CXT, DEV, false, {}},
    {SDXI_CXT_EVENTFD, CXT, false, {14, 15, 20, 35}},
    {SDXI_GET_AKEY_LIST, CXT, false, {20, 23}},
    {SDXI_GET_AKEYS, CXT, false, {12, 15}},
    {SDXI_SET_AKEYS, CXT, false, {28, 47}},
    {SDXI_ADMIN_DISC, DEV, false, {32, 55}},
    {SDXI_ADMIN_VENDOR, DEV, false, {36, 39, 52, 55, 68, 95}},
    {SDXI_QUIESCE_CXT, CXT, false, {}},
    {SDXI_CREATE_GRANT, DEV | CXT, false, {20, 23}},
    {SDXI_ATTACH_GRANT, CXT, false, {14, 15}},
    {SDXI_DETACH_GRANT, CXT, false, {10, 15}},
    {SDXI_REVOKE_GRANT, GRANT, false, {}},
    {SDXI_EXPORT_GRANT, GRANT, true, {12, 15}},
    {SDXI_ATTACH_RKEY, CXT, true, {14, 15}},
    {SDXI_GET_REASON, DEV | CXT, false, {}},
};

#define EXPECT_REQUEST(want, fd, number, args)   \
    do {                                         \
        unsigned long nr = (number);             \
                                                 \
        EXPECT_EQ(want, request(fd, nr, args))   \
        TH_LOG("request %#lx on fd %d", nr, fd); \
    } while (0)

union any_args {
    struct {
        __u32 argsz, flags;
    };
    __u8 bytes[512];
};

static union any_args blank_args(const struct rule *rule)
{
    union any_args args = {.bytes = {}};

    args.argsz = _IOC_SIZE(rule->number);
    return args;
}

FIXTURE(requests)
{
    struct cxt c;
    int fds[GRANT + 1];
    struct sdxi_dev_info_args info;
};

FIXTURE_SETUP(requests)
{
    struct sdxi_create_grant_args grant = ARGS(create_grant);

    cxt_open(&self->c);
    self->info = ARGS(dev_info);
    ASSERT_EQ(0, request(self->c.dev, SDXI_GET_DEV_INFO, &self->info));
    ASSERT_EQ(0, request(self->c.dev, SDXI_CREATE_GRANT, &grant));
    self->fds[DEV] = self->c.dev;
    self->fds[CXT] = self->c.fd;
    self->fds[GRANT] = grant.grant_fd;
}

/* Nothing that was refused has done any harm. */
FIXTURE_TEARDOWN(requests)
{
    EXPECT_TRUE(cxt_works(&self->c));
    EXPECT_EQ(0, poll_fd(self->fds[GRANT], 0));
}

static int right_fd(struct _test_data_requests *self, const struct rule *rule)
{
    return self->fds[rule->fds & DEV ? DEV : rule->fds];
}

TEST_F(requests, unknown_number)
{
    static const unsigned long numbers[] = {
        0xc0305300, 0xc0305310, 0xc030537f,
        0xc0305387, 0xc03053ff, 0xc0305201, /* another type */
        0x00305301, 0x40305301, 0x80305301, /* other directions */
    };

    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        for (int kind = DEV; kind <= GRANT; kind *= 2)
            EXPECT_REQUEST(-ENOTTY, self->fds[kind], numbers[i],
                           &ARGS(uapi_info));
}

TEST_F(requests, kind_of_fd_then_unreadable_argument)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        for (int kind = DEV; kind <= GRANT; kind *= 2)
            EXPECT_REQUEST(rules[i].fds & kind ? -EFAULT : -ENOTTY,
                           self->fds[kind], rules[i].number, NULL);
}

TEST_F(requests, privilege)
{
    drop_privileges();
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        EXPECT_REQUEST(rules[i].admin ? -EPERM : -EFAULT,
                       right_fd(self, &rules[i]), rules[i].number, NULL);
    EXPECT_REQUEST(-ENOTTY, self->c.fd, SDXI_SET_DEV_ATTR, NULL);
}

TEST_F(requests, malformed_argument)
{
    for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules);
         rule++) {
        union any_args args = blank_args(rule);
        int fd = right_fd(self, rule);

        args.argsz--;
        EXPECT_REQUEST(-EINVAL, fd, rule->number, &args);
        args = blank_args(rule);
        args.flags = 1U << 31;
        EXPECT_REQUEST(-EINVAL, fd, rule->number, &args);

        for (size_t i = 0; i < sizeof(rule->reserved) && rule->reserved[i];
             i++) {
            args = blank_args(rule);
            args.bytes[rule->reserved[i]] = 1;
            EXPECT_REQUEST(-EINVAL, fd, rule->number, &args);
        }
    }
}

TEST_F(requests, longer_struct)
{
    struct {
        struct sdxi_uapi_info_args known;
        __u64 excess[2], beyond;
    } args = {.known.argsz = 64, .beyond = 7};

    ASSERT_EQ(0, request(self->c.dev, 0xc0405301, &args));
    EXPECT_EQ(48, args.known.argsz);
    EXPECT_EQ(1, args.known.uapi_major);

    args.known = ARGS(uapi_info);
    args.known.argsz = 64;
    memset(args.excess, 0xff, sizeof(args.excess));
    ASSERT_EQ(0, request(self->c.dev, 0xc0405301, &args));
    EXPECT_TRUE(is_zero(args.excess, sizeof(args.excess)));
    EXPECT_EQ(7, args.beyond);
}

TEST_F(requests, unwritable_argument)
{
    struct sdxi_uapi_info_args *args = map(PAGE, MAP_PRIVATE);

    *args = ARGS(uapi_info);
    ASSERT_EQ(0, mprotect(args, PAGE, PROT_READ));
    EXPECT_EQ(-EFAULT, request(self->c.dev, SDXI_GET_UAPI_INFO, args));
}

static void expect_foreign(struct __test_metadata *_metadata,
                           const struct cxt *c, int dev, int fd)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
        union any_args args = blank_args(&rules[i]);

        EXPECT_REQUEST(-EBADF, dev, rules[i].number, &args);
        EXPECT_REQUEST(-EBADF, fd, rules[i].number, &args);
    }
    EXPECT_REQUEST(-ENOTTY, dev, 0xc0305310, NULL);
    EXPECT_EQ(POLLERR, poll_fd(fd, 0));
    EXPECT_EQ(MAP_FAILED, mmap(NULL, c->doorbell_bytes, PROT_WRITE, MAP_SHARED,
                               fd, (off_t)c->args.doorbell_mmap_base));
    EXPECT_EQ(EBADF, errno);
}

TEST_F(requests, after_fork)
{
    pid_t child = spawn();

    if (!child) {
        EXPECT_EQ(-1, msync(self->c.doorbell, PAGE, MS_ASYNC));
        EXPECT_EQ(ENOMEM, errno);
        expect_foreign(_metadata, &self->c, self->c.dev, self->c.fd);
        END_CHILD();
    }
    EXPECT_EQ(0, reap(child));
}

TEST_F(requests, uapi_info)
{
    for (int kind = DEV; kind <= CXT; kind++) {
        struct sdxi_uapi_info_args args = ARGS(uapi_info);

        ASSERT_EQ(0, request(self->fds[kind], SDXI_GET_UAPI_INFO, &args));
        EXPECT_EQ(1, args.uapi_major);
        EXPECT_EQ(0, args.uapi_minor);
        EXPECT_EQ(4, args.cap_words);
        EXPECT_EQ(0xff, args.caps[0]);
        EXPECT_EQ(0, args.caps[1] | args.caps[2] | args.caps[3]);
    }
}

TEST_F(requests, dev_info)
{
    struct sdxi_dev_info_args args = ARGS(dev_info);

    ASSERT_EQ(0, request(self->c.fd, SDXI_GET_DEV_INFO, &args));
    EXPECT_EQ(0, memcmp(&args, &self->info, sizeof(args)));
    EXPECT_EQ(1, args.hw_major);
    EXPECT_EQ(0, args.hw_minor);
    EXPECT_EQ(SDXI_GSV_ACTIVE, args.sts0);
    EXPECT_TRUE(args.cap1 & SDXI_CAP1_MMIO64);
}

TEST_F(requests, sysfs_and_node)
{
    char version[8] = "";
    struct stat node;

    EXPECT_EQ(
        4, read(open(SYSFS "version", O_RDONLY), version, sizeof(version) - 1));
    EXPECT_STREQ("1.0\n", version);
    EXPECT_EQ((long)SDXI_GET(SDXI_CAP0_SFUNC, self->info.cap0),
              read_number(SYSFS "sfunc"));
    EXPECT_EQ(get_attr(self->c.dev, SDXI_DEV_ATTR_GRP_ID),
              read_number(SYSFS "group"));
    EXPECT_LE(-1, read_number(SYSFS "numa_node"));
    EXPECT_LE(2, read_number(SYSFS "cxt_count"));

    ASSERT_EQ(0, stat(DEVICE, &node));
    EXPECT_EQ(S_IFCHR | 0600, node.st_mode);
}

TEST_F(requests, get_attr)
{
    int fd = self->c.fd;

    EXPECT_EQ(SDXI_GSRV_ACTIVE, get_attr(fd, SDXI_DEV_ATTR_GSR));
    /* AMD's samples copy 256 MiB with one descriptor. */
    EXPECT_LE(7, get_attr(fd, SDXI_DEV_ATTR_MAX_BUFFER));
    EXPECT_GE(11, get_attr(fd, SDXI_DEV_ATTR_MAX_BUFFER));
    EXPECT_GE(8, get_attr(fd, SDXI_DEV_ATTR_MAX_AKEY_SZ));
    EXPECT_LT(0, get_attr(fd, SDXI_DEV_ATTR_MAX_CXT));
    EXPECT_EQ(self->info.cap1 & SDXI_CAP1_RKEY_CAP ? 256 : 0,
              get_attr(fd, SDXI_DEV_ATTR_MAX_RKEY_SZ));

    EXPECT_EQ(-EOPNOTSUPP,
              request(fd, SDXI_GET_DEV_ATTR, &ARGS(dev_attr, .attr = 0)));
    EXPECT_EQ(-EOPNOTSUPP,
              request(fd, SDXI_GET_DEV_ATTR, &ARGS(dev_attr, .attr = 7)));
    EXPECT_EQ(-EOPNOTSUPP, request(fd, SDXI_GET_DEV_ATTR,
                                   &ARGS(dev_attr, .attr = (1ULL << 32) + 1)));
}

static int set_attr(int fd, __u64 attr, __u64 val)
{
    return request(fd, SDXI_SET_DEV_ATTR,
                   &ARGS(dev_attr, .attr = attr, .val = val));
}

TEST_F(requests, set_attr)
{
    const __u64 limits[][2] = {
        {SDXI_DEV_ATTR_GRP_ID, UINT32_MAX},
        {SDXI_DEV_ATTR_MAX_BUFFER,
         SDXI_GET(SDXI_CAP1_MAX_BUFFER, self->info.cap1)},
        {SDXI_DEV_ATTR_MAX_AKEY_SZ,
         SDXI_GET(SDXI_CAP1_MAX_AKEY_SZ, self->info.cap1)},
        {SDXI_DEV_ATTR_MAX_CXT, SDXI_GET(SDXI_CAP1_MAX_CXT, self->info.cap1)},
    };
    int fd = self->c.dev;

    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        __u64 attr = limits[i][0], limit = limits[i][1],
              old = get_attr(fd, attr);
        struct sdxi_dev_attr_args args =
            ARGS(dev_attr, .attr = attr, .val = limit - 1);

        EXPECT_EQ(0, request(fd, SDXI_SET_DEV_ATTR, &args));
        EXPECT_EQ(limit - 1, args.val);
        EXPECT_EQ(-EINVAL, set_attr(fd, attr, limit + 1));
        EXPECT_EQ(limit - 1, get_attr(fd, attr));
        EXPECT_EQ(0, set_attr(fd, attr, limit));
        EXPECT_EQ(0, set_attr(fd, attr, old));
    }
    EXPECT_EQ(-EBUSY, set_attr(fd, SDXI_DEV_ATTR_MAX_CXT, 0));
    EXPECT_EQ(-EOPNOTSUPP, set_attr(fd, 0, 0));
    EXPECT_EQ(-EOPNOTSUPP, set_attr(fd, SDXI_DEV_ATTR_GSR, SDXI_GSRV_ACTIVE));
    EXPECT_EQ(-EOPNOTSUPP, set_attr(fd, SDXI_DEV_ATTR_MAX_RKEY_SZ, 0));
}

TEST_F(requests, max_buffer_limits_a_new_context)
{
    __u64 old = get_attr(self->c.dev, SDXI_DEV_ATTR_MAX_BUFFER);
    char *buf = map(6 * MIB, MAP_PRIVATE | MAP_POPULATE);
    struct cxt c;

    ASSERT_EQ(0, set_attr(self->c.dev, SDXI_DEV_ATTR_MAX_BUFFER, 0));
    cxt_open(&c);
    EXPECT_EQ(0, cxt_copy(&c, buf, buf + 3 * MIB, 2 * MIB));
    EXPECT_EQ(-EIO, cxt_copy(&c, buf, buf + 3 * MIB, 2 * MIB + 1));
    EXPECT_EQ(0, set_attr(self->c.dev, SDXI_DEV_ATTR_MAX_BUFFER, old));
}

TEST_F(requests, no_discovery_in_version_1_0)
{
    char record[16];
    struct sdxi_admin_disc_args args =
        ARGS(admin_disc, .buf_size = sizeof(record), .buf_uptr = addr(record));

    EXPECT_EQ(-EOPNOTSUPP, request(self->c.dev, SDXI_ADMIN_DISC, &args));
}

TEST_F(requests, no_vendor_extension)
{
    struct sdxi_admin_vendor_args qos = ARGS(admin_vendor);
    int fd = self->c.dev;

    EXPECT_EQ(-EOPNOTSUPP,
              request(fd, SDXI_ADMIN_VENDOR, &ARGS(admin_vendor, .guid = {1})));
    EXPECT_EQ(-EOPNOTSUPP,
              request(fd, SDXI_ADMIN_VENDOR, &ARGS(admin_vendor, .op = 1)));
    /* The GUID is looked at before the buffers. */
    EXPECT_EQ(-EOPNOTSUPP, request(fd, SDXI_ADMIN_VENDOR,
                                   &ARGS(admin_vendor, .in_size = 1)));

    memcpy(qos.guid, &(struct sdxi_guid)SDXI_GUID_AMD_QOS, sizeof(qos.guid));
    EXPECT_EQ(-EOPNOTSUPP, request(fd, SDXI_ADMIN_VENDOR, &qos));
    EXPECT_REASON(fd, "SDXI 1.1");
}

TEST_HARNESS_MAIN
