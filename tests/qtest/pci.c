/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function's configuration space. */
#include "tests.h"

static uint32_t config(struct rig *rig, unsigned int offset)
{
    return config_read(rig->dut->m, rig->dut->bdf, offset, 4);
}

static unsigned int extended(struct rig *rig, uint16_t id)
{
    return config_find_extended(rig->dut->m, rig->dut->bdf, id);
}

static void test_identity(struct rig *rig)
{
    assert_hex(config(rig, PCI_VENDOR_ID), 0x10f51af4);
    assert_hex(config(rig, PCI_CLASS_REVISION) >> 8, 0x120100);
    assert_hex(config(rig, PCI_INTERRUPT_LINE) >> 8 & 0xff, 0); /* no INTx */
}

static void test_id_overrides(void)
{
    struct rig *rig = rig_boot(
        &(struct setup){.properties = "vendor-id=0x1022,device-id=0x14DE"});

    assert_hex(config(rig, PCI_VENDOR_ID), 0x14de1022);
    dut_reset(rig->dut);
    assert_hex(config(rig, PCI_VENDOR_ID), 0x14de1022);
    rig_free(rig);
}

static void test_bars(void)
{
    static const struct {
        struct dut_config config;
        uint64_t doorbells;
        unsigned int vectors;
    } cases[] = {
        {{0}, 512 * KIB, 128},
        {{.contexts = 2}, 512 * KIB, 2},
        {{.contexts = 129, .vectors = 5}, MIB, 5},
        {{.contexts = 65536, .doorbell_stride = 512 * KIB}, 32 * GiB, 2048},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rig *rig = rig_new(&cases[i].config);
        struct dut *dut = rig->dut;

        exercise(rig_start(rig, (cases[i].config.contexts ?: 128) - 1));
        dut_set_command(dut, 0);
        assert_hex(bar_size(dut->m, dut->bdf, 0), 512 * KIB);
        assert_hex(bar_size(dut->m, dut->bdf, 2), cases[i].doorbells);
        assert_hex(bar_size(dut->m, dut->bdf, 4), 0);
        assert_hex(config(rig, PCI_BASE_ADDRESS_0) & 0xf, 0xc);
        assert_hex(config(rig, PCI_BASE_ADDRESS_2) & 0xf, 0xc);
        assert_eq(dut->vectors, cases[i].vectors);
        dut_reset(dut);
        rig_free(rig);
    }
}

static void test_capabilities(struct rig *rig)
{
    struct dut *dut = rig->dut;
    unsigned int msix = config_find(dut->m, dut->bdf, PCI_CAP_ID_MSIX);
    unsigned int exp = config_find(dut->m, dut->bdf, PCI_CAP_ID_EXP);
    unsigned int pasid = extended(rig, PCI_EXT_CAP_ID_PASID);

    assert_hex(config(rig, msix + PCI_MSIX_TABLE), 0x40000);
    assert_hex(config(rig, msix + PCI_MSIX_PBA), 0x48000);
    g_assert_true(config(rig, exp + PCI_EXP_DEVCAP) & PCI_EXP_DEVCAP_FLR);
    assert_hex(dut_cap_read(dut, PCI_CAP_ID_PM, PCI_PM_PMC), 3);
    assert_eq(config_find(dut->m, dut->bdf, PCI_CAP_ID_MSI), 0);

    assert_eq(config(rig, pasid + PCI_PASID_CAP) >> 8 & 0x1f, 16);
    g_assert_true(extended(rig, PCI_EXT_CAP_ID_ATS));
    g_assert_true(extended(rig, PCI_EXT_CAP_ID_PRI));
    g_assert_true(extended(rig, PCI_EXT_CAP_ID_ERR));
    g_assert_false(extended(rig, PCI_EXT_CAP_ID_SRIOV));
}

static void test_no_pasid(void)
{
    struct rig *rig = rig_boot(&(struct setup){.properties = "pasid-bits=0"});
    struct cxt *cxt = rig_start(rig, 1);

    assert_hex(config(rig, PCI_CFG_SPACE_SIZE),
               2 << 16 | PCI_EXT_CAP_ID_ERR); /* and no other */
    exercise(cxt);
    cxt_set_key(cxt, 1, SDXI_KEY_VL | SDXI_KEY_PV);
    cxt_expect_failure(cxt, with_keys(desc_store(DUT_RAM_BASE, 1), 1, 0),
                       FAULT(DSC_BUF, TRANSLATION), "*under PASID 0: *");
    rig_free(rig);
}

/* Sets every writable bit, except those that start a reset or leave D0. */
static void scribble(struct dut *dut)
{
    unsigned int exp = config_find(dut->m, dut->bdf, PCI_CAP_ID_EXP);
    unsigned int pm = config_find(dut->m, dut->bdf, PCI_CAP_ID_PM);

    for (unsigned int at = PCI_STD_HEADER_SIZEOF; at < 0x200; at += 4) {
        if (at != pm + PCI_PM_CTRL) {
            config_write(dut->m, dut->bdf, at, 4,
                         at == exp + PCI_EXP_DEVCTL ? ~PCI_EXP_DEVCTL_BCR_FLR
                                                    : ~0U);
        }
    }
}

static void test_reset_values(void)
{
    struct machine *m = machine_start(16 * MiB, "-device sdxi,addr=4");
    struct dut dut = {.m = m, .bdf = BDF(0, 4)};
    uint32_t fresh[0x200 / 4];

    for (size_t i = 0; i < ARRAY_SIZE(fresh); i++) {
        fresh[i] = config_read(m, dut.bdf, 4 * i, 4);
    }
    for (int system = 0; system < 2; system++) {
        dut_enable(&dut);
        scribble(&dut);
        if (system) {
            dut_cap_write(&dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 3);
            qtest_system_reset(m->qts);
            machine_init_pci(m);
        } else {
            dut_flr(&dut);
        }
        /* The offset goes along, to show in a failure. */
        for (uint64_t i = 0; i < ARRAY_SIZE(fresh); i++) {
            assert_hex(4 * i << 32 | config_read(m, dut.bdf, 4 * i, 4),
                       4 * i << 32 | fresh[i]);
        }
    }
    machine_stop(m);
}

static void test_power_states(struct rig *rig)
{
    struct dut *dut = rig->dut;
    struct cxt *cxt = rig_start(rig, 1);

    for (uint16_t state = 1; state <= 3; state++) {
        dut_cap_write(dut, PCI_CAP_ID_PM, PCI_PM_CTRL, state);
        assert_hex(dut_cap_read(dut, PCI_CAP_ID_PM, PCI_PM_CTRL),
                   PCI_PM_CTRL_NO_SOFT_RESET | (state == 3 ? 3 : 0));
    }
    assert_hex(rig_read(rig, SDXI_MMIO_VERSION), 0); /* nothing answers */

    dut_cap_write(dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 0);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
    exercise(cxt);
}

static void test_two_functions(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sibling = true});
    struct rig *sibling = rig_sibling(rig);
    struct cxt *cxt = rig_start(rig, 1);

    assert_eq(SDXI_GET(SDXI_CAP0_SFUNC, rig_read(sibling, SDXI_MMIO_CAP0)), 2);
    exercise(rig_start(sibling, 1));
    dut_reset(sibling->dut);
    exercise(cxt);
    rig_free(sibling);
    rig_free(rig);
}

void add_pci_tests(void)
{
    rig_add("/qemu/pci/identity", test_identity, NULL);
    g_test_add_func("/qemu/pci/id-overrides", test_id_overrides);
    g_test_add_func("/qemu/pci/bars", test_bars);
    rig_add("/qemu/pci/capabilities", test_capabilities, NULL);
    g_test_add_func("/qemu/pci/no-pasid", test_no_pasid);
    g_test_add_func("/qemu/pci/reset-values", test_reset_values);
    rig_add("/qemu/pci/power-states", test_power_states, NULL);
    g_test_add_func("/qemu/pci/two-functions", test_two_functions);
}
