/* SPDX-License-Identifier: MIT */
/* The most work that software can ask for: turns stay short and fair. */
#include "host.h"

#define LARGEST_COPY desc_copy(ENDLESS + (1ULL << 32), ENDLESS, 1ULL << 32)
#define LARGEST_REPCOPY \
    desc_repcopy(ENDLESS + (1ULL << 32), ENDLESS, PAGE, SDXI_REPCOPY_MAX_COPIES)

/* Each turn must be busy, and keep to a slice and a few accesses a step. */
static void take_turns(struct dut *dut, unsigned int turns)
{
    while (turns--) {
        dut->accesses = dut->dirty_bytes = 0;
        g_assert_true(sdxi_fn_run(dut->fn));
        g_assert_cmpuint(dut->dirty_bytes, <=, SDXI_SLICE_BYTES + PAGE);
        g_assert_cmpuint(dut->accesses, <=, SDXI_SLICE_BYTES / 32);
    }
}

static uint64_t bytes_of(struct cxt *cxt)
{
    struct sdxi_cxt_status status;

    g_assert_true(sdxi_fn_cxt_status(cxt->rig->dut->fn, cxt->id, &status));
    return status.counters.bytes;
}

static void resume_with(struct rig *rig, enum sdxi_fn_gsr request)
{
    rig->dut->paused = false;
    rig_request(rig, request);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
}

static void test_fairness(struct rig *rig)
{
    struct cxt *a = rig_start(rig, 1), *b = rig_start(rig, 2);
    struct cxt *small = rig_start(rig, 3);
    uint64_t block;

    rig->dut->paused = true;
    cxt_submit(a, LARGEST_COPY);
    cxt_submit(b, LARGEST_REPCOPY);
    take_turns(rig->dut, 20);
    assert_eq(bytes_of(a), 10 * SDXI_SLICE_BYTES);
    assert_eq(bytes_of(b), 10 * SDXI_SLICE_BYTES);

    block = cxt_submit(small, NOP);
    take_turns(rig->dut, 3);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    resume_with(rig, SDXI_GSRV_STOP_HD);
}

/* The largest ring, all of it published. It has this one descriptor so far. */
static struct cxt *largest_context(struct rig *rig, uint16_t id,
                                   struct sdxi_desc desc)
{
    struct cxt *cxt = cxt_new(rig, id, 1);

    cxt->entries = UINT32_MAX;
    cxt_publish(cxt);
    cxt_fill(cxt, 0, desc);
    cxt_reserve(cxt, UINT32_MAX);
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    return cxt;
}

static void test_largest_ring(struct rig *rig)
{
    uint64_t block = rig_block(rig, 1);
    struct cxt *cxt;

    rig_activate(rig);
    cxt = largest_context(rig, 1, with_block(LARGEST_COPY, block));
    rig->dut->paused = true;
    cxt_ring(cxt);
    take_turns(rig->dut, 8);
    resume_with(rig, SDXI_GSRV_STOP_HD);
    assert_eq(rig_outcome(rig, block), FAILED);

    rig_request(rig, SDXI_GSRV_ACTIVE);
    cxt = largest_context(rig, 2, LARGEST_COPY);
    rig->dut->paused = true;
    cxt_ring(cxt);
    take_turns(rig->dut, 8);
    dut_reset(rig->dut);
    rig->dut->accesses = 0;
    g_assert_false(sdxi_fn_run(rig->dut->fn));
    assert_eq(rig->dut->accesses, 0);
}

/* A producer that keeps up with the function. */
static void test_endless_nops(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig->dut->paused = true;
    for (int i = 0; i < 8; i++) {
        while (cxt->next - cxt_read_index(cxt) < cxt->entries)
            cxt_push(cxt, NOP);
        cxt_ring(cxt);
        take_turns(rig->dut, 1);
    }
    resume_with(rig, SDXI_GSRV_STOP_SF);
    g_assert_cmpuint(cxt_read_index(cxt), <, cxt->next);
}

/* Every context is context 1 again, which no driver could mean. */
static void test_everything_at_once(struct rig *rig)
{
    struct dut *dut = rig->dut;
    uint64_t l1 = rig_alloc(rig, PAGE);
    struct sdxi_cxt_l1_ent entry;
    struct cxt *cxt;

    rig_activate(rig);
    cxt = largest_context(rig, 1, LARGEST_REPCOPY);
    dut_mem_read(dut, cxt->l1_entry, &entry, sizeof(entry));
    for (int i = 0; i < SDXI_L1_ENTRIES; i++)
        dut_mem_write(dut, l1 + i * sizeof(entry), &entry, sizeof(entry));
    for (int i = 0; i < SDXI_L2_ENTRIES; i++)
        rig_store(rig, rig->l2 + i * 8, l1 | SDXI_L2_VL, 8);

    /* Each finds the descriptor valid, and then waits for its first page. */
    host_trap(dut, ENDLESS, ENDLESS_BYTES, SDXI_WAIT);
    for (uint32_t id = 0; id < SDXI_MAX_CONTEXTS; id++) {
        rig_store(rig, cxt->ring, SDXI_DSC_VL, 1);
        sdxi_fn_doorbell(dut->fn, id);
        dut_settle(dut);
    }
    assert_eq(dut->trap.hits, SDXI_MAX_CONTEXTS);
    dut->paused = true;
    host_release(dut);
    take_turns(dut, 64);
    resume_with(rig, SDXI_GSRV_STOP_HD);
}

static void test_idle_is_free(struct rig *rig)
{
    assert_eq(cxt_run(rig_start(rig, 65535), NOP), SUCCEEDED);
    rig->dut->accesses = 0;
    sdxi_fn_doorbell(rig->dut->fn, SDXI_MAX_CONTEXTS);
    sdxi_fn_doorbell(rig->dut->fn, UINT64_MAX);
    g_assert_false(sdxi_fn_run(rig->dut->fn));
    assert_eq(rig->dut->accesses, 0);
    assert_hex(sdxi_fn_deadline(rig->dut->fn), SDXI_NEVER);
}

void add_load_tests(void)
{
    static const struct dut_config most = {.contexts = SDXI_MAX_CONTEXTS};

    rig_add("/load/fairness", test_fairness, NULL);
    rig_add("/load/largest-ring", test_largest_ring, NULL);
    rig_add("/load/endless-nops", test_endless_nops, NULL);
    rig_add("/load/everything-at-once", test_everything_at_once, &most);
    rig_add("/load/idle-is-free", test_idle_is_free, &most);
}
