/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MSI-X. */
#include "tests.h"

#define PBA 0x48000

static bool is_pending(struct dut *dut, unsigned int vector)
{
    return dut_reg_read(dut, PBA + vector / 64 * 8, 8) >> vector % 64 & 1;
}

static void mask_vector(struct dut *dut, unsigned int vector, bool masked)
{
    qtest_writel(dut->m->qts,
                 dut_vector_field(dut, vector, PCI_MSIX_ENTRY_VECTOR_CTRL),
                 masked);
}

static void mask_function(struct dut *dut, unsigned int vector, bool masked)
{
    dut_cap_write(dut, PCI_CAP_ID_MSIX, PCI_MSIX_FLAGS,
                  PCI_MSIX_FLAGS_ENABLE |
                      (masked ? PCI_MSIX_FLAGS_MASKALL : 0));
}

static void raise_vector(struct rig *rig, unsigned int vector)
{
    struct sdxi_desc desc;

    sdxi_prep_adm_intr(&desc, vector);
    assert_eq(cxt_run(rig->admin, desc), SUCCEEDED);
}

static void check_masking(struct rig *rig,
                          void (*mask)(struct dut *, unsigned int, bool))
{
    static const unsigned int vectors[] = {0, 1, 64, 2047};
    struct dut *dut = rig->dut;

    rig_activate(rig);
    for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
        unsigned int vector = vectors[i];

        mask(dut, vector, true);
        raise_vector(rig, vector);
        g_assert_true(is_pending(dut, vector));
        g_assert_false(dut_take_message(dut, vector));

        mask(dut, vector, false);
        g_assert_false(is_pending(dut, vector));
        g_assert_true(dut_take_message(dut, vector));

        raise_vector(rig, vector);
        g_assert_false(is_pending(dut, vector));
        g_assert_true(dut_take_message(dut, vector));
    }
}

static void test_vector_mask(struct rig *rig)
{
    check_masking(rig, mask_vector);
}

static void test_function_mask(struct rig *rig)
{
    check_masking(rig, mask_function);
}

static void test_disabled(struct rig *rig)
{
    rig_activate(rig);
    dut_cap_write(rig->dut, PCI_CAP_ID_MSIX, PCI_MSIX_FLAGS, 0);
    raise_vector(rig, 1);
    mask_function(rig->dut, 1, false);
    g_assert_false(is_pending(rig->dut, 1));
    g_assert_false(dut_take_message(rig->dut, 1));
}

static void test_reset_clears_pending(struct rig *rig)
{
    rig_activate(rig);
    mask_vector(rig->dut, 1, true);
    raise_vector(rig, 1);
    dut_reset(rig->dut);
    g_assert_false(is_pending(rig->dut, 1));
    g_assert_false(dut_take_message(rig->dut, 1));

    rig_activate(rig);
    raise_vector(rig, 1);
    g_assert_true(dut_take_message(rig->dut, 1));
}

/* The function mask is in configuration space, which answers in D3hot. */
static void test_pending_in_d3hot(struct rig *rig)
{
    struct dut *dut = rig->dut;

    rig_activate(rig);
    mask_function(dut, 1, true);
    raise_vector(rig, 1);
    dut_cap_write(dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 3);
    mask_function(dut, 1, false);
    g_assert_false(dut_take_message(dut, 1));
    dut_cap_write(dut, PCI_CAP_ID_PM, PCI_PM_CTRL, 0);
}

/* The worker sends messages to the APIC itself, and others by the main loop. */
static void test_apic(struct rig *rig)
{
    g_autofree char *apic = NULL;

    rig_activate(rig);
    dut_aim_vector(rig->dut, 3, 0xfee00000, 77);
    raise_vector(rig, 3);
    apic = qtest_hmp(rig->dut->m->qts, "info lapic");
    assert_contains(apic, "IRR\t 77");
}

/* A vector past the end of the MSI-X table has no address to write to. */
static void test_past_the_table(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc desc;

    for (unsigned int vector = 2; vector < 2048; vector += 2045) {
        cxt_set_key(cxt, 1, KEY_WITH_VECTOR(vector));
        cxt_expect_failure(cxt, with_keys(INTR, 1, 0),
                           FAULT(DSC_AKEY, VALIDATION), "*past the 2 vectors");
        sdxi_prep_adm_intr(&desc, vector);
        cxt_expect_refusal(rig->admin, desc, "*2 vectors*");
        assert_eq(rig_interrupts(rig, vector), 0);
    }
    dut_aim_vector(rig->dut, 2, DUT_RAM_BASE, 1);
    rig_expect_reports(rig, "*0x40020 ignored*\n*0x40028 ignored*");
    exercise(cxt);
}

void add_interrupt_tests(void)
{
    const struct dut_config all = {.vectors = 2048};

    rig_add("/qemu/msix/vector-mask", test_vector_mask, &all);
    rig_add("/qemu/msix/function-mask", test_function_mask, &all);
    rig_add("/qemu/msix/disabled", test_disabled, NULL);
    rig_add("/qemu/msix/reset", test_reset_clears_pending, NULL);
    rig_add("/qemu/msix/pending-in-d3hot", test_pending_in_d3hot, NULL);
    add_for_each_setup("/qemu/msix/apic", test_apic);
    rig_add("/qemu/msix/past-the-table", test_past_the_table,
            &(struct dut_config){.vectors = 2});
}
