/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places where a function can be plugged in, and its PCIe errors. */
#include "tests.h"

#define COMPLETES_ATOMICS \
    (PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64)

#define REPORT_ERRORS \
    (PCI_EXP_DEVCTL_CERE | PCI_EXP_DEVCTL_NFERE | PCI_EXP_DEVCTL_FERE)

static bool has(struct machine *m, unsigned int bdf, uint16_t capability)
{
    return config_find_extended(m, bdf, capability);
}

static uint32_t devcap2(struct machine *m, unsigned int bdf)
{
    unsigned int exp = config_find(m, bdf, PCI_CAP_ID_EXP);

    return config_read(m, bdf, exp + PCI_EXP_DEVCAP2, 4);
}

static void set_buses(struct machine *m, unsigned int bridge,
                      unsigned int first, unsigned int last)
{
    config_write(m, bridge, PCI_SECONDARY_BUS, 1, first);
    config_write(m, bridge, PCI_SUBORDINATE_BUS, 1, last);
}

static void test_root_port(void)
{
    struct rig *rig = rig_boot(&(struct setup){.below_port = true});
    struct dut *dut = rig->dut;

    assert_eq(dut_express_type(dut), PCI_EXP_TYPE_ENDPOINT);
    assert_hex(devcap2(dut->m, ROOT_PORT_BDF) & COMPLETES_ATOMICS,
               COMPLETES_ATOMICS);
    dut_cap_write(dut, PCI_CAP_ID_EXP, PCI_EXP_DEVCTL2,
                  PCI_EXP_DEVCTL2_ATOMIC_REQ);
    assert_hex(dut_cap_read(dut, PCI_CAP_ID_EXP, PCI_EXP_DEVCTL2),
               PCI_EXP_DEVCTL2_ATOMIC_REQ);
    exercise(rig_start(rig, 1));

    dut_unplug(dut);
    qtest_qmp_eventwait(dut->m->qts, "DEVICE_DELETED");
    assert_hex(devcap2(dut->m, ROOT_PORT_BDF) & COMPLETES_ATOMICS, 0);
    AWAIT(machine_threads(dut->m, WORKER) == 0);

    dut_plug(dut);
    assert_hex(devcap2(dut->m, ROOT_PORT_BDF) & COMPLETES_ATOMICS,
               COMPLETES_ATOMICS);
    assert_eq(SDXI_GET(SDXI_CAP0_SFUNC, rig_read(rig, SDXI_MMIO_CAP0)), 1);
    rig_activate(rig);
    exercise(rig_start(rig, 1));
    rig_free(rig);
}

static void test_root_bus(struct rig *rig)
{
    g_autofree char *why = dut_inject(rig->dut, "pcie-error");

    assert_eq(dut_express_type(rig->dut), PCI_EXP_TYPE_RC_END);
    g_assert_nonnull(why);
    assert_contains(why, "root port");
    exercise(rig_start(rig, 1));
}

static void test_conventional_bus(void)
{
    struct machine *m =
        machine_start(16 * MiB, "-device pcie-pci-bridge,id=bridge,addr=2 "
                                "-device sdxi,bus=bridge,addr=1");
    struct dut dut = {.m = m, .bdf = BDF(1, 1)};

    dut_enable(&dut);
    assert_hex(dut_reg_read(&dut, SDXI_MMIO_VERSION, 8), 0x10000);
    machine_stop(m);
}

static unsigned int dependency_link(struct machine *m, unsigned int bdf)
{
    unsigned int sriov = config_find_extended(m, bdf, PCI_EXT_CAP_ID_SRIOV);

    return config_read(m, bdf, sriov + PCI_SRIOV_FUNC_LINK, 1);
}

/* A PF must depend on itself, or Linux refuses to enable its VFs. */
static void test_pf_after_function_0(void)
{
    struct machine *m = machine_start(
        16 * MiB, ROOT_PORT " -device sdxi,addr=4.0,multifunction=on"
                  " -device sdxi,addr=4.2,max-vfs=1"
                  " -device sdxi,bus=rp,addr=0.0,multifunction=on"
                  " -device sdxi,bus=rp,addr=0.3,max-vfs=1");

    assert_eq(dependency_link(m, BDF(0, 4) + 2), 2);
    assert_eq(dependency_link(m, BELOW_PORT_BDF + 3), 3);
    machine_stop(m);
}

/* Each function needs ACS, and ARI in function 0 would hide the others. */
static void test_shared_slot(void)
{
    struct machine *m = machine_start(
        16 * MiB, ROOT_PORT " -device sdxi,addr=4"
                  " -device sdxi,bus=rp,addr=0.0,multifunction=on,max-vfs=2"
                  " -device sdxi,bus=rp,addr=0.4,pasid-bits=0");

    g_assert_true(has(m, BELOW_PORT_BDF, PCI_EXT_CAP_ID_ACS));
    g_assert_true(has(m, BELOW_PORT_BDF, PCI_EXT_CAP_ID_SRIOV));
    g_assert_false(has(m, BELOW_PORT_BDF, PCI_EXT_CAP_ID_ARI));
    g_assert_true(has(m, BELOW_PORT_BDF + 4, PCI_EXT_CAP_ID_ACS));
    g_assert_false(has(m, BDF(0, 4), PCI_EXT_CAP_ID_ACS));
    machine_migrate(m);
    machine_stop(m);
}

/* Linux wants ACS of every downstream port, and AtomicOps of every port. */
static void test_switch(void)
{
    struct machine *m = machine_start(
        16 * MiB,
        "-device ioh3420,id=rp,addr=2,chassis=1 "
        "-device x3130-upstream,id=up,bus=rp "
        "-device xio3130-downstream,id=down0,bus=up,addr=0,chassis=2 "
        "-device xio3130-downstream,id=down1,bus=up,addr=1,chassis=3 "
        "-device sdxi,id=sdxi0,bus=down0 -device sdxi,bus=down1");
    unsigned int upstream = BDF(1, 0), leaving = BDF(2, 0), staying = BDF(2, 1);

    set_buses(m, ROOT_PORT_BDF, 1, 4);
    set_buses(m, upstream, 2, 4);
    qtest_qmp_device_del_send(m->qts, "sdxi0");
    config_write(m, leaving,
                 config_find(m, leaving, PCI_CAP_ID_EXP) + PCI_EXP_SLTCTL, 2,
                 SLOT_OFF);
    qtest_qmp_eventwait(m->qts, "DEVICE_DELETED");

    g_assert_true(has(m, ROOT_PORT_BDF, PCI_EXT_CAP_ID_ACS));
    g_assert_true(has(m, staying, PCI_EXT_CAP_ID_ACS));
    g_assert_true(devcap2(m, ROOT_PORT_BDF) & COMPLETES_ATOMICS);
    g_assert_true(devcap2(m, upstream) & PCI_EXP_DEVCAP2_ATOMIC_ROUTE);
    g_assert_true(devcap2(m, staying) & PCI_EXP_DEVCAP2_ATOMIC_ROUTE);
    g_assert_false(devcap2(m, leaving) & PCI_EXP_DEVCAP2_ATOMIC_ROUTE);
    machine_stop(m);
}

static void test_unreachable_slot(void)
{
    struct machine *m = machine_start(16 * MiB, ROOT_PORT);
    g_autofree char *why = qtest_hmp(m->qts, "device_add sdxi,bus=rp,addr=1");

    assert_contains(why, "a guest finds only slot 0 of a port");
    machine_stop(m);
}

static uint32_t aer_read(struct machine *m, unsigned int bdf, unsigned int reg)
{
    return config_read(
        m, bdf, config_find_extended(m, bdf, PCI_EXT_CAP_ID_ERR) + reg, 4);
}

static void report_errors(struct machine *m, unsigned int bdf)
{
    config_write(m, bdf, config_find(m, bdf, PCI_CAP_ID_EXP) + PCI_EXP_DEVCTL,
                 2, REPORT_ERRORS);
}

/* Injects an error, and waits for the root port to hear of it from the PF. */
static void expect_error(struct rig *rig, const char *rule, uint32_t received)
{
    struct machine *m = rig->dut->m;

    assert_hex(aer_read(m, ROOT_PORT_BDF, PCI_ERR_ROOT_STATUS) & received, 0);
    rig_inject(rig, rule);
    AWAIT(aer_read(m, ROOT_PORT_BDF, PCI_ERR_ROOT_STATUS) & received);
    g_free(dut_take_reports(rig->dut));
}

static void test_errors(void)
{
    struct rig *pf = rig_boot(
        &(struct setup){.below_port = true, .properties = "max-vfs=1"});
    struct machine *m = pf->dut->m;
    struct cxt *cxt = rig_start(pf, 1);
    struct rig *vf;

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    rig_activate(vf);
    config_write(m, ROOT_PORT_BDF, PCI_BRIDGE_CONTROL, 2, PCI_BRIDGE_CTL_SERR);
    report_errors(m, ROOT_PORT_BDF);
    report_errors(m, BELOW_PORT_BDF);

    expect_error(pf, "pcie-error:severity=correctable", PCI_ERR_ROOT_COR_RCV);
    expect_error(vf, "pcie-error:severity=nonfatal", PCI_ERR_ROOT_NONFATAL_RCV);
    exercise(cxt);
    expect_error(pf, "pcie-error", PCI_ERR_ROOT_FATAL_RCV);
    assert_eq(rig_state(pf), SDXI_GSV_ERROR);

    /* The record of the errors neither blocks a migration nor is lost in it. */
    machine_migrate(m);
    assert_hex(aer_read(m, ROOT_PORT_BDF, PCI_ERR_ROOT_ERR_SRC),
               BELOW_PORT_BDF << 16 | BELOW_PORT_BDF);
    assert_hex(aer_read(m, BELOW_PORT_BDF, PCI_ERR_UNCOR_STATUS),
               PCI_ERR_UNC_COMP_TIME | PCI_ERR_UNC_MALF_TLP);
    rig_free(vf);
    dut_reset(pf->dut);
    assert_eq(rig_state(pf), SDXI_GSV_STOP);
    rig_free(pf);
}

void add_topology_tests(void)
{
    rig_add("/qemu/topology/root-bus", test_root_bus, NULL);
    g_test_add_func("/qemu/topology/root-port", test_root_port);
    g_test_add_func("/qemu/topology/conventional-bus", test_conventional_bus);
    g_test_add_func("/qemu/topology/shared-slot", test_shared_slot);
    g_test_add_func("/qemu/topology/pf-after-function-0",
                    test_pf_after_function_0);
    g_test_add_func("/qemu/topology/switch", test_switch);
    g_test_add_func("/qemu/topology/unreachable-slot", test_unreachable_slot);
    g_test_add_func("/qemu/topology/errors", test_errors);
}
