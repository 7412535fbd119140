/* SPDX-License-Identifier: MIT */
/* Strict mode's checks of fences and of completion blocks. */
#include "suites.h"

#define FENCE_UNLESS(mistake) ((mistake) ? 0 : SDXI_DSC_FE)

/* A running context, and three buffers. */
struct scene {
    struct cxt *cxt;
    uint64_t a, b, c;
};

static struct scene set_up(struct rig *rig)
{
    struct scene s = {.cxt = rig_start(rig, 1)};

    s.a = rig_random(rig, PAGE);
    s.b = rig_alloc(rig, PAGE);
    s.c = rig_alloc(rig, PAGE);
    return s;
}

static void test_one_batch(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_queue(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_submit(s.cxt,
               with_flags(desc_copy(s.c, s.b, 64), FENCE_UNLESS(mistake)));
    rig_expect_finding(rig, "context 1, descriptor 1 (COPY): it has no fe, and "
                            "reads bytes at * that descriptor 0 (COPY) writes, "
                            "which was not waited for");
}

/* The first copy ends before the second is queued, but nothing says so. */
static void test_no_block(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    if (mistake)
        cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    else
        cxt_queue(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_ring(s.cxt);
    assert_eq(cxt_read_index(s.cxt), 1);
    cxt_submit(s.cxt, desc_copy(s.c, s.b, 64));
    rig_expect_finding(rig, "*which has no completion block to wait for");
}

static void test_in_flight(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    rig_inject(rig, "hold");
    cxt_submit(s.cxt, desc_copy(s.b, s.a, 64));
    if (!mistake)
        rig_inject(rig, "");
    cxt_submit(s.cxt, desc_store(s.a + 63, 0));
    rig_inject(rig, "");
    rig_expect_finding(rig, "*(WRT_IMM): *writes bytes * (COPY) reads, *");
}

/* A function that is awake may finish the first copy before its doorbell. */
static void test_ended_unrung(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    uint64_t block;

    rig_inject(rig, "hold");
    cxt_submit(s.cxt, NOP);
    block = cxt_queue(s.cxt, desc_copy(s.b, s.a, 64));
    rig_inject(rig, "");
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    if (!mistake)
        cxt_ring(s.cxt);
    cxt_submit(s.cxt, desc_copy(s.c, s.b, 64));
    rig_expect_finding(rig, "*descriptor 2 (COPY): *descriptor 1 (COPY) *");
}

/* One thread may see another's flag, and answer before that one has rung. */
static void test_flag_seen_unrung(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    rig_inject(rig, "hold");
    cxt_submit(s.cxt, NOP);
    cxt_push(s.cxt, desc_store(s.b, 1));
    if (!mistake)
        rig_inject(rig, "");
    assert_eq(rig_load(rig, s.b, 8), !mistake);
    cxt_submit(s.cxt, desc_store(s.b, 2));
    rig_inject(rig, "");
    rig_expect_finding(rig, "*descriptor 2 (WRT_IMM): *descriptor 1 (WRT_*");
}

static void test_fence_between(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_push(s.cxt, with_flags(NOP, FENCE_UNLESS(mistake)));
    cxt_submit(s.cxt, desc_copy(s.b, s.c, 64));
    rig_expect_finding(rig, "*writes bytes * descriptor 0 (COPY) writes, *");
}

static void test_adjacent(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_push(s.cxt, desc_copy(s.c, s.a, 64));
    cxt_submit(s.cxt, desc_copy(s.c + 64 - mistake, s.a, 64));
    rig_expect_finding(rig, "*descriptor 3 (COPY): *descriptor 2 (COPY) *");
}

static void test_sequential(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    struct sdxi_desc second =
        mistake ? desc_copy(s.c, s.b, 64) : desc_copy(s.b, s.c, 64);

    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_submit(s.cxt, with_flags(second, SDXI_DSC_SE));
    rig_expect_finding(rig, "*reads bytes *");
}

static void test_atomics(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    struct sdxi_desc add = desc_atomic(SDXI_OP_UADD, 8, s.b, 1, 0, 0);

    cxt_push(s.cxt, mistake ? desc_store(s.b, 1) : add);
    cxt_submit(s.cxt, add);
    rig_expect_finding(rig, "*(UADD): *changes bytes * (WRT_IMM) writes, *");
}

static void test_two_keys(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_set_key(s.cxt, 1, SDXI_KEY_VL);
    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_submit(s.cxt, with_keys(desc_copy(s.c, mistake ? s.b : s.a, 64), 1, 1));
    rig_expect_finding(rig, "*reads bytes *");
}

static void test_interrupt(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_queue(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_submit(s.cxt, with_flags(INTR, FENCE_UNLESS(mistake)));
    rig_expect_finding(rig, "*descriptor 1 (INTR): *descriptor 0 (COPY), *");
}

static void test_interrupt_later(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    if (mistake)
        cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    else
        cxt_queue(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_ring(s.cxt);
    cxt_submit(s.cxt, INTR);
    rig_expect_finding(rig, "*which has no completion block to wait for");
}

static void test_flag(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_submit(s.cxt, with_flags(desc_store(s.c, 1), FENCE_UNLESS(mistake)));
    rig_expect_finding(rig, "*descriptor 1 (WRT_IMM): *descriptor 0 (COPY), *");
}

/* A store is no flag if a fence behind it reports the whole batch. */
static void test_store_in_batch(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_push(s.cxt, desc_copy(s.b, s.a, 64));
    cxt_push(s.cxt, desc_atomic(SDXI_OP_UADD, 8, s.c, 1, 0, 0));
    if (!mistake)
        cxt_queue(s.cxt, with_flags(NOP, SDXI_DSC_FE));
    cxt_ring(s.cxt);
    rig_expect_finding(rig, "*descriptor 1 (UADD): *");
}

static void overwrite(struct rig *rig, uint32_t flags, uint64_t signal)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "hold");
    rig_store(rig, cxt_submit(cxt, with_flags(NOP, flags)), signal, 8);
    rig_inject(rig, "");
    rig_expect_finding(rig, "*(NOP): the signal * was changed from 0x1 to *");
}

/* In the atomic mode, software may add to a signal for work that is to come. */
static void test_overwritten_simple(struct rig *rig, bool mistake)
{
    overwrite(rig, mistake ? SDXI_DSC_CSR : 0, 2);
}

static void test_overwritten_atomic(struct rig *rig, bool mistake)
{
    overwrite(rig, 0, mistake ? 0xdeadbeef : 2);
}

static void test_overwritten_with_zero(struct rig *rig, bool mistake)
{
    overwrite(rig, 0, !mistake);
}

static void share(struct rig *rig, uint32_t flags, uint64_t signal)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = rig_block(rig, 1);
    struct sdxi_desc desc = with_block(with_flags(NOP, flags), block);

    rig_inject(rig, "hold");
    cxt_push(cxt, desc);
    cxt_ring(cxt);
    rig_store(rig, block, signal, 8);
    cxt_push(cxt, desc);
    cxt_ring(cxt);
    rig_inject(rig, "");
}

static void test_reused(struct rig *rig, bool mistake)
{
    share(rig, 0, mistake ? 1 : 2);
    rig_expect_finding(rig, "*descriptor 1 (NOP): descriptor 0 is still in *");
}

static void test_shared(struct rig *rig, bool mistake)
{
    share(rig, mistake ? SDXI_DSC_CSR : 0, 2);
    rig_expect_finding(rig, "*with descriptor 0 in the simple mode");
}

static void test_underflow(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, with_block(with_flags(NOP, mistake ? 0 : SDXI_DSC_CSR),
                             rig_block(rig, 0)));
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0 (NOP): * is 0 already, *");
}

static void test_not_cleared(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = cxt_queue(cxt, NOP);

    rig_store(rig, block + offsetof(struct sdxi_cst_blk, flags),
              mistake ? SDXI_CST_ER : 0, 4);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0 (NOP): * has er set already");
}

void add_order_finding_tests(void)
{
    static const struct dut_config reorder = {.reorder = true};

    rig_add_finding("missing-fence/one-batch", test_one_batch, NULL);
    rig_add_finding("missing-fence/reordered", test_one_batch, &reorder);
    rig_add_finding("missing-fence/no-block", test_no_block, NULL);
    rig_add_finding("missing-fence/in-flight", test_in_flight, NULL);
    rig_add_finding("missing-fence/ended-unrung", test_ended_unrung, NULL);
    rig_add_finding("missing-fence/seen-unrung", test_flag_seen_unrung, NULL);
    rig_add_finding("missing-fence/fence-between", test_fence_between, NULL);
    rig_add_finding("missing-fence/adjacent", test_adjacent, NULL);
    rig_add_finding("missing-fence/sequential", test_sequential, NULL);
    rig_add_finding("missing-fence/atomics", test_atomics, NULL);
    rig_add_finding("missing-fence/two-keys", test_two_keys, NULL);
    rig_add_finding("interrupt-not-fenced/one-batch", test_interrupt, NULL);
    rig_add_finding("interrupt-not-fenced/later", test_interrupt_later, NULL);
    rig_add_finding("flag-not-fenced/immediate", test_flag, NULL);
    rig_add_finding("flag-not-fenced/atomic", test_store_in_batch, NULL);
    rig_add_finding("block-overwritten/simple", test_overwritten_simple, NULL);
    rig_add_finding("block-overwritten/atomic", test_overwritten_atomic, NULL);
    rig_add_finding("block-overwritten/zero", test_overwritten_with_zero, NULL);
    rig_add_finding("block-reused", test_reused, NULL);
    rig_add_finding("block-shared", test_shared, NULL);
    rig_add_finding("signal-underflow", test_underflow, NULL);
    rig_add_finding("block-not-cleared", test_not_cleared, NULL);
}
