/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What contexts cost: in memory, in time, and to each other. */
#include "bench.h"

#define FIRST_IDLE SDXI_L1_ENTRIES
#define MOST       (SDXI_MAX_CONTEXTS - FIRST_IDLE)

/* Starts this many contexts, which share one empty ring. Returns the time. */
static double start_idle(struct rig *rig, unsigned int count)
{
    struct cxt *model = cxt_new(rig, FIRST_IDLE, SDXI_MIN_RING_ENTRIES);
    uint8_t *ram = rig->dut->m->ram;
    uint64_t table = model->l1_entry, block;
    unsigned int last = FIRST_IDLE + count - 1;
    double start;

    for (int i = 1; i < SDXI_L1_ENTRIES; i++) {
        memcpy(ram + table + i * sizeof(struct sdxi_cxt_l1_ent), ram + table,
               sizeof(struct sdxi_cxt_l1_ent));
    }
    for (int i = 1; i < SDXI_L2_ENTRIES; i++) {
        rig_store(rig, rig->l2 + 8 * i, table | SDXI_L2_VL, 8);
    }
    block = cxt_queue(rig->admin,
                      desc_admin(SDXI_OP_CXT_START_NM, 0, FIRST_IDLE, last));
    start = bench_now();
    dut_doorbell(rig->dut, 0, rig->admin->next, 8);
    lane_await(&(struct lane){.cxt = rig->admin, .block = block});
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    return bench_now() - start;
}

static void stop_idle(struct rig *rig)
{
    rig_admin(rig, SDXI_OP_CXT_STOP, 0, FIRST_IDLE, UINT16_MAX);
}

static void bench_crowd(void)
{
    struct rig *rig = bench_boot((struct setup){.config.contexts = 16 * KIB});
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);

    FOR_EACH_ROUND(round) {
        bench_sample(round, lane_rate(&lane, PAGE), "alone");
        start_idle(rig, 10000);
        bench_sample(round, lane_rate(&lane, PAGE), "crowded");
        stop_idle(rig);
    }
    rig_free(rig);
}

/* Returns QEMU's resident memory with this many contexts started. */
static double resident(unsigned int count, const char *properties, int round,
                       const char *series)
{
    struct rig *rig = rig_boot(&(struct setup){
        .config = {.contexts = FIRST_IDLE + count, .vectors = 1},
        .properties = properties});
    double seconds, bytes;

    rig_activate(rig);
    seconds = start_idle(rig, count);
    if (series) {
        bench_sample(round, seconds, "%s", series);
    }
    bytes = machine_memory(rig->dut->m, "RssAnon");
    rig_free(rig);
    return bytes;
}

static void bench_memory(void)
{
    FOR_EACH_ROUND(round) {
        double base = resident(1, NULL, round, NULL);
        double tenth = resident(MOST / 10, NULL, round, "start") - base;
        double all = resident(MOST, NULL, round, "start-x10") - base;
        double strict = resident(MOST, "strict=on", round, NULL) - base;

        bench_sample(round, all / MOST, "context");
        bench_sample(round, strict / MOST, "context-strict");
        bench_sample(round, tenth, "memory");
        bench_sample(round, all, "memory-x10");
    }
}

static void bench_idle(void)
{
    struct rig *rig = bench_boot((struct setup){.config.contexts = 16 * KIB});

    rig_activate(rig);
    start_idle(rig, 10000);
    FOR_EACH_ROUND(round) {
        uint64_t before = machine_await_sleep(rig->dut->m, WORKER);

        g_usleep(G_USEC_PER_SEC);
        bench_sample(round, machine_await_sleep(rig->dut->m, WORKER) - before,
                     "wakeups");
    }
    rig_free(rig);
}

static void bench_growth(void)
{
    struct rig *rig = bench_boot((struct setup){.ram_size = 1536 * MIB});
    struct lane usual = lane_new(rig, 1, 0, BENCH_BYTES);
    struct lane tenfold = lane_new(rig, 2, 0, 10 * BENCH_BYTES);

    /* The lanes share a destination, so that neither overwrites a source. */
    usual.dst = tenfold.dst;
    usual.to = tenfold.to;
    FOR_EACH_ROUND(round) {
        bench_sample(round, usual.len / lane_rate(&usual, usual.len), "bytes");
        bench_sample(round, tenfold.len / lane_rate(&tenfold, tenfold.len),
                     "bytes-x10");
        bench_sample(round, usual.len / lane_rate(&usual, PAGE), "pieces");
        bench_sample(round, tenfold.len / lane_rate(&tenfold, PAGE),
                     "pieces-x10");
    }
    rig_free(rig);
}

void add_cost_benchmarks(void)
{
    g_test_add_func("/bench/crowd", bench_crowd);
    g_test_add_func("/bench/memory", bench_memory);
    g_test_add_func("/bench/idle", bench_idle);
    g_test_add_func("/bench/growth", bench_growth);
}
