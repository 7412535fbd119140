/*
 * SDXI function: its accesses as a bus master
 *
 * Only plain RAM is reached without the BQL. An IOMMU needs it to report a
 * fault, so translations are made under it too, though the copying is not.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "system/address-spaces.h"
#include "sdxi.h"
#include "trace.h"

/* x86 takes MSIs at these addresses, where no other device's handler runs. */
#define SDXI_IS_APIC_ADDRESS(addr) ((addr) >> 20 == 0xfee)

typedef struct SdxiTranslation {
    struct sdxi_access *access;
    hwaddr phys;
    size_t len;             /* 0 if the access leads elsewhere than to memory */
} SdxiTranslation;

typedef struct SdxiTransfer {
    struct sdxi_access *access;
    void *buf;
    struct sdxi_change *change; /* of an atomic operation, or NULL */
} SdxiTransfer;

static MemTxAttrs sdxi_attrs(SdxiState *s)
{
    return (MemTxAttrs) { .requester_id = pci_requester_id(PCI_DEVICE(s)) };
}

static enum sdxi_status sdxi_unreachable(struct sdxi_access *access,
                                         const char *why)
{
    access->why = why;
    return SDXI_FAILED;
}

/*
 * Translates an address with no PASID, for as long as its pages are adjacent.
 */
static enum sdxi_status sdxi_iommu_translate(SdxiState *s, void *opaque)
{
    SdxiTranslation *t = opaque;
    struct sdxi_access *access = t->access;
    MemTxAttrs attrs = sdxi_attrs(s);

    RCU_READ_LOCK_GUARD();
    while (t->len < access->len) {
        hwaddr addr = access->addr + t->len;
        IOMMUTLBEntry entry = address_space_get_iotlb_entry(
            s->bus.as, addr, access->write, attrs);
        hwaddr phys = entry.translated_addr | (addr & entry.addr_mask);

        if (!entry.perm && !t->len) {
            return sdxi_untranslatable(access, "the IOMMU refused it");
        }
        if (entry.target_as != &address_space_memory ||
            (t->len && phys != t->phys + t->len)) {
            break;
        }
        t->phys = phys - t->len;
        t->len += MIN(access->len - t->len - 1, ~addr & entry.addr_mask) + 1;
    }
    return SDXI_DONE;
}

/* Translates a peek, which lies within one page. The caller has the BQL. */
static enum sdxi_status sdxi_translate_peek(SdxiState *s, void *opaque)
{
    SdxiTranslation *t = opaque;

    if (t->access->pasid == SDXI_NO_PASID) {
        return sdxi_iommu_translate(s, t);
    }
    t->len = t->access->len;
    return sdxi_ats_peek(s, t->access, &t->phys) ? SDXI_DONE : SDXI_FAILED;
}

static enum sdxi_status sdxi_dma_translate(SdxiState *s, SdxiTranslation *t)
{
    SdxiState *origin = t->access->origin;
    unsigned *generation = sdxi_fn_turn_is_remote(origin->fn) ?
                           &s->group->generation : &s->generation;
    unsigned before = *generation;
    enum sdxi_status status;

    if (t->access->peek) {
        t->len = sdxi_ats_lookup(s, t->access, &t->phys);
        if (t->len) {
            return SDXI_DONE;
        }
        /* The writer of a doorbell has the BQL, and the worker does not. */
        if (bql_locked()) {
            /* VT-d changes the memory map when it first finds pass-through. */
            sdxi_group_lend_lock(s->group, true);
            status = sdxi_translate_peek(s, t);
            sdxi_group_lend_lock(s->group, false);
        } else {
            status = sdxi_call_with_bql(s, sdxi_translate_peek, t);
        }
    } else if (t->access->pasid == SDXI_NO_PASID) {
        status = sdxi_call_with_bql(s, sdxi_iommu_translate, t);
    } else {
        status = sdxi_ats_translate(s, t->access, &t->phys, &t->len);
    }

    /* If the lock was dropped, the engine's other mapping may be stale. */
    if (!status && (*generation != before || !s->worker.running)) {
        return SDXI_AGAIN;
    }
    return status;
}

enum sdxi_status sdxi_dma_map(void *host, struct sdxi_access *access,
                              struct sdxi_mapping *mapping)
{
    SdxiState *s = host;
    SdxiTranslation t = { .access = access };
    enum sdxi_status status;

    if (!s->worker.running) {
        return SDXI_AGAIN;
    }
    if (s->no_dma) {
        return sdxi_unreachable(access, s->no_dma);
    }
    if (access->pasid == SDXI_NO_PASID) {
        SdxiRange *range = sdxi_ram_find(&s->bus, access->addr);

        if (!range || !range->iommu) {
            sdxi_ram_map(range, access->addr, access->len, access->write,
                         mapping);
            return SDXI_DONE;
        }
        /* A copy could otherwise land in a page that the guest has reused. */
        if (!range->iommu_notifies) {
            return sdxi_untranslatable(access, "this IOMMU does not report "
                                               "its invalidations");
        }
    }

    status = sdxi_dma_translate(s, &t);
    if (status) {
        return status;
    }
    if (t.len) {
        sdxi_ram_map(sdxi_ram_find(&s->memory, t.phys), t.phys, t.len,
                     access->write, mapping);
    } else {
        sdxi_ram_map(NULL, access->addr, access->len, access->write, mapping);
    }
    return SDXI_DONE;
}

/* Returns the SDXI function that has a BAR at this address, or NULL. */
static Object *sdxi_function_at(SdxiState *s, AddressSpace *as, hwaddr addr,
                                bool write)
{
    hwaddr offset, len = 1;
    MemoryRegion *mr;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(as, addr, &offset, &len, write, sdxi_attrs(s));
    return object_dynamic_cast(memory_region_owner(mr), TYPE_SDXI);
}

/*
 * Keeps each of QEMU's accesses within an aligned 8 bytes. A CXL window gives
 * all of one that crosses an interleave boundary to a single device.
 */
static bool sdxi_rw(SdxiState *s, AddressSpace *as, hwaddr addr, uint8_t *buf,
                    hwaddr len, bool write)
{
    hwaddr head = MIN(-addr % 8, len);
    MemTxAttrs attrs = sdxi_attrs(s);

    return address_space_rw(as, addr, attrs, buf, head, write) == MEMTX_OK &&
           address_space_rw(as, addr + head, attrs, buf + head, len - head,
                            write) == MEMTX_OK;
}

static enum sdxi_status sdxi_do_transfer(SdxiState *s, void *opaque)
{
    SdxiTransfer *transfer = opaque;
    struct sdxi_access *access = transfer->access;
    AddressSpace *as = s->bus.as;
    hwaddr addr = access->addr;

    if (s->no_dma) {
        return sdxi_unreachable(access, s->no_dma);
    }
    if (access->pasid != SDXI_NO_PASID) {
        /* The translation may have been invalidated since sdxi_dma_map(). */
        if (!sdxi_ats_lookup(s, access, &addr)) {
            return SDXI_AGAIN;
        }
        as = &address_space_memory;
    }

    if (sdxi_function_at(s, as, addr, access->write) == OBJECT(s)) {
        return sdxi_unreachable(access, "that is the function's own BAR");
    }
    if (transfer->change) {
        if (sdxi_tcg_is_in_atomic()) {
            return SDXI_AGAIN;
        }
        if (!sdxi_rw(s, as, addr, transfer->buf, access->len, false)) {
            return sdxi_unreachable(access, "nothing there takes the access");
        }
        transfer->change->apply(transfer->change, transfer->buf);
    }
    if (!sdxi_rw(s, as, addr, transfer->buf, access->len, access->write)) {
        return sdxi_unreachable(access, "nothing there takes the access");
    }
    return SDXI_DONE;
}

enum sdxi_status sdxi_dma_transfer(void *host, struct sdxi_access *access,
                                   void *buf)
{
    SdxiTransfer transfer = { .access = access, .buf = buf };

    /* A read of anything but RAM may have an effect. */
    if (access->peek) {
        return SDXI_FAILED;
    }
    return sdxi_call_in_main_loop(host, sdxi_do_transfer, &transfer);
}

/* The BQL keeps every other access from coming between the read and write. */
enum sdxi_status sdxi_dma_modify(void *host, struct sdxi_access *access,
                                 struct sdxi_change *change)
{
    uint64_t operand;
    SdxiTransfer transfer = { access, &operand, change };

    return sdxi_call_in_main_loop(host, sdxi_do_transfer, &transfer);
}

static enum sdxi_status sdxi_notify(SdxiState *s, void *opaque)
{
    unsigned *vector = opaque;

    /* An MSI is a write to memory, and so needs bus mastering. */
    if (!s->no_dma && msix_enabled(PCI_DEVICE(s))) {
        trace_sdxi_interrupt(s->name, *vector);
        sdxi_strict_check_vector(s, *vector);
        sdxi_timeline_interrupt(s, *vector);
        msix_notify(PCI_DEVICE(s), *vector);
    }
    return SDXI_DONE;
}

static enum sdxi_status sdxi_notify_apic(SdxiState *s, void *opaque)
{
    unsigned *vector = opaque;
    MSIMessage message = msix_get_message(PCI_DEVICE(s), *vector);

    if (!SDXI_IS_APIC_ADDRESS(message.address)) {
        return SDXI_FAILED;
    }
    sdxi_irqfd_count(s, *vector);
    return sdxi_notify(s, vector);
}

/*
 * Sends a message that is not aimed at the APIC. One that is aimed at an SDXI
 * function is dropped: an error's message could ring the doorbell that caused
 * the error, for ever.
 */
static enum sdxi_status sdxi_notify_elsewhere(SdxiState *s, void *opaque)
{
    unsigned *vector = opaque;
    MSIMessage message = msix_get_message(PCI_DEVICE(s), *vector);

    if (msix_is_masked(PCI_DEVICE(s), *vector) ||
        !sdxi_function_at(s, s->bus.as, message.address, true)) {
        return sdxi_notify(s, vector);
    }
    sdxi_log_guest_error(s, "message of vector %u dropped: its address 0x%"
                         PRIx64 " is in the BAR of an SDXI function",
                         *vector, message.address);
    return SDXI_DONE;
}

enum sdxi_status sdxi_dma_interrupt(void *host, unsigned vector)
{
    enum sdxi_status status;

    if (sdxi_irqfd_raise(host, vector)) {
        return SDXI_DONE;
    }
    status = sdxi_call_with_bql(host, sdxi_notify_apic, &vector);
    if (status == SDXI_FAILED) {
        status = sdxi_call_in_main_loop(host, sdxi_notify_elsewhere, &vector);
    }
    return status;
}
