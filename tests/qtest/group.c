/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Groups: what threads, IOMMUs and hot-plugging add to the engine's rules. */
#include "tests.h"

#define KEY 1

static struct cxt *granted_context(struct rig *rig, struct rig *target,
                                   uint64_t first_word)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_grant(target, KEY, rig, first_word);
    cxt_set_remote_key(cxt, KEY, rig_sfunc(target), KEY);
    return cxt;
}

static bool probed(struct rig *rig)
{
    return rig_read(rig, SDXI_MMIO_GRP_ENUM) & SDXI_GRP_ENUM_PROBE;
}

static void probe(struct rig *rig)
{
    rig_write(rig, SDXI_MMIO_GRP_ENUM,
              SDXI_GRP_ENUM_PROBE | SDXI_GRP_ENUM_BUSY);
}

/* The access and the interrupt carry the target's requester ID. */
static void test_remote(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sva = true, .sibling = true});
    struct rig *target = rig_sibling(rig);
    struct machine *m = rig->dut->m;
    struct cxt *cxt =
        granted_context(rig, target, SVA_KEY | KEY_WITH_VECTOR(3));
    uint64_t src = rig_random(rig, PAGE), page = rig_alloc(rig, PAGE), block;
    struct page_group group;

    probe(rig);
    g_assert_true(probed(target));
    sva_attach(target->dut, 32);
    cxt_push(cxt, with_keys(desc_copy(SVA_BASE, src, PAGE), 0, KEY));
    block = cxt_submit(cxt, with_keys(INTR, KEY, 0));
    group = sva_take_group(m);
    assert_hex(group.bdf, target->dut->bdf);
    sva_map(m, SVA_BASE, page, PAGE);
    sva_respond(m, group, true);

    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_true(rig_same(rig, page, src, PAGE));
    g_assert_true(dut_take_message(target->dut, 3));
    g_assert_false(dut_take_message(rig->dut, 3));
    rig_free(target);
    rig_free(rig);
}

static void test_separate(void)
{
    struct rig *rig = rig_boot(
        &(struct setup){.sibling = true, .sibling_properties = "group=other"});
    struct rig *target = rig_sibling(rig);
    struct cxt *cxt = granted_context(rig, target, SDXI_KEY_VL);
    uint64_t addr = rig_alloc(rig, 8);

    probe(rig);
    g_assert_false(probed(target));
    cxt_expect_failure(cxt, with_keys(desc_store(addr, 1), KEY, 0),
                       FAULT(DSC_BUF, ACCESS),
                       "*no such function in the group");
    assert_eq(rig_load(rig, addr, 8), 0);
    rig_free(target);
    rig_free(rig);
}

static void test_no_rkeys(void)
{
    struct rig *rig = rig_boot(
        &(struct setup){.sibling = true, .sibling_properties = "max-rkeys=0"});
    struct rig *loner = rig_sibling(rig);
    struct cxt *from = granted_context(loner, rig, SDXI_KEY_VL);
    struct cxt *to = granted_context(rig, loner, SDXI_KEY_VL);
    struct sdxi_desc store =
        with_keys(desc_store(rig_alloc(rig, 8), 1), KEY, 0);

    rig_expect_reports(loner, "write to MMIO_RKEY ignored*");
    assert_hex(rig_read(loner, SDXI_MMIO_RKEY), 0);
    assert_hex(rig_read(loner, SDXI_MMIO_CAP1),
               rig_read(rig, SDXI_MMIO_CAP1) ^ SDXI_CAP1_RKEY_CAP);
    probe(rig);
    g_assert_false(probed(loner));
    rig_write(loner, SDXI_MMIO_GRP_ENUM, SDXI_GRP_ENUM_BUSY);
    g_assert_true(probed(rig));
    cxt_expect_failure(from, store, FAULT(DSC_BUF, ACCESS), "*rkey_cap is 0");
    cxt_expect_failure(to, store, FAULT(DSC_BUF, ACCESS), "*no such function*");
    rig_free(loner);
    rig_free(rig);
}

/*
 * Either function may be unplugged while the requester awaits a target's page.
 */
static void test_unplug_with_page_request(const void *requester_goes)
{
    struct rig *leaver = rig_boot(
        &(struct setup){.sva = true, .below_port = true, .sibling = true});
    struct rig *stayer = rig_sibling(leaver);
    struct rig *rig = requester_goes ? leaver : stayer;
    struct rig *target = requester_goes ? stayer : leaver;
    struct cxt *cxt = granted_context(rig, target, SVA_KEY);
    struct machine *m = rig->dut->m;
    struct page_group group;
    uint64_t block;

    sva_attach(target->dut, 32);
    block = cxt_submit(cxt, with_keys(desc_store(SVA_BASE, 1), KEY, 0));
    group = sva_take_group(m);
    dut_unplug(leaver->dut);
    qtest_qmp_eventwait(m->qts, "DEVICE_DELETED");
    dut_settle(stayer->dut);
    assert_eq(rig_outcome(rig, block), requester_goes ? PENDING : FAILED);
    if (!requester_goes) {
        cxt_expect_error(cxt, FAULT(DSC_BUF, ACCESS), "*refuses RKey 1: *");
    }
    sva_respond(m, group, true);
    exercise(rig_start(stayer, 2));
    rig_free(stayer);
    rig_free(leaver);
}

/* Once the target has cut the access off, the flood moves no more bytes. */
static void expect_cut_off(struct flood *flood, const char *why)
{
    struct cxt *cxt = flood->cxt;
    struct rig *rig = cxt->rig;

    memset(rig->dut->m->ram + flood->dst, 0, 4 * MIB);
    rig->dut->busy = false;
    dut_settle(rig->dut);
    g_assert_true(rig_is_zero(rig, flood->dst, 4 * MIB));
    cxt_expect_error(
        cxt,
        FAULT(DSC_BUF, ACCESS, .index = cxt_read_index(cxt) - 1, .buffer = 1),
        why);
}

static void resume(struct flood *flood, struct rig *target)
{
    struct cxt *cxt = flood->cxt;

    rig_grant(target, KEY, cxt->rig, SDXI_KEY_VL);
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    cxt->rig->dut->busy = true;
    cxt_ring(cxt);
    flood_await_progress(flood);
}

static void revoke_in_mid_copy(struct rig *target)
{
    uint64_t block;

    rig_store(target, target->rkeys + KEY * sizeof(struct sdxi_key_ent), 0, 8);
    cxt_push(target->admin, with_keys(desc_of(SDXI_OP_RKEY_UPD), KEY, KEY));
    block = cxt_queue(target->admin,
                      desc_admin(SDXI_OP_SYNC, SDXI_SYNC_RKEY, 0, 0));
    dut_doorbell(target->dut, 0, 0, 8);
    AWAIT(rig_outcome(target, block) == SUCCEEDED);
}

static void renew(struct rig *target)
{
    target->admin = NULL;
    target->rkeys = 0;
}

static void test_target_goes(const void *data)
{
    struct rig *target = rig_boot(data), *rig = rig_sibling(target);
    struct flood flood = flood_start_into(rig, 1, target);

    revoke_in_mid_copy(target);
    expect_cut_off(&flood, "*refuses RKey 1: it is not valid*");
    rig_expect_refusal(target);

    resume(&flood, target);
    dut_set_command(target->dut, PCI_COMMAND_MEMORY);
    expect_cut_off(&flood, "*bus mastering is off");
    dut_enable(target->dut);

    resume(&flood, target);
    dut_flr(target->dut);
    expect_cut_off(&flood, "*it is in GSV_STOP");
    dut_enable(target->dut);
    renew(target);

    resume(&flood, target);
    dut_unplug(target->dut);
    expect_cut_off(&flood, "*refuses RKey 1: *");
    qtest_qmp_eventwait(rig->dut->m->qts, "DEVICE_DELETED");
    dut_plug(target->dut);
    renew(target);

    resume(&flood, target);
    dut_flr(rig->dut);
    flood_expect_still(&flood);
    rig_free(rig);
    rig_free(target);
}

/*
 * Two functions copy into each other on their own threads, and neither starves.
 */
static void test_both_ways(const void *data)
{
    struct rig *a = rig_boot(data), *b = rig_sibling(a);
    struct flood from_a;
    struct cxt *cxt = rig_start(b, 1);
    uint64_t src = rig_random(b, MIB), dst = rig_alloc(b, MIB), block;

    rig_grant(a, KEY, b, SDXI_KEY_VL);
    cxt_set_remote_key(cxt, KEY, rig_sfunc(a), KEY);
    from_a = flood_start_into(a, 1, b);
    b->dut->busy = true;
    for (int i = 0; i < 64; i++) {
        block = cxt_submit(cxt, with_keys(desc_copy(dst, src, MIB), KEY, KEY));
    }
    AWAIT(rig_outcome(b, block) == SUCCEEDED);
    g_assert_true(rig_same(b, dst, src, MIB));
    flood_await_progress(&from_a);
    dut_flr(a->dut);
    rig_free(b);
    rig_free(a);
}

static void test_disabled_vf(void)
{
    struct rig *pf = rig_boot(&(struct setup){.properties = "max-vfs=1"}), *vf;
    struct flood flood;

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    probe(pf);
    g_assert_true(probed(vf));
    flood = flood_start_into(pf, 1, vf);
    dut_set_vfs(pf->dut, 0);
    expect_cut_off(&flood, "*refuses RKey 1: *");

    dut_set_vfs(pf->dut, 1);
    dut_enable(vf->dut);
    renew(vf);
    resume(&flood, vf);
    rig_free(vf);
    rig_free(pf);
}

void add_group_tests(void)
{
    static const char *const names[] = {"plain", "iommu", "iothread"};
    static const struct setup setups[] = {
        {.below_port = true, .sibling = true},
        {.below_port = true, .sibling = true, .iommu = true},
        {.below_port = true, .sibling = true, .iommu = true, .args = IOTHREAD,
         .sibling_properties = "iothread=sdxi-io"},
    };

    g_test_add_func("/qemu/group/remote", test_remote);
    g_test_add_func("/qemu/group/separate", test_separate);
    g_test_add_func("/qemu/group/no-rkeys", test_no_rkeys);
    g_test_add_func("/qemu/group/disabled-vf", test_disabled_vf);
    g_test_add_data_func("/qemu/group/page-request/target-goes", NULL,
                         test_unplug_with_page_request);
    g_test_add_data_func("/qemu/group/page-request/requester-goes", "",
                         test_unplug_with_page_request);
    for (size_t i = 0; i < ARRAY_SIZE(setups); i++) {
        g_autofree char *goes =
            g_strconcat("/qemu/group/target-goes/", names[i], NULL);
        g_autofree char *both =
            g_strconcat("/qemu/group/both-ways/", names[i], NULL);

        g_test_add_data_func(goes, &setups[i], test_target_goes);
        g_test_add_data_func(both, &setups[i], test_both_ways);
    }
}
