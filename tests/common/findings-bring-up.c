/* SPDX-License-Identifier: MIT */
/* The checks of bring-up: each mistake, and the nearest correct sequence. */
#include "suites.h"

static void ring_admin_with_nop(struct rig *rig)
{
    cxt_submit(rig->admin, NOP);
}

static void test_table_while_active(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    if (!mistake) {
        rig_request(rig, SDXI_GSRV_STOP_SF);
        assert_eq(rig_state(rig), SDXI_GSV_STOP);
    }
    rig_write(rig, SDXI_MMIO_CXT_L2, rig_alloc(rig, PAGE));
    rig_expect_finding(rig, "MMIO_CXT_L2 was written in GSV_ACTIVE, *\n"
                            "write to MMIO_CXT_L2 ignored *");
}

static void test_activation_in_error(struct rig *rig, bool mistake)
{
    rig_inject(rig, "hold:state=INIT");
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_INIT);
    /* This is how AMD's driver escapes a function that is stuck. */
    rig_request(rig, SDXI_GSRV_STOP_HD);
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
    if (!mistake) {
        rig_request(rig, SDXI_GSRV_RESET);
        assert_eq(rig_state(rig), SDXI_GSV_STOP);
    }
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_finding(rig, "GSRV_ACTIVE was written in GSV_ERROR, *");
}

static void test_no_context_table(struct rig *rig, bool mistake)
{
    rig_prepare(rig);
    dut_reset(rig->dut);
    /* A table may be at address 0, as in a driver that chooses its IOVAs. */
    if (!mistake)
        rig_write(rig, SDXI_MMIO_CXT_L2, 0);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_finding(rig, "GSRV_ACTIVE was written, but MMIO_CXT_L2 has *");
}

/* A hard stop of a stopped function is no mistake, if a stop is awaited. */
static void test_state_as_request(struct rig *rig, bool mistake)
{
    enum sdxi_fn_gsv wanted = mistake ? SDXI_GSV_ACTIVE : SDXI_GSV_STOP;

    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_CTL0, SDXI_GSV_ACTIVE);
    for (int polls = 0; polls < 10 && rig_state(rig) != wanted; polls++)
        continue;
    rig_expect_finding(rig, "fn_gsr = 2 is GSRV_STOP_HD, * wait for another *");
}

static void test_state_as_request_rung(struct rig *rig, bool mistake)
{
    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_CTL0,
              mistake ? SDXI_GSV_ACTIVE : SDXI_GSRV_ACTIVE);
    rig_state(rig);
    ring_admin_with_nop(rig);
    rig_expect_finding(rig, "fn_gsr = 2 is GSRV_STOP_HD, * ring a doorbell");
}

static void test_no_bus_master(struct rig *rig, bool mistake)
{
    dut_set_pci(rig->dut, false, true);
    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
    dut_set_pci(rig->dut, !mistake, true);
    ring_admin_with_nop(rig);
    rig_expect_finding(rig, "context 0: it was rung, * Bus Master Enable *\n"
                            "context 0: cannot read *: bus mastering is off");
}

static void test_doorbell_while_stopped(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    /* The user of a context that has run may not know of the stop. */
    cxt_submit(mistake ? rig->admin : cxt, NOP);
    rig_expect_finding(rig, "context 0: * the function is in GSV_STOP");
}

static void test_admin_not_running(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    ring_admin_with_nop(rig);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
    if (!mistake)
        cxt_set_state(rig->admin, SDXI_CXTV_RUN);
    ring_admin_with_nop(rig);
    rig_expect_finding(rig, "context 0: * CXT_STS.state is CXTV_STOP_FN");
}

/* A driver cannot know that its admin context has just failed. */
static void test_admin_invalid(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    if (mistake) {
        rig_store(rig, rig->l2, 0, 8);
    } else {
        assert_eq(cxt_run(rig->admin, desc_of(0)), FAILED);
        cxt_expect_error(rig->admin, FAULT(DSC_GEN, VALIDATION), "*operation");
    }
    ring_admin_with_nop(rig);
    rig_expect_finding(rig, "context 0: * the level-2 entry is not valid *");
}

static void test_start_of_invalid(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    /* A range may well have gaps. */
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 1, mistake ? 1 : 2);
    rig_expect_finding(rig, "context 1: CXT_START_NM does nothing: the "
                            "level-1 entry is not valid (vl = 0)");
}

static void test_start_of_failed(struct rig *rig, bool mistake)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, SDXI_MIN_RING_ENTRIES);
    cxt_set_state(cxt, mistake ? SDXI_CXTV_ERR_FN : SDXI_CXTV_STOP_SW);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    rig_expect_finding(rig, "*CXT_START_NM does nothing: * is CXTV_ERR_FN");
}

/* A start that ended in a fault is over, although it loaded nothing. */
static void test_start_after_fault(struct rig *rig, bool mistake)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, SDXI_MIN_RING_ENTRIES);
    cxt->sts = DUT_HOLE;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    cxt_expect_entry(cxt, FAULT(CXT_STS, ACCESS));
    rig_expect_reports(rig, "context 1: cannot read *");

    rig_store(rig, cxt->l1_entry, 0, 8);
    if (mistake)
        cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    rig_expect_finding(rig, "context 1: CXT_START_NM does nothing: *");
}

static struct cxt *context_at_limit(struct rig *rig, bool past)
{
    rig_activate(rig);
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_CXT,
               SDXI_PUT(SDXI_CTL2_MAX_CXT, !past));
    return cxt_new(rig, 1, SDXI_MIN_RING_ENTRIES);
}

static void test_start_past_limit(struct rig *rig, bool mistake)
{
    cxt_admin(context_at_limit(rig, mistake), SDXI_OP_CXT_START_NM, 0);
    rig_expect_finding(rig, "*: context 1 is past MMIO_CTL2.max_cxt");
}

static void test_doorbell_past_limit(struct rig *rig, bool mistake)
{
    struct cxt *cxt = context_at_limit(rig, mistake);

    cxt_set_state(cxt, SDXI_CXTV_RUN);
    cxt_submit(cxt, NOP);
    rig_expect_finding(rig, "context 1: * MMIO_CTL2.max_cxt is 0");
}

/* Once a context has run, a doorbell may lose a race with its stop. */
static void test_doorbell_ignored(struct rig *rig, bool mistake)
{
    struct cxt *cxt = context_at_limit(rig, false);

    if (!mistake) {
        cxt_start(cxt);
        cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    }
    cxt_submit(cxt, NOP);
    rig_expect_finding(rig, "context 1: * CXT_STS.state is CXTV_STOP_SW");
}

static void start_with_ring(struct rig *rig, uint32_t entries)
{
    rig_activate(rig);
    cxt_admin(cxt_new(rig, 1, entries), SDXI_OP_CXT_START_NM, 0);
}

static void test_ring_size_logarithm(struct rig *rig, bool mistake)
{
    start_with_ring(rig, mistake ? 10 : 1 << 10);
    rig_expect_finding(rig, "context 1: * has 10 entries, and not 1024");
}

static void test_small_ring(struct rig *rig, bool mistake)
{
    start_with_ring(rig, SDXI_MIN_RING_ENTRIES - mistake);
    rig_expect_finding(rig, "context 1: ds_ring_sz is only 1023");
}

/* Work that was under way may end after a driver has freed its vectors. */
static void test_msix_off(struct rig *rig, bool mistake)
{
    struct cxt *cxt;

    dut_set_pci(rig->dut, true, !mistake);
    cxt = rig_start(rig, 1);
    dut_set_pci(rig->dut, true, false);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    rig_expect_finding(rig, "*(INTR): vector 1 is lost: MSI-X Enable is 0");
}

static void test_error_vector_off(struct rig *rig, bool mistake)
{
    struct cxt *cxt;

    dut_set_pci(rig->dut, true, false);
    cxt = rig_start(rig, 1);
    rig_write(rig, SDXI_MMIO_ERR_CTL, mistake ? SDXI_ERR_CTL_INTR_EN : 0);
    assert_eq(cxt_run(cxt, desc_of(0)), FAILED);
    rig_expect_fault_and_finding(rig, "* is not an operation",
                                 "*vector 0 is lost: MSI-X Enable is 0");
    cxt_expect_entry(cxt, FAULT(DSC_GEN, VALIDATION));
}

static void test_limit_too_high(struct rig *rig, bool mistake)
{
    uint64_t max = SDXI_GET(SDXI_CAP1_MAX_CXT, rig_read(rig, SDXI_MMIO_CAP1));

    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_MAX_CXT,
               SDXI_PUT(SDXI_CTL2_MAX_CXT, max + mistake));
    rig_expect_finding(rig, "MMIO_CTL2.max_cxt is 128, * offers only 127");
}

void add_bring_up_finding_tests(void)
{
    rig_add_finding("function-not-stopped/table", test_table_while_active,
                    NULL);
    rig_add_finding("function-not-stopped/error", test_activation_in_error,
                    NULL);
    rig_add_finding("no-context-table", test_no_context_table, NULL);
    rig_add_finding("state-as-request/polled", test_state_as_request, NULL);
    rig_add_finding("state-as-request/rung", test_state_as_request_rung, NULL);
    rig_add_finding("no-bus-master", test_no_bus_master, NULL);
    rig_add_finding("doorbell-while-stopped", test_doorbell_while_stopped,
                    NULL);
    rig_add_finding("admin-not-running/resumed", test_admin_not_running, NULL);
    rig_add_finding("admin-not-running/invalid", test_admin_invalid, NULL);
    rig_add_finding("start-ignored/invalid", test_start_of_invalid, NULL);
    rig_add_finding("start-ignored/failed", test_start_of_failed, NULL);
    rig_add_finding("start-ignored/after-fault", test_start_after_fault, NULL);
    rig_add_finding("start-ignored/past-limit", test_start_past_limit, NULL);
    rig_add_finding("doorbell-ignored/stopped", test_doorbell_ignored, NULL);
    rig_add_finding("doorbell-ignored/past-limit", test_doorbell_past_limit,
                    NULL);
    rig_add_finding("ring-size-logarithm", test_ring_size_logarithm, NULL);
    rig_add_finding("small-ring", test_small_ring, NULL);
    rig_add_finding("msix-off", test_msix_off, NULL);
    rig_add_finding("vector-not-set-up/errors", test_error_vector_off, NULL);
    rig_add_finding("limit-too-high", test_limit_too_high, NULL);
}
