/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of strict mode that need QEMU's PCI side. */
#include "tests.h"

static void mask_vector(struct dut *dut, unsigned int vector, bool masked)
{
    qtest_writel(dut->m->qts,
                 dut_vector_field(dut, vector, PCI_MSIX_ENTRY_VECTOR_CTRL),
                 masked);
}

/* A vector that has a handler is masked whenever its affinity changes. */
static void test_vector_not_set_up(struct rig *rig, bool mistake)
{
    dut_set_pci(rig->dut, true, false);
    mask_vector(rig->dut, 1, mistake);
    dut_set_pci(rig->dut, true, true);
    mask_vector(rig->dut, 1, true);
    assert_eq(cxt_run(rig_start(rig, 1), INTR), SUCCEEDED);
    rig_expect_finding(rig, "*(INTR): vector 1 reaches nobody: *");
}

/* A kernel that follows a crash finds the function running, and is new. */
static void test_enumeration(struct rig *rig, bool mistake)
{
    struct dut *dut = rig->dut;

    rig_start(rig, 1);
    if (!mistake) {
        bar_write(dut->m, dut->bdf, SDXI_BAR_MMIO, dut->registers);
    }
    dut_set_pci(dut, true, false);
    dut_set_pci(dut, false, false);
    rig_expect_finding(rig, "MSI-X and then bus mastering went off *");
}

/* Only the driver's own read of STS0 shows that it has waited. */
static void test_status_is_no_poll(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_CTL0, SDXI_GSRV_STOP_SF);
    dut_settle(rig->dut);
    g_assert_null(dut_context_status(rig->dut, 1));
    if (!mistake) {
        assert_eq(rig_state(rig), SDXI_GSV_STOP);
    }
    rig_request(rig, SDXI_GSRV_ACTIVE);
    rig_expect_finding(rig, "GSRV_ACTIVE was written before MMIO_STS0 had *");
}

static struct rig *boot_with_vf(struct rig **vf)
{
    struct rig *pf = rig_boot(&(struct setup){
        .config.strict = true, .properties = "max-vfs=1", .below_port = true});

    dut_set_vfs(pf->dut, 1);
    *vf = rig_vf(pf, 1, MIB);
    return pf;
}

/* Activates the VF, and stops it again unless that is the mistake. */
static void use_vf(struct rig *pf, struct rig *vf, bool mistake)
{
    dut_set_vfs(pf->dut, 1);
    dut_enable(vf->dut);
    rig_activate(vf);
    if (!mistake) {
        rig_request(vf, SDXI_GSRV_STOP_SF);
        assert_eq(rig_state(vf), SDXI_GSV_STOP);
    }
}

static void test_vfs_still_active(const void *mistake)
{
    struct rig *vf, *pf = boot_with_vf(&vf);

    pf->finding = mistake;
    use_vf(pf, vf, mistake);
    dut_set_vfs(pf->dut, 0);
    rig_expect_finding(pf, "VF Enable is cleared while sdxi0/vf1 is active");

    use_vf(pf, vf, mistake);
    dut_reset(pf->dut);
    rig_expect_finding(pf, "the PF is reset while sdxi0/vf1 is active");

    dut_set_vfs(pf->dut, 1);
    rig_free(vf);
    rig_free(pf);
}

/* After a fatal PCIe error, a driver cannot stop its functions any more. */
static void test_link_failure(void)
{
    struct rig *vf, *pf = boot_with_vf(&vf);

    use_vf(pf, vf, true);
    rig_activate(pf);
    rig_inject(pf, "pcie-error");
    while (!(dut_cap_read(pf->dut, PCI_CAP_ID_EXP, PCI_EXP_DEVSTA) &
             PCI_EXP_DEVSTA_FED)) {
        g_thread_yield();
    }
    dut_set_pci(vf->dut, false, true);
    rig_free(vf);
    rig_free(pf);
}

void add_pci_finding_tests(void)
{
    rig_add_finding("vector-not-set-up/masked", test_vector_not_set_up, NULL);
    rig_add_finding("removed-while-active/enumerated", test_enumeration, NULL);
    rig_add_finding("stop-not-awaited/status", test_status_is_no_poll, NULL);
    g_test_add_data_func("/findings/vfs-still-active/avoided", NULL,
                         test_vfs_still_active);
    g_test_add_data_func("/findings/vfs-still-active/provoked",
                         "vfs-still-active", test_vfs_still_active);
    g_test_add_func("/findings/cut-off-while-active/link-failure",
                    test_link_failure);
}
