/* SPDX-License-Identifier: MIT */
/* The order of software's stores to a ring, with a host that shows them. */
#include "host.h"

#define SLOT_BYTES   sizeof(struct sdxi_desc)
#define HEADER_BYTES sizeof(uint64_t)

/* The bytes of context 1's ring that the host watches. */
static size_t watched_bytes;

static void watch_stores(void *host, uint16_t cxt, size_t offset,
                         const struct sdxi_mapping *mapping)
{
    if (cxt != 1)
        return;
    if (offset == SDXI_WATCH_WRITE_INDEX) {
        watched_bytes = 0;
    } else {
        assert_eq(offset, watched_bytes);
        watched_bytes += mapping->len;
    }
}

static void give_watch(struct rig *rig, struct sdxi_host_ops ops)
{
    ops.watch_stores = watch_stores;
    host_set_ops(rig->dut, &ops);
    rig_activate(rig);
}

static struct cxt *start_with(struct rig *rig, uint32_t entries)
{
    struct cxt *cxt;

    give_watch(rig, host_ops);
    cxt = cxt_new(rig, 1, entries);
    cxt_start(cxt);
    return cxt;
}

static struct cxt *start(struct rig *rig)
{
    return start_with(rig, 1024);
}

/* Stores some bytes of a descriptor into its slot, a word at a time. */
static void store(struct cxt *cxt, uint64_t index, struct sdxi_desc desc,
                  size_t from, size_t to)
{
    struct rig *rig = cxt->rig;
    uint64_t slot = cxt_slot(cxt, index);

    for (size_t at = from; at < to; at += sizeof(uint64_t)) {
        struct sdxi_store seen = {
            .cxt = cxt->id,
            .offset = slot + at - cxt->ring,
            .len = sizeof(uint64_t),
            .first_byte = rig_load(rig, slot, 1),
            .write_index = rig_load(rig, cxt->write_index, 8),
        };

        if (seen.offset < watched_bytes &&
            !sdxi_fn_store_begins(rig->dut->fn, &seen))
            watched_bytes = 0;
        dut_mem_write(rig->dut, slot + at, (uint8_t *)&desc + at, seen.len);
    }
}

static void store_header(struct cxt *cxt, uint64_t index)
{
    store(cxt, index, with_flags(NOP, SDXI_DSC_VL), 0, HEADER_BYTES);
}

static void store_body(struct cxt *cxt, uint64_t index)
{
    store(cxt, index, NOP, HEADER_BYTES, SLOT_BYTES);
}

static void store_whole(struct cxt *cxt, uint64_t index)
{
    store(cxt, index, with_flags(NOP, SDXI_DSC_VL), 0, SLOT_BYTES);
}

/* Advances Write_Index, and then fills the slot. */
static void push(struct cxt *cxt, bool header_first)
{
    uint64_t index = cxt_reserve(cxt, 1);

    if (header_first)
        store_header(cxt, index);
    store_body(cxt, index);
    if (!header_first)
        store_header(cxt, index);
}

static void submit(struct cxt *cxt, bool header_first)
{
    push(cxt, header_first);
    cxt_ring(cxt);
}

/* Has the function look at the ring with no doorbell, as a busy one does. */
static void overtake(struct cxt *cxt)
{
    uint64_t before = cxt_read_index(cxt);

    sdxi_fn_doorbell(cxt->rig->dut->fn, cxt->id);
    dut_settle(cxt->rig->dut);
    g_assert_cmpuint(cxt_read_index(cxt), >, before);
}

static void test_header_first(struct rig *rig, bool mistake)
{
    submit(start(rig), mistake);
    rig_expect_finding(rig, "context 1, descriptor 0 (NOP): byte 8 of its slot "
                            "was written when it already had vl = 1 and "
                            "Write_Index covered it");
}

static void test_struct_copy(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    if (mistake)
        cxt_reserve(cxt, 1);
    store_whole(cxt, 0);
    if (!mistake)
        cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0*byte 8 of*");
}

/* The valid bit is one that an earlier use of the ring left behind. */
static void test_stale_bit(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    cxt_fill(cxt, 0, NOP);
    if (mistake)
        cxt_reserve(cxt, 1);
    store_body(cxt, 0);
    store_header(cxt, 0);
    if (!mistake)
        cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0*byte 8 of*");
}

static void test_late_flag(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    struct sdxi_desc fenced = with_flags(NOP, SDXI_DSC_FE | SDXI_DSC_VL);

    store_body(cxt, cxt_reserve(cxt, 1));
    store(cxt, 0, mistake ? with_flags(NOP, SDXI_DSC_VL) : NOP, 0,
          HEADER_BYTES);
    store(cxt, 0, fenced, 0, HEADER_BYTES);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0*byte 0 of*");
}

static void test_overtaken(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t index = cxt_reserve(cxt, 1);

    /* Only csb_ptr is needed for the function to complete the descriptor. */
    store(cxt, index, NOP, mistake ? SLOT_BYTES - 8 : HEADER_BYTES, SLOT_BYTES);
    store_header(cxt, index);
    overtake(cxt);
    /* Without the mistake, this is software clearing a slot that is free. */
    store_body(cxt, index);
    cxt_ring(cxt);
    rig_expect_finding(rig, "context 1, descriptor 0: byte 8 of*");
}

static void test_last_watched_slot(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    for (int i = 1; i < SDXI_STORE_WATCH_SLOTS; i++)
        submit(cxt, false);
    submit(cxt, mistake);
    rig_expect_finding(rig, "*descriptor 255*");
}

static void test_later_lap(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start_with(rig, 8);

    /* The ring goes round with no doorbell between two uses of a slot. */
    for (int i = 0; i < 20; i++) {
        push(cxt, false);
        overtake(cxt);
    }
    submit(cxt, mistake);
    rig_expect_finding(rig, "*descriptor 20*");
}

/* The ring of a stopped context is software's, and a start watches it anew. */
static void test_restart(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    push(cxt, true);
    cxt_start(cxt);
    submit(cxt, mistake);
    rig_expect_finding(rig, "*descriptor 1*");
}

/* While this is set, context 1's ring is at the same place in a second copy. */
static struct {
    uint64_t from, to;
} moved;

static enum sdxi_status map_moved(void *host, struct sdxi_access *access,
                                  struct sdxi_mapping *mapping)
{
    struct sdxi_access real = *access;

    if (access->addr - moved.from < PAGE)
        real.addr += moved.to - moved.from;
    return host_ops.map(host, &real, mapping);
}

/* The host goes on watching a page that is no longer the ring's. */
static void test_moved_page(struct rig *rig, bool mistake)
{
    struct sdxi_host_ops ops = host_ops;
    struct sdxi_desc desc = with_flags(NOP, SDXI_DSC_VL);
    struct cxt *cxt;

    moved.from = moved.to = 0;
    ops.map = map_moved;
    give_watch(rig, ops);
    cxt = cxt_new(rig, 1, 1024);
    cxt_start(cxt);
    if (!mistake) {
        moved.from = cxt->ring;
        moved.to = rig_alloc(rig, PAGE);
        dut_mem_write(rig->dut, moved.to, &desc, sizeof(desc));
    }
    submit(cxt, true);
    assert_eq(cxt_read_index(cxt), 1);
    rig_expect_finding(rig, "*descriptor 0*");
}

static void test_watch_ends(struct rig *rig)
{
    struct cxt *cxt = start_with(rig, 32);

    for (int i = 0; i < SDXI_STORE_WATCH_SLOTS; i++)
        submit(cxt, false);
    assert_eq(watched_bytes, 32 * SLOT_BYTES);
    submit(cxt, false);
    assert_eq(watched_bytes, 0);
}

void add_store_tests(void)
{
    rig_add_finding("published-early/header-first", test_header_first, NULL);
    rig_add_finding("published-early/struct-copy", test_struct_copy, NULL);
    rig_add_finding("published-early/stale-bit", test_stale_bit, NULL);
    rig_add_finding("published-early/late-flag", test_late_flag, NULL);
    rig_add_finding("published-early/overtaken", test_overtaken, NULL);
    rig_add_finding("published-early/last-slot", test_last_watched_slot, NULL);
    rig_add_finding("published-early/later-lap", test_later_lap, NULL);
    rig_add_finding("published-early/restart", test_restart, NULL);
    rig_add_finding("published-early/moved-page", test_moved_page, NULL);
    rig_add("/stores/watch-ends", test_watch_ends,
            &(struct dut_config){.strict = true});
}
