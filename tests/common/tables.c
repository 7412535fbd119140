/* SPDX-License-Identifier: MIT */
/* The context tables and the AKey table. */
#include "suites.h"

static void test_two_levels(struct rig *rig)
{
    static const uint16_t ids[] = {1, 127, 128, 129, 513, 4096, 65535};
    struct cxt *cxts[G_N_ELEMENTS(ids)];

    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        cxts[i] = rig_start(rig, ids[i]);
        assert_eq(cxt_run(cxts[i], NOP), SUCCEEDED);
    }
    cxt_expect_refusal(cxts[6], desc_of(0), "context 65535, descriptor 1: *");
    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        assert_eq(cxt_state(cxts[i]), SDXI_CXTV_STOP_FN);
}

static void test_invalid_entries(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t block;

    rig_activate(rig);
    cxt = cxt_new(rig, 128, 8);
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    block = cxt_queue(cxt, NOP);
    for (int level = 0; level < 3; level++) {
        uint64_t entries[] = {rig->l2 + 8, cxt->l1_entry, cxt->ctl};
        uint64_t word = rig_load(rig, entries[level], 8);

        rig_store(rig, entries[level], word & ~1ULL, 8);
        cxt_ring(cxt);
        cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
        assert_eq(rig_outcome(rig, block), PENDING);
        rig_store(rig, entries[level], word, 8);
    }
    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

static void test_unreadable_entries(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 128, 8);
    cxt->sts = DUT_HOLE;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    rig_expect_reports(rig, "context 128: cannot read CXT_STS at 0x70*");
    cxt_expect_entry(cxt, FAULT(CXT_STS, ACCESS));

    rig_store(rig, cxt->l1_entry, DUT_HOLE | SDXI_L1_VL, 8);
    cxt_ring(cxt);
    rig_expect_reports(rig, "context 128: cannot read CXT_CTL at 0x70*");
    cxt_expect_entry(cxt, FAULT(CXT_CTL, ACCESS));

    rig_store(rig, rig->l2 + 8, DUT_HOLE | SDXI_L2_VL, 8);
    cxt_ring(cxt);
    rig_expect_reports(rig, "context 128: cannot read the level-1 entry at *");
    cxt_expect_entry(cxt, FAULT(CXT_L1, ACCESS));

    rig_request(rig, SDXI_GSRV_RESET);
    rig_request(rig, SDXI_GSRV_RESET);
    rig_write(rig, SDXI_MMIO_CXT_L2, DUT_HOLE);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    cxt_ring(cxt);
    rig_expect_reports(rig, "*GSRV_RESET*\n*cannot read the level-2 entry *");
    cxt_expect_entry(cxt, FAULT(CXT_L2, ACCESS));
}

static void test_max_cxt(struct rig *rig)
{
    struct cxt *last = rig_start(rig, 4), *past = cxt_new(rig, 5, 8);

    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_CXT,
               SDXI_PUT(SDXI_CTL2_MAX_CXT, 4));
    rig_admin(rig, SDXI_OP_CXT_STOP, 0, 4, 5);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 4, 5);
    assert_eq(cxt_state(last), SDXI_CXTV_RUN);
    assert_eq(cxt_state(past), SDXI_CXTV_STOP_SW);
    cxt_set_state(past, SDXI_CXTV_RUN);
    assert_eq(cxt_run(past, NOP), PENDING);
}

static void republish(struct cxt *cxt)
{
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
}

static void test_op_groups(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc add =
        desc_atomic(SDXI_OP_UADD, 8, rig_alloc(rig, 8), 1, 0, 0);

    cxt->op_groups = SDXI_OPB_MIN_ATOMIC;
    republish(cxt);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    cxt_expect_refusal(cxt, add, "*AtomicGrp is off: bit 3 of CXT_L1_ENT.*");
    cxt_expect_refusal(cxt, INTR, "*IntrGrp is off: bit 4 of CXT_L1_ENT.*");

    cxt->op_groups = RIG_OP_GROUPS;
    republish(cxt);
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_OPB_000_AVL, 0);
    cxt_expect_refusal(cxt, add, "*AtomicGrp is off: bit 3 of MMIO_CTL2.*");
    cxt_expect_refusal(cxt, INTR, "*IntrGrp is off: bit 4 of MMIO_CTL2.*");
}

static void test_max_buffer(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, 4 * MIB), dst = rig_alloc(rig, 4 * MIB);

    cxt->max_buffer = 1;
    republish(cxt);
    assert_eq(cxt_run(cxt, desc_copy(dst, src, 4 * MIB)), SUCCEEDED);
    cxt_expect_refusal(cxt, desc_copy(dst, src, 4 * MIB + 1),
                       "*size asks for 4194305 bytes, above the 4194304 of "
                       "CXT_L1_ENT.max_buffer");

    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_BUFFER, 0);
    assert_eq(cxt_run(cxt, desc_repcopy(dst, src, PAGE, 512)), SUCCEEDED);
    cxt_expect_refusal(cxt, desc_repcopy(dst, src, PAGE, 513),
                       "*nsize and num ask * of MMIO_CTL2.max_buffer");
    cxt_expect_refusal(cxt, desc_copy(dst, src, SDXI_COPY_MAX_BYTES),
                       "*size asks for 4294967296 bytes*");
}

static void test_key_index(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc store = desc_store(rig_alloc(rig, 8), 1);

    cxt->akeys = rig_alloc(rig, MIB);
    cxt_set_key(cxt, 255, SDXI_KEY_VL);
    cxt_set_key(cxt, 256, SDXI_KEY_VL);
    cxt_set_key(cxt, 65535, SDXI_KEY_VL);
    republish(cxt);
    assert_eq(cxt_run(cxt, with_keys(store, 255, 0)), SUCCEEDED);
    cxt_expect_failure(cxt, with_keys(store, 256, 0),
                       FAULT(DSC_AKEY, VALIDATION),
                       "*akey0 is 256, past the AKey table of 256 entries");

    cxt->akey_sz = 15;
    republish(cxt);
    assert_eq(cxt_run(cxt, with_keys(store, 65535, 0)), SUCCEEDED);
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_AKEY_SZ,
               SDXI_PUT(SDXI_CTL2_MAX_AKEY_SZ, 1));
    cxt_expect_failure(cxt, with_keys(store, 65535, 0),
                       FAULT(DSC_AKEY, VALIDATION), "*table of 512 entries");
}

static void test_key_invalid(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, PAGE), dst = rig_alloc(rig, PAGE);
    const struct sdxi_desc users[] = {
        desc_copy(dst, src, PAGE), desc_repcopy(dst, src, PAGE, 1),
        desc_store(dst, 1), desc_atomic(SDXI_OP_SWAP, 4, dst, 1, 0, 0), INTR};

    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        cxt_expect_failure(cxt, with_keys(users[i], 2, 0),
                           FAULT(DSC_AKEY, VALIDATION),
                           "*akey0 names AKey 2, which is not valid (vl = 0)");
    for (size_t i = 0; i < 2; i++)
        cxt_expect_failure(cxt, with_keys(users[i], 0, 2),
                           FAULT(DSC_AKEY, VALIDATION), "*akey1 names AKey 2*");
    g_assert_true(rig_is_zero(rig, dst, PAGE));

    /* An invalid entry is not cached, and hints are ignored. */
    cxt_set_key(cxt, 2, SDXI_KEY_VL | SDXI_KEY_STE | SDXI_KEY_PH << 32);
    assert_eq(cxt_run(cxt, with_keys(users[0], 2, 2)), SUCCEEDED);
}

static void test_key_unreadable(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt->akeys = DUT_HOLE;
    republish(cxt);
    cxt_expect_failure(cxt, INTR, FAULT(DSC_AKEY, ACCESS),
                       "*cannot read the AKey entry at 0x7000000000: *");
}

static void test_key_remote(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, PAGE);

    cxt_set_key(cxt, 1, KEY_WITH_VECTOR(1) | 2 << 16);
    cxt_expect_failure(cxt, with_keys(desc_copy(buf, buf + 8, 8), 0, 1),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1),
                       "*tgt_sfunc 0x2 refuses RKey 0: there is no such*");
    cxt_expect_failure(cxt, with_keys(INTR, 1, 0),
                       FAULT(DSC_BUF, ACCESS, .buffer = -1), "*tgt_sfunc 0x2*");
}

static void test_key_revoked(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, MIB), dst = rig_alloc(rig, MIB), block;

    rig_inject(rig, "throttle:bps=1M");
    block = cxt_submit(cxt, desc_copy(dst, src, MIB));
    cxt_set_key(cxt, 0, 0);
    cxt_admin(cxt, SDXI_OP_AKEY_UPD, 0);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    rig_inject(rig, "");
    assert_eq(rig_outcome(rig, block), FAILED);
    g_assert_true(rig_is_zero(rig, dst + 16 * KIB, MIB - 16 * KIB));
    cxt_expect_error(cxt, FAULT(DSC_AKEY, VALIDATION), "*AKey 0*not valid*");
}

void add_table_tests(void)
{
    static const struct dut_config most = {.contexts = SDXI_MAX_CONTEXTS};
    static const struct dut_config two_tables = {.contexts = 256};

    rig_add("/tables/two-levels", test_two_levels, &most);
    rig_add("/tables/invalid-entries", test_invalid_entries, &two_tables);
    rig_add("/tables/unreadable-entries", test_unreadable_entries, &two_tables);
    rig_add("/tables/max-cxt", test_max_cxt, NULL);
    rig_add("/tables/operation-groups", test_op_groups, NULL);
    rig_add("/tables/max-buffer", test_max_buffer, NULL);
    rig_add("/keys/index", test_key_index, NULL);
    rig_add("/keys/invalid", test_key_invalid, NULL);
    rig_add("/keys/unreadable", test_key_unreadable, NULL);
    rig_add("/keys/remote", test_key_remote, NULL);
    rig_add("/keys/revoked", test_key_revoked, NULL);
}
