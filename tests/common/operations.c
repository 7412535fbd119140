/* SPDX-License-Identifier: MIT */
/* The DMA, atomic and interrupt operations. */
#include "suites.h"

/* The bytes are at dst, and nothing else is in the pages around them. */
static void assert_landed(struct rig *rig, uint64_t dst, uint64_t src,
                          uint64_t len)
{
    g_assert_true(rig_same(rig, dst, src, len));
    g_assert_true(rig_is_zero(rig, dst - PAGE, PAGE));
    g_assert_true(rig_is_zero(rig, dst + len, PAGE));
}

static uint64_t guarded(struct rig *rig, uint64_t len)
{
    return rig_alloc(rig, len + 3 * PAGE) + PAGE;
}

static void test_write_immediate(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, SDXI_WRT_IMM_MAX_BYTES);

    for (unsigned int len = 1; len <= SDXI_WRT_IMM_MAX_BYTES; len++) {
        uint64_t dst = guarded(rig, len) + PAGE - 13;
        struct sdxi_desc desc;

        sdxi_prep_wrt_imm(&desc, 0, dst, (uint8_t[32]){0}, len);
        dut_mem_read(rig->dut, src, desc.data, sizeof(desc.data));
        assert_eq(cxt_run(cxt, desc), SUCCEEDED);
        assert_landed(rig, dst, src, len);
    }
}

static void test_copy(struct rig *rig)
{
    static const struct {
        uint64_t len, from, to;
    } cases[] = {
        {1, 0, 0},
        {2, 4095, 4095},
        {4096, 0, 0},
        {4097, 1, 4095},
        {8191, 2047, 3},
        {256 * KIB, 0, 0},
        {256 * KIB + 1, 5, 0},
        {MIB + 77, 4001, 19},
        /* These are long enough to pass the host's cache by. */
        {8 * MIB, 0, 0},
        {8 * MIB + 77, 4001, 19},
    };
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t base = rig_random(rig, 8 * MIB + 2 * PAGE);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t len = cases[i].len, src = base + cases[i].from;
        uint64_t dst = guarded(rig, len) + cases[i].to;
        struct sdxi_desc desc = desc_copy(dst, src, len);

        desc.attr = sdxi_to_le(32, i * 0x21);
        assert_eq(cxt_run(cxt, desc), SUCCEEDED);
        assert_landed(rig, dst, src, len);
    }
}

/* A copy that starts where the last one ended takes a path of its own. */
static void test_adjacent_copies(struct rig *rig)
{
    static const uint64_t lens[] = {1, 63, 64, 65, 4096, 8191, 1};
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, 4 * PAGE), dst = guarded(rig, 4 * PAGE);
    uint64_t done = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(lens); i++) {
        assert_eq(cxt_run(cxt, desc_copy(dst + done, src + done, lens[i])),
                  SUCCEEDED);
        done += lens[i];
        assert_landed(rig, dst, src, done);
    }
}

/* An overlapping copy is undefined, but must not depend on the mover used. */
static void test_overlapping_copies(struct rig *rig)
{
    static const uint64_t lens[] = {KIB, 8 * MIB};
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, KIB), buf = guarded(rig, 8 * MIB);

    for (size_t i = 0; i < G_N_ELEMENTS(lens); i++) {
        assert_eq(cxt_run(cxt, desc_copy(buf, src, KIB)), SUCCEEDED);
        assert_eq(cxt_run(cxt, desc_copy(buf, src, 8)), SUCCEEDED);
        assert_eq(cxt_run(cxt, desc_copy(buf + 8, buf, lens[i])), SUCCEEDED);
        g_assert_true(rig_same(rig, buf + 8, src, KIB));
    }
}

static void test_repeated_copy(struct rig *rig)
{
    static const struct {
        uint32_t len, copies;
    } cases[] = {{4096, 1}, {4096, 67}, {3 * 4096, 23}, {2 * MIB, 2}};
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, 2 * MIB), dst;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t len = cases[i].len, total = len * cases[i].copies;

        dst = guarded(rig, total);
        assert_eq(cxt_run(cxt, desc_repcopy(dst, src, len, cases[i].copies)),
                  SUCCEEDED);
        for (uint64_t offset = 0; offset < total; offset += len)
            g_assert_true(rig_same(rig, dst + offset, src, len));
        g_assert_true(rig_is_zero(rig, dst + total, PAGE));
    }

    dst = src;
    src = rig_alloc(rig, PAGE) | SDXI_REPCOPY_AZ;
    assert_eq(cxt_run(cxt, desc_repcopy(dst, src, PAGE, 3)), SUCCEEDED);
    g_assert_true(rig_is_zero(rig, dst, 3 * PAGE));
}

/* A source of one byte is a special case; one that nearly is must not be. */
static void check_fill(struct rig *rig, uint32_t pages)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, PAGE);

    for (uint64_t at = 0; at < PAGE; at += 8)
        rig_store(rig, src + at, 0x5a5a5a5a5a5a5a5a, 8);
    for (uint8_t last = 0x5a; last <= 0x5b; last++) {
        uint64_t dst = guarded(rig, pages * PAGE);

        rig_store(rig, src + PAGE - 1, last, 1);
        assert_eq(cxt_run(cxt, desc_repcopy(dst, src, PAGE, pages)), SUCCEEDED);
        for (uint64_t offset = 0; offset < pages * PAGE; offset += PAGE)
            g_assert_true(rig_same(rig, dst + offset, src, PAGE));
        g_assert_true(rig_is_zero(rig, dst + pages * PAGE, PAGE));
    }
}

static void test_fill(struct rig *rig)
{
    check_fill(rig, 70);
}

static void test_long_fill(struct rig *rig)
{
    check_fill(rig, 8 * MIB / PAGE + 3);
}

static void test_unreachable_buffers(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, PAGE);
    struct fault first = FAULT(DSC_BUF, ACCESS, .buffer = 0);
    struct fault second = FAULT(DSC_BUF, ACCESS, .buffer = 1);

    cxt_expect_failure(cxt, desc_copy(buf, DUT_HOLE, 8), first,
                       "context 1, descriptor 0 (COPY): cannot read the addr0 "
                       "buffer at 0x7000000000: *");
    cxt_expect_failure(cxt, desc_copy(DUT_HOLE, buf, 8), second,
                       "*cannot write the addr1 buffer*");
    cxt_expect_failure(cxt, desc_repcopy(DUT_HOLE, buf, PAGE, 2), second,
                       "*(REPCOPY): cannot write the addr1 buffer*");
    cxt_expect_failure(cxt, desc_store(DUT_HOLE, 1), first,
                       "*(WRT_IMM): cannot write the addr0 buffer*");
    cxt_expect_failure(cxt, desc_atomic(SDXI_OP_OR, 4, DUT_HOLE, 1, 0, 0),
                       first, "*(OR): cannot * the addr0 buffer*");
    cxt_expect_failure(cxt, desc_atomic(SDXI_OP_OR, 4, buf, 1, 0, DUT_HOLE),
                       FAULT(ATOMIC, ACCESS), "*the ret_data_ptr location*");
}

static void test_unknown(struct rig *rig)
{
    static const uint32_t ops[] = {0x000, 0x100, 0x105, 0x209, 0x300,
                                   0x304, 0x30f, 0x401, 0x500, 0x7ffff};
    struct cxt *cxt = rig_start(rig, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
        cxt_expect_refusal(cxt, desc_of(ops[i]),
                           "context 1, descriptor ?: type 0x* with subtype 0x* "
                           "is not an operation*");
    cxt_expect_refusal(cxt, with_flags(NOP, SDXI_DSC_CH), "*ch must be 0*");
}

/* Small numbers, so that sign extension makes one row serve both widths. */
static const struct atomic_case {
    enum sdxi_op op;
    int64_t old, op1, op2, result;
} atomic_cases[] = {
    {SDXI_OP_SWAP, 5, -9, 1, -9},    {SDXI_OP_UADD, 5, 9, 1, 14},
    {SDXI_OP_UADD, -1, 2, 0, 1},     {SDXI_OP_USUB, 9, 5, 1, 4},
    {SDXI_OP_USUB, 0, 1, 0, -1},     {SDXI_OP_AND, -4, -7, 0, -8},
    {SDXI_OP_OR, 12, -11, 0, -3},    {SDXI_OP_XOR, 12, -11, 0, -7},
    {SDXI_OP_SMIN, 1, -2, 0, -2},    {SDXI_OP_SMIN, -3, -2, 0, -3},
    {SDXI_OP_SMAX, -2, 1, 0, 1},     {SDXI_OP_SMAX, 2, 1, 0, 2},
    {SDXI_OP_UMIN, -2, 1, 0, 1},     {SDXI_OP_UMIN, 1, -2, 0, 1},
    {SDXI_OP_UMAX, 1, -2, 0, -2},    {SDXI_OP_UMAX, -2, 1, 0, -2},
    {SDXI_OP_UCLAMPI, 4, 5, 0, 5},   {SDXI_OP_UCLAMPI, 5, 5, 0, 0},
    {SDXI_OP_UCLAMPI, -1, 5, 0, 0},  {SDXI_OP_UCLAMPD, 5, 5, 0, 4},
    {SDXI_OP_UCLAMPD, 0, 5, 0, 5},   {SDXI_OP_UCLAMPD, -1, 5, 0, 5},
    {SDXI_OP_CMPSWAP, -5, -5, 7, 7}, {SDXI_OP_CMPSWAP, 4, 5, 7, 4},
};

static void check_atomics(struct rig *rig, unsigned int size)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t mask = SDXI_BITS(size * 8 - 1, 0);
    /* The 4-byte forms must ignore the operands' upper halves. */
    uint64_t noise = ~mask & 0x1234567800000000;

    for (size_t i = 0; i < G_N_ELEMENTS(atomic_cases); i++) {
        const struct atomic_case *c = &atomic_cases[i];
        uint64_t target = rig_alloc(rig, 64) + size, ret = target + 2 * size;

        rig_store(rig, target, c->old, size);
        rig_store(rig, ret, 0x55, size);
        assert_eq(cxt_run(cxt, desc_atomic(c->op, size, target, c->op1 ^ noise,
                                           c->op2 ^ noise, ret)),
                  SUCCEEDED);
        assert_hex(rig_load(rig, target, size), c->result & mask);
        assert_hex(rig_load(rig, ret, size), c->old & mask);
        for (uint64_t gap = target - size; gap <= ret + size; gap += 2 * size)
            assert_hex(rig_load(rig, gap, size), 0);
    }
}

static void test_atomics_32(struct rig *rig)
{
    check_atomics(rig, 4);
}

static void test_atomics_64(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 2);
    uint64_t target = rig_alloc(rig, 8);

    check_atomics(rig, 8);
    /* Bit 31 is no sign here, and a carry crosses it. */
    cxt_run(cxt, desc_atomic(SDXI_OP_SMAX, 8, target, UINT32_MAX, 0, 0));
    cxt_run(cxt, desc_atomic(SDXI_OP_UADD, 8, target, 1, 0, 0));
    assert_hex(rig_load(rig, target, 8), 1ULL << 32);
}

static void test_atomic_without_return(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t target = rig_alloc(rig, 8), ret = rig_alloc(rig, 8);
    struct sdxi_desc add = desc_atomic(SDXI_OP_UADD, 8, target, 1, 0, 0);

    add.ret_data_ptr = 0;
    assert_eq(cxt_run(cxt, add), SUCCEEDED);
    add.ret_data_ptr = sdxi_to_le(64, ret | SDXI_ATOMIC_NR);
    assert_eq(cxt_run(cxt, add), SUCCEEDED);
    assert_eq(rig_load(rig, target, 8), 2);
    assert_eq(rig_load(rig, ret, 8), 0);
}

static void test_atomic_bad_fields(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, 64);
    struct sdxi_desc desc = desc_atomic(SDXI_OP_SWAP, 8, buf, 1, 0, 0);

    desc.param = sdxi_to_le(32, SDXI_PUT(SDXI_ATOMIC_OSZ, 2));
    cxt_expect_refusal(cxt, desc, "*osz is 2: *");
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_SWAP, 8, buf + 4, 1, 0, 0),
                       "*addr0 is 0x*aligned to the operand's 8 bytes");
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_SWAP, 4, buf + 2, 1, 0, 0),
                       "*addr0 is 0x*aligned to the operand's 4 bytes");
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_SWAP, 8, buf, 1, 0, buf + 12),
                       "*ret_data_ptr is 0x*aligned*");
    g_assert_true(rig_is_zero(rig, buf, 64));
}

static void test_interrupt(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_set_key(cxt, 5, KEY_WITH_VECTOR(2047));
    assert_eq(cxt_run(cxt, desc_store(rig_alloc(rig, 8), 1)), SUCCEEDED);
    assert_eq(rig_interrupts(rig, 1), 0);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    assert_eq(cxt_run(cxt, with_keys(INTR, 5, 0)), SUCCEEDED);
    assert_eq(rig_interrupts(rig, 0), 0);
    assert_eq(rig_interrupts(rig, 1), 1);
    assert_eq(rig_interrupts(rig, 2047), 1);
}

static void test_interrupt_bad_key(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_set_key(cxt, 1, SDXI_KEY_VL);
    cxt_expect_failure(cxt, with_keys(INTR, 1, 0), FAULT(DSC_AKEY, VALIDATION),
                       "*AKey 1, which has no vector (iv = 0)");
    cxt_set_key(cxt, 2, KEY_WITH_VECTOR(2));
    cxt_expect_failure(cxt, with_keys(INTR, 2, 0), FAULT(DSC_AKEY, VALIDATION),
                       "*AKey 2 has intr_num 2, past the 2 vectors");
}

void add_operation_tests(void)
{
    static const struct dut_config most = {.vectors = SDXI_MAX_VECTORS};
    static const struct dut_config two = {.vectors = 2};

    rig_add("/dma/write-immediate", test_write_immediate, NULL);
    rig_add("/dma/copy", test_copy, NULL);
    rig_add("/dma/adjacent-copies", test_adjacent_copies, NULL);
    rig_add("/dma/overlapping-copies", test_overlapping_copies, NULL);
    rig_add("/dma/repeated-copy", test_repeated_copy, NULL);
    rig_add("/dma/fill", test_fill, NULL);
    rig_add("/dma/long-fill", test_long_fill, NULL);
    rig_add("/dma/unreachable-buffers", test_unreachable_buffers, NULL);
    rig_add("/dma/unknown", test_unknown, NULL);
    rig_add("/atomic/32", test_atomics_32, NULL);
    rig_add("/atomic/64", test_atomics_64, NULL);
    rig_add("/atomic/without-return", test_atomic_without_return, NULL);
    rig_add("/atomic/bad-fields", test_atomic_bad_fields, NULL);
    rig_add("/interrupt/vectors", test_interrupt, &most);
    rig_add("/interrupt/bad-key", test_interrupt_bad_key, &two);
}
