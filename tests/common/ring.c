/* SPDX-License-Identifier: MIT */
/* The ring protocol, doorbells and completion. */
#include "suites.h"

static void test_sizes(struct rig *rig)
{
    static const uint32_t sizes[] = {1, 2, 3, 100, 1024, 1025};

    rig_activate(rig);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        struct cxt *cxt = cxt_new(rig, 1 + i, sizes[i] + 1);
        uint64_t sum = rig_alloc(rig, 8), expected = 0;

        /* Aligned to 64 bytes only, and about to pass 32 bits. */
        cxt->ring += 64;
        cxt->entries--;
        cxt_publish(cxt);
        cxt_reserve(cxt, UINT32_MAX - 1);
        rig_store(rig, cxt->sts + 8, cxt->next, 8);
        cxt_start(cxt);
        for (int lap = 0; lap < 2; lap++) {
            for (uint32_t n = 0; n < sizes[i]; n++) {
                expected += cxt->next;
                cxt_push(cxt,
                         desc_atomic(SDXI_OP_UADD, 8, sum, cxt->next, 0, 0));
            }
            cxt_ring(cxt);
            assert_eq(cxt_read_index(cxt), cxt->next);
            assert_eq(rig_load(rig, sum, 8), expected);
        }
    }
}

static void test_bad_size(struct rig *rig)
{
    rig_activate(rig);
    for (uint32_t entries = 0; entries <= 1025; entries += 1025) {
        struct cxt *cxt = cxt_new(rig, 1, entries);

        cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
        cxt_expect_error(cxt, FAULT(CXT_CTL, VALIDATION),
                         "*ds_ring_sz is *: it must be from 1 to 1024");
    }
}

static void test_emptied_while_busy(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig_inject(rig, "delay:time=1ms");
    block = cxt_submit(cxt, NOP);
    cxt->entries = 0;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_CTL);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    cxt_expect_error(cxt, FAULT(CXT_CTL, VALIDATION), "*ds_ring_sz is 0: *");
}

static void test_clears_only_valid_bit(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc found, desc = with_flags(desc_store(rig_alloc(rig, 8), 1),
                                              SDXI_DSC_SE | SDXI_DSC_FE |
                                                  SDXI_DSC_CSR | SDXI_DSC_RB);

    cxt_push(cxt, desc);
    cxt_ring(cxt);
    dut_mem_read(rig->dut, cxt->ring, &found, sizeof(found));
    g_assert_cmpmem(&found, sizeof(found), &desc, sizeof(desc));
    assert_eq(cxt_read_index(cxt), 1);
}

/* Two producers: the later one rings first, and the earlier one's is stale. */
static void test_waits_for_valid_bit(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_reserve(cxt, 2);
    cxt_fill(cxt, 1, NOP);
    cxt_ring(cxt);
    dut_advance(rig->dut, 60000 * MSEC);
    assert_eq(cxt_read_index(cxt), 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);

    cxt_fill(cxt, 0, NOP);
    dut_doorbell(rig->dut, rig->doorbell_stride, 1, 8);
    dut_settle(rig->dut);
    assert_eq(cxt_read_index(cxt), 2);
}

static void test_stays_below_write_index(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    cxt_fill(cxt, 1, NOP);
    dut_doorbell(rig->dut, rig->doorbell_stride, 2, 8);
    dut_settle(rig->dut);
    assert_eq(cxt_read_index(cxt), 1);
}

static void test_bad_write_index(struct rig *rig)
{
    static const uint64_t bad[] = {0, 1 + 1024 + 1, 1ULL << 32, UINT64_MAX};

    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        struct cxt *cxt = rig_start(rig, 1 + i);

        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
        rig_store(rig, cxt->write_index, bad[i], 8);
        cxt_ring(cxt);
        cxt_expect_error(cxt, FAULT(WRT_IDX, VALIDATION),
                         "context ?: Write_Index is *: it must be from "
                         "Read_Index (1) to 1024 above that");
    }
}

static void test_unreadable(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, 8);
    cxt_reserve(cxt, 1);
    cxt->ring = DUT_HOLE;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    cxt_expect_error(cxt, FAULT(DSC_GEN, ACCESS),
                     "context 1, descriptor 0: cannot read the ring at *");
    assert_eq(cxt_read_index(cxt), 0);

    cxt = cxt_new(rig, 2, 8);
    cxt->write_index = DUT_HOLE;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    cxt_expect_error(cxt, FAULT(WRT_IDX, ACCESS), "*cannot read Write_Index*");
}

static void test_doorbell_forms(struct rig *rig)
{
    static const struct {
        uint64_t offset, value, size;
    } forms[] = {{0, 0, 8}, {0, UINT64_MAX, 8}, {0, 3, 4}, {4, 0, 4}};
    struct cxt *cxt = rig_start(rig, 3);

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        uint64_t block = cxt_queue(cxt, NOP);

        dut_doorbell(rig->dut, 2 * rig->doorbell_stride, cxt->next, 8);
        dut_settle(rig->dut);
        assert_eq(rig_outcome(rig, block), PENDING);
        dut_doorbell(rig->dut, 3 * rig->doorbell_stride + forms[i].offset,
                     forms[i].value, forms[i].size);
        dut_settle(rig->dut);
        assert_eq(rig_outcome(rig, block), SUCCEEDED);
    }
}

static void test_doorbell_before_active(struct rig *rig)
{
    uint64_t block;

    rig_prepare(rig);
    block = cxt_submit(rig->admin, NOP);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_outcome(rig, block), PENDING);
    cxt_ring(rig->admin);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

static void test_signal_subtracts(struct rig *rig)
{
    static const uint64_t signals[] = {1, 0, 0xff, 1ULL << 32};
    struct cxt *cxt = rig_start(rig, 1);

    for (uint32_t csr = 0; csr <= SDXI_DSC_CSR; csr += SDXI_DSC_CSR) {
        for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
            uint64_t block = rig_block(rig, signals[i]);

            cxt_push(cxt, with_block(with_flags(NOP, csr), block));
            cxt_ring(cxt);
            assert_hex(rig_load(rig, block, 8), signals[i] - 1);
            g_assert_true(rig_is_zero(rig, block + 8, 24));
        }
    }
}

/* A later success does not clear er, and np = 1 leaves the block alone. */
static void test_shared_block(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = rig_block(rig, 3);

    rig_store(rig, block + 8, 0x1234, 4);
    cxt_push(cxt, with_block(NOP, block));
    cxt_push(cxt, with_block(NOP, block | SDXI_DSC_NP));
    cxt_push(cxt, with_block(desc_of(0), block));
    cxt_push(cxt, with_block(NOP, block));
    cxt_ring(cxt);
    assert_eq(rig_load(rig, block, 8), 1);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 2), "*");
    cxt_recover(cxt);
    assert_eq(rig_load(rig, block, 8), 0);
    assert_hex(rig_load(rig, block + 8, 8), 0x80001234);
}

static void test_unreachable_block(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, with_block(INTR, DUT_HOLE));
    cxt_ring(cxt);
    cxt_expect_error(cxt, FAULT(DSC_CSB, ACCESS),
                     "*cannot * the csb_ptr block at 0x7000000000: *");
    assert_eq(cxt_read_index(cxt), 1);
    assert_eq(rig_interrupts(rig, 1), 0);
}

void add_ring_tests(void)
{
    static const struct dut_config small = {.max_ring_entries = 1024};
    static const struct dut_config strict = {.strict = true};
    static const struct dut_config wide = {.contexts = 4,
                                           .doorbell_stride = 64 * KIB};

    rig_add("/ring/sizes", test_sizes, NULL);
    rig_add("/ring/bad-size", test_bad_size, &small);
    rig_add("/ring/emptied-while-busy", test_emptied_while_busy, &strict);
    rig_add("/ring/clears-only-valid-bit", test_clears_only_valid_bit, NULL);
    rig_add("/ring/waits-for-valid-bit", test_waits_for_valid_bit, &strict);
    rig_add("/ring/below-write-index", test_stays_below_write_index, NULL);
    rig_add("/ring/bad-write-index", test_bad_write_index, NULL);
    rig_add("/ring/unreadable", test_unreadable, NULL);
    rig_add("/doorbell/forms", test_doorbell_forms, NULL);
    rig_add("/doorbell/stride", test_doorbell_forms, &wide);
    rig_add("/doorbell/before-active", test_doorbell_before_active, NULL);
    rig_add("/completion/signal-subtracts", test_signal_subtracts, NULL);
    rig_add("/completion/shared-block", test_shared_block, NULL);
    rig_add("/completion/unreachable-block", test_unreachable_block, NULL);
}
