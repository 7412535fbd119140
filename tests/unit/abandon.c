/* SPDX-License-Identifier: MIT */
/*
 * A copy waits for a page, with a fenced write of a flag behind it, and is then
 * interrupted in every way there is. The flag must never be set without the
 * data.
 */
#include "remote.h"

#define LEN (3 * PAGE)

#define GAVE_UP    "*a soft stop gave up waiting for it*"
#define UNFINISHED "context 1, descriptor 0: *left it unfinished*"

struct handover {
    struct pair *pair;
    uint64_t src, dst, flag;
    uint64_t copy_block, flag_block;
};

static struct handover begin(struct pair *p, bool with_block)
{
    struct handover h = {p,
                         rig_random(p->rig, LEN),
                         rig_alloc(p->target, LEN),
                         rig_alloc(p->rig, 8),
                         0,
                         0};

    host_trap(p->target->dut, h.dst + 2 * PAGE, PAGE, SDXI_WAIT);
    if (with_block)
        h.copy_block = cxt_queue(p->cxt, desc_put(h.dst, h.src, LEN));
    else
        cxt_push(p->cxt, desc_put(h.dst, h.src, LEN));
    h.flag_block =
        cxt_submit(p->cxt, with_flags(desc_store(h.flag, 1), SDXI_DSC_FE));
    return h;
}

/* Whether Read_Index passes a copy before its data has arrived. */
static bool frees_slots_early(const struct pair *p)
{
    return p->far || p->rig->dut->config.reorder;
}

/* Restarts the context, as a driver does after a stop or a reset. */
static void resume(struct pair *p)
{
    struct rig *rig = p->rig;

    if (!p->far)
        host_reload(rig->dut);
    host_release(p->target->dut);
    if (rig_state(rig) == SDXI_GSV_ERROR)
        rig_request(rig, SDXI_GSRV_RESET);
    if (rig_state(rig) == SDXI_GSV_STOP) {
        rig_write(rig, SDXI_MMIO_CXT_L2, rig->l2);
        if (!rig_read(rig, SDXI_MMIO_ERR_CFG))
            rig_write(rig, SDXI_MMIO_ERR_CFG, rig->log | SDXI_ERR_CFG_EN);
        cxt_set_state(rig->admin, SDXI_CXTV_RUN);
        rig_request(rig, SDXI_GSRV_ACTIVE);
    }
    cxt_admin(p->cxt, SDXI_OP_CXT_START_NM, 0);
    cxt_ring(p->cxt);
}

static void assert_flag_waits(const struct handover *h)
{
    assert_eq(rig_load(h->pair->rig, h->flag, 8), 0);
    assert_eq(rig_outcome(h->pair->rig, h->flag_block), PENDING);
}

static void finish_soft_stop(struct handover h)
{
    struct pair *p = h.pair;

    dut_advance(p->rig->dut, SDXI_STOP_TIMEOUT_NS);
    g_assert_cmpint(cxt_state(p->cxt), !=, SDXI_CXTV_STOPG_SW);
    g_assert_cmpint(cxt_state(p->cxt), !=, SDXI_CXTV_STOPG_FN);
    assert_flag_waits(&h);
    if (frees_slots_early(p)) {
        cxt_expect_error(p->cxt, FAULT(DSC_BUF, OTHER, .buffer = -1), GAVE_UP);
        resume(p);
        assert_flag_waits(&h);
        return;
    }

    /* The ring alone holds the work, so it outlasts even a reset. */
    assert_eq(cxt_read_index(p->cxt), 0);
    dut_reset(p->rig->dut);
    resume(p);
    g_assert_true(same_across(p->rig, h.src, p->target, h.dst, LEN));
    if (h.copy_block)
        assert_eq(rig_outcome(p->rig, h.copy_block), SUCCEEDED);
    assert_eq(rig_outcome(p->rig, h.flag_block), SUCCEEDED);
}

static void test_soft_stop(struct pair *p)
{
    struct handover h = begin(p, true);

    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, 0);
    finish_soft_stop(h);
}

static void test_soft_stop_no_block(struct pair *p)
{
    struct handover h = begin(p, false);

    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, 0);
    finish_soft_stop(h);
}

static void test_suspend(struct pair *p)
{
    struct handover h = begin(p, true);

    rig_request(p->rig, SDXI_GSRV_STOP_SF);
    finish_soft_stop(h);
}

/* Only the usual recovery from an error lets the context go on. */
static void assert_restart_fails(struct handover h)
{
    struct pair *p = h.pair;

    resume(p);
    assert_flag_waits(&h);
    cxt_expect_error(p->cxt, FAULT(DSC_GEN, OTHER), UNFINISHED);
    cxt_recover(p->cxt);
    assert_eq(rig_outcome(p->rig, h.flag_block), SUCCEEDED);
}

static void test_hard_stop(struct pair *p)
{
    struct handover h = begin(p, true);

    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);
    assert_eq(cxt_state(p->cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig_outcome(p->rig, h.copy_block), FAILED);
    assert_restart_fails(h);
}

static void test_hard_stop_and_reset(struct pair *p)
{
    struct handover h = begin(p, false);

    rig_request(p->rig, SDXI_GSRV_STOP_HD);
    assert_eq(cxt_state(p->cxt), SDXI_CXTV_STOP_FN);
    dut_reset(p->rig->dut);
    assert_restart_fails(h);
}

/* A driver that empties the ring has dealt with what was lost. */
static void test_fresh_ring(struct pair *p)
{
    begin(p, true);
    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);
    rig_store(p->rig, cxt_slot(p->cxt, 1), 0, 8);
    rig_store(p->rig, p->cxt->sts + 8, 0, 8);
    rig_store(p->rig, p->cxt->write_index, 0, 8);
    p->cxt->next = 0;
    for (int i = 0; i < 3; i++) {
        resume(p);
        assert_eq(cxt_run(p->cxt, NOP), SUCCEEDED);
        cxt_admin(p->cxt, SDXI_OP_CXT_STOP, 0);
    }
}

/* The function has dropped the work without a write to memory. */
static void assert_nothing_follows(struct handover h)
{
    if (frees_slots_early(h.pair)) {
        assert_restart_fails(h);
    } else {
        resume(h.pair);
        assert_flag_waits(&h);
        assert_eq(cxt_read_index(h.pair->cxt), 0);
    }
}

static void test_reset(struct pair *p)
{
    struct handover h = begin(p, true);

    dut_reset(p->rig->dut);
    assert_nothing_follows(h);
}

static void test_function_error(struct pair *p)
{
    struct handover h = begin(p, true);

    rig_inject(p->rig, "fatal");
    assert_nothing_follows(h);
}

static void test_made_invalid(struct pair *p)
{
    struct handover h = begin(p, true);

    rig_store(p->rig, p->cxt->l1_entry, 0, 8);
    cxt_admin(p->cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_publish(p->cxt);
    assert_nothing_follows(h);
}

static void refuse_state(struct dut *dut, const struct sdxi_access *access)
{
    const struct cxt *cxt = dut->watch_data;

    if (access && access->addr == cxt->sts && access->write) {
        host_trap(dut, cxt->sts, 1, SDXI_FAILED);
        dut->watch = NULL;
    }
}

/* CXT_STS still says CXTV_RUN, so a doorbell would bring the context back. */
static void test_error_not_written(struct pair *p)
{
    struct handover h = {p, .flag = rig_alloc(p->rig, 8)};

    p->rig->dut->watch = refuse_state;
    p->rig->dut->watch_data = p->cxt;
    cxt_push(p->cxt, desc_store(DUT_HOLE, 1));
    h.flag_block =
        cxt_submit(p->cxt, with_flags(desc_store(h.flag, 1), SDXI_DSC_FE));
    rig_expect_reports(p->rig, "*cannot write the addr0 buffer*");
    cxt_expect_entry(p->cxt, FAULT(DSC_BUF, ACCESS));
    assert_eq(cxt_state(p->cxt), SDXI_CXTV_RUN);
    host_release(p->rig->dut);
    assert_restart_fails(h);
}

/* An atomic waits for the page of its result before it changes anything. */
static void test_atomic(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t word = rig_alloc(rig, 8), ret = rig_alloc(rig, PAGE), block;

    rig_store(rig, word, 5, 8);
    host_trap(rig->dut, ret, PAGE, SDXI_WAIT);
    block = cxt_submit(cxt, desc_atomic(SDXI_OP_UADD, 8, word, 1, 0, ret));
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS);
    host_release(rig->dut);
    cxt_start(cxt);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    assert_eq(rig_load(rig, word, 8), 6);
    assert_eq(rig_load(rig, ret, 8), 5);
}

/* A signal without er would tell software that the descriptor succeeded. */
static void test_er_not_written(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = cxt_queue(cxt, desc_of(0));

    host_trap(rig->dut, block + offsetof(struct sdxi_cst_blk, flags), 4,
              SDXI_FAILED);
    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, block), PENDING);
    cxt_expect_error(cxt, FAULT(DSC_GEN, VALIDATION), "*not an operation");
}

void add_abandon_tests(void)
{
    static const struct {
        const char *name;
        pair_test *test;
    } tests[] = {
        {"soft-stop", test_soft_stop},
        {"soft-stop-no-block", test_soft_stop_no_block},
        {"suspend", test_suspend},
        {"hard-stop", test_hard_stop},
        {"hard-stop-and-reset", test_hard_stop_and_reset},
        {"fresh-ring", test_fresh_ring},
        {"reset", test_reset},
        {"function-error", test_function_error},
        {"made-invalid", test_made_invalid},
        {"error-not-written", test_error_not_written},
    };
    static const struct {
        const char *name;
        uint16_t sfunc;
        struct dut_config config;
    } set_ups[] = {
        {"in-order", NEAR_SFUNC, {0}},
        {"reordered", NEAR_SFUNC, {.reorder = true}},
        {"link", FAR_SFUNC, {0}},
        {"link-reordered", FAR_SFUNC, {.reorder = true}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(set_ups); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strdup_printf(
                "/abandon/%s/%s", set_ups[i].name, tests[j].name);

            pair_add(path, tests[j].test, set_ups[i].sfunc, &set_ups[i].config);
        }
    }
    rig_add("/abandon/atomic", test_atomic, NULL);
    rig_add("/abandon/er-not-written", test_er_not_written, NULL);
}
