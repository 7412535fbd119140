/* SPDX-License-Identifier: MIT */
/* Strict mode: each report, and its silence when the rule is kept. */
#include "suites.h"

/* Strict mode only reports. */
static void run_reported(struct cxt *cxt, struct sdxi_desc desc,
                         const char *pattern)
{
    assert_eq(cxt_run(cxt, desc), SUCCEEDED);
    rig_expect_reports(cxt->rig, pattern);
}

static void test_tables_changed(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt->max_buffer = 3;
    cxt_publish(cxt);
    run_reported(cxt, NOP, "strict: *context 1: * changed while it runs, *");
    run_reported(cxt, NOP, "");
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    run_reported(cxt, NOP, "strict: *context 1: *CXT_UPD with no SYNC*");

    cxt->max_buffer = 4;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
    run_reported(cxt, NOP, "");

    rig_store(rig, cxt->ctl, 0, 8);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    rig_expect_reports(rig, "strict: *context 1: * became invalid while it *");
}

static void test_key_changed(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    /* Before its first use, a key may change freely. */
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    run_reported(cxt, INTR, "");
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(3));
    run_reported(
        cxt, INTR,
        "strict: *context 1, descriptor 1 (INTR): AKey 0 changed after "
        "its first use, with no AKEY_UPD and SYNC: *");

    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(4));
    cxt_admin(cxt, SDXI_OP_AKEY_UPD, 0);
    run_reported(cxt, INTR, "*AKey 0 changed*an update but no SYNC*");

    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(5));
    cxt_push(rig->admin,
             with_keys(desc_admin(SDXI_OP_AKEY_UPD, 0, 1, 1), 1, 255));
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    run_reported(cxt, INTR, "*AKey 0 changed*no AKEY_UPD and SYNC*");
}

static void test_key_changed_properly(struct rig *rig)
{
    static const uint32_t ways[][3] = {
        {SDXI_OP_AKEY_UPD, 0, SDXI_SYNC_AKEY},
        {SDXI_OP_CXT_UPD, SDXI_UPD_L1, SDXI_SYNC_CXT},
        {SDXI_OP_FN_UPD, 0, SDXI_SYNC_FN},
    };
    struct cxt *cxt = rig_start(rig, 1);

    run_reported(cxt, INTR, "");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2 + i));
        cxt_admin(cxt, ways[i][0], ways[i][1]);
        cxt_admin(cxt, SDXI_OP_SYNC, ways[i][2]);
        run_reported(cxt, INTR, "");
        assert_eq(rig_interrupts(rig, 2 + i), 1);
    }
}

static void test_reserved_in_registers(struct rig *rig)
{
    static const struct {
        uint64_t offset, bit;
        const char *name;
    } cases[] = {
        {SDXI_MMIO_CTL0, 3, "CTL0"},       {SDXI_MMIO_GRP_ENUM, 2, "GRP_ENUM"},
        {SDXI_MMIO_CTL2, 11, "CTL2"},      {SDXI_MMIO_CXT_L2, 0, "CXT_L2"},
        {SDXI_MMIO_RKEY, 5, "RKEY"},       {SDXI_MMIO_ERR_CTL, 63, "ERR_CTL"},
        {SDXI_MMIO_ERR_STS, 2, "ERR_STS"}, {SDXI_MMIO_ERR_CFG, 6, "ERR_CFG"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = g_strdup_printf(
            "strict: *bit %d of MMIO_%s is reserved and must be 0",
            (int)cases[i].bit, cases[i].name);

        rig_write(rig, cases[i].offset, SDXI_BIT(cases[i].bit));
        rig_expect_reports(rig, line);
    }
}

static void flip(struct rig *rig, uint64_t addr, unsigned int bit)
{
    addr += bit / 8;
    rig_store(rig, addr, rig_load(rig, addr, 1) ^ 1 << bit % 8, 1);
}

static void test_reserved_in_tables(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 128, 8);
    flip(rig, rig->l2 + 8, 11);
    flip(rig, cxt->l1_entry, 152);
    flip(rig, cxt->ctl, 131);
    flip(rig, cxt->akeys, 80);
    cxt_start(cxt);
    run_reported(cxt, INTR,
                 "strict: *context 128: bit 11 of the level-2 entry is res*\n"
                 "strict: *context 128: bit 152 of the level-1 entry is res*\n"
                 "strict: *context 128: bit 131 of CXT_CTL is reserved*\n"
                 "strict: *(INTR): bit 80 of the AKey entry is reserved*");
}

static void test_reserved_in_descriptors(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, PAGE), dst = rig_alloc(rig, PAGE);
    const struct {
        struct sdxi_desc desc;
        unsigned int bit;
    } cases[] = {
        {NOP, 6},
        {NOP, 32},
        {desc_store(dst, 1), 37},
        {desc_copy(dst, src, 8), 256},
        {desc_repcopy(dst, src, PAGE, 1), 192},
        {desc_atomic(SDXI_OP_XOR, 8, dst, 1, 2, src), 321},
        {INTR, 112},
        {desc_of(SDXI_OP_SYNC), 40},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct sdxi_desc desc = cases[i].desc;
        struct cxt *owner = i + 1 < G_N_ELEMENTS(cases) ? cxt : rig->admin;
        g_autofree char *line = g_strdup_printf(
            "strict: *: bit %u of the descriptor is reserved*", cases[i].bit);

        run_reported(owner, desc, "");
        ((uint8_t *)&desc)[cases[i].bit / 8] |= 1 << cases[i].bit % 8;
        run_reported(owner, desc, line);
    }
}

static void test_overlap(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, PAGE);

    run_reported(cxt, desc_copy(buf + 64, buf, 64), "");
    run_reported(cxt, desc_copy(buf, buf + 64, 64), "");
    run_reported(cxt, desc_copy(buf + 63, buf, 64),
                 "strict: *addr0 buffer at * and the addr1 buffer at * over*");
    run_reported(cxt, desc_copy(buf, buf + 63, 64), "*overlap*");
    run_reported(cxt, desc_atomic(SDXI_OP_OR, 8, buf, 0, 0, buf),
                 "*addr0 buffer * the ret_data_ptr location * overlap*");

    rig_store(rig, buf, 1, 8);
    cxt_push(cxt, with_block(desc_store(buf + 24, 0), buf));
    cxt_ring(cxt);
    rig_expect_reports(rig, "*addr0 buffer * the csb_ptr block * overlap*");
}

static void test_register_timing(struct rig *rig)
{
    rig_inject(rig, "hold:state=INIT");
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_reports(rig, "strict: *MMIO_CTL0 written in GSV_STOP: write "
                            "MMIO_CXT_L2 before GSRV_ACTIVE");
    dut_reset(rig->dut);
    rig_inject(rig, "hold:state=STOPG_SF");
    rig_activate(rig);

    rig_modify(rig, SDXI_MMIO_CTL0, 0, SDXI_PUT(SDXI_CTL0_FN_PASID, 1));
    rig_expect_reports(rig, "*GSV_ACTIVE: change fn_pasid only in GSV_STOP");
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_OPB_000_AVL, 0);
    rig_expect_reports(rig, "*change opb_000_avl only in GSV_STOP");
    rig_modify(rig, SDXI_MMIO_ERR_CFG, 0, SDXI_PUT(SDXI_ERR_CFG_SZ, 1));
    rig_expect_reports(rig, "*MMIO_ERR_CFG*clear en before changing ptr or sz");
    rig_write(rig, SDXI_MMIO_RKEY, PAGE | SDXI_RKEY_EN);
    rig_write(rig, SDXI_MMIO_RKEY, 2 * PAGE | SDXI_RKEY_EN);
    rig_expect_reports(rig, "*MMIO_RKEY*clear en before changing ptr or sz");
    rig_write(rig, SDXI_MMIO_ERR_RD, 1);
    rig_write(rig, SDXI_MMIO_ERR_RD, 0);
    rig_expect_reports(rig, "*MMIO_ERR_RD*must not pass MMIO_ERR_WRT");

    rig_request(rig, SDXI_GSRV_STOP_SF);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_reports(rig, "*GSV_STOPG_SF: GSRV_ACTIVE is ignored until *");
}

static void test_to_no_effect(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 1, 2);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 1, 1);
    rig_expect_reports(rig,
                       "strict: *context 1: CXT_START_NM does nothing: the "
                       "level-1 entry is not valid (vl = 0)");
    cxt = cxt_new(rig, 1, 8);
    cxt_ring(cxt);
    rig_expect_reports(rig, "strict: *context 1: the doorbell does nothing: "
                            "CXT_STS.state is CXTV_STOP_SW");
    cxt_set_state(cxt, SDXI_CXTV_ERR_FN);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    rig_expect_reports(rig, "*CXT_START_NM does nothing: * is CXTV_ERR_FN");

    cxt_recover(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_ring(cxt);
    rig_expect_reports(rig, "");

    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_CXT, 0);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    rig_expect_reports(rig, "*(CXT_START_NM): it does nothing: context 1 is "
                            "past MMIO_CTL2.max_cxt");
}

void add_strict_tests(void)
{
    static const struct dut_config strict = {.contexts = 256, .strict = true};

    rig_add("/strict/tables-changed", test_tables_changed, &strict);
    rig_add("/strict/key-changed", test_key_changed, &strict);
    rig_add("/strict/key-changed-properly", test_key_changed_properly, &strict);
    rig_add("/strict/reserved/registers", test_reserved_in_registers, &strict);
    rig_add("/strict/reserved/tables", test_reserved_in_tables, &strict);
    rig_add("/strict/reserved/descriptors", test_reserved_in_descriptors,
            &strict);
    rig_add("/strict/overlap", test_overlap, &strict);
    rig_add("/strict/register-timing", test_register_timing, &strict);
    rig_add("/strict/to-no-effect", test_to_no_effect, &strict);
}
