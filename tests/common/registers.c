/* SPDX-License-Identifier: MIT */
/* The registers of BAR0. Offsets and values are numbers, to check the names. */
#include "suites.h"

#define ONES UINT64_MAX

static const struct {
    uint64_t offset, reset, after_ones;
} writable[] = {
    {0x00008, 0, 0x2},
    {0x00010, 0x7f800b, 0x18007f800b},
    {0x10000, 0, 0xfffffffffffff000},
    {0x10100, 0, 0xfffffffffffff011},
    {0x20000, 0, 0x1},
    {0x20008, 0, 0},
    {0x20020, 0, ONES},
    {0x20028, 0, ONES},
    {0x20010, 0, 0xfffffffffffff017},
    {0x30000, 0, 0},
    {0x00000, 0, 0xffffffff0fffff17},
};

static void assert_reset_values(struct rig *rig)
{
    for (size_t i = 0; i < G_N_ELEMENTS(writable); i++)
        assert_hex(rig_read(rig, writable[i].offset), writable[i].reset);
    assert_hex(rig_read(rig, 0x100), 0);
}

static void test_capabilities(struct rig *rig)
{
    assert_hex(rig_read(rig, 0x200), 0x0000000816040001);
    assert_hex(rig_read(rig, 0x208), 0x18007f805b);
    assert_hex(rig_read(rig, 0x210), 0x10000);
}

static void test_limits(struct rig *rig)
{
    assert_hex(rig_read(rig, 0x200), 0x801240001);
    assert_hex(rig_read(rig, 0x208), 0x1800042051);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2), 0x42001);
    rig_write(rig, SDXI_MMIO_CTL2, ONES);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2), 0x1800042001);
    rig_write(rig, SDXI_MMIO_CTL2, 0x1000031000);
    assert_hex(rig_read(rig, SDXI_MMIO_CTL2), 0x1000031000);
}

static void test_writable_bits(struct rig *rig)
{
    assert_reset_values(rig);
    for (size_t i = 0; i < G_N_ELEMENTS(writable); i++) {
        rig_write(rig, writable[i].offset, ONES);
        assert_hex(rig_read(rig, writable[i].offset), writable[i].after_ones);
    }
    dut_reset(rig->dut);
    assert_reset_values(rig);
}

static void test_read_only(struct rig *rig)
{
    static const uint64_t offsets[] = {0x100, 0x200, 0x208, 0x210};

    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        uint64_t before = rig_read(rig, offsets[i]);

        rig_write(rig, offsets[i], ~before);
        assert_hex(rig_read(rig, offsets[i]), before);
        rig_expect_reports(rig, "write to offset 0x* ignored: it is read-only");
    }
}

static void test_reserved(struct rig *rig)
{
    static const uint64_t offsets[] = {0x18, 0x218, 0x20018, 0x3fff8};

    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        rig_write(rig, offsets[i], ONES);
        assert_hex(rig_read(rig, offsets[i]), 0);
        rig_expect_reports(rig, "write to offset 0x* ignored: it is reserved");
    }
    assert_reset_values(rig);
}

static void test_halves(struct rig *rig)
{
    struct dut *dut = rig->dut;

    dut_reg_write(dut, SDXI_MMIO_CXT_L2, 0x12345678, 4);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), 0x12345000);
    dut_reg_write(dut, SDXI_MMIO_CXT_L2 + 4, 0x9abcdef0, 4);
    assert_hex(dut_reg_read(dut, SDXI_MMIO_CXT_L2, 4), 0x12345000);
    assert_hex(dut_reg_read(dut, SDXI_MMIO_CXT_L2 + 4, 4), 0x9abcdef0);

    dut_reg_write(dut, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 4);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
}

/* The upper half neither repeats a request nor clears a status bit. */
static void test_upper_half(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_expect_refusal(cxt, desc_of(0), "*not an operation");
    dut_reg_write(rig->dut, SDXI_MMIO_ERR_STS + 4, UINT32_MAX, 4);
    assert_hex(rig_read(rig, SDXI_MMIO_ERR_STS), SDXI_ERR_STS_STS);

    rig_request(rig, SDXI_GSRV_RESET);
    rig_expect_reports(rig, "*GSRV_RESET in GSV_ACTIVE*");
    dut_reg_write(rig->dut, SDXI_MMIO_CTL0 + 4, 7, 4);
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
}

static void test_wrong_state(struct rig *rig)
{
    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_CXT_L2, 0);
    assert_hex(rig_read(rig, SDXI_MMIO_CXT_L2), rig->l2);
    rig_expect_reports(
        rig, "write to MMIO_CXT_L2 ignored in GSV_ACTIVE: it needs GSV_STOP");

    rig_write(rig, SDXI_MMIO_ERR_WRT, 5);
    assert_eq(rig_read(rig, SDXI_MMIO_ERR_WRT), 0);
    rig_expect_reports(rig, "write to MMIO_ERR_WRT ignored: *");
}

void add_register_tests(void)
{
    static const struct dut_config small = {
        .contexts = 5,
        .max_buffer = 4 * MIB,
        .max_ring_entries = 2048,
        .max_akeys = 1024,
        .doorbell_stride = 16 * KIB,
    };

    rig_add("/registers/capabilities", test_capabilities, NULL);
    rig_add("/registers/limits", test_limits, &small);
    rig_add("/registers/writable-bits", test_writable_bits, NULL);
    rig_add("/registers/read-only", test_read_only, NULL);
    rig_add("/registers/reserved", test_reserved, NULL);
    rig_add("/registers/halves", test_halves, NULL);
    rig_add("/registers/upper-half", test_upper_half, NULL);
    rig_add("/registers/wrong-state", test_wrong_state, NULL);
}
