/* SPDX-License-Identifier: MIT */
/*
 * Strict mode under any timing. Several producers share a ring, and a random
 * schedule interleaves their steps with the function's turns, stops and
 * snapshots. A correct program must raise nothing, and a planted mistake must
 * raise its finding on every schedule.
 */
#include "host.h"

#define PRODUCERS 4
#define BUFFERS   4
#define MAX_BATCH 5
#define STEPS     1500
#define PROGRAMS  60

enum step {
    RESERVE,
    FILL,
    READ_WRITE_INDEX,
    RING,
    WAIT,
};

struct producer {
    uint64_t buffers, block;
    bool rings_newest; /* it rings with Write_Index, and not with its own end */
    enum step step;
    struct sdxi_desc batch[MAX_BATCH];
    unsigned int count, filled;
    uint64_t first, value;
};

struct program {
    struct rig *rig;
    struct cxt *cxt;
    GRand *rand;
    struct producer producers[PRODUCERS];
    unsigned int count;
};

static unsigned int below(struct program *p, unsigned int limit)
{
    return g_rand_int_range(p->rand, 0, (int)limit);
}

/* Draws an operation, and fences it only if it depends on one before it. */
static struct sdxi_desc draw(struct program *p, struct producer *me,
                             unsigned int *read, unsigned int *written)
{
    unsigned int to = below(p, BUFFERS);
    unsigned int from = (to + 1 + below(p, BUFFERS - 1)) % BUFFERS;
    uint64_t dst = me->buffers + to * 64, src = me->buffers + from * 64;
    unsigned int kind = below(p, 6), reads = kind > 2 ? 1 << from : 0;
    struct sdxi_desc desc = kind == 0   ? INTR
                            : kind == 1 ? desc_store(dst, 1)
                            : kind == 2
                                ? desc_atomic(SDXI_OP_UADD, 8, dst, 1, 0, 0)
                                : desc_copy(dst, src, 1 + below(p, 64));

    if (!kind || (*read | *written) & 1 << to || *written & reads) {
        desc = with_flags(desc, SDXI_DSC_FE);
        *read = *written = 0;
    }
    *read |= reads;
    *written |= 1 << to;
    return desc;
}

/* All count one block down, or else a fenced NOP speaks for them. */
static void compose(struct program *p, struct producer *me)
{
    unsigned int read = 0, written = 0;
    bool shared = below(p, 2);

    for (unsigned int i = 0; i < me->count; i++) {
        me->batch[i] = draw(p, me, &read, &written);
        if (shared)
            me->batch[i] = with_block(me->batch[i], me->block);
    }
    if (!shared)
        me->batch[me->count - 1] =
            with_block(with_flags(NOP, SDXI_DSC_FE | SDXI_DSC_CSR), me->block);
    rig_store(p->rig, me->block, shared ? me->count : 1, 8);
}

static void write_doorbell(struct program *p, uint64_t value)
{
    dut_doorbell(p->rig->dut, p->cxt->id * p->rig->doorbell_stride, value, 8);
}

static void step_producer(struct program *p, struct producer *me)
{
    struct cxt *cxt = p->cxt;

    switch (me->step) {
    case RESERVE:
        me->count = 1 + below(p, MAX_BATCH);
        if (cxt->next + me->count - cxt_read_index(cxt) > cxt->entries)
            return;
        me->first = cxt_reserve(cxt, me->count);
        me->filled = 0;
        compose(p, me);
        break;
    case FILL:
        cxt_fill(cxt, me->first + me->filled, me->batch[me->filled]);
        if (++me->filled < me->count)
            return;
        break;
    case READ_WRITE_INDEX:
        me->value = me->rings_newest ? cxt->next : me->first + me->count;
        break;
    case RING:
        write_doorbell(p, me->value);
        break;
    case WAIT:
        if (!rig_load(p->rig, me->block, 8))
            me->step = RESERVE;
        return;
    }
    me->step++;
}

static void step_any(struct program *p)
{
    step_producer(p, &p->producers[below(p, p->count)]);
}

/* The producers know nothing of this, so the driver rings for them. */
static void restart(struct program *p)
{
    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, 0);
    cxt_admin(p->cxt, SDXI_OP_SYNC, SDXI_SYNC_STOP);
    for (unsigned int i = below(p, 4); i; i--)
        step_any(p);
    cxt_start(p->cxt);
    write_doorbell(p, UINT64_MAX);
}

/* Producers also run in the middle of a turn, where QEMU drops its lock. */
static void interleave(struct dut *dut, const struct sdxi_access *access)
{
    struct program *p = dut->watch_data;

    if (access && !below(p, 3))
        step_any(p);
}

/* Returns how many descriptors ran. */
static uint64_t run_correct_program(uint32_t seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    struct rig *rig = rig_new(&(struct dut_config){
        .contexts = 2, .strict = true, .reorder = seed % 2});
    struct program p = {.rig = rig, .cxt = rig_start(rig, 1), .rand = rand};
    uint64_t done;

    p.count = 1 + below(&p, PRODUCERS);
    for (unsigned int i = 0; i < p.count; i++)
        p.producers[i] = (struct producer){
            .buffers = rig_alloc(rig, BUFFERS * 64),
            .block = rig_block(rig, 0),
            .rings_newest = below(&p, 2),
        };
    if (!below(&p, 3))
        sdxi_fn_set_worst_case(rig->dut->fn, true, seed);
    rig->dut->is_patient = true;
    rig->dut->watch = below(&p, 2) ? interleave : NULL;
    rig->dut->watch_data = &p;

    for (unsigned int i = 0; i < STEPS; i++) {
        unsigned int lot = below(&p, 200);

        if (lot == 0)
            restart(&p);
        else if (lot == 1)
            host_reload(rig->dut);
        else if (lot < 12)
            rig->dut->now += MSEC;
        else if (lot < 60)
            sdxi_fn_run(rig->dut->fn);
        else
            step_any(&p);
    }
    rig->dut->watch = NULL;
    done = cxt_read_index(p.cxt);
    rig_expect_reports(rig, "");
    rig_free(rig);
    return done;
}

static void test_correct_programs(void)
{
    uint64_t done = 0;

    for (unsigned int i = 0; i < PROGRAMS; i++)
        done += run_correct_program(g_test_rand_int());
    g_assert_cmpuint(done, >, PROGRAMS * STEPS / 20);
}

static void maybe_run(struct rig *rig)
{
    if (g_test_rand_bit())
        dut_settle(rig->dut);
}

/* The function may be awake, and run each copy as soon as it is valid. */
static void test_missing_fence(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t a = rig_alloc(rig, 64), b = rig_alloc(rig, 64);
    uint64_t c = rig_alloc(rig, 64);

    for (unsigned int i = 0; i < 100; i++) {
        cxt_submit(cxt, with_flags(NOP, SDXI_DSC_FE));
        cxt_queue(cxt, desc_copy(b, a, 64));
        sdxi_fn_wake(rig->dut->fn, cxt->id);
        maybe_run(rig);
        cxt_queue(cxt, desc_copy(c, b, 64));
        sdxi_fn_wake(rig->dut->fn, cxt->id);
        maybe_run(rig);
        rig->dut->site = 1 + i;
        cxt_ring(cxt);
        dut_advance(rig->dut, 10 * MSEC);
        rig_expect_reports(rig, "strict: error missing-fence: *");
        assert_eq(rig->dut->last_report.site, 1 + i);
        rig->dut->site = SDXI_NO_SITE;
    }
}

/* The function would end the first copy long before the second doorbell. */
static void test_delayed_copy(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t a = rig_alloc(rig, 64), b = rig_alloc(rig, 64), block;
    unsigned int delayed = 0;

    rig->dut->site = 1;
    cxt_submit(cxt, desc_copy(b, a, 64));
    dut_advance(rig->dut, 9 * MSEC);
    block = cxt_submit(cxt, INTR);
    dut_advance(rig->dut, MSEC);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    rig_expect_reports(rig, "strict: error interrupt-not-fenced: *");

    for (unsigned int i = 0; i < 20; i++) {
        block = cxt_submit(cxt, desc_copy(b, a, 64));
        delayed += rig_outcome(rig, block) == PENDING;
        dut_advance(rig->dut, 10 * MSEC);
        assert_eq(rig_outcome(rig, block), SUCCEEDED);
    }
    assert_eq(delayed, 7);
}

/* A process may be killed between a valid bit and its doorbell. */
static void test_killed_process(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, 1024);
    cxt->l1_flags |= SDXI_L1_PV;
    cxt_publish(cxt);
    cxt_start(cxt);
    cxt_push(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_STOP);
    rig_store(rig, cxt->l1_entry, 0, 8);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
    rig_expect_reports(rig, "");
}

/* A host may ring without showing the write, and software may rely on that. */
static void test_unseen_doorbell(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t a = rig_alloc(rig, 64), b = rig_alloc(rig, 64);

    cxt_submit(cxt, NOP);
    cxt_queue(cxt, desc_copy(b, a, 64));
    sdxi_fn_doorbell(rig->dut->fn, cxt->id);
    dut_settle(rig->dut);
    cxt_submit(cxt, desc_copy(a, b, 64));
    rig_expect_reports(rig, "");

    cxt_queue(cxt, desc_copy(b, a, 64));
    cxt_queue(cxt, INTR);
    sdxi_fn_doorbell(rig->dut->fn, cxt->id);
    dut_settle(rig->dut);
    rig_expect_reports(rig, "strict: error interrupt-not-fenced: *");
}

/*
 * The checks must not make the function ask for a page that it does not need.
 */
static void test_peeks(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = rig_alloc(rig, PAGE);

    rig_inject(rig, "hold");
    host_trap(rig->dut, block, PAGE, SDXI_WAIT);
    cxt_push(cxt, with_block(NOP, block));
    cxt_ring(cxt);
    host_trap(rig->dut, cxt->ring, PAGE, SDXI_WAIT);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig->dut->trap.hits, 0);
}

static void push_during_peek(struct dut *dut, const struct sdxi_access *access)
{
    struct cxt *cxt = dut->watch_data;

    if (access->addr == cxt_slot(cxt, cxt->next)) {
        dut->watch_peek = NULL;
        cxt_push(cxt, NOP);
    }
}

/* Another CPU fills the next slot while a doorbell is being checked. */
static void test_push_during_doorbell(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    rig->dut->watch_data = cxt;
    rig->dut->watch_peek = push_during_peek;
    cxt_ring(cxt);
    g_assert_null(rig->dut->watch_peek);
    cxt_ring(cxt);
    assert_eq(cxt_read_index(cxt), 2);
}

/* The last context finds every watch taken, until another context stops. */
static void test_late_watch(struct rig *rig)
{
    struct cxt *first = rig_start(rig, 1), *last = first;

    for (unsigned int id = 2; id < rig->dut->config.contexts; id++)
        last = rig_start(rig, id);
    cxt_submit(last, NOP);
    cxt_admin(first, SDXI_OP_CXT_STOP, 0);
    for (unsigned int i = 0; i < 3; i++)
        assert_eq(cxt_run(last, NOP), SUCCEEDED);
    rig_expect_reports(rig, "");

    cxt_push(last, NOP);
    dut_doorbell(rig->dut, last->id * rig->doorbell_stride, 64, 8);
    dut_settle(rig->dut);
    rig_expect_reports(rig, "strict: error doorbell-value: context 256: *");
}

/* The function's stop comes after each turn of a start with dv = 1. */
static void test_stop_follows_start(void)
{
    for (int turns = 0; turns < 6; turns++) {
        struct rig *rig = rig_new(&(struct dut_config){.strict = true});
        struct cxt *cxt;

        rig_activate(rig);
        cxt = cxt_new(rig, 1, SDXI_MIN_RING_ENTRIES);
        cxt_push(cxt, NOP);
        rig->dut->paused = true;
        cxt_submit(rig->admin,
                   desc_admin(SDXI_OP_CXT_START_NM, SDXI_ADMIN_DV, 1, 1));
        for (int i = 0; i < turns; i++)
            sdxi_fn_run(rig->dut->fn);
        rig->dut->paused = false;
        rig_request(rig, SDXI_GSRV_STOP_SF);
        assert_eq(rig_state(rig), SDXI_GSV_STOP);
        dut_set_pci(rig->dut, false, true);
        rig_free(rig);
    }
}

void add_producer_tests(void)
{
    static const struct dut_config strict = {.strict = true};
    static const struct dut_config crowded = {.contexts = 257, .strict = true};

    g_test_add_func("/strict/timing/correct-programs", test_correct_programs);
    rig_add("/strict/timing/missing-fence", test_missing_fence, &strict);
    rig_add("/strict/timing/delayed-copy", test_delayed_copy, &strict);
    rig_add("/strict/timing/killed-process", test_killed_process, &strict);
    rig_add("/strict/timing/unseen-doorbell", test_unseen_doorbell, &strict);
    rig_add("/strict/timing/push-during-doorbell", test_push_during_doorbell,
            &strict);
    rig_add("/strict/peeks", test_peeks, &strict);
    rig_add("/strict/late-watch", test_late_watch, &crowded);
    g_test_add_func("/strict/timing/stop-follows-start",
                    test_stop_follows_start);
}
