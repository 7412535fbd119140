/* SPDX-License-Identifier: MIT */
/* Fault injection: each rule's effect, and the rules that are refused. */
#include "suites.h"

#define INJECTED "*failed by an inject rule"

static void test_fail_nth(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1), *other = rig_start(rig, 2);
    uint64_t src = rig_random(rig, PAGE), dst = rig_alloc(rig, PAGE);

    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    rig_inject(rig, "fail:cxt=1:nth=3");
    for (int i = 0; i < 2; i++) {
        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
        assert_eq(cxt_run(other, NOP), SUCCEEDED);
    }
    cxt_expect_failure(cxt, desc_copy(dst, src, PAGE),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1),
                       "context 1, descriptor 3 (COPY): " INJECTED);
    g_assert_true(rig_is_zero(rig, dst, PAGE));
    assert_eq(rig_interrupts(rig, 0), 1);
    assert_eq(cxt_run(cxt, desc_copy(dst, src, PAGE)), SUCCEEDED);
}

static void test_fail_by_operation(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, 8);

    rig_inject(rig, "fail:op=atomic;fail:op=INTR;fail:op=FN_UPD");
    assert_eq(cxt_run(cxt, desc_store(buf, 0)), SUCCEEDED);
    cxt_expect_failure(cxt, desc_atomic(SDXI_OP_UADD, 8, buf, 1, 0, 0),
                       FAULT(DSC_BUF, ACCESS), INJECTED);
    cxt_expect_failure(cxt, INTR, FAULT(DSC_GEN, OTHER), INJECTED);
    cxt_expect_failure(rig->admin, desc_of(SDXI_OP_FN_UPD),
                       FAULT(DSC_GEN, OTHER), INJECTED);
    assert_eq(rig_load(rig, buf, 8), 0);
    assert_eq(rig_interrupts(rig, 1), 0);

    /* The restart shows that a bare rule spares context 0. */
    rig_inject(rig, "fail");
    cxt_expect_failure(cxt, NOP, FAULT(DSC_GEN, OTHER), INJECTED);
}

/* Runs 32 descriptors, and returns a bit for each that failed. */
static uint32_t failures(struct rig *rig, const char *rules)
{
    uint32_t failed = 0;

    rig_inject(rig, rules);
    for (int i = 0; i < 32; i++) {
        if (cxt_run(rig->admin, NOP) == FAILED) {
            failed |= 1U << i;
            rig_expect_reports(rig, INJECTED);
            cxt_set_state(rig->admin, SDXI_CXTV_RUN);
        }
    }
    return failed;
}

static void test_fail_at_a_rate(struct rig *rig)
{
    uint32_t first;

    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    first = failures(rig, "fail:cxt=0:rate=0.25:seed=7");
    g_assert_cmpint(__builtin_popcount(first), >=, 3);
    g_assert_cmpint(__builtin_popcount(first), <=, 13);
    assert_hex(failures(rig, "fail:cxt=0:rate=25%:seed=7"), first);
    g_assert_cmphex(failures(rig, "fail:cxt=0:rate=25%:seed=8"), !=, first);
    assert_hex(failures(rig, "fail:cxt=0:rate=0"), 0);
    assert_hex(failures(rig, "fail:cxt=0:rate=1"), UINT32_MAX);
}

static void test_hold(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1), *other = rig_start(rig, 3);
    uint64_t first = cxt_queue(cxt, NOP), second = cxt_queue(cxt, NOP);

    rig_inject(rig, "hold:cxt=1-2:nth=2");
    cxt_ring(cxt);
    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, first), SUCCEEDED);
    assert_eq(rig_load(rig, cxt_slot(cxt, 1), 1), SDXI_DSC_VL);
    assert_eq(cxt_run(other, NOP), SUCCEEDED);

    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    cxt_start(cxt);
    assert_eq(rig_outcome(rig, second), PENDING);
    rig_inject(rig, "");
    assert_eq(rig_outcome(rig, second), SUCCEEDED);
}

static void test_hold_admin(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig_inject(rig, "hold:op=CXT_STOP");
    cxt_admin(cxt, SDXI_OP_SYNC, 0);
    block = cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 1, 1));
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    assert_eq(rig_outcome(rig, block), PENDING);
    rig_inject(rig, "hold:cxt=2");
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
}

static void test_hold_state(struct rig *rig)
{
    rig_inject(rig, "hold:state=INIT");
    dut_reset(rig->dut);
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_INIT);
    rig_inject(rig, "hold:state=GSV_STOPG_SF");
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);

    rig_request(rig, SDXI_GSRV_STOP_SF);
    dut_advance(rig->dut, 5000 * MSEC);
    assert_eq(rig_state(rig), SDXI_GSV_STOPG_SF);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_RUN);
    rig_inject(rig, "");
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_STOP_FN);
}

static void test_delay(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1), *slower = rig_start(rig, 2);
    uint64_t early, late, released;

    rig_inject(rig, "delay:time=1.5ms;delay:cxt=2:time=500us");
    late = cxt_submit(slower, NOP);
    early = cxt_submit(cxt, NOP);
    dut_advance(rig->dut, 1499999);
    assert_eq(rig_outcome(rig, early), PENDING);
    dut_advance(rig->dut, 1);
    assert_eq(rig_outcome(rig, early), SUCCEEDED);
    assert_eq(rig_outcome(rig, late), PENDING);
    dut_advance(rig->dut, 500000);
    assert_eq(rig_outcome(rig, late), SUCCEEDED);

    released = cxt_submit(cxt, NOP);
    rig_inject(rig, "");
    assert_eq(rig_outcome(rig, released), SUCCEEDED);
}

static void test_throttle(struct rig *rig)
{
    const uint64_t size = 128 * KIB;
    uint64_t src = rig_random(rig, size), dst[2], block[2];
    unsigned int ms = 0;

    rig_inject(rig, "throttle:bps=1M");
    for (int i = 0; i < 2; i++) {
        dst[i] = rig_alloc(rig, size);
        block[i] =
            cxt_submit(rig_start(rig, 1 + i), desc_copy(dst[i], src, size));
    }
    while (rig_outcome(rig, block[0]) == PENDING ||
           rig_outcome(rig, block[1]) == PENDING) {
        dut_advance(rig->dut, 5 * MSEC);
        ms += 5;
        g_assert_cmpuint(ms, <=, 300);
    }
    g_assert_cmpuint(ms, >=, 250);
    for (int i = 0; i < 2; i++)
        g_assert_true(rig_same(rig, dst[i], src, size));
}

static void test_drop_irq(struct rig *rig)
{
    static const unsigned int after[] = {1, 1, 2};
    struct cxt *cxt = rig_start(rig, 1);

    cxt_set_key(cxt, 1, KEY_WITH_VECTOR(2));
    rig_inject(rig, "drop-irq:vector=1:nth=2");
    for (unsigned int i = 0; i < G_N_ELEMENTS(after); i++) {
        assert_eq(cxt_run(cxt, with_keys(INTR, 1, 0)), SUCCEEDED);
        assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
        assert_eq(rig_interrupts(rig, 1), after[i]);
        assert_eq(rig_interrupts(rig, 2), i + 1);
    }
    rig_inject(rig, "drop-irq");
    cxt_expect_refusal(cxt, desc_of(0), "*");
    assert_eq(rig_interrupts(rig, 0), 0);
}

static void test_fatal(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "fatal");
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
    assert_eq(rig_interrupts(rig, 0), 1);
    rig_request(rig, SDXI_GSRV_RESET);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);

    rig_inject(rig, "fatal:nth=2");
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    assert_eq(cxt_run(cxt, NOP), PENDING);
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
    assert_eq(rig_interrupts(rig, 0), 2);
}

static void test_spellings(struct rig *rig)
{
    static const char *const spellings[] = {
        "HOLD:CXT=10",
        " hold : cxt = 0xA ;\r\n",
        ";;hold:cxt=010;",
        "hold:cxt=9 - 0X0b",
        "hold:op=nop:cxt=10",
        "delay:time=1 S",
        "drop_irq\r\nhold:cxt=10\r\n",
        "\xef\xbb\xbfhold:\n  cxt=10\n  :op=NOP",
        "throttle:bps=8KB;throttle:bps=1 MiB/s;delay:time=5msec",
    };
    struct cxt *cxt = rig_start(rig, 10);

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        uint64_t block;

        rig_inject(rig, spellings[i]);
        block = cxt_submit(cxt, NOP);
        assert_eq(rig_outcome(rig, block), PENDING);
        rig_inject(rig, " ");
        assert_eq(rig_outcome(rig, block), SUCCEEDED);
    }
}

static void assert_refused(struct rig *rig, const char *rules,
                           const char *reason)
{
    g_autofree char *why = dut_inject(rig->dut, rules);

    if (!why || !strstr(why, reason))
        g_error("'%s' gave \"%s\", not \"%s\"", rules, why ?: "", reason);
}

static void test_bad_rules(struct rig *rig)
{
    static const char *const bad[][2] = {
        {"fail;explode", "rule 'explode': it must start with fail, hold"},
        {"fial", "pcie-error; did you mean 'fail'?"},
        {"DropIRQ", "did you mean 'drop-irq'?"},
        {"fail:ctx=1", "did you mean 'cxt'?"},
        {"fail:context=1", "did you mean 'cxt'?"},
        {"fail:op=cpy", "did you mean 'COPY'?"},
        {"fail:op=atomics", "did you mean 'atomic'?"},
        {"hold:state=stop_sf", "did you mean 'STOPG_SF'?"},
        {"pcie-error:severity=corrected", "did you mean 'correctable'?"},
        {"fail:", "'' is not a field of fail"},
        {"fail:time=1s", "which takes cxt, op, nth, rate, seed"},
        {"fail:cxt", "cxt needs '=' and a value"},
        {"fail:cxt=1:cxt=2", "cxt is given twice"},
        {"fail:cxt=128", "from 0 to 127"},
        {"fail:cxt=3-2", "cxt must be a number, or a range"},
        {"fail:cxt=-1", "cxt must be"},
        {"fail:cxt=1,nth=3", "cxt must be"},
        {"drop-irq:vector=128", "vector must be"},
        {"fail:op=MOVE", "op must be an operation"},
        {"fail:nth=0", "nth must be"},
        {"fail:nth=18446744073709551616", "nth must be"},
        {"fail:rate=1.1", "rate must be"},
        {"fail:rate=nan", "rate must be"},
        {"fail:rate=1:seed=x", "seed must be"},
        {"fail:nth=1:rate=1", "nth or rate, not both"},
        {"fail:seed=1", "seed needs rate"},
        {"hold:state=ACTIVE", "state must be INIT"},
        {"hold:state=INIT:cxt=1", "no other field"},
        {"delay", "delay needs time"},
        {"delay:time=5", "time must be in ns, us, ms or s"},
        {"delay:time=3601s", "at most 3600s"},
        {"throttle", "throttle needs bps"},
        {"throttle:bps=0", "bps must be"},
    };
    struct cxt *cxt = rig_start(rig, 1);
    g_autofree char *long_rule = g_strnfill(256, 'x');
    g_autoptr(GString) many = g_string_new("");

    for (int i = 0; i < 32; i++)
        g_string_append(many, "hold;");
    rig_inject(rig, many->str);
    assert_refused(rig, g_string_append(many, "hold")->str, "at most 32 rules");
    assert_refused(rig, long_rule, "at most 255 characters");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_refused(rig, bad[i][0], bad[i][1]);
    assert_eq(cxt_run(cxt, NOP), PENDING);
}

void add_inject_tests(void)
{
    rig_add("/inject/fail-nth", test_fail_nth, NULL);
    rig_add("/inject/fail-by-operation", test_fail_by_operation, NULL);
    rig_add("/inject/fail-at-a-rate", test_fail_at_a_rate, NULL);
    rig_add("/inject/hold", test_hold, NULL);
    rig_add("/inject/hold-admin", test_hold_admin, NULL);
    rig_add("/inject/hold-state", test_hold_state, NULL);
    rig_add("/inject/delay", test_delay, NULL);
    rig_add("/inject/throttle", test_throttle, NULL);
    rig_add("/inject/drop-irq", test_drop_irq, NULL);
    rig_add("/inject/fatal", test_fatal, NULL);
    rig_add("/inject/spellings", test_spellings, NULL);
    rig_add("/inject/bad-rules", test_bad_rules, NULL);
}
