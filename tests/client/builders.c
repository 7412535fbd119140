/* SPDX-License-Identifier: MIT */
/* Every argument of every builder, and the fill, on either function. */
#include "common.h"

#define SELF  SDXI_AKEY_SELF
#define BYTES (16 * PAGE)
#define GIB   (1ULL << 30)

FIXTURE(builders)
{
    struct sdxi_client *client;
    char *bytes; /* They stay zero unless something is written. */
    uint64_t src, dst;
};

FIXTURE_SETUP(builders)
{
    ASSERT_EQ(0, sdxi_client_open(&self->client, NULL, 0, 0));
    self->bytes = map(BYTES, MAP_PRIVATE);
    self->dst = sdxi_addr(self->bytes + PAGE);
    self->src = sdxi_addr(map_filled(16 * PAGE, 1));
}

FIXTURE_TEARDOWN(builders)
{
    EXPECT_TRUE(works(self->client));
    EXPECT_EQ(NULL, sdxi_client_reason(self->client));
    EXPECT_TRUE(is_zero(self->bytes, BYTES));
    EXPECT_EQ(0, sdxi_client_close(self->client));
}

/* The descriptor follows a good one, which must not run either. */
static bool is_refused(struct _test_data_builders *self,
                       const struct sdxi_desc *bad, const char *why)
{
    struct sdxi_desc batch[2] = {[1] = *bad};

    sdxi_prep_memcpy(&batch[0], self->bytes, "x", 1);
    return run(self->client, batch, 2) == -EINVAL &&
           has_reason(self->client, "descriptor 1 of the batch") &&
           has_reason(self->client, why);
}

#define REFUSED(why, builder, ...)                \
    do {                                          \
        struct sdxi_desc bad;                     \
                                                  \
        sdxi_prep_nop(&bad);                      \
        builder(&bad, __VA_ARGS__);               \
        EXPECT_TRUE(is_refused(self, &bad, why)); \
    } while (0)

TEST_F(builders, a_length_of_zero_does_nothing)
{
    struct sdxi_desc d[5];
    struct sdxi_job job;

    sdxi_prep_memcpy(&d[0], NULL, NULL, 0);
    sdxi_prep_copy(&d[1], SELF, self->dst, SELF, self->src, 0);
    sdxi_prep_repcopy(&d[2], SELF, self->dst, SELF, self->src, 0, 2);
    sdxi_prep_repcopy(&d[3], SELF, self->dst, SELF, self->src, PAGE, 0);
    sdxi_prep_wrt_imm(&d[4], SELF, self->dst, NULL, 0);
    EXPECT_EQ(0, run(self->client, d, ARRAY_SIZE(d)));
    ASSERT_EQ(0, sdxi_client_fill(self->client, SELF, 0, 1, 0, 0, &job, 0));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
}

TEST_F(builders, copy)
{
    uint64_t dst = self->dst, src = self->src;

    REFUSED("COPY is 4294967306", sdxi_prep_copy, SELF, dst, SELF, src,
            4 * GIB + 10);
    REFUSED("COPY is -1", sdxi_prep_memcpy, self->bytes, "x", -1);
    REFUSED("overlaps", sdxi_prep_copy, SELF, dst + 99, SELF, dst, 100);
    REFUSED("overlaps", sdxi_prep_copy, SELF, dst, SELF, dst + 99, 100);
    REFUSED("overlaps", sdxi_prep_copy, SELF, dst, SELF, dst, 1);
    REFUSED("wraps", sdxi_prep_copy, SELF, -8ULL, SELF, src, 9);
    REFUSED("wraps", sdxi_prep_copy, SELF, dst, SELF, -8ULL, 9);
}

TEST_F(builders, adjacent_buffers_do_not_overlap)
{
    char bytes[] = "..ab..";
    struct sdxi_desc d[2];

    sdxi_prep_memcpy(&d[0], bytes, bytes + 2, 2);
    sdxi_prep_memcpy(&d[1], bytes + 4, bytes + 2, 2);
    EXPECT_EQ(0, run(self->client, d, 2));
    EXPECT_STREQ("ababab", bytes);
}

TEST_F(builders, repcopy)
{
    uint64_t dst = self->dst, src = self->src;

    REFUSED("length of a REPCOPY is 64", sdxi_prep_repcopy, SELF, dst, SELF,
            src, 64, 2);
    REFUSED("length of a REPCOPY", sdxi_prep_repcopy, SELF, dst, SELF, src,
            2 * MIB + PAGE, 1);
    REFUSED("length of a REPCOPY", sdxi_prep_repcopy, SELF, dst, SELF, src,
            4 * GIB + PAGE, 1);
    REFUSED("destination of a REPCOPY", sdxi_prep_repcopy, SELF, dst + 16, SELF,
            src, PAGE, 1);
    REFUSED("source of a REPCOPY", sdxi_prep_repcopy, SELF, dst, SELF, src + 1,
            PAGE, 1);
    REFUSED("copies is 1048577", sdxi_prep_repcopy, SELF, dst, SELF, src, PAGE,
            MIB + 1);
    REFUSED("copies", sdxi_prep_repcopy, SELF, dst, SELF, src, PAGE,
            4 * GIB + 1);
    REFUSED("writes 8589934592 bytes", sdxi_prep_repcopy, SELF, dst, SELF, src,
            2 * PAGE, MIB);
    REFUSED("overlaps", sdxi_prep_repcopy, SELF, dst, SELF, dst + 2 * PAGE,
            PAGE, 3);
    REFUSED("wraps", sdxi_prep_repcopy, SELF, -(uint64_t)PAGE, SELF, src, PAGE,
            2);
}

TEST_F(builders, wrt_imm)
{
    REFUSED("WRT_IMM is 33", sdxi_prep_wrt_imm, SELF, self->dst, "x", 33);
    REFUSED("WRT_IMM", sdxi_prep_wrt_imm, SELF, self->dst, "x", 4 * GIB + 1);
    REFUSED("wraps", sdxi_prep_wrt_imm, SELF, -1ULL, "xy", 2);
}

TEST_F(builders, atomic)
{
    const enum sdxi_op add = SDXI_OP_UADD;
    uint64_t dst = self->dst;

    for (uint64_t size = 0; size <= 16; size++) {
        if (size != 4 && size != 8)
            REFUSED("size of an atomic", sdxi_prep_atomic, add, size, SELF, dst,
                    1, 0, 0);
    }
    REFUSED("address of an atomic", sdxi_prep_atomic, add, 8, SELF, dst + 4, 1,
            0, 0);
    REFUSED("address of an atomic", sdxi_prep_atomic, add, 4, SELF, dst + 2, 1,
            0, 0);
    REFUSED("old value", sdxi_prep_atomic, add, 4, SELF, dst, 1, 0, dst + 9);
    REFUSED("old value", sdxi_prep_atomic, add, 8, SELF, dst, 1, 0, dst + 12);
    REFUSED("overlaps", sdxi_prep_atomic, add, 8, SELF, dst, 1, 0, dst);
    REFUSED("an atomic one", sdxi_prep_atomic, SDXI_OP_COPY, 8, SELF, dst, 1, 0,
            0);
    REFUSED("0x304 is not", sdxi_prep_atomic, add + 2, 8, SELF, dst, 1, 0, 0);
    REFUSED("op1", sdxi_prep_atomic, add, 4, SELF, dst, 4 * GIB + 1, 0, 0);
    REFUSED("op1", sdxi_prep_atomic, SDXI_OP_SMAX, 4, SELF, dst,
            INT32_MIN - 1LL, 0, 0);
    REFUSED("op2", sdxi_prep_atomic, SDXI_OP_CMPSWAP, 4, SELF, dst, 0,
            4 * GIB + 1, 0);
}

TEST_F(builders, a_narrow_atomic_takes_a_wide_mask)
{
    uint32_t word = UINT32_MAX;
    struct sdxi_desc d;

    sdxi_prep_atomic(&d, SDXI_OP_AND, 4, SELF, sdxi_addr(&word), ~(1ULL << 31),
                     4 * GIB, 0);
    EXPECT_EQ(0, run(self->client, &d, 1));
    EXPECT_EQ(INT32_MAX, word);
}

TEST_F(builders, akeys)
{
    static const int64_t akeys[] = {0, 7, 256, 0x10000 + SELF, -EINVAL};
    uint64_t dst = self->dst, src = self->src;

    for (size_t i = 0; i < ARRAY_SIZE(akeys); i++) {
        REFUSED("AKey", sdxi_prep_copy, akeys[i], dst, SELF, src, 1);
        REFUSED("AKey", sdxi_prep_copy, SELF, dst, akeys[i], src, 1);
        REFUSED("AKey", sdxi_prep_repcopy, akeys[i], dst, SELF, src, PAGE, 1);
        REFUSED("AKey", sdxi_prep_repcopy, SELF, dst, akeys[i], src, PAGE, 1);
        REFUSED("AKey", sdxi_prep_wrt_imm, akeys[i], dst, "x", 1);
        REFUSED("AKey", sdxi_prep_atomic, SDXI_OP_OR, 8, akeys[i], dst, 1, 0,
                0);
        REFUSED("AKey", sdxi_prep_intr, akeys[i]);
    }
    REFUSED("no eventfd", sdxi_prep_intr, SELF);
}

TEST_F(builders, flags_blocks_and_other_operations)
{
    struct sdxi_desc d = {0};

    EXPECT_TRUE(is_refused(self, &d, "blank"));
    REFUSED("flags", sdxi_desc_set_flags, 0x200);
    REFUSED("flags", sdxi_desc_set_flags, 4 * GIB);
    REFUSED("flags", sdxi_desc_set_flags, SDXI_DSC_CH);
    REFUSED("multiple of 32", sdxi_desc_set_csb, self->dst + 1);
    REFUSED("multiple of 32", sdxi_desc_set_csb, self->dst + 16);
    REFUSED("block of its own", sdxi_desc_set_csb, self->dst);
    REFUSED("not an operation", sdxi_prep_admin, SDXI_OP_CXT_STOP, 0, 0, 1);
    REFUSED("not an operation", sdxi_prep_adm_intr, 0);
    REFUSED("no builder", sdxi_prep_adm_intr, 0x10000);

    /* A flag that is added later does not hide the mistake. */
    sdxi_prep_wrt_imm(&d, SELF, self->dst, "x", 99);
    sdxi_desc_set_flags(&d, SDXI_DSC_FE);
    EXPECT_TRUE(is_refused(self, &d, "WRT_IMM is 99"));
}

TEST_F(builders, a_descriptor_that_was_changed_by_hand)
{
    struct sdxi_desc good, d;

    sdxi_prep_repcopy(&good, SELF, self->dst, SELF, self->src, PAGE, 2);
    d = good;
    d.param = 64 - SDXI_PAGE_SIZE;
    EXPECT_TRUE(is_refused(self, &d, "length of a REPCOPY is 64"));
    d = good;
    d.addr1 += 16;
    EXPECT_TRUE(is_refused(self, &d, "destination of a REPCOPY"));
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, self->dst, 1, 0, 0);
    d.addr0 += 4;
    EXPECT_TRUE(is_refused(self, &d, "address of an atomic"));
}

TEST_F(builders, a_destination_must_spare_the_job)
{
    struct sdxi_job *job = (struct sdxi_job *)(self->bytes + 64);
    struct sdxi_desc d;

    sdxi_prep_copy(&d, SELF, sdxi_addr(self->bytes), SELF, self->src, PAGE);
    EXPECT_EQ(-EINVAL, sdxi_client_submit(self->client, &d, 1, job, 0));
    EXPECT_TRUE(has_reason(self->client, "overlaps the job"));
}

static void *ask_for_reason(void *client)
{
    return (void *)sdxi_client_reason(client);
}

TEST_F(builders, a_refusal_belongs_to_its_thread_and_client)
{
    struct sdxi_client *other;
    pthread_t thread;
    void *reason;

    ASSERT_EQ(0, sdxi_client_open(&other, NULL, 0, 0));
    EXPECT_EQ(-EINVAL, sdxi_client_submit(self->client, NULL, 0, NULL, 0));
    ASSERT_EQ(0, pthread_create(&thread, NULL, ask_for_reason, self->client));
    ASSERT_EQ(0, pthread_join(thread, &reason));
    EXPECT_EQ(NULL, reason);
    EXPECT_EQ(NULL, sdxi_client_reason(other));
    EXPECT_EQ(NULL, sdxi_client_reason(NULL));
    EXPECT_TRUE(has_reason(self->client, "the batch has 0 descriptors"));
    EXPECT_EQ(0, sdxi_client_close(other));
}

TEST_F(builders, a_failed_open_has_a_reason)
{
    struct sdxi_client *c;

    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 5, 0));
    EXPECT_TRUE(has_reason(c, "ring_entries is 5"));
    ASSERT_EQ(0, unsetenv("SDXI_SOFTWARE"));
    EXPECT_EQ(-ENOENT, sdxi_client_open(&c, "/dev/sdxi99", 0, 0));
    EXPECT_TRUE(has_reason(c, "cannot open /dev/sdxi99: No such file"));
    EXPECT_EQ(-ENOTTY, sdxi_client_open(&c, "/dev/null", 0, 0));
    EXPECT_TRUE(has_reason(c, "/dev/null is not an SDXI function"));
}

TEST_F(builders, fill_at_any_address_length_and_value)
{
    static const size_t starts[] = {0, 1, PAGE - 1};
    static const size_t lens[] = {1,        33,       PAGE - 1,     PAGE,
                                  PAGE + 1, 2 * PAGE, 5 * PAGE + 77};
    char *got = map(8 * PAGE, MAP_PRIVATE), *want = map(8 * PAGE, MAP_PRIVATE);
    struct sdxi_job job;
    int value = -19;

    for (size_t s = 0; s < ARRAY_SIZE(starts); s++) {
        for (size_t l = 0; l < ARRAY_SIZE(lens);
             l++, value = (value + 19) % 256) {
            memset(want + starts[s], value, lens[l]);
            ASSERT_EQ(0, sdxi_client_fill(self->client, SELF,
                                          sdxi_addr(got + starts[s]), value,
                                          lens[l], 0, &job, 0));
            ASSERT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
            ASSERT_EQ(0, memcmp(got, want, 8 * PAGE));
        }
    }
}

TEST_F(builders, a_fenced_fill_follows_earlier_work)
{
    char *bytes = map(4 * PAGE, MAP_PRIVATE);
    struct sdxi_job job;

    for (int value = 1; value <= 'x'; value++)
        ASSERT_EQ(0, sdxi_client_fill(self->client, SELF, sdxi_addr(bytes + 1),
                                      value, 3 * PAGE, SDXI_DSC_FE,
                                      value == 'x' ? &job : NULL, 0));
    ASSERT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_EQ(3 * PAGE, strspn(bytes + 1, "x"));
}

TEST_F(builders, fill_refusals)
{
    struct sdxi_client *c = self->client;
    uint64_t dst = self->dst;

    EXPECT_EQ(-EINVAL, sdxi_client_fill(c, SELF, dst, 1, -1ULL, 0, NULL, 0));
    EXPECT_TRUE(has_reason(c, "wraps"));
    EXPECT_EQ(-EINVAL, sdxi_client_fill(c, SELF, dst, 0x101, 9, 0, NULL, 0));
    EXPECT_TRUE(has_reason(c, "one byte"));
    EXPECT_EQ(-EINVAL, sdxi_client_fill(c, 7, dst, 1, 9, 0, NULL, 0));
    EXPECT_TRUE(has_reason(c, "AKey 7"));
    EXPECT_EQ(-EINVAL, sdxi_client_fill(c, SELF, dst, 1, 9, 0x200, NULL, 0));
    EXPECT_TRUE(has_reason(c, "flags"));
}

TEST_HARNESS_MAIN
