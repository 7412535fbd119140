// SPDX-License-Identifier: MIT
/*
 * Discovery, and which groups a context gets. sdxi0 must be of SDXI 1.1, with
 * CRC, QoS and the plug-in of examples/plugin/, which nobody has allowed.
 */
#include <sdxi/crc.h>

#include "harness.h"

#define RECORDS     (SDXI_DISC_MAX_INDEX + 1)
#define PLUGIN_TEXT "8f2b6c1e-52d4-4c7a-b0e9-3a1d7f64c985"
#define PLUGIN_GUID \
    SDXI_GUID(0x8f2b6c1e, 0x52d4, 0x4c7a, 0xb0e9, 0x3a1d7f64c985ULL)
#define ALLOW SYSFS "allow_op_group"
#define DENY  SYSFS "deny_op_group"

#define TYPE_OF(...) type_of(self->records, (struct sdxi_guid)__VA_ARGS__)

FIXTURE(discovery)
{
    struct cxt c;
    struct sdxi_guid *records;
};

static int discover(int fd, __u16 first, __u16 last, void *buf, __u32 *size)
{
    struct sdxi_admin_disc_args args =
        ARGS(admin_disc, .index = {first, last}, .buf_size = *size,
             .buf_uptr = addr(buf));
    int err = request(fd, SDXI_ADMIN_DISC, &args);

    *size = args.buf_size;
    return err;
}

static int type_of(const struct sdxi_guid *records, struct sdxi_guid guid)
{
    for (int type = 1; type < RECORDS; type++)
        if (sdxi_guid_equal(&records[type], &guid))
            return type;
    return 0;
}

static int compare(struct cxt *c, int type)
{
    char *page = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_buffers(&d, type, 0, addr(page), SDXI_AKEY_SELF, addr(page + 64),
                      SDXI_AKEY_SELF, addr(page + 128), 64);
    return cxt_run(c, &d);
}

FIXTURE_SETUP(discovery)
{
    __u32 size = RECORDS * sizeof(*self->records);

    cxt_prepare(&self->c, SDXI_MIN_RING_ENTRIES);
    self->records = map_filled(size, 1);
    ASSERT_EQ(0, discover(self->c.dev, 0, RECORDS - 1, self->records, &size));
}

FIXTURE_TEARDOWN(discovery)
{
    cxt_close(&self->c);
}

TEST_F(discovery, records)
{
    unsigned int highest = sdxi_disc_highest(self->records);
    struct sdxi_guid some[3];
    __u32 size = sizeof(some);

    EXPECT_EQ(SDXI_GRP_DMA, TYPE_OF(SDXI_GUID_DMA));
    EXPECT_EQ(SDXI_GRP_INTR, TYPE_OF(SDXI_GUID_INTR));
    EXPECT_FALSE(is_zero(self->records + highest, sizeof(*some)));
    EXPECT_TRUE(is_zero(self->records + highest + 1,
                        (RECORDS - highest - 1) * sizeof(*some)));

    /* No more is written than was asked for, and anybody may ask. */
    drop_privileges();
    fill(some, sizeof(some), 2);
    ASSERT_EQ(0, discover(self->c.dev, highest, highest + 1, some, &size));
    EXPECT_EQ(2 * sizeof(*some), size);
    EXPECT_EQ(0, memcmp(some, self->records + highest, size));
    EXPECT_FALSE(is_zero(&some[2], sizeof(*some)));
    ASSERT_EQ(0, discover(self->c.dev, 100, 100, some, &size));
    EXPECT_TRUE(is_zero(some, sizeof(*some)));
}

TEST_F(discovery, bad_requests)
{
    void *buf = self->records;
    int fd = self->c.dev;
    __u32 size = 47;

    EXPECT_EQ(-EINVAL, discover(fd, 2, 1, buf, &size));
    EXPECT_EQ(-EINVAL, discover(fd, 0, RECORDS, buf, &size));
    EXPECT_EQ(-EINVAL, discover(fd, 0, 0, NULL, &size));
    EXPECT_EQ(-ENOSPC, discover(fd, 1, 3, buf, &size));
    EXPECT_EQ(48, size);
    EXPECT_EQ(-EFAULT, discover(fd, 1, 3, (void *)8, &size));
    EXPECT_EQ(-EFAULT, discover(fd, 101, 103, (void *)8, &size));
}

TEST_F(discovery, a_default_context_has_crc)
{
    int crc = TYPE_OF(SDXI_GUID_CRC);
    static const char text[] = "123456789";
    struct sdxi_desc d;
    __u32 result = 0;

    ASSERT_EQ(0, cxt_create(&self->c));
    EXPECT_EQ(SDXI_BIT(crc), self->c.args.opb_000_enb & SDXI_BITS(31, 6));
    sdxi_prep_crc(&d, crc, sdxi_crc_32c(), addr(&result), SDXI_AKEY_SELF,
                  addr(text), strlen(text));
    ASSERT_EQ(0, cxt_run(&self->c, &d));
    EXPECT_EQ(0xe3069283, result);
}

TEST_F(discovery, other_groups_are_refused)
{
    int unused = SDXI_FIRST_DISCOVERED_TYPE;
    struct cxt *c = &self->c;

    c->args.opb_000_enb = SDXI_BIT(TYPE_OF(SDXI_GUID_AMD_QOS));
    EXPECT_EQ(-EPERM, cxt_create(c));
    c->args.opb_000_enb = SDXI_BIT(TYPE_OF(PLUGIN_GUID));
    EXPECT_EQ(-EOPNOTSUPP, cxt_create(c));
    EXPECT_REASON(c->dev, "sdxictl allow " PLUGIN_TEXT);
    while (!is_zero(&self->records[unused], sizeof(*self->records)))
        unused++;
    c->args.opb_000_enb = SDXI_BIT(unused);
    EXPECT_EQ(-EINVAL, cxt_create(c));
}

TEST_F(discovery, allow_and_deny)
{
    int type = TYPE_OF(PLUGIN_GUID);
    struct cxt *before = &self->c, after;

    ASSERT_EQ(0, cxt_create(before));
    ASSERT_EQ(0, write_text(ALLOW, PLUGIN_TEXT "\n"));
    cxt_open(&after);
    EXPECT_TRUE(after.args.opb_000_enb & SDXI_BIT(type));
    EXPECT_EQ(0, compare(&after, type));
    EXPECT_EQ(-EIO, compare(before, type));

    /* A running context loses the group, and nothing else. */
    ASSERT_EQ(0, write_text(DENY, PLUGIN_TEXT));
    EXPECT_TRUE(cxt_works(&after));
    EXPECT_EQ(-EIO, compare(&after, type));
    cxt_close(&after);
    cxt_open(&after);
    EXPECT_FALSE(after.args.opb_000_enb & SDXI_BIT(type));
}

TEST_F(discovery, deny_reaches_every_context)
{
    int type = TYPE_OF(PLUGIN_GUID);
    struct cxt cxts[4];

    ASSERT_EQ(0, write_text(ALLOW, PLUGIN_TEXT));
    for (size_t i = 0; i < ARRAY_SIZE(cxts); i++) {
        cxt_open(&cxts[i]);
        ASSERT_EQ(0, compare(&cxts[i], type));
    }
    ASSERT_EQ(0, write_text(DENY, PLUGIN_TEXT));
    for (size_t i = 0; i < ARRAY_SIZE(cxts); i++)
        EXPECT_EQ(-EIO, compare(&cxts[i], type));
}

TEST_F(discovery, what_cannot_be_allowed)
{
    EXPECT_EQ(-EOPNOTSUPP,
              write_text(ALLOW, "f5b7610b-0dc6-4c03-ab79-65f1f4efcf4c"));
    EXPECT_EQ(-ENOENT,
              write_text(ALLOW, "00000000-0000-0000-0000-000000000000"));
    EXPECT_EQ(-EINVAL, write_text(ALLOW, "8f2b6c1e"));
    EXPECT_EQ(-EINVAL, write_text(ALLOW, PLUGIN_TEXT "0"));
    drop_privileges();
    EXPECT_EQ(-EACCES, write_text(ALLOW, PLUGIN_TEXT));
}

TEST_HARNESS_MAIN
