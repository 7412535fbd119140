/* SPDX-License-Identifier: MIT */
/* Functions that lack what SDXI leaves optional. */
#include "suites.h"

#define LACKS_MODE      "*a completion mode that MMIO_CAP0.cs_cap lacks"
#define LACKS_OPERATION "*lacks the operation: bit ? of MMIO_CAP1.opb_000_cap*"

static uint64_t offered_groups(struct rig *rig)
{
    return SDXI_GET(SDXI_CAP1_OPB_000_CAP, rig_read(rig, SDXI_MMIO_CAP1));
}

/* The function must have only the mode of this cs_cap and this csr flag. */
static void check_one_mode(struct rig *rig, uint64_t cs_cap, uint32_t csr)
{
    uint64_t word = rig_alloc(rig, 8), block;
    struct cxt *cxt;

    assert_eq(SDXI_GET(SDXI_CAP0_CS_CAP, rig_read(rig, SDXI_MMIO_CAP0)),
              cs_cap);
    rig->block_flags = csr;
    cxt = rig_start(rig, 1);
    /* The flag means nothing in a descriptor that has no block. */
    cxt_push(cxt, with_flags(desc_store(word, 1), csr ^ SDXI_DSC_CSR));
    assert_eq(cxt_run(cxt, with_flags(NOP, SDXI_DSC_FE)), SUCCEEDED);

    rig->block_flags = csr ^ SDXI_DSC_CSR;
    block = cxt_submit(cxt, desc_store(word, 2));
    assert_eq(rig_outcome(rig, block), FAILED);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 2), LACKS_MODE);
    assert_eq(rig_load(rig, word, 8), 1);
}

static void test_atomic_mode_only(struct rig *rig)
{
    check_one_mode(rig, 0, 0);
}

static void test_simple_mode_only(struct rig *rig)
{
    check_one_mode(rig, 3, SDXI_DSC_CSR);
}

static void test_no_optional_groups(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t word = rig_alloc(rig, 8);

    assert_hex(offered_groups(rig), 0);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2) & SDXI_CTL2_OPB_000_AVL, 0);
    cxt_expect_refusal(cxt, INTR, LACKS_OPERATION);
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_UADD, 8, word, 1, 0, 0),
                       LACKS_OPERATION);
    assert_eq(rig_interrupts(rig, 1), 0);
    assert_eq(rig_load(rig, word, 8), 0);
    assert_eq(cxt_run(cxt, desc_store(word, 1)), SUCCEEDED);
}

static void test_minimal_atomics(struct rig *rig)
{
    static const enum sdxi_op minimal[] = {SDXI_OP_SWAP, SDXI_OP_UADD,
                                           SDXI_OP_CMPSWAP};
    uint64_t word = rig_alloc(rig, 8);
    struct cxt *cxt;

    assert_hex(offered_groups(rig), 0x30);
    rig_prepare(rig);
    rig_modify(rig, SDXI_MMIO_CTL2, 0, SDXI_CTL2_OPB_000_AVL);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    cxt = rig_start(rig, 1);
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_UADD, 8, word, 1, 0, 0),
                       "*bit 5 of CXT_L1_ENT.opb_000_enb must be set");

    cxt = cxt_new(rig, 2, SDXI_MIN_RING_ENTRIES);
    cxt->op_groups = SDXI_OPB_MIN_ATOMIC;
    cxt_publish(cxt);
    cxt_start(cxt);
    for (uint64_t i = 0; i < G_N_ELEMENTS(minimal); i++) {
        /* The word goes from 0 to 1, to 3 and to 9. */
        assert_eq(cxt_run(cxt, desc_atomic(minimal[i], 8, word, i + 1, 9, 0)),
                  SUCCEEDED);
    }
    cxt_expect_refusal(cxt, desc_atomic(SDXI_OP_XOR, 8, word, 1, 0, 0),
                       LACKS_OPERATION);
    assert_eq(rig_load(rig, word, 8), 9);
}

static void test_larger_log(struct rig *rig)
{
    assert_eq(SDXI_GET(SDXI_CAP1_MAX_ERRLOG_SZ, rig_read(rig, SDXI_MMIO_CAP1)),
              3);
    rig_write(rig, SDXI_MMIO_ERR_CFG, SDXI_ERR_CFG_SZ);
    assert_eq(SDXI_GET(SDXI_ERR_CFG_SZ, rig_read(rig, SDXI_MMIO_ERR_CFG)), 14);
}

static void test_split_writes(struct rig *rig)
{
    assert_hex(rig_read(rig, SDXI_MMIO_CAP1) & SDXI_CAP1_MMIO64, 0);
    rig_write(rig, SDXI_MMIO_CXT_L2, 0x123456789abcd000);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), 0x123456789abcd000);
    rig_write(rig, SDXI_MMIO_VERSION, 0);
    rig_expect_reports(rig, "*it is read-only\n*it is read-only");
}

void add_variant_tests(void)
{
    static const struct dut_config lean = {
        .completion_modes = SDXI_COMPLETION_ATOMIC,
        .atomics = SDXI_ATOMICS_NONE,
        .no_intr_group = true,
        .no_mmio64 = true,
        .max_log_entries = MIB,
    };
    static const struct dut_config simple = {
        .completion_modes = SDXI_COMPLETION_SIMPLE,
    };
    static const struct dut_config minimal = {.atomics = SDXI_ATOMICS_MINIMAL};

    rig_add("/variants/atomic-mode-only", test_atomic_mode_only, &lean);
    rig_add("/variants/simple-mode-only", test_simple_mode_only, &simple);
    rig_add("/variants/no-optional-groups", test_no_optional_groups, &lean);
    rig_add("/variants/minimal-atomics", test_minimal_atomics, &minimal);
    rig_add("/variants/larger-log", test_larger_log, &lean);
    rig_add("/variants/split-writes", test_split_writes, &lean);
}
