/* SPDX-License-Identifier: MIT */
/* What a host can show of the function: status, traces and names. */
#include "host.h"

static struct sdxi_cxt_status status_of(struct cxt *cxt)
{
    struct sdxi_cxt_status status;

    g_assert_true(sdxi_fn_cxt_status(cxt->rig->dut->fn, cxt->id, &status));
    return status;
}

#define assert_waits_for(cxt, what) \
    g_assert_cmpstr(status_of(cxt).waiting_for, ==, what)

static void test_counters(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_cxt_status status;

    cxt_push(cxt, desc_store(rig_alloc(rig, 8), 1));
    cxt_push(cxt, desc_of(0));
    cxt_submit(cxt, NOP);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 1), "*");
    status = status_of(cxt);
    assert_eq(status.state, SDXI_CXTV_ERR_FN);
    assert_eq(status.read_index, 2);
    assert_eq(status.write_index, 3);
    assert_eq(status.counters.descriptors, 2);
    assert_eq(status.counters.bytes, 8);
    assert_eq(status.counters.errors, 1);

    g_assert_false(sdxi_fn_cxt_status(rig->dut->fn, 2, &status));
    dut_reset(rig->dut);
    g_assert_false(sdxi_fn_cxt_status(rig->dut->fn, 1, &status));
}

static void test_waiting_for(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    assert_waits_for(cxt, "a doorbell");
    cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    assert_waits_for(cxt, "the valid bit, then a doorbell");
    rig_inject(rig, "hold");
    cxt_fill(cxt, 0, INTR);
    cxt_ring(cxt);
    assert_waits_for(cxt, "the end of an injected hold");
    rig_inject(rig, "delay:time=1s");
    assert_waits_for(cxt, "the end of an injected delay");
    host_trap(rig->dut, cxt->akeys, PAGE, SDXI_WAIT);
    rig_inject(rig, "");
    assert_waits_for(cxt, "a page");
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_submit(rig->admin, desc_admin(SDXI_OP_SYNC, SDXI_SYNC_STOP, 1, 1));
    assert_waits_for(rig->admin, "other contexts to start or stop");
    sdxi_fn_wake(rig->dut->fn, 1);
    assert_waits_for(cxt, "its turn");
    host_release(rig->dut);
    assert_waits_for(cxt, "a start");
}

static void test_trace(struct rig *rig)
{
    struct cxt *cxt;

    rig->dut->trace = g_string_new("");
    cxt = rig_start(rig, 1);
    cxt_run(cxt, desc_of(0));
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION), "*");
    rig_request(rig, SDXI_GSRV_STOP_HD);
    g_assert_cmpstr(rig->dut->trace->str, ==,
                    "GSV_INIT\nGSV_ACTIVE\n0 #0 0x203\n1 CXTV_RUN\n"
                    "1 #0 0x0\n1 CXTV_ERR_FN\nstep 7\n"
                    "GSV_STOPG_HD\n0 CXTV_STOP_FN\nGSV_STOP\n");
}

static void test_names(void)
{
    g_assert_cmpstr(sdxi_fn_state_name(5), ==, "GSV_ERROR");
    g_assert_cmpstr(sdxi_fn_state_name(6), ==, "a reserved state");
    g_assert_cmpstr(sdxi_cxt_state_name(2), ==, "CXTV_STOPG_SW");
    g_assert_cmpstr(sdxi_cxt_state_name(6), ==, "CXTV_STOPG_FN");
    g_assert_cmpstr(sdxi_cxt_state_name(3), ==, "a reserved state");
    g_assert_cmpstr(sdxi_register_name(0x20024), ==, "MMIO_ERR_WRT");
    g_assert_cmpstr(sdxi_register_name(0x30000), ==, "MMIO_MB_CTL");
    g_assert_null(sdxi_register_name(0x18));
}

static void test_malformed_access(struct rig *rig)
{
    assert_hex(dut_reg_read(rig->dut, SDXI_MMIO_CAP0, 2), 0);
    dut_reg_write(rig->dut, SDXI_MMIO_CXT_L2 + 4, UINT64_MAX, 8);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), 0);
    rig_expect_reports(rig, "2-byte access at offset 0x200 ignored: *\n"
                            "8-byte access at offset 0x10004 ignored: *");
}

void add_status_tests(void)
{
    rig_add("/status/counters", test_counters, NULL);
    rig_add("/status/waiting-for", test_waiting_for, NULL);
    rig_add("/status/trace", test_trace, NULL);
    g_test_add_func("/status/names", test_names);
    rig_add("/status/malformed-access", test_malformed_access, NULL);
}
