/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the benchmarks share. */
#include "bench.h"

#include "qemu/bswap.h"
#include "qemu/timer.h"

#define BUFFERS      (DUT_RAM_BASE + DUT_RAM_BYTES)
#define RING_ENTRIES (256 * KIB)
#define SCATTER      7919 /* a prime, so that each piece comes once */

int bench_rounds(void)
{
    return g_ascii_strtoll(g_getenv("SDXI_BENCH_ROUNDS") ?: "1", NULL, 10);
}

double bench_now(void)
{
    return get_clock() / 1e9;
}

void bench_sample(int round, double value, const char *fmt, ...)
{
    g_autofree char *series = NULL;
    va_list args;

    va_start(args, fmt);
    series = g_strdup_vprintf(fmt, args);
    va_end(args);
    if (round >= 0) {
        g_test_message("sample %s %.9g", series, value);
    }
}

struct rig *bench_boot(struct setup setup)
{
    setup.ram_size = setup.ram_size ?: BUFFERS + 4 * BENCH_BYTES;
    return rig_boot(&setup);
}

struct lane lane_new(struct rig *rig, uint16_t id, int nth, uint64_t len)
{
    struct lane lane = {.src = BUFFERS + 2 * nth * len, .len = len};

    if (!rig->admin) {
        rig_activate(rig);
    }
    lane.cxt = cxt_new(rig, id, RING_ENTRIES);
    cxt_start(lane.cxt);
    lane.dst = lane.src + len;
    lane.from = rig->dut->m->ram + lane.src;
    lane.to = rig->dut->m->ram + lane.dst;
    g_assert_cmphex(lane.dst + len, <=, rig->dut->m->ram_size);
    for (uint64_t at = 0; at < len; at += 8) {
        stq_he_p(lane.from + at, (at + 1) * 0x9e3779b97f4a7c15);
    }
    return lane;
}

uint64_t lane_offset(const struct lane *lane, uint64_t n, uint64_t piece)
{
    return (lane->scattered ? n * SCATTER % (lane->len / piece) : n) * piece;
}

void lane_queue(struct lane *lane, uint64_t piece)
{
    uint64_t count = lane->len / piece;

    memset(lane->to, 0, lane->len);
    lane->block = rig_block(lane->cxt->rig, 1);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = lane_offset(lane, i, piece);
        struct sdxi_desc desc = with_keys(
            desc_copy(lane->dst + at, lane->src + at, piece), 0, lane->dst_key);

        cxt_fill(lane->cxt, lane->cxt->next + i, desc);
    }
    cxt_fill(lane->cxt, lane->cxt->next + count,
             with_block(with_flags(NOP, SDXI_DSC_FE), lane->block));
    cxt_reserve(lane->cxt, count + 1);
}

void lane_ring(struct lane *lane)
{
    dut_doorbell(lane->cxt->rig->dut, lane->cxt->id * PAGE, 0, 8);
}

void lane_await(struct lane *lane)
{
    double end = bench_now() + 120;

    while (rig_outcome(lane->cxt->rig, lane->block) == PENDING) {
        g_assert_cmpfloat(bench_now(), <, end);
        if (lane->naps) {
            g_usleep(200);
        } else {
            g_thread_yield();
        }
    }
}

void lane_check(struct lane *lane)
{
    assert_eq(rig_outcome(lane->cxt->rig, lane->block), SUCCEEDED);
    g_assert_true(!memcmp(lane->from, lane->to, lane->len));
}

double lane_rate(struct lane *lane, uint64_t piece)
{
    double start, seconds;

    lane_queue(lane, piece);
    start = bench_now();
    lane_ring(lane);
    lane_await(lane);
    seconds = bench_now() - start;
    lane_check(lane);
    return lane->len / seconds;
}

void add_bench_tests(void)
{
    if (g_test_perf()) {
        add_rate_benchmarks();
        add_cost_benchmarks();
        add_op_group_benchmarks();
    }
}
