/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function's atomics against those of a running vCPU, under TCG. */
#include "tests.h"

/* Where real mode reaches them. */
#define SHARED 0x1000
#define OWN    0x2000
#define GO     0x3000

/* It waits while GO is 0, counts while it is 1, then clears it and halts. */
static const uint8_t program[] = {
    0x80, 0x3e, 0x00, 0x30, 0x01,       /* 0: cmpb $1, GO      */
    0x72, 0xf9,                         /*    jb 0b            */
    0x77, 0x0d,                         /*    ja 1f            */
    0xf0, 0x66, 0xff, 0x06, 0x00, 0x10, /*    lock incl SHARED */
    0x66, 0xff, 0x06, 0x00, 0x20,       /*    incl OWN         */
    0xeb, 0xea,                         /*    jmp 0b           */
    0xc6, 0x06, 0x00, 0x30, 0x00,       /* 1: movb $0, GO      */
    0xf4,                               /*    hlt              */
};

struct rig *rig_boot_tcg(const char *options)
{
    static const uint8_t reset_vector[] = {0xeb, 0x8e}; /* jmp 0xff80 */
    int bios = memfd_create("bios", 0);
    g_autofree char *args = g_strdup_printf(
        "-bios /proc/self/fd/%d -accel tcg,%s 2>>$LOG", bios, options);
    struct rig *rig;

    g_assert_no_errno(ftruncate(bios, 64 * KIB));
    g_assert_no_errno(pwrite(bios, program, sizeof(program), 0xff80));
    g_assert_no_errno(pwrite(bios, reset_vector, sizeof(reset_vector), 0xfff0));
    rig = rig_boot(&(struct setup){.args = args});
    close(bios);
    return rig;
}

static void test_race(const void *options)
{
    struct rig *rig = rig_boot_tcg(options);
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, 0x40000);
    cxt_start(cxt);
    rig_store(rig, GO, 1, 1);
    AWAIT(rig_load(rig, OWN, 4));
    for (int round = 1; round <= 4; round++) {
        while (cxt->next < round * cxt->entries) {
            cxt_push(cxt, desc_atomic(SDXI_OP_UADD, 4, SHARED, 1, 0, 0));
        }
        cxt_ring(cxt);
        AWAIT(cxt_read_index(cxt) == cxt->next);
    }
    rig_store(rig, GO, 2, 1);
    AWAIT(!rig_load(rig, GO, 1));

    assert_eq((uint32_t)(rig_load(rig, SHARED, 4) - rig_load(rig, OWN, 4)),
              cxt->next);
    rig_free(rig);
}

void add_vcpu_tests(void)
{
    g_test_add_data_func("/qemu/vcpu/race/one-vcpu", "thread=multi", test_race);
    g_test_add_data_func("/qemu/vcpu/race/one-thread", "thread=single -smp 2",
                         test_race);
    g_test_add_data_func("/qemu/vcpu/race/two-threads", "thread=multi -smp 2",
                         test_race);
}
