/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device sdxi-kasan, with a shadow that the test makes up. */
#include "tests.h"

#include "hw/sdxi/kasan-regs.h"

#define KASAN     "-device sdxi-kasan,addr=9"
#define KASAN_BDF BDF(0, 9)
#define IOVA      (512 * MIB)
#define RED_ZONE  0xfc

/* The heap's two pages are two extents, whose shadows are in reverse order. */
#define HEAP_BYTES   (2 * PAGE)
#define SHADOW_BYTES (PAGE / SDXI_KASAN_GRANULE)

struct guest {
    struct rig *rig;
    struct cxt *cxt;
    uint64_t regs, heap, shadow, source;
};

static uint64_t kasan_read(struct guest *g, uint64_t reg)
{
    return qtest_readq(g->rig->dut->m->qts, g->regs + reg);
}

static void kasan_write(struct guest *g, uint64_t reg, uint64_t value)
{
    qtest_writeq(g->rig->dut->m->qts, g->regs + reg, value);
}

static void command(struct guest *g, uint64_t code, uint64_t start,
                    uint64_t length, uint64_t shadow)
{
    kasan_write(g, SDXI_KASAN_START, start);
    kasan_write(g, SDXI_KASAN_LENGTH, length);
    kasan_write(g, SDXI_KASAN_SHADOW, shadow);
    kasan_write(g, SDXI_KASAN_COMMAND, code);
}

static bool is_interrupting(struct guest *g)
{
    return config_read(g->rig->dut->m, KASAN_BDF, PCI_STATUS, 2) &
           PCI_STATUS_INTERRUPT;
}

static void enable_kasan(struct guest *g)
{
    g->regs = bar_assign(g->rig->dut->m, KASAN_BDF, 0);
    config_write(g->rig->dut->m, KASAN_BDF, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
}

static struct guest boot(struct setup setup)
{
    struct guest g;

    setup.args = KASAN;
    setup.config.strict = true;
    g.rig = rig_boot(&setup);
    g.heap = rig_alloc(g.rig, HEAP_BYTES);
    g.shadow = rig_alloc(g.rig, 2 * SHADOW_BYTES);
    g.source = rig_random(g.rig, HEAP_BYTES);
    enable_kasan(&g);
    command(&g, SDXI_KASAN_ADD_SHADOW, g.heap + PAGE, PAGE, g.shadow);
    command(&g, SDXI_KASAN_ADD_SHADOW, g.heap, PAGE, g.shadow + SHADOW_BYTES);
    return g;
}

static struct guest start(struct setup setup)
{
    struct guest g = boot(setup);

    g.cxt = rig_start(g.rig, 1);
    return g;
}

static void set_shadow(struct guest *g, uint64_t offset, uint8_t value)
{
    rig_store(g->rig, g->shadow + (offset / SDXI_KASAN_GRANULE ^ SHADOW_BYTES),
              value, 1);
}

static void copy_to(struct guest *g, uint64_t addr, uint64_t len)
{
    assert_eq(cxt_run(g->cxt, desc_copy(addr, g->source, len)), SUCCEEDED);
}

/* The last access met poison at this address, or none if the ID is NULL. */
static void expect(struct guest *g, const char *id, uint64_t addr)
{
    g_autofree char *pattern = g_strdup_printf(
        "strict: error %s: *the memory at 0x%" PRIx64 " *", id ?: "", addr);

    rig_expect_reports(g->cxt->rig, id ? pattern : "");
}

static void test_exact_bytes(void)
{
    struct guest g = start((struct setup){0});
    uint64_t end = g.heap + PAGE + 5;

    /* An object ends five bytes into the second page. */
    set_shadow(&g, PAGE, 5);
    set_shadow(&g, PAGE + 8, RED_ZONE);
    copy_to(&g, g.heap + 3, end - g.heap - 3);
    copy_to(&g, end - 1, 1);
    copy_to(&g, g.heap + PAGE + 16, 8);
    expect(&g, NULL, 0);

    copy_to(&g, g.heap + 3, end - g.heap - 2);
    expect(&g, "dma-out-of-bounds", end);
    copy_to(&g, end + 1, 1);
    expect(&g, "dma-out-of-bounds", end + 1);
    copy_to(&g, g.heap + PAGE + 15, 2);
    expect(&g, "dma-out-of-bounds", g.heap + PAGE + 15);
    rig_free(g.rig);
}

static void test_kinds_of_freed(void)
{
    static const uint8_t values[] = {SDXI_KASAN_FREE_PAGE,
                                     SDXI_KASAN_FREE_OBJECT,
                                     SDXI_KASAN_FREE_OBJECT_HEAD};
    struct guest g = start((struct setup){0});

    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        set_shadow(&g, 64, values[i]);
        copy_to(&g, g.heap, 65);
        expect(&g, "dma-after-free", g.heap + 64);
    }

    command(&g, SDXI_KASAN_ADD_FREE_BLOCK, g.heap + 16, 16, 0);
    copy_to(&g, g.heap, 16);
    copy_to(&g, g.heap + 32, 16);
    expect(&g, NULL, 0);
    copy_to(&g, g.heap + 31, 8);
    expect(&g, "dma-after-free", g.heap + 31);
    command(&g, SDXI_KASAN_REMOVE_FREE_BLOCK, g.heap + 16, 0, 0);
    copy_to(&g, g.heap, 64);
    expect(&g, NULL, 0);
    rig_free(g.rig);
}

static void test_question(void)
{
    struct guest g = start((struct setup){0});
    struct machine *m = g.rig->dut->m;

    g_assert_false(is_interrupting(&g));
    set_shadow(&g, 64, SDXI_KASAN_FREE_OBJECT_HEAD);
    rig_store(g.rig, g.heap + 72, 0x1234, 8);
    /* The repeat asks nothing. */
    for (int i = 0; i < 2; i++) {
        copy_to(&g, g.heap + 66, 32);
        expect(&g, "dma-after-free", g.heap + 66);
    }
    AWAIT(is_interrupting(&g));
    assert_hex(kasan_read(&g, SDXI_KASAN_QUESTION),
               SDXI_KASAN_FREE_OBJECT_HEAD);
    assert_hex(kasan_read(&g, SDXI_KASAN_ADDRESS), g.heap + 66);
    assert_hex(kasan_read(&g, SDXI_KASAN_MEMORY + 8), 0x1234);

    kasan_write(&g, SDXI_KASAN_ALLOCATED_BY, 0xa1);
    kasan_write(&g, SDXI_KASAN_ALLOCATED_BY, 0xa2);
    for (int i = 0; i < 2 * SDXI_KASAN_MAX_FRAMES; i++) {
        kasan_write(&g, SDXI_KASAN_FREED_BY, 0xf1ee);
    }
    kasan_write(&g, SDXI_KASAN_ANSWERED, 0);
    g_assert_false(is_interrupting(&g));
    assert_hex(kasan_read(&g, SDXI_KASAN_QUESTION), 0);
    assert_eq(machine_log_count(m, "allocated by 0xa1 0xa2\n"), 1);
    assert_eq(machine_log_count(m, " 0xf1ee"), SDXI_KASAN_MAX_FRAMES);
    rig_free(g.rig);
}

/* The shadow describes physical memory, whatever address leads there. */
static void test_iommu(void)
{
    struct guest g = start((struct setup){.iommu = true});

    vtd_map(g.rig->dut->m, IOVA, g.heap + PAGE, IOMMU_WRITE);
    set_shadow(&g, 0, SDXI_KASAN_FREE_PAGE);
    set_shadow(&g, PAGE + 8, SDXI_KASAN_FREE_PAGE);
    copy_to(&g, IOVA, 8);
    expect(&g, NULL, 0);
    copy_to(&g, IOVA, 9);
    expect(&g, "dma-after-free", IOVA + 8);
    assert_hex(kasan_read(&g, SDXI_KASAN_ADDRESS), g.heap + PAGE + 8);
    rig_free(g.rig);
}

static void test_pasid(void)
{
    struct guest g = boot((struct setup){.sva = true});

    sva_attach(g.rig->dut, 32);
    sva_map(g.rig->dut->m, SVA_BASE, g.heap, PAGE);
    g.cxt = rig_start(g.rig, 1);
    cxt_set_key(g.cxt, 1, SVA_KEY);
    set_shadow(&g, 8, SDXI_KASAN_FREE_PAGE);
    cxt_run(g.cxt, with_keys(desc_store(SVA_BASE, 1), 1, 0));
    expect(&g, NULL, 0);
    cxt_run(g.cxt, with_keys(desc_store(SVA_BASE + 8, 1), 1, 0));
    expect(&g, "dma-after-free", SVA_BASE + 8);
    rig_free(g.rig);
}

/* A migrated shadow serves a VF of a function that is plugged in later. */
static void test_migrate_and_plug_in(void)
{
    struct guest g = boot((struct setup){.below_port = true,
                                         .properties = "max-vfs=1"});
    struct rig *vf;

    set_shadow(&g, 0, SDXI_KASAN_FREE_PAGE);
    command(&g, SDXI_KASAN_ADD_FREE_BLOCK, g.heap + 16, 16, 0);
    machine_migrate(g.rig->dut->m);
    dut_unplug(g.rig->dut);
    qtest_qmp_eventwait(g.rig->dut->m->qts, "DEVICE_DELETED");
    qtest_qmp_device_add(g.rig->dut->m->qts, "sdxi", "sdxi0",
                         "{'bus': 'rp', 'strict': true, 'max-vfs': 1}");
    qtest_writew(g.rig->dut->m->qts, slot_control(g.rig->dut->m),
                 PCI_EXP_SLTCTL_PWR_IND_ON);
    dut_enable(g.rig->dut);

    dut_set_vfs(g.rig->dut, 1);
    vf = rig_vf(g.rig, 1, MIB);
    g.cxt = rig_start(vf, 1);
    copy_to(&g, g.heap, 8);
    expect(&g, "dma-after-free", g.heap);
    copy_to(&g, g.heap + 8, 16);
    expect(&g, "dma-after-free", g.heap + 16);
    rig_free(vf);
    rig_free(g.rig);
}

/* Linux does the first before a kexec, and a reboot does the second. */
static void test_forgetting(void)
{
    struct guest g = start((struct setup){0});
    struct machine *m = g.rig->dut->m;

    set_shadow(&g, 0, SDXI_KASAN_FREE_PAGE);
    command(&g, SDXI_KASAN_FORGET_SHADOW, 0, 0, 0);
    copy_to(&g, g.heap, 8);
    expect(&g, NULL, 0);

    command(&g, SDXI_KASAN_ADD_SHADOW, g.heap, PAGE, g.shadow + SHADOW_BYTES);
    command(&g, SDXI_KASAN_ADD_FREE_BLOCK, g.heap, 8, 0);
    copy_to(&g, g.heap, 8);
    expect(&g, "dma-after-free", g.heap);
    qtest_system_reset(m->qts);
    machine_init_pci(m);
    dut_enable(g.rig->dut);
    enable_kasan(&g);
    assert_hex(kasan_read(&g, SDXI_KASAN_QUESTION), 0);
    rig_activate(g.rig);
    g.cxt = rig_start(g.rig, 2);
    copy_to(&g, g.heap, 8);
    expect(&g, NULL, 0);
    rig_free(g.rig);
}

static void test_bad_input(void)
{
    struct guest g = start((struct setup){0});
    struct machine *m = g.rig->dut->m;
    const uint64_t shadows[] = {DUT_HOLE, g.rig->dut->registers, g.regs,
                                m->ram_size - 1, UINT64_MAX};

    command(&g, SDXI_KASAN_ADD_SHADOW, g.heap - 1, 2, 0);
    command(&g, SDXI_KASAN_ADD_SHADOW, 0, 0, 0);
    command(&g, SDXI_KASAN_ADD_FREE_BLOCK, 8, UINT64_MAX, 0);
    command(&g, SDXI_KASAN_REMOVE_FREE_BLOCK, 8, 0, 0);
    command(&g, 99, 0, 0, 0);
    kasan_write(&g, SDXI_KASAN_FREED_BY, 1);
    kasan_write(&g, SDXI_KASAN_ANSWERED, 0);
    assert_eq(machine_log_count(m, "ignored: it overlaps another"), 1);
    assert_eq(machine_log_count(m, "ignored: it is empty, or wraps"), 2);
    assert_eq(machine_log_count(m, "ignored: there is no such command"), 1);

    for (size_t i = 0; i < ARRAY_SIZE(shadows); i++) {
        command(&g, SDXI_KASAN_FORGET_SHADOW, 0, 0, 0);
        command(&g, SDXI_KASAN_ADD_SHADOW, g.heap, PAGE, shadows[i]);
        copy_to(&g, g.heap, PAGE);
        expect(&g, NULL, 0);
    }
    rig_free(g.rig);
}

void add_kasan_tests(void)
{
    g_test_add_func("/qemu/kasan/exact-bytes", test_exact_bytes);
    g_test_add_func("/qemu/kasan/kinds-of-freed", test_kinds_of_freed);
    g_test_add_func("/qemu/kasan/question", test_question);
    g_test_add_func("/qemu/kasan/iommu", test_iommu);
    g_test_add_func("/qemu/kasan/pasid", test_pasid);
    g_test_add_func("/qemu/kasan/migrate-and-plug-in",
                    test_migrate_and_plug_in);
    g_test_add_func("/qemu/kasan/forgetting", test_forgetting);
    g_test_add_func("/qemu/kasan/bad-input", test_bad_input);
}
