/* SPDX-License-Identifier: MIT */
/*
 * The QoS scheduler, on a host whose clock moves with the bytes that it writes.
 * So the rates are exact, however slow the test runs.
 */
#include "core/hooks.h"
#include "host.h"

#define HOST_MBPS 100
#define GREEDY    100

static const struct dut_config version_1_1 = {.version = SDXI_VERSION_1_1};

/* A context that has more to copy than any test has time for. */
static struct cxt *start_greedy(struct rig *rig, uint16_t id)
{
    struct cxt *cxt;

    rig->dut->paused = false;
    cxt = rig_start(rig, id);
    cxt_push(cxt, desc_copy(ENDLESS + 4096 * MIB, ENDLESS, 4096 * MIB));
    return cxt;
}

/* Starts the contexts that compete with context 1. */
static void start_greedy_rivals(struct rig *rig)
{
    for (uint16_t id = 2; id < 2 + GREEDY; id++)
        start_greedy(rig, id);
}

static void ring_all(struct rig *rig)
{
    rig->dut->paused = true;
    for (guint i = 1; i < rig->cxts->len; i++)
        cxt_ring(rig->cxts->pdata[i]);
}

static uint64_t bytes_of(const struct cxt *cxt)
{
    struct sdxi_cxt_status status;

    g_assert_true(sdxi_fn_cxt_status(cxt->rig->dut->fn, cxt->id, &status));
    return status.counters.bytes;
}

/* Gives a function a turn if its host would. Returns the time that it took. */
static uint64_t take_turn(struct dut *dut)
{
    uint64_t before = dut->dirty_bytes;

    if (!dut->kicked && sdxi_fn_deadline(dut->fn) > dut->now)
        return 0;
    dut->kicked = false;
    if (sdxi_fn_run(dut->fn))
        dut->kicked = true;
    return (dut->dirty_bytes - before) * 1000 / HOST_MBPS + 1;
}

static void pass_time(GPtrArray *duts, uint64_t ns)
{
    for (guint i = 0; i < duts->len; i++)
        ((struct dut *)duts->pdata[i])->now += ns;
}

/*
 * Runs all functions on one thread for a second, and calls any producer between
 * the turns. Returns the context's MB/s.
 */
static double measure_with(struct cxt *cxt, void (*produce)(struct cxt *cxt))
{
    struct dut *own = cxt->rig->dut;
    GPtrArray *duts = own->world->duts;
    uint64_t start = own->now, before = bytes_of(cxt);

    while (own->now < start + 1000 * MSEC) {
        uint64_t began = own->now;

        if (produce)
            produce(cxt);
        for (guint i = 0; i < duts->len; i++)
            pass_time(duts, take_turn(duts->pdata[i]));
        /* Timers fire late, as real ones do. */
        if (own->now == began)
            pass_time(duts, 3 * MSEC);
    }
    return (double)(bytes_of(cxt) - before) * 1000 / (double)(own->now - start);
}

static double measure(struct cxt *cxt)
{
    return measure_with(cxt, NULL);
}

#define assert_rate(cxt, mbps) \
    g_assert_cmpfloat_with_epsilon(measure(cxt) / (mbps), 1, 0.03)

/* Runs a QoS descriptor while other work is under way. */
static void change(struct rig *pf, struct sdxi_desc desc)
{
    uint64_t block = cxt_submit(pf->admin, desc);

    while (rig_outcome(pf, block) == PENDING)
        g_assert_true(take_turn(pf->dut));
    assert_eq(rig_outcome(pf, block), SUCCEEDED);
}

static void test_reserve_against_contexts(struct rig *rig)
{
    struct cxt *favoured = start_greedy(rig, 1);

    start_greedy_rivals(rig);
    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 80, CXTS(1, 1));
    ring_all(rig);
    assert_rate(favoured, 80);

    /* The same holds where the device's limit is the bottleneck. */
    change(rig, desc_pool(rig, SDXI_QOS_UPDATE, 1, SDXI_QOS_NO_LIMIT, 20));
    change(rig, desc_limit(rig, 60));
    assert_rate(favoured, 20);
}

static void submit_when_idle(struct cxt *cxt)
{
    if (cxt_read_index(cxt) != cxt->next)
        return;
    cxt_push(cxt, desc_copy(ENDLESS + 4096 * MIB, ENDLESS, MIB));
    cxt_ring(cxt);
}

/* A context that awaits each copy gets its share too. */
static void test_reserve_of_a_waiter(struct rig *rig)
{
    struct cxt *favoured = rig_start(rig, 1);

    start_greedy_rivals(rig);
    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 50, CXTS(1, 1));
    ring_all(rig);
    g_assert_cmpfloat_with_epsilon(measure_with(favoured, submit_when_idle), 50,
                                   2);
}

/* A share that is spent on descriptors that move nothing starves nobody. */
static void test_reserve_of_a_spinner(struct rig *rig)
{
    struct cxt *greedy = start_greedy(rig, 2);
    struct cxt *spinner = cxt_new(rig, 1, 65536);

    cxt_start(spinner);
    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 50, CXTS(1, 1));
    dut_advance(rig->dut, 10 * MSEC);
    cxt_push(spinner, desc_copy(ENDLESS + PAGE, ENDLESS, 1));
    for (int i = 1; i < 65536; i++)
        cxt_push(spinner, NOP);
    ring_all(rig);
    for (int turn = 0; turn < 60; turn++)
        take_turn(rig->dut);
    g_assert_cmpuint(cxt_read_index(spinner), <, 65536);
    g_assert_cmpuint(bytes_of(greedy), >, 20 * SDXI_SLICE_BYTES);
}

/* Neither does one whose contexts are rung in turn, and each soon go idle. */
static void test_reserve_of_two_spinners(struct rig *rig)
{
    struct cxt *greedy = start_greedy(rig, 1);
    struct cxt *spinners[] = {rig_start(rig, 2), rig_start(rig, 3)};

    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 50, CXTS(2, 3));
    dut_advance(rig->dut, 10 * MSEC);
    ring_all(rig);
    for (int turn = 0; turn < 100; turn++) {
        for (int i = 0; i < 2; i++)
            if (cxt_read_index(spinners[i]) == spinners[i]->next)
                cxt_submit(spinners[i], NOP);
        take_turn(rig->dut);
    }
    g_assert_cmpuint(bytes_of(greedy), >, 30 * SDXI_SLICE_BYTES);
}

/* Contexts that move no data need no grant, and must not delay its holder. */
static void test_reserve_against_spinners(struct rig *rig)
{
    struct cxt *favoured = start_greedy(rig, 1), *spinners[GREEDY];
    GPtrArray *duts = rig->dut->world->duts;
    uint64_t served = 0;

    for (int i = 0; i < GREEDY; i++)
        spinners[i] = rig_start(rig, 2 + i);
    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 80, CXTS(1, 1));
    dut_advance(rig->dut, 10 * MSEC);
    rig->dut->paused = true;
    cxt_ring(favoured);
    pass_time(duts, take_turn(rig->dut));
    for (int i = 0; i < GREEDY; i++)
        cxt_submit(spinners[i], NOP);

    for (int turn = 0; turn < GREEDY; turn++)
        pass_time(duts, take_turn(rig->dut));
    for (int i = 0; i < GREEDY; i++)
        served += cxt_read_index(spinners[i]);
    g_assert_cmpuint(bytes_of(favoured), >, 80 * SDXI_SLICE_BYTES);
    g_assert_cmpuint(served, >=, 10);
}

/* Progress under a ceiling does not prolong a soft stop. */
static void test_stop_under_ceiling(struct rig *rig)
{
    struct cxt *cxt = start_greedy(rig, 1);

    rig_pool(rig, 1, 10, 0, CXTS(1, 1));
    ring_all(rig);
    assert_rate(cxt, 10);
    cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 1, 1));
    g_assert_cmpfloat_with_epsilon(measure(cxt), 4, 0.2);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_read_index(cxt), 0);
}

/* A reserve is a floor, and what a pool does not use goes to the others. */
static void test_spare_bandwidth(struct rig *rig)
{
    struct cxt *first = start_greedy(rig, 1), *second = start_greedy(rig, 2);

    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 10, CXTS(1, 1));
    rig_pool(rig, 2, SDXI_QOS_NO_LIMIT, 80, CXTS(3, 3));
    ring_all(rig);
    assert_rate(first, 50);
    change(rig, desc_pool(rig, SDXI_QOS_UPDATE, 1, 15, 10));
    assert_rate(first, 15);
    assert_rate(second, 85);
    change(rig, desc_join(rig, 1, CXTS(2, 2)));
    assert_rate(second, 7.5);
}

static void test_vf(struct rig *pf)
{
    struct rig *vf = rig_beside(pf, 2, 1, &version_1_1);
    struct cxt *own = start_greedy(pf, 1), *cxt = start_greedy(vf, 1);
    uint64_t at;

    assert_eq(rig_discover(vf, GUID(AMD_QOS)), 0);
    rig_pool(pf, 1, SDXI_QOS_NO_LIMIT, 70, WHOLE_PF);
    rig_pool(pf, 2, 40, 0, WHOLE_VF(0));
    at = rig_query(pf, SDXI_QOS_QUERY_ASSIGNMENT, 0, WHOLE_VF(0));
    assert_eq(rig_load(pf, at + 4, 2), 2);
    assert_hex(rig_load(pf, at + 12, 4), SDXI_QOS_TARGET_VF);
    ring_all(pf);
    ring_all(vf);
    assert_rate(own, 70);
    change(pf, desc_pool(pf, SDXI_QOS_UPDATE, 2, 10, 0));
    assert_rate(cxt, 10);

    /* Neither a saved state nor a reset of its own lets the VF out. */
    host_reload(pf->dut);
    host_reload(vf->dut);
    pf->dut->kicked = vf->dut->kicked = true;
    assert_rate(cxt, 10);
    dut_reset(vf->dut);
    vf->admin = NULL;
    cxt = start_greedy(vf, 1);
    vf->dut->paused = true;
    cxt_ring(cxt);
    assert_rate(cxt, 10);

    /* The PF's function error takes the timer with it, but not the pools. */
    sdxi_fn_write(pf->dut->fn, SDXI_MMIO_CTL0, SDXI_GSRV_RESET, 8);
    rig_expect_reports(pf, "*is a function error*");
    pf->dut->kicked = true;
    assert_rate(cxt, 10);
    dut_reset(pf->dut);
    assert_rate(cxt, HOST_MBPS);
    rig_free(vf);
}

/* A VF that comes later is under the rules too, and one that goes frees all. */
static void test_vf_comes_and_goes(struct rig *pf)
{
    struct cxt *own = start_greedy(pf, 1), *cxt;
    struct rig *vf;

    rig_qos(pf, desc_limit(pf, 20));
    vf = rig_beside(pf, 2, 1, &version_1_1);
    cxt = start_greedy(vf, 1);
    ring_all(pf);
    ring_all(vf);
    assert_rate(cxt, 10);
    rig_free(vf);
    assert_rate(own, 20);
}

static void test_no_hooks_without_rules(struct rig *rig)
{
    struct sdxi_fn *fn = rig->dut->fn;

    rig_activate(rig);
    rig_pool(rig, 1, SDXI_QOS_NO_LIMIT, 0, WHOLE_PF);
    g_assert_false(SDXI_HOOKED(fn, may_execute) || SDXI_HOOKED(fn, turn_ended));
    rig_qos(rig, desc_pool(rig, SDXI_QOS_UPDATE, 1, 5, 0));
    g_assert_true(SDXI_HOOKED(fn, may_execute));
    rig_qos(rig, desc_pool(rig, SDXI_QOS_DESTROY, 1, 0, 0));
    g_assert_false(SDXI_HOOKED(fn, may_execute) || SDXI_HOOKED(fn, turn_ended));
}

void add_scheduler_tests(void)
{
    rig_add("/scheduler/reserve-against-contexts",
            test_reserve_against_contexts, &version_1_1);
    rig_add("/scheduler/reserve-against-spinners",
            test_reserve_against_spinners, &version_1_1);
    rig_add("/scheduler/reserve-of-a-waiter", test_reserve_of_a_waiter,
            &version_1_1);
    rig_add("/scheduler/reserve-of-a-spinner", test_reserve_of_a_spinner,
            &version_1_1);
    rig_add("/scheduler/reserve-of-two-spinners", test_reserve_of_two_spinners,
            &version_1_1);
    rig_add("/scheduler/stop-under-ceiling", test_stop_under_ceiling,
            &version_1_1);
    rig_add("/scheduler/spare-bandwidth", test_spare_bandwidth, &version_1_1);
    rig_add("/scheduler/vf", test_vf, &version_1_1);
    rig_add("/scheduler/vf-comes-and-goes", test_vf_comes_and_goes,
            &version_1_1);
    rig_add("/scheduler/no-hooks-without-rules", test_no_hooks_without_rules,
            &version_1_1);
}
