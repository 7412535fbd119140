/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is not plain RAM, and a memory map that changes. */
#include "tests.h"

#define PEER_BDF BDF(0, 8)

/* This device has RAM behind a BAR. */
#define SHARED_RAM                                          \
    "-object memory-backend-ram,id=shared,size=1M -device " \
    "ivshmem-plain,memdev=shared,addr=8"

#define BIOS_TOP 0xfffff000

static uint64_t enable_peer(struct machine *m, unsigned int bar)
{
    uint64_t addr = bar_assign(m, PEER_BDF, bar);

    config_write(m, PEER_BDF, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
    return addr;
}

static void test_peer_ram(void)
{
    struct rig *rig = rig_boot(&(struct setup){.args = SHARED_RAM});
    struct machine *m = rig->dut->m;
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t peer = enable_peer(m, 2), len = 256 * KIB;
    uint64_t src = rig_random(rig, len), dst = rig_alloc(rig, len);

    cxt_push(cxt, desc_copy(peer + 1, src, len));
    cxt_push(cxt, desc_copy(peer + 512 * KIB, peer + 1, len));
    assert_eq(cxt_run(cxt, desc_copy(dst, peer + 512 * KIB, len)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, len));

    cxt_expect_failure(cxt, desc_copy(peer + MIB - 8, src, 16),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1), "*nothing there*");
    assert_hex(qtest_readq(m->qts, peer + MIB - 8), rig_load(rig, src, 8));

    /* No pointer into the BAR may outlive its place in the map. */
    config_write(m, PEER_BDF, PCI_COMMAND, 2, 0);
    cxt_expect_failure(cxt, desc_copy(dst, peer, 8), FAULT(DSC_BUF, ACCESS),
                       "*nothing there*");
    rig_free(rig);
}

/*
 * An MSI-X table is 32 KiB of MMIO that keeps what is written. The
 * IOMMU joins those of four idle functions into two buffers.
 */
static void test_unmappable(void)
{
    struct rig *rig = rig_boot(&(struct setup){
        .iommu = true,
        .args = "-device sdxi,vectors=2k,addr=8 -device sdxi,vectors=2k,addr=9 "
                "-device sdxi,vectors=2k,addr=a -device sdxi,vectors=2k,addr=b",
    });
    struct machine *m = rig->dut->m;
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t len = 64 * KIB, first = 512 * MIB, second = first + len;
    uint64_t src = rig_random(rig, len), dst = rig_alloc(rig, len);
    uint64_t tables[4], old = rig_alloc(rig, 8);

    for (unsigned int i = 0; i < ARRAY_SIZE(tables); i++) {
        tables[i] = bar_assign(m, BDF(0, 8 + i), 0) + MSIX_TABLE;
        config_write(m, BDF(0, 8 + i), PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
        for (uint64_t at = 0; at < len / 2; at += PAGE) {
            vtd_map(m, first + i * len / 2 + at, tables[i] + at,
                    IOMMU_READ | IOMMU_WRITE);
        }
    }

    cxt_push(cxt, desc_copy(first, src, len));
    cxt_push(cxt, desc_copy(second, first, len));
    assert_eq(cxt_run(cxt, desc_copy(dst, second, len)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, len));
    assert_hex(qtest_readq(m->qts, tables[3]), rig_load(rig, src + len / 2, 8));

    assert_eq(cxt_run(cxt, desc_atomic(SDXI_OP_UADD, 8, first, 5, 0, old)),
              SUCCEEDED);
    assert_hex(rig_load(rig, old, 8), rig_load(rig, src, 8));
    assert_hex(qtest_readq(m->qts, tables[0]), rig_load(rig, src, 8) + 5);
    rig_free(rig);
}

/* A sibling's registers take any access as it comes, as a CXL window does. */
static void test_unaligned(void)
{
    struct rig *rig = rig_boot(&(struct setup){.sibling = true});
    struct rig *sibling = rig_sibling(rig);
    uint64_t src = rig_random(rig, 16);
    uint64_t dst = sibling->dut->registers + SDXI_MMIO_ERR_RD;

    assert_eq(cxt_run(rig_start(rig, 1), desc_copy(dst - 4, src, 12)),
              SUCCEEDED);
    assert_hex(rig_read(sibling, SDXI_MMIO_ERR_RD), rig_load(rig, src + 4, 8));
    rig_free(sibling);
    rig_free(rig);
}

static void test_rom(struct rig *rig)
{
    QTestState *qts = rig->dut->m->qts;
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t dst = rig_alloc(rig, PAGE), entry = BIOS_TOP + 0xff0;
    uint64_t code = qtest_readq(qts, entry);

    g_assert_cmphex(code, !=, 0);
    assert_eq(cxt_run(cxt, desc_copy(dst, BIOS_TOP, PAGE)), SUCCEEDED);
    assert_hex(rig_load(rig, dst + 0xff0, 8), code);

    cxt_expect_failure(cxt, desc_store(entry, 0), FAULT(DSC_BUF, ACCESS),
                       "*cannot write*");
    cxt_expect_failure(cxt, desc_atomic(SDXI_OP_SWAP, 8, entry, 0, 0, 0),
                       FAULT(DSC_BUF, ACCESS), "*cannot write*");
    assert_hex(qtest_readq(qts, entry), code);
}

static void test_high_ram(void)
{
    struct rig *rig = rig_boot(&(struct setup){.ram_size = 3 * GiB});
    struct cxt *cxt = rig_start(rig, 1);
    uint8_t *ram = rig->dut->m->ram;
    uint64_t src = rig_random(rig, MIB);

    assert_eq(cxt_run(cxt, desc_copy(MACHINE_HIGH_RAM, src, MIB)), SUCCEEDED);
    g_assert_cmpmem(ram + MACHINE_RAM_END, MIB, ram + src, MIB);

    /* Low RAM is next to high RAM in the host, but not for the function. */
    cxt_expect_failure(cxt, desc_copy(MACHINE_RAM_END - PAGE, src, 2 * PAGE),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1), "*at 0x80000000:*");
    g_assert_cmpmem(ram + MACHINE_RAM_END, MIB, ram + src, MIB);
    cxt_expect_failure(cxt, desc_copy(-8ULL, src, 16),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1), "*nothing there*");
    rig_free(rig);
}

/* The peer's RAM goes away, host memory and all, under a stream of copies. */
static void test_peer_removed(void)
{
    struct rig *rig = rig_boot(
        &(struct setup){.args = ROOT_PORT
                        " -object memory-backend-ram,id=shared,size=16M "
                        "-device ivshmem-plain,id=peer,memdev=shared,bus=rp"});
    struct machine *m = rig->dut->m;
    struct dut peer = {.m = m, .id = "peer"};
    uint64_t bar = bar_assign(m, BELOW_PORT_BDF, 2);
    struct cxt *cxt;

    config_write(m, BELOW_PORT_BDF, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
    rig_activate(rig);
    cxt = cxt_new(rig, 1, 0x10000);
    cxt_start(cxt);
    while (cxt->next < cxt->entries) {
        cxt_push(cxt, desc_copy(bar, DUT_RAM_BASE, 16 * MIB));
    }
    dut_doorbell(rig->dut, PAGE, 0, 8);
    AWAIT(cxt_read_index(cxt) > 0);

    dut_unplug(&peer);
    qtest_qmp_eventwait(m->qts, "DEVICE_DELETED");
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'object-del', 'arguments': {'id': 'shared'}}");
    dut_settle(rig->dut);
    cxt_expect_error(
        cxt,
        FAULT(DSC_BUF, ACCESS, .index = cxt_read_index(cxt) - 1, .buffer = 1),
        "*nothing there*");
    rig_free(rig);
}

/* Copies must go on, and stay whole, while the guest moves BARs about. */
static void test_changing_map(struct rig *rig)
{
    struct flood flood = flood_start(rig, 1);

    for (int i = 0; i < 100; i++) {
        dut_set_command(rig->dut, PCI_COMMAND_MASTER);
        dut_set_command(rig->dut, PCI_COMMAND_MASTER | PCI_COMMAND_MEMORY);
    }
    flood_await_progress(&flood);
    assert_eq(cxt_state(flood.cxt), SDXI_CXTV_RUN);
}

void add_memory_tests(void)
{
    g_test_add_func("/qemu/memory/peer-ram", test_peer_ram);
    g_test_add_func("/qemu/memory/unaligned", test_unaligned);
    g_test_add_func("/qemu/memory/unmappable", test_unmappable);
    rig_add("/qemu/memory/rom", test_rom, NULL);
    g_test_add_func("/qemu/memory/high-ram", test_high_ram);
    g_test_add_func("/qemu/memory/peer-removed", test_peer_removed);
    add_for_each_setup("/qemu/memory/changing-map", test_changing_map);
}
