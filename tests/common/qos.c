/* SPDX-License-Identifier: MIT */
/*
 * AMD's QoS group on one function. The offsets are those that AMD's code uses.
 */
#include "suites.h"

#define CHUNK (16 * KIB)

static void test_capability(struct rig *rig)
{
    uint64_t addr = rig_random(rig, PAGE);
    struct sdxi_desc desc;

    sdxi_prep_qos_cap(&desc, rig_discover(rig, GUID(AMD_QOS)), addr);
    rig_qos(rig, desc);
    assert_hex(rig_load(rig, addr + 2, 2), 0xf);
    assert_eq(rig_load(rig, addr + 4, 4), SDXI_QOS_NO_LIMIT);
    assert_eq(rig_load(rig, addr + 8, 4), SDXI_QOS_POOLS);
    assert_eq(rig_load(rig, addr + 12, 4), 1);
    g_assert_true(rig_is_zero(rig, addr + 16, 24));
    assert_hex(rig_load(rig, addr + 40, 8), 0x11);
    g_assert_true(rig_load(rig, addr + 48, 1));
}

static uint64_t pool_of(struct rig *rig, struct sdxi_qos_target target)
{
    return rig_load(
        rig, rig_query(rig, SDXI_QOS_QUERY_ASSIGNMENT, 0, target) + 4, 2);
}

static void test_reports(struct rig *rig)
{
    uint64_t at;

    rig_activate(rig);
    dut_advance(rig->dut, MSEC);
    rig_qos(rig, desc_limit(rig, 60000));
    rig_pool(rig, 3, 50000, 1000, CXTS(1, 4));
    rig_pool(rig, 127, 500, 200, CXTS(126, 1000));
    dut_advance(rig->dut, MSEC);

    at = rig_query(rig, SDXI_QOS_QUERY_DEVICE, 0, WHOLE_PF);
    assert_eq(rig_load(rig, at + 4, 4), 60000);
    assert_eq(rig_load(rig, at + 8, 2), 3);
    assert_eq(rig_load(rig, at + 12, 4), 1200);
    g_assert_cmpuint(rig_load(rig, at + 32, 8), >=, MSEC);
    g_assert_cmpuint(rig_load(rig, at + 40, 8), >=,
                     rig_load(rig, at + 32, 8) + MSEC);

    at = rig_query(rig, SDXI_QOS_QUERY_POOL, 3, WHOLE_PF);
    assert_eq(rig_load(rig, at + 4, 2), 3);
    assert_eq(rig_load(rig, at + 8, 4), 1000);
    assert_eq(rig_load(rig, at + 12, 4), 50000);
    assert_hex(rig_load(rig, at + 16, 4), 4 << 16);
    at = rig_query(rig, SDXI_QOS_QUERY_POOL, 0, WHOLE_PF);
    assert_hex(rig_load(rig, at + 16, 4), 1);

    at = rig_query(rig, SDXI_QOS_QUERY_ASSIGNMENT, 0, CXTS(127, 127));
    assert_eq(rig_load(rig, at + 4, 2), 127);
    assert_hex(rig_load(rig, at + 8, 8), 127ULL << 48 | 1);
    assert_eq(pool_of(rig, CXTS(5, 5)), 0);

    at = rig_query(rig, SDXI_QOS_QUERY_ACTIVE_POOLS, 0, WHOLE_PF);
    assert_eq(rig_load(rig, at + 8, 2), 3);
    assert_hex(rig_load(rig, at + 48, 8), 9);
    assert_hex(rig_load(rig, at + 56, 8), 1ULL << 63);
    g_assert_true(rig_load(rig, at + 64, 1));

    at = rig_query(rig, SDXI_QOS_QUERY_MEMBERS, 3, WHOLE_PF);
    assert_eq(rig_load(rig, at + 16, 2), 1);
    assert_eq(rig_load(rig, at + 20, 4), 132);
    g_assert_true(rig_is_zero(rig, at + 48, 132) && rig_load(rig, at + 180, 1));
    at = rig_query(rig, SDXI_QOS_QUERY_VARIANCE, 3, WHOLE_PF);
    g_assert_true(rig_is_zero(rig, at + 4, 44));
}

static void test_membership(struct rig *rig)
{
    rig_activate(rig);
    rig_pool(rig, 1, 100, 0, WHOLE_PF);
    rig_pool(rig, 2, 100, 0, CXTS(2, 2));
    assert_eq(pool_of(rig, CXTS(1, 1)), 1);
    assert_eq(pool_of(rig, CXTS(2, 2)), 2);

    /* Whoever loses their pool is in pool 0, even if its number comes back. */
    rig_qos(rig, desc_pool(rig, SDXI_QOS_DESTROY, 2, 0, 0));
    rig_qos(rig, desc_pool(rig, SDXI_QOS_CREATE, 2, 100, 0));
    assert_eq(pool_of(rig, CXTS(2, 2)), 0);
    rig_qos(rig, desc_join(rig, 2, WHOLE_PF));
    assert_eq(pool_of(rig, CXTS(2, 2)), 2);
    rig_qos(rig, desc_pool(rig, SDXI_QOS_DESTROY, 2, 0, 0));
    assert_eq(pool_of(rig, WHOLE_PF), 0);

    rig_qos(rig, desc_join(rig, 1, WHOLE_PF));
    dut_reset(rig->dut);
    rig_activate(rig);
    assert_eq(pool_of(rig, WHOLE_PF), 0);
    rig_qos(rig, desc_pool(rig, SDXI_QOS_CREATE, 1, 100, 0));
}

static void test_rules(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t addr = rig_alloc(rig, PAGE);
    const struct {
        struct sdxi_desc desc;
        const char *pattern;
    } broken[] = {
        {desc_limit(rig, 599), "*it must be from 600, the sum*"},
        {desc_limit(rig, SDXI_QOS_NO_LIMIT + 1), "*to 1000000"},
        {desc_pool(rig, SDXI_QOS_CREATE, 0, 1, 0), "*pool 0 exists already"},
        {desc_pool(rig, SDXI_QOS_CREATE, 128, 1, 0), "*below max_pools, 128"},
        {desc_pool(rig, SDXI_QOS_CREATE, 2, 5, 6), "*above the pool_maxbw*"},
        {desc_pool(rig, SDXI_QOS_CREATE, 2, 500, 401), "*sum of all to 1001*"},
        {desc_pool(rig, SDXI_QOS_UPDATE, 2, 1, 0), "*not an active pool"},
        {desc_pool(rig, SDXI_QOS_DESTROY, 4095, 0, 0), "*not an active pool"},
        {desc_pool(rig, SDXI_QOS_DESTROY, 0, 0, 0), "*cannot be destroyed"},
        {desc_pool(rig, 3, 1, 0, 0), "*operation is 3*"},
        {desc_join(rig, 2, WHOLE_PF), "*not an active pool"},
        {desc_join(rig, 1, CXTS(2, 1)), "*above the cxt_end of 1"},
        {desc_join(rig, 1, WHOLE_VF(0)), "*no enabled VF has vf_num 0*"},
        {desc_query(rig, addr, 1, 2, WHOLE_PF), "*not an active pool"},
        {desc_query(rig, addr, 2, 0, WHOLE_VF(0)), "*no enabled VF*"},
        {desc_query(rig, addr, 2, 0, CXTS(128, 128)), "*cxt_num is 128*"},
        {desc_query(rig, addr, 6, 0, WHOLE_PF), "*query is 6*"},
    };

    rig_qos(rig, desc_limit(rig, 1000));
    rig_qos(rig, desc_pool(rig, SDXI_QOS_CREATE, 1, 900, 600));
    for (size_t i = 0; i < G_N_ELEMENTS(broken); i++)
        cxt_expect_refusal(rig->admin, broken[i].desc, broken[i].pattern);
    cxt_expect_refusal(cxt, desc_limit(rig, 1000), "*only context 0*");
    /* A pool's old share does not count against its new one. */
    rig_qos(rig, desc_pool(rig, SDXI_QOS_UPDATE, 1, 1000, 1000));
}

static void test_ceiling(struct rig *rig)
{
    struct cxt *held = rig_start(rig, 1), *other = rig_start(rig, 2);
    uint64_t src = rig_random(rig, CHUNK), dst = rig_alloc(rig, CHUNK);

    rig_pool(rig, 1, 10, 0, CXTS(1, 1));
    for (int i = 0; i < 400; i++)
        cxt_push(held, desc_copy(dst, src, CHUNK));
    cxt_ring(held);
    for (int ms = 0; ms < 500; ms += 5)
        dut_advance(rig->dut, 5 * MSEC);
    g_assert_cmpfloat_with_epsilon(cxt_read_index(held) * CHUNK / 5e6, 1, 0.01);
    assert_eq(cxt_run(other, desc_copy(dst, src, CHUNK)), SUCCEEDED);

    rig_qos(rig, desc_pool(rig, SDXI_QOS_DESTROY, 1, 0, 0));
    assert_eq(cxt_read_index(held), 400);
}

/* A pool with no bandwidth moves no data, but its contexts still stop. */
static void test_no_bandwidth(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, 64), dst = rig_alloc(rig, 64), block;

    rig_pool(rig, 1, 0, 0, WHOLE_PF);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    block = cxt_submit(cxt, desc_copy(dst, src, 64));
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOPG_SW);
    dut_advance(rig->dut, SDXI_STOP_TIMEOUT_NS);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);

    cxt_start(cxt);
    assert_eq(rig_outcome(rig, block), PENDING);
    rig_qos(rig, desc_pool(rig, SDXI_QOS_UPDATE, 1, 1, 0));
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, 64));
}

void add_qos_tests(void)
{
    rig_add("/qos/capability", test_capability, VERSION_1_1());
    rig_add("/qos/reports", test_reports, VERSION_1_1(.strict = true));
    rig_add("/qos/membership", test_membership, VERSION_1_1());
    rig_add("/qos/rules", test_rules, VERSION_1_1());
    rig_add("/qos/timed/ceiling", test_ceiling, VERSION_1_1());
    rig_add("/qos/timed/no-bandwidth", test_no_bandwidth, VERSION_1_1());
}
