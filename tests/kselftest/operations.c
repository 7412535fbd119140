// SPDX-License-Identifier: MIT
/* These tests run each operation, and the ring protocol, in a user context. */
#include <sys/eventfd.h>

#include "harness.h"

#define SELF SDXI_AKEY_SELF

FIXTURE(ops)
{
    struct cxt c;
};

FIXTURE_SETUP(ops)
{
    cxt_open(&self->c);
}

FIXTURE_TEARDOWN(ops)
{
    cxt_close(&self->c);
}

TEST_F(ops, nop)
{
    struct sdxi_desc d;

    sdxi_prep_nop(&d);
    EXPECT_EQ(0, cxt_run(&self->c, &d));
    EXPECT_TRUE(eventually(load(&self->c.sts->read_index) == 1));
    EXPECT_EQ(0, self->c.ring[0].opcode & SDXI_DSC_VL);
}

TEST_F(ops, write_immediate)
{
    static const char data[] = "thirty-two bytes, and no more...";
    char *dst = (char *)map(2 * PAGE, MAP_PRIVATE) + PAGE - 13;
    struct sdxi_desc d;

    for (unsigned int len = 1; len <= 32; len++) {
        memset(dst, 0, 32);
        sdxi_prep_wrt_imm(&d, SELF, addr(dst), data, len);
        ASSERT_EQ(0, cxt_run(&self->c, &d));
        EXPECT_EQ(0, memcmp(dst, data, len));
        EXPECT_EQ(0, dst[-1] | dst[len]);
    }
}

TEST_F(ops, copy_at_any_alignment)
{
    static const size_t lens[] = {1, 2, 63, 4095, 4096, 4097, 65537, 300001};
    static const size_t offsets[][2] = {{0, 0}, {1, 4095}, {4093, 7}};
    char *src = map_filled(MIB, 1), *dst = map(MIB, MAP_PRIVATE | MAP_POPULATE);

    for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(offsets); j++) {
            char *from = src + offsets[j][0], *to = dst + offsets[j][1];

            ASSERT_EQ(0, cxt_copy(&self->c, to, from, lens[i]));
            EXPECT_EQ(0, memcmp(to, from, lens[i]));
            memset(to, 0, lens[i]);
            EXPECT_TRUE(is_zero(dst, lens[i] + 2 * PAGE));
        }
    }
}

/* AMD's sample copies this much. The time is shown but not judged. */
TEST_F(ops, copy_256_mib)
{
    const size_t len = 256 * MIB;
    char *buf = map(2 * len, MAP_PRIVATE);
    double begun;

    madvise(buf, 2 * len, MADV_NOHUGEPAGE);
    ASSERT_EQ(0, madvise(buf, 2 * len, MADV_POPULATE_WRITE));
    fill(buf, len, 1);

    begun = now();
    ASSERT_EQ(0, cxt_copy(&self->c, buf + len, buf, len));
    TH_LOG("256 MiB between present 4 KiB pages took %.3f s", now() - begun);
    EXPECT_TRUE(is_filled(buf + len, len, 1));
}

TEST_F(ops, repeated_copy)
{
    const size_t len = 3 * PAGE;
    char *dst = map(18 * len, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_repcopy(&d, SELF, addr(dst), SELF, addr(map_filled(len, 1)), len,
                      17);
    ASSERT_EQ(0, cxt_run(&self->c, &d));
    for (int i = 0; i < 17; i++)
        EXPECT_TRUE(is_filled(dst + i * len, len, 1));
    EXPECT_TRUE(is_zero(dst + 17 * len, len));

    sdxi_prep_repcopy(&d, SELF, addr(dst), SELF, addr(map(PAGE, MAP_PRIVATE)),
                      PAGE, 6);
    sdxi_desc_set_zero_source(&d);
    ASSERT_EQ(0, cxt_run(&self->c, &d));
    EXPECT_TRUE(is_zero(dst, 2 * len));
    EXPECT_TRUE(is_filled(dst + 2 * len, len, 1));
}

TEST_F(ops, atomics)
{
    /*
     * The values are sign-extended, so that each row holds for both operand
     * sizes.
     */
    static const struct {
        enum sdxi_op op;
        __s64 old, op1, op2, new;
    } cases[] = {
        {SDXI_OP_SWAP, 5, -9, 0, -9},  {SDXI_OP_UADD, -1, 3, 0, 2},
        {SDXI_OP_USUB, 1, 3, 0, -2},   {SDXI_OP_AND, 12, 10, 0, 8},
        {SDXI_OP_OR, 12, 10, 0, 14},   {SDXI_OP_XOR, 12, 10, 0, 6},
        {SDXI_OP_SMIN, 1, -1, 0, -1},  {SDXI_OP_SMAX, -1, 1, 0, 1},
        {SDXI_OP_UMIN, -1, 1, 0, 1},   {SDXI_OP_UMAX, 1, -1, 0, -1},
        {SDXI_OP_UCLAMPI, 4, 5, 0, 5}, {SDXI_OP_UCLAMPI, 5, 5, 0, 0},
        {SDXI_OP_UCLAMPD, 5, 5, 0, 4}, {SDXI_OP_UCLAMPD, 0, 5, 0, 5},
        {SDXI_OP_CMPSWAP, 5, 5, 7, 7}, {SDXI_OP_CMPSWAP, 5, 6, 7, 5},
    };
    char *target = map(PAGE, MAP_PRIVATE), *old = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc d;

    for (unsigned int size = 4; size <= 8; size += 4) {
        for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
            memcpy(target, &cases[i].old, size);
            sdxi_prep_atomic(&d, cases[i].op, size, SELF, addr(target),
                             cases[i].op1, cases[i].op2, addr(old));
            ASSERT_EQ(0, cxt_run(&self->c, &d));
            EXPECT_EQ(0, memcmp(target, &cases[i].new, size))
            TH_LOG("row %zu, %u bytes", i, size);
            EXPECT_EQ(0, memcmp(old, &cases[i].old, size));
            EXPECT_TRUE(is_zero(target + size, 8) && is_zero(old + size, 8));
        }
    }
}

TEST_F(ops, device_and_cpu_atomics_on_one_counter)
{
    const __u64 adds = 100000, high = 1ULL << 32;
    __u64 *counter = map(PAGE, MAP_SHARED), *cpu_adds = counter + 64;
    bool *stop = (bool *)(counter + 128);
    pid_t child = spawn();
    struct sdxi_desc d;

    if (!child) {
        for (; !load(stop); ++*cpu_adds)
            __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
        _exit(0);
    }
    EXPECT_TRUE(eventually(load(counter)));

    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, addr(counter), high, 0, 0);
    for (__u64 i = 1; i < adds; i++)
        cxt_push(&self->c, &d);
    EXPECT_EQ(0, cxt_run(&self->c, &d));
    store(stop, true);
    EXPECT_EQ(0, reap(child));
    EXPECT_EQ(adds * high + *cpu_adds, *counter);
}

TEST_F(ops, a_fenced_interrupt_follows_the_data)
{
    struct sdxi_cxt_eventfd_args event =
        ARGS(cxt_eventfd, .eventfd = eventfd(0, 0));
    void *dst = map(MIB, MAP_PRIVATE);
    struct sdxi_desc d;

    ASSERT_EQ(0, request(self->c.fd, SDXI_CXT_EVENTFD, &event));
    sdxi_prep_copy(&d, SELF, addr(dst), SELF, addr(map_filled(MIB, 1)), MIB);
    cxt_push(&self->c, &d);
    sdxi_prep_intr(&d, event.intr_akey);
    sdxi_desc_set_flags(&d, SDXI_DSC_FE);
    cxt_push(&self->c, &d);
    ASSERT_EQ(POLLIN, poll_fd(event.eventfd, MAX_WAIT_MS));
    EXPECT_TRUE(is_filled(dst, MIB, 1));
}

/* The interface does not promise this order, but AMD's tests rely on it. */
TEST_F(ops, read_index_follows_a_fenced_copy)
{
    char *src = map_filled(MIB, 1), *dst = map(MIB, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_copy(&d, SELF, addr(dst), SELF, addr(src), MIB);
    sdxi_desc_set_flags(&d, SDXI_DSC_FE);
    cxt_push(&self->c, &d);
    ASSERT_TRUE(eventually(load(&self->c.sts->read_index)));
    EXPECT_EQ(0, memcmp(dst + MIB - 8, src + MIB - 8, 8));
    EXPECT_TRUE(is_filled(dst, MIB, 1));
}

/* The function is the first to touch the ring, and finds nothing valid yet. */
TEST_F(ops, write_index_ahead_of_an_untouched_ring)
{
    struct cxt *c = &self->c, other;
    unsigned char resident = 0;
    struct sdxi_desc d;

    store(c->write_index, 1);
    store(c->doorbell, 1);
    ASSERT_TRUE(eventually(!mincore(c->ring, PAGE, &resident) && resident & 1));
    cxt_open(&other);
    EXPECT_TRUE(cxt_works(&other));
    EXPECT_EQ(0, c->sts->read_index);
    EXPECT_EQ(0, poll_fd(c->fd, 0));

    sdxi_prep_nop(&d);
    c->ring[0] = d;
    store(&c->ring[0].opcode, d.opcode | SDXI_DSC_VL);
    store(c->doorbell, 1);
    EXPECT_TRUE(eventually(load(&c->sts->read_index) == 1));
}

TEST_F(ops, rings_wrap_twice)
{
    for (__u32 entries = 1024; entries <= 1031; entries += 7) {
        const size_t count = 2 * entries + 100;
        __u64 *src = map_filled(8 * count, 1),
              *dst = map(8 * count, MAP_PRIVATE);
        struct sdxi_desc d;
        struct cxt c;

        cxt_prepare(&c, entries);
        ASSERT_EQ(0, cxt_create(&c));
        EXPECT_EQ(entries, c.args.ds_ring_entries);
        for (size_t i = 0; i < count; i++) {
            sdxi_prep_copy(&d, SELF, addr(dst + i), SELF, addr(src + i), 8);
            cxt_push(&c, &d);
        }
        EXPECT_TRUE(cxt_works(&c));
        EXPECT_TRUE(is_filled(dst, 8 * count, 1));
    }
}

TEST_F(ops, an_impossible_write_index)
{
    store(self->c.write_index, 1025);
    store(self->c.doorbell, 1025);
    EXPECT_TRUE(cxt_died(&self->c));
}

TEST_F(ops, bad_descriptors_kill_only_their_context)
{
    __u64 words[2] = {};
    struct sdxi_desc bad[9];

    sdxi_prep_admin(&bad[0], SDXI_OP_CXT_STOP, SDXI_ADMIN_HS, 0, 0xffff);
    sdxi_prep_admin(&bad[1], SDXI_OP_CXT_START_NM, 0, 0, 0xffff);
    sdxi_prep_adm_intr(&bad[2], 0);
    sdxi_prep_intr(&bad[3], SELF);
    sdxi_prep_wrt_imm(&bad[4], 0, addr(words), "x", 1);
    sdxi_prep_wrt_imm(&bad[5], 2, addr(words), "x", 1);
    sdxi_prep_wrt_imm(&bad[6], 256 + SELF, addr(words), "x", 1);
    sdxi_prep_atomic(&bad[7], SDXI_OP_UADD, 8, SELF, addr(words), 1, 0, 0);
    bad[7].addr0 += 4;
    sdxi_prep(&bad[8], SDXI_OP_REPCOPY + 1);

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        pid_t child = spawn();

        if (!child) {
            struct cxt c;

            cxt_prepare(&c, SDXI_MIN_RING_ENTRIES);
            drop_privileges();
            ASSERT_EQ(0, cxt_create(&c));
            EXPECT_EQ(-EIO, cxt_run(&c, &bad[i]))
            TH_LOG("descriptor %zu", i);
            EXPECT_TRUE(cxt_died(&c));
            EXPECT_TRUE(is_zero(words, sizeof(words)));
            END_CHILD();
        }
        EXPECT_EQ(0, reap(child));
        EXPECT_TRUE(cxt_works(&self->c));
    }
}

TEST_HARNESS_MAIN
