/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whatever takes the function away in mid-copy ends its DMA and interrupts. */
#include "tests.h"

static void expect_fresh(struct rig *rig)
{
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), 0);
    rig_activate(rig);
    exercise(rig_start(rig, 1));
}

static void test_function_reset(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    dut_flr(rig->dut);
    flood_expect_still(&flood);
    dut_enable(rig->dut);
    flood_expect_still(&flood);
    expect_fresh(rig);
}

static void test_bus_reset(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);
    struct machine *m = rig->dut->m;

    config_write(m, ROOT_PORT_BDF, PCI_BRIDGE_CONTROL, 2,
                 PCI_BRIDGE_CTL_BUS_RESET);
    flood_expect_still(&flood);
    config_write(m, ROOT_PORT_BDF, PCI_BRIDGE_CONTROL, 2, 0);
    dut_enable(rig->dut);
    expect_fresh(rig);
}

static void test_system_reset(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    qtest_system_reset(rig->dut->m->qts);
    flood_expect_still(&flood);
    machine_init_pci(rig->dut->m);
    dut_enable(rig->dut);
    flood_expect_still(&flood);
    expect_fresh(rig);
}

/* The context has stopped, though it could not say so in memory. */
static void expect_cut_off(struct flood *flood, const char *why)
{
    struct rig *rig = flood->cxt->rig;
    g_autofree char *pattern = g_strdup_printf(
        "context 1*: cannot *: %s\ncannot write the error log*", why);

    flood_expect_still(flood);
    rig_expect_reports(rig, pattern);
    assert_eq(cxt_state(flood->cxt), SDXI_CXTV_RUN);
    g_assert_true(rig_read(rig, SDXI_MMIO_ERR_STS) & SDXI_ERR_STS_ERR);
    dut_reset(rig->dut);
    expect_fresh(rig);
}

static void test_bus_master_off(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    dut_set_command(rig->dut, PCI_COMMAND_MEMORY);
    flood_expect_still(&flood);
    dut_set_command(rig->dut, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    expect_cut_off(&flood, "bus mastering is off");
}

static void test_d3hot(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    dut_cap_write(rig->dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 3);
    flood_expect_still(&flood);
    dut_cap_write(rig->dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 0);
    expect_cut_off(&flood, "the function is in D3hot");
}

static void test_unplug(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    dut_unplug(rig->dut);
    flood_expect_still(&flood);
    qtest_qmp_eventwait(rig->dut->m->qts, "DEVICE_DELETED");
    dut_plug(rig->dut);
    flood_expect_still(&flood);
    expect_fresh(rig);
}

static void test_pause(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);
    QTestState *qts = rig->dut->m->qts;

    for (int i = 0; i < 5; i++) {
        qtest_qmp_assert_success(qts, "{'execute': 'stop'}");
        flood_expect_still(&flood);
        qtest_qmp_assert_success(qts, "{'execute': 'cont'}");
        flood_await_progress(&flood);
    }
    dut_reset(rig->dut);
}

/* libqtest fails the test unless QEMU then exits, and cleanly. */
static void test_quit(struct rig *rig)
{
    flood_start(rig, 1);
}

void add_quiesce_tests(void)
{
    add_for_each_setup("/qemu/quiesce/function-reset", test_function_reset);
    add_for_each_setup("/qemu/quiesce/bus-reset", test_bus_reset);
    add_for_each_setup("/qemu/quiesce/system-reset", test_system_reset);
    add_for_each_setup("/qemu/quiesce/bus-master-off", test_bus_master_off);
    add_for_each_setup("/qemu/quiesce/d3hot", test_d3hot);
    add_for_each_setup("/qemu/quiesce/unplug", test_unplug);
    add_for_each_setup("/qemu/quiesce/pause", test_pause);
    add_for_each_setup("/qemu/quiesce/quit", test_quit);
}
