/* SPDX-License-Identifier: MIT */
/* The checks of updates: each mistake, and the nearest correct sequence. */
#include "suites.h"

static void run(struct cxt *cxt, struct sdxi_desc desc)
{
    assert_eq(cxt_run(cxt, with_flags(desc, SDXI_DSC_FE)), SUCCEEDED);
}

static void update(struct cxt *cxt, enum sdxi_op op, uint32_t level,
                   enum sdxi_sync_filter filter)
{
    cxt_admin(cxt, op, level);
    cxt_admin(cxt, SDXI_OP_SYNC, filter);
}

static struct cxt *with_new_limit(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt->max_buffer = 3;
    cxt_publish(cxt);
    return cxt;
}

static struct cxt *with_new_key(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    /* Before its first use, a key may change freely. */
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    run(cxt, INTR);
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(3));
    return cxt;
}

static void test_tables_changed(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_limit(rig);

    if (!mistake)
        update(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1, SDXI_SYNC_CXT);
    run(cxt, NOP);
    run(cxt, NOP);
    rig_expect_finding(rig, "context 1: its level-1 entry changed while it *");
}

/* A start reads the tables afresh. */
static void test_tables_changed_at_stop(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    if (!mistake)
        update(cxt, SDXI_OP_CXT_STOP, 0, SDXI_SYNC_STOP);
    cxt->entries++;
    cxt_publish(cxt);
    update(cxt, SDXI_OP_CXT_STOP, 0, SDXI_SYNC_STOP);
    cxt_start(cxt);
    rig_expect_finding(rig, "context 1: its CXT_CTL changed while it runs, *");
}

static void test_key_changed(struct rig *rig, bool mistake)
{
    static const uint32_t ways[][3] = {
        {SDXI_OP_AKEY_UPD, 0, SDXI_SYNC_AKEY},
        {SDXI_OP_CXT_UPD, SDXI_UPD_L1, SDXI_SYNC_CXT},
        {SDXI_OP_FN_UPD, 0, SDXI_SYNC_FN},
    };
    struct cxt *cxt = with_new_key(rig);

    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (!mistake)
            update(cxt, ways[i][0], ways[i][1], ways[i][2]);
        run(cxt, INTR);
        rig_expect_finding(rig, "context 1, descriptor ? (INTR): AKey 0 "
                                "changed after its first use, with no *");
        cxt_set_key(cxt, 0, KEY_WITH_VECTOR(4 + i));
    }
}

static void test_other_key_updated(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_key(rig);

    run(rig->admin,
        with_keys(desc_admin(SDXI_OP_AKEY_UPD, 0, 1, 1), mistake, 255));
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    run(cxt, INTR);
    rig_expect_finding(rig, "*AKey 0 changed*no AKEY_UPD and SYNC*");
}

static void test_rkey_changed(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc desc = with_keys(desc_store(rig_alloc(rig, 8), 1), 1, 0);

    rig_grant(rig, 7, rig, SDXI_KEY_VL);
    cxt_set_remote_key(cxt, 1, rig_sfunc(rig), 7);
    run(cxt, desc);
    if (mistake)
        rig_store(rig, rig->rkeys + 7 * sizeof(struct sdxi_key_ent),
                  KEY_WITH_VECTOR(2), 2);
    else
        rig_grant(rig, 7, rig, KEY_WITH_VECTOR(2));
    run(cxt, desc);
    rig_expect_finding(rig, "RKey 7 changed *, with no RKEY_UPD and SYNC: *");
}

static void test_tables_not_synced(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_limit(rig);

    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    if (!mistake)
        cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
    run(cxt, NOP);
    rig_expect_finding(rig, "context 1: it was rung after a CXT_UPD with no *");
}

static void test_key_not_synced(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_key(rig);

    cxt_admin(cxt, SDXI_OP_AKEY_UPD, 0);
    if (!mistake)
        cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    run(cxt, INTR);
    rig_expect_finding(rig, "*(INTR): AKey 0 changed, and its update had no *");
}

static void test_sync_filter(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_key(rig);

    update(cxt, SDXI_OP_AKEY_UPD, 0, mistake ? SDXI_SYNC_CXT : SDXI_SYNC_AKEY);
    run(cxt, INTR);
    rig_expect_finding(rig, "context 0, descriptor 2 (SYNC): flt is 0 (CXT), "
                            "but the AKEY_UPD before it needs 2 (AKEY)");
    update(cxt, SDXI_OP_CXT_STOP, 0, mistake ? SDXI_SYNC_CXT : SDXI_SYNC_FN);
    rig_expect_finding(rig, "*the CXT_STOP before it needs 1 (STOP)");
}

/* Several operations may come first, and then their SYNCs in any order. */
static void test_sync_range(struct rig *rig, bool mistake)
{
    struct cxt *first = rig_start(rig, 1), *second = rig_start(rig, 2);

    if (!mistake)
        cxt_admin(first, SDXI_OP_CXT_STOP, 0);
    cxt_admin(first, SDXI_OP_AKEY_UPD, 0);
    cxt_admin(second, SDXI_OP_CXT_STOP, 0);
    cxt_admin(first, SDXI_OP_SYNC, SDXI_SYNC_STOP);
    cxt_admin(first, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    cxt_admin(second, SDXI_OP_SYNC, SDXI_SYNC_STOP);
    rig_expect_finding(rig, "*contexts 1 to 1, which leaves out the CXT_STOP*");
}

static void test_update_level(struct rig *rig, bool mistake)
{
    struct cxt *cxt = with_new_limit(rig);

    update(cxt, SDXI_OP_CXT_UPD, mistake ? SDXI_UPD_CTL : SDXI_UPD_L2,
           SDXI_SYNC_CXT);
    rig_expect_finding(rig, "context 1: its level-1 entry has changed, but *");
    update(cxt, SDXI_OP_CXT_UPD, mistake ? 0 : SDXI_UPD_CTL, SDXI_SYNC_CXT);
    rig_expect_finding(rig, "*(CXT_UPD): level is 0: it must be 4, 6 or 7");
}

static void test_changed_while_active(struct rig *rig, bool mistake)
{
    (mistake ? rig_activate : rig_prepare)(rig);
    rig_modify(rig, SDXI_MMIO_CTL0, 0, SDXI_PUT(SDXI_CTL0_FN_PASID, 1));
    rig_expect_finding(rig, "MMIO_CTL0.fn_pasid changed in GSV_ACTIVE");
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_OPB_000_AVL, 0);
    rig_expect_finding(rig, "MMIO_CTL2.opb_000_avl changed in GSV_ACTIVE");
}

static void test_moved_while_enabled(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_RKEY, PAGE | SDXI_RKEY_EN);
    if (!mistake) {
        rig_write(rig, SDXI_MMIO_RKEY, 0);
        rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    }
    rig_write(rig, SDXI_MMIO_RKEY, 2 * PAGE | SDXI_RKEY_EN);
    rig_expect_finding(rig, "ptr or sz of MMIO_RKEY changed while en was 1");
    rig_write(rig, SDXI_MMIO_ERR_CFG, PAGE | SDXI_ERR_CFG_EN);
    rig_expect_finding(rig, "ptr or sz of MMIO_ERR_CFG changed while *");
}

void add_update_finding_tests(void)
{
    rig_add_finding("tables-changed/rung", test_tables_changed, NULL);
    rig_add_finding("tables-changed/stopped", test_tables_changed_at_stop,
                    NULL);
    rig_add_finding("key-changed/no-update", test_key_changed, NULL);
    rig_add_finding("key-changed/other-key", test_other_key_updated, NULL);
    rig_add_finding("rkey-changed", test_rkey_changed, NULL);
    rig_add_finding("update-not-synced/tables", test_tables_not_synced, NULL);
    rig_add_finding("update-not-synced/key", test_key_not_synced, NULL);
    rig_add_finding("sync-mismatch/filter", test_sync_filter, NULL);
    rig_add_finding("sync-mismatch/range", test_sync_range, NULL);
    rig_add_finding("update-level", test_update_level, NULL);
    rig_add_finding("changed-while-active", test_changed_while_active, NULL);
    rig_add_finding("moved-while-enabled", test_moved_while_enabled, NULL);
}
