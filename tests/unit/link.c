/* SPDX-License-Identifier: MIT */
/* What only a link has: pipelining, and peers that are slow, dead or wrong. */
#include "remote.h"
#include "remote/link/wire.h"

#define PEER_TIMEOUT_NS (5000 * MSEC)
#define POSTED_JOBS     256

static struct world *world_of(struct pair *p)
{
    return p->rig->dut->world;
}

static struct sdxi_desc store_there(uint64_t addr, uint64_t value)
{
    return with_keys(desc_store(addr, value), THERE, 0);
}

static void test_bundles(struct pair *p)
{
    enum {
        COUNT = 200
    };
    uint64_t there = rig_alloc(p->target, PAGE);
    uint64_t block = rig_block(p->rig, COUNT);

    for (uint64_t i = 0; i < COUNT; i++)
        cxt_push(p->cxt, with_block(store_there(there + 8 * i, i), block));
    world_of(p)->deaf[0] = true;
    world_of(p)->writes[0] = 0;
    cxt_ring(p->cxt);

    /* All are there, though the requester has yet to hear of the first. */
    assert_eq(rig_load(p->target, there + 8ULL * (COUNT - 1), 8), COUNT - 1);
    assert_eq(rig_load(p->rig, block, 8), COUNT);
    if (!host_is_erratic)
        assert_eq(world_of(p)->writes[0], 1);
    world_of(p)->deaf[0] = false;
    dut_settle(p->rig->dut);
    assert_eq(rig_load(p->rig, block, 8), 0);
}

static void test_fences(struct pair *p)
{
    static const uint32_t flags[] = {SDXI_DSC_FE, SDXI_DSC_SE};

    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        uint64_t there = rig_alloc(p->target, 8), here = rig_alloc(p->rig, 8);
        uint64_t first = cxt_queue(p->cxt, store_there(there, 1));

        world_of(p)->deaf[1] = true;
        cxt_submit(p->cxt, with_flags(desc_store(here, 2), flags[i]));
        assert_eq(rig_outcome(p->rig, first), PENDING);
        assert_eq(rig_load(p->rig, here, 8), 0);
        world_of(p)->deaf[1] = false;
        dut_settle(p->rig->dut);
        assert_eq(rig_load(p->target, there, 8), 1);
        assert_eq(rig_load(p->rig, here, 8), 2);
    }
}

static void test_failure_in_the_pipeline(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, 32);
    uint64_t good = cxt_queue(p->cxt, store_there(there, 1));
    uint64_t bad = cxt_queue(p->cxt, store_there(DUT_HOLE, 2));
    uint64_t later = cxt_queue(p->cxt, store_there(there + 8, 3));
    uint64_t fenced = cxt_queue(p->cxt, with_flags(NOP, SDXI_DSC_FE));

    world_of(p)->deaf[1] = true;
    cxt_ring(p->cxt);
    world_of(p)->deaf[1] = false;
    dut_settle(p->rig->dut);

    assert_eq(rig_outcome(p->rig, good), SUCCEEDED);
    assert_eq(rig_outcome(p->rig, bad), FAILED);
    assert_eq(rig_outcome(p->rig, later), FAILED);
    assert_eq(rig_outcome(p->rig, fenced), PENDING);
    assert_eq(rig_load(p->target, there + 8, 8), 0);
    rig_expect_reports(p->target, "link: request from the peer: cannot write*");
    cxt_expect_error(p->cxt, FAULT(DSC_BUF, ACCESS, .index = 1),
                     "context 1, descriptor 1 (WRT_IMM): *the target refuses");
    cxt_recover(p->cxt);
    assert_eq(rig_outcome(p->rig, fenced), SUCCEEDED);
}

static void test_nothing_follows_a_failure(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, PAGE), src = rig_random(p->rig, PAGE);
    uint64_t later;

    host_trap(p->rig->dut, src, PAGE, SDXI_WAIT);
    world_of(p)->deaf[1] = true;
    cxt_queue(p->cxt, store_there(DUT_HOLE, 1));
    later = cxt_submit(p->cxt, desc_put(there, src, PAGE));
    world_of(p)->deaf[1] = false;
    dut_settle(p->rig->dut);
    host_release(p->rig->dut);

    assert_eq(rig_outcome(p->rig, later), FAILED);
    g_assert_true(rig_is_zero(p->target, there, PAGE));
    rig_expect_reports(p->target, "link: request from the peer: cannot write*");
    cxt_expect_error(p->cxt, FAULT(DSC_BUF, ACCESS), "*the target refuses");
}

/* Neither end's missing pages keep a channel from other contexts for good. */
static void test_missing_pages(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, 2 * PAGE);
    uint64_t here = rig_alloc(p->rig, 2 * PAGE), blocks[SDXI_WIRE_CHANNELS];

    rig_write(p->rig, SDXI_MMIO_ERR_CFG, 0);
    host_trap(p->rig->dut, here + PAGE, PAGE, SDXI_WAIT);
    for (int i = 0; i < SDXI_WIRE_CHANNELS; i++)
        blocks[i] =
            cxt_submit(pair_start(p, 2 + i), desc_get(here, there, 2 * PAGE));
    assert_eq(cxt_run(p->cxt, store_there(there, 1)), SUCCEEDED);
    host_release(p->rig->dut);
    for (int i = 0; i < SDXI_WIRE_CHANNELS; i++)
        assert_eq(rig_outcome(p->rig, blocks[i]), SUCCEEDED);

    host_trap(p->target->dut, there + PAGE, PAGE, SDXI_WAIT);
    for (int i = 0; i < SDXI_WIRE_CHANNELS; i++)
        cxt_submit(pair_start(p, 20 + i), store_there(there + PAGE, 1));
    dut_advance(p->rig->dut, PEER_TIMEOUT_NS);
    g_free(dut_take_reports(p->rig->dut));
    g_free(dut_take_reports(p->target->dut));
    assert_eq(cxt_run(p->cxt, store_there(there, 2)), SUCCEEDED);
}

/* A context's own progress is not the peer's. */
static void test_timeout_is_not_renewed(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, 8), block;

    world_of(p)->deaf[1] = true;
    block = cxt_submit(p->cxt, store_there(there, 1));
    dut_advance(p->rig->dut, PEER_TIMEOUT_NS - 1);
    cxt_submit(p->cxt, store_there(there, 2));
    dut_advance(p->rig->dut, 1);
    assert_eq(rig_outcome(p->rig, block), FAILED);
    cxt_expect_error(p->cxt, FAULT(DSC_BUF, ACCESS), "*does not answer");
}

/* More contexts than channels, so that some wait for one. */
static void test_silent_peer(struct pair *p)
{
    enum {
        CONTEXTS = SDXI_WIRE_CHANNELS + 2
    };
    uint64_t there = rig_alloc(p->target, 8), blocks[CONTEXTS];

    rig_write(p->rig, SDXI_MMIO_ERR_CFG, 0);
    world_of(p)->deaf[1] = true;
    for (int i = 0; i < CONTEXTS; i++)
        blocks[i] = cxt_submit(pair_start(p, 2 + i), store_there(there, 1));
    assert_eq(cxt_run(p->cxt, NOP), SUCCEEDED);

    dut_advance(p->rig->dut, PEER_TIMEOUT_NS - 1);
    for (int i = 0; i < CONTEXTS; i++)
        assert_eq(rig_outcome(p->rig, blocks[i]), PENDING);
    dut_advance(p->rig->dut, 1);
    for (int i = 0; i < CONTEXTS; i++)
        assert_eq(rig_outcome(p->rig, blocks[i]), FAILED);
    g_free(dut_take_reports(p->rig->dut));

    world_of(p)->deaf[1] = false;
    assert_eq(cxt_run(p->cxt, store_there(there, 2)), SUCCEEDED);
}

/* QoS takes a context out of the queue for a channel whenever it wakes. */
static void test_silent_peer_under_qos(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, 8), here = rig_alloc(p->rig, 8);
    uint64_t last = 0;

    rig_write(p->rig, SDXI_MMIO_ERR_CFG, 0);
    rig_qos(p->rig, desc_limit(p->rig, 1000));
    dut_advance(p->rig->dut, 10 * MSEC);
    world_of(p)->deaf[1] = true;
    for (int i = 0; i <= SDXI_WIRE_CHANNELS; i++)
        last = cxt_submit(pair_start(p, 2 + i), desc_put(there, here, 8));
    dut_advance(p->rig->dut, PEER_TIMEOUT_NS);
    assert_eq(rig_outcome(p->rig, last), FAILED);
    g_free(dut_take_reports(p->rig->dut));
}

/*
 * Begins more long copies than there are channels, and then takes all of their
 * bandwidth away. Returns the completion block of the last.
 */
static uint64_t hold_every_channel(struct pair *p, uint64_t there,
                                   uint64_t here)
{
    struct cxt *held[2 * SDXI_WIRE_CHANNELS];
    uint64_t last = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        held[i] = pair_start(p, 2 + i);
    rig_pool(p->rig, 1, SDXI_QOS_NO_LIMIT, 0, CXTS(2, 1 + G_N_ELEMENTS(held)));
    world_of(p)->deaf[1] = true;
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        last = cxt_submit(held[i], desc_put(there, here, MIB));
    rig_qos(p->rig, desc_pool(p->rig, SDXI_QOS_UPDATE, 1, 0, 0));
    world_of(p)->deaf[1] = false;
    return last;
}

/* Contexts that a ceiling holds in mid-copy must not keep the channels. */
static void test_holders_under_a_ceiling(struct pair *p)
{
    uint64_t here = rig_random(p->rig, MIB), there = rig_alloc(p->target, MIB);
    uint64_t last = hold_every_channel(p, there, here);
    uint64_t block =
        cxt_submit(p->cxt, desc_put(rig_alloc(p->target, 8), here, 8));

    for (int i = 0; i < 3; i++)
        dut_advance(p->rig->dut, 100 * MSEC);
    assert_eq(rig_outcome(p->rig, block), SUCCEEDED);
    assert_eq(rig_outcome(p->rig, last), PENDING);

    rig_qos(p->rig, desc_pool(p->rig, SDXI_QOS_DESTROY, 1, 0, 0));
    assert_eq(rig_outcome(p->rig, last), SUCCEEDED);
    g_assert_true(same_across(p->rig, here, p->target, there, MIB));
}

/* The time that a ceiling takes is not held against the peer. */
static void test_long_wait_for_bandwidth(struct pair *p)
{
    uint64_t here = rig_random(p->rig, MIB), there = rig_alloc(p->target, MIB);
    uint64_t last = hold_every_channel(p, there, here);

    dut_advance(p->rig->dut, MSEC);
    dut_advance(p->rig->dut, 2 * PEER_TIMEOUT_NS);
    world_of(p)->deaf[1] = true;
    rig_qos(p->rig, desc_pool(p->rig, SDXI_QOS_DESTROY, 1, 0, 0));
    world_of(p)->deaf[1] = false;
    dut_advance(p->rig->dut, MSEC);
    assert_eq(rig_outcome(p->rig, last), SUCCEEDED);
    g_assert_true(same_across(p->rig, here, p->target, there, MIB));
}

/* Under a low ceiling channels change hands in mid-copy, in both directions. */
static void test_crowd_under_a_ceiling(struct pair *p)
{
    struct {
        uint64_t here, there, block;
    } copies[3 * SDXI_WIRE_CHANNELS];
    uint64_t len = 200 * KIB + 1;

    rig_qos(p->rig, desc_limit(p->rig, 1));
    dut_advance(p->rig->dut, 10 * MSEC);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        uint64_t here = copies[i].here = rig_random(p->rig, len);
        uint64_t there = copies[i].there = rig_random(p->target, len);

        copies[i].block = cxt_submit(pair_start(p, 2 + i),
                                     i % 2 ? desc_put(there, here, len)
                                           : desc_get(here, there, len));
    }
    for (int ms = 0; ms < 6000; ms += 5)
        dut_advance(p->rig->dut, 5 * MSEC);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        assert_eq(rig_outcome(p->rig, copies[i].block), SUCCEEDED);
        g_assert_true(same_across(p->rig, copies[i].here, p->target,
                                  copies[i].there, len));
    }
}

static void test_reconnect(struct pair *p)
{
    uint64_t here = rig_random(p->rig, MIB), there = rig_alloc(p->target, MIB);
    uint64_t block;

    world_of(p)->deaf[0] = true;
    block = cxt_submit(p->cxt, desc_put(there, here, MIB));
    sdxi_link_close(world_of(p)->links[1]);
    dut_advance(p->rig->dut, 0);
    assert_eq(rig_outcome(p->rig, block), FAILED);
    cxt_expect_error(p->cxt, FAULT(DSC_BUF, ACCESS, .buffer = 1),
                     "*akey1 leads over the link: the link went down");
    cxt_recover(p->cxt);
    cxt_expect_failure(p->cxt, desc_get(here, there, 8), FAULT(DSC_BUF, ACCESS),
                       "*akey0 leads over the link: the link is down");

    world_of(p)->deaf[0] = false;
    host_connect(world_of(p));
    assert_eq(cxt_run(p->cxt, desc_put(there, here, MIB)), SUCCEEDED);
    g_assert_true(same_across(p->rig, here, p->target, there, MIB));
}

/* The link serves every member, and outlives its own function's resets. */
static void test_other_members(struct pair *p)
{
    struct rig *near = rig_beside(p->rig, NEAR_SFUNC, 0, NULL);
    struct rig *far = rig_beside(p->rig, FAR_SFUNC + 1, 0, NULL);
    struct cxt *cxt = rig_start(far, 1);
    uint64_t src = rig_random(far, MIB), dst = rig_alloc(near, MIB), block;

    rig_grant(near, RKEY, far, SDXI_KEY_VL);
    cxt_set_remote_key(cxt, THERE, NEAR_SFUNC, RKEY);
    host_trap(near->dut, dst + MIB / 2, PAGE, SDXI_WAIT);
    block = cxt_submit(cxt, desc_put(dst, src, MIB));
    dut_reset(p->rig->dut);
    dut_reset(p->target->dut);
    host_release(near->dut);
    assert_eq(rig_outcome(far, block), SUCCEEDED);
    g_assert_true(same_across(far, src, near, dst, MIB));

    /* The link goes down when the function that has it is unplugged. */
    host_trap(near->dut, dst, PAGE, SDXI_WAIT);
    block = cxt_submit(cxt, desc_put(dst, src, 8));
    g_clear_pointer(&p->target, rig_free);
    dut_advance(far->dut, 0);
    assert_eq(rig_outcome(far, block), FAILED);
    cxt_expect_error(cxt, FAULT(DSC_BUF, ACCESS, .index = 1, .buffer = 1),
                     "*the link went down");
    rig_free(far);
    rig_free(near);
}

/* Fills every channel with posted jobs, whose completions wait for a page. */
static void fill_channels(struct rig *rig, uint16_t first_cxt, uint64_t block)
{
    for (int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        struct cxt *cxt = rig_start(rig, first_cxt + i);

        cxt_set_remote_key(cxt, THERE, FAR_SFUNC, RKEY);
        for (int n = 0; n < POSTED_JOBS; n++)
            cxt_push(cxt, with_block(store_there(ENDLESS, 1), block));
        cxt_ring(cxt);
    }
}

/* The jobs of a link that is gone leave less room for those of the next. */
static void test_link_is_replaced(struct pair *p)
{
    struct rig *rig = rig_beside(p->rig, NEAR_SFUNC, 0, NULL);
    struct world *world = world_of(p);
    uint64_t block = rig_alloc(rig, PAGE);

    rig_grant(p->target, RKEY, rig, SDXI_KEY_VL);
    rig_activate(rig);
    host_trap(rig->dut, block, PAGE, SDXI_WAIT);
    world->deaf[0] = true;
    fill_channels(rig, 1, block);
    world->deaf[0] = false;
    dut_settle(rig->dut);

    sdxi_fn_leave(p->rig->dut->fn);
    sdxi_fn_join(p->rig->dut->fn, &world->fn_groups[0]);
    world->links[0] = sdxi_link_new(rig->dut->fn);
    host_connect(world);
    world->deaf[0] = true;
    fill_channels(rig, 1 + SDXI_WIRE_CHANNELS, block);
    world->deaf[0] = false;
    host_release(rig->dut);
    assert_hex(rig_load(rig, block, 8),
               -2ULL * SDXI_WIRE_CHANNELS * POSTED_JOBS);
    rig_free(rig);
}

static void watch_turns(struct dut *dut, const struct sdxi_access *access)
{
    uint64_t *word_and_bytes = dut->watch_data;

    if (access && access->addr == word_and_bytes[0])
        word_and_bytes[1] = dut->dirty_bytes;
}

static void test_channels_go_round(struct pair *p)
{
    uint64_t word_and_bytes[] = {rig_alloc(p->target, 8), UINT64_MAX};
    struct cxt *cxts[SDXI_WIRE_CHANNELS + 1];

    for (int i = 0; i <= SDXI_WIRE_CHANNELS; i++)
        cxts[i] = pair_start(p, 2 + i);
    world_of(p)->deaf[1] = true;
    for (int i = 0; i < SDXI_WIRE_CHANNELS; i++)
        cxt_submit(cxts[i], desc_put(ENDLESS, ENDLESS, 8 * MIB));
    cxt_submit(cxts[SDXI_WIRE_CHANNELS], store_there(word_and_bytes[0], 1));

    p->target->dut->watch = watch_turns;
    p->target->dut->watch_data = word_and_bytes;
    world_of(p)->deaf[1] = false;
    dut_settle(p->rig->dut);
    g_assert_cmpuint(word_and_bytes[1], <, 6 * MIB);
}

/* Feeds bytes to the target's end, as the peer of sfunc 1 might. */
static void feed(struct pair *p, const void *bytes, size_t len)
{
    struct sdxi_link *link = world_of(p)->links[1];
    void *room;

    g_assert_cmpuint(sdxi_link_input(link, &room), >=, len);
    memcpy(room, bytes, len);
    sdxi_link_received(link, len);
}

static void expect_hang_up(struct pair *p, const char *why)
{
    g_autofree char *line =
        g_strdup_printf("link: hanging up on the peer: *%s*", why);

    dut_settle(p->target->dut);
    g_assert_false(sdxi_link_is_open(world_of(p)->links[1]));
    rig_expect_reports(p->target, line);
    assert_eq(p->target->dut->last_report.kind, SDXI_REPORT_LINK);
    host_connect(world_of(p));
    assert_eq(cxt_run(p->cxt, with_keys(INTR, THERE, 0)), SUCCEEDED);
}

static void test_bad_greetings(struct pair *p)
{
    static const char *const cases[][2] = {
        {"GET / HTTP/1.1\r\n", "it is not an SDXI link"},
        {"SDXILINK\2\0\0\0\0\0\0\0", "it speaks version 2, not 1"},
        {"SDXILINK\1\0\0\0\1\0\0\0", "both sides are node 1"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sdxi_link_open(world_of(p)->links[1]);
        feed(p, cases[i][0], sizeof(struct sdxi_wire_hello));
        expect_hang_up(p, cases[i][1]);
    }
}

static void test_bad_frames(struct pair *p)
{
    static const char *const cases[][2] = {
        {"\0\0\0\0\0\0\0\0", "no frame of type 0"},
        {"\1\10\0\0\0\0\0\0", "no channel 8"},
        {"\1\0\0\0\1\0\10\0", "more than it may"},
        {"\2\0\0\0\1\0\0\0", "more than it may"},
        {"\3\0\0\0\1\0\0\0", "what was not asked"},
        {"\4\0\0\0\0\0\0\0", "what was not asked"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        feed(p, cases[i][0], sizeof(struct sdxi_wire_frame));
        expect_hang_up(p, cases[i][1]);
    }
}

/* docs/link.md has this example: it pins the format. */
static const uint8_t example[] = {
    0x01, 0x00, 0x00, 0x00, 0x2a, 0x00, 0x00, 0x00, /* REQUESTS, 42 bytes */
    0x01, 0x01, 0x00, 0x00, 0x01, 0x00, 0x01, 0x10, /* WRITE, 1 to 0x1001 */
    0x07, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, /* RKey 7, 2 bytes */
    0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, /* at 0x2000000 */
    0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 'h',  'i',
};

static void test_format(struct pair *p)
{
    const void *bytes;
    size_t len;

    world_of(p)->deaf[0] = true;
    feed(p, example, sizeof(example));
    dut_settle(p->target->dut);
    assert_hex(rig_load(p->target, 0x2000000, 4), 'h' | 'i' << 8);
    len = sdxi_link_output(world_of(p)->links[1], &bytes);
    g_assert_cmpmem(bytes, len, "\3\0\0\0\x2a\0\0\0", 8);
}

static void test_bad_requests(struct pair *p)
{
    static const struct {
        size_t offset;
        uint8_t value;
        const char *why;
    } cases[] = {
        {8, 5, "an unknown operation"},
        {8, SDXI_WIRE_ATOMIC, "an impossible atomic"},
        {13, 0x10, "a req_sfunc outside its own node"},
        {18, 1, "an impossible RKey"},
        {20, 0, "an impossible length"},
        {22, 1, "an impossible length"},
        {36, 2, "an impossible length"},
    };

    /* A peer that could pose as the target itself would get in. */
    rig_grant(p->target, RKEY + 1, p->target, SDXI_KEY_VL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint8_t bytes[sizeof(example)];

        memcpy(bytes, example, sizeof(bytes));
        bytes[16] = RKEY + (cases[i].offset == 13);
        bytes[cases[i].offset] = cases[i].value;
        feed(p, bytes, sizeof(bytes));
        expect_hang_up(p, cases[i].why);
        assert_hex(rig_load(p->target, 0x2000000, 4), 0);
    }
}

void add_link_tests(void)
{
    pair_add("/link/bundles", test_bundles, FAR_SFUNC, NULL);
    pair_add("/link/fences", test_fences, FAR_SFUNC, NULL);
    pair_add("/link/fences-reordered", test_fences, FAR_SFUNC,
             &(struct dut_config){.reorder = true});
    pair_add("/link/failure-in-the-pipeline", test_failure_in_the_pipeline,
             FAR_SFUNC, NULL);
    pair_add("/link/nothing-follows-a-failure", test_nothing_follows_a_failure,
             FAR_SFUNC, NULL);
    pair_add("/link/missing-pages", test_missing_pages, FAR_SFUNC, NULL);
    pair_add("/link/timeout-is-not-renewed", test_timeout_is_not_renewed,
             FAR_SFUNC, NULL);
    pair_add("/link/silent-peer", test_silent_peer, FAR_SFUNC, NULL);
    pair_add("/link/silent-peer-under-qos", test_silent_peer_under_qos,
             FAR_SFUNC, VERSION_1_1());
    pair_add("/link/holders-under-a-ceiling", test_holders_under_a_ceiling,
             FAR_SFUNC, VERSION_1_1());
    pair_add("/link/long-wait-for-bandwidth", test_long_wait_for_bandwidth,
             FAR_SFUNC, VERSION_1_1());
    pair_add("/link/crowd-under-a-ceiling", test_crowd_under_a_ceiling,
             FAR_SFUNC, VERSION_1_1());
    pair_add("/link/reconnect", test_reconnect, FAR_SFUNC, NULL);
    pair_add("/link/other-members", test_other_members, FAR_SFUNC, NULL);
    pair_add("/link/is-replaced", test_link_is_replaced, FAR_SFUNC, NULL);
    pair_add("/link/channels-go-round", test_channels_go_round, FAR_SFUNC,
             NULL);
    pair_add("/link/bad-greetings", test_bad_greetings, FAR_SFUNC, NULL);
    pair_add("/link/bad-frames", test_bad_frames, FAR_SFUNC, NULL);
    pair_add("/link/bad-requests", test_bad_requests, FAR_SFUNC, NULL);
    pair_add("/link/format", test_format, FAR_SFUNC, NULL);
}
