/* SPDX-License-Identifier: MIT */
/* Within a function group: discovery, and a PF that acts on its VF. */
#include "remote.h"

/* The param for the PF's nth VF. */
#define VF(n) (SDXI_ADMIN_VF | SDXI_PUT(SDXI_ADMIN_VF_NUM, (n)-1))

static void test_discovery(struct pair *p)
{
    struct rig *outsider = rig_beside(p->rig, FAR_SFUNC, 0, NULL);

    rig_write(p->rig, SDXI_MMIO_GRP_ENUM, SDXI_GRP_ENUM_PROBE);
    assert_hex(rig_read(p->target, SDXI_MMIO_GRP_ENUM), 0);
    rig_write(p->rig, SDXI_MMIO_GRP_ENUM,
              SDXI_GRP_ENUM_PROBE | SDXI_GRP_ENUM_BUSY);
    assert_hex(rig_read(p->rig, SDXI_MMIO_GRP_ENUM), SDXI_GRP_ENUM_PROBE);
    assert_hex(rig_read(p->target, SDXI_MMIO_GRP_ENUM), SDXI_GRP_ENUM_PROBE);
    assert_hex(rig_read(outsider, SDXI_MMIO_GRP_ENUM), 0);
    rig_write(p->target, SDXI_MMIO_GRP_ENUM, SDXI_GRP_ENUM_BUSY);
    assert_hex(rig_read(p->rig, SDXI_MMIO_GRP_ENUM), 0);
    rig_free(outsider);
}

static void test_own_sfunc(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t word = rig_alloc(rig, 8);
    struct sdxi_desc store = with_keys(desc_store(word, 5), THERE, 0);

    cxt_set_remote_key(cxt, THERE, 1, RKEY);
    rig_grant(rig, RKEY, rig, SDXI_KEY_VL);
    assert_eq(cxt_run(cxt, store), SUCCEEDED);
    assert_eq(rig_load(rig, word, 8), 5);

    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    rig_revoke(rig, RKEY);
    assert_eq(cxt_run(cxt, store), FAILED);
    rig_expect_reports(rig, "*it is not valid*");
}

struct race {
    struct pair *pair;
    uint64_t there, sync;
};

/* The target revokes while the requester's host has let go of its lock. */
static void revoke_meanwhile(struct dut *dut, const struct sdxi_access *access)
{
    struct race *race = dut->watch_data;
    struct rig *target = race->pair->target;

    if (!access || access->addr != race->there)
        return;
    dut->watch = NULL;
    race->pair->rig->dut->paused = true;
    rig_store(target, target->rkeys + RKEY * sizeof(struct sdxi_key_ent), 0, 8);
    cxt_push(target->admin, with_keys(desc_of(SDXI_OP_RKEY_UPD), RKEY, RKEY));
    race->sync = cxt_submit(target->admin,
                            desc_admin(SDXI_OP_SYNC, SDXI_SYNC_RKEY, 0, 0));
    assert_eq(rig_outcome(target, race->sync), PENDING);
    race->pair->rig->dut->paused = false;
}

static void test_revoked_in_mid_turn(struct pair *p)
{
    struct race race = {p, rig_alloc(p->target, PAGE), 0};

    p->target->dut->watch = revoke_meanwhile;
    p->target->dut->watch_data = &race;
    cxt_expect_failure(p->cxt,
                       desc_put(race.there, rig_random(p->rig, PAGE), PAGE),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1), "*not valid*");
    assert_eq(rig_outcome(p->target, race.sync), SUCCEEDED);
    g_assert_true(rig_is_zero(p->target, race.there, PAGE));
    rig_expect_refusal(p->target);
}

static void toggle_rkeys(struct dut *dut, const struct sdxi_access *access)
{
    struct rig *other = dut->watch_data;

    sdxi_fn_write(other->dut->fn, SDXI_MMIO_RKEY, other->rkeys, 8);
}

static void test_others_keys_change(struct pair *p)
{
    struct rig *other = rig_beside(p->rig, 3, 0, NULL);
    uint64_t there = rig_alloc(p->target, PAGE);

    p->target->dut->watch = toggle_rkeys;
    p->target->dut->watch_data = other;
    assert_eq(cxt_run(p->cxt, desc_put(there, rig_random(p->rig, PAGE), PAGE)),
              SUCCEEDED);
    p->target->dut->watch = NULL;
    rig_free(other);
}

static void test_vf_contexts(struct rig *pf)
{
    struct rig *vf = rig_beside(pf, 3, 2, NULL);
    struct cxt *own = rig_start(pf, 1), *cxt = rig_start(vf, 1);
    uint64_t block;

    g_assert_true(rig_read(vf, SDXI_MMIO_CAP0) & SDXI_CAP0_VF);
    g_assert_false(rig_read(pf, SDXI_MMIO_CAP0) & SDXI_CAP0_VF);

    rig_admin(pf, SDXI_OP_CXT_STOP, VF(2), 1, 1);
    rig_admin(pf, SDXI_OP_SYNC, VF(2) | SDXI_SYNC_STOP, 1, 1);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_state(own), SDXI_CXTV_RUN);

    block = cxt_submit(cxt, NOP);
    assert_eq(rig_outcome(vf, block), PENDING);
    rig_admin(pf, SDXI_OP_CXT_START_NM, VF(2), 1, 1);
    assert_eq(rig_outcome(vf, block), SUCCEEDED);

    cxt->op_groups = 0;
    cxt_publish(cxt);
    rig_admin(pf, SDXI_OP_CXT_UPD, VF(2) | SDXI_UPD_L1, 1, 1);
    cxt_expect_refusal(cxt, INTR, "*IntrGrp is off*");

    rig_request(vf, SDXI_GSRV_STOP_SF);
    rig_admin(pf, SDXI_OP_CXT_START_NM, VF(2), 1, 1);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);
    rig_free(vf);
}

static void test_vf_numbers(struct rig *pf)
{
    struct rig *vf = rig_beside(pf, 2, 1, NULL);
    struct rig *other_pf = rig_beside(pf, 3, 0, NULL);

    rig_activate(pf);
    rig_activate(vf);
    rig_admin(pf, SDXI_OP_FN_UPD, SDXI_ADMIN_VF, 0, 0);
    cxt_expect_refusal(pf->admin, desc_admin(SDXI_OP_FN_UPD, VF(2), 0, 0),
                       "*no enabled VF has vf_num 1: the first is 0*");
    cxt_expect_refusal(pf->admin, desc_admin(SDXI_OP_FN_UPD, VF(0x10000), 0, 0),
                       "*no enabled VF has vf_num 65535*");
    cxt_expect_refusal(vf->admin, desc_admin(SDXI_OP_FN_UPD, VF(1), 0, 0),
                       "*vf must be 0*");
    rig_free(other_pf);
    rig_free(vf);
}

static uint64_t wait_for_vf(struct rig *pf, struct rig *vf, uint16_t id)
{
    struct cxt *cxt = rig_start(vf, id);
    uint64_t buf = rig_alloc(vf, PAGE), block;

    host_trap(vf->dut, buf, PAGE, SDXI_WAIT);
    cxt_submit(cxt, desc_store(buf, 1));
    cxt_push(pf->admin, desc_admin(SDXI_OP_CXT_STOP, VF(1), id, id));
    block = cxt_submit(
        pf->admin, desc_admin(SDXI_OP_SYNC, VF(1) | SDXI_SYNC_STOP, id, id));
    assert_eq(rig_outcome(pf, block), PENDING);
    return block;
}

/* Whatever becomes of the VF, its PF's admin context goes on. */
static void test_vf_is_slow(struct rig *pf)
{
    struct rig *vf = rig_beside(pf, 2, 1, NULL);
    uint64_t block;

    rig_activate(pf);
    block = wait_for_vf(pf, vf, 1);
    dut_advance(pf->dut, SDXI_STOP_TIMEOUT_NS);
    assert_eq(rig_outcome(pf, block), SUCCEEDED);

    block = wait_for_vf(pf, vf, 2);
    dut_reset(vf->dut);
    dut_settle(vf->dut);
    assert_eq(rig_outcome(pf, block), SUCCEEDED);

    vf->admin = NULL;
    block = wait_for_vf(pf, vf, 3);
    rig_free(vf);
    dut_advance(pf->dut, 0);
    assert_eq(rig_outcome(pf, block), SUCCEEDED);
}

void add_fn_group_tests(void)
{
    pair_add("/fn-group/discovery", test_discovery, NEAR_SFUNC, NULL);
    rig_add("/fn-group/own-sfunc", test_own_sfunc, NULL);
    if (!host_is_erratic)
        pair_add("/fn-group/revoked-in-mid-turn", test_revoked_in_mid_turn,
                 NEAR_SFUNC, NULL);
    pair_add("/fn-group/others-keys-change", test_others_keys_change,
             NEAR_SFUNC, NULL);
    rig_add("/fn-group/vf-contexts", test_vf_contexts, NULL);
    rig_add("/fn-group/vf-numbers", test_vf_numbers, NULL);
    rig_add("/fn-group/vf-is-slow", test_vf_is_slow, NULL);
}
