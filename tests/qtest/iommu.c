/* SPDX-License-Identifier: GPL-2.0-or-later */
/* DMA without a PASID, through an IOMMU. */
#include "tests.h"

#define IOVA (512 * MIB)

static void test_scattered(void)
{
    struct rig *rig = rig_boot(&(struct setup){.iommu = true});
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t pages = 96, len = pages * PAGE;
    uint64_t src = rig_random(rig, len), dst = rig_alloc(rig, len);

    /* The destination is runs of three adjacent pages, in reverse order. */
    for (uint64_t i = 0; i < pages; i++) {
        vtd_map(rig->dut->m, IOVA + i * PAGE,
                dst + (pages - 3 - i / 3 * 3 + i % 3) * PAGE, IOMMU_WRITE);
    }
    cxt_push(cxt, desc_copy(IOVA, src, 5));
    assert_eq(cxt_run(cxt, desc_copy(IOVA + 5, src + 5, len - 5)), SUCCEEDED);
    for (uint64_t at = 0; at < len; at += 3 * PAGE) {
        g_assert_true(
            rig_same(rig, dst + len - 3 * PAGE - at, src + at, 3 * PAGE));
    }

    /* The function does not touch the unmapped page after the buffer. */
    assert_hex(vtd_take_fault(rig->dut->m), 0);
    rig_free(rig);
}

static void test_refusals(void)
{
    struct rig *rig = rig_boot(&(struct setup){.iommu = true});
    struct machine *m = rig->dut->m;
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, 2 * PAGE), page = rig_alloc(rig, PAGE);
    const char *refused = "*: the IOMMU refused it";

    vtd_map(m, IOVA, page, IOMMU_READ);
    cxt_expect_failure(cxt, desc_copy(IOVA, src, 8),
                       FAULT(DSC_BUF, TRANSLATION, .buffer = 1), refused);
    assert_hex(vtd_take_fault(m), IOVA);
    g_assert_true(rig_is_zero(rig, page, PAGE));

    vtd_map(m, IOVA, page, IOMMU_WRITE);
    cxt_expect_failure(cxt, desc_copy(src, IOVA, 8),
                       FAULT(DSC_BUF, TRANSLATION), refused);
    assert_hex(vtd_take_fault(m), IOVA);

    cxt_expect_failure(cxt, desc_copy(IOVA, src, 2 * PAGE),
                       FAULT(DSC_BUF, TRANSLATION, .buffer = 1), refused);
    assert_hex(vtd_take_fault(m), IOVA + PAGE);
    g_assert_true(rig_same(rig, page, src, PAGE));
    rig_free(rig);
}

/* A translation that is cached for reading must not let a write through. */
static void test_read_then_write(void)
{
    struct rig *rig = rig_boot(&(struct setup){.iommu = true});
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, PAGE), page = rig_alloc(rig, PAGE);

    vtd_map(rig->dut->m, IOVA, page, IOMMU_READ);
    assert_eq(cxt_run(cxt, desc_copy(rig_alloc(rig, 8), IOVA, 8)), SUCCEEDED);
    cxt_expect_failure(cxt, desc_copy(IOVA, src, 8),
                       FAULT(DSC_BUF, TRANSLATION, .buffer = 1), "*refused it");
    g_assert_true(rig_is_zero(rig, page, PAGE));
    rig_free(rig);
}

/* Once the invalidation has returned, the page may have a new owner. */
static void unmap_in_mid_copy(struct rig *rig, iommu_map_fn *map)
{
    struct machine *m = rig->dut->m;
    uint64_t len = 256 * KIB, buffer = rig_alloc(rig, len);
    uint64_t src = rig_random(rig, len), last = len - PAGE;
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, 0x40000);
    cxt_start(cxt);
    for (int round = 0; round < 50; round++) {
        uint64_t start = cxt_read_index(cxt);

        while (cxt->next < start + cxt->entries) {
            cxt_push(cxt, desc_copy(buffer, src, len));
        }
        map(m, buffer + last, buffer + last, IOMMU_WRITE);
        cxt_set_state(cxt, SDXI_CXTV_RUN);
        dut_doorbell(rig->dut, PAGE, 0, 8);
        AWAIT(cxt_read_index(cxt) > start);

        map(m, buffer + last, 0, 0);
        memset(m->ram + buffer + last, 0, PAGE);
        dut_settle(rig->dut);
        g_assert_true(rig_is_zero(rig, buffer + last, PAGE));
        cxt_expect_error(cxt,
                         FAULT(DSC_BUF, TRANSLATION,
                               .index = cxt_read_index(cxt) - 1, .buffer = 1),
                         "*refused it");
    }
    rig_free(rig);
}

static void test_unmap_vtd(const void *args)
{
    unmap_in_mid_copy(rig_boot(&(struct setup){.iommu = true, .args = args}),
                      vtd_map);
}

static void test_unmap_amd(const void *map)
{
    struct rig *rig =
        rig_boot(&(struct setup){.args = "-device amd-iommu,dma-remap=on"});

    amd_iommu_enable(rig->dut->m, rig->dut->bdf);
    unmap_in_mid_copy(rig, map);
}

/* A doorbell's look at a block faults, and the IOMMU's log is that doorbell. */
static void test_fault_rings_doorbell(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .config.strict = true,
        .args = "-device amd-iommu,dma-remap=on",
    });
    struct cxt *cxt;

    amd_iommu_enable(rig->dut->m, rig->dut->bdf);
    cxt = rig_start(rig, 1);
    amd_iommu_log_events(rig->dut->m, rig->dut->doorbells + PAGE);
    rig_inject(rig, "hold");
    cxt_push(cxt, with_block(NOP, IOVA));
    cxt_ring(cxt);
    rig_expect_reports(rig, "write to offset 0x1008 of BAR2 ignored: *");
    rig_free(rig);
}

void add_iommu_tests(void)
{
    g_test_add_func("/qemu/iommu/scattered", test_scattered);
    g_test_add_func("/qemu/iommu/refusals", test_refusals);
    g_test_add_func("/qemu/iommu/read-then-write", test_read_then_write);
    g_test_add_func("/qemu/iommu/fault-rings-doorbell",
                    test_fault_rings_doorbell);
    g_test_add_data_func("/qemu/iommu/unmap/vtd", "", test_unmap_vtd);
    g_test_add_data_func("/qemu/iommu/unmap/vtd-snoop-control",
                         "-global intel-iommu.snoop-control=on",
                         test_unmap_vtd);
    g_test_add_data_func("/qemu/iommu/unmap/amd-page", amd_iommu_map,
                         test_unmap_amd);
    g_test_add_data_func("/qemu/iommu/unmap/amd-all",
                         amd_iommu_map_and_flush_all, test_unmap_amd);
}
