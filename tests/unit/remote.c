/* SPDX-License-Identifier: MIT */
/* Access by RKey. Each test runs within a function group, and over a link. */
#include "remote.h"

struct pair_case {
    pair_test *test;
    uint16_t sfunc;
    struct dut_config config;
};

struct cxt *pair_start(struct pair *pair, uint16_t id)
{
    struct cxt *cxt = rig_start(pair->rig, id);

    cxt_set_remote_key(cxt, THERE, rig_sfunc(pair->target), RKEY);
    return cxt;
}

static void run_case(const void *data)
{
    const struct pair_case *c = data;
    struct pair pair = {.rig = rig_new(&c->config), .far = c->sfunc >> 12};

    pair.target = rig_beside(pair.rig, c->sfunc, 0, &c->config);
    rig_grant(pair.target, RKEY, pair.rig, KEY_WITH_VECTOR(VECTOR));
    pair.cxt = pair_start(&pair, 1);
    c->test(&pair);
    g_clear_pointer(&pair.target, rig_free);
    rig_free(pair.rig);
}

void pair_add(const char *path, pair_test *test, uint16_t sfunc,
              const struct dut_config *config)
{
    struct pair_case *c = g_new0(struct pair_case, 1);

    *c = (struct pair_case){test, sfunc, config ? *config : c->config};
    g_test_add_data_func_full(path, c, run_case, g_free);
}

struct sdxi_desc desc_put(uint64_t there, uint64_t here, uint64_t len)
{
    return with_keys(desc_copy(there, here, len), HERE, THERE);
}

struct sdxi_desc desc_get(uint64_t here, uint64_t there, uint64_t len)
{
    return with_keys(desc_copy(here, there, len), THERE, HERE);
}

bool same_across(struct rig *a, uint64_t in_a, struct rig *b, uint64_t in_b,
                 uint64_t len)
{
    g_autofree uint8_t *bytes = g_malloc(2 * len);

    dut_mem_read(a->dut, in_a, bytes, len);
    dut_mem_read(b->dut, in_b, bytes + len, len);
    return memcmp(bytes, bytes + len, len) == 0;
}

static void test_copies(struct pair *p)
{
    static const uint64_t sizes[] = {1, 63, PAGE, 64 * KIB + 1, 3 * MIB + 5};
    uint64_t src = rig_random(p->rig, 4 * MIB) + 3;

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        uint64_t len = sizes[i], room = len + 2 * PAGE;
        uint64_t first = rig_alloc(p->target, room) + 1;
        uint64_t second = rig_alloc(p->target, room) + 7;
        uint64_t back = rig_alloc(p->rig, room) + 2;

        assert_eq(cxt_run(p->cxt, desc_put(first, src, len)), SUCCEEDED);
        assert_eq(cxt_run(p->cxt, with_keys(desc_copy(second, first, len),
                                            THERE, THERE)),
                  SUCCEEDED);
        assert_eq(cxt_run(p->cxt, desc_get(back, second, len)), SUCCEEDED);
        g_assert_true(same_across(p->rig, src, p->target, first, len));
        g_assert_true(rig_same(p->rig, src, back, len));
        g_assert_true(rig_is_zero(p->target, first + len, 8));
        g_assert_true(rig_is_zero(p->target, second + len, 8));
        g_assert_true(rig_is_zero(p->rig, back + len, 8));
    }
}

static void test_third_party(struct pair *p)
{
    struct rig *third = rig_beside(p->rig, 3, 0, NULL);
    uint64_t src = rig_random(p->target, MIB), dst = rig_alloc(third, MIB);

    rig_grant(third, 255, p->rig, SDXI_KEY_VL);
    cxt_set_remote_key(p->cxt, 2, 3, 255);
    assert_eq(cxt_run(p->cxt, with_keys(desc_copy(dst, src, MIB), THERE, 2)),
              SUCCEEDED);
    g_assert_true(same_across(p->target, src, third, dst, MIB));
    rig_free(third);
}

static void test_repeats(struct pair *p)
{
    static const uint32_t lens[] = {PAGE, 3 * PAGE, MIB};

    for (size_t i = 0; i < G_N_ELEMENTS(lens); i++) {
        uint64_t len = lens[i], copies = 3 * MIB / len;
        uint64_t here = rig_random(p->rig, len);
        uint64_t there = rig_alloc(p->target, len * copies);
        uint64_t back = rig_alloc(p->rig, len * copies);

        assert_eq(
            cxt_run(p->cxt, with_keys(desc_repcopy(there, here, len, copies),
                                      HERE, THERE)),
            SUCCEEDED);
        assert_eq(
            cxt_run(p->cxt, with_keys(desc_repcopy(back, there, len, copies),
                                      THERE, HERE)),
            SUCCEEDED);
        for (uint64_t at = 0; at < len * copies; at += len) {
            g_assert_true(
                same_across(p->rig, here, p->target, there + at, len));
            g_assert_true(rig_same(p->rig, here, back + at, len));
        }
    }
}

static void test_small_operations(struct pair *p)
{
    uint64_t word = rig_alloc(p->target, 8), ret = rig_alloc(p->rig, 8);
    struct sdxi_desc descs[] = {
        desc_store(word, 0x1ffffffff),
        desc_atomic(SDXI_OP_UADD, 4, word, 3, 0, 0),
        desc_atomic(SDXI_OP_CMPSWAP, 8, word, 0x100000002, 42, ret),
        INTR,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(descs); i++)
        cxt_push(p->cxt,
                 with_flags(with_keys(descs[i], THERE, 0), SDXI_DSC_FE));
    assert_eq(cxt_run(p->cxt, with_flags(NOP, SDXI_DSC_FE)), SUCCEEDED);
    assert_eq(rig_load(p->target, word, 8), 42);
    assert_hex(rig_load(p->rig, ret, 8), 0x100000002);
    assert_eq(rig_interrupts(p->target, VECTOR), 1);
    assert_eq(rig_interrupts(p->rig, VECTOR), 0);
}

static void watch_pasids(struct dut *dut, const struct sdxi_access *access)
{
    uint64_t *buffer = dut->watch_data;

    if (!access)
        return;
    assert_hex(access->pasid,
               access->addr == *buffer ? 0xabcde : SDXI_NO_PASID);
}

/* The requester's own pv and pasid count for nothing. */
static void test_target_decides(struct pair *p)
{
    uint64_t there = rig_alloc(p->target, 8);

    rig_grant(p->target, RKEY, p->rig,
              SDXI_KEY_VL | SDXI_KEY_PV | 0xabcdeULL << 32);
    cxt_set_key(p->cxt, THERE,
                SDXI_KEY_VL | SDXI_KEY_PV | 0x11ULL << 32 |
                    (uint64_t)rig_sfunc(p->target) << 16);
    p->target->dut->watch = watch_pasids;
    p->target->dut->watch_data = &there;
    assert_eq(cxt_run(p->cxt, with_keys(desc_store(there, 9), THERE, 0)),
              SUCCEEDED);
    p->target->dut->watch = NULL;
    assert_eq(rig_load(p->target, there, 8), 9);
}

/* The side that knows the reason gives it. */
static void expect_error(struct pair *p, struct fault fault, const char *why)
{
    g_autofree char *pattern = g_strdup_printf("*%s*", why);

    if (p->far && p->target)
        rig_expect_reports(p->target, pattern);
    cxt_expect_error(p->cxt, fault, p->far ? "*over the link*" : pattern);
    cxt_recover(p->cxt);
}

static void expect_refused(struct pair *p, struct sdxi_desc desc, int buffer,
                           const char *why)
{
    uint64_t index = p->cxt->next;

    assert_eq(cxt_run(p->cxt, desc), FAILED);
    expect_error(p, FAULT(DSC_BUF, ACCESS, .index = index, .buffer = buffer),
                 why);
}

static void test_refusals(struct pair *p)
{
    struct rig *target = p->target;
    uint64_t here = rig_random(p->rig, PAGE), there = rig_alloc(target, PAGE);
    struct sdxi_desc put = desc_put(there, here, PAGE);
    struct sdxi_desc intr = with_keys(INTR, THERE, 0);
    struct cxt *bystander = rig_start(target, 1);

    rig_revoke(target, RKEY);
    expect_refused(p, put, 1, "RKey 7: it is not valid");
    expect_refused(p, desc_get(here, there, 8), 0, "it is not valid");
    expect_refused(
        p, with_keys(desc_atomic(SDXI_OP_OR, 8, there, 1, 0, 0), THERE, 0), 0,
        "it is not valid");
    rig_grant(target, RKEY, target, SDXI_KEY_VL);
    expect_refused(p, put, 1, "its req_sfunc is");
    rig_grant(target, RKEY, p->rig, SDXI_KEY_VL);
    expect_refused(p, intr, -1, "it has no vector");
    rig_grant(target, RKEY, p->rig, KEY_WITH_VECTOR(128));
    expect_refused(p, intr, -1, "past the 128 vectors");
    cxt_set_remote_key(p->cxt, THERE, rig_sfunc(target), 256);
    expect_refused(p, put, 1, "its table has 256 entries");
    cxt_set_remote_key(p->cxt, THERE, rig_sfunc(target), RKEY);
    rig_write(target, SDXI_MMIO_RKEY, target->rkeys);
    expect_refused(p, put, 1, "MMIO_RKEY.en is 0");
    for (int i = 0; i < 8; i++)
        rig_expect_refusal(target);
    assert_eq(rig_interrupts(target, SDXI_ERROR_VECTOR), 8);

    rig_write(target, SDXI_MMIO_RKEY, DUT_HOLE | SDXI_RKEY_EN);
    expect_refused(p, put, 1, "cannot read the RKey entry");
    cxt_set_remote_key(p->cxt, THERE, rig_sfunc(target) + 1, RKEY);
    expect_refused(p, put, 1, "there is no such function");

    g_assert_true(rig_is_zero(target, there, PAGE));
    assert_eq(cxt_run(bystander, NOP), SUCCEEDED);
}

static void test_refusals_leave_room(struct pair *p)
{
    rig_revoke(p->target, RKEY);
    for (int i = 0; i < 70; i++)
        expect_refused(p, with_keys(INTR, THERE, 0), -1, "it is not valid");
    for (int i = 0; i < 32; i++)
        rig_expect_refusal(p->target);
    assert_hex(rig_read(p->target, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);
}

static void test_read_only(struct pair *p)
{
    uint64_t here = rig_alloc(p->rig, PAGE),
             there = rig_random(p->target, PAGE);

    host_trap(p->target->dut, there, PAGE, SDXI_FAILED);
    p->target->dut->trap.writes_only = true;
    p->target->dut->trap.untranslatable = true;
    assert_eq(cxt_run(p->cxt, desc_get(here, there, PAGE)), SUCCEEDED);
    assert_eq(cxt_run(p->cxt, desc_put(there, here + 8, 8)), FAILED);
    expect_error(p, FAULT(DSC_BUF, TRANSLATION, .index = 1, .buffer = 1),
                 "cannot write");
    g_assert_true(same_across(p->rig, here, p->target, there, PAGE));
}

static void test_no_pointers(struct pair *p)
{
    uint64_t len = 64 * KIB, src = rig_random(p->rig, len + PAGE) + 1;
    uint64_t there = rig_alloc(p->target, len + PAGE) + 9;
    uint64_t back = rig_alloc(p->rig, len + PAGE) + 5;

    host_trap(p->rig->dut, src - 1, 2 * (len + PAGE), SDXI_DONE);
    host_trap(p->target->dut, there - 9, len + PAGE, SDXI_DONE);
    assert_eq(cxt_run(p->cxt, desc_put(there, src, len)), SUCCEEDED);
    assert_eq(cxt_run(p->cxt, desc_get(back, there, len)), SUCCEEDED);
    g_assert_true(rig_same(p->rig, src, back, len));
}

struct stuck {
    uint64_t here, there, block;
};

/* A copy of 2 MiB that waits halfway for a page of the target's. */
static struct stuck get_stuck(struct pair *p)
{
    struct stuck s = {rig_random(p->rig, 2 * MIB),
                      rig_alloc(p->target, 2 * MIB), 0};

    host_trap(p->target->dut, s.there + MIB, PAGE, SDXI_WAIT);
    s.block = cxt_submit(p->cxt, desc_put(s.there, s.here, 2 * MIB));
    assert_eq(rig_outcome(p->rig, s.block), PENDING);
    g_assert_true(same_across(p->rig, s.here, p->target, s.there, MIB));
    return s;
}

static void test_slow_page(struct pair *p)
{
    struct stuck s = get_stuck(p);

    assert_eq(cxt_run(pair_start(p, 2), desc_put(s.there, s.here, 8)),
              SUCCEEDED);
    host_release(p->target->dut);
    assert_eq(rig_outcome(p->rig, s.block), SUCCEEDED);
    g_assert_true(same_across(p->rig, s.here, p->target, s.there, 2 * MIB));
}

/* The copy must fail before its page comes, and move no byte afterwards. */
static void expect_cut(struct pair *p, struct stuck s, const char *why)
{
    dut_settle(p->target->dut);
    assert_eq(rig_outcome(p->rig, s.block), FAILED);
    host_release(p->target->dut);
    g_assert_true(rig_is_zero(p->target, s.there + MIB, MIB));
    expect_error(p, FAULT(DSC_BUF, ACCESS, .buffer = 1), why);
}

static void test_revoked_in_mid_copy(struct pair *p)
{
    struct stuck s = get_stuck(p);

    rig_revoke(p->target, RKEY);
    expect_cut(p, s, "it is not valid");
    rig_expect_refusal(p->target);

    rig_grant(p->target, RKEY, p->rig, SDXI_KEY_VL);
    assert_eq(cxt_run(p->cxt, desc_put(s.there, s.here, 2 * MIB)), SUCCEEDED);
    g_assert_true(same_across(p->rig, s.here, p->target, s.there, 2 * MIB));
}

static void test_target_stops(struct pair *p)
{
    struct stuck s = get_stuck(p);

    rig_request(p->target, SDXI_GSRV_STOP_SF);
    assert_eq(rig_state(p->target), SDXI_GSV_STOP);
    expect_cut(p, s, "it is in GSV_STOP");
}

static void test_target_resets(struct pair *p)
{
    struct stuck s = get_stuck(p);

    dut_reset(p->target->dut);
    expect_cut(p, s, "it is in GSV_STOP");
}

static void test_target_goes(struct pair *p)
{
    struct stuck s = get_stuck(p);

    g_clear_pointer(&p->target, rig_free);
    dut_advance(p->rig->dut, 0);
    assert_eq(rig_outcome(p->rig, s.block), FAILED);
    expect_error(p, FAULT(DSC_BUF, ACCESS, .buffer = 1), "no such function");
}

static void test_requester_stops(struct pair *p)
{
    struct stuck s = get_stuck(p);

    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, 0);
    dut_advance(p->rig->dut, SDXI_STOP_TIMEOUT_NS - 1);
    assert_eq(cxt_state(p->cxt), SDXI_CXTV_STOPG_SW);
    dut_advance(p->rig->dut, 1);
    if (p->far || p->rig->dut->config.reorder) {
        assert_eq(rig_outcome(p->rig, s.block), FAILED);
        cxt_expect_error(p->cxt, FAULT(DSC_BUF, OTHER, .buffer = -1),
                         "*a soft stop gave up*");
        cxt_recover(p->cxt);
    } else {
        assert_eq(cxt_state(p->cxt), SDXI_CXTV_STOP_SW);
        host_release(p->target->dut);
        cxt_start(p->cxt);
        assert_eq(rig_outcome(p->rig, s.block), SUCCEEDED);
        g_assert_true(same_across(p->rig, s.here, p->target, s.there, 2 * MIB));
    }

    s = get_stuck(p);
    cxt_admin(p->cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);
    assert_eq(cxt_state(p->cxt), SDXI_CXTV_STOP_SW);
    assert_eq(rig_outcome(p->rig, s.block), FAILED);
}

static void test_requester_resets(struct pair *p)
{
    struct stuck s = get_stuck(p);

    dut_reset(p->rig->dut);
    host_release(p->target->dut);
    assert_eq(rig_outcome(p->rig, s.block), PENDING);
    g_assert_true(rig_is_zero(p->target, s.there + 2 * MIB - PAGE, PAGE));

    p->rig->admin = NULL;
    assert_eq(cxt_run(pair_start(p, 1), desc_put(s.there, s.here, 2 * MIB)),
              SUCCEEDED);
}

static void test_many_contexts(struct pair *p)
{
    enum {
        CONTEXTS = 20,
        LEN = MIB + 100,
    };
    uint64_t here = rig_random(p->rig, LEN + CONTEXTS);
    uint64_t blocks[CONTEXTS], back[CONTEXTS];

    for (int i = 0; i < CONTEXTS; i++) {
        struct cxt *cxt = pair_start(p, 2 + i);
        uint64_t there = rig_alloc(p->target, LEN);

        back[i] = rig_alloc(p->rig, LEN);
        cxt_push(cxt, desc_put(there, here + i, LEN));
        blocks[i] = cxt_queue(
            cxt, with_flags(desc_get(back[i], there, LEN), SDXI_DSC_FE));
    }
    for (int i = 0; i < CONTEXTS; i++)
        sdxi_fn_doorbell(p->rig->dut->fn, 2 + i);
    dut_settle(p->rig->dut);
    for (int i = 0; i < CONTEXTS; i++) {
        assert_eq(rig_outcome(p->rig, blocks[i]), SUCCEEDED);
        g_assert_true(rig_same(p->rig, here + i, back[i], LEN));
    }
}

static void test_strict(struct pair *p)
{
    uint64_t buf = rig_alloc(p->rig, PAGE);

    /* The same address in two functions is no overlap. */
    rig_alloc(p->target, MIB);
    assert_eq(cxt_run(p->cxt, desc_get(buf, buf, 8)), SUCCEEDED);
    rig_grant(p->target, RKEY, p->rig, KEY_WITH_VECTOR(2));
    assert_eq(cxt_run(p->cxt, desc_get(buf, buf, 8)), SUCCEEDED);
    rig_expect_reports(p->target, "");

    rig_store(p->target, p->target->rkeys + RKEY * sizeof(struct sdxi_key_ent),
              SDXI_KEY_VL, 2);
    assert_eq(cxt_run(p->cxt, with_keys(desc_copy(buf, buf, 8), THERE, THERE)),
              SUCCEEDED);
    rig_expect_reports(p->target,
                       "strict: *RKey 7 changed*with no RKEY_UPD and SYNC*");
    rig_expect_reports(p->rig, "strict: *overlap*");
}

static void add_both(const char *suite, const char *name, pair_test *test,
                     const struct dut_config *config)
{
    g_autofree char *near = g_strdup_printf("/%s/near/%s", suite, name);
    g_autofree char *far = g_strdup_printf("/%s/far/%s", suite, name);

    pair_add(near, test, NEAR_SFUNC, config);
    pair_add(far, test, FAR_SFUNC, config);
}

void add_remote_tests(void)
{
    static const struct {
        const char *name;
        pair_test *test;
    } tests[] = {
        {"copies", test_copies},
        {"third-party", test_third_party},
        {"repeats", test_repeats},
        {"small-operations", test_small_operations},
        {"target-decides", test_target_decides},
        {"refusals", test_refusals},
        {"refusals-leave-room", test_refusals_leave_room},
        {"read-only", test_read_only},
        {"no-pointers", test_no_pointers},
        {"slow-page", test_slow_page},
        {"revoked-in-mid-copy", test_revoked_in_mid_copy},
        {"target-stops", test_target_stops},
        {"target-resets", test_target_resets},
        {"target-goes", test_target_goes},
        {"requester-stops", test_requester_stops},
        {"requester-resets", test_requester_resets},
        {"many-contexts", test_many_contexts},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        add_both("remote", tests[i].name, tests[i].test, NULL);
        add_both("remote-reordered", tests[i].name, tests[i].test,
                 &(struct dut_config){.reorder = true, .reorder_seed = i});
    }
    add_both("strict", "rkeys", test_strict,
             &(struct dut_config){.strict = true});
}
