/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Live migration and snapshots under load: nothing is lost, or done twice. */
#include "tests.h"

#define LEDGER_ROUNDS 0x8000
#define LEDGER_BYTES  (2 * MIB)
#define LEDGER_RAM    (14 * MIB)

#define IDLE_BDF BDF(0, 8)

/*
 * A ledger runs rounds of an add, an interrupt and a copy that is never the
 * same.
 */
struct ledger {
    struct cxt *cxt;
    uint64_t src, dst, len, counter;
};

static struct ledger ledger_new(struct rig *rig, struct rig *target,
                                uint64_t len, uint64_t counter)
{
    struct ledger ledger = {
        .src = rig_random(rig, len + LEDGER_ROUNDS),
        .dst = rig_alloc(rig, len),
        .len = len,
        .counter = counter ?: rig_alloc(rig, 8),
    };
    unsigned int key = target != NULL;
    struct cxt *cxt;

    if (!rig->admin) {
        rig_activate(rig);
    }
    cxt = ledger.cxt = cxt_new(rig, 1, 3 * LEDGER_ROUNDS);
    cxt_start(cxt);
    if (target) {
        rig_grant(target, key, rig, SDXI_KEY_VL);
        cxt_set_remote_key(cxt, key, rig_sfunc(target), key);
    }
    for (int i = 0; i < LEDGER_ROUNDS; i++) {
        struct sdxi_desc copy = desc_copy(ledger.dst, ledger.src + i, len);
        struct sdxi_desc add =
            desc_atomic(SDXI_OP_UADD, 4, ledger.counter, 1, 0, 0);

        cxt_push(cxt, with_flags(with_keys(copy, 0, key), SDXI_DSC_FE));
        cxt_push(cxt, with_keys(add, key, 0));
        cxt_push(cxt, with_flags(INTR, SDXI_DSC_FE));
    }
    return ledger;
}

/* Rings the ledger's doorbell, for the only time. */
static void ledger_start(struct ledger *ledger)
{
    ledger->cxt->rig->dut->busy = true;
    cxt_ring(ledger->cxt);
}

static void ledger_await_progress(struct ledger *ledger)
{
    struct cxt *cxt = ledger->cxt;
    uint64_t goal = MIN(cxt_read_index(cxt) + 6, cxt->next);

    AWAIT(cxt_read_index(cxt) >= goal);
}

static void ledger_stop(struct ledger *ledger)
{
    struct rig *rig = ledger->cxt->rig;

    cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 1, 1));
    AWAIT(cxt_state(ledger->cxt) == SDXI_CXTV_STOP_SW);
}

/* Checks the ledger's results, and returns how many interrupts it asked for. */
static uint64_t ledger_audit(struct ledger *ledger)
{
    struct rig *rig = ledger->cxt->rig;
    uint64_t done = cxt_read_index(ledger->cxt);

    assert_eq(qtest_readl(rig->dut->m->qts, ledger->counter), (done + 1) / 3);
    g_assert_true(
        rig_same(rig, ledger->dst, ledger->src + (done - 1) / 3, ledger->len));
    return done / 3;
}

/* The PF works on its own, and a VF writes through the PF's RKey. */
static void test_live(const void *data)
{
    struct rig *pf = rig_boot(data), *vf;
    struct ledger ledgers[2];

    dut_set_vfs(pf->dut, 2);
    vf = rig_vf(pf, 2, LEDGER_RAM);
    ledgers[0] = ledger_new(pf, NULL, LEDGER_BYTES, 0);
    ledgers[1] = ledger_new(vf, pf, LEDGER_BYTES, 0);
    ledger_start(&ledgers[0]);
    ledger_start(&ledgers[1]);
    for (int i = 0; i < 2; i++) {
        machine_migrate(pf->dut->m);
        ledger_await_progress(&ledgers[0]);
        ledger_await_progress(&ledgers[1]);
    }
    for (int i = 1; i >= 0; i--) {
        struct rig *rig = ledgers[i].cxt->rig;

        ledger_stop(&ledgers[i]);
        assert_eq(rig_interrupts(rig, 1), ledger_audit(&ledgers[i]));
        g_assert_true(dut_take_message(rig->dut, 1));
        rig_free(rig);
    }
}

/* The flood dirties its 4 MiB far faster than the stream can carry them. */
static void test_auto_converge(struct rig *rig)
{
    struct machine *m = rig->dut->m;
    struct flood flood = flood_start(rig, 1);

    g_assert_cmpstr(machine_send_slowly(m, "exec:cat >/dev/null"), ==, NULL);
    qtest_qmp_assert_success(m->qts, "{'execute': 'cont'}");
    flood_await_progress(&flood);
}

static void hmp(struct machine *m, const char *command)
{
    g_autofree char *answer = qtest_hmp(m->qts, "%s", command);

    g_assert_cmpstr(answer, ==, "");
}

static void add_disk(struct machine *m, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

    qtest_qmp_assert_success(
        m->qts,
        "{'execute': 'blockdev-add', 'arguments': {'driver': 'file', "
        "'node-name': 'file', 'filename': %s, 'locking': 'off'}}",
        path);
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'blockdev-create', 'arguments': {'job-id': 'job', "
                "'options': {'driver': 'qcow2', 'file': 'file', 'size': 0}}}");
    AWAIT(({
        g_autoptr(QDict) answer = qtest_qmp(
            m->qts, "{'execute': 'job-dismiss', 'arguments': {'id': 'job'}}");

        !qdict_haskey(answer, "error");
    }));
    qtest_qmp_assert_success(m->qts,
                             "{'execute': 'blockdev-add', 'arguments': "
                             "{'driver': 'qcow2', 'node-name': 'disk', "
                             "'file': 'file'}}");
}

/*
 * The VM is saved and loaded while the worker is inside a turn: it waits for
 * the BQL to translate, or for the main loop to reach a counter that is in
 * another device's MSI-X table.
 */
static void test_snapshots(const void *iommu)
{
    int disk = memfd_create("disk", 0);
    struct rig *rig = rig_boot(&(struct setup){
        .args = "-device sdxi,addr=8", .iommu = iommu, .ram_size = 24 * MIB});
    struct machine *m = rig->dut->m;
    uint64_t counter = bar_assign(m, IDLE_BDF, 0) + MSIX_TABLE;
    struct ledger ledger;

    add_disk(m, disk);
    config_write(m, IDLE_BDF, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
    ledger = ledger_new(rig, NULL, PAGE, iommu ? 0 : counter);
    ledger_start(&ledger);
    for (int i = 0; i < 6; i++) {
        ledger_await_progress(&ledger);
        hmp(m, "savevm one");
        ledger_await_progress(&ledger);
        hmp(m, "loadvm one");
    }
    ledger_await_progress(&ledger);
    ledger_stop(&ledger);
    ledger_audit(&ledger);
    rig_free(rig);
    close(disk);
}

static void test_page_request(void)
{
    struct rig *pf =
        rig_boot(&(struct setup){.sva = true, .properties = "max-vfs=1"});
    struct machine *m = pf->dut->m;
    struct page_group stale, fresh;
    struct sdxi_desc copy;
    uint64_t src, dst, block;
    struct cxt *cxt;
    struct rig *vf;

    sva_attach(pf->dut, 32);
    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    sva_attach(vf->dut, 0);
    cxt = rig_start(vf, 1);
    cxt_set_key(cxt, 1, SVA_KEY);
    src = rig_random(vf, 2 * PAGE);
    dst = rig_alloc(vf, 2 * PAGE);
    copy = with_keys(desc_copy(SVA_BASE, src, 2 * PAGE), 0, 1);
    sva_map(m, SVA_BASE, dst, PAGE);
    block = cxt_submit(cxt, copy);

    machine_migrate(m);
    dut_settle(vf->dut);
    stale = sva_take_group(m);
    fresh = sva_take_group(m);
    assert_hex(stale.first, SVA_BASE + PAGE);
    assert_hex(fresh.first, SVA_BASE + PAGE);
    sva_respond(m, stale, false);
    assert_eq(rig_outcome(vf, block), PENDING);
    sva_map(m, SVA_BASE + PAGE, dst + PAGE, PAGE);
    sva_respond(m, fresh, true);
    assert_eq(rig_outcome(vf, block), SUCCEEDED);
    g_assert_true(rig_same(vf, dst, src, 2 * PAGE));

    /* Both requests are over, and invalidations get through. */
    dut_extended_write(pf->dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_CTRL, 0);
    g_assert_true(
        dut_extended_read(pf->dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_STATUS) &
        PCI_PRI_STATUS_STOPPED);
    sva_unmap(vf->dut, SVA_BASE + PAGE);
    cxt_expect_failure(cxt, copy, FAULT(DSC_BUF, TRANSLATION, .buffer = 1),
                       "*the page is missing*");
    rig_free(vf);
    rig_free(pf);
}

/* The PF's admin context waits for a VF's context, which is slow to stop. */
static void test_waiting_for_a_vf(void)
{
    struct rig *pf = rig_boot(&(struct setup){.properties = "max-vfs=1"}), *vf;
    uint32_t on_vf = SDXI_ADMIN_VF | SDXI_PUT(SDXI_ADMIN_VF_NUM, 0);
    struct cxt *cxt;
    uint64_t block;

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    rig_activate(pf);
    cxt = rig_start(vf, 1);
    rig_inject(vf, "delay:cxt=1:time=10ms");
    cxt_submit(cxt, NOP);
    rig_admin(pf, SDXI_OP_CXT_STOP, on_vf, 1, 1);
    block = cxt_submit(pf->admin,
                       desc_admin(SDXI_OP_SYNC, on_vf | SDXI_SYNC_STOP, 1, 1));

    machine_migrate(pf->dut->m);
    dut_advance(pf->dut, 9 * MSEC);
    assert_eq(rig_outcome(pf, block), PENDING);
    dut_advance(pf->dut, MSEC);
    assert_eq(rig_outcome(pf, block), SUCCEEDED);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    rig_free(vf);
    rig_free(pf);
}

static void test_d3hot(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(QDict) status = NULL;

    dut_cap_write(rig->dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 3);
    machine_migrate(rig->dut->m);
    status = dut_status(rig->dut);
    g_assert_false(qdict_get_bool(status, "bus-master"));
    dut_cap_write(rig->dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 0);
    exercise(cxt);
}

void add_migration_tests(void)
{
    static const struct setup plain = {.properties = "max-vfs=3"};
    static const struct setup iommu = {
        .properties = "max-vfs=3,iothread=sdxi-io,reorder=1,strict=on",
        .args = IOTHREAD,
        .below_port = true,
        .iommu = true,
    };

    g_test_add_data_func("/qemu/migration/live/plain", &plain, test_live);
    g_test_add_data_func("/qemu/migration/live/iommu", &iommu, test_live);
    g_test_add_data_func("/qemu/migration/snapshots/plain", NULL,
                         test_snapshots);
    g_test_add_data_func("/qemu/migration/snapshots/iommu", "", test_snapshots);
    g_test_add_func("/qemu/migration/page-request", test_page_request);
    g_test_add_func("/qemu/migration/waiting-for-a-vf", test_waiting_for_a_vf);
    rig_add("/qemu/migration/auto-converge", test_auto_converge, NULL);
    rig_add("/qemu/migration/d3hot", test_d3hot, NULL);
}
