/* SPDX-License-Identifier: MIT */
/* A plug-in's operations: what the engine does around test-plugin.c. */
#include "suites.h"
#include "test-plugin.h"

#define SEED 0x1234

struct scene {
    struct rig *rig;
    struct cxt *cxt;
    unsigned int type;
    uint64_t result;
};

static struct scene set_up(struct rig *rig)
{
    struct scene s = {.rig = rig, .cxt = rig_start(rig, 1)};

    s.type = rig_discover(rig, (struct sdxi_guid)TEST_PLUGIN_GUID);
    /* A result needs no alignment, and this one is in two pages. */
    s.result = rig_alloc(rig, 2 * PAGE) + PAGE - 3;
    return s;
}

static struct sdxi_desc desc_for(struct scene s, enum test_plugin_op op,
                                 uint64_t addr0, uint64_t addr1, uint64_t len)
{
    struct sdxi_desc desc;

    sdxi_prep_buffers(&desc, s.type, op, s.result, 0, addr0, 0, addr1, len);
    desc.seed = sdxi_to_le(64, SEED);
    return desc;
}

static void check_op(struct scene s, enum test_plugin_op op, uint64_t len)
{
    bool has_two = op == TEST_HASH_BOTH || op == TEST_SCRAMBLE;
    uint64_t first = rig_random(s.rig, len + PAGE) + 5;
    uint64_t second = rig_random(s.rig, len + PAGE) + 1000, state = SEED;
    g_autofree uint8_t *a = g_malloc(len + 1), *b = g_malloc(len + 1);
    g_autofree uint8_t *found = g_malloc(len + 1);

    dut_mem_read(s.rig->dut, first, a, len + 1);
    dut_mem_read(s.rig->dut, second, b, len + 1);
    for (uint64_t i = 0; i < len; i++) {
        state = test_plugin_mix(state, op == TEST_NOISE ? 0 : a[i]);
        if (op == TEST_HASH_BOTH)
            state = test_plugin_mix(state, b[i]);
        else if (op != TEST_HASH)
            (has_two ? b : a)[i] = state >> 56;
    }

    assert_eq(cxt_run(s.cxt, desc_for(s, op, first, has_two ? second : 0, len)),
              SUCCEEDED);
    assert_hex(rig_load(s.rig, s.result, 8), state);
    dut_mem_read(s.rig->dut, first, found, len + 1);
    g_assert_cmpmem(found, len + 1, a, len + 1);
    dut_mem_read(s.rig->dut, second, found, len + 1);
    g_assert_cmpmem(found, len + 1, b, len + 1);
}

static void test_shapes(struct rig *rig)
{
    static const uint64_t lengths[] = {1, PAGE, PAGE + 1,
                                       SDXI_SLICE_BYTES + 77};
    struct scene s = set_up(rig);

    for (enum test_plugin_op op = 0; op <= TEST_SCRAMBLE; op++)
        for (size_t i = 0; op != TEST_GAP && i < G_N_ELEMENTS(lengths); i++)
            check_op(s, op, lengths[i]);
}

static void test_failures(struct rig *rig)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_random(rig, 2 * PAGE);
    struct sdxi_desc hash = desc_for(s, TEST_HASH, src, 0, 2 * PAGE);

    cxt_expect_refusal(s.cxt, desc_for(s, TEST_GAP, src, 0, 1),
                       "*subtype 0x3 is not an operation*");
    cxt_expect_failure(s.cxt, desc_for(s, TEST_HASH_BOTH, src, DUT_HOLE, 1),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1), "*read the addr1*");
    cxt_expect_failure(s.cxt, desc_for(s, TEST_NOISE, DUT_HOLE, 0, 1),
                       FAULT(DSC_BUF, ACCESS, .buffer = 0),
                       "*write the addr0*");
    cxt_expect_failure(s.cxt, with_keys(hash, 9, 0),
                       FAULT(DSC_AKEY, VALIDATION),
                       "*AKey 9, which is not valid*");
    rig_inject(rig, "fail:op=tester:nth=1;fail:op=scramble");
    cxt_expect_failure(s.cxt, hash, FAULT(DSC_BUF, ACCESS, .buffer = 0),
                       "*(HASH): failed by an inject rule");
    hash.control = sdxi_to_le(64, TEST_PLUGIN_REFUSE);
    cxt_expect_refusal(s.cxt, hash,
                       "*(HASH): the plug-in refuses it: control says so");
    assert_hex(rig_load(rig, s.result, 8), 0);
    /* Nothing of the descriptor that failed is left for the next. */
    check_op(s, TEST_HASH, 2 * PAGE);
}

static void test_overlap(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_random(rig, PAGE);

    cxt_submit(s.cxt, desc_for(s, mistake ? TEST_SCRAMBLE : TEST_HASH_BOTH, src,
                               src + 1, 64));
    rig_expect_finding(rig, "*(SCRAMBLE): the addr0 buffer at *overlap*");
}

void add_plugin_tests(void)
{
    rig_add("/plugin/shapes", test_shapes,
            VERSION_1_1(.has_plugin = true, .strict = true));
    rig_add("/plugin/failures", test_failures, VERSION_1_1(.has_plugin = true));
    rig_add_finding("buffers-overlap/plugin", test_overlap,
                    VERSION_1_1(.has_plugin = true));
}
