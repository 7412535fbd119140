/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A doorbell that has an eventfd must mean what one without it does. */
#include "tests.h"

static struct rig *boot(void)
{
    return rig_boot(&(struct setup){.args = "-trace sdxi_ioeventfd",
                                    .properties = "ioeventfd=on"});
}

static unsigned int eventfds_in_use(struct rig *rig)
{
    return machine_log_count(rig->dut->m, "given 1") -
           machine_log_count(rig->dut->m, "given 0");
}

static void ring_often(struct cxt *cxt)
{
    for (int i = 0; i < 64; i++) {
        dut_doorbell(cxt->rig->dut, cxt->id * PAGE, cxt->next, 8);
    }
}

static struct cxt *start_busy(struct rig *rig, uint16_t id)
{
    struct cxt *cxt = rig_start(rig, id);
    unsigned int before = eventfds_in_use(rig);

    ring_often(cxt);
    AWAIT(eventfds_in_use(rig) == before + 1);
    return cxt;
}

static void test_rings_its_own_context(void)
{
    struct rig *rig = boot();
    struct cxt *first = start_busy(rig, 1), *second = start_busy(rig, 2);
    uint64_t block = cxt_queue(first, NOP);

    assert_eq(cxt_run(second, NOP), SUCCEEDED);
    assert_eq(rig_outcome(rig, block), PENDING);
    cxt_ring(first);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    exercise(first);
    rig_free(rig);
}

static void test_taken_back(void)
{
    struct rig *rig = boot();
    struct cxt *cxt = start_busy(rig, 1);

    machine_migrate(rig->dut->m);
    assert_eq(eventfds_in_use(rig), 0);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);

    start_busy(rig, 2);
    qtest_qmp_assert_success(
        rig->dut->m->qts,
        "{'execute': 'qom-set', 'arguments': {'path': 'sdxi0', "
        "'property': 'reorder', 'value': 1}}");
    assert_eq(eventfds_in_use(rig), 0);

    /* A function that has stopped drops its doorbells, and so needs none. */
    start_busy(rig, 3);
    rig_request(rig, SDXI_GSRV_STOP_SF);
    ring_often(cxt);
    dut_settle(rig->dut);
    assert_eq(eventfds_in_use(rig), 0);
    rig_free(rig);
}

/* There are 32, and a context without one still works. */
static void test_more_contexts_than_eventfds(void)
{
    struct rig *rig = boot();

    for (uint16_t id = 1; id <= 40; id++) {
        struct cxt *cxt = rig_start(rig, id);

        ring_often(cxt);
        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    }
    g_assert_cmpuint(eventfds_in_use(rig), <=, 32);
    for (guint i = 1; i < rig->cxts->len; i++) {
        assert_eq(cxt_run(rig->cxts->pdata[i], NOP), SUCCEEDED);
    }
    rig_free(rig);
}

/*
 * A context that is rung notes how far a busy one has got by its turn. The
 * slower the host is, the fewer copies pass before that.
 */
static void test_beside_a_busy_context(void)
{
    struct rig *rig = boot();
    struct cxt *rung = start_busy(rig, 1), *busy = rig_start(rig, 2);
    uint64_t src = rig_random(rig, MIB), dst = rig_alloc(rig, MIB);
    uint64_t read_index = busy->sts + offsetof(struct sdxi_cxt_sts, read_index);
    uint64_t seen = rig_alloc(rig, 8), block, when_rung;

    block = cxt_queue(rung, desc_copy(seen, read_index, 8));
    for (int i = 0; i < 1000; i++) {
        cxt_push(busy, desc_copy(dst, src, MIB));
    }
    dut_doorbell(rig->dut, busy->id * PAGE, busy->next, 8);
    AWAIT(cxt_read_index(busy));
    dut_doorbell(rig->dut, rung->id * PAGE, rung->next, 8);
    when_rung = cxt_read_index(busy);

    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_cmpuint(rig_load(rig, seen, 8), <, when_rung + 30);
    rig_free(rig);
}

void add_ioeventfd_tests(void)
{
    g_test_add_func("/qemu/ioeventfd/rings-its-own-context",
                    test_rings_its_own_context);
    g_test_add_func("/qemu/ioeventfd/beside-a-busy-context",
                    test_beside_a_busy_context);
    g_test_add_func("/qemu/ioeventfd/taken-back", test_taken_back);
    g_test_add_func("/qemu/ioeventfd/more-contexts-than-eventfds",
                    test_more_contexts_than_eventfds);
}
