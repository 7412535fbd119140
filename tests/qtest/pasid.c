/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A PASID where it cannot work is the context's error, and never QEMU's. The
 * guest tests cover those that do work.
 */
#include "tests.h"

static void expect_refusal(struct cxt *cxt, uint64_t pasid, const char *why)
{
    uint64_t addr = rig_alloc(cxt->rig, 8);

    cxt_set_key(cxt, 1, SDXI_KEY_VL | SDXI_KEY_PV | pasid << 32);
    cxt_expect_failure(cxt, with_keys(desc_store(addr, 1), 1, 0),
                       FAULT(DSC_BUF, TRANSLATION), why);
    assert_eq(rig_load(cxt->rig, addr, 8), 0);
}

static void enable(struct dut *dut, uint16_t capability, unsigned int control,
                   uint16_t bit)
{
    unsigned int at = config_find_extended(dut->m, dut->bdf, capability);

    config_write(dut->m, dut->bdf, at + control, 2, bit);
}

static void test_disabled(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    expect_refusal(cxt, 1, "*: the PASID capability is disabled");
    enable(rig->dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL,
           PCI_PASID_CTRL_ENABLE);
    expect_refusal(cxt, 1023, "*: the ATS capability is disabled");
    expect_refusal(cxt, 1024, "*: that PASID is wider than pasid-bits");
    enable(rig->dut, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL, PCI_ATS_CTRL_ENABLE);
    expect_refusal(cxt, 1, "*: no IOMMU takes ATS requests");
    exercise(cxt);
}

/* Whatever such an IOMMU answers, QEMU and the function must live on. */
static void test_unfit_iommu(const void *args)
{
    struct rig *rig = rig_boot(&(struct setup){.args = args});
    struct cxt *cxt = rig_start(rig, 1);

    enable(rig->dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL,
           PCI_PASID_CTRL_ENABLE);
    enable(rig->dut, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL, PCI_ATS_CTRL_ENABLE);
    expect_refusal(cxt, 0, "*: no IOMMU *");
    expect_refusal(cxt, 1, "*: no IOMMU *");
    exercise(cxt);
    rig_free(rig);
}

void add_pasid_tests(void)
{
    rig_add("/qemu/pasid/disabled", test_disabled, NULL);
    g_test_add_data_func("/qemu/pasid/amd-iommu", "-device amd-iommu",
                         test_unfit_iommu);
    g_test_add_data_func("/qemu/pasid/no-device-iotlb", "-device intel-iommu",
                         test_unfit_iommu);
    g_test_add_data_func("/qemu/pasid/snoop-control",
                         "-device intel-iommu,device-iotlb=on,snoop-control=on",
                         test_unfit_iommu);
}
