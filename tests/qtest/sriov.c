/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Virtual functions. */
#include "tests.h"

#define SRIOV PCI_EXT_CAP_ID_SRIOV

/* A flood needs 24 MiB. */
#define BUSY_RAM (28 * MIB)
#define SOME_RAM (3 * MIB)

static struct rig *boot(const char *properties, unsigned int vfs)
{
    struct rig *pf = rig_boot(&(struct setup){.properties = properties,
                                              .below_port = true});

    dut_set_vfs(pf->dut, vfs);
    return pf;
}

static bool is_there(struct rig *pf, unsigned int number)
{
    return config_read(pf->dut->m, pf->dut->bdf + number, PCI_CLASS_REVISION,
                       4) >> 8 == SDXI_PCI_CLASS;
}

static bool has_extended(struct rig *rig, uint16_t id)
{
    return config_find_extended(rig->dut->m, rig->dut->bdf, id);
}

static void test_identity(void)
{
    struct rig *pf = boot("max-vfs=3,sfunc=0x20,max-akeys=256", 2);
    struct rig *vf = rig_vf(pf, 2, SOME_RAM);
    struct dut *dut = vf->dut;
    uint64_t differ = SDXI_CAP0_SFUNC | SDXI_CAP0_VF;

    assert_eq(dut_extended_read(pf->dut, SRIOV, PCI_SRIOV_TOTAL_VF), 3);
    assert_hex(dut_extended_read(pf->dut, SRIOV, PCI_SRIOV_VF_DID), 0x10f5);
    g_assert_true(is_there(pf, 1) && is_there(pf, 2) && !is_there(pf, 3));
    assert_hex(config_read(dut->m, dut->bdf, PCI_VENDOR_ID, 4), UINT32_MAX);
    g_assert_true(has_extended(pf, PCI_EXT_CAP_ID_ARI));
    g_assert_true(has_extended(vf, PCI_EXT_CAP_ID_ARI));
    g_assert_true(has_extended(vf, PCI_EXT_CAP_ID_ATS));
    g_assert_false(has_extended(vf, PCI_EXT_CAP_ID_PASID));
    g_assert_false(has_extended(vf, PCI_EXT_CAP_ID_PRI));
    g_assert_false(has_extended(vf, SRIOV));

    assert_hex(rig_read(vf, SDXI_MMIO_CAP0),
               (rig_read(pf, SDXI_MMIO_CAP0) & ~differ) | SDXI_CAP0_VF | 0x22);
    assert_hex(rig_read(vf, SDXI_MMIO_CAP1), rig_read(pf, SDXI_MMIO_CAP1));
    assert_eq(machine_threads(dut->m, WORKER), 1);

    /* These settings are the PF's. */
    dut_cap_write(dut, PCI_CAP_ID_EXP, PCI_EXP_DEVCTL2, 0xffff);
    assert_hex(dut_cap_read(dut, PCI_CAP_ID_EXP, PCI_EXP_DEVCTL2) &
                   PCI_EXP_DEVCTL2_ATOMIC_REQ,
               0);
    dut_set_command(dut, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    assert_hex(config_read(dut->m, dut->bdf, PCI_COMMAND, 2),
               PCI_COMMAND_MASTER);
    dut_extended_write(pf->dut, SRIOV, PCI_SRIOV_CTRL, PCI_SRIOV_CTRL_VFE);
    assert_hex(rig_read(vf, SDXI_MMIO_VERSION), 0);
    dut_extended_write(pf->dut, SRIOV, PCI_SRIOV_CTRL,
                       PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE);
    dut_reset(dut);
    exercise(rig_start(vf, 1));
    rig_free(vf);
    rig_free(pf);
}

/* A PF reserves the numbers of its VFs even while they are disabled. */
static void test_root_bus(void)
{
    struct rig *pf = rig_boot(&(struct setup){
        .properties = "max-vfs=7,pasid-bits=0", .sibling = true});
    struct rig *sibling = rig_sibling(pf), *vf;

    assert_eq(rig_sfunc(sibling), 9);
    g_assert_false(has_extended(pf, PCI_EXT_CAP_ID_ARI));
    dut_set_vfs(pf->dut, 7);
    vf = rig_vf(pf, 7, SOME_RAM);
    exercise(rig_start(vf, 1));
    rig_free(vf);
    rig_free(sibling);
    rig_free(pf);
}

static void test_sixty_four(void)
{
    struct rig *pf = boot("max-vfs=64,vectors=2", 64);

    for (unsigned int number = 1; number <= 64; number++) {
        struct rig *vf = rig_vf(pf, number, 256 * KIB);

        assert_eq(rig_sfunc(vf), 1 + number);
        if (number % 9 == 1) {
            assert_eq(cxt_run(rig_start(vf, 1), INTR), SUCCEEDED);
            g_assert_true(dut_take_message(vf->dut, 1));
        }
        rig_free(vf);
    }
    rig_free(pf);
}

static void test_past_the_limits(void)
{
    struct rig *pf = boot("max-vfs=2,vectors=2", 3), *vf;
    struct cxt *cxt;

    g_assert_false(is_there(pf, 1) || is_there(pf, 2) || is_there(pf, 3));
    rig_expect_reports(pf,
                       "VF Enable ignored: NumVFs is 3, above TotalVFs (2)");

    dut_set_vfs(pf->dut, 2);
    dut_extended_write(pf->dut, SRIOV, PCI_SRIOV_NUM_VF, 0xffff);
    g_assert_false(is_there(pf, 3));
    vf = rig_vf(pf, 2, SOME_RAM);
    cxt = rig_start(vf, 1);
    cxt_set_key(cxt, 1, KEY_WITH_VECTOR(2));
    cxt_expect_failure(cxt, with_keys(INTR, 1, 0), FAULT(DSC_AKEY, VALIDATION),
                       "*past the 2 vectors");
    exercise(cxt);
    rig_free(vf);
    rig_free(pf);
}

/* A PF that cannot create its VFs leaves nothing behind. */
static void test_function_in_the_way(void)
{
    struct machine *m = machine_start(
        16 * MiB, ROOT_PORT " -device pci-testdev,bus=rp,addr=0.2");
    g_autofree char *refusal =
        qtest_hmp(m->qts, "device_add sdxi,bus=rp,multifunction=on,max-vfs=2");
    g_autofree char *answer = NULL;

    assert_contains(refusal, "in use by pci-testdev");
    AWAIT(!machine_threads(m, WORKER));
    answer =
        qtest_hmp(m->qts, "device_add sdxi,bus=rp,multifunction=on,max-vfs=1");
    g_assert_cmpstr(answer, ==, "");
    machine_stop(m);
}

/* Returns the param for the PF's nth VF. */
static uint32_t on_vf(unsigned int number)
{
    return SDXI_ADMIN_VF | SDXI_PUT(SDXI_ADMIN_VF_NUM, number - 1);
}

static void test_admin(void)
{
    struct rig *pf = boot("max-vfs=2", 1), *vf = rig_vf(pf, 1, SOME_RAM);
    struct cxt *own = rig_start(pf, 1), *cxt = rig_start(vf, 1);
    uint64_t block;

    rig_admin(pf, SDXI_OP_CXT_STOP, on_vf(1), 1, 1);
    rig_admin(pf, SDXI_OP_SYNC, on_vf(1) | SDXI_SYNC_STOP, 1, 1);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_state(own), SDXI_CXTV_RUN);
    block = cxt_submit(cxt, NOP);
    assert_eq(rig_outcome(vf, block), PENDING);
    rig_admin(pf, SDXI_OP_CXT_START_NM, on_vf(1), 1, 1);
    assert_eq(rig_outcome(vf, block), SUCCEEDED);

    cxt->op_groups = 0;
    cxt_publish(cxt);
    rig_admin(pf, SDXI_OP_CXT_UPD, on_vf(1), 1, 1);
    cxt_expect_refusal(cxt, INTR, "*IntrGrp is off*");

    cxt_expect_refusal(pf->admin, desc_admin(SDXI_OP_FN_UPD, on_vf(2), 0, 0),
                       "*no enabled VF has vf_num 1*");
    rig_free(vf);
    dut_set_vfs(pf->dut, 0);
    cxt_expect_refusal(pf->admin, desc_admin(SDXI_OP_FN_UPD, on_vf(1), 0, 0),
                       "*no enabled VF has vf_num 0*");
    rig_free(pf);
}

static void await_copy(struct cxt *cxt)
{
    struct rig *rig = cxt->rig;
    uint64_t src = rig_random(rig, MIB), dst = rig_alloc(rig, MIB);
    uint64_t block = cxt_submit(cxt, desc_copy(dst, src, MIB));

    AWAIT(rig_outcome(rig, block) == SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, MIB));
}

static int64_t bytes_moved(struct rig *rig)
{
    g_autoptr(QDict) status = dut_context_status(rig->dut, 1);

    return qdict_get_int(status, "bytes");
}

/* A PF and its VFs share a thread, and take turns on it. */
static void test_neighbours(void)
{
    struct rig *pf = boot("max-vfs=3", 3);
    struct rig *busy = rig_vf(pf, 1, BUSY_RAM), *broken = rig_vf(pf, 2, MIB);
    struct rig *quiet = rig_vf(pf, 3, 2 * SOME_RAM);
    struct cxt *cxt = rig_start(quiet, 1), *held = rig_start(broken, 1);
    struct cxt *own = rig_start(pf, 1);
    struct flood flood;

    rig_inject(broken, "hold:cxt=1");
    cxt_submit(held, NOP);
    flood = flood_start(busy, 1);
    pf->dut->busy = quiet->dut->busy = broken->dut->busy = true;
    await_copy(cxt);
    await_copy(own);
    rig_request(broken, SDXI_GSRV_RESET);
    rig_expect_reports(broken, "*is a function error*");
    dut_flr(broken->dut);
    await_copy(cxt);
    flood_await_progress(&flood);
    g_assert_cmpint(bytes_moved(busy), >, 0);

    dut_flr(busy->dut);
    rig_free(quiet);
    rig_free(broken);
    rig_free(busy);
    rig_free(pf);
}

static void disable_vfs(struct dut *pf)
{
    dut_set_vfs(pf, 0);
}

static void reset_pf(struct dut *pf)
{
    dut_flr(pf);
    dut_enable(pf);
}

static void reset_system(struct dut *pf)
{
    qtest_system_reset(pf->m->qts);
    machine_init_pci(pf->m);
    dut_enable(pf);
}

static void replug(struct dut *pf)
{
    dut_unplug(pf);
    qtest_qmp_eventwait(pf->m->qts, "DEVICE_DELETED");
    AWAIT(!machine_threads(pf->m, WORKER));
    dut_plug(pf);
}

/*
 * A VF that is taken away in mid-copy, in any of these ways, comes back as new.
 */
static void test_gone_in_mid_copy(const void *iommu)
{
    static void (*const ways[])(struct dut *) = {disable_vfs, reset_pf,
                                                 reset_system, replug};
    struct rig *pf = rig_boot(&(struct setup){
        .args = "-global sdxi.max-vfs=2", .below_port = true, .iommu = iommu});

    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        struct flood flood;
        struct rig *vf;

        g_test_message("way %zu", i);
        memset(pf->dut->m->ram + DUT_RAM_BASE, 0, BUSY_RAM);
        pf->unused = DUT_RAM_BASE;
        dut_set_vfs(pf->dut, 2);
        vf = rig_vf(pf, 2, BUSY_RAM);
        flood = flood_start(vf, 1);
        ways[i](pf->dut);
        flood_expect_still(&flood);
        g_assert_false(is_there(pf, 2));

        dut_set_vfs(pf->dut, 2);
        dut_enable(vf->dut);
        flood_expect_still(&flood);
        assert_eq(rig_state(vf), SDXI_GSV_STOP);
        rig_activate(vf);
        exercise(rig_start(vf, 1));
        rig_free(vf);
    }
    rig_free(pf);
}

/* A VF writes its PF's configuration space, and so disables itself. */
static void test_disables_itself(void)
{
    struct rig *pf = boot("max-vfs=1", 1), *vf = rig_vf(pf, 1, SOME_RAM);
    struct dut *dut = pf->dut;
    unsigned int cap = config_find_extended(dut->m, dut->bdf, SRIOV);
    struct sdxi_desc desc;

    sdxi_prep_wrt_imm(&desc, 0, config_address(dut->bdf, cap + PCI_SRIOV_CTRL),
                      &(uint16_t){0}, sizeof(uint16_t));
    assert_eq(cxt_run(rig_start(vf, 1), desc), PENDING);
    g_assert_false(is_there(pf, 1));
    dut_set_vfs(dut, 1);
    dut_enable(vf->dut);
    rig_activate(vf);
    exercise(rig_start(vf, 1));
    rig_free(vf);
    rig_free(pf);
}

void add_sriov_tests(void)
{
    g_test_add_func("/qemu/sriov/identity", test_identity);
    g_test_add_func("/qemu/sriov/root-bus", test_root_bus);
    g_test_add_func("/qemu/sriov/sixty-four", test_sixty_four);
    g_test_add_func("/qemu/sriov/past-the-limits", test_past_the_limits);
    g_test_add_func("/qemu/sriov/in-the-way", test_function_in_the_way);
    g_test_add_func("/qemu/sriov/admin", test_admin);
    g_test_add_func("/qemu/sriov/neighbours", test_neighbours);
    g_test_add_data_func("/qemu/sriov/gone-in-mid-copy/plain", NULL,
                         test_gone_in_mid_copy);
    g_test_add_data_func("/qemu/sriov/gone-in-mid-copy/iommu", "",
                         test_gone_in_mid_copy);
    g_test_add_func("/qemu/sriov/disables-itself", test_disables_itself);
}
