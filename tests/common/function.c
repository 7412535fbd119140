/* SPDX-License-Identifier: MIT */
/* The function's state machine. */
#include "suites.h"

static void enter(struct rig *rig, enum sdxi_fn_gsv state)
{
    rig_inject(rig, state == SDXI_GSV_INIT    ? "hold:state=INIT"
                    : state == SDXI_GSV_ERROR ? "fatal"
                                              : "hold:state=STOPG_SF;"
                                                "hold:state=STOPG_HD");
    if (state != SDXI_GSV_STOP)
        rig_request(rig, SDXI_GSRV_ACTIVE);
    if (state == SDXI_GSV_STOPG_SF)
        rig_request(rig, SDXI_GSRV_STOP_SF);
    if (state == SDXI_GSV_STOPG_HD)
        rig_request(rig, SDXI_GSRV_STOP_HD);
    assert_eq(rig_state(rig), state);
}

static void test_transitions(struct rig *rig)
{
    enum {
        STOP,
        INIT,
        ACTIVE,
        STOPG_SF,
        STOPG_HD,
        ERROR
    };
    static const unsigned int after[][4] = {
        /* On RESET, STOP_SF, STOP_HD and ACTIVE. */
        [STOP] = {STOP, STOP, STOP, ACTIVE},
        [INIT] = {ERROR, ERROR, ERROR, INIT},
        [ACTIVE] = {ERROR, STOPG_SF, STOPG_HD, ACTIVE},
        [STOPG_SF] = {STOPG_SF, STOPG_SF, STOPG_HD, STOPG_SF},
        [STOPG_HD] = {STOPG_HD, STOPG_HD, STOPG_HD, STOPG_HD},
        [ERROR] = {STOP, ERROR, ERROR, ERROR},
    };

    for (unsigned int state = STOP; state <= ERROR; state++) {
        for (unsigned int request = 0; request < 4; request++) {
            /* A stop in GSV_INIT is meant to fail, so it gets no line. */
            bool fails =
                request == SDXI_GSRV_RESET && after[state][request] == ERROR;

            dut_reset(rig->dut);
            enter(rig, state);
            rig_request(rig, request);
            assert_eq(rig_state(rig), after[state][request]);
            assert_eq(rig_read(rig, SDXI_MMIO_CTL0), request);
            rig_expect_reports(rig, fails ? "*is a function error*" : "");
        }
    }
    assert_eq(rig_interrupts(rig, 0), 0);
}

static void check_stop(struct rig *rig, enum sdxi_fn_gsr request)
{
    struct cxt *running = rig_start(rig, 1), *failed = rig_start(rig, 2);
    struct cxt *fresh = cxt_new(rig, 3, 8), *unrung = cxt_new(rig, 127, 8);

    cxt_set_state(unrung, SDXI_CXTV_RUN);
    assert_eq(cxt_run(failed, desc_of(0)), FAILED);
    cxt_expect_error(failed, FAULT(DSC_GEN, VALIDATION), "context 2,*");

    rig_request(rig, request);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_STOP_FN);
    assert_eq(cxt_state(running), SDXI_CXTV_STOP_FN);
    assert_eq(cxt_state(unrung), SDXI_CXTV_STOP_FN);
    assert_eq(cxt_state(failed), SDXI_CXTV_ERR_FN);
    assert_eq(cxt_state(fresh), SDXI_CXTV_STOP_SW);
}

static void test_soft_stop(struct rig *rig)
{
    check_stop(rig, SDXI_GSRV_STOP_SF);
}

static void test_hard_stop(struct rig *rig)
{
    check_stop(rig, SDXI_GSRV_STOP_HD);
}

/* Leaves a store under way for 10 s, and a NOP in the ring. */
static uint64_t begin_soft_stop(struct cxt *cxt, uint64_t dst)
{
    uint64_t block = cxt_queue(cxt, desc_store(dst, 7));

    rig_inject(cxt->rig, "delay:time=10s");
    cxt_submit(cxt, NOP);
    rig_request(cxt->rig, SDXI_GSRV_STOP_SF);
    dut_advance(cxt->rig->dut, 9000 * MSEC);
    assert_eq(rig_state(cxt->rig), SDXI_GSV_STOPG_SF);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOPG_FN);
    return block;
}

static void test_soft_stop_waits(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t dst = rig_alloc(rig, 8), block = begin_soft_stop(cxt, dst);

    dut_advance(rig->dut, 1000 * MSEC);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    assert_eq(rig_load(rig, dst, 8), 7);
    assert_eq(cxt_read_index(cxt), 1);
}

static void test_hard_stop_abandons(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t dst = rig_alloc(rig, 8), block = begin_soft_stop(cxt, dst);

    rig_request(rig, SDXI_GSRV_STOP_HD);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);
    assert_eq(rig_outcome(rig, block), FAILED);
    assert_eq(cxt_read_index(cxt), 1);
    dut_advance(rig->dut, 2000 * MSEC);
    assert_eq(rig_load(rig, dst, 8), 0);
}

static void test_error_and_back(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t ctl2 = rig_read(rig, SDXI_MMIO_CTL2), block;

    rig_request(rig, SDXI_GSRV_RESET);
    rig_expect_reports(rig, "MMIO_CTL0.fn_gsr = GSRV_RESET in GSV_ACTIVE is a "
                            "function error: request a stop instead");
    assert_eq(rig_interrupts(rig, 0), 1);
    block = cxt_submit(cxt, NOP);
    assert_eq(rig_outcome(rig, block), PENDING);

    rig_request(rig, SDXI_GSRV_RESET);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2), ctl2);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), rig->l2);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_CFG), rig->log | SDXI_ERR_CFG_EN);

    rig_request(rig, SDXI_GSRV_ACTIVE);
    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    assert_eq(rig_interrupts(rig, 0), 1);
}

static void test_reset_drops_work(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig_inject(rig, "delay:time=1ms");
    block = cxt_submit(cxt, INTR);
    dut_reset(rig->dut);
    dut_advance(rig->dut, 2 * MSEC);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(rig_outcome(rig, block), PENDING);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
    assert_eq(rig_interrupts(rig, 0) + rig_interrupts(rig, 1), 0);
}

/* A missing level-1 table is logged once, and the stop goes through. */
static void test_stop_with_bad_tables(struct rig *rig)
{
    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_CXT_L2, DUT_HOLE);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    rig_expect_reports(rig, "context *: cannot read the level-2 entry at *");
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 1);
    rig_write(rig, SDXI_MMIO_ERR_RD, 1);
}

void add_function_tests(void)
{
    rig_add("/function/transitions", test_transitions, NULL);
    rig_add("/function/soft-stop", test_soft_stop, NULL);
    rig_add("/function/hard-stop", test_hard_stop, NULL);
    rig_add("/function/soft-stop-waits", test_soft_stop_waits, NULL);
    rig_add("/function/hard-stop-abandons", test_hard_stop_abandons, NULL);
    rig_add("/function/error-and-back", test_error_and_back, NULL);
    rig_add("/function/reset-drops-work", test_reset_drops_work, NULL);
    rig_add("/function/stop-with-bad-tables", test_stop_with_bad_tables, NULL);
}
