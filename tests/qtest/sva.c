/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Just enough of a VT-d driver for PASIDs: scalable mode, and one process for
 * all devices. It keeps no state outside the machine, which can so migrate.
 */
#include "tests.h"

#include "qemu/bswap.h"

#define REGISTERS 0xfed90000
#define GCMD      (REGISTERS + 0x18)
#define RTADDR    (REGISTERS + 0x20)
#define IQH       (REGISTERS + 0x80)
#define IQT       (REGISTERS + 0x88)
#define IQA       (REGISTERS + 0x90)
#define PQH       (REGISTERS + 0xc0)
#define PQT       (REGISTERS + 0xc8)
#define PQA       (REGISTERS + 0xd0)

#define GCMD_TE         SDXI_BIT(31)
#define GCMD_SRTP       SDXI_BIT(30)
#define GCMD_QIE        SDXI_BIT(26)
#define RTADDR_SCALABLE SDXI_BIT(10)
#define IQA_WIDE        SDXI_BIT(11)

#define PRESENT       1
#define CONTEXT_SVA   0x1c /* device TLB, PASIDs and page requests */
#define CONTEXT_LARGE (2 << 9) /* a directory of 512 entries */
#define PASID_PAGED   (1 << 6 | 2 << 2) /* 48 bits */
#define PASID_AS_IT_IS (4 << 6)
#define USER_WRITABLE 7

/* Both queues have one page of entries of this size. */
#define ENTRY_BYTES 32

#define ENTRY_BDF   SDXI_BITS(31, 16)
#define ENTRY_PASID (SVA_PASID << 32)
#define GROUP_LAST  SDXI_BIT(2)
#define GROUP_INDEX SDXI_BITS(11, 3)

#define INVALIDATE_PASID  0x26
#define INVALIDATE_DEVICE 0x08
#define INVALIDATE_PLAIN  0x03 /* the device TLB, with no PASID */
#define PLAIN_BDF         SDXI_BITS(47, 32)
#define RESPONSE          0x19
#define RESPONSE_INVALID  SDXI_BIT(12)

/* Each table takes one page, below the rig's RAM. */
enum table {
    ROOT,
    CONTEXTS,
    DIRECTORY,
    PASIDS,
    LEVEL4,
    LEVEL3,
    LEVEL2,
    LEVEL1,
    COMMANDS,
    REQUESTS,
    MORE_PASIDS,
};

static uint64_t address_of(enum table table)
{
    return 2 * MIB + table * PAGE;
}

static void set_word(struct machine *m, enum table table, uint64_t index,
                     uint64_t value)
{
    stq_le_p(m->ram + address_of(table) + index * 8, value);
}

void sva_enable(struct machine *m)
{
    for (unsigned int i = 0; i < PAGE / 8; i++) {
        set_word(m, ROOT, i, address_of(CONTEXTS) | PRESENT);
    }
    for (unsigned int i = 0; i < PAGE / 8; i += 4) {
        set_word(m, CONTEXTS, i, address_of(DIRECTORY) | CONTEXT_SVA | PRESENT);
    }
    set_word(m, DIRECTORY, 0, address_of(PASIDS) | PRESENT);
    set_word(m, PASIDS, 0, PASID_AS_IT_IS | PRESENT);
    set_word(m, PASIDS, SVA_PASID * 8, PASID_PAGED | PRESENT);
    set_word(m, PASIDS, SVA_PASID * 8 + 2, address_of(LEVEL4));
    set_word(m, LEVEL4, 0, address_of(LEVEL3) | USER_WRITABLE);
    set_word(m, LEVEL3, SVA_BASE / GiB, address_of(LEVEL2) | USER_WRITABLE);
    set_word(m, LEVEL2, 0, address_of(LEVEL1) | USER_WRITABLE);

    qtest_writeq(m->qts, RTADDR, address_of(ROOT) | RTADDR_SCALABLE);
    qtest_writeq(m->qts, IQA, address_of(COMMANDS) | IQA_WIDE);
    qtest_writeq(m->qts, PQA, address_of(REQUESTS));
    qtest_writel(m->qts, GCMD, GCMD_SRTP);
    qtest_writel(m->qts, GCMD, GCMD_QIE | GCMD_TE);
}

void sva_add_pasids(struct machine *m)
{
    for (unsigned int i = 0; i < PAGE / 8; i += 4) {
        set_word(m, CONTEXTS, i,
                 address_of(DIRECTORY) | CONTEXT_SVA | CONTEXT_LARGE | PRESENT);
    }
    for (unsigned int i = 1; i < SVA_PASIDS / 64; i++) {
        set_word(m, DIRECTORY, i, address_of(MORE_PASIDS) | PRESENT);
    }
    for (unsigned int i = 0; i < PAGE / 8; i += 8) {
        set_word(m, MORE_PASIDS, i, PASID_PAGED | PRESENT);
        set_word(m, MORE_PASIDS, i + 2, address_of(LEVEL4));
    }
}

void sva_move_queue(struct machine *m, uint64_t addr)
{
    qtest_writeq(m->qts, PQA, addr);
}

void sva_attach(struct dut *dut, unsigned int requests)
{
    if (!dut->vf) {
        dut_extended_write(dut, PCI_EXT_CAP_ID_PASID, PCI_PASID_CTRL,
                           PCI_PASID_CTRL_ENABLE);
        dut_extended_write(dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_ALLOC_REQ,
                           requests);
        dut_extended_write(dut, PCI_EXT_CAP_ID_PRI, PCI_PRI_CTRL,
                           PCI_PRI_CTRL_ENABLE);
    }
    dut_extended_write(dut, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL,
                       PCI_ATS_CTRL_ENABLE);
}

static void command(struct machine *m, uint64_t low, uint64_t high)
{
    uint64_t tail = qtest_readq(m->qts, IQT);

    set_word(m, COMMANDS, tail / 8, low);
    set_word(m, COMMANDS, tail / 8 + 1, high);
    tail = (tail + ENTRY_BYTES) % PAGE;
    qtest_writeq(m->qts, IQT, tail);
    assert_hex(qtest_readq(m->qts, IQH), tail);
}

void sva_map(struct machine *m, uint64_t va, uint64_t addr, uint64_t len)
{
    for (uint64_t at = 0; at < len; at += PAGE) {
        set_word(m, LEVEL1, (va + at - SVA_BASE) / PAGE,
                 (addr + at) | USER_WRITABLE);
    }
}

void sva_unmap(struct dut *dut, uint64_t va)
{
    set_word(dut->m, LEVEL1, (va - SVA_BASE) / PAGE, 0);
    command(dut->m, INVALIDATE_PASID | ENTRY_PASID, 0);
    command(dut->m,
            INVALIDATE_DEVICE | ENTRY_PASID | SDXI_PUT(ENTRY_BDF, dut->bdf),
            va);
}

void sva_unmap_without_pasid(struct dut *dut, uint64_t va)
{
    set_word(dut->m, LEVEL1, (va - SVA_BASE) / PAGE, 0);
    command(dut->m, INVALIDATE_PASID | ENTRY_PASID, 0);
    command(dut->m, INVALIDATE_PLAIN | SDXI_PUT(PLAIN_BDF, dut->bdf), 0);
}

struct page_group sva_take_group(struct machine *m)
{
    uint64_t head = qtest_readq(m->qts, PQH), high = 0;
    struct page_group group = {0};

    while (head != qtest_readq(m->qts, PQT) && !(high & GROUP_LAST)) {
        uint8_t *entry = m->ram + address_of(REQUESTS) + head;

        high = ldq_le_p(entry + 8);
        if (!group.pages++) {
            group.bdf = SDXI_GET(ENTRY_BDF, ldq_le_p(entry));
            group.index = SDXI_GET(GROUP_INDEX, high);
            group.first = ROUND_DOWN(high, PAGE);
        }
        head = (head + ENTRY_BYTES) % PAGE;
    }
    qtest_writeq(m->qts, PQH, head);
    return group;
}

void sva_respond(struct machine *m, struct page_group group, bool granted)
{
    g_assert_true(group.pages);
    command(m,
            RESPONSE | ENTRY_PASID | SDXI_PUT(ENTRY_BDF, group.bdf) |
                (granted ? 0 : RESPONSE_INVALID),
            SDXI_PUT(GROUP_INDEX, group.index));
    machine_await_sleep(m, WORKER);
}
