// SPDX-License-Identifier: MIT
/*
 * SDXI_ADMIN_VENDOR for AMD's QoS group. sdxi0 must have that group with no
 * pool or limit set, and room for two VFs, which are disabled.
 */
#include <sys/wait.h>

#include <sdxi/qos.h>

#include "harness.h"

#define NUMVFS SYSFS "device/sriov_numvfs"
#define CXT    SDXI_QOS_FLAG_CXT
#define VF     SDXI_QOS_FLAG_VF

#define SEND(op, name, ...)                          \
    ask(self->c.dev, SDXI_QOS_OP_##op,               \
        &(struct sdxi_qos_##name##_in){__VA_ARGS__}, \
        sizeof(struct sdxi_qos_##name##_in), NULL, &(__u32){0})
#define LIMIT(maxbw) SEND(DEVUPD, devupd, maxbw)
#define POOL(what, pool, maxbw, minbw) \
    SEND(POOLUPD, poolupd, pool, SDXI_QOS_##what, 0, maxbw, minbw)
#define JOIN(pool, ...) SEND(FNUPD, fnupd, .pool_num = pool, __VA_ARGS__)
#define QUERY(what, ...)                                                       \
    query(                                                                     \
        self->c.dev,                                                           \
        (struct sdxi_qos_tel_in){.query = SDXI_QOS_QUERY_##what, __VA_ARGS__}, \
        self->report, &self->size)
#define POOL_OF(...) \
    (QUERY(ASSIGNMENT, __VA_ARGS__) ?: self->report->assignment.pool_num)

FIXTURE(qos)
{
    struct cxt c; /* Any failure of the admin context would kill this one. */
    struct sdxi_qos_cap cap;
    struct sdxi_qos_report *report;
    __u32 size;
};

static struct sdxi_admin_vendor_args qos_args(__u32 op)
{
    struct sdxi_admin_vendor_args args = ARGS(admin_vendor, .op = op);

    memcpy(args.guid, &(struct sdxi_guid)SDXI_GUID_AMD_QOS, sizeof(args.guid));
    return args;
}

static int ask(int fd, __u32 op, const void *in, __u32 in_size, void *out,
               __u32 *out_size)
{
    struct sdxi_admin_vendor_args args = qos_args(op);
    int err;

    args.in_uptr = addr(in);
    args.in_size = in_size;
    args.out_uptr = addr(out);
    args.out_size = *out_size;
    err = request(fd, SDXI_ADMIN_VENDOR, &args);
    *out_size = args.out_size;
    return err;
}

static int query(int fd, struct sdxi_qos_tel_in in, void *report, __u32 *size)
{
    *size = PAGE;
    return ask(fd, SDXI_QOS_OP_TEL, &in, sizeof(in), report, size);
}

static __u16 number_of(const struct cxt *c)
{
    return SDXI_GET(SDXI_BITS(39, 24), c->args.doorbell_mmap_base);
}

FIXTURE_SETUP(qos)
{
    cxt_open(&self->c);
    self->report = map(PAGE, MAP_PRIVATE);
    self->size = PAGE;
    ASSERT_EQ(0, ask(self->c.dev, SDXI_QOS_OP_CAP, NULL, 0, self->report,
                     &self->size));
    ASSERT_EQ(sizeof(self->cap), self->size);
    memcpy(&self->cap, self->report, sizeof(self->cap));
    ASSERT_EQ(0, POOL(CREATE, 1, 5000, 1000));
}

FIXTURE_TEARDOWN(qos)
{
    EXPECT_EQ(0, POOL(DESTROY, 1, 0, 0));
    EXPECT_EQ(0, LIMIT(self->cap.max_device_maxbw));
    EXPECT_TRUE(cxt_works(&self->c));
    cxt_close(&self->c);
}

TEST_F(qos, buffers)
{
    struct sdxi_admin_vendor_args slow = qos_args(0);
    __u32 none = 0, some = 47, limit = 5000;
    void *out = self->report, *bad = (void *)8;
    int fd = self->c.dev;

    EXPECT_EQ(0, ask(fd, 0, NULL, 0, NULL, &none));
    EXPECT_EQ(-EINVAL, ask(fd, 0, &limit, 0, NULL, &none));
    EXPECT_EQ(-EINVAL, ask(fd, 0, NULL, 0, NULL, &some));
    EXPECT_EQ(-EOPNOTSUPP, ask(fd, 6, NULL, 0, NULL, &none));
    slow.timeout_ms = SDXI_VENDOR_MAX_TIMEOUT_MS + 1;
    EXPECT_EQ(-EINVAL, request(fd, SDXI_ADMIN_VENDOR, &slow));

    EXPECT_EQ(-EINVAL, ask(fd, SDXI_QOS_OP_DEVUPD, out, 16, NULL, &none));
    EXPECT_EQ(-EINVAL, ask(fd, SDXI_QOS_OP_DEVUPD, NULL, 4, NULL, &none));
    EXPECT_EQ(-EINVAL, ask(fd, SDXI_QOS_OP_DEVUPD, &limit, 4, out, &some));
    EXPECT_EQ(-EFAULT, ask(fd, SDXI_QOS_OP_DEVUPD, bad, 4, NULL, &none));

    EXPECT_EQ(-EINVAL, ask(fd, SDXI_QOS_OP_CAP, &limit, 4, out, &some));
    EXPECT_EQ(-ENOSPC, ask(fd, SDXI_QOS_OP_CAP, NULL, 0, out, &some));
    EXPECT_EQ(48, some);
    EXPECT_EQ(-EFAULT, ask(fd, SDXI_QOS_OP_CAP, NULL, 0, bad, &some));
}

TEST_F(qos, only_for_administrators)
{
    pid_t child = spawn();

    if (!child) {
        self->c.dev = open(DEVICE, O_RDWR);
        drop_privileges();
        EXPECT_EQ(0, ask(self->c.dev, 0, NULL, 0, NULL, &(__u32){0}));
        EXPECT_EQ(-EPERM, LIMIT(5000));
        EXPECT_EQ(-EPERM, QUERY(DEVICE));
        END_CHILD();
    }
    EXPECT_EQ(0, reap(child));
}

TEST_F(qos, broken_rules)
{
    __u16 contexts = get_attr(self->c.dev, SDXI_DEV_ATTR_MAX_CXT) + 1;
    __u16 pools = SDXI_GET(SDXI_QOS_MAX_POOLS, self->cap.pools);

    EXPECT_EQ(-EINVAL, LIMIT(self->cap.max_device_maxbw + 1));
    EXPECT_EQ(-EINVAL, LIMIT(999));
    EXPECT_REASON(self->c.dev, "below the 1000 MB/s");
    ASSERT_EQ(0, LIMIT(1000));

    EXPECT_EQ(-EEXIST, POOL(CREATE, 0, 10, 0));
    EXPECT_EQ(-EEXIST, POOL(CREATE, 1, 10, 0));
    EXPECT_EQ(-EINVAL, POOL(CREATE, pools, 10, 0));
    EXPECT_EQ(-EINVAL, POOL(CREATE, 2, 10, 1));
    EXPECT_EQ(-EINVAL, POOL(UPDATE, 1, 10, 11));
    EXPECT_EQ(-EINVAL, POOL(UPDATE, 1, UINT32_MAX, UINT32_MAX));
    EXPECT_EQ(-ENOENT, POOL(UPDATE, 2, 10, 0));
    EXPECT_EQ(-ENOENT, POOL(DESTROY, 2, 0, 0));
    EXPECT_EQ(-EINVAL, POOL(DESTROY, 0, 0, 0));
    EXPECT_EQ(-EINVAL, SEND(POOLUPD, poolupd, 1, .operation = 3));
    EXPECT_EQ(-EINVAL, SEND(POOLUPD, poolupd, 2, .rsvd0 = 1));

    EXPECT_EQ(-ENOENT, JOIN(2, .flags = 0));
    EXPECT_EQ(-EINVAL, JOIN(1, .flags = 4));
    EXPECT_EQ(-EINVAL, JOIN(1, .rsvd0 = 1));
    EXPECT_EQ(-EINVAL, JOIN(1, .flags = VF));
    EXPECT_EQ(-EINVAL, JOIN(1, .flags = CXT, .cxt_start = 2, .cxt_end = 1));
    EXPECT_EQ(-EINVAL, JOIN(1, CXT, 0, contexts, contexts));

    EXPECT_EQ(-ENOENT, QUERY(POOL, .pool_num = 2));
    EXPECT_EQ(-ENOENT, QUERY(MEMBERS, .pool_num = 2));
    EXPECT_EQ(-ENOENT, QUERY(VARIANCE, .pool_num = 2));
    EXPECT_EQ(-EINVAL, QUERY(VARIANCE + 1));
    EXPECT_EQ(-EINVAL, QUERY(DEVICE, .rsvd0 = {0, 0, 1}));
    EXPECT_EQ(-EINVAL, POOL_OF(.flags = VF));
    EXPECT_EQ(-EINVAL, POOL_OF(.flags = CXT, .cxt_num = contexts));
}

TEST_F(qos, reports)
{
    __u16 pools = SDXI_GET(SDXI_QOS_MAX_POOLS, self->cap.pools);
    __u16 last = get_attr(self->c.dev, SDXI_DEV_ATTR_MAX_CXT);

    ASSERT_EQ(0, LIMIT(8000));
    ASSERT_EQ(0, JOIN(1, CXT, 0, last - 1, UINT16_MAX));
    ASSERT_EQ(0, QUERY(DEVICE, .pool_num = UINT16_MAX));
    EXPECT_EQ(48, self->size);
    EXPECT_EQ(8000, self->report->device.device_maxbw);
    ASSERT_EQ(0, QUERY(POOL, .pool_num = 1));
    EXPECT_EQ(5000, self->report->pool.maxbw);
    EXPECT_EQ(1000, self->report->pool.minbw);
    EXPECT_EQ(2, self->report->pool.contexts);
    ASSERT_EQ(0, QUERY(ACTIVE_POOLS));
    EXPECT_EQ(48 + (pools + 7) / 8, self->size);
    EXPECT_EQ(3, *(__u8 *)(self->report + 1));
    ASSERT_EQ(0, QUERY(MEMBERS, .pool_num = 1));
    EXPECT_EQ(48 + 132, self->size);
    EXPECT_EQ(0, QUERY(VARIANCE, .pool_num = 1));
}

TEST_F(qos, a_pool_ends_with_its_context)
{
    struct cxt other;
    __u16 id;

    ASSERT_EQ(0, write_text(NUMVFS, "2"));
    for (__u16 vf = 0; vf <= VF; vf += VF) {
        cxt_open_on(&other, vf ? DEVICE "v1" : DEVICE);
        id = number_of(&other);
        ASSERT_EQ(0, JOIN(1, CXT | vf, 1, id, id + 1));
        EXPECT_EQ(1, POOL_OF(.flags = CXT | vf, .vf_num = 1, .cxt_num = id));
        EXPECT_TRUE(cxt_works(&other));
        cxt_close(&other);
        EXPECT_EQ(0, POOL_OF(.flags = CXT | vf, .vf_num = 1, .cxt_num = id));
        EXPECT_EQ(1,
                  POOL_OF(.flags = CXT | vf, .vf_num = 1, .cxt_num = id + 1));
    }
    EXPECT_EQ(0, write_text(NUMVFS, "0"));
}

TEST_F(qos, requests_race_with_vfs_that_go)
{
    pid_t child;
    int err;

    ASSERT_EQ(0, write_text(NUMVFS, "2"));
    child = spawn();
    if (!child)
        _exit(write_text(NUMVFS, "0"));
    /* The requests go on until the VFs are gone from the function too. */
    do {
        err = JOIN(1, .flags = VF, .vf_num = 1);
        ASSERT_TRUE(!err || err == -EINVAL);
    } while (!waitpid(child, NULL, WNOHANG));
    EXPECT_EQ(-EINVAL, JOIN(1, .flags = VF, .vf_num = 1));
}

TEST_HARNESS_MAIN
