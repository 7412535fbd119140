/* SPDX-License-Identifier: MIT */
/* The rig's memory, its function, and the life of a test. */
#include "rig.h"

struct test_case {
    rig_test *test;
    struct dut_config config;
};

struct rig *rig_new(const struct dut_config *config)
{
    struct rig *rig = g_new0(struct rig, 1);

    rig->dut = dut_new(config);
    rig->strict = config->strict;
    rig->unused = DUT_RAM_BASE;
    rig->op_groups = RIG_OP_GROUPS;
    rig->cxts = g_ptr_array_new_with_free_func(g_free);
    rig->doorbell_stride = SDXI_DOORBELL_BYTES(
        SDXI_GET(SDXI_CAP0_DB_STRIDE, rig_read(rig, SDXI_MMIO_CAP0)));
    return rig;
}

void rig_free(struct rig *rig)
{
    rig_expect_reports(rig, "");
    if (rig_read(rig, SDXI_MMIO_ERR_CFG) & SDXI_ERR_CFG_EN)
        assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT),
                  rig_read(rig, SDXI_MMIO_ERR_RD));
    dut_free(rig->dut);
    g_ptr_array_unref(rig->cxts);
    g_free(rig);
}

static void run_case(const void *data)
{
    const struct test_case *test_case = data;
    struct rig *rig = rig_new(&test_case->config);

    test_case->test(rig);
    rig_free(rig);
}

void rig_add(const char *path, rig_test *test, const struct dut_config *config)
{
    struct test_case *test_case = g_new0(struct test_case, 1);

    test_case->test = test;
    if (config)
        test_case->config = *config;
    g_test_add_data_func_full(path, test_case, run_case, g_free);
}

uint64_t rig_alloc(struct rig *rig, uint64_t size)
{
    uint64_t align = MIN(size, PAGE);
    uint64_t addr = (rig->unused + align - 1) / align * align;

    rig->unused = addr + size;
    g_assert_cmphex(rig->unused, <=, DUT_RAM_BASE + DUT_RAM_BYTES);
    return addr;
}

uint64_t rig_load(struct rig *rig, uint64_t addr, unsigned int size)
{
    uint64_t value = 0;

    dut_mem_read(rig->dut, addr, &value, size);
    return GUINT64_FROM_LE(value);
}

void rig_store(struct rig *rig, uint64_t addr, uint64_t value,
               unsigned int size)
{
    value = GUINT64_TO_LE(value);
    dut_mem_write(rig->dut, addr, &value, size);
}

/* No byte is 0, so one that was not copied always shows. */
uint64_t rig_random(struct rig *rig, uint64_t size)
{
    uint64_t addr = rig_alloc(rig, size), state = addr;
    g_autofree uint8_t *bytes = g_malloc(size);

    for (uint64_t i = 0; i < size; i++) {
        state = state * 6364136223846793005 + 1;
        bytes[i] = state >> 56 | 1;
    }
    dut_mem_write(rig->dut, addr, bytes, size);
    return addr;
}

bool rig_same(struct rig *rig, uint64_t a, uint64_t b, uint64_t size)
{
    g_autofree uint8_t *bytes = g_malloc(2 * size);

    dut_mem_read(rig->dut, a, bytes, size);
    dut_mem_read(rig->dut, b, bytes + size, size);
    return memcmp(bytes, bytes + size, size) == 0;
}

bool rig_is_zero(struct rig *rig, uint64_t addr, uint64_t size)
{
    g_autofree uint8_t *bytes = g_malloc0(2 * size);

    dut_mem_read(rig->dut, addr, bytes, size);
    return memcmp(bytes, bytes + size, size) == 0;
}

uint64_t rig_read(struct rig *rig, uint64_t offset)
{
    return dut_reg_read(rig->dut, offset, 8);
}

void rig_write(struct rig *rig, uint64_t offset, uint64_t value)
{
    dut_reg_write(rig->dut, offset, value, 8);
    dut_settle(rig->dut);
}

void rig_modify(struct rig *rig, uint64_t offset, uint64_t mask, uint64_t bits)
{
    rig_write(rig, offset, (rig_read(rig, offset) & ~mask) | bits);
}

void rig_request(struct rig *rig, enum sdxi_fn_gsr request)
{
    rig_modify(rig, SDXI_MMIO_CTL0, SDXI_CTL0_FN_GSR, request);
}

enum sdxi_fn_gsv rig_state(struct rig *rig)
{
    return rig_read(rig, SDXI_MMIO_STS0);
}

void rig_prepare(struct rig *rig)
{
    uint64_t offered =
        SDXI_GET(SDXI_CAP1_OPB_000_CAP, rig_read(rig, SDXI_MMIO_CAP1));

    rig->op_groups |= offered & SDXI_BITS(31, SDXI_FIRST_DISCOVERED_TYPE);
    rig->l2 = rig_alloc(rig, PAGE);
    rig->log = rig_alloc(rig, PAGE);
    rig_modify(rig, SDXI_MMIO_CTL2, SDXI_CTL2_OPB_000_AVL,
               SDXI_PUT(SDXI_CTL2_OPB_000_AVL, rig->op_groups));
    rig_write(rig, SDXI_MMIO_CXT_L2, rig->l2);
    rig_write(rig, SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN);
    rig_write(rig, SDXI_MMIO_ERR_CFG, rig->log | SDXI_ERR_CFG_EN);
    rig_write(rig, SDXI_MMIO_CTL0, SDXI_CTL0_FN_ERR_INTR_EN);
    rig->admin = cxt_new(rig, SDXI_ADMIN_CXT, SDXI_MIN_RING_ENTRIES);
    cxt_set_state(rig->admin, SDXI_CXTV_RUN);
}

void rig_activate(struct rig *rig)
{
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
}

struct cxt *rig_start(struct rig *rig, uint16_t id)
{
    struct cxt *cxt;

    if (!rig->admin)
        rig_activate(rig);
    cxt = cxt_new(rig, id, SDXI_MIN_RING_ENTRIES);
    cxt_start(cxt);
    return cxt;
}

void rig_admin(struct rig *rig, enum sdxi_op op, uint32_t param, uint16_t first,
               uint16_t last)
{
    assert_eq(cxt_run(rig->admin, desc_admin(op, param, first, last)),
              SUCCEEDED);
}

void rig_inject(struct rig *rig, const char *rules)
{
    g_autofree char *why = dut_inject(rig->dut, rules);

    g_assert_cmpstr(why, ==, NULL);
    dut_settle(rig->dut);
}

unsigned int rig_interrupts(struct rig *rig, unsigned int vector)
{
    return dut_interrupts(rig->dut, vector);
}

uint64_t rig_block(struct rig *rig, uint64_t signal)
{
    uint64_t block = rig_alloc(rig, sizeof(struct sdxi_cst_blk));

    rig_store(rig, block, signal, 8);
    return block;
}

enum outcome rig_outcome(struct rig *rig, uint64_t block)
{
    struct sdxi_cst_blk blk;

    dut_mem_read(rig->dut, block, &blk, sizeof(blk));
    g_assert_cmpuint(GUINT64_FROM_LE(blk.signal), <=, 1);
    if (blk.signal)
        return PENDING;
    return GUINT32_FROM_LE(blk.flags) & SDXI_CST_ER ? FAILED : SUCCEEDED;
}

void rig_expect_reports(struct rig *rig, const char *pattern)
{
    g_autofree char *text = g_strchomp(dut_take_reports(rig->dut));
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    g_auto(GStrv) globs = g_strsplit(pattern, "\n", 0);
    bool match = g_strv_length(lines) == g_strv_length(globs);

    for (size_t i = 0; match && lines[i]; i++)
        match = g_pattern_match_simple(globs[i], lines[i]);
    if (!match)
        g_error("expected the reports \"%s\", but got \"%s\"", pattern, text);
}
