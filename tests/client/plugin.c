/* SPDX-License-Identifier: MIT */
/* The software function with the plug-in of tests/common/test-plugin.h. */
#include "../common/test-plugin.h"
#include "common.h"

#define SELF  SDXI_AKEY_SELF
#define BYTES (3 * PAGE + 77)

FIXTURE(plugin)
{
    struct sdxi_client *client;
    int type;
    uint8_t *a, *b;
    uint64_t result;
};

FIXTURE_SETUP(plugin)
{
    ASSERT_EQ(0, use_plugin("plugin"));
    ASSERT_EQ(0,
              sdxi_client_open(&self->client, NULL, 0, SDXI_CLIENT_SOFTWARE));
    self->type = FIND_GROUP(self->client, TEST_PLUGIN_GUID);
    ASSERT_GE(self->type, SDXI_FIRST_DISCOVERED_TYPE);
    self->a = (uint8_t *)map_filled(4 * PAGE, 1) + 1;
    self->b = (uint8_t *)map_filled(4 * PAGE, 2) + 99;
}

FIXTURE_TEARDOWN(plugin)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
}

static int run_op(struct _test_data_plugin *self, unsigned int subtype,
                  void *result, void *first, void *second)
{
    struct sdxi_desc d;

    sdxi_prep_buffers(&d, self->type, subtype, sdxi_addr(result), SELF,
                      sdxi_addr(first), second ? SELF : 0, sdxi_addr(second),
                      BYTES);
    return run(self->client, &d, 1);
}

static uint64_t hash_of(const uint8_t *first, const uint8_t *second, size_t len)
{
    uint64_t state = 0;

    for (size_t i = 0; i < len; i++) {
        state = test_plugin_mix(state, first ? first[i] : 0);
        if (second)
            state = test_plugin_mix(state, second[i]);
    }
    return state;
}

TEST_F(plugin, runs_each_shape)
{
    uint8_t *a = self->a, *b = self->b;

    EXPECT_EQ(0, run_op(self, TEST_HASH, &self->result, a, NULL));
    EXPECT_EQ(hash_of(a, NULL, BYTES), self->result);
    EXPECT_EQ(0, run_op(self, TEST_HASH_BOTH, &self->result, a, b));
    EXPECT_EQ(hash_of(a, b, BYTES), self->result);
    EXPECT_EQ(0, run_op(self, TEST_SCRAMBLE, &self->result, a, b));
    EXPECT_EQ(hash_of(a, NULL, BYTES) >> 56, b[BYTES - 1]);
    EXPECT_EQ(0, run_op(self, TEST_NOISE, &self->result, a, NULL));
    EXPECT_EQ(hash_of(NULL, NULL, BYTES) >> 56, a[BYTES - 1]);
}

TEST_F(plugin, only_sources_may_overlap)
{
    uint8_t *a = self->a;

    EXPECT_EQ(0, run_op(self, TEST_HASH_BOTH, &self->result, a, a + 1));
    EXPECT_EQ(-EINVAL, run_op(self, TEST_SCRAMBLE, &self->result, a, a));
    EXPECT_TRUE(has_reason(self->client, "overlaps the source"));
    EXPECT_EQ(-EINVAL, run_op(self, TEST_NOISE, a + BYTES - 1, a, NULL));
    EXPECT_TRUE(has_reason(self->client, "the result (8 bytes"));
}

TEST_F(plugin, descriptors_are_checked_by_its_table)
{
    EXPECT_EQ(-EINVAL, run_op(self, TEST_GAP, &self->result, self->a, NULL));
    EXPECT_TRUE(
        has_reason(self->client, "tester has no operation of subtype 3"));
    EXPECT_EQ(-EINVAL, run_op(self, TEST_SCRAMBLE + 1, NULL, self->a, NULL));
    EXPECT_TRUE(has_reason(self->client, "subtype 5"));
    EXPECT_EQ(-EINVAL, run_op(self, TEST_HASH_BOTH, NULL, self->a, NULL));
    EXPECT_TRUE(has_reason(self->client, "an AKey is 0"));
}

TEST_F(plugin, may_fail_a_descriptor)
{
    struct sdxi_desc d;

    sdxi_prep_buffers(&d, self->type, TEST_HASH, sdxi_addr(&self->result), SELF,
                      sdxi_addr(self->a), 0, 0, 1);
    d.control = sdxi_to_le(64, TEST_PLUGIN_REFUSE);
    EXPECT_EQ(-EIO, run(self->client, &d, 1));
    EXPECT_TRUE(has_reason(self->client, "control says so"));
}

TEST_F(plugin, stays_over_a_switch)
{
    ASSERT_EQ(0, unsetenv("SDXI_PLUGIN"));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(0, run_op(self, TEST_HASH, &self->result, self->a, NULL));
    EXPECT_EQ(hash_of(self->a, NULL, BYTES), self->result);
}

TEST_F(plugin, the_worst_case_shuffles_the_types)
{
    int crc_type = FIND_GROUP(self->client, SDXI_GUID_CRC);
    int usual_type = self->type;

    EXPECT_EQ(0, sdxi_client_close(self->client));
    ASSERT_EQ(0, setenv("SDXI_WORST_CASE", "42", 1));
    ASSERT_EQ(0,
              sdxi_client_open(&self->client, NULL, 0, SDXI_CLIENT_SOFTWARE));
    EXPECT_NE(crc_type, FIND_GROUP(self->client, SDXI_GUID_CRC));
    EXPECT_EQ(-EINVAL, run_op(self, TEST_HASH, &self->result, self->a, NULL));
    self->type = FIND_GROUP(self->client, TEST_PLUGIN_GUID);
    EXPECT_NE(usual_type, self->type);
    EXPECT_EQ(0, run_op(self, TEST_HASH, &self->result, self->a, NULL));
}

TEST(a_bad_plugin_is_refused)
{
    struct sdxi_client *c;

    ASSERT_EQ(0, use_plugin("absent"));
    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
    EXPECT_TRUE(has_reason(c, "absent.so: cannot open"));
    ASSERT_EQ(0, use_plugin("plugin-of-other-abi"));
    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
    EXPECT_TRUE(has_reason(c, "version 0 of the plug-in interface"));

    ASSERT_EQ(0, setenv("SDXI_PLUGIN", "", 1));
    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
    EXPECT_EQ(-EOPNOTSUPP, FIND_GROUP(c, TEST_PLUGIN_GUID));
    EXPECT_EQ(0, sdxi_client_close(c));
}

TEST_HARNESS_MAIN
