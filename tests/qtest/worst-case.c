/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The properties worst-case and reorder, as a user of QEMU changes them. */
#include "tests.h"

/* This is longer than all the pauses of one batch together. */
static void wait_out_pauses(struct rig *rig)
{
    for (int i = 0; i < 6; i++) {
        dut_advance(rig->dut, 20 * MSEC);
    }
}

static void set(struct machine *m, const char *setting)
{
    g_autofree char *answer = qtest_hmp(m->qts, "qom-set %s", setting);

    g_assert_cmpstr(answer, ==, "");
}

static void expect(struct machine *m, const char *property, const char *value)
{
    g_autofree char *answer = qtest_hmp(m->qts, "qom-get %s", property);
    g_autofree char *line = g_strdup_printf("\"%s\"\r\n", value);

    g_assert_cmpstr(answer, ==, line);
}

/* A PF's setting reaches its VFs, and the saved ones replace those given. */
static void test_settings(void)
{
    struct rig *pf = rig_boot(
        &(struct setup){.properties = "max-vfs=2,reorder=ON,worst-case=off"});
    struct machine *m = pf->dut->m;

    dut_set_vfs(pf->dut, 2);
    expect(m, "sdxi0/vf1 reorder", "1");
    set(m, "sdxi0 reorder off");
    set(m, "sdxi0 worst-case 0x10");
    set(m, "sdxi0/vf2 worst-case 0");
    machine_migrate(m);
    expect(m, "sdxi0 reorder", "off");
    expect(m, "sdxi0 worst-case", "16");
    expect(m, "sdxi0/vf1 worst-case", "16");
    expect(m, "sdxi0/vf2 worst-case", "0");
    rig_free(pf);
}

static void test_work_in_flight(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct machine *m = rig->dut->m;
    uint64_t src = rig_random(rig, PAGE);

    for (int migrates = 0; migrates < 2; migrates++) {
        uint64_t dst = rig_alloc(rig, PAGE), block;

        set(m, "sdxi0 worst-case 1");
        block = cxt_queue(cxt, desc_copy(dst, src, PAGE));
        cxt_push(cxt, INTR);
        cxt_ring(cxt);
        assert_eq(rig_interrupts(rig, 1), migrates + 1);
        assert_eq(cxt_read_index(cxt), cxt->next);
        assert_eq(rig_outcome(rig, block), PENDING);

        if (migrates) {
            machine_migrate(m);
        } else {
            set(m, "sdxi0 worst-case off");
        }
        dut_settle(rig->dut);
        assert_eq(rig_outcome(rig, block), SUCCEEDED);
        g_assert_true(rig_same(rig, dst, src, PAGE));
    }
}

static void test_timers_and_doorbells(struct rig *rig)
{
    struct cxt *admin;
    uint64_t block;

    rig_prepare(rig);
    admin = rig->admin;
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_INIT);
    wait_out_pauses(rig);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);

    block = cxt_queue(admin, NOP);
    dut_doorbell(rig->dut, 0, admin->next, 4);
    dut_doorbell(rig->dut, 4, 0, 4);
    wait_out_pauses(rig);
    assert_eq(rig_outcome(rig, block), PENDING);
    rig_expect_reports(rig, "4-byte write to doorbell 0 ignored: *\n*");
    cxt_ring(admin);
    wait_out_pauses(rig);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

void add_worst_case_tests(void)
{
    g_test_add_func("/qemu/worst-case/settings", test_settings);
    rig_add("/qemu/worst-case/work-in-flight", test_work_in_flight, NULL);
    rig_add("/qemu/worst-case/timers-and-doorbells", test_timers_and_doorbells,
            &(struct dut_config){.worst_case = true});
}
