/* SPDX-License-Identifier: MIT */
/* The error log and its interrupt. */
#include "suites.h"

/* Context 0 restarts without an admin operation, which keeps these quick. */
static void provoke(struct rig *rig, const char *reports)
{
    assert_eq(cxt_run(rig->admin, desc_of(0)), FAILED);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_ERR_FN);
    rig_expect_reports(rig, reports);
    cxt_set_state(rig->admin, SDXI_CXTV_RUN);
}

static void expect_entry(struct rig *rig, uint64_t index)
{
    cxt_expect_entry(rig->admin, FAULT(DSC_GEN, VALIDATION, .index = index));
}

static void move_log(struct rig *rig, uint64_t cfg)
{
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_write(rig, SDXI_MMIO_ERR_CFG, cfg | SDXI_ERR_CFG_EN);
}

static void test_stops_one_context(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1), *other = rig_start(rig, 2);
    uint64_t before = cxt_queue(cxt, NOP), bad = cxt_queue(cxt, desc_of(0));
    uint64_t after = cxt_submit(cxt, INTR);

    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, before), SUCCEEDED);
    assert_eq(rig_outcome(rig, bad), FAILED);
    assert_eq(rig_outcome(rig, after), PENDING);
    assert_eq(cxt_read_index(cxt), 2);
    assert_eq(rig_load(rig, cxt_slot(cxt, 1), 1) & SDXI_DSC_VL, 0);
    assert_eq(rig_interrupts(rig, 0), 1);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 1), "*");
    assert_eq(cxt_run(other, NOP), SUCCEEDED);
}

static void test_wraps(struct rig *rig)
{
    rig_activate(rig);
    for (unsigned int i = 0; i < 70; i++) {
        provoke(rig, "*");
        expect_entry(rig, i);
    }
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 70);
    assert_eq(rig_interrupts(rig, 0), 70);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);
}

static void test_overflows(struct rig *rig)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_write(rig, SDXI_MMIO_ERR_WRT, 127);
    move_log(rig, rig_alloc(rig, 2 * PAGE) | SDXI_PUT(SDXI_ERR_CFG_SZ, 1));
    provoke(rig, "*");
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);

    rig_write(rig, SDXI_MMIO_ERR_STS, SDXI_ERR_STS_STS);
    provoke(rig, "*");
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 128);
    assert_eq(rig_interrupts(rig, 0), 2);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS),
               SDXI_ERR_STS_STS | SDXI_ERR_STS_OVF);
    rig_write(rig, SDXI_MMIO_ERR_STS, SDXI_ERR_STS_STS);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_OVF);

    rig_write(rig, SDXI_MMIO_ERR_RD, 127);
    provoke(rig, "*");
    expect_entry(rig, 0);
    expect_entry(rig, 2);
}

static void test_off(struct rig *rig)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_ERR_CFG, rig->log);
    provoke(rig, "context 0, descriptor 0: *");
    g_assert_true(rig_is_zero(rig, rig->log, PAGE));
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), 0);
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 0);
    assert_eq(rig_interrupts(rig, 0), 0);
}

static void test_interrupt_off(struct rig *rig)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_ERR_CTL, 0);
    provoke(rig, "*");
    expect_entry(rig, 0);
    assert_eq(rig_interrupts(rig, 0), 0);
}

static void test_unwritable(struct rig *rig)
{
    rig_activate(rig);
    move_log(rig, DUT_HOLE);
    provoke(rig, "context 0*\ncannot write the error log at 0x7000000000");
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS),
               SDXI_ERR_STS_STS | SDXI_ERR_STS_ERR);
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 0);
    assert_eq(rig_interrupts(rig, 0), 1);

    rig_write(rig, SDXI_MMIO_ERR_WRT, 9);
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 9);
    rig_write(rig, SDXI_MMIO_ERR_RD, 9);
}

static void test_first_of_two(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, with_block(desc_of(0), DUT_HOLE));
    cxt_ring(cxt);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION), "*not an operation");
}

void add_error_log_tests(void)
{
    rig_add("/error-log/stops-one-context", test_stops_one_context, NULL);
    rig_add("/error-log/wraps", test_wraps, NULL);
    rig_add("/error-log/overflows", test_overflows, NULL);
    rig_add("/error-log/off", test_off, NULL);
    rig_add("/error-log/interrupt-off", test_interrupt_off, NULL);
    rig_add("/error-log/unwritable", test_unwritable, NULL);
    rig_add("/error-log/first-of-two", test_first_of_two, NULL);
}
