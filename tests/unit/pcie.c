/* SPDX-License-Identifier: MIT */
/* Injected PCIe errors, which the engine hands to its host. */
#include "host.h"

static void test_harmless(struct rig *rig)
{
    const unsigned int *errors = rig->dut->pcie_errors;
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "pcie-error:severity=correctable;"
                    "pcie-error:severity=Non-Fatal:op=NOP");
    assert_eq(errors[SDXI_PCIE_CORRECTABLE], 1);
    assert_eq(errors[SDXI_PCIE_NONFATAL], 0);
    cxt_push(cxt, NOP);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    assert_eq(errors[SDXI_PCIE_CORRECTABLE], 1);
    assert_eq(errors[SDXI_PCIE_NONFATAL], 2);
    assert_eq(errors[SDXI_PCIE_FATAL], 0);
}

static void test_fatal_at_descriptor(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t flag = rig_alloc(rig, 8);

    rig_inject(rig, "pcie-error:op=WRT_IMM");
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    assert_eq(cxt_run(cxt, desc_store(flag, 1)), PENDING);
    assert_eq(rig_load(rig, flag, 8), 0);
    assert_eq(rig->dut->pcie_errors[SDXI_PCIE_FATAL], 1);
    assert_eq(rig_interrupts(rig, 0), 0);
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
}

static void test_fatal_needs_reset(struct rig *rig)
{
    g_autofree void *state = NULL;
    size_t size;

    /* A saved state holds both the error to be signalled and its effect. */
    rig->dut->paused = true;
    rig_inject(rig, "pcie-error");
    state = sdxi_fn_save(rig->dut->fn, &size);
    dut_reset(rig->dut);
    g_assert_true(sdxi_fn_load(rig->dut->fn, state, size, NULL, 0));
    rig->dut->paused = false;
    rig_request(rig, SDXI_GSRV_RESET);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ERROR);
    dut_reset(rig->dut);
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
    assert_eq(rig->dut->pcie_errors[SDXI_PCIE_FATAL], 1);
}

static void test_host_without_pcie(struct rig *rig)
{
    struct sdxi_host_ops ops = host_ops;
    struct sdxi_fn *fn;
    char why[128];

    ops.pcie_error = NULL;
    fn = sdxi_fn_new(&rig->dut->config, &ops, rig->dut, NULL, 0);
    g_assert_false(sdxi_fn_inject(fn, "pcie-error:nth=2", why, sizeof(why)));
    g_assert_nonnull(strstr(why, "needs a PCIe device"));
    sdxi_fn_free(fn);
}

void add_pcie_tests(void)
{
    rig_add("/pcie-error/harmless", test_harmless, NULL);
    rig_add("/pcie-error/fatal-at-descriptor", test_fatal_at_descriptor, NULL);
    rig_add("/pcie-error/fatal-needs-reset", test_fatal_needs_reset, NULL);
    rig_add("/pcie-error/host-without-pcie", test_host_without_pcie, NULL);
}
