/* SPDX-License-Identifier: MIT */
/* Memory that is slow, fails, has no pointer or leads back to the function. */
#include "host.h"

#define GAVE_UP "*a start or stop gave up waiting for the page"

struct slow_copy {
    struct cxt *cxt;
    uint64_t src, dst, block;
};

/* Leaves a copy of three pages waiting for the second. */
static struct slow_copy begin_slow_copy(struct rig *rig)
{
    struct slow_copy copy = {.cxt = rig_start(rig, 1)};

    copy.src = rig_random(rig, 3 * PAGE);
    copy.dst = rig_alloc(rig, 3 * PAGE);
    host_trap(rig->dut, copy.dst + PAGE, PAGE, SDXI_WAIT);
    copy.block = cxt_submit(copy.cxt, desc_copy(copy.dst, copy.src, 3 * PAGE));
    assert_eq(rig_outcome(rig, copy.block), PENDING);
    return copy;
}

static void test_wait(struct rig *rig)
{
    struct slow_copy copy = begin_slow_copy(rig);

    assert_eq(cxt_run(rig_start(rig, 2), NOP), SUCCEEDED);
    assert_hex(sdxi_fn_deadline(rig->dut->fn), SDXI_NEVER);
    assert_eq(rig->dut->trap.hits, 1);
    host_release(rig->dut);
    assert_eq(rig_outcome(rig, copy.block), SUCCEEDED);
    g_assert_true(rig_same(rig, copy.dst, copy.src, 3 * PAGE));
}

static void test_refused(struct rig *rig)
{
    struct slow_copy copy = begin_slow_copy(rig);

    rig->dut->trap.status = SDXI_FAILED;
    rig->dut->trap.untranslatable = true;
    sdxi_fn_wake(rig->dut->fn, 1);
    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, copy.block), FAILED);
    cxt_expect_error(copy.cxt, FAULT(DSC_BUF, TRANSLATION, .buffer = 1),
                     "*cannot write the addr1 buffer*");
    g_assert_true(rig_same(rig, copy.dst, copy.src, PAGE));
    g_assert_true(rig_is_zero(rig, copy.dst + PAGE, 2 * PAGE));
}

static void assert_stopped(struct rig *rig, struct slow_copy copy,
                           enum outcome outcome)
{
    assert_eq(cxt_state(copy.cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig_outcome(rig, copy.block), outcome);
    g_assert_cmpuint(rig->dut->abandoned, >, 0);
    host_release(rig->dut);
    g_assert_true(rig_is_zero(rig, copy.dst + PAGE, 2 * PAGE));
}

static void test_hard_stop(struct rig *rig)
{
    struct slow_copy copy = begin_slow_copy(rig);

    cxt_admin(copy.cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);
    assert_stopped(rig, copy, FAILED);
}

static void test_soft_stop_gives_up(struct rig *rig)
{
    struct slow_copy copy = begin_slow_copy(rig);

    cxt_admin(copy.cxt, SDXI_OP_CXT_STOP, 0);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS - 1);
    /* Neither of these is progress. */
    cxt_ring(copy.cxt);
    cxt_admin(copy.cxt, SDXI_OP_CXT_STOP, 0);
    assert_eq(cxt_state(copy.cxt), SDXI_CXTV_STOPG_SW);
    dut_advance(rig->dut, 1);
    assert_stopped(rig, copy, PENDING);
}

static void test_soft_stop_sees_progress(struct rig *rig)
{
    struct slow_copy copy = begin_slow_copy(rig);

    cxt_admin(copy.cxt, SDXI_OP_CXT_STOP, 0);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS - 1);
    host_trap(rig->dut, copy.dst + 2 * PAGE, PAGE, SDXI_WAIT);
    sdxi_fn_wake(rig->dut->fn, 1);
    dut_settle(rig->dut);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS - 1);
    host_release(rig->dut);
    assert_eq(rig_outcome(rig, copy.block), SUCCEEDED);
    assert_eq(cxt_state(copy.cxt), SDXI_CXTV_STOP_SW);
}

static void test_stop_without_any_page(struct rig *rig)
{
    begin_slow_copy(rig);
    host_trap(rig->dut, 0, UINT64_MAX, SDXI_WAIT);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    g_assert_nonnull(strstr(rig->dut->reports->str, "gave up waiting"));
    g_string_truncate(rig->dut->reports, 0);
}

static void test_start_gives_up(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t block;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, 8);
    host_trap(rig->dut, cxt->sts, 16, SDXI_WAIT);
    block = cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_START_NM, 0, 1, 1));
    assert_eq(rig_outcome(rig, block), PENDING);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    rig_expect_reports(rig, GAVE_UP);
    cxt_expect_entry(cxt, FAULT(CXT_STS, TRANSLATION));
}

static void make_read_only(struct dut *dut, uint64_t addr, uint64_t len)
{
    host_trap(dut, addr, len, SDXI_FAILED);
    dut->trap.writes_only = true;
}

/* The state stays CXTV_RUN, which must not make it run and fail for ever. */
static void test_read_only_status(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    make_read_only(rig->dut, cxt->sts, 16);
    cxt_reserve(cxt, 5000);
    cxt_ring(cxt);
    rig_expect_reports(rig, "context 1: Write_Index is 5000*");
    cxt_expect_entry(cxt, FAULT(WRT_IDX, VALIDATION));
}

static void test_read_only_ring(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t dst = rig_alloc(rig, 8);

    make_read_only(rig->dut, cxt->ring, PAGE);
    cxt_expect_failure(cxt, desc_store(dst, 1), FAULT(DSC_GEN, ACCESS),
                       "*cannot write the ring*");
    assert_eq(rig_load(rig, dst, 8), 0);
}

static void test_atomic_happens_once(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t target = rig_alloc(rig, 8), ret = rig_alloc(rig, 8);

    rig_store(rig, target, 5, 8);
    host_trap(rig->dut, ret, 8, SDXI_WAIT);
    cxt_submit(cxt, desc_atomic(SDXI_OP_UADD, 8, target, 1, 0, ret));
    cxt_ring(cxt);
    host_release(rig->dut);
    assert_eq(rig_load(rig, target, 8), 6);
    assert_eq(rig_load(rig, ret, 8), 5);
}

static void test_no_pointers(struct rig *rig)
{
    uint64_t src = rig_random(rig, 68 * KIB), dst = rig_alloc(rig, 68 * KIB);

    host_trap(rig->dut, 0, UINT64_MAX, SDXI_DONE);
    assert_eq(
        cxt_run(rig_start(rig, 1), desc_copy(dst + 7, src + 99, 64 * KIB)),
        SUCCEEDED);
    g_assert_true(rig_same(rig, dst + 7, src + 99, 64 * KIB));
    assert_eq(rig->dut->dirty_bytes, 0);
}

static void test_dirty(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig->dut->dirty_bytes = 0;
    cxt_run(cxt, desc_copy(rig_alloc(rig, MIB), rig_alloc(rig, MIB), MIB));
    /* The valid bit, the data, Read_Index and the signal. */
    assert_eq(rig->dut->dirty_bytes, 1 + MIB + 8 + 8);
}

static void test_order_of_writes(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(GArray) writes = g_array_new(false, false, sizeof(uint64_t));
    uint64_t dst = rig_alloc(rig, 8), a = cxt_queue(cxt, desc_store(dst, 1));
    uint64_t b = cxt_queue(cxt, INTR), c = cxt_queue(cxt, desc_of(0));
    uint64_t ring = cxt->ring, index = cxt->sts + 8, interrupt = 0;
    /* clang-format off */
    const uint64_t expected[] = {
        ring, dst, index, a,
        ring + 64, index, b, interrupt,
        ring + 128, index, c + 8, c, cxt->sts, rig->log, interrupt,
    };
    /* clang-format on */

    rig->dut->writes = writes;
    cxt_ring(cxt);
    rig->dut->writes = NULL;
    g_assert_cmpmem(writes->data, writes->len * sizeof(uint64_t), expected,
                    sizeof(expected));
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION, .index = 2), "*");
}

static void reset_in_time(struct dut *dut, const struct sdxi_access *access)
{
    int *countdown = dut->watch_data;

    g_assert_cmpint(*countdown, >, 0);
    if (!--*countdown)
        sdxi_fn_reset(dut->fn);
}

/* Returns false if the work takes fewer accesses than that. */
static bool reset_at_access(int countdown, bool strict)
{
    struct rig *rig = rig_new(&(struct dut_config){.strict = strict});
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, 4 * PAGE);

    host_trap(rig->dut, buf, PAGE, SDXI_DONE);
    rig->dut->watch = reset_in_time;
    rig->dut->watch_data = &countdown;
    cxt_queue(cxt, desc_copy(buf + 2 * PAGE, buf, 2 * PAGE));
    cxt_submit(cxt, with_flags(INTR, SDXI_DSC_FE));
    assert_eq(rig_state(rig), countdown ? SDXI_GSV_ACTIVE : SDXI_GSV_STOP);
    rig_free(rig);
    return !countdown;
}

/* Wherever a reset lands, no access and no interrupt follows it. */
static void test_reset_during_access(void)
{
    for (int strict = 0; strict < 2; strict++) {
        int at = 1;

        while (reset_at_access(at, strict))
            at++;
        g_assert_cmpint(at, >, 16);
    }
}

static void test_alert_is_repeated(struct rig *rig)
{
    rig_activate(rig);
    rig->dut->paused = rig->dut->interrupts_busy = true;
    rig_inject(rig, "fatal");
    for (int i = 0; i < 3; i++)
        g_assert_true(sdxi_fn_run(rig->dut->fn));
    rig->dut->paused = rig->dut->interrupts_busy = false;
    dut_settle(rig->dut);
    assert_eq(rig_interrupts(rig, 0), 1);
}

void add_memory_tests(void)
{
    rig_add("/memory/wait", test_wait, NULL);
    rig_add("/memory/refused", test_refused, NULL);
    rig_add("/memory/hard-stop", test_hard_stop, NULL);
    rig_add("/memory/soft-stop-gives-up", test_soft_stop_gives_up, NULL);
    rig_add("/memory/soft-stop-progress", test_soft_stop_sees_progress, NULL);
    rig_add("/memory/stop-without-any-page", test_stop_without_any_page, NULL);
    rig_add("/memory/start-gives-up", test_start_gives_up, NULL);
    rig_add("/memory/read-only-status", test_read_only_status, NULL);
    rig_add("/memory/read-only-ring", test_read_only_ring, NULL);
    rig_add("/memory/atomic-happens-once", test_atomic_happens_once, NULL);
    rig_add("/memory/no-pointers", test_no_pointers, NULL);
    rig_add("/memory/dirty", test_dirty, NULL);
    rig_add("/memory/order-of-writes", test_order_of_writes, NULL);
    g_test_add_func("/memory/reset-during-access", test_reset_during_access);
    rig_add("/memory/alert-is-repeated", test_alert_is_repeated, NULL);
}
