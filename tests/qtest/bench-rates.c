/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rates, each beside its baseline. */
#include "bench.h"

#include "sdxi/engine.h"

#define SMALL_COPIES (128 * KIB)
#define THERE        1

static double memcpy_rate(struct lane *lane)
{
    double start;

    memset(lane->to, 0, lane->len);
    start = bench_now();
    memcpy(lane->to, lane->from, lane->len);
    return lane->len / (bench_now() - start);
}

/* Copies the lane's pages in the order in which the function gets them. */
static double scattered_memcpy_rate(struct lane *lane)
{
    /* The compiler must not put a loop of its own in the library's place. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    double start;

    memset(lane->to, 0, lane->len);
    start = bench_now();
    for (uint64_t i = 0; i < lane->len / PAGE; i++) {
        uint64_t at = lane_offset(lane, i, PAGE);

        copy(lane->to + at, lane->from + at, PAGE);
    }
    return lane->len / (bench_now() - start);
}

static void bench_copy(void)
{
    struct rig *rig = bench_boot((struct setup){0});
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);

    for (uint64_t piece = KIB; piece <= BENCH_BYTES; piece *= 4) {
        FOR_EACH_ROUND(round) {
            bench_sample(round, lane_rate(&lane, piece), "copy/%" PRIu64,
                         piece);
            bench_sample(round, memcpy_rate(&lane), "memcpy/%" PRIu64, piece);
        }
    }
    lane.scattered = true;
    FOR_EACH_ROUND(round) {
        bench_sample(round, lane_rate(&lane, PAGE), "scattered");
        bench_sample(round, scattered_memcpy_rate(&lane), "memcpy-scattered");
    }
    rig_free(rig);
}

static double fill_rate(struct lane *lane, uint64_t page)
{
    double start;

    lane->block = cxt_queue(
        lane->cxt, desc_repcopy(lane->dst, page, PAGE, lane->len / PAGE));
    start = bench_now();
    lane_ring(lane);
    lane_await(lane);
    return lane->len / (bench_now() - start);
}

/*
 * Each side clears its destination first, so that neither finds it in the cache
 * of the other's core.
 */
static void bench_fill(void)
{
    struct rig *rig = bench_boot((struct setup){0});
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);
    uint64_t zeroes = rig_alloc(rig, PAGE);

    memset(lane.from, 0x5a, lane.len);
    FOR_EACH_ROUND(round) {
        double start;

        memset(lane.to, 0, lane.len);
        barrier();
        start = bench_now();
        memset(lane.to, 0xa5, lane.len);
        bench_sample(round, lane.len / (bench_now() - start), "memset");

        fill_rate(&lane, zeroes);
        bench_sample(round, fill_rate(&lane, lane.src), "fill");
        lane_check(&lane);
    }
    rig_free(rig);
}

static void bench_rkey(void)
{
    struct rig *rig = bench_boot((struct setup){.sibling = true});
    struct rig *target = rig_sibling(rig);
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);

    rig_grant(target, 0, rig, SDXI_KEY_VL);
    cxt_set_remote_key(lane.cxt, THERE, rig_sfunc(target), 0);
    FOR_EACH_ROUND(round) {
        lane.dst_key = THERE;
        bench_sample(round, lane_rate(&lane, MIB), "rkey");
        lane.dst_key = 0;
        bench_sample(round, lane_rate(&lane, MIB), "local");
    }
    rig_free(target);
    rig_free(rig);
}

struct stream {
    struct lane *lane;
    int fds[2];
};

static void *write_stream(void *opaque)
{
    struct stream *stream = opaque;

    for (uint64_t at = 0; at < stream->lane->len; at += MIB) {
        assert_eq(write(stream->fds[0], stream->lane->from + at, MIB), MIB);
    }
    return NULL;
}

static double socket_rate(struct lane *lane)
{
    struct stream stream = {lane};
    double start, seconds;
    GThread *writer;

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, stream.fds));
    memset(lane->to, 0, lane->len);
    start = bench_now();
    writer = g_thread_new("writer", write_stream, &stream);
    assert_eq(recv(stream.fds[1], lane->to, lane->len, MSG_WAITALL), lane->len);
    seconds = bench_now() - start;
    g_thread_join(writer);
    close(stream.fds[0]);
    close(stream.fds[1]);
    lane_check(lane);
    return lane->len / seconds;
}

static struct rig *boot_linked(int fd, const char *properties)
{
    g_autofree char *args = g_strdup_printf("-chardev socket,id=l,fd=%d", fd);

    return bench_boot((struct setup){.args = args, .properties = properties});
}

static void bench_link(void)
{
    struct rig *rig, *peer;
    struct lane lane;
    int fds[2];

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    rig = boot_linked(fds[0], "link=l");
    peer = boot_linked(fds[1], "link=l,sfunc=0x1001");
    rig_grant(peer, 0, rig, SDXI_KEY_VL);
    lane = lane_new(rig, 1, 0, BENCH_BYTES);
    lane.to = peer->dut->m->ram + lane.dst;
    lane.dst_key = THERE;
    lane.naps = true;
    cxt_set_remote_key(lane.cxt, THERE, rig_sfunc(peer), 0);
    FOR_EACH_ROUND(round) {
        bench_sample(round, lane_rate(&lane, MIB), "link");
        bench_sample(round, socket_rate(&lane), "socket");
    }
    rig_free(peer);
    rig_free(rig);
    close(fds[0]);
    close(fds[1]);
}

static enum sdxi_status map_flat(void *ram, struct sdxi_access *access,
                                 struct sdxi_mapping *mapping)
{
    mapping->ptr = ram + access->addr;
    mapping->len = access->len;
    return SDXI_DONE;
}

/* The copies that are measured neither interrupt nor wait. */
static enum sdxi_status no_interrupt(void *ram, unsigned int vector)
{
    g_assert_not_reached();
}

static uint64_t no_clock(void *ram)
{
    g_assert_not_reached();
}

/* An engine in this process runs the lane's context, on the same tables. */
static double engine_rate(struct lane *lane, uint64_t piece)
{
    struct rig *rig = lane->cxt->rig;
    struct sdxi_fn *fn = sdxi_fn_new(
        &(struct sdxi_config){.contexts = 128,
                              .vectors = 1,
                              .max_ds_ring_sz = SDXI_MAX_RING_SZ_LIMIT},
        &(struct sdxi_host_ops){
            .map = map_flat, .interrupt = no_interrupt, .now = no_clock},
        rig->dut->m->ram, NULL, 0);
    double start, seconds;

    sdxi_fn_write(fn, SDXI_MMIO_CXT_L2, rig->l2, 8);
    sdxi_fn_write(fn, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 8);
    lane_queue(lane, piece);
    start = bench_now();
    sdxi_fn_doorbell(fn, lane->cxt->id);
    while (sdxi_fn_run(fn)) {
        continue;
    }
    seconds = bench_now() - start;
    sdxi_fn_free(fn);
    lane_check(lane);
    return lane->len / seconds;
}

static void bench_small(void)
{
    struct rig *rig = bench_boot((struct setup){0});
    struct lane device = lane_new(rig, 1, 0, 64 * SMALL_COPIES);
    struct lane alone = lane_new(rig, 2, 0, 64 * SMALL_COPIES);

    FOR_EACH_ROUND(round) {
        bench_sample(round, lane_rate(&device, 64) / 64, "small");
        bench_sample(round, engine_rate(&alone, 64) / 64, "engine");
    }
    rig_free(rig);
}

static void bench_threads(void)
{
    struct rig *rig = bench_boot((struct setup){.sibling = true});
    struct rig *sibling = rig_sibling(rig);
    struct lane lanes[] = {lane_new(rig, 1, 0, BENCH_BYTES),
                           lane_new(sibling, 1, 1, BENCH_BYTES)};

    lanes[0].naps = lanes[1].naps = true;
    FOR_EACH_ROUND(round) {
        double start;

        lane_queue(&lanes[0], MIB);
        lane_queue(&lanes[1], MIB);
        start = bench_now();
        lane_ring(&lanes[0]);
        lane_ring(&lanes[1]);
        lane_await(&lanes[0]);
        lane_await(&lanes[1]);
        bench_sample(round, 2 * BENCH_BYTES / (bench_now() - start), "two");
        lane_check(&lanes[0]);
        lane_check(&lanes[1]);
        bench_sample(round, lane_rate(&lanes[0], MIB), "one");
    }
    rig_free(sibling);
    rig_free(rig);
}

static void bench_workers(void)
{
    struct rig *rig = bench_boot((struct setup){.properties = "workers=2"});
    struct lane lane = lane_new(rig, 1, 0, BENCH_BYTES);

    lane.naps = true;
    for (uint64_t piece = MIB; piece <= BENCH_BYTES; piece *= 64) {
        FOR_EACH_ROUND(round) {
            bench_sample(round, lane_rate(&lane, piece), "workers/%" PRIu64,
                         piece);
            bench_sample(round, memcpy_rate(&lane), "one-memcpy/%" PRIu64,
                         piece);
        }
    }
    rig_free(rig);
}

void add_rate_benchmarks(void)
{
    g_test_add_func("/bench/workers", bench_workers);
    g_test_add_func("/bench/copy", bench_copy);
    g_test_add_func("/bench/fill", bench_fill);
    g_test_add_func("/bench/rkey", bench_rkey);
    g_test_add_func("/bench/link", bench_link);
    g_test_add_func("/bench/small", bench_small);
    g_test_add_func("/bench/threads", bench_threads);
}
