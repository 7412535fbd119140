/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A PASID that cannot work is the context's error, and never QEMU's. */
#include "tests.h"

#define IOAPIC_BASE 0xfec00000

static void expect_refusal(struct cxt *cxt, uint64_t pasid, const char *why)
{
    uint64_t addr = rig_alloc(cxt->rig, 8);

    cxt_set_key(cxt, 1, SDXI_KEY_VL | SDXI_KEY_PV | pasid << 32);
    cxt_expect_failure(cxt, with_keys(desc_store(addr, 1), 1, 0),
                       FAULT(DSC_BUF, TRANSLATION), why);
    assert_eq(rig_load(cxt->rig, addr, 8), 0);
}

static void test_disabled(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    expect_refusal(cxt, 1, "*: the PASID capability is disabled");
    dut_extended_write(rig->dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL,
           PCI_PASID_CTRL_ENABLE);
    expect_refusal(cxt, 65535, "*: the ATS capability is disabled");
    expect_refusal(cxt, 65536, "*: that PASID is wider than pasid-bits");
    dut_extended_write(rig->dut, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL,
                       PCI_ATS_CTRL_ENABLE);
    expect_refusal(cxt, 1, "*: no IOMMU takes ATS requests");
    exercise(cxt);
}

/* Whatever such an IOMMU answers, QEMU and the function must live on. */
static void test_unfit_iommu(const void *args)
{
    struct rig *rig = rig_boot(&(struct setup){.args = args});
    struct cxt *cxt = rig_start(rig, 1);

    dut_extended_write(rig->dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL,
           PCI_PASID_CTRL_ENABLE);
    dut_extended_write(rig->dut, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL,
                       PCI_ATS_CTRL_ENABLE);
    expect_refusal(cxt, 0, "*: no IOMMU *");
    expect_refusal(cxt, 1, "*: no IOMMU *");
    exercise(cxt);
    rig_free(rig);
}

/* Copies into a missing page, which comes on request and then goes again. */
static void fault_in(struct rig *rig)
{
    struct machine *m = rig->dut->m;
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, PAGE), page = rig_alloc(rig, PAGE), block;
    struct sdxi_desc copy = with_keys(desc_copy(SVA_BASE, src, PAGE), 0, 1);
    struct page_group group;

    cxt_set_key(cxt, 1, SVA_KEY);
    block = cxt_submit(cxt, copy);
    group = sva_take_group(m);
    assert_hex(group.bdf, rig->dut->bdf);
    assert_hex(group.first, SVA_BASE);
    assert_eq(rig_outcome(rig, block), PENDING);
    sva_map(m, SVA_BASE, page, PAGE);
    sva_respond(m, group, true);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
    g_assert_true(rig_same(rig, page, src, PAGE));

    sva_unmap(rig->dut, SVA_BASE);
    block = cxt_submit(cxt, copy);
    sva_respond(m, sva_take_group(m), false);
    assert_eq(rig_outcome(rig, block), FAILED);
    cxt_expect_error(cxt, FAULT(DSC_BUF, TRANSLATION, .index = 1, .buffer = 1),
                     "*the page request was refused");
}

/* A VF goes by the PASID and PRI capabilities of its PF. */
static void test_page_requests(void)
{
    struct rig *pf =
        rig_boot(&(struct setup){.sva = true, .properties = "max-vfs=1"});
    struct rig *vf;
    struct cxt *cxt;

    sva_attach(pf->dut, 32);
    fault_in(pf);
    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    sva_attach(vf->dut, 0);
    fault_in(vf);

    dut_extended_write(pf->dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL, 0);
    cxt = rig_start(vf, 2);
    expect_refusal(cxt, SVA_PASID, "*: the PASID capability is disabled");
    rig_free(vf);
    rig_free(pf);
}

static void test_invalidation_without_pasid(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sva = true});
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t page = rig_alloc(rig, PAGE);

    sva_attach(rig->dut, 0);
    cxt_set_key(cxt, 1, SVA_KEY);
    sva_map(rig->dut->m, SVA_BASE, page, PAGE);
    assert_eq(cxt_run(cxt, with_keys(desc_store(SVA_BASE, 1), 1, 0)),
              SUCCEEDED);
    sva_unmap_without_pasid(rig->dut, SVA_BASE);
    cxt_expect_failure(cxt, with_keys(desc_store(SVA_BASE, 2), 1, 0),
                       FAULT(DSC_BUF, TRANSLATION), "*the page is missing*");
    assert_eq(rig_load(rig, page, 8), 1);
    rig_free(rig);
}

static void test_snoop_control(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .sva = true, .args = "-global intel-iommu.snoop-control=on"});

    sva_attach(rig->dut, 32);
    fault_in(rig);
    rig_free(rig);
}

static bool saw_unexpected_response(struct rig *rig)
{
    return dut_extended_read(rig->dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_STATUS) &
           PCI_PRI_STATUS_UPRGI;
}

static void test_unexpected_response(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sva = true});
    struct page_group never_sent = {rig->dut->bdf, .index = 99, .pages = 1};

    sva_attach(rig->dut, 32);
    fault_in(rig);
    g_assert_false(saw_unexpected_response(rig));
    sva_respond(rig->dut->m, never_sent, true);
    g_assert_true(saw_unexpected_response(rig));
    dut_reset(rig->dut);
    g_assert_false(saw_unexpected_response(rig));
    rig_free(rig);
}

/* A peer's registers could do anything, and on the wrong thread. */
static void test_queue_outside_ram(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sva = true});
    struct cxt *cxt = rig_start(rig, 1);

    sva_attach(rig->dut, 32);
    sva_move_queue(rig->dut->m, IOAPIC_BASE);
    cxt_set_key(cxt, 1, SVA_KEY);
    cxt_expect_failure(cxt, with_keys(desc_store(SVA_BASE, 1), 1, 0),
                       FAULT(DSC_BUF, TRANSLATION), "*takes no request for it");
    rig_free(rig);
}

static bool pri_stopped(struct rig *pf)
{
    return dut_extended_read(pf->dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_STATUS) &
           PCI_PRI_STATUS_STOPPED;
}

/* A VF whose pages never come uses up only its part of the allocation. */
static void test_shared_allocation(void)
{
    struct rig *pf =
        rig_boot(&(struct setup){.sva = true, .properties = "max-vfs=2"});
    struct machine *m = pf->dut->m;
    struct rig *stuck, *other;
    struct page_group group;
    unsigned int pages = 0;

    sva_attach(pf->dut, 12);
    dut_set_vfs(pf->dut, 2);
    stuck = rig_vf(pf, 1, 4 * MIB);
    other = rig_vf(pf, 2, MIB);
    sva_attach(stuck->dut, 0);
    sva_attach(other->dut, 0);
    for (int id = 1; id <= 12; id++) {
        struct cxt *cxt = rig_start(stuck, id);

        cxt_set_key(cxt, 0, SVA_KEY);
        cxt_submit(cxt, desc_store(SVA_BASE + id * PAGE, 1));
    }
    while ((group = sva_take_group(m)).pages) {
        pages += group.pages;
    }
    assert_eq(pages, 4);
    fault_in(other);

    dut_extended_write(pf->dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_CTRL, 0);
    g_assert_false(pri_stopped(pf));
    dut_reset(stuck->dut);
    g_assert_true(pri_stopped(pf));
    rig_free(other);
    rig_free(stuck);
    rig_free(pf);
}

/* Adds 1 to the process's first word under each PASID of a range. */
static void add_under_pasids(struct cxt *cxt, uint64_t first, uint64_t end)
{
    for (uint64_t pasid = first; pasid < end; pasid++) {
        cxt_set_key(cxt, pasid, SDXI_KEY_VL | SDXI_KEY_PV | pasid << 32);
        cxt_push(cxt, with_keys(desc_atomic(SDXI_OP_UADD, 8, SVA_BASE, 1, 0, 0),
                                pasid, 0));
    }
    cxt_ring(cxt);
    AWAIT(cxt_read_index(cxt) == cxt->next);
    dut_settle(cxt->rig->dut);
}

/* A QEMU that is built with ASan would otherwise hold on to what it frees. */
static struct rig *boot_without_quarantine(void)
{
    g_autofree char *usual = g_strdup(g_getenv("ASAN_OPTIONS") ?: "");
    g_autofree char *ours = g_strconcat(usual, ":quarantine_size_mb=1", NULL);
    struct rig *rig;

    g_setenv("ASAN_OPTIONS", ours, true);
    rig = rig_boot(&(struct setup){.sva = true});
    g_setenv("ASAN_OPTIONS", usual, true);
    return rig;
}

/* Starts a context with every PASID, which all have the page at SVA_BASE. */
static struct cxt *start_with_all_pasids(struct rig *rig, uint64_t page)
{
    struct cxt *cxt;

    sva_add_pasids(rig->dut->m);
    sva_attach(rig->dut, 32);
    sva_map(rig->dut->m, SVA_BASE, page, PAGE);
    rig_activate(rig);
    cxt = cxt_new(rig, 1, SVA_PASIDS);
    cxt->akeys = rig_alloc(rig, SVA_PASIDS * sizeof(struct sdxi_key_ent));
    cxt->akey_sz = 7;
    cxt_publish(cxt);
    cxt_start(cxt);
    return cxt;
}

/* Past the PASIDs that a function remembers, QEMU grows no further. */
static void test_many(void)
{
    struct rig *rig = boot_without_quarantine();
    struct machine *m = rig->dut->m;
    uint64_t page = rig_alloc(rig, PAGE), start, full;
    struct cxt *cxt = start_with_all_pasids(rig, page);

    add_under_pasids(cxt, SVA_PASID, SVA_PASID + 1);

    start = machine_memory(m, "RssAnon");
    add_under_pasids(cxt, 64, 64 + 4096);
    full = machine_memory(m, "RssAnon");
    add_under_pasids(cxt, 64 + 4096, 64 + 4 * 4096);
    g_test_message("%" PRIu64 " bytes for each PASID", (full - start) / 4096);
    g_assert_cmpuint(machine_memory(m, "RssAnon") - full, <, full - start);

    /* The first PASID has been forgotten, and is listened for once more. */
    add_under_pasids(cxt, SVA_PASID, SVA_PASID + 1);
    assert_eq(rig_load(rig, page, 8), 4 * 4096 + 2);
    sva_unmap(rig->dut, SVA_BASE);
    cxt_submit(cxt, with_keys(desc_store(SVA_BASE, 1), SVA_PASID, 0));
    assert_eq(sva_take_group(m).pages, 1);
    rig_free(rig);
}

/* More contexts have work at once than there is room for their PASIDs. */
static void test_many_at_once(void)
{
    enum { COUNT = 4200 };
    struct rig *rig = rig_boot(&(struct setup){.sva = true,
                                               .config.contexts = COUNT + 2});
    uint64_t page = rig_alloc(rig, PAGE);

    add_under_pasids(start_with_all_pasids(rig, page), 8192, 8192 + 4096);
    for (uint64_t i = 0; i < COUNT; i++) {
        struct cxt *cxt = cxt_new(rig, 2 + i, 16);

        cxt_set_key(cxt, 0, SDXI_KEY_VL | SDXI_KEY_PV | (64 + i) << 32);
        cxt_push(cxt, desc_atomic(SDXI_OP_UADD, 8, SVA_BASE, 1, 0, 0));
    }
    rig->dut->busy = true;
    cxt_submit(rig->admin,
               desc_admin(SDXI_OP_CXT_START_NM, SDXI_ADMIN_DV, 2, COUNT + 1));
    AWAIT(rig_load(rig, page, 8) == 4096 + COUNT);
    rig_free(rig);
}

void add_pasid_tests(void)
{
    g_test_add_func("/qemu/pasid/many-at-once", test_many_at_once);
    g_test_add_func("/qemu/pasid/many", test_many);
    g_test_add_func("/qemu/pasid/page-requests", test_page_requests);
    g_test_add_func("/qemu/pasid/shared-allocation", test_shared_allocation);
    g_test_add_func("/qemu/pasid/queue-outside-ram", test_queue_outside_ram);
    rig_add("/qemu/pasid/disabled", test_disabled, NULL);
    g_test_add_data_func("/qemu/pasid/amd-iommu", "-device amd-iommu",
                         test_unfit_iommu);
    g_test_add_data_func("/qemu/pasid/no-device-iotlb", "-device intel-iommu",
                         test_unfit_iommu);
    g_test_add_func("/qemu/pasid/snoop-control", test_snoop_control);
    g_test_add_func("/qemu/pasid/invalidation-without-pasid",
                    test_invalidation_without_pasid);
    g_test_add_func("/qemu/pasid/unexpected-response",
                    test_unexpected_response);
}
