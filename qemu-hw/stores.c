/*
 * SDXI function: watching the vCPUs' stores to a ring, under TCG
 *
 * TCG sends each store to a watched page through its slow path, which comes
 * here before it makes the store. The memory itself stays plain RAM. A watch
 * ends when the engine has no more use for a store, or when it has cost enough.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "accel/tcg/store-watcher.h"
#include "exec/cputlb.h"
#include "hw/core/cpu.h"
#include "qemu/lockable.h"
#include "qemu/rcu.h"
#include "system/ramblock.h"
#include "system/tcg.h"
#include "sdxi.h"

/* A machine watches this many rings, and a new one replaces the oldest. */
#define SDXI_WATCHED_RINGS  256
/* A watch ends after this many stores to its pages, in the ring or not. */
#define SDXI_WATCHED_STORES 0x10000
#define SDXI_FILTER_SIZE    0x10000

/* The part of a ring that lies in one page. */
typedef struct SdxiRingPart {
    ram_addr_t ram_addr;
    hwaddr addr;
    size_t len;
    size_t offset;          /* within the ring */
} SdxiRingPart;

typedef struct SdxiRingWatch {
    SdxiState *s;
    uint16_t cxt;
    hwaddr write_index;
    unsigned stores_left;
    unsigned count;
    SdxiRingPart parts[SDXI_STORE_WATCH_PAGES];
} SdxiRingWatch;

static struct {
    /* This is taken after a group's lock. */
    QemuMutex mutex;
    unsigned count;
    SdxiRingWatch rings[SDXI_WATCHED_RINGS];
    /* The number of parts by a hash of their page, to be read with no lock. */
    uint16_t filter[SDXI_FILTER_SIZE];
} sdxi_watches;

static uint16_t *sdxi_filter_entry(ram_addr_t addr)
{
    return &sdxi_watches.filter[addr / SDXI_PAGE_SIZE % SDXI_FILTER_SIZE];
}

static void sdxi_watch_remove(SdxiRingWatch *watch)
{
    SdxiRingWatch *end = sdxi_watches.rings + --sdxi_watches.count;

    for (unsigned i = 0; i < watch->count; i++) {
        qatomic_dec(sdxi_filter_entry(watch->parts[i].ram_addr));
    }
    memmove(watch, watch + 1, (end - watch) * sizeof(*watch));
}

static SdxiRingWatch *sdxi_watch_find(SdxiState *s, uint16_t cxt)
{
    for (unsigned i = 0; i < sdxi_watches.count; i++) {
        if (sdxi_watches.rings[i].s == s && sdxi_watches.rings[i].cxt == cxt) {
            return &sdxi_watches.rings[i];
        }
    }
    return NULL;
}

static void sdxi_watch_end(SdxiState *s, uint16_t cxt)
{
    SdxiRingWatch *watch;

    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    watch = sdxi_watch_find(s, cxt);
    if (watch) {
        sdxi_watch_remove(watch);
    }
}

static SdxiRingPart *sdxi_watch_part_in_page(SdxiRingWatch *watch,
                                             ram_addr_t addr)
{
    for (unsigned i = 0; i < watch->count; i++) {
        if ((watch->parts[i].ram_addr ^ addr) < SDXI_PAGE_SIZE) {
            return &watch->parts[i];
        }
    }
    return NULL;
}

static bool sdxi_stores_are_watched(ram_addr_t addr)
{
    if (!qatomic_read(sdxi_filter_entry(addr))) {
        return false;
    }
    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    for (unsigned i = 0; i < sdxi_watches.count; i++) {
        if (sdxi_watch_part_in_page(&sdxi_watches.rings[i], addr)) {
            return true;
        }
    }
    return false;
}

/* A store that lies in a watched ring. */
typedef struct SdxiHit {
    SdxiState *s;
    hwaddr slot;
    hwaddr write_index;
    struct sdxi_store store;
} SdxiHit;

/* Charges a store to the watches of its page. The newest ring there has it. */
static bool sdxi_store_find_ring(ram_addr_t addr, SdxiHit *hit)
{
    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    for (unsigned i = sdxi_watches.count; i--;) {
        SdxiRingWatch *watch = &sdxi_watches.rings[i];
        SdxiRingPart *part = sdxi_watch_part_in_page(watch, addr);

        if (part && !watch->stores_left--) {
            sdxi_watch_remove(watch);
        } else if (part && addr - part->ram_addr < part->len) {
            size_t skip = addr - part->ram_addr;

            hit->s = watch->s;
            hit->slot = QEMU_ALIGN_DOWN(part->addr + skip,
                                        sizeof(struct sdxi_desc));
            hit->write_index = watch->write_index;
            hit->store.cxt = watch->cxt;
            hit->store.offset = part->offset + skip;
            return true;
        }
    }
    return false;
}

/* Returns whether the watch is to go on. */
static bool sdxi_store_pass_on(SdxiHit *hit)
{
    SdxiState *s = hit->s;
    const uint8_t *slot;
    const uint64_t *write_index;

    if (!s->worker.running || s->no_dma) {
        return false;
    }
    slot = sdxi_ram_pointer(&s->memory, hit->slot, 1);
    write_index = sdxi_ram_pointer(&s->memory, hit->write_index,
                                   sizeof(*write_index));
    if (!slot || !write_index) {
        return false;
    }
    hit->store.write_index = le64_to_cpu(qatomic_load_acquire(write_index));
    hit->store.first_byte = qatomic_read(slot);
    return sdxi_fn_store_begins(s->fn, &hit->store);
}

/* A vCPU runs under RCU, which keeps a function that is unplugged meanwhile. */
static void sdxi_store_begins(ram_addr_t addr, unsigned size)
{
    SdxiHit hit = { .store.len = size };

    if (sdxi_store_find_ring(addr, &hit)) {
        sdxi_group_lock(hit.s->group);
        if (!sdxi_store_pass_on(&hit)) {
            sdxi_watch_end(hit.s, hit.store.cxt);
        }
        sdxi_group_unlock(hit.s->group);
    }
}

static void sdxi_watch_begin(SdxiState *s, uint16_t cxt, hwaddr write_index)
{
    sdxi_watch_end(s, cxt);
    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    if (sdxi_watches.count == SDXI_WATCHED_RINGS) {
        sdxi_watch_remove(sdxi_watches.rings);
    }
    sdxi_watches.rings[sdxi_watches.count++] = (SdxiRingWatch) {
        .s = s,
        .cxt = cxt,
        .write_index = write_index,
        .stores_left = SDXI_WATCHED_STORES,
    };
}

static void sdxi_watch_add_part(SdxiState *s, uint16_t cxt, SdxiRingPart part)
{
    SdxiRingWatch *watch;

    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    watch = sdxi_watch_find(s, cxt);
    if (watch && watch->count < ARRAY_SIZE(watch->parts)) {
        watch->parts[watch->count++] = part;
        qatomic_inc(sdxi_filter_entry(part.ram_addr));
    }
}

static void sdxi_stores_watch(void *host, uint16_t cxt, size_t offset,
                              const struct sdxi_mapping *mapping)
{
    CPUState *cpu;

    if (offset == SDXI_WATCH_WRITE_INDEX) {
        sdxi_watch_begin(host, cxt, sdxi_ram_address(mapping));
        return;
    }
    sdxi_watch_add_part(host, cxt, (SdxiRingPart) {
        .ram_addr = qemu_ram_addr_from_host(mapping->ptr),
        .addr = sdxi_ram_address(mapping),
        .len = mapping->len,
        .offset = offset,
    });

    RCU_READ_LOCK_GUARD();
    CPU_FOREACH(cpu) {
        /* A vCPU that is being plugged in may have no TLB yet. */
        if (tcg_enabled() && qdev_is_realized(DEVICE(cpu))) {
            tlb_reset_dirty(cpu, QEMU_ALIGN_DOWN((uintptr_t)mapping->ptr,
                                                 SDXI_PAGE_SIZE),
                            SDXI_PAGE_SIZE);
        }
    }
}

/* Gives a strict function its host operation, if the vCPUs are TCG's. */
void sdxi_stores_init(SdxiState *s)
{
    static const TLBStoreWatcher watcher = {
        .watches = sdxi_stores_are_watched,
        .store_begins = sdxi_store_begins,
    };

    if (tcg_enabled() && s->strict) {
        if (!tlb_store_watcher) {
            qemu_mutex_init(&sdxi_watches.mutex);
            qatomic_store_release(&tlb_store_watcher, &watcher);
        }
        s->host_ops.watch_stores = sdxi_stores_watch;
    }
}

/* The function's worker has been stopped. */
void sdxi_stores_exit(SdxiState *s)
{
    if (!s->host_ops.watch_stores) {
        return;
    }
    QEMU_LOCK_GUARD(&sdxi_watches.mutex);
    for (unsigned i = sdxi_watches.count; i--;) {
        if (sdxi_watches.rings[i].s == s) {
            sdxi_watch_remove(&sdxi_watches.rings[i]);
        }
    }
}
