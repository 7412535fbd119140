/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The largest of everything. */
#include "tests.h"

/*
 * This much RAM holds a destination of 4 GiB at MACHINE_HIGH_RAM. Little of it
 * is touched.
 */
#define BIG_MACHINE (MACHINE_RAM_END + 4 * GiB)

/* The function may add this much to QEMU's own memory while it works. */
#define GROWTH (8 * MIB)

/* The buffer is copied onto itself, which spares the host the memory. */
static struct sdxi_desc largest_copy(void)
{
    return desc_copy(MACHINE_HIGH_RAM, MACHINE_HIGH_RAM, SDXI_COPY_MAX_BYTES);
}

static uint64_t bytes_moved(struct rig *rig, unsigned int id)
{
    g_autoptr(QDict) context = dut_context_status(rig->dut, id);

    return context ? qdict_get_int(context, "bytes") : 0;
}

/* The ring claims to be full, though only its start is in RAM. */
static struct cxt *start_largest_ring(struct rig *rig)
{
    struct cxt *cxt;

    rig->dut->busy = false;
    rig_activate(rig);
    cxt = cxt_new(rig, 1, 0x20000);
    while (cxt->next < cxt->entries) {
        cxt_push(cxt, largest_copy());
    }
    cxt->entries = UINT32_MAX;
    cxt_reserve(cxt, cxt->entries - cxt->next);
    cxt_publish(cxt);
    cxt_set_state(cxt, SDXI_CXTV_RUN);

    rig->dut->busy = true;
    cxt_ring(cxt);
    AWAIT(bytes_moved(rig, 1) > 0);
    return cxt;
}

static void test_largest_ring(void)
{
    struct rig *rig = rig_boot(&(struct setup){.ram_size = BIG_MACHINE});
    struct cxt *cxt = start_largest_ring(rig);
    uint64_t block;

    /* The admin context gets its turns. */
    block = cxt_submit(rig->admin,
                       desc_admin(SDXI_OP_CXT_STOP, SDXI_ADMIN_HS, 1, 1));
    AWAIT(rig_outcome(rig, block) == SUCCEEDED);
    AWAIT(cxt_state(cxt) == SDXI_CXTV_STOP_SW);

    dut_reset(rig->dut);
    cxt = start_largest_ring(rig);
    rig_request(rig, SDXI_GSRV_STOP_HD);
    AWAIT(rig_state(rig) == SDXI_GSV_STOP);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);

    dut_reset(rig->dut);
    start_largest_ring(rig);
    rig->dut->busy = false;
    dut_reset(rig->dut);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    rig_free(rig);
}

static void test_impossible_index(struct rig *rig)
{
    static const uint64_t indexes[] = {1025, 1ULL << 32, UINT64_MAX};
    struct cxt *cxt = rig_start(rig, 1);

    for (size_t i = 0; i < ARRAY_SIZE(indexes); i++) {
        rig_store(rig, cxt->write_index, indexes[i], 8);
        cxt_ring(cxt);
        cxt_expect_error(cxt, FAULT(WRT_IDX, VALIDATION), "*Write_Index is*");
        rig_store(rig, cxt->write_index, 0, 8);
        cxt_recover(cxt);
    }
    exercise(cxt);
}

/* Gives every context but 0 a ring slot and a status block of its own. */
static uint64_t fill_all_contexts(struct rig *rig)
{
    uint64_t each = 256, base = rig_alloc(rig, SDXI_MAX_CONTEXTS * each);
    uint64_t tables = rig_alloc(rig, SDXI_L2_ENTRIES * PAGE);
    struct cxt cxt = *rig->admin;
    struct sdxi_desc fill = desc_repcopy(
        MACHINE_HIGH_RAM, rig_random(rig, PAGE), PAGE, SDXI_REPCOPY_MAX_COPIES);

    for (unsigned int i = 0; i < SDXI_L2_ENTRIES; i++) {
        rig_store(rig, rig->l2 + 8 * i, (tables + i * PAGE) | SDXI_L2_VL, 8);
    }
    rig->admin->l1_entry = tables;
    cxt_publish(rig->admin);

    cxt.entries = UINT32_MAX;
    for (unsigned int id = 1; id < SDXI_MAX_CONTEXTS; id++) {
        cxt.l1_entry = tables + id * sizeof(struct sdxi_cxt_l1_ent);
        cxt.ring = base + id * each;
        cxt.ctl = cxt.ring + 64;
        cxt.sts = cxt.ring + 128;
        cxt.write_index = cxt.ring + 192;
        cxt.next = 0;
        cxt_publish(&cxt);
        cxt_push(&cxt, id % 2 ? fill : largest_copy());
        cxt_reserve(&cxt, cxt.entries - 1);
    }
    return cxt.ring;
}

static void test_everything_at_once(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .ram_size = BIG_MACHINE, .config.contexts = SDXI_MAX_CONTEXTS});
    struct machine *m = rig->dut->m;
    uint64_t last_slot, before = machine_memory(m, "RssAnon");
    uint64_t mapped = machine_memory(m, "VmData");

    rig_activate(rig);
    last_slot = fill_all_contexts(rig);
    rig->dut->busy = true;
    cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_START_NM, SDXI_ADMIN_DV, 1,
                                      SDXI_MAX_CONTEXTS - 1));
    AWAIT(!(rig_load(rig, last_slot, 1) & SDXI_DSC_VL));
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 0);
    g_assert_cmpuint(machine_memory(m, "RssAnon"), <, before + GROWTH);
    g_assert_cmpuint(machine_memory(m, "VmData"), <, mapped + GROWTH);

    rig_request(rig, SDXI_GSRV_STOP_HD);
    AWAIT(rig_state(rig) == SDXI_GSV_STOP);
    g_assert_cmpuint(machine_memory(m, "RssAnon"), <, before + GROWTH);
    rig_free(rig);
}

/* Where an SR-IOV capability could be, writes do nothing. */
static void test_no_vfs(struct rig *rig)
{
    struct dut *dut = rig->dut;
    struct cxt *cxt = rig_start(rig, 1);

    for (unsigned int at = 0x140; at < 0x400; at += 4) {
        config_write(dut->m, dut->bdf, at, 4, ~0U);
    }
    for (unsigned int function = 1; function < 8; function++) {
        assert_hex(config_read(dut->m, dut->bdf + function, 0, 4), ~0U);
    }
    cxt_expect_refusal(
        rig->admin, desc_admin(SDXI_OP_CXT_STOP, SDXI_ADMIN_VF, 1, 1), "*vf*");
    exercise(cxt);
}

void add_limit_tests(void)
{
    g_test_add_func("/qemu/limits/largest-ring", test_largest_ring);
    rig_add("/qemu/limits/impossible-index", test_impossible_index, NULL);
    g_test_add_func("/qemu/limits/everything-at-once", test_everything_at_once);
    rig_add("/qemu/limits/no-vfs", test_no_vfs, NULL);
}
