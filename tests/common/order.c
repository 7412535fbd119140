/* SPDX-License-Identifier: MIT */
/*
 * Ordering, with and without the reorder property. Each descriptor draws a
 * ticket from a counter, and the tickets show the order in which they ran.
 */
#include "suites.h"

#define BATCH 48

struct order {
    uint8_t ticket[BATCH];
};

/* Every sixth descriptor gets the flags. */
static struct order run_batch(struct rig *rig, uint32_t flags)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t counter = rig_alloc(rig, 8), tickets = rig_alloc(rig, PAGE);
    uint64_t drawn = 0;
    struct order order;

    for (int i = 0; i < BATCH; i++)
        cxt_push(cxt, with_flags(desc_atomic(SDXI_OP_UADD, 8, counter, 1, 0,
                                             tickets + 8 * i),
                                 i % 6 == 5 ? flags : 0));
    cxt_ring(cxt);
    for (int i = 0; i < BATCH; i++) {
        order.ticket[i] = rig_load(rig, tickets + 8 * i, 8);
        drawn |= SDXI_BIT(order.ticket[i]);
    }
    assert_hex(drawn, SDXI_BITS(BATCH - 1, 0));
    return order;
}

/* Counts the descriptors that overtook another. None may be a flagged one. */
static int overtakers(struct order order, bool flagged)
{
    int count = 0, latest = 0;

    for (int i = 0; i < BATCH; i++) {
        if (order.ticket[i] < latest) {
            g_assert_false(flagged && i % 6 == 5);
            count++;
        }
        latest = MAX(latest, order.ticket[i]);
    }
    return count;
}

static struct order order_of(uint64_t seed, uint32_t flags)
{
    struct rig *rig =
        rig_new(&(struct dut_config){.reorder = true, .reorder_seed = seed});
    struct order order = run_batch(rig, flags);

    rig_free(rig);
    return order;
}

static void test_in_order(struct rig *rig)
{
    assert_eq(overtakers(run_batch(rig, 0), false), 0);
}

static void test_seed_repeats(void)
{
    struct order first = order_of(1, 0), again = order_of(1, 0);
    struct order other = order_of(2, 0);

    g_assert_cmpint(overtakers(first, false), >, BATCH / 4);
    g_assert_cmpmem(&first, sizeof(first), &again, sizeof(again));
    g_assert_true(memcmp(&first, &other, sizeof(first)) != 0);
}

static void test_fence(struct rig *rig)
{
    g_assert_cmpint(overtakers(run_batch(rig, SDXI_DSC_FE), true), >, 0);
}

static void test_sequential(struct rig *rig)
{
    g_assert_cmpint(overtakers(run_batch(rig, SDXI_DSC_SE), true), >, 0);
}

/* Leaves a slow copy under way, a NOP done, and a fenced INTR in the ring. */
static uint64_t begin_overtaking(struct cxt *cxt, uint64_t dst, uint64_t src)
{
    struct rig *rig = cxt->rig;
    uint64_t slow = cxt_queue(cxt, desc_copy(dst, src, MIB));
    uint64_t quick = cxt_queue(cxt, NOP);

    rig_inject(rig, "delay:op=COPY:time=1ms");
    cxt_submit(cxt, with_flags(INTR, SDXI_DSC_FE));
    assert_eq(rig_outcome(rig, quick), SUCCEEDED);
    assert_eq(rig_outcome(rig, slow), PENDING);
    assert_eq(cxt_read_index(cxt), 2);
    assert_eq(rig_interrupts(rig, 1), 0);
    return slow;
}

static void test_overtaking(struct rig *rig)
{
    uint64_t src = rig_random(rig, MIB), dst = rig_alloc(rig, MIB);
    uint64_t slow = begin_overtaking(rig_start(rig, 1), dst, src);

    rig_inject(rig, "");
    assert_eq(rig_outcome(rig, slow), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, MIB));
    assert_eq(rig_interrupts(rig, 1), 1);
}

static void check_stop(struct rig *rig, uint32_t hs, enum outcome outcome)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t slow =
        begin_overtaking(cxt, rig_alloc(rig, MIB), rig_alloc(rig, MIB));

    cxt_admin(cxt, SDXI_OP_CXT_STOP, hs);
    dut_advance(rig->dut, MSEC);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig_outcome(rig, slow), outcome);
    assert_eq(cxt_read_index(cxt), 2);
}

static void test_soft_stop(struct rig *rig)
{
    check_stop(rig, 0, SUCCEEDED);
}

static void test_hard_stop(struct rig *rig)
{
    check_stop(rig, SDXI_ADMIN_HS, FAILED);
}

/* All that left the ring completes, and nothing else does. */
static void test_error(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t blocks[BATCH], taken;

    for (int i = 0; i < BATCH; i++)
        blocks[i] = cxt_queue(cxt, i == 2    ? desc_of(0)
                                   : i == 30 ? with_flags(NOP, SDXI_DSC_FE)
                                             : NOP);
    cxt_ring(cxt);
    taken = cxt_read_index(cxt);
    g_assert_cmpuint(taken, >, 3);
    g_assert_cmpuint(taken, <=, 30);
    for (uint64_t i = 0; i < BATCH; i++)
        assert_eq(rig_outcome(rig, blocks[i]), i == 2      ? FAILED
                                               : i < taken ? SUCCEEDED
                                                           : PENDING);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 2), "*");
}

static void test_sequential_after_error(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t flag = rig_alloc(rig, 8), block;

    cxt_queue(cxt, desc_of(0));
    block = cxt_submit(cxt, with_flags(desc_store(flag, 1), SDXI_DSC_SE));
    assert_eq(rig_outcome(rig, block), FAILED);
    assert_eq(rig_load(rig, flag, 8), 0);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION), "*");
}

/* Only the first fault is logged, and here that is of a later descriptor. */
static void test_sequential_after_second_error(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t flag = rig_alloc(rig, 8), copy, block;

    rig_inject(rig, "delay:op=COPY:time=1ms");
    copy = cxt_queue(cxt, desc_copy(DUT_HOLE, rig_alloc(rig, 8), 8));
    block = cxt_queue(cxt, with_flags(desc_store(flag, 1), SDXI_DSC_SE));
    assert_eq(cxt_run(cxt, desc_of(0)), FAILED);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_outcome(rig, copy), FAILED);
    assert_eq(rig_outcome(rig, block), FAILED);
    assert_eq(rig_load(rig, flag, 8), 0);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 2), "*");
}

/* A throttled copy must not hold up what the rule does not choose. */
static void test_throttled(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, PAGE), block = rig_block(rig, 8);

    rig_inject(rig, "throttle:op=COPY:bps=1k");
    for (int i = 0; i < 8; i++) {
        cxt_push(cxt, desc_copy(buf, buf + 8, 8));
        cxt_push(cxt, with_block(NOP, block));
    }
    cxt_ring(cxt);
    assert_eq(rig_load(rig, block, 8), 0);
}

void add_order_tests(void)
{
    static const struct dut_config reorder = {
        .strict = true, .reorder = true, .reorder_seed = 5};

    rig_add("/order/in-order", test_in_order, NULL);
    g_test_add_func("/order/seed-repeats", test_seed_repeats);
    rig_add("/order/fence", test_fence, &reorder);
    rig_add("/order/sequential", test_sequential, &reorder);
    rig_add("/order/overtaking", test_overtaking, &reorder);
    rig_add("/order/soft-stop", test_soft_stop, &reorder);
    rig_add("/order/hard-stop", test_hard_stop, &reorder);
    rig_add("/order/error", test_error, &reorder);
    rig_add("/order/sequential-after-error", test_sequential_after_error,
            &reorder);
    rig_add("/order/sequential-after-second-error",
            test_sequential_after_second_error, &reorder);
    rig_add("/order/throttled", test_throttled, &reorder);
}
