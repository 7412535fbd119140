/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work for tests that are about something else. */
#include "tests.h"

/* A flood copies half a terabyte in all. */
#define FLOOD_ENTRIES 0x40000
#define FLOOD_BYTES   (4 * MIB)

void exercise(struct cxt *cxt)
{
    struct rig *rig = cxt->rig;
    uint64_t len = MIB + 3;
    uint64_t src = rig_random(rig, len), dst = rig_alloc(rig, len);
    uint64_t counter = rig_block(rig, 40);

    dut_take_message(rig->dut, 1);
    cxt_push(cxt, desc_copy(dst, src, len));
    cxt_push(cxt, desc_atomic(SDXI_OP_UADD, 8, counter, 2, 0, 0));
    assert_eq(cxt_run(cxt, with_flags(INTR, SDXI_DSC_FE)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, len));
    assert_eq(rig_load(rig, counter, 8), 42);
    g_assert_true(dut_take_message(rig->dut, 1));
}

struct flood flood_start_into(struct rig *rig, uint16_t id, struct rig *target)
{
    uint64_t src = rig_random(rig, FLOOD_BYTES);
    struct flood flood = {.dst = rig_alloc(rig, FLOOD_BYTES)};

    if (!rig->admin) {
        rig_activate(rig);
    }
    flood.cxt = cxt_new(rig, id, FLOOD_ENTRIES);
    cxt_start(flood.cxt);
    if (target) {
        rig_grant(target, 1, rig, SDXI_KEY_VL);
        cxt_set_remote_key(flood.cxt, 1, rig_sfunc(target), 1);
    }
    while (flood.cxt->next < FLOOD_ENTRIES) {
        cxt_push(flood.cxt, with_keys(desc_copy(flood.dst, src, FLOOD_BYTES), 0,
                                      target != NULL));
        cxt_push(flood.cxt, INTR);
    }
    rig->dut->busy = true;
    cxt_ring(flood.cxt);
    flood_await_progress(&flood);
    return flood;
}

struct flood flood_start(struct rig *rig, uint16_t id)
{
    return flood_start_into(rig, id, NULL);
}

void flood_await_progress(struct flood *flood)
{
    uint64_t index = cxt_read_index(flood->cxt);

    AWAIT(cxt_read_index(flood->cxt) > index + 2);
}

void flood_expect_still(struct flood *flood)
{
    struct rig *rig = flood->cxt->rig;
    struct dut *dut = rig->dut;
    uint64_t index = cxt_read_index(flood->cxt);

    dut_take_message(dut, 0);
    dut_take_message(dut, 1);
    memset(dut->m->ram + flood->dst, 0, FLOOD_BYTES);
    dut->busy = false;
    dut_settle(dut);

    g_assert_cmpuint(index, <, FLOOD_ENTRIES);
    assert_eq(cxt_read_index(flood->cxt), index);
    g_assert_true(rig_is_zero(rig, flood->dst, FLOOD_BYTES));
    g_assert_false(dut_take_message(dut, 0));
    g_assert_false(dut_take_message(dut, 1));
}
