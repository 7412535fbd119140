/* SPDX-License-Identifier: MIT */
/* Accesses to memory that the host says is not allocated. */
#include "host.h"

static struct {
    const uint8_t *start;
    size_t len;
    enum sdxi_poison kind;
} poisoned;

static enum sdxi_poison
find_poison(void *host, const struct sdxi_mapping *mapping, size_t *offset)
{
    uintptr_t start = (uintptr_t)poisoned.start, ptr = (uintptr_t)mapping->ptr;

    if (ptr >= start + poisoned.len || start >= ptr + mapping->len)
        return SDXI_POISON_NONE;
    *offset = MAX(start, ptr) - ptr;
    return poisoned.kind;
}

static void poison(struct rig *rig, uint64_t addr, size_t len,
                   enum sdxi_poison kind)
{
    poisoned.start = rig->dut->ram + (addr - DUT_RAM_BASE);
    poisoned.len = len;
    poisoned.kind = kind;
}

static void give_allocator(struct rig *rig)
{
    struct sdxi_host_ops ops = host_ops;

    ops.find_poison = find_poison;
    host_set_ops(rig->dut, &ops);
    poisoned.kind = SDXI_POISON_NONE;
}

static struct cxt *start(struct rig *rig)
{
    give_allocator(rig);
    return rig_start(rig, 1);
}

/* Without the mistake, the freed memory is what follows the given bytes. */
static void free_bytes(struct rig *rig, bool mistake, uint64_t addr, size_t len)
{
    poison(rig, mistake ? addr : addr + len, len, SDXI_POISON_FREED);
}

static void test_freed_destination(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t src = rig_random(rig, 64), dst = rig_alloc(rig, 128);

    free_bytes(rig, mistake, dst, 64);
    assert_eq(cxt_run(cxt, desc_copy(dst, src, 64)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, 64));
    rig_expect_finding(rig, "context 1, descriptor 0 (COPY): the function "
                            "writes 64 bytes of the addr1 buffer at 0x*, but "
                            "the memory at 0x* has been freed");
}

static void test_freed_source(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t src = rig_random(rig, 128), dst = rig_alloc(rig, 64);

    free_bytes(rig, mistake, src, 64);
    cxt_run(cxt, desc_copy(dst, src, 64));
    rig_expect_finding(rig, "*reads 64 bytes of the addr0 buffer*");
}

/* What counts is the time of the access, and not that of the doorbell. */
static void test_freed_in_flight(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t dst = rig_alloc(rig, 8);

    rig_inject(rig, "delay:time=1ms");
    cxt_submit(cxt, desc_store(dst, 1));
    if (!mistake)
        dut_advance(rig->dut, 10 * MSEC);
    poison(rig, dst, 8, SDXI_POISON_FREED);
    dut_advance(rig->dut, 10 * MSEC);
    rig_expect_finding(rig, "*(WRT_IMM): the function writes 8 bytes*");
}

static void test_freed_operand(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t word = rig_alloc(rig, 8);

    free_bytes(rig, mistake, word, 4);
    cxt_run(cxt, desc_atomic(SDXI_OP_UADD, 4, word, 1, 0, 0));
    rig_expect_finding(rig, "*(UADD): the function writes 4 bytes*");
}

static void test_freed_block(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    free_bytes(rig, mistake, cxt_queue(cxt, NOP), sizeof(struct sdxi_cst_blk));
    cxt_ring(cxt);
    rig_expect_finding(rig, "*(NOP): *writes 8 bytes of the csb_ptr block*");
}

static void test_freed_key(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);

    free_bytes(rig, mistake, cxt->akeys, sizeof(struct sdxi_key_ent));
    cxt_run(cxt, desc_store(rig_alloc(rig, 8), 1));
    rig_expect_finding(rig, "*reads 16 bytes of the AKey entry*");
}

static void test_freed_read_index(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    uint64_t index = cxt->sts + offsetof(struct sdxi_cxt_sts, read_index);

    poison(rig, mistake ? index : rig_alloc(rig, 8), 8, SDXI_POISON_FREED);
    cxt_run(cxt, NOP);
    rig_expect_finding(rig, "context 1: *writes 8 bytes of CXT_STS*");
}

static void test_freed_log(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    char *reports;

    free_bytes(rig, mistake, rig->log, sizeof(struct sdxi_errlog_ent));
    cxt_submit(cxt, with_keys(desc_store(rig_alloc(rig, 8), 1), 9, 0));
    cxt_expect_entry(cxt, FAULT(DSC_AKEY, VALIDATION));
    /* The first line is the fault's own. */
    reports = rig->dut->reports->str;
    g_string_erase(rig->dut->reports, 0, strchr(reports, '\n') + 1 - reports);
    rig_expect_finding(rig, "*writes 64 bytes of the error log*");
}

static void test_freed_in_target(struct rig *rig, bool mistake)
{
    struct cxt *cxt = start(rig);
    struct rig *target = rig_beside(rig, 2, 0, NULL);
    uint64_t dst = rig_alloc(target, 16);

    give_allocator(target);
    rig_grant(target, 1, rig, SDXI_KEY_VL);
    cxt_set_remote_key(cxt, 1, 2, 1);
    free_bytes(target, mistake, dst, 8);
    cxt_run(cxt, with_keys(desc_store(dst, 1), 1, 0));
    rig_expect_finding(rig, "*(WRT_IMM): the function writes 8 bytes*");
    rig_free(target);
}

static void test_one_byte_past(struct rig *rig, bool mistake)
{
    const uint64_t size = 3 * SDXI_SLICE_BYTES + 100;
    struct cxt *cxt = start(rig);
    uint64_t src = rig_alloc(rig, size + 1), dst = rig_alloc(rig, size + 1);
    g_autofree char *pattern =
        g_strdup_printf("*, but the memory at 0x%" G_GINT64_MODIFIER
                        "x is outside the allocation",
                        dst + size);

    poison(rig, dst + size, 1, SDXI_POISON_OUT_OF_BOUNDS);
    cxt_run(cxt, desc_copy(dst, src, size + mistake));
    rig_expect_finding(rig, pattern);
}

/* Strict mode itself looks at the slots that wait behind a held descriptor. */
static void test_peeks_are_not_accesses(struct rig *rig)
{
    struct cxt *cxt = start(rig);

    rig_inject(rig, "hold");
    cxt_push(cxt, NOP);
    cxt_push(cxt, NOP);
    poison(rig, cxt_slot(cxt, 1), sizeof(struct sdxi_desc), SDXI_POISON_FREED);
    cxt_ring(cxt);
    rig_expect_reports(rig, "");
}

void add_poison_tests(void)
{
    rig_add_finding("dma-after-free/destination", test_freed_destination, NULL);
    rig_add_finding("dma-after-free/source", test_freed_source, NULL);
    rig_add_finding("dma-after-free/in-flight", test_freed_in_flight, NULL);
    rig_add_finding("dma-after-free/operand", test_freed_operand, NULL);
    rig_add_finding("dma-after-free/block", test_freed_block, NULL);
    rig_add_finding("dma-after-free/key", test_freed_key, NULL);
    rig_add_finding("dma-after-free/read-index", test_freed_read_index, NULL);
    rig_add_finding("dma-after-free/log", test_freed_log, NULL);
    rig_add_finding("dma-after-free/target", test_freed_in_target, NULL);
    rig_add_finding("dma-out-of-bounds", test_one_byte_past, NULL);
    rig_add("/poison/peeks", test_peeks_are_not_accesses,
            &(struct dut_config){.strict = true});
}
