/* SPDX-License-Identifier: MIT */
/* Finding the CRC group, and every argument of its builders, on either
 * function. */
#include <sdxi/qos.h>

#include "common.h"

#define SELF  SDXI_AKEY_SELF
#define BYTES (16 * PAGE)
#define ZLIB  sdxi_crc_zlib()

FIXTURE(crc)
{
    struct sdxi_client *client;
    int type;
    uint8_t *src, *dst;
    uint64_t *results;
};

static bool is_version_1_0(void)
{
    char version[8] = "";
    int fd = open(SYSFS "version", O_RDONLY);
    bool has_read = read(fd, version, sizeof(version) - 1) > 0;

    close(fd);
    return has_read && strcmp(version, "1.0\n") == 0;
}

/*
 * A device of version 1.0 must say that it has no CRC, and then stands aside.
 */
static int open_with_crc(struct sdxi_client **c)
{
    int err = sdxi_client_open(c, NULL, 0, 0);

    if (err || on_software() || !is_version_1_0())
        return err;
    if (FIND_GROUP(*c, SDXI_GUID_CRC) != -EOPNOTSUPP ||
        !has_reason(*c, "the function lacks"))
        return -EPROTO;
    printf(
        "# the device is of version 1.0, so the software function runs this\n");
    return sdxi_client_close(*c)
               ?: sdxi_client_open(c, NULL, 0, SDXI_CLIENT_SOFTWARE);
}

FIXTURE_SETUP(crc)
{
    ASSERT_EQ(0, open_with_crc(&self->client));
    self->type = FIND_GROUP(self->client, SDXI_GUID_CRC);
    ASSERT_GE(self->type, SDXI_FIRST_DISCOVERED_TYPE);
    self->src = map_filled(BYTES, 1);
    self->dst = map(BYTES, MAP_PRIVATE);
    self->results = map(PAGE, MAP_PRIVATE);
}

FIXTURE_TEARDOWN(crc)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
}

/* This is zlib's CRC-32, by its definition. */
static uint32_t crc32_of(const uint8_t *bytes, size_t len)
{
    uint32_t crc = UINT32_MAX;

    for (size_t i = 0; i < len; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

static struct sdxi_desc crc_only(const struct _test_data_crc *self,
                                 struct sdxi_crc crc, const void *src,
                                 uint64_t len)
{
    struct sdxi_desc d;

    sdxi_prep_crc(&d, self->type, crc, sdxi_addr(self->results), SELF,
                  sdxi_addr(src), len);
    return d;
}

static struct sdxi_desc crc_copy(const struct _test_data_crc *self, void *dst,
                                 const void *src, uint64_t len)
{
    struct sdxi_desc d;

    sdxi_prep_crc_copy(&d, self->type, ZLIB, sdxi_addr(self->results), SELF,
                       sdxi_addr(dst), SELF, sdxi_addr(src), len);
    return d;
}

/* This runs on the device whatever its version. */
TEST(groups_are_found_by_guid)
{
    struct sdxi_client *c;

    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, 0));
    EXPECT_EQ(-EOPNOTSUPP, FIND_GROUP(c, {{0}}));
    EXPECT_EQ(-EOPNOTSUPP, FIND_GROUP(c, SDXI_GUID(0x12345678, 0x9abc, 0xdef0,
                                                   0x1122, 0x334455667788ULL)));
    EXPECT_TRUE(has_reason(c, "the function lacks the operation group "
                              "12345678-9abc-def0-1122-334455667788"));
    EXPECT_GT(0, FIND_GROUP(c, SDXI_GUID_AMD_QOS));
    EXPECT_EQ(SDXI_GRP_DMA, FIND_GROUP(c, SDXI_GUID_DMA));
    EXPECT_EQ(SDXI_GRP_ATOMIC, FIND_GROUP(c, SDXI_GUID_ATOMIC));
    EXPECT_EQ(SDXI_GRP_INTR, FIND_GROUP(c, SDXI_GUID_INTR));
    EXPECT_EQ(NULL, sdxi_client_reason(c));
    EXPECT_EQ(0, sdxi_client_close(c));
}

TEST_F(crc, each_preset_gives_its_check_value_whole_and_continued)
{
    const struct {
        struct sdxi_crc crc;
        uint64_t check;
    } presets[] = {
        {sdxi_crc_t10dif(), 0xd0db},
        {sdxi_crc_32c(), 0xe3069283},
        {sdxi_crc_zlib(), 0xcbf43926},
        {sdxi_crc_nvme(), 0xae8b14860a799888},
    };

    for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
        struct sdxi_crc crc = presets[i].crc;
        struct sdxi_desc d = crc_only(self, crc, "123456789", 9);

        ASSERT_EQ(0, run(self->client, &d, 1));
        EXPECT_EQ(presets[i].check, *self->results);

        d = crc_only(self, crc, "1234", 4);
        ASSERT_EQ(0, run(self->client, &d, 1));
        d = crc_only(self, sdxi_crc_continued(crc, *self->results), "56789", 5);
        ASSERT_EQ(0, run(self->client, &d, 1));
        EXPECT_EQ(presets[i].check, *self->results);
    }
}

TEST_F(crc, copies_at_any_alignment)
{
    static const size_t lens[] = {1, PAGE - 1, PAGE, 9 * PAGE + 5};

    for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
        uint8_t *src = self->src + 7 * i, *dst = self->dst + 333 * i;
        struct sdxi_desc d = crc_copy(self, dst, src, lens[i]);

        ASSERT_EQ(0, run(self->client, &d, 1));
        EXPECT_EQ(crc32_of(src, lens[i]), *self->results);
        EXPECT_EQ(0, memcmp(dst, src, lens[i]));
        EXPECT_EQ(0, dst[lens[i]]);
    }
}

TEST_F(crc, has_a_result_for_each_block)
{
    const uint32_t *results = (uint32_t *)self->results;

    for (size_t block = PAGE; block >= 512; block /= 8) {
        struct sdxi_desc d = crc_copy(self, self->dst, self->src, BYTES);

        sdxi_desc_set_crc_blocks(&d, block);
        ASSERT_EQ(0, run(self->client, &d, 1));
        for (size_t i = 0; i < BYTES / block; i++)
            EXPECT_EQ(crc32_of(self->src + i * block, block), results[i]);
        EXPECT_EQ(0, results[BYTES / block]);
        EXPECT_TRUE(is_filled(self->dst, BYTES, 1));
    }
}

TEST_F(crc, a_result_may_replace_its_own_seed)
{
    struct sdxi_desc d[BYTES / PAGE];

    for (size_t i = 0; i < ARRAY_SIZE(d); i++) {
        d[i] = crc_only(self, sdxi_crc_continued(ZLIB, 0), self->src + i * PAGE,
                        PAGE);
        sdxi_desc_set_crc_seed_addr(&d[i], sdxi_addr(self->results));
        sdxi_desc_set_flags(&d[i], SDXI_DSC_FE);
    }
    ASSERT_EQ(0, run(self->client, d, ARRAY_SIZE(d)));
    EXPECT_EQ(crc32_of(self->src, BYTES), *self->results);
}

TEST_F(crc, a_seed_may_lie_in_the_source)
{
    struct sdxi_desc d =
        crc_only(self, sdxi_crc_continued(ZLIB, 0), self->dst, PAGE);

    sdxi_desc_set_crc_seed_addr(&d, sdxi_addr(self->dst));
    ASSERT_EQ(0, run(self->client, &d, 1));
    EXPECT_EQ(crc32_of(self->dst, PAGE), *self->results);
}

TEST_F(crc, a_bad_pointer_kills_only_the_context)
{
    struct sdxi_desc d = crc_only(self, ZLIB, self->src, BYTES);

    ASSERT_EQ(0, mprotect(self->src + 9 * PAGE, PAGE, PROT_NONE));
    EXPECT_EQ(-EIO, run(self->client, &d, 1));
    EXPECT_EQ(0, *self->results);
}

TEST_F(crc, keeps_its_type_over_a_switch)
{
    struct sdxi_desc d = crc_only(self, ZLIB, self->src, BYTES);
    struct sdxi_job job;

    ASSERT_EQ(0, sdxi_client_submit(self->client, &d, 1, &job, 0));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    ASSERT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_EQ(crc32_of(self->src, BYTES), *self->results);

    *self->results = 0;
    EXPECT_EQ(self->type, FIND_GROUP(self->client, SDXI_GUID_CRC));
    ASSERT_EQ(0, run(self->client, &d, 1));
    EXPECT_EQ(crc32_of(self->src, BYTES), *self->results);
}

/* The change is made to d, which starts as a good CRC that copies two pages. */
#define REFUSED(why, change)                                                 \
    do {                                                                     \
        struct sdxi_desc d = crc_copy(self, self->dst, self->src, 2 * PAGE); \
                                                                             \
        (change);                                                            \
        EXPECT_EQ(-EINVAL, run(self->client, &d, 1));                        \
        EXPECT_TRUE(has_reason(self->client, why));                          \
    } while (0)

TEST_F(crc, refuses_a_bad_type)
{
    REFUSED("the type is -EOPNOTSUPP, the error of a failed",
            sdxi_prep_crc(&d, -EOPNOTSUPP, ZLIB, 0, SELF, PAGE, 1));
    REFUSED("group is 1, and must be from 6",
            sdxi_prep_discovered(&d, SDXI_GRP_DMA, 3));
    REFUSED("group is 2048", sdxi_prep_discovered(&d, 2048, 0));
    REFUSED("of type 2047 is granted", sdxi_prep_discovered(&d, 2047, 0));
    REFUSED("the subtype is 256", sdxi_prep_discovered(&d, self->type, 256));
    REFUSED("no operation of subtype 4",
            sdxi_prep_discovered(&d, self->type, 4));
}

TEST_F(crc, refuses_what_a_builder_cannot_encode)
{
    uint64_t results = sdxi_addr(self->results);

    REFUSED("the length is 0", d = crc_only(self, ZLIB, self->src, 0));
    REFUSED("the length is 4294967297",
            d = crc_only(self, ZLIB, self->src, (1ULL << 32) + 1));
    REFUSED("crcsel is 4",
            sdxi_desc_set_crc(&d, (struct sdxi_crc){.crcsel = 4}));
    REFUSED("reflect is 5",
            sdxi_desc_set_crc(&d, (struct sdxi_crc){.reflect = 5}));
    REFUSED("invert is 6",
            sdxi_desc_set_crc(&d, (struct sdxi_crc){.invert = 6}));
    REFUSED("the seed is 0x10000",
            sdxi_desc_set_crc(&d, (struct sdxi_crc){.seed = 0x10000}));
    REFUSED("the CRC's size", sdxi_prep_crc(&d, self->type, sdxi_crc_nvme(),
                                            results + 4, SELF, PAGE, 1));
    REFUSED("the CRC's size", sdxi_desc_set_crc_seed_addr(&d, results + 10));
    REFUSED("a block is 1024", sdxi_desc_set_crc_blocks(&d, 1024));
    REFUSED("the length is 513, and must be a multiple",
            (d = crc_only(self, ZLIB, self->src, 513),
             sdxi_desc_set_crc_blocks(&d, 512)));
    REFUSED("DISC is 2048", sdxi_prep_disc(&d, results, 0, 2048));
    REFUSED("for a record", sdxi_prep_disc(&d, results + 1, 0, 0));
    REFUSED("QoS pool is 4096",
            sdxi_prep_qos(&d, self->type, SDXI_QOS_POOLUPD, 4096, 0, 0));
}

TEST_F(crc, refuses_a_descriptor_that_was_changed_by_hand)
{
    REFUSED("crcsel is 6", d.control |= SDXI_PUT(SDXI_CRC_CRCSEL, 4));
    REFUSED("meta_src", d.control |= SDXI_CRC_META_DST);
    REFUSED("the seed is 0x1ffffffff", d.seed |= 1ULL << 32);
    REFUSED("the CRC's size", d.result_ptr += 2);
    REFUSED("the CRC's size", d.control |= SDXI_CRC_SEED_LOC);
    REFUSED("blksz is 5", (sdxi_desc_set_crc_blocks(&d, 512), d.control |= 5));
    REFUSED("the length is 8193",
            (sdxi_desc_set_crc_blocks(&d, 512), d.param++));
    REFUSED("AKey 7", d.akey0 = 7);
    REFUSED("AKey 7", d.akey1 = 7);
}

TEST_F(crc, refuses_overlap)
{
    uint64_t results = sdxi_addr(self->results);

    REFUSED("overlaps the source", d.addr1 = d.addr0 + 2 * PAGE - 1);
    REFUSED("overlaps the source", d.result_ptr = d.addr0);
    REFUSED("overlaps the destination",
            sdxi_desc_set_crc_seed_addr(&d, d.addr1));
    REFUSED("the result (64 bytes",
            (sdxi_desc_set_crc_blocks(&d, 512), d.result_ptr = d.addr1 - 60));
    REFUSED("overlaps the result",
            (sdxi_desc_set_crc_blocks(&d, PAGE),
             sdxi_desc_set_crc_seed_addr(&d, results + 4)));
    REFUSED("wraps",
            (sdxi_desc_set_crc_blocks(&d, PAGE), d.result_ptr = -4ULL));
    EXPECT_TRUE(is_zero(self->dst, BYTES));
    EXPECT_TRUE(works(self->client));
}

TEST_HARNESS_MAIN
