/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running vCPU's stores to a ring, under TCG. */
#include "tests.h"

/* Real mode reaches these addresses. TARGET says where the copy goes. */
#define SOURCE 0x2000
#define GO     0x3000
#define TARGET 0x3002
#define RING   0x8fc0

#define REPORT "strict: error published-early: context 1, descriptor "

/* Whenever GO is 1, the vCPU copies a descriptor and then clears GO. */
static const uint8_t program[] = {
    0x80, 0x3e, 0x00, 0x30, 0x01, /* 0: cmpb $1, GO     */
    0x72, 0xf9,                   /*    jb 0b           */
    0xbe, 0x00, 0x20,             /*    mov $SOURCE, %si */
    0x8b, 0x3e, 0x02, 0x30,       /*    mov TARGET, %di */
    0xb9, 0x20, 0x00,             /*    mov $32, %cx    */
    0xf3, 0xa5,                   /*    rep movsw       */
    0xc6, 0x06, 0x00, 0x30, 0x00, /*    movb $0, GO     */
    0xeb, 0xe6,                   /*    jmp 0b          */
};

static void copy_in(struct cxt *cxt, uint64_t index, struct sdxi_desc desc)
{
    struct rig *rig = cxt->rig;

    dut_mem_write(rig->dut, SOURCE, &desc, sizeof(desc));
    rig_store(rig, TARGET, cxt_slot(cxt, index), 2);
    rig_store(rig, GO, 1, 1);
    AWAIT(!rig_load(rig, GO, 1));
}

/* Copies a valid descriptor in, which is a mistake once its slot is covered. */
static void submit(struct cxt *cxt, bool mistake)
{
    uint64_t index = cxt->next;

    if (mistake) {
        cxt_reserve(cxt, 1);
    }
    copy_in(cxt, index, with_flags(NOP, SDXI_DSC_VL));
    if (!mistake) {
        cxt_reserve(cxt, 1);
    }
    cxt_ring(cxt);
    AWAIT(cxt_read_index(cxt) == cxt->next);
}

static struct cxt *start(struct setup setup)
{
    struct rig *rig;
    struct cxt *cxt;

    setup.config.strict = true;
    rig = rig_boot_program(program, sizeof(program), setup);
    rig_activate(rig);
    cxt = cxt_new(rig, 1, 1024);
    cxt->ring = RING;
    cxt_publish(cxt);
    /* This puts the first slot's page in the TLB, for stores at full speed. */
    copy_in(cxt, 0, NOP);
    cxt_start(cxt);
    return cxt;
}

static void test_first_descriptor(void)
{
    struct cxt *cxt = start((struct setup){.args = "thread=multi"});

    submit(cxt, true);
    rig_expect_reports(cxt->rig, REPORT "0 (NOP): byte 2 of its slot*");
    rig_free(cxt->rig);
}

static void test_later_page(void)
{
    struct cxt *cxt = start((struct setup){.args = "thread=single",
                                           .iommu = true});

    while (cxt->next < 70) {
        submit(cxt, false);
    }
    rig_expect_reports(cxt->rig, "");
    submit(cxt, true);
    rig_expect_reports(cxt->rig, REPORT "70 (NOP)*");
    rig_free(cxt->rig);
}

/* The memory of a ring whose function has gone is watched no longer. */
static void test_unplug(void)
{
    struct cxt *cxt = start((struct setup){.args = "thread=multi",
                                           .below_port = true});
    struct rig *rig = cxt->rig;

    dut_unplug(rig->dut);
    qtest_qmp_eventwait(rig->dut->m->qts, "DEVICE_DELETED");
    copy_in(cxt, cxt_reserve(cxt, 1), with_flags(NOP, SDXI_DSC_VL));
    g_assert_true(rig_same(rig, RING, SOURCE, sizeof(struct sdxi_desc)));
    assert_eq(machine_log_count(rig->dut->m, REPORT), 0);
    g_free(dut_take_reports(rig->dut));
    dut_plug(rig->dut);
    rig_free(rig);
}

void add_store_tests(void)
{
    g_test_add_func("/qemu/stores/first-descriptor", test_first_descriptor);
    g_test_add_func("/qemu/stores/later-page", test_later_page);
    g_test_add_func("/qemu/stores/unplug", test_unplug);
}
