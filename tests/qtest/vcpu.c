/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function's atomics against those of a running vCPU, under TCG. */
#include "tests.h"

/* Real mode reaches these addresses. SEGMENT says where the shared word is. */
#define IN_RAM  0x1000
#define OWN     0x2000
#define GO      0x3000
#define SEGMENT 0x3002
#define IN_BAR  0xa0000

/* The first register of this device keeps what is written to it. */
#define PEER     "-object memory-backend-ram,id=peer,size=4k " \
                 "-device ivshmem-plain,memdev=peer,addr=8"
#define PEER_BDF BDF(0, 8)

/*
 * The vCPU waits while GO is 0, counts while it is 1, then clears it and halts.
 */
static const uint8_t program[] = {
    0x80, 0x3e, 0x00, 0x30, 0x01,             /* 0: cmpb $1, GO      */
    0x72, 0xf9,                               /*    jb 0b            */
    0x77, 0x12,                               /*    ja 1f            */
    0x8e, 0x06, 0x02, 0x30,                   /*    mov SEGMENT, %es */
    0x26, 0xf0, 0x66, 0xff, 0x06, 0x00, 0x00, /*    lock incl %es:0  */
    0x66, 0xff, 0x06, 0x00, 0x20,             /*    incl OWN         */
    0xeb, 0xe5,                               /*    jmp 0b           */
    0xc6, 0x06, 0x00, 0x30, 0x00,             /* 1: movb $0, GO      */
    0xf4,                                     /*    hlt              */
};

struct rig *rig_boot_program(const uint8_t *code, size_t size,
                             struct setup setup)
{
    static const uint8_t reset_vector[] = {0xeb, 0x8e}; /* jmp 0xff80 */
    int bios = memfd_create("bios", 0);
    g_autofree char *args = g_strdup_printf(
        "-bios /proc/self/fd/%d -accel tcg,%s 2>>$LOG", bios, setup.args);
    struct rig *rig;

    g_assert_no_errno(ftruncate(bios, 64 * KIB));
    g_assert_no_errno(pwrite(bios, code, size, 0xff80));
    g_assert_no_errno(pwrite(bios, reset_vector, sizeof(reset_vector), 0xfff0));
    setup.args = args;
    rig = rig_boot(&setup);
    close(bios);
    return rig;
}

struct rig *rig_boot_tcg(const char *options)
{
    return rig_boot_program(program, sizeof(program),
                            (struct setup){.args = options});
}

static void race(struct rig *rig, uint64_t shared, uint32_t batch)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, batch);
    cxt_start(cxt);
    rig_store(rig, SEGMENT, shared >> 4, 2);
    rig_store(rig, GO, 1, 1);
    AWAIT(rig_load(rig, OWN, 4));
    for (int round = 1; round <= 4; round++) {
        while (cxt->next < round * cxt->entries) {
            cxt_push(cxt, desc_atomic(SDXI_OP_UADD, 4, shared, 1, 0, 0));
        }
        cxt_ring(cxt);
        AWAIT(cxt_read_index(cxt) == cxt->next);
    }
    rig_store(rig, GO, 2, 1);
    AWAIT(!rig_load(rig, GO, 1));

    assert_eq((uint32_t)(qtest_readl(rig->dut->m->qts, shared) -
                         rig_load(rig, OWN, 4)), cxt->next);
    rig_free(rig);
}

static void test_race(const void *options)
{
    race(rig_boot_tcg(options), IN_RAM, 0x40000);
}

static void test_race_outside_ram(void)
{
    struct rig *rig = rig_boot_tcg("thread=multi " PEER);

    config_write(rig->dut->m, PEER_BDF, PCI_BASE_ADDRESS_0, 4, IN_BAR);
    config_write(rig->dut->m, PEER_BDF, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
    race(rig, IN_BAR, 1024);
}

void add_vcpu_tests(void)
{
    g_test_add_func("/qemu/vcpu/race/outside-ram", test_race_outside_ram);
    g_test_add_data_func("/qemu/vcpu/race/one-vcpu", "thread=multi", test_race);
    g_test_add_data_func("/qemu/vcpu/race/one-thread", "thread=single -smp 2",
                         test_race);
    g_test_add_data_func("/qemu/vcpu/race/two-threads", "thread=multi -smp 2",
                         test_race);
}
