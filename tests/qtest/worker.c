/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that does the work. */
#include "tests.h"

#define SHARED_THREAD .args = IOTHREAD, .properties = "iothread=sdxi-io"

static void run_command(struct rig *rig, const char *command)
{
    g_autofree char *answer = qtest_hmp(rig->dut->m->qts, "%s", command);

    g_assert_cmpstr(answer, ==, "");
}

/* A thread that spun would never be seen to sleep. */
static void expect_no_wake_up(struct rig *rig)
{
    struct machine *m = rig->dut->m;
    uint64_t switches = machine_await_sleep(m, WORKER);

    rig_state(rig);
    g_usleep(G_USEC_PER_SEC / 10);
    assert_eq(machine_await_sleep(m, WORKER), switches);
}

/* This test uses TCG, so that the VM's clock runs too. */
static void test_idle(void)
{
    struct rig *rig = rig_boot_tcg("thread=multi -smp 2");
    struct cxt *cxt;

    expect_no_wake_up(rig);
    cxt = rig_start(rig, 1);
    exercise(cxt);
    expect_no_wake_up(rig);

    cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    expect_no_wake_up(rig);

    rig_inject(rig, "hold");
    cxt_fill(cxt, cxt->next - 1, NOP);
    cxt_ring(cxt);
    expect_no_wake_up(rig);

    rig_inject(rig, "delay:time=3600s");
    expect_no_wake_up(rig);
    rig_free(rig);
}

static void test_rung_while_paused(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    run_command(rig, "stop");
    block = cxt_submit(cxt, INTR);
    assert_eq(rig_outcome(rig, block), PENDING);
    run_command(rig, "cont");
    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_true(dut_take_message(rig->dut, 1));
}

static void test_delay_across_pause(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig_inject(rig, "delay:time=10ms");
    block = cxt_submit(cxt, NOP);
    run_command(rig, "stop");
    run_command(rig, "cont");
    dut_advance(rig->dut, 9 * MSEC);
    assert_eq(rig_outcome(rig, block), PENDING);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

/* Pauses and register writes cut turns short, but no step runs twice. */
static void test_exactly_once(struct rig *rig)
{
    uint64_t counter = rig_block(rig, 0), block = rig_block(rig, 0);
    struct cxt *cxt = rig_start(rig, 1);
    unsigned int rounds = 20, each = 50;

    for (unsigned int round = 0; round < rounds; round++) {
        AWAIT(cxt->next + 2 * each - cxt_read_index(cxt) <= cxt->entries);
        for (unsigned int i = 0; i < each; i++) {
            cxt_push(cxt, desc_atomic(SDXI_OP_UADD, 8, counter, 1, 0, 0));
            cxt_push(cxt, with_block(INTR, block));
        }
        dut_doorbell(rig->dut, PAGE, 0, 8);
        for (int i = 0; i < 10; i++) {
            dut_reg_write(rig->dut, SDXI_MMIO_ERR_RD, 0, 8);
        }
        run_command(rig, "stop");
        run_command(rig, "cont");
    }
    dut_settle(rig->dut);
    assert_eq(rig_load(rig, counter, 8), rounds * each);
    assert_eq(-rig_load(rig, block, 8), rounds * each);
    assert_eq(rig_interrupts(rig, 1), rounds * each);
}

static void test_contexts_take_turns(struct rig *rig)
{
    struct cxt *other = rig_start(rig, 2);
    struct flood flood = flood_start(rig, 1);
    uint64_t block = cxt_submit(other, NOP);

    AWAIT(rig_outcome(rig, block) == SUCCEEDED);
    flood_await_progress(&flood);
}

static void test_shared_thread(void)
{
    struct rig *rig = rig_boot(&(struct setup){SHARED_THREAD, .sibling = true});
    struct rig *sibling = rig_sibling(rig);
    struct cxt *other = rig_start(sibling, 1);
    struct flood flood = flood_start(rig, 1);
    uint64_t block;

    assert_eq(machine_threads(rig->dut->m, WORKER), 1);
    sibling->dut->busy = true;
    block = cxt_submit(other, NOP);
    AWAIT(rig_outcome(sibling, block) == SUCCEEDED);
    flood_await_progress(&flood);
    rig_free(sibling);
    rig_free(rig);
}

/* To read a disk, the monitor waits for its thread with the BQL held. */
static void test_thread_of_a_disk(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .args = IOTHREAD " -blockdev null-co,node-name=disk,read-zeroes=on "
                         "-blockdev raw,node-name=top,file=disk",
        .properties = "iothread=sdxi-io",
        .iommu = true});
    struct flood flood = flood_start(rig, 1);

    qtest_qmp_assert_success(
        rig->dut->m->qts, "{'execute': 'x-blockdev-set-iothread', 'arguments': "
                          "{'node-name': 'top', 'iothread': 'sdxi-io'}}");
    for (int i = 0; i < 20; i++) {
        run_command(rig, "qemu-io top \"read -q 0 4k\"");
        flood_await_progress(&flood);
    }
    rig_free(rig);
}

static void test_thread_deleted(void)
{
    struct rig *rig =
        rig_boot(&(struct setup){SHARED_THREAD, .below_port = true});
    struct flood flood = flood_start(rig, 1);

    run_command(rig, "object_del sdxi-io");
    flood_await_progress(&flood);
    dut_unplug(rig->dut);
    qtest_qmp_eventwait(rig->dut->m->qts, "DEVICE_DELETED");
    AWAIT(machine_threads(rig->dut->m, WORKER) == 0);
    dut_plug(rig->dut);
    rig_free(rig);
}

void add_worker_tests(void)
{
    g_test_add_func("/qemu/worker/idle", test_idle);
    rig_add("/qemu/worker/rung-while-paused", test_rung_while_paused, NULL);
    rig_add("/qemu/worker/delay-across-pause", test_delay_across_pause, NULL);
    add_for_each_setup("/qemu/worker/exactly-once", test_exactly_once);
    add_for_each_setup("/qemu/worker/turns", test_contexts_take_turns);
    g_test_add_func("/qemu/worker/shared-thread", test_shared_thread);
    g_test_add_func("/qemu/worker/thread-of-a-disk", test_thread_of_a_disk);
    g_test_add_func("/qemu/worker/thread-deleted", test_thread_deleted);
}
