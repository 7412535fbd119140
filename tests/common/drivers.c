/* SPDX-License-Identifier: MIT */
/*
 * What AMD's Linux drivers do, step by step: "V4" is the dmaengine driver as
 * posted, and "P2" the series that adds the error log and user contexts. Both
 * run under strict mode, which must have nothing to say.
 */
#include "suites.h"

#define CAP_LIMITS \
    (SDXI_CTL2_MAX_BUFFER | SDXI_CTL2_MAX_AKEY_SZ | SDXI_CTL2_MAX_CXT)
#define FENCED_INTR with_flags(INTR, SDXI_DSC_FE)

static struct cxt *kernel_context(struct rig *rig, uint16_t id)
{
    struct cxt *cxt = cxt_new(rig, id, 1024);

    cxt_set_key(cxt, 0, 0);
    cxt->l1_flags |= SDXI_L1_KA;
    cxt->ctl_flags |= SDXI_CXT_CTL_SE | SDXI_CXT_CTL_CSA;
    cxt_publish(cxt);
    return cxt;
}

static void stop_procedure(struct rig *rig)
{
    if (rig_state(rig) == SDXI_GSV_ACTIVE)
        rig_request(rig, SDXI_GSRV_STOP_SF);
    if (rig_state(rig) == SDXI_GSV_ERROR)
        rig_request(rig, SDXI_GSRV_RESET);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
}

static void clear_log(struct rig *rig)
{
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_write(rig, SDXI_MMIO_ERR_STS, 0xb);
    rig_write(rig, SDXI_MMIO_ERR_WRT, 0);
    rig_write(rig, SDXI_MMIO_ERR_RD, 0);
}

/* Probes the function as the driver does, up to just before its activation. */
static void probe(struct rig *rig)
{
    uint64_t cap1 = rig_read(rig, SDXI_MMIO_CAP1);

    g_assert_true(cap1 & SDXI_CAP1_MMIO64);
    rig_modify(rig, SDXI_MMIO_ERR_CFG, SDXI_ERR_CFG_EN, 0);
    g_assert_false(rig_read(rig, SDXI_MMIO_ERR_CFG) & SDXI_ERR_CFG_EN);
    stop_procedure(rig);

    rig_modify(rig, SDXI_MMIO_CTL0,
               SDXI_CTL0_FN_ERR_INTR_EN | SDXI_CTL0_FN_PASID_VL |
                   SDXI_CTL0_FN_PASID,
               0);
    rig_write(rig, SDXI_MMIO_CTL2, cap1 & CAP_LIMITS);
    rig_write(rig, SDXI_MMIO_CXT_L2, 0);
    rig_write(rig, SDXI_MMIO_ERR_CTL, 0);
    clear_log(rig);
    rig_write(rig, SDXI_MMIO_CTL2, cap1 & (CAP_LIMITS | SDXI_CAP1_OPB_000_CAP));

    /* The table is filled in only after the function knows where it is. */
    rig->l2 = rig_alloc(rig, PAGE);
    rig_write(rig, SDXI_MMIO_CXT_L2, rig->l2);
    rig->admin = kernel_context(rig, 0);
    cxt_set_state(rig->admin, SDXI_CXTV_RUN);
}

static void activate(struct rig *rig)
{
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
}

/* Writes Write_Index, and then the descriptors, of which the last signals. */
static void issue(struct cxt *cxt, const struct sdxi_desc *descs, size_t count)
{
    uint64_t index = cxt_reserve(cxt, count), block = rig_block(cxt->rig, 1);

    for (size_t i = 0; i + 1 < count; i++)
        cxt_fill(cxt, index++, descs[i]);
    cxt_fill(cxt, index,
             with_block(with_flags(descs[count - 1], SDXI_DSC_CSR), block));
    cxt_ring(cxt);
    assert_eq(rig_outcome(cxt->rig, block), SUCCEEDED);
}

static struct sdxi_desc fenced(struct cxt *cxt, enum sdxi_op op)
{
    return with_flags(desc_admin(op, 0, cxt->id, cxt->id), SDXI_DSC_FE);
}

static void issue_with_sync(struct cxt *cxt, struct sdxi_desc desc,
                            enum sdxi_sync_filter filter)
{
    struct sdxi_desc pair[] = {
        desc, desc_admin(SDXI_OP_SYNC, filter, cxt->id, cxt->id)};

    issue(cxt->rig->admin, pair, 2);
}

static struct cxt *v4_open_channel(struct rig *rig)
{
    struct cxt *cxt = kernel_context(rig, 1);
    struct sdxi_desc start = fenced(cxt, SDXI_OP_CXT_START_NM);

    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(1));
    issue(rig->admin, &start, 1);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
    return cxt;
}

static void v4_copy(struct cxt *cxt, unsigned int count)
{
    struct rig *rig = cxt->rig;
    uint64_t src = rig_random(rig, count * 64),
             dst = rig_alloc(rig, count * 64);
    uint64_t index = cxt_reserve(cxt, count + 1);
    unsigned int interrupts = rig_interrupts(rig, 1);
    g_autofree uint64_t *blocks = g_new(uint64_t, count);

    for (unsigned int i = 0; i < count; i++) {
        struct sdxi_desc copy = desc_copy(dst + i * 64, src + i * 64, 64);

        blocks[i] = rig_block(rig, 1);
        cxt_fill(cxt, index++,
                 with_block(with_flags(copy, SDXI_DSC_CSR), blocks[i]));
    }
    cxt_fill(cxt, index, FENCED_INTR);
    cxt_ring(cxt);
    assert_eq(rig_interrupts(rig, 1), interrupts + 1);
    for (unsigned int i = 0; i < count; i++)
        assert_eq(rig_outcome(rig, blocks[i]), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, count * 64));
}

static void forget(struct cxt *cxt)
{
    static const uint8_t zeros[sizeof(struct sdxi_cxt_ctl)];

    dut_mem_write(cxt->rig->dut, cxt->l1_entry, zeros,
                  sizeof(struct sdxi_cxt_l1_ent));
    dut_mem_write(cxt->rig->dut, cxt->ctl, zeros, sizeof(zeros));
    issue_with_sync(cxt,
                    desc_admin(SDXI_OP_CXT_UPD, SDXI_UPD_L1, cxt->id, cxt->id),
                    SDXI_SYNC_CXT);
}

static void release(struct cxt *cxt, enum sdxi_cxt_state state)
{
    issue_with_sync(cxt, fenced(cxt, SDXI_OP_CXT_STOP), SDXI_SYNC_STOP);
    assert_eq(cxt_state(cxt), state);
    forget(cxt);
}

static void test_v4(struct rig *rig)
{
    struct cxt *cxt;

    probe(rig);
    activate(rig);
    cxt = v4_open_channel(rig);
    v4_copy(cxt, 3);
    v4_copy(cxt, 1023);
    release(cxt, SDXI_CXTV_STOP_SW);

    /* The number is used again, and the freed memory looks like a context. */
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    v4_copy(v4_open_channel(rig), 1);
    stop_procedure(rig);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
    assert_eq(rig_interrupts(rig, 0), 0);
    dut_set_pci(rig->dut, false, false);
}

static void test_v4_failure(struct rig *rig)
{
    struct cxt *cxt;

    probe(rig);
    activate(rig);
    cxt = v4_open_channel(rig);
    assert_eq(cxt_run(cxt, desc_copy(DUT_HOLE, rig->l2, 8)), FAILED);
    rig_expect_reports(rig, "context 1, descriptor 0 (COPY): cannot write *");
    release(cxt, SDXI_CXTV_ERR_FN);
    assert_eq(rig_interrupts(rig, 0), 0);
}

static void test_v4_finds_it_active(struct rig *rig)
{
    struct cxt *old = rig_start(rig, 1);

    probe(rig);
    assert_eq(cxt_state(old), SDXI_CXTV_STOP_FN);
    activate(rig);
    v4_copy(v4_open_channel(rig), 1);
}

/* A function that stays in GSV_INIT gets a hard stop, which makes it fail. */
static void test_v4_stuck_in_init(struct rig *rig)
{
    probe(rig);
    rig_inject(rig, "hold:state=INIT");
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_INIT);
    rig_request(rig, SDXI_GSRV_STOP_HD);
    stop_procedure(rig);
    dut_set_pci(rig->dut, false, false);
}

static void p2_enable_log(struct rig *rig)
{
    clear_log(rig);
    rig_modify(rig, SDXI_MMIO_ERR_CTL, 0, SDXI_ERR_CTL_INTR_EN);
    rig_modify(rig, SDXI_MMIO_CTL0, 0, SDXI_CTL0_FN_ERR_INTR_EN);
    rig_write(rig, SDXI_MMIO_ERR_CFG, rig->log | SDXI_ERR_CFG_EN);
}

static void p2_probe(struct rig *rig)
{
    probe(rig);
    rig->log = rig_alloc(rig, PAGE);
    p2_enable_log(rig);
    activate(rig);
}

static void p2_start(struct cxt *cxt)
{
    issue_with_sync(cxt, fenced(cxt, SDXI_OP_CXT_START_NM), SDXI_SYNC_CXT);
}

static void test_p2(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t block;

    p2_probe(rig);
    cxt = cxt_new(rig, 200, 1024);
    p2_start(cxt);
    cxt_set_key(cxt, 2, KEY_WITH_VECTOR(2));
    issue_with_sync(cxt,
                    with_keys(desc_admin(SDXI_OP_AKEY_UPD, 0, 200, 200), 2, 2),
                    SDXI_SYNC_AKEY);

    /* The driver's library starts a signal at 0, and waits for a change. */
    block = rig_block(rig, 0);
    cxt_push(cxt, with_block(with_flags(with_keys(INTR, 2, 0), SDXI_DSC_CSR),
                             block));
    cxt_ring(cxt);
    g_assert_cmphex(rig_load(rig, block, 8), !=, 0);
    assert_eq(rig_interrupts(rig, 2), 1);

    rig_modify(rig, SDXI_MMIO_CTL0, 0, SDXI_PUT(SDXI_CTL0_FN_GRP_ID, 9));
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_BUFFER, 5);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    release(cxt, SDXI_CXTV_STOP_SW);

    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_modify(rig, SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN, 0);
    rig_modify(rig, SDXI_MMIO_CTL0, SDXI_CTL0_FN_ERR_INTR_EN, 0);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
    stop_procedure(rig);
    rig_write(rig, SDXI_MMIO_RKEY, 0);
    dut_set_pci(rig->dut, false, false);
}

/* The driver's selftest wraps the log, and sends no CXT_STOP after an error. */
static void test_p2_errors(struct rig *rig)
{
    p2_probe(rig);
    for (unsigned int i = 1; i <= 80; i++) {
        struct cxt *cxt = cxt_new(rig, 1, 1024);

        p2_start(cxt);
        cxt_push(cxt, desc_of(0));
        cxt_ring(cxt);
        assert_eq(rig_interrupts(rig, 0), i);
        assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);
        rig_write(rig, SDXI_MMIO_ERR_STS, 0xb);
        cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION), "*not an operation");
        forget(cxt);
    }
}

static void test_p2_suspend(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t ctl0, ctl2;

    p2_probe(rig);
    cxt = v4_open_channel(rig);
    v4_copy(cxt, 2);
    ctl0 = rig_read(rig, SDXI_MMIO_CTL0) & ~SDXI_CTL0_FN_GSR;
    ctl2 = rig_read(rig, SDXI_MMIO_CTL2);
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    stop_procedure(rig);
    dut_reset(rig->dut);

    rig_write(rig, SDXI_MMIO_CTL0, ctl0 | SDXI_GSRV_STOP_SF);
    rig_write(rig, SDXI_MMIO_CTL2, ctl2);
    rig_write(rig, SDXI_MMIO_CXT_L2, rig->l2);
    p2_enable_log(rig);
    activate(rig);
    cxt_set_state(rig->admin, SDXI_CXTV_RUN);
    cxt_ring(rig->admin);
    p2_start(cxt);
    v4_copy(cxt, 2);
}

/* Slots are reserved at prepare, and made valid, or into NOPs, much later. */
static void test_v3(struct rig *rig)
{
    uint64_t src = rig_random(rig, 64), dst = rig_alloc(rig, 64);
    struct cxt *cxt;

    probe(rig);
    activate(rig);
    cxt = v4_open_channel(rig);
    cxt_reserve(cxt, 3);
    cxt_fill(cxt, 0, desc_copy(dst, src, 64));
    cxt_ring(cxt);
    g_assert_true(rig_same(rig, dst, src, 64));
    dut_advance(rig->dut, 20000 * MSEC);
    cxt_fill(cxt, 1, NOP);
    cxt_fill(cxt, 2, NOP);
    assert_eq(cxt_run(cxt, with_flags(NOP, SDXI_DSC_FE)), SUCCEEDED);
}

static void test_2025(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_CTL0, 0);
    rig_expect_reports(rig, "*GSRV_RESET in GSV_ACTIVE*");
    probe(rig);
    activate(rig);
    cxt_ring(rig->admin);

    cxt = kernel_context(rig, 1);
    cxt_push(rig->admin, fenced(cxt, SDXI_OP_CXT_START_NM));
    cxt_ring(rig->admin);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    cxt_push(rig->admin, fenced(cxt, SDXI_OP_CXT_STOP));
    cxt_push(rig->admin, fenced(rig->admin, SDXI_OP_CXT_STOP));
    cxt_ring(rig->admin);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_STOP_SW);
}

/* This driver writes halves, stray bits and late limits, and sends no start. */
static void test_2022(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t block = rig_block(rig, 0xff);

    rig->l2 = rig_alloc(rig, PAGE);
    cxt = cxt_new(rig, 1, 1024);
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    dut_reg_write(rig->dut, SDXI_MMIO_CXT_L2, rig->l2 | 0xabc, 4);
    dut_reg_write(rig->dut, SDXI_MMIO_CXT_L2 + 4, 0, 4);
    dut_reg_write(rig->dut, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 4);
    dut_reg_write(rig->dut, SDXI_MMIO_CTL0 + 4, 0, 4);
    dut_reg_write(rig->dut, SDXI_MMIO_CTL2, 0x80800b, 4);
    dut_reg_write(rig->dut, SDXI_MMIO_CTL2 + 4, RIG_OP_GROUPS, 4);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2), 0x18007f800b);

    cxt_push(cxt, with_block(INTR, block));
    cxt_ring(cxt);
    assert_hex(rig_load(rig, block, 8), 0xfe);
    assert_eq(rig_interrupts(rig, 1), 1);
}

void add_driver_tests(void)
{
    static const struct dut_config strict = {.strict = true};
    static const struct dut_config large = {.contexts = 256, .strict = true};
    static const struct dut_config reorder = {.strict = true, .reorder = true};

    rig_add("/drivers/v4", test_v4, &strict);
    rig_add("/drivers/v4-reordered", test_v4, &reorder);
    rig_add("/drivers/v4-failure", test_v4_failure, &strict);
    rig_add("/drivers/v4-finds-it-active", test_v4_finds_it_active, &strict);
    rig_add("/drivers/v4-stuck-in-init", test_v4_stuck_in_init, &strict);
    rig_add("/drivers/p2", test_p2, &large);
    rig_add("/drivers/p2-errors", test_p2_errors, &strict);
    rig_add("/drivers/p2-suspend", test_p2_suspend, &strict);
    rig_add("/drivers/v3", test_v3, &strict);
    rig_add("/drivers/2025", test_2025, NULL);
    rig_add("/drivers/2022", test_2022, NULL);
}
