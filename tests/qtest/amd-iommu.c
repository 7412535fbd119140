/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Just enough of a driver for AMD's IOMMU: one domain, for one function. */
#include "tests.h"

#include "qemu/bswap.h"

#define REGISTERS    0xfed80000
#define DEVICE_BASE  (REGISTERS + 0x00)
#define COMMAND_BASE (REGISTERS + 0x08)
#define EVENT_BASE   (REGISTERS + 0x10)
#define CONTROL      (REGISTERS + 0x18)
#define COMMAND_TAIL (REGISTERS + 0x2008)

#define CONTROL_ON       (SDXI_BIT(0) | SDXI_BIT(12))
#define CONTROL_EVENTS   SDXI_BIT(2)
#define COMMANDS_IN_PAGE (8ULL << 56)
#define EVENTS_IN_PAGE   (8ULL << 56)
#define COMMAND_BYTES    16

#define INVALIDATE_DEVICE (2ULL << 60)
#define INVALIDATE_PAGES  (3ULL << 60)
#define INVALIDATE_ALL    (8ULL << 60)

#define PRESENT     1
#define TRANSLATED  2
#define LEVEL(n)    ((n) << 9)
#define RIGHTS(r)   ((uint64_t)(r) << 61)
#define READ_WRITE  RIGHTS(IOMMU_READ | IOMMU_WRITE)
#define DEVICE_WORDS 4

/* These lie below the rig's RAM, with the tables of level 1 end to end. */
#define COMMANDS     (2 * MIB)
#define LEVEL3       (COMMANDS + PAGE)
#define LEVEL2       (COMMANDS + 2 * PAGE)
#define DEVICE_TABLE (3 * MIB)
#define LEVEL1       (4 * MIB)

static void set_word(struct machine *m, uint64_t table, uint64_t index,
                     uint64_t value)
{
    stq_le_p(m->ram + table + 8 * index, value);
}

static void command(struct machine *m, uint64_t low, uint64_t high)
{
    uint64_t tail = qtest_readq(m->qts, COMMAND_TAIL);

    set_word(m, COMMANDS + tail, 0, low);
    set_word(m, COMMANDS + tail, 1, high);
    qtest_writeq(m->qts, COMMAND_TAIL, (tail + COMMAND_BYTES) % PAGE);
}

void amd_iommu_enable(struct machine *m, unsigned int bdf)
{
    set_word(m, DEVICE_TABLE, DEVICE_WORDS * bdf,
             LEVEL3 | LEVEL(3) | READ_WRITE | TRANSLATED | PRESENT);
    set_word(m, LEVEL3, 0, LEVEL2 | LEVEL(2) | READ_WRITE | PRESENT);
    for (unsigned int i = 0; i < 512; i++) {
        set_word(m, LEVEL2, i,
                 (LEVEL1 + i * PAGE) | LEVEL(1) | READ_WRITE | PRESENT);
    }
    for (uint64_t at = 0; at < DUT_RAM_BASE + DUT_RAM_BYTES; at += PAGE) {
        set_word(m, LEVEL1, at / PAGE, at | READ_WRITE | PRESENT);
    }

    qtest_writeq(m->qts, DEVICE_BASE, DEVICE_TABLE | 3);
    qtest_writeq(m->qts, COMMAND_BASE, COMMANDS | COMMANDS_IN_PAGE);
    qtest_writeq(m->qts, CONTROL, CONTROL_ON);
    command(m, INVALIDATE_DEVICE | bdf, 0);
}

void amd_iommu_log_events(struct machine *m, uint64_t addr)
{
    qtest_writeq(m->qts, EVENT_BASE, addr | EVENTS_IN_PAGE);
    qtest_writeq(m->qts, CONTROL, CONTROL_ON | CONTROL_EVENTS);
}

static void set_page(struct machine *m, uint64_t iova, uint64_t addr,
                     unsigned int rights)
{
    set_word(m, LEVEL1, iova / PAGE,
             rights ? addr | RIGHTS(rights) | PRESENT : 0);
}

void amd_iommu_map(struct machine *m, uint64_t iova, uint64_t addr,
                   unsigned int rights)
{
    set_page(m, iova, addr, rights);
    command(m, INVALIDATE_PAGES, iova);
}

void amd_iommu_map_and_flush_all(struct machine *m, uint64_t iova,
                                 uint64_t addr, unsigned int rights)
{
    set_page(m, iova, addr, rights);
    command(m, INVALIDATE_ALL, 0);
}
