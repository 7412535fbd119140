/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Just enough of a VT-d driver: legacy mode, and one domain for all devices. */
#include "tests.h"

#define REGISTERS 0xfed90000
#define CAP       (REGISTERS + 0x08)
#define ECAP      (REGISTERS + 0x10)
#define GCMD      (REGISTERS + 0x18)
#define RTADDR    (REGISTERS + 0x20)

#define CAP_FRO     SDXI_BITS(33, 24)
#define ECAP_IRO    SDXI_BITS(17, 8)
#define GCMD_TE     SDXI_BIT(31)
#define GCMD_SRTP   SDXI_BIT(30)
#define IOTLB_FLUSH (SDXI_BIT(63) | SDXI_BIT(60))
#define FAULT_VALID SDXI_BIT(63)

#define PRESENT      1
#define THREE_LEVELS 1

/* The tables lie below the rig's RAM, with those of level 1 end to end. */
#define ROOT_TABLE    (2 * MIB)
#define CONTEXT_TABLE (ROOT_TABLE + PAGE)
#define LEVEL3        (ROOT_TABLE + 2 * PAGE)
#define LEVEL2        (ROOT_TABLE + 3 * PAGE)
#define LEVEL1        (4 * MIB)

static void set_word(struct machine *m, uint64_t table, uint64_t index,
                     uint64_t value)
{
    qatomic_set((uint64_t *)(m->ram + table) + index, GUINT64_TO_LE(value));
}

void vtd_enable(struct machine *m)
{
    uint64_t all = IOMMU_READ | IOMMU_WRITE;

    for (unsigned int i = 0; i < 256; i++) {
        set_word(m, ROOT_TABLE, 2 * i, CONTEXT_TABLE | PRESENT);
        set_word(m, CONTEXT_TABLE, 2 * i, LEVEL3 | PRESENT);
        set_word(m, CONTEXT_TABLE, 2 * i + 1, THREE_LEVELS);
    }
    set_word(m, LEVEL3, 0, LEVEL2 | all);
    for (unsigned int i = 0; i < 512; i++) {
        set_word(m, LEVEL2, i, (LEVEL1 + i * PAGE) | all);
    }
    for (uint64_t at = 0; at < DUT_RAM_BASE + DUT_RAM_BYTES; at += PAGE) {
        set_word(m, LEVEL1, at / PAGE, at | all);
    }

    qtest_writeq(m->qts, RTADDR, ROOT_TABLE);
    qtest_writel(m->qts, GCMD, GCMD_SRTP);
    qtest_writel(m->qts, GCMD, GCMD_TE);
}

void vtd_map(struct machine *m, uint64_t iova, uint64_t addr,
             unsigned int rights)
{
    uint64_t iotlb = SDXI_GET(ECAP_IRO, qtest_readq(m->qts, ECAP)) * 16 + 8;

    set_word(m, LEVEL1, iova / PAGE, addr | rights);
    qtest_writeq(m->qts, REGISTERS + iotlb, IOTLB_FLUSH);
}

uint64_t vtd_take_fault(struct machine *m)
{
    uint64_t record =
        REGISTERS + SDXI_GET(CAP_FRO, qtest_readq(m->qts, CAP)) * 16;

    if (!(qtest_readq(m->qts, record + 8) & FAULT_VALID)) {
        return 0;
    }
    qtest_writeq(m->qts, record + 8, FAULT_VALID);
    return qtest_readq(m->qts, record);
}
