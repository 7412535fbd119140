/* SPDX-License-Identifier: MIT */
/* The discovered groups' operations, on buffers in another function. */
#include "remote.h"

#define LEN (3 * SDXI_SLICE_BYTES + 512)

/* Returns a copy in the target of bytes that the requester has. */
static uint64_t share(struct pair *p, uint64_t here)
{
    uint64_t there = rig_alloc(p->target, LEN + PAGE) + 7;

    assert_eq(cxt_run(p->cxt, desc_put(there, here, LEN)), SUCCEEDED);
    return there;
}

static void test_crc(struct pair *p)
{
    struct rig *rig = p->rig;
    unsigned int type = rig_discover(rig, GUID(CRC));
    struct sdxi_crc crc = sdxi_crc_32c();
    uint64_t here = rig_random(rig, LEN), there = share(p, here);
    uint64_t expected = rig_crc(rig, crc, here, LEN);

    for (unsigned int way = 0; way < 8; way++) {
        bool from_there = way & 1, to_there = way & 2, per_block = way & 4;
        struct rig *receiver = to_there ? p->target : rig;
        uint64_t dst = rig_alloc(receiver, LEN);
        uint64_t results = rig_alloc(rig, 2 * PAGE);
        struct sdxi_desc desc =
            desc_crc(type, crc, results, dst, from_there ? there : here, LEN);

        if (per_block)
            sdxi_desc_set_crc_blocks(&desc, 512);
        assert_eq(cxt_run(p->cxt, with_keys(desc, from_there, to_there)),
                  SUCCEEDED);
        g_assert_true(same_across(receiver, dst, rig, here, LEN));
        if (per_block)
            assert_hex(rig_load(rig, results + LEN / 512 * 4 - 4, 4),
                       rig_crc(rig, crc, here + LEN - 512, 512));
        else
            assert_hex(rig_load(rig, results, 4), expected);
    }
}

static uint64_t run_plugin(struct pair *p, enum test_plugin_op op,
                           uint16_t akey, uint64_t addr0, uint64_t addr1)
{
    uint64_t result = rig_alloc(p->rig, 8);
    struct sdxi_desc desc;

    sdxi_prep_buffers(&desc, rig_discover(p->rig, sdxi_plugin.guid), op, result,
                      akey, addr0, akey, addr1, LEN);
    assert_eq(cxt_run(p->cxt, desc), SUCCEEDED);
    return rig_load(p->rig, result, 8);
}

/* A link reads ahead in one place only, and must still serve two sources. */
static void test_plugin(struct pair *p)
{
    uint64_t a = rig_random(p->rig, LEN + 1), b = rig_random(p->rig, LEN);
    uint64_t far_a = share(p, a), far_b = share(p, b);

    assert_eq(cxt_run(p->cxt, desc_put(far_a + LEN, a + LEN, 1)), SUCCEEDED);
    assert_hex(run_plugin(p, TEST_HASH_BOTH, THERE, far_a, far_b),
               run_plugin(p, TEST_HASH_BOTH, HERE, a, b));
    g_assert_cmpuint(p->rig->dut->world->bytes[1], <, 3 * LEN);
    assert_hex(run_plugin(p, TEST_HASH_BOTH, THERE, far_a, far_a + 1),
               run_plugin(p, TEST_HASH_BOTH, HERE, a, a + 1));
    assert_hex(run_plugin(p, TEST_SCRAMBLE, THERE, far_a, far_b),
               run_plugin(p, TEST_SCRAMBLE, HERE, a, b));
    g_assert_true(same_across(p->rig, b, p->target, far_b, LEN));
}

void add_remote_operation_tests(void)
{
    const struct dut_config *config = VERSION_1_1(.has_plugin = true);

    pair_add("/remote/near/crc", test_crc, NEAR_SFUNC, config);
    pair_add("/remote/far/crc", test_crc, FAR_SFUNC, config);
    pair_add("/remote/near/plugin", test_plugin, NEAR_SFUNC, config);
    pair_add("/remote/far/plugin", test_plugin, FAR_SFUNC, config);
}
