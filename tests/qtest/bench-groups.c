/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The operation groups of SDXI 1.1: the rate of CRC, and how well QoS holds. */
#include "bench.h"

#include <isa-l/crc.h>

#define GREEDY     100
#define COPY_BYTES (8 * MIB)
#define WINDOW_US  300000

static uint64_t t10dif(uint8_t *bytes, size_t len)
{
    return crc16_t10dif(0, bytes, len);
}

static uint64_t crc32c(uint8_t *bytes, size_t len)
{
    return ~crc32_iscsi(bytes, len, UINT32_MAX);
}

static uint64_t zlib(uint8_t *bytes, size_t len)
{
    return crc32_gzip_refl(0, bytes, len);
}

static double crc_rate(struct lane *lane, struct sdxi_desc desc)
{
    double start;

    lane->block = cxt_queue(lane->cxt, desc);
    start = bench_now();
    lane_ring(lane);
    lane_await(lane);
    assert_eq(rig_outcome(lane->cxt->rig, lane->block), SUCCEEDED);
    return lane->len / (bench_now() - start);
}

static void bench_crc(void)
{
    const struct {
        const char *name;
        struct sdxi_crc crc;
        uint64_t (*library)(uint8_t *bytes, size_t len);
    } kinds[] = {
        {"t10dif", sdxi_crc_t10dif(), t10dif},
        {"32c", sdxi_crc_32c(), crc32c},
        {"zlib", sdxi_crc_zlib(), zlib},
        {"nvme", sdxi_crc_nvme(), NULL},
    };
    struct rig *rig = bench_boot((struct setup){.config = *VERSION_1_1()});
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);
    unsigned int type = rig_discover(rig, GUID(CRC));

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        uint64_t result = rig_alloc(rig, 8);
        struct sdxi_desc desc =
            desc_crc(type, kinds[i].crc, result, 0, lane.src, lane.len);

        FOR_EACH_ROUND(round) {
            double start;

            bench_sample(round, crc_rate(&lane, desc), "crc/%s", kinds[i].name);
            if (!kinds[i].library) {
                continue;
            }
            start = bench_now();
            assert_hex(kinds[i].library(lane.from, lane.len),
                       rig_load(rig, result, 8));
            bench_sample(round, lane.len / (bench_now() - start), "isal/%s",
                         kinds[i].name);
        }
    }
    rig_free(rig);
}

/* Starts a context with a ring of copies that outlasts the run, unrung. */
static struct cxt *prepare_greedy(struct rig *rig, uint16_t id, uint64_t area)
{
    struct cxt *cxt = rig_start(rig, id);
    struct sdxi_desc copy = desc_copy(area + COPY_BYTES, area, COPY_BYTES);

    cxt->entries = 4 * KIB;
    cxt->ring = rig_alloc(rig, cxt->entries * sizeof(copy));
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_CTL);
    for (uint32_t i = 0; i < cxt->entries; i++) {
        cxt_push(cxt, copy);
    }
    return cxt;
}

static void ring_all(struct rig *rig)
{
    rig->dut->busy = true;
    for (guint i = 1; i < rig->cxts->len; i++) {
        cxt_ring(rig->cxts->pdata[i]);
    }
}

static int64_t bytes_of(struct cxt *cxt)
{
    g_autoptr(QDict) status = dut_context_status(cxt->rig->dut, cxt->id);

    return qdict_get_int(status, "bytes");
}

/* Samples the rate of a context, beside the one that its pool has been set. */
static void sample_pool(struct cxt *cxt, uint32_t mbps, const char *series)
{
    FOR_EACH_ROUND(round) {
        int64_t bytes = bytes_of(cxt);
        double start = bench_now();

        g_usleep(WINDOW_US);
        bytes = bytes_of(cxt) - bytes;
        bench_sample(round, bytes / (bench_now() - start), "%s", series);
        bench_sample(round, mbps * 1e6, "%s-set", series);
    }
}

/* The pools follow the VM's clock, which runs only with a vCPU. */
static struct rig *boot_with_clock(void)
{
    static const uint8_t halt[] = {0xf4, 0xeb, 0xfd};

    return rig_boot_program(halt, sizeof(halt),
                            (struct setup){.config = *VERSION_1_1(),
                                           .args = "thread=multi",
                                           .properties = "max-vfs=1"});
}

static void bench_pool(const char *series, uint32_t maxbw, uint32_t minbw,
                       unsigned int greedy_contexts, bool greedy_vf)
{
    struct rig *pf = boot_with_clock(), *vf;
    uint64_t area = rig_alloc(pf, 2 * COPY_BYTES);
    struct cxt *cxt = prepare_greedy(pf, 1, area);

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, 4 * MIB);
    for (unsigned int i = 0; i < greedy_contexts; i++) {
        prepare_greedy(pf, 2 + i, area);
    }
    for (unsigned int i = 0; greedy_vf && i < 8; i++) {
        prepare_greedy(vf, 1 + i, area);
    }
    rig_pool(pf, 1, maxbw, minbw, CXTS(1, 1));
    pf->dut->busy = vf->dut->busy = true;
    ring_all(pf);
    ring_all(vf);
    sample_pool(cxt, minbw ?: maxbw, series);
    rig_free(vf);
    rig_free(pf);
}

static void bench_qos(void)
{
    bench_pool("ceiling", 500, 0, 0, false);
    bench_pool("reserve", SDXI_QOS_NO_LIMIT, 2000, GREEDY, false);
    bench_pool("reserve-vf", SDXI_QOS_NO_LIMIT, 4000, 0, true);
}

void add_op_group_benchmarks(void)
{
    g_test_add_func("/bench/crc", bench_crc);
    g_test_add_func("/bench/qos", bench_qos);
}
