/* SPDX-License-Identifier: MIT */
/*
 * The operation groups of a device, and what a switch makes of them. The device
 * is that of mock-driver.h, so all work stays queued until the switch.
 */
#include "../common/test-plugin.h"
#include "common.h"
#include "mock-driver.h"

#define SELF SDXI_AKEY_SELF

/* The software function would give its own groups the types 6 and 8. */
enum {
    OTHER_TYPE = 6,
    QOS_TYPE = 7,
    CRC_TYPE = 8,
    PLUGIN_TYPE = 31
};

#define OTHER_GUID "01020304-0506-0708-090a-0b0c0d0e0f10"

static const struct sdxi_guid other_guid =
    SDXI_GUID(0x01020304, 0x0506, 0x0708, 0x090a, 0x0b0c0d0e0f10ULL);
static const struct sdxi_guid plugin_guid = TEST_PLUGIN_GUID;

FIXTURE(device)
{
    struct sdxi_client *client;
    uint64_t fds;
};

FIXTURE_SETUP(device)
{
    uint32_t groups = SDXI_OPB_ATOMIC | SDXI_OPB_INTR | SDXI_BIT(OTHER_TYPE) |
                      SDXI_BIT(CRC_TYPE) | SDXI_BIT(PLUGIN_TYPE);

    mock_function = (struct mock_function){
        .minor_version = 1,
        .offered = groups | SDXI_BIT(QOS_TYPE),
        .granted = groups,
        .guids = {[OTHER_TYPE] = other_guid,
                  [QOS_TYPE] = SDXI_GUID_AMD_QOS,
                  [CRC_TYPE] = SDXI_GUID_CRC,
                  [PLUGIN_TYPE] = plugin_guid},
    };
    ASSERT_EQ(0, unsetenv("SDXI_SOFTWARE"));
    self->fds = open_fds();
}

FIXTURE_TEARDOWN(device)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
    EXPECT_TRUE(is_tidy(self->fds));
}

static int open_mock(struct sdxi_client **c)
{
    return sdxi_client_open(c, MOCK_DEVICE, 0, 0);
}

static int submit_hash(struct sdxi_client *c, int type, uint64_t *result,
                       struct sdxi_job *job)
{
    struct sdxi_desc d;

    sdxi_prep_buffers(&d, type, TEST_HASH, sdxi_addr(result), SELF,
                      sdxi_addr("x"), 0, 0, 1);
    return sdxi_client_submit(c, &d, 1, job, 0);
}

static int submit_crc(struct sdxi_client *c, uint32_t *result,
                      struct sdxi_job *job)
{
    struct sdxi_desc d;

    sdxi_prep_crc(&d, CRC_TYPE, sdxi_crc_zlib(), sdxi_addr(result), SELF,
                  sdxi_addr("123456789"), 9);
    return sdxi_client_submit(c, &d, 1, job, 0);
}

TEST_F(device, has_types_of_its_own)
{
    ASSERT_EQ(0, open_mock(&self->client));
    EXPECT_EQ(CRC_TYPE, FIND_GROUP(self->client, SDXI_GUID_CRC));
    EXPECT_EQ(OTHER_TYPE, sdxi_client_find_group(self->client, &other_guid));
    EXPECT_EQ(PLUGIN_TYPE, sdxi_client_find_group(self->client, &plugin_guid));
    EXPECT_EQ(NULL, sdxi_client_reason(self->client));
}

TEST_F(device, of_version_1_0_has_only_fixed_groups)
{
    mock_function.minor_version = 0;
    mock_function.offered = mock_function.granted = SDXI_OPB_MIN_ATOMIC;
    ASSERT_EQ(0, open_mock(&self->client));

    for (int switched = 0; switched < 2; switched++) {
        EXPECT_EQ(SDXI_GRP_DMA, FIND_GROUP(self->client, SDXI_GUID_DMA));
        EXPECT_EQ(SDXI_GRP_ATOMIC, FIND_GROUP(self->client, SDXI_GUID_ATOMIC));
        EXPECT_EQ(-EOPNOTSUPP, FIND_GROUP(self->client, SDXI_GUID_INTR));
        EXPECT_EQ(-EOPNOTSUPP, FIND_GROUP(self->client, SDXI_GUID_CRC));
        EXPECT_TRUE(has_reason(self->client, "the function lacks"));
        EXPECT_EQ(switched ? -EALREADY : 0, sdxi_client_switch(self->client));
    }
}

TEST_F(device, keeps_its_minimal_atomics_over_a_switch)
{
    uint64_t counter = 0;
    struct sdxi_desc d;

    mock_function.offered = mock_function.granted = SDXI_OPB_MIN_ATOMIC;
    ASSERT_EQ(0, open_mock(&self->client));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, sdxi_addr(&counter), 7, 0, 0);
    EXPECT_EQ(0, run(self->client, &d, 1));
    EXPECT_EQ(7, counter);
}

TEST_F(device, says_why_a_group_is_not_granted)
{
    uint32_t crc;

    mock_function.granted = 0;
    ASSERT_EQ(0, open_mock(&self->client));
    EXPECT_EQ(-EPERM, sdxi_client_find_group(self->client, &other_guid));
    EXPECT_TRUE(has_reason(
        self->client,
        "is not granted to this context: an administrator "
        "can allow it for new clients with sdxictl allow " OTHER_GUID));
    EXPECT_EQ(-EPERM, FIND_GROUP(self->client, SDXI_GUID_ATOMIC));
    EXPECT_TRUE(has_reason(self->client, "AtomicOps"));
    EXPECT_EQ(-EPERM, FIND_GROUP(self->client, SDXI_GUID_AMD_QOS));
    EXPECT_TRUE(has_reason(self->client, "only the admin context"));

    EXPECT_EQ(-EINVAL, submit_hash(self->client, OTHER_TYPE, NULL, NULL));
    EXPECT_TRUE(has_reason(self->client, "of type 6 is granted"));
    EXPECT_EQ(-EINVAL, submit_crc(self->client, &crc, NULL));
}

TEST_F(device, opens_although_discovery_fails)
{
    mock_function.discovery_errno = ETIMEDOUT;
    ASSERT_EQ(0, open_mock(&self->client));
    EXPECT_EQ(SDXI_GRP_INTR, FIND_GROUP(self->client, SDXI_GUID_INTR));
    EXPECT_EQ(-ETIMEDOUT, FIND_GROUP(self->client, SDXI_GUID_CRC));
    EXPECT_TRUE(has_reason(self->client, "discovery failed"));
}

TEST_F(device, limits_the_length_of_a_crc)
{
    struct sdxi_desc d;

    ASSERT_EQ(0, open_mock(&self->client));
    sdxi_prep_crc(&d, CRC_TYPE, sdxi_crc_zlib(), 0, SELF, PAGE,
                  MOCK_MAX_BUFFER + 1);
    EXPECT_EQ(-EINVAL, sdxi_client_submit(self->client, &d, 1, NULL, 0));
    EXPECT_TRUE(has_reason(self->client, "it reads 2097153 bytes"));
}

/* As a copy, this would be refused, and AddressSanitizer would report it. */
TEST_F(device, is_left_to_judge_the_body_of_an_unknown_group)
{
    char byte = 0;
    struct sdxi_desc d;

    ASSERT_EQ(0, open_mock(&self->client));
    sdxi_prep_buffers(&d, OTHER_TYPE, 255, sdxi_addr(&byte), SELF,
                      sdxi_addr(&byte), 0xffff, sdxi_addr(&byte), 100);
    EXPECT_EQ(0, sdxi_client_submit(self->client, &d, 1, NULL, 0));
    sdxi_desc_set_flags(&d, SDXI_DSC_CH);
    EXPECT_EQ(-EINVAL, sdxi_client_submit(self->client, &d, 1, NULL, 0));
}

TEST_F(device, keeps_its_types_over_a_switch)
{
    struct sdxi_job jobs[2];
    uint64_t hash = 0;
    uint32_t crc = 0;

    ASSERT_EQ(0, use_plugin("plugin"));
    ASSERT_EQ(0, open_mock(&self->client));
    ASSERT_EQ(0, submit_crc(self->client, &crc, &jobs[0]));
    ASSERT_EQ(0, submit_hash(self->client, PLUGIN_TYPE, &hash, &jobs[1]));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[0], MAX_WAIT_MS));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[1], MAX_WAIT_MS));
    EXPECT_EQ(0xcbf43926, crc);
    EXPECT_EQ(test_plugin_mix(0, 'x'), hash);
    EXPECT_EQ(CRC_TYPE, FIND_GROUP(self->client, SDXI_GUID_CRC));
    EXPECT_EQ(PLUGIN_TYPE, sdxi_client_find_group(self->client, &plugin_guid));
}

TEST_F(device, loses_an_unused_group_in_a_switch)
{
    uint64_t hash;

    ASSERT_EQ(0, open_mock(&self->client));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(-EOPNOTSUPP, sdxi_client_find_group(self->client, &other_guid));
    EXPECT_EQ(-EINVAL, submit_hash(self->client, OTHER_TYPE, &hash, NULL));
    EXPECT_EQ(SDXI_OPB_ATOMIC | SDXI_OPB_INTR | SDXI_BIT(CRC_TYPE),
              sdxi_client_query(self->client, SDXI_QUERY_GROUPS));
    EXPECT_TRUE(works(self->client));
}

TEST_F(device, gains_no_group_in_a_switch)
{
    mock_function.granted = SDXI_OPB_ATOMIC;
    ASSERT_EQ(0, use_plugin("plugin"));
    ASSERT_EQ(0, open_mock(&self->client));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(SDXI_OPB_ATOMIC,
              sdxi_client_query(self->client, SDXI_QUERY_GROUPS));
}

TEST_F(device, does_not_switch_away_from_a_group_in_use)
{
    uint64_t hash;

    ASSERT_EQ(0, open_mock(&self->client));
    ASSERT_EQ(0, submit_hash(self->client, OTHER_TYPE, &hash, NULL));
    EXPECT_EQ(-EOPNOTSUPP, sdxi_client_switch(self->client));
    EXPECT_TRUE(has_reason(self->client, OTHER_GUID));

    /* Neither a plug-in of another group nor a bad file stands in for it. */
    ASSERT_EQ(0, use_plugin("plugin"));
    EXPECT_EQ(-EOPNOTSUPP, sdxi_client_switch(self->client));
    ASSERT_EQ(0, use_plugin("absent"));
    EXPECT_EQ(-EINVAL, sdxi_client_switch(self->client));
    EXPECT_TRUE(has_reason(self->client, "SDXI_PLUGIN: cannot load"));

    EXPECT_EQ(0, sdxi_client_query(self->client, SDXI_QUERY_SOFTWARE));
    EXPECT_EQ(0, submit_hash(self->client, OTHER_TYPE, &hash, NULL));
}

TEST_HARNESS_MAIN
