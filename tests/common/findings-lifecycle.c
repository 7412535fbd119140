/* SPDX-License-Identifier: MIT */
/* The lifecycle's checks: each mistake, and the nearest correct sequence. */
#include "suites.h"

static void stop_function(struct rig *rig)
{
    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
}

static void stop_context(struct cxt *cxt, uint32_t flags)
{
    cxt_admin(cxt, SDXI_OP_CXT_STOP, flags);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_STOP);
}

static void invalidate(struct cxt *cxt)
{
    rig_store(cxt->rig, cxt->l1_entry, 0, 8);
}

static void update_context(struct cxt *cxt)
{
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
}

static void request_activation(struct rig *rig, bool awaited)
{
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    if (awaited)
        assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
}

static void test_rung_unawaited(struct rig *rig, bool mistake)
{
    request_activation(rig, !mistake);
    assert_eq(cxt_run(rig->admin, NOP), SUCCEEDED);
    assert_eq(cxt_run(rig->admin, NOP), SUCCEEDED);
    rig_expect_finding(rig, "context 0: it was rung before MMIO_STS0 had *");
}

static void test_stopped_unawaited(struct rig *rig, bool mistake)
{
    request_activation(rig, !mistake);
    stop_function(rig);
    rig_expect_finding(rig, "a stop was requested with no read of MMIO_STS0 *");
}

static void request_stop(struct rig *rig, bool awaited)
{
    rig_start(rig, 1);
    rig_request(rig, SDXI_GSRV_STOP_HD);
    if (awaited)
        assert_eq(rig_state(rig), SDXI_GSV_STOP);
}

/* The function has stopped in both cases, but only by luck in one. */
static void test_cut_off_unawaited(struct rig *rig, bool mistake)
{
    request_stop(rig, !mistake);
    dut_set_pci(rig->dut, false, false);
    rig_expect_finding(rig, "bus mastering went off before MMIO_STS0 had *");
}

static void test_restarted_unawaited(struct rig *rig, bool mistake)
{
    request_stop(rig, !mistake);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_finding(rig, "GSRV_ACTIVE was written before MMIO_STS0 had *");
}

/* What one driver has left undone is not held against the next. */
static void test_reset_forgives(struct rig *rig, bool mistake)
{
    request_stop(rig, false);
    if (!mistake)
        dut_reset(rig->dut);
    rig_write(rig, SDXI_MMIO_CXT_L2, rig_alloc(rig, PAGE));
    rig_expect_finding(rig, "MMIO_CXT_L2 was written before MMIO_STS0 had *");
}

static void test_reset_while_active(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_CTL0, mistake ? SDXI_GSV_STOP : SDXI_GSRV_STOP_SF);
    rig_expect_finding(rig, "fn_gsr = 0 in GSV_ACTIVE requests GSRV_RESET, *\n"
                            "*is a function error*");
}

static void test_removed(struct rig *rig, bool mistake)
{
    rig_start(rig, 1);
    dut_set_pci(rig->dut, true, false);
    if (!mistake)
        stop_function(rig);
    dut_set_pci(rig->dut, false, false);
    rig_expect_finding(rig, "MSI-X and then bus mastering went off in GSV_A*");
}

static void test_cut_off(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (!mistake)
        stop_function(rig);
    dut_set_pci(rig->dut, false, true);
    rig_expect_finding(rig, "bus mastering went off in GSV_ACTIVE");

    /* The next kernel has reused the memory, and is not to blame for that. */
    invalidate(cxt);
    rig_store(rig, rig->admin->ctl + 32, UINT64_MAX, 8);
    dut_set_pci(rig->dut, true, true);
    stop_function(rig);
}

/*
 * Once a hard stop has timed out, cutting the function off is all that is left.
 */
static void test_cut_off_stuck(struct rig *rig, bool mistake)
{
    rig_start(rig, 1);
    rig_inject(rig, "hold:state=STOPG_SF;hold:state=STOPG_HD");
    rig_request(rig, mistake ? SDXI_GSRV_STOP_SF : SDXI_GSRV_STOP_HD);
    for (int polls = 0; polls < 10; polls++)
        g_assert_cmpuint(rig_state(rig), !=, SDXI_GSV_STOP);
    rig_write(rig, SDXI_MMIO_CXT_L2, 0);
    rig_expect_reports(rig, "write to MMIO_CXT_L2 ignored *");
    dut_set_pci(rig->dut, false, true);
    rig_expect_finding(rig, "bus mastering went off in GSV_STOPG_SF");
}

static void test_updated_unstopped(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (!mistake)
        stop_context(cxt, 0);
    invalidate(cxt);
    update_context(cxt);
    stop_function(rig);
    rig_expect_finding(rig, "context 1: the level-1 entry became invalid while "
                            "the context was running");
}

static void test_updated_while_stopping(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "delay:time=1ms");
    cxt_submit(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    /* To see the state in memory is as good as a SYNC. */
    if (!mistake)
        dut_advance(rig->dut, MSEC);
    invalidate(cxt);
    update_context(cxt);
    rig_expect_finding(rig, "context 1: * the context was still stopping");
}

static void test_cleared_before_stop(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (mistake)
        rig_store(rig, cxt->ctl, 0, 8);
    stop_function(rig);
    rig_store(rig, cxt->ctl, 0, 8);
    rig_expect_finding(rig, "context 1: CXT_CTL became invalid while *");
}

static void test_reused_unstopped(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (!mistake) {
        stop_context(cxt, 0);
        invalidate(cxt);
        update_context(cxt);
    }
    rig_start(rig, 1);
    rig_expect_finding(rig, "context 1: it is started in other memory, but *");
}

static struct cxt *stopped_context(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    stop_context(cxt, 0);
    return cxt;
}

static void test_freed_and_reused(struct rig *rig, bool mistake)
{
    struct cxt *cxt = stopped_context(rig);

    invalidate(cxt);
    if (!mistake)
        update_context(cxt);
    rig_start(rig, 1);
    rig_expect_finding(rig, "context 1: it starts again in other memory, but "
                            "no CXT_UPD followed its stop: *");
}

static void test_freed_unsynced(struct rig *rig, bool mistake)
{
    struct cxt *cxt = stopped_context(rig);

    invalidate(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    if (!mistake)
        cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
    stop_function(rig);
    rig_expect_finding(rig, "context 1: *, but no SYNC followed its CXT_UPD*");
}

static void test_updated_too_soon(struct rig *rig, bool mistake)
{
    struct cxt *cxt = stopped_context(rig);

    if (!mistake)
        invalidate(cxt);
    update_context(cxt);
    invalidate(cxt);
    stop_function(rig);
    rig_expect_finding(rig, "context 1: * still valid at its last CXT_UPD: *");
}

/* A driver stops the function when its update times out. */
static void test_update_held(struct rig *rig, bool mistake)
{
    struct cxt *cxt = stopped_context(rig);

    invalidate(cxt);
    rig_inject(rig, "hold:op=CXT_UPD");
    if (!mistake)
        cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_UPD, SDXI_UPD_L1, 1, 1));
    stop_function(rig);
    rig_expect_finding(rig, "context 1: it has been made invalid, but no *");
}

static void test_state_overwritten(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (!mistake)
        stop_context(cxt, 0);
    cxt_set_state(cxt, SDXI_CXTV_STOP_SW);
    stop_function(rig);
    rig_expect_finding(rig,
                       "context 1: CXT_STS.state was set to CXTV_STOP_SW*");
}

/* Returns a context that has used its AKey, and has a descriptor held back. */
static struct cxt *with_work_queued(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    rig_inject(rig, "hold");
    cxt_submit(cxt, with_flags(INTR, SDXI_DSC_FE));
    return cxt;
}

static void test_wiped_unused(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_work_queued(rig);

    if (!mistake)
        stop_context(cxt, SDXI_ADMIN_HS);
    cxt_set_key(cxt, 0, 0);
    stop_context(cxt, SDXI_ADMIN_HS);
    rig_expect_finding(rig, "context 1: AKey 0 was made invalid while the *");
}

static void test_wiped_before_first_use(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "hold");
    cxt_submit(cxt, with_flags(INTR, SDXI_DSC_FE));
    if (!mistake)
        stop_function(rig);
    cxt_set_key(cxt, 0, 0);
    if (mistake)
        stop_function(rig);
    rig_expect_finding(rig, "context 1: AKey 0 was made invalid while the *");
}

/* To revoke a key is no mistake, even if a use overtakes the update. */
static void test_wiped_and_used(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_work_queued(rig);

    cxt_set_key(cxt, 0, 0);
    rig_inject(rig, "");
    /* Under worst-case, the function has the key cached and does not fail. */
    if (cxt_state(cxt) == SDXI_CXTV_ERR_FN)
        cxt_expect_error(cxt, FAULT(DSC_AKEY, VALIDATION, .index = 1),
                         "*vl = 0)");
    if (!mistake) {
        cxt_admin(cxt, SDXI_OP_AKEY_UPD, 0);
        cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    }
    stop_context(cxt, 0);
    rig_expect_finding(rig, "context 1, descriptor 1 (INTR): AKey 0 was made*");
}

void add_lifecycle_finding_tests(void)
{
    static const struct {
        const char *name;
        rig_finding_test *test;
    } tests[] = {
        {"activation-not-awaited/rung", test_rung_unawaited},
        {"activation-not-awaited/stopped", test_stopped_unawaited},
        {"stop-not-awaited/cut-off", test_cut_off_unawaited},
        {"stop-not-awaited/restarted", test_restarted_unawaited},
        {"stop-not-awaited/new-table", test_reset_forgives},
        {"reset-while-active", test_reset_while_active},
        {"removed-while-active", test_removed},
        {"cut-off-while-active/idle", test_cut_off},
        {"cut-off-while-active/stuck", test_cut_off_stuck},
        {"context-not-stopped/updated", test_updated_unstopped},
        {"context-not-stopped/stopping", test_updated_while_stopping},
        {"context-not-stopped/cleared", test_cleared_before_stop},
        {"context-not-stopped/reused", test_reused_unstopped},
        {"context-not-updated/reused", test_freed_and_reused},
        {"context-not-updated/no-sync", test_freed_unsynced},
        {"context-not-updated/too-soon", test_updated_too_soon},
        {"context-not-updated/held", test_update_held},
        {"state-overwritten", test_state_overwritten},
        {"key-wiped/unused", test_wiped_unused},
        {"key-wiped/never-used", test_wiped_before_first_use},
        {"key-wiped/used", test_wiped_and_used},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        rig_add_finding(tests[i].name, tests[i].test, NULL);
}
