/* SPDX-License-Identifier: MIT */
/*
 * The freedoms of worst-case. Each test makes a mistake, and counts the seeds
 * under which it is punished. The nearest correct sequence never is.
 */
#include "remote.h"

#define SEEDS 20

/* A driver looks at the result this long after it has had the news. */
#define LATENCY (MSEC / 2)

/* Returns whether software saw something go wrong. */
typedef bool trial(struct cxt *cxt, bool mistake);

struct experiment {
    const char *name;
    trial *run;
    int least, most; /* seeds under which the mistake is punished */
};

static void wait_out_pauses(struct rig *rig)
{
    rig->dut->is_patient = true;
    dut_settle(rig->dut);
}

/* From now on, the clock moves only when the test moves it. */
static void hurry(struct rig *rig)
{
    rig->dut->is_patient = false;
}

#define POLL(rig, condition)                     \
    for (int polls = 0; !(condition); polls++) { \
        g_assert_cmpint(polls, <, 1000);         \
        dut_advance((rig)->dut, MSEC / 10);      \
    }

static struct sdxi_desc fenced_unless(bool mistake, struct sdxi_desc desc)
{
    return with_flags(desc, mistake ? 0 : SDXI_DSC_FE);
}

static bool arrives_late(struct rig *rig, uint64_t dst, uint64_t src,
                         uint64_t len)
{
    bool wrong;

    dut_advance(rig->dut, LATENCY);
    wrong = !rig_same(rig, dst, src, len);
    wait_out_pauses(rig);
    g_assert_true(rig_same(rig, dst, src, len));
    return wrong;
}

static bool interrupt_after(struct cxt *cxt, bool mistake, unsigned int copies)
{
    struct rig *rig = cxt->rig;
    uint64_t src = rig_random(rig, copies * 64ULL);
    uint64_t dst = rig_alloc(rig, copies * 64ULL);

    hurry(rig);
    for (uint64_t i = 0; i < copies; i++)
        cxt_submit(cxt, desc_copy(dst + i * 64, src + i * 64, 64));
    dut_advance(rig->dut, LATENCY);
    cxt_push(cxt, fenced_unless(mistake, INTR));
    cxt_ring(cxt);
    POLL(rig, rig_interrupts(rig, 1));
    return arrives_late(rig, dst, src, copies * 64ULL);
}

static bool interrupt_after_one(struct cxt *cxt, bool mistake)
{
    return interrupt_after(cxt, mistake, 1);
}

static bool interrupt_after_full_window(struct cxt *cxt, bool mistake)
{
    return interrupt_after(cxt, mistake, 16);
}

static bool flag_after_copy(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t src = rig_random(rig, 64), dst = rig_alloc(rig, 64);
    uint64_t flag = rig_alloc(rig, 8);

    hurry(rig);
    cxt_push(cxt, desc_copy(dst, src, 64));
    cxt_push(cxt, fenced_unless(mistake, desc_store(flag, 1)));
    cxt_ring(cxt);
    POLL(rig, rig_load(rig, flag, 8));
    return arrives_late(rig, dst, src, 64);
}

/* The two copies are rung one by one, in the middle of a long stream. */
static bool dependent_copy(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t a = rig_random(rig, 64), b = rig_alloc(rig, 64);
    uint64_t c = rig_alloc(rig, 64);

    hurry(rig);
    for (int i = 0; i < 80; i++) {
        cxt_push(cxt, desc_copy(i == 40 ? b : rig_alloc(rig, 64), a, 64));
        cxt_ring(cxt);
        if (i == 40) {
            dut_advance(rig->dut, LATENCY);
            cxt_submit(cxt, fenced_unless(mistake, desc_copy(c, b, 64)));
        }
    }
    wait_out_pauses(rig);
    return !rig_same(rig, c, a, 64);
}

static bool read_index_for_completion(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    int wrong = 0;

    for (int i = 0; i < 100; i++) {
        uint64_t src = rig_random(rig, 64), dst = rig_alloc(rig, 64), block;

        hurry(rig);
        block = cxt_submit(cxt, desc_copy(dst, src, 64));
        POLL(rig, mistake ? cxt_read_index(cxt) == cxt->next
                          : rig_outcome(rig, block) == SUCCEEDED);
        wrong += arrives_late(rig, dst, src, 64);
        g_assert_true(!mistake || wrong);
    }
    return wrong >= (mistake ? 90 : 1);
}

static bool completion_for_read_index(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    bool wrong = false;

    for (int i = 0; i < 20; i++) {
        uint64_t block;

        hurry(rig);
        block = cxt_submit(cxt, mistake ? NOP : INTR);
        POLL(rig, mistake ? rig_outcome(rig, block) == SUCCEEDED
                          : rig_interrupts(rig, 1) > (unsigned int)i);
        wrong |= cxt_read_index(cxt) != cxt->next;
        wait_out_pauses(rig);
    }
    return wrong;
}

/* Software counts on a valid descriptor to wait for its doorbell. */
static bool valid_too_soon(struct cxt *cxt, bool mistake)
{
    uint64_t block = rig_block(cxt->rig, 1), index;
    bool ran;

    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    index = cxt_reserve(cxt, 1);
    if (mistake)
        cxt_fill(cxt, index, with_block(NOP, block));
    dut_advance(cxt->rig->dut, 50 * MSEC);
    ran = rig_outcome(cxt->rig, block) == SUCCEEDED;
    if (!mistake)
        cxt_fill(cxt, index, with_block(NOP, block));
    cxt_ring(cxt);
    assert_eq(rig_outcome(cxt->rig, block), SUCCEEDED);
    return ran;
}

/* The second descriptor is added while the first is still in flight. */
static bool no_doorbell_while_busy(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t block;

    rig_inject(rig, "delay:nth=1:time=100ms");
    cxt_submit(cxt, NOP);
    block = cxt_queue(cxt, NOP);
    if (!mistake)
        cxt_ring(cxt);
    dut_advance(rig->dut, 2000 * MSEC);
    return rig_outcome(rig, block) == PENDING;
}

static bool start_without_dv(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t block;
    bool waited;

    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    block = cxt_queue(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, mistake ? 0 : SDXI_ADMIN_DV);
    dut_advance(rig->dut, 2000 * MSEC);
    waited = rig_outcome(rig, block) == PENDING;
    cxt_ring(cxt);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    return waited;
}

static bool narrow_doorbell(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t block = cxt_queue(cxt, NOP);

    dut_doorbell(rig->dut, rig->doorbell_stride, cxt->next, mistake ? 4 : 8);
    dut_settle(rig->dut);
    rig_expect_reports(rig, mistake ? "4-byte write to doorbell 1 ign*" : "");
    return rig_outcome(rig, block) == PENDING;
}

static bool shared_simple_block(struct cxt *cxt, bool mistake)
{
    uint64_t block = rig_block(cxt->rig, 2);

    cxt_push(cxt,
             with_block(with_flags(NOP, mistake ? SDXI_DSC_CSR : 0), block));
    cxt_ring(cxt);
    return rig_load(cxt->rig, block, 8) == 0;
}

/* Changes the vector of AKey 0. Returns whether the old one is still raised. */
static bool akey_stays(struct cxt *cxt, struct sdxi_desc update,
                       struct sdxi_desc sync)
{
    struct rig *rig = cxt->rig;

    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    assert_eq(cxt_run(rig->admin, update), SUCCEEDED);
    assert_eq(cxt_run(rig->admin, sync), SUCCEEDED);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    return rig_interrupts(rig, 1) == 2;
}

#define UPDATE(op, param) desc_admin(SDXI_OP_##op##_UPD, param, 1, 1)
#define SYNC(filter)      desc_admin(SDXI_OP_SYNC, SDXI_SYNC_##filter, 1, 1)

static bool akey_without_update(struct cxt *cxt, bool mistake)
{
    return akey_stays(cxt, mistake ? NOP : UPDATE(AKEY, 0), SYNC(AKEY));
}

static bool akey_without_sync(struct cxt *cxt, bool mistake)
{
    return akey_stays(cxt, UPDATE(FN, 0), mistake ? NOP : SYNC(FN));
}

static bool akey_with_other_filter(struct cxt *cxt, bool mistake)
{
    return akey_stays(cxt, UPDATE(AKEY, 0), mistake ? SYNC(CXT) : SYNC(FN));
}

static bool akey_out_of_range(struct cxt *cxt, bool mistake)
{
    struct sdxi_desc update = UPDATE(AKEY, 0);

    update.key_start = sdxi_to_le(16, mistake);
    update.key_end = sdxi_to_le(16, 1);
    return akey_stays(cxt, update, SYNC(AKEY));
}

static bool akey_with_low_level(struct cxt *cxt, bool mistake)
{
    return akey_stays(cxt, UPDATE(CXT, mistake ? SDXI_UPD_CTL : SDXI_UPD_L1),
                      SYNC(CXT));
}

static bool akey_without_restart(struct cxt *cxt, bool mistake)
{
    return akey_stays(cxt,
                      mistake ? NOP : desc_admin(SDXI_OP_CXT_STOP, 0, 1, 1),
                      desc_admin(SDXI_OP_CXT_START_NM, 0, 1, 1));
}

static bool akey_without_host(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;

    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    sdxi_fn_drop_akeys(rig->dut->fn, mistake ? 2 : cxt->id);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    return rig_interrupts(rig, 1) == 2;
}

static bool rkey_without_sync(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    struct sdxi_desc intr = with_keys(INTR, THERE, 0);
    uint64_t entry;

    rig_grant(rig, 0, rig, KEY_WITH_VECTOR(2));
    cxt_set_remote_key(cxt, THERE, rig_sfunc(rig), 0);
    assert_eq(cxt_run(cxt, intr), SUCCEEDED);
    entry = rig_load(rig, rig->rkeys, 8);
    rig_store(rig, rig->rkeys, entry ^ SDXI_PUT(SDXI_KEY_INTR_NUM, 1), 8);
    rig_admin(rig, SDXI_OP_RKEY_UPD, 0, 0, 0);
    if (!mistake)
        rig_admin(rig, SDXI_OP_SYNC, SDXI_SYNC_RKEY, 0, 0);
    assert_eq(cxt_run(cxt, intr), SUCCEEDED);
    return rig_interrupts(rig, 2) == 2;
}

/* An update that has been put off also outlasts a migration. */
static bool tables_without_sync(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;

    cxt->ring = rig_alloc(rig, cxt->entries * sizeof(struct sdxi_desc));
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_CTL);
    host_reload(rig->dut);
    cxt_admin(cxt, SDXI_OP_SYNC, mistake ? SDXI_SYNC_STOP : SDXI_SYNC_CXT);
    return cxt_run(cxt, NOP) == PENDING;
}

static bool stop_without_sync(struct cxt *cxt, bool mistake)
{
    struct rig *rig = cxt->rig;
    uint64_t block;

    hurry(rig);
    block = cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 1, 1));
    if (!mistake)
        block = cxt_submit(rig->admin, SYNC(STOP));
    POLL(rig, rig_outcome(rig, block) == SUCCEEDED);
    dut_advance(rig->dut, LATENCY);
    return cxt_state(cxt) != SDXI_CXTV_STOP_SW;
}

static bool changes_late(struct rig *rig, enum sdxi_fn_gsr request,
                         enum sdxi_fn_gsv state, bool mistake)
{
    bool late;

    hurry(rig);
    rig_request(rig, request);
    dut_advance(rig->dut, LATENCY);
    POLL(rig, mistake || rig_state(rig) == state);
    late = rig_state(rig) != state;
    wait_out_pauses(rig);
    assert_eq(rig_state(rig), state);
    return late;
}

static bool request_without_poll(struct cxt *cxt, bool mistake)
{
    return changes_late(cxt->rig, SDXI_GSRV_STOP_SF, SDXI_GSV_STOP, mistake) &&
           changes_late(cxt->rig, SDXI_GSRV_ACTIVE, SDXI_GSV_ACTIVE, mistake);
}

static bool goes_wrong(trial *run, uint64_t seed, bool mistake)
{
    struct rig *rig = rig_new(&(struct dut_config){
        .contexts = 4, .worst_case = true, .worst_case_seed = seed});
    bool wrong;

    rig->dut->is_patient = true;
    wrong = run(rig_start(rig, 1), mistake);
    rig_free(rig);
    return wrong;
}

static void test_experiment(const void *data)
{
    const struct experiment *e = data;
    int punished = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        punished += goes_wrong(e->run, seed, true);
        g_assert_false(goes_wrong(e->run, seed, false));
    }
    g_assert_cmpint(punished, >=, e->least);
    g_assert_cmpint(punished, <=, e->most);
}

/* The rest are about what it costs, and about turning it off. */

static void test_comes_to_rest(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t began;

    rig->dut->is_patient = true;
    cxt = rig_start(rig, 1);
    began = rig->dut->now;
    for (int i = 0; i < 4000; i++)
        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    g_assert_cmpuint(rig->dut->now - began, <, 1000 * MSEC);
    for (int i = 0; i < 3; i++)
        dut_advance(rig->dut, 1000 * MSEC);
    assert_eq(sdxi_fn_deadline(rig->dut->fn), SDXI_NEVER);
}

/* An endless stream of descriptors that jump the queue starves no other. */
static void test_no_starvation(struct rig *rig)
{
    uint64_t counter = rig_alloc(rig, 8), first = 0;
    struct cxt *cxt;

    rig->dut->is_patient = true;
    cxt = rig_start(rig, 1);
    hurry(rig);
    for (int i = 0; i < 40; i++) {
        uint64_t block =
            cxt_submit(cxt, desc_atomic(SDXI_OP_UADD, 8, counter, 1, 0, 0));

        first = first ?: block;
    }
    assert_eq(rig_outcome(rig, first), SUCCEEDED);
}

static void turn_off(struct rig *rig)
{
    g_assert_true(sdxi_fn_set_worst_case(rig->dut->fn, false, 0));
    dut_settle(rig->dut);
}

/* Strict mode allows this doorbell too, so it must not be lost. */
static void test_doorbell_without_mmio64(struct rig *rig)
{
    struct cxt *cxt;
    uint64_t block;

    rig->dut->is_patient = true;
    cxt = rig_start(rig, 1);
    block = cxt_queue(cxt, NOP);
    dut_doorbell(rig->dut, rig->doorbell_stride, cxt->next, 4);
    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

static void test_off_ends_init(struct rig *rig)
{
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_INIT);
    turn_off(rig);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
}

static void test_off_ends_caching(struct rig *rig)
{
    struct cxt *cxt;

    rig->dut->is_patient = true;
    cxt = rig_start(rig, 1);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    cxt->ring = rig_alloc(rig, cxt->entries * sizeof(struct sdxi_desc));
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    hurry(rig);
    turn_off(rig);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    assert_eq(rig_interrupts(rig, 2), 1);
}

void add_worst_case_tests(void)
{
#define ALWAYS(run)             \
    {                           \
#run, run, SEEDS, SEEDS \
    }
    static const struct experiment experiments[] = {
        ALWAYS(interrupt_after_one),
        ALWAYS(interrupt_after_full_window),
        ALWAYS(flag_after_copy),
        {"dependent_copy", dependent_copy, SEEDS * 9 / 10, SEEDS},
        ALWAYS(read_index_for_completion),
        {"completion_for_read_index", completion_for_read_index, SEEDS * 9 / 10,
         SEEDS},
        {"valid_too_soon", valid_too_soon, 1, SEEDS / 2},
        {"no_doorbell_while_busy", no_doorbell_while_busy, SEEDS / 2,
         SEEDS - 1},
        ALWAYS(start_without_dv),
        ALWAYS(narrow_doorbell),
        ALWAYS(shared_simple_block),
        ALWAYS(akey_without_update),
        ALWAYS(akey_without_sync),
        ALWAYS(akey_with_other_filter),
        ALWAYS(akey_out_of_range),
        ALWAYS(akey_with_low_level),
        ALWAYS(akey_without_restart),
        ALWAYS(akey_without_host),
        ALWAYS(rkey_without_sync),
        ALWAYS(tables_without_sync),
        ALWAYS(stop_without_sync),
        ALWAYS(request_without_poll),
    };
    static const struct dut_config on = {.worst_case = true};
    static const struct dut_config narrow = {.worst_case = true,
                                             .no_mmio64 = true};

    for (size_t i = 0; i < G_N_ELEMENTS(experiments); i++) {
        g_autofree char *path =
            g_strconcat("/worst-case/", experiments[i].name, NULL);

        g_test_add_data_func(g_strdelimit(path, "_", '-'), &experiments[i],
                             test_experiment);
    }
    rig_add("/worst-case/comes-to-rest", test_comes_to_rest, &on);
    rig_add("/worst-case/no-starvation", test_no_starvation, &on);
    rig_add("/worst-case/no-mmio64", test_doorbell_without_mmio64, &narrow);
    rig_add("/worst-case/off-ends-init", test_off_ends_init, &on);
    rig_add("/worst-case/off-ends-caching", test_off_ends_caching, &on);
}
