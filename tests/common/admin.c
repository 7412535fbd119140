/* SPDX-License-Identifier: MIT */
/* The admin operations, and the context state machine that they drive. */
#include "suites.h"

static void test_transitions(struct rig *rig)
{
    enum {
        STOP_SW = 0,
        RUN = 1,
        STOP_FN = 4,
        RESERVED = 9,
        ERR_FN = 15
    };
    static const enum sdxi_op ops[] = {SDXI_OP_CXT_START_NM,
                                       SDXI_OP_CXT_START_RS, SDXI_OP_CXT_STOP,
                                       SDXI_OP_CXT_UPD};
    static const struct {
        unsigned int before, after[4];
    } rows[] = {
        {STOP_SW, {RUN, STOP_SW, STOP_SW, STOP_SW}},
        {STOP_FN, {RUN, RUN, STOP_FN, STOP_FN}},
        {RUN, {RUN, RUN, STOP_SW, RUN}},
        {ERR_FN, {ERR_FN, ERR_FN, ERR_FN, ERR_FN}},
        {RESERVED, {RESERVED, RESERVED, RESERVED, RESERVED}},
    };
    uint16_t id = 1;

    rig_activate(rig);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        for (size_t op = 0; op < G_N_ELEMENTS(ops); op++) {
            struct cxt *cxt = cxt_new(rig, id++, 8);
            unsigned int after = rows[row].after[op];

            /* The byte after the state is not the function's to change. */
            rig_store(rig, cxt->sts, 0x100 | rows[row].before, 2);
            cxt_admin(cxt, ops[op], 0);
            assert_hex(rig_load(rig, cxt->sts, 8), 0x100 | after);
            assert_eq(cxt_run(cxt, NOP), after == RUN ? SUCCEEDED : PENDING);
        }
    }
}

/* A start looks at the ring, whatever dv is, from the Read_Index it finds. */
static void test_start_resumes(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    for (uint32_t dv = 0; dv <= SDXI_ADMIN_DV; dv += SDXI_ADMIN_DV) {
        uint64_t block;

        cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
        rig_store(rig, cxt->sts + 8, cxt->next += 5000, 8);
        block = cxt_queue(cxt, NOP);
        cxt_admin(cxt, SDXI_OP_CXT_START_NM, dv);
        assert_eq(rig_outcome(rig, block), SUCCEEDED);
        assert_eq(cxt_read_index(cxt), cxt->next);
    }
}

static void test_ranges(struct rig *rig)
{
    struct cxt *low, *high;

    rig_activate(rig);
    low = cxt_new(rig, 3, 8);
    high = cxt_new(rig, 127, 8);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 127, 3);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 4, 126);
    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 128, 0xffff);
    assert_eq(cxt_state(low), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_state(high), SDXI_CXTV_STOP_SW);

    rig_admin(rig, SDXI_OP_CXT_START_NM, 0, 0, 0xffff);
    assert_eq(cxt_state(low), SDXI_CXTV_RUN);
    assert_eq(cxt_state(high), SDXI_CXTV_RUN);

    rig_admin(rig, SDXI_OP_CXT_STOP, 0, 4, 0xffff);
    rig_admin(rig, SDXI_OP_SYNC, SDXI_SYNC_STOP, 0, 0xffff);
    assert_eq(cxt_state(low), SDXI_CXTV_RUN);
    assert_eq(cxt_state(high), SDXI_CXTV_STOP_SW);
}

static void test_updates_of_nothing(struct rig *rig)
{
    rig_activate(rig);
    rig_admin(rig, SDXI_OP_FN_UPD, 0, 0, 0);
    rig_admin(rig, SDXI_OP_CXT_UPD, SDXI_UPD_L2, 1, 127);
    rig_admin(rig, SDXI_OP_AKEY_UPD, 0, 1, 127);
    rig_admin(rig, SDXI_OP_RKEY_UPD, 0, 0, 0);
    rig_admin(rig, SDXI_OP_CXT_START_RS, 0, 0, 127);
    for (uint32_t filter = 0; filter <= SDXI_SYNC_FN; filter++)
        rig_admin(rig, SDXI_OP_SYNC, filter, 1, 127);
}

static void test_update_reloads(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    cxt->ring = rig_alloc(rig, PAGE);
    cxt->entries = 3;
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_CTL);
    for (int i = 0; i < 4; i++)
        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);

    /* The admin context updates its own tables while it runs a descriptor. */
    rig->admin->op_groups = 0;
    cxt_publish(rig->admin);
    cxt_admin(rig->admin, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_expect_refusal(rig->admin, INTR, "*IntrGrp is off*");
}

static void test_update_forgets(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig_inject(rig, "delay:time=1ms");
    block = cxt_submit(cxt, NOP);
    rig_store(rig, cxt->l1_entry, 0, 8);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    dut_advance(rig->dut, MSEC);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(rig_outcome(rig, block), PENDING);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
}

/* The admin operation must wait until the stopping context's NOP has ended. */
static void check_waits_for_stop(struct rig *rig, enum sdxi_op op,
                                 uint32_t param, enum sdxi_cxt_state after)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t first = cxt_queue(cxt, NOP), second, admin;

    rig_inject(rig, "delay:nth=1:time=10s");
    second = cxt_submit(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    rig_admin(rig, SDXI_OP_SYNC, SDXI_SYNC_STOP, 2, 127);
    admin = cxt_submit(rig->admin, desc_admin(op, param, 1, 1));
    dut_advance(rig->dut, 9000 * MSEC);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOPG_SW);
    assert_eq(rig_outcome(rig, admin), PENDING);

    dut_advance(rig->dut, 1000 * MSEC);
    assert_eq(rig_outcome(rig, first), SUCCEEDED);
    assert_eq(rig_outcome(rig, admin), SUCCEEDED);
    assert_eq(cxt_state(cxt), after);
    assert_eq(rig_outcome(rig, second),
              after == SDXI_CXTV_RUN ? SUCCEEDED : PENDING);
}

static void test_sync_waits(struct rig *rig)
{
    check_waits_for_stop(rig, SDXI_OP_SYNC, SDXI_SYNC_STOP, SDXI_CXTV_STOP_SW);
}

static void test_restart_waits(struct rig *rig)
{
    check_waits_for_stop(rig, SDXI_OP_CXT_START_NM, 0, SDXI_CXTV_RUN);
}

static void test_restart_overtaken(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "delay:time=1ms");
    cxt_submit(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_START_NM, 0, 1, 1));
    rig_request(rig, SDXI_GSRV_STOP_SF);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);
}

static void test_hard_stop(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, MIB), dst = rig_alloc(rig, MIB), block;

    rig_inject(rig, "throttle:bps=1M");
    block = cxt_submit(cxt, desc_copy(dst, src, MIB));
    cxt_admin(cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig_outcome(rig, block), FAILED);
    assert_eq(cxt_read_index(cxt), 1);

    rig_inject(rig, "");
    g_assert_true(rig_same(rig, dst, src, PAGE));
    g_assert_true(rig_is_zero(rig, dst + MIB / 2, MIB / 2));
}

static void test_stops_itself(struct rig *rig)
{
    rig_activate(rig);
    for (uint32_t hs = 0; hs <= SDXI_ADMIN_HS; hs += SDXI_ADMIN_HS) {
        uint64_t stop =
            cxt_queue(rig->admin, desc_admin(SDXI_OP_CXT_STOP, hs, 0, 127));
        uint64_t next = cxt_submit(rig->admin, NOP);

        assert_eq(rig_outcome(rig, stop), SUCCEEDED);
        assert_eq(rig_outcome(rig, next), PENDING);
        assert_eq(cxt_state(rig->admin), SDXI_CXTV_STOP_SW);
        cxt_recover(rig->admin);
        assert_eq(rig_outcome(rig, next), SUCCEEDED);
    }
}

/* The admin context must not wait for its own restart, which waits for it. */
static void test_starts_itself_while_stopping(struct rig *rig)
{
    uint64_t block;

    rig_activate(rig);
    rig_inject(rig, "delay:cxt=0:time=1ms");
    block = cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_START_RS, 0, 0, 127));
    rig_request(rig, SDXI_GSRV_STOP_SF);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(rig->admin), SDXI_CXTV_STOP_FN);
}

static void test_interrupt(struct rig *rig)
{
    struct sdxi_desc desc;

    rig_activate(rig);
    sdxi_prep_adm_intr(&desc, 3);
    assert_eq(cxt_run(rig->admin, desc), SUCCEEDED);
    assert_eq(rig_interrupts(rig, 3), 1);
    sdxi_prep_adm_intr(&desc, 128);
    cxt_expect_refusal(rig->admin, desc,
                       "*(ADM_INTR): intr_num is 128, past the 128 vectors");
}

static void test_bad_fields(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_expect_refusal(cxt, desc_admin(SDXI_OP_CXT_STOP, 0, 0, 0),
                       "*only context 0 may use");
    cxt_expect_refusal(rig->admin, desc_admin(SDXI_OP_SYNC, 5, 0, 0),
                       "context 0, descriptor 2 (SYNC): flt is 5: *");
    cxt_expect_refusal(rig->admin,
                       desc_admin(SDXI_OP_CXT_STOP, SDXI_ADMIN_VF, 1, 1),
                       "*no enabled VF has vf_num 0*");
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
}

void add_admin_tests(void)
{
    rig_add("/admin/transitions", test_transitions, NULL);
    rig_add("/admin/start-resumes", test_start_resumes, NULL);
    rig_add("/admin/ranges", test_ranges, NULL);
    rig_add("/admin/updates-of-nothing", test_updates_of_nothing, NULL);
    rig_add("/admin/update-reloads", test_update_reloads, NULL);
    rig_add("/admin/update-forgets", test_update_forgets, NULL);
    rig_add("/admin/sync-waits", test_sync_waits, NULL);
    rig_add("/admin/restart-waits", test_restart_waits, NULL);
    rig_add("/admin/restart-overtaken", test_restart_overtaken, NULL);
    rig_add("/admin/hard-stop", test_hard_stop, NULL);
    rig_add("/admin/stops-itself", test_stops_itself, NULL);
    rig_add("/admin/starts-itself", test_starts_itself_while_stopping, NULL);
    rig_add("/admin/interrupt", test_interrupt, NULL);
    rig_add("/admin/bad-fields", test_bad_fields, NULL);
}
