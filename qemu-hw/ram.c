/*
 * SDXI function: where the RAM of an address space is
 *
 * The worker copies through host pointers that it finds in this table, with no
 * BQL, RCU or reference counts. A new table goes in under the group's lock, so
 * no slice of a copy outlasts the memory map that it started with.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/rcu.h"
#include "sdxi.h"

static bool sdxi_ram_add_range(Int128 start, Int128 len, const MemoryRegion *mr,
                               hwaddr offset_in_region, void *opaque)
{
    SdxiRange range = {
        .start = int128_get64(start),
        .last = int128_get64(int128_sub(int128_add(start, len), int128_one())),
        .iommu = memory_region_get_iommu((MemoryRegion *)mr),
    };

    if (range.iommu || memory_region_supports_direct_access(mr)) {
        g_array_append_val(opaque, range);
    }
    return false;
}

static void sdxi_ram_clear_range(void *range)
{
    address_space_cache_destroy(&((SdxiRange *)range)->ram);
}

static void sdxi_ram_map_range(AddressSpace *as, SdxiRange *range)
{
    hwaddr len = range->last - range->start + 1;

    address_space_cache_init(&range->ram, as, range->start, len, true);
    if (!range->ram.ptr || range->ram.mrs.readonly) {
        address_space_cache_destroy(&range->ram);
        address_space_cache_init(&range->ram, as, range->start, len, false);
    }
}

static void sdxi_ram_install(SdxiRamMap *map, GArray *ranges)
{
    g_autoptr(GArray) old = map->ranges;

    sdxi_lock(map->s);
    map->ranges = ranges;
    sdxi_mappings_changed(map->s);
    sdxi_unlock(map->s);
}

/*
 * The guest may reuse unmapped pages at once, so this waits for the slice of a
 * copy that is under way.
 */
static void sdxi_ram_unmapped(IOMMUNotifier *notifier, IOMMUTLBEntry *entry)
{
    SdxiState *s = container_of(notifier, SdxiRamMap, unmap)->s;

    sdxi_lock(s);
    sdxi_mappings_changed(s);
    sdxi_unlock(s);
}

static void sdxi_ram_watch(SdxiRamMap *map, IOMMUMemoryRegion *iommu)
{
    if (iommu == map->watched) {
        return;
    }
    if (map->watched) {
        memory_region_unregister_iommu_notifier(MEMORY_REGION(map->watched),
                                                &map->unmap);
        map->watched = NULL;
    }
    if (iommu && !memory_region_register_iommu_notifier(MEMORY_REGION(iommu),
                                                        &map->unmap, NULL)) {
        map->watched = iommu;
    }
}

static void sdxi_ram_changed(MemoryListener *listener,
                             MemoryRegionSection *section)
{
    container_of(listener, SdxiRamMap, listener)->stale = true;
}

static void sdxi_ram_rebuild(SdxiRamMap *map)
{
    GArray *ranges = g_array_new(false, false, sizeof(SdxiRange));
    IOMMUMemoryRegion *iommu = NULL;

    RCU_READ_LOCK_GUARD();
    g_array_set_clear_func(ranges, sdxi_ram_clear_range);
    flatview_for_each_range(address_space_to_flatview(map->as),
                            sdxi_ram_add_range, ranges);
    for (guint i = 0; i < ranges->len; i++) {
        SdxiRange *range = &g_array_index(ranges, SdxiRange, i);

        if (range->iommu) {
            iommu = range->iommu;
        } else {
            sdxi_ram_map_range(map->as, range);
        }
    }
    sdxi_ram_watch(map, iommu);
    for (guint i = 0; i < ranges->len; i++) {
        SdxiRange *range = &g_array_index(ranges, SdxiRange, i);

        range->iommu_notifies = range->iommu == map->watched;
    }
    sdxi_ram_install(map, ranges);
}

/* QEMU calls this after a change to any address space, not only to ours. */
static void sdxi_ram_commit(MemoryListener *listener)
{
    SdxiRamMap *map = container_of(listener, SdxiRamMap, listener);

    if (map->stale) {
        map->stale = false;
        sdxi_ram_rebuild(map);
    }
}

void sdxi_ram_init(SdxiRamMap *map, SdxiState *s, AddressSpace *as)
{
    *map = (SdxiRamMap) {
        .s = s,
        .as = as,
        .stale = true,
        .listener = {
            .name = TYPE_SDXI,
            .region_add = sdxi_ram_changed,
            .region_del = sdxi_ram_changed,
            .commit = sdxi_ram_commit,
        },
    };
    iommu_notifier_init(&map->unmap, sdxi_ram_unmapped, IOMMU_NOTIFIER_UNMAP,
                        0, HWADDR_MAX, 0);
    memory_listener_register(&map->listener, as);
}

void sdxi_ram_exit(SdxiRamMap *map)
{
    memory_listener_unregister(&map->listener);
    sdxi_ram_watch(map, NULL);
    sdxi_ram_install(map, NULL);
}

/*
 * Searches from the top, since the firmware's many small ranges lie below most
 * of the RAM.
 */
SdxiRange *sdxi_ram_find(SdxiRamMap *map, hwaddr addr)
{
    for (guint i = map->ranges->len; i--;) {
        SdxiRange *range = &g_array_index(map->ranges, SdxiRange, i);

        if (addr >= range->start) {
            return addr <= range->last ? range : NULL;
        }
    }
    return NULL;
}

/*
 * Fills in a mapping. It has a pointer only if the range is whole pages of RAM,
 * and never if the range is NULL.
 */
void sdxi_ram_map(SdxiRange *range, hwaddr addr, size_t len, bool write,
                  struct sdxi_mapping *mapping)
{
    size_t page_left = SDXI_PAGE_SIZE - addr % SDXI_PAGE_SIZE;

    if (!range || !range->ram.ptr || (write && !range->ram.is_write) ||
        (range->start | range->ram.len | range->ram.xlat) % SDXI_PAGE_SIZE ||
        addr - range->start >= range->ram.len) {
        *mapping = (struct sdxi_mapping) { .len = MIN(len, page_left) };
        return;
    }
    *mapping = (struct sdxi_mapping) {
        .ptr = range->ram.ptr + (addr - range->start),
        .len = MIN(len, range->ram.len - (addr - range->start)),
        .owner = &range->ram,
    };
}

/* Returns the physical address of a mapping that has a pointer. */
hwaddr sdxi_ram_address(const struct sdxi_mapping *mapping)
{
    SdxiRange *range = container_of((MemoryRegionCache *)mapping->owner,
                                    SdxiRange, ram);

    return range->start + (mapping->ptr - range->ram.ptr);
}

/* Returns bytes to read, or NULL unless they all lie in one range of RAM. */
const void *sdxi_ram_pointer(SdxiRamMap *map, hwaddr addr, size_t len)
{
    struct sdxi_mapping mapping;

    sdxi_ram_map(sdxi_ram_find(map, addr), addr, len, false, &mapping);
    return mapping.len == len ? mapping.ptr : NULL;
}

/* Tells migration and TCG's code cache that these bytes were written. */
void sdxi_ram_dirty(void *host, const struct sdxi_mapping *mapping,
                    size_t offset, size_t len)
{
    MemoryRegionCache *ram = mapping->owner;

    address_space_cache_invalidate(ram, mapping->ptr - ram->ptr + offset, len);
    sdxi_throttle_charge(len);
}
