/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What docs/debugging.md promises of QEMU's log and monitor. */
#include "tests.h"

#define LIMIT 100

static void expect_in_log(struct rig *rig, const char *text)
{
    g_autofree char *log = machine_log(rig->dut->m);

    assert_contains(log, text);
}

static void test_guest_errors(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_expect_failure(cxt, with_keys(desc_copy(0, 0, 1), 0, 2),
                       FAULT(DSC_AKEY, VALIDATION), "*");
    rig_write(rig, SDXI_MMIO_CXT_L2, 0);
    rig_expect_reports(rig, "*");
    expect_in_log(rig, "\nsdxi0: context 1, descriptor 0 (COPY): akey1 names "
                       "AKey 2, which is not valid (vl = 0)\n");
    expect_in_log(rig, "\nsdxi0: write to MMIO_CXT_L2 ignored in GSV_ACTIVE: "
                       "it needs GSV_STOP\n");
}

static void test_malformed_accesses(struct rig *rig)
{
    struct dut *dut = rig->dut;
    QTestState *qts = dut->m->qts;

    assert_hex(qtest_readb(qts, dut->registers + SDXI_MMIO_CAP0), 0);
    rig_expect_reports(rig, "1-byte access at offset 0x200 ignored*");
    qtest_writew(qts, dut->registers + SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE);
    rig_expect_reports(rig, "2-byte access at offset 0x0 ignored*");
    qtest_writel(qts, dut->registers + SDXI_MMIO_CTL0 + 2, ~0U);
    rig_expect_reports(rig, "4-byte access at offset 0x2 ignored*");
    assert_hex(rig_read(rig, SDXI_MMIO_CTL0), 0);

    assert_hex(qtest_readq(qts, dut->doorbells), 0);
    dut_doorbell(dut, 8, 1, 8);
    rig_expect_reports(rig, "write to offset 0x8 of BAR2 ignored: there are 2 "
                            "doorbells, 0x1000 bytes apart");
    dut_doorbell(dut, 2 * PAGE, 1, 8);
    rig_expect_reports(rig, "write to offset 0x2000 of BAR2 ignored*");
}

/* The limit goes by the host's clock, so only sums hold on a slow host. */
static void test_rate_limit(struct rig *rig)
{
    struct machine *m = rig->dut->m;
    const char *line = "\nsdxi0: write to offset";
    unsigned int written = 0, shown;
    g_autofree char *summary = NULL;

    while (!machine_log_count(m, "sdxi0: too many guest errors")) {
        for (int i = 0; i < 10; i++, written++) {
            dut_reg_write(rig->dut, SDXI_MMIO_CAP0, 0, 8);
        }
        g_assert_cmpuint(written, <, 30 * LIMIT);
    }
    while (!machine_log_count(m, "guest errors were not shown")) {
        g_usleep(G_USEC_PER_SEC / 4);
        dut_reg_write(rig->dut, SDXI_MMIO_CAP0, 0, 8);
        g_assert_cmpuint(++written, <, 40 * LIMIT);
    }

    shown = machine_log_count(m, line);
    g_assert_cmpuint(shown, >, LIMIT);
    summary = g_strdup_printf("sdxi0: %u guest errors were not shown",
                              written - shown);
    expect_in_log(rig, summary);
    assert_eq(machine_log_count(m, "sdxi_err_guest"), written);
    g_free(dut_take_reports(rig->dut));
}

static void test_silent_by_default(void)
{
    struct machine *m =
        machine_start(16 * MiB, "-d unimp -device sdxi,addr=4,strict=on");
    struct dut dut = {.m = m, .bdf = BDF(0, 4)};
    g_autofree char *log = NULL;

    dut_enable(&dut);
    dut_reg_write(&dut, SDXI_MMIO_CAP0, 0, 8);
    log = machine_log(m);
    g_assert_cmpstr(log, ==, "");
    machine_stop(m);
}

static void test_trace_events(void)
{
    static const char *const events[] = {
        "sdxi_reset sdxi0\n",
        "sdxi_reg_read sdxi0: MMIO_STS0 (0x100, 8 bytes) -> 0x2\n",
        "sdxi_reg_write sdxi0: MMIO_ERR_CTL (0x20000, 8 bytes) <- 0x1\n",
        "sdxi_fn_state sdxi0: GSV_INIT\nsdxi_fn_state sdxi0: GSV_ACTIVE\n",
        "sdxi_doorbell sdxi0: context 1 <- 3\n",
        "sdxi_cxt_state sdxi0: context 1: CXTV_RUN\n",
        "sdxi_cxt_state sdxi0: context 1: CXTV_ERR_FN\n",
        "sdxi_descriptor sdxi0: context 0, descriptor 0: CXT_START_NM",
        "sdxi_descriptor sdxi0: context 1, descriptor 3: COPY",
        "0:0x7000000000",
        "sdxi_interrupt sdxi0: vector 1\n",
        "sdxi_err_entry sdxi0: context 1, descriptor 3: step 10, sub_step 2\n",
    };
    struct rig *rig = rig_boot(&(struct setup){.args = "-trace 'sdxi_*'"});
    struct cxt *cxt = rig_start(rig, 1);

    exercise(cxt);
    cxt_expect_failure(cxt, desc_copy(0, DUT_HOLE, 1), FAULT(DSC_BUF, ACCESS),
                       "*");
    for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
        expect_in_log(rig, events[i]);
    }
    rig_free(rig);
}

static void expect_answer(struct rig *rig, const char *command,
                          const char *text)
{
    g_autofree char *answer = qtest_hmp(rig->dut->m->qts, "%s", command);

    if (*text) {
        assert_contains(answer, text);
    } else {
        g_assert_cmpstr(answer, ==, "");
    }
    dut_settle(rig->dut);
}

static void test_inject_on_command_line(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .properties = "inject=fail:cxt=200:nth=2;drop-irq:vector=1,"
                      "contexts=256"});
    struct cxt *cxt = rig_start(rig, 200);

    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    g_assert_false(dut_take_message(rig->dut, 1));
    cxt_expect_failure(cxt, NOP, FAULT(DSC_GEN, OTHER), "*inject*");
    g_assert_true(dut_take_message(rig->dut, SDXI_ERROR_VECTOR));
    rig_free(rig);
}

static void test_inject_in_monitor(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    expect_answer(rig, "qom-set sdxi0 inject fail;fatal:cxt=1", "");
    expect_answer(rig, "qom-set sdxi0 inject 'fail' ", "");
    expect_answer(rig, "qom-set sdxi0 inject \"hold:cxt=1;drop-irq\"", "");
    block = cxt_submit(cxt, INTR);
    expect_answer(rig, "qom-set sdxi0 inject explode", "Error: inject: ");
    expect_answer(rig, "qom-get sdxi0 inject", "\"hold:cxt=1;drop-irq\"");
    assert_eq(rig_outcome(rig, block), PENDING);

    expect_answer(rig, "qom-set sdxi0 inject \"\"", "");
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_true(dut_take_message(rig->dut, 1));
}

static void expect_waiting(struct rig *rig, const char *what)
{
    g_autoptr(QDict) context = dut_context_status(rig->dut, 1);

    g_assert_cmpstr(qdict_get_str(context, "waiting-for"), ==, what);
}

static void test_status(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buffer = rig_alloc(rig, 4 * PAGE);
    g_autoptr(QDict) context = NULL;

    cxt_submit(cxt, desc_copy(buffer, buffer + 2 * PAGE, 2 * PAGE));
    cxt_expect_refusal(cxt, desc_of(0x1ff), "*");
    expect_waiting(rig, "a doorbell");
    cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    expect_waiting(rig, "the valid bit, then a doorbell");

    context = dut_context_status(rig->dut, 1);
    g_assert_cmpstr(qdict_get_str(context, "state"), ==, "CXTV_RUN");
    assert_eq(qdict_get_int(context, "read-index"), 2);
    assert_eq(qdict_get_int(context, "write-index"), 3);
    assert_eq(qdict_get_int(context, "descriptors"), 2);
    assert_eq(qdict_get_int(context, "bytes"), 2 * PAGE);
    assert_eq(qdict_get_int(context, "errors"), 1);
    g_assert_null(dut_context_status(rig->dut, 2));
    expect_answer(rig, "qom-get sdxi0 status", "\"state\": \"GSV_ACTIVE\"");
    expect_answer(rig, "qom-get sdxi0 status", "\"bus-master\": true");

    rig_inject(rig, "hold");
    cxt_fill(cxt, 2, NOP);
    cxt_ring(cxt);
    expect_waiting(rig, "the end of an injected hold");
    rig_inject(rig, "delay:time=1s");
    expect_waiting(rig, "the end of an injected delay");
    dut_advance(rig->dut, 1000 * MSEC);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    expect_waiting(rig, "a start");

    dut_flr(rig->dut);
    g_assert_null(dut_context_status(rig->dut, 1));
    expect_answer(rig, "qom-get sdxi0 status", "\"bus-master\": false");
    dut_enable(rig->dut);
}

void add_debug_tests(void)
{
    rig_add("/qemu/debug/guest-errors", test_guest_errors, NULL);
    rig_add("/qemu/debug/malformed-accesses", test_malformed_accesses,
            &(struct dut_config){.contexts = 2});
    rig_add("/qemu/debug/rate-limit", test_rate_limit, NULL);
    g_test_add_func("/qemu/debug/silent-by-default", test_silent_by_default);
    g_test_add_func("/qemu/debug/trace-events", test_trace_events);
    g_test_add_func("/qemu/debug/inject-on-command-line",
                    test_inject_on_command_line);
    rig_add("/qemu/debug/inject-in-monitor", test_inject_in_monitor, NULL);
    rig_add("/qemu/debug/status", test_status, NULL);
}
