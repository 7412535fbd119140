/*
 * SDXI function: which of the guest's memory is allocated
 *
 * The guest says where its shadow is, and may say anything. So the shadow is
 * only ever read, and only where it is RAM. Memory without one is allocated.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "shadow.h"

static uint64_t sdxi_extent_end(const SdxiExtent *extent)
{
    return extent->start + extent->length;
}

/* Returns the position of the first extent that ends above an address. */
static uint32_t sdxi_extents_seek(const SdxiExtents *extents, uint64_t addr)
{
    uint32_t low = 0, high = extents->count;

    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (sdxi_extent_end(&extents->all[middle]) > addr) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

const char *sdxi_extents_add(SdxiExtents *extents, SdxiExtent extent)
{
    uint32_t at = sdxi_extents_seek(extents, extent.start);
    SdxiExtent *next = &extents->all[at];

    if (sdxi_extent_end(&extent) <= extent.start) {
        return "it is empty, or wraps around";
    }
    if (at < extents->count && next->start < sdxi_extent_end(&extent)) {
        return "it overlaps another";
    }
    if (extents->count == SDXI_KASAN_MAX_EXTENTS) {
        return "there are too many";
    }
    memmove(next + 1, next, (extents->count++ - at) * sizeof(*next));
    *next = extent;
    return NULL;
}

void sdxi_extents_remove(SdxiExtents *extents, uint64_t start)
{
    uint32_t at = sdxi_extents_seek(extents, start);
    SdxiExtent *extent = &extents->all[at];

    if (at < extents->count && extent->start == start) {
        memmove(extent, extent + 1, (--extents->count - at) * sizeof(*extent));
    }
}

/* Searches from start to end, which lie within the extent. */
static SdxiPoison sdxi_extent_search(const SdxiExtent *extent,
                                     SdxiRamMap *memory, hwaddr start,
                                     hwaddr end)
{
    uint64_t first = (start - extent->start) / SDXI_KASAN_GRANULE;
    size_t count = (end - 1 - extent->start) / SDXI_KASAN_GRANULE - first + 1;
    const uint8_t *bytes = sdxi_ram_pointer(memory, extent->shadow + first,
                                            count);

    if (!bytes || buffer_is_zero(bytes, count)) {
        return (SdxiPoison) { };
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t value = qatomic_read(&bytes[i]);
        hwaddr addr = extent->start + (first + i) * SDXI_KASAN_GRANULE +
                      (value < SDXI_KASAN_GRANULE ? value : 0);

        if (value && addr < end) {
            return (SdxiPoison) { MAX(addr, start), value };
        }
    }
    return (SdxiPoison) { };
}

SdxiPoison sdxi_shadow_search(const SdxiShadow *shadow, SdxiRamMap *memory,
                              hwaddr start, size_t len)
{
    const SdxiExtents *shadowed = &shadow->shadowed;
    const SdxiExtents *blocks = &shadow->free_blocks;
    uint32_t block = sdxi_extents_seek(blocks, start);
    hwaddr end = start + len;

    for (uint32_t i = sdxi_extents_seek(shadowed, start);
         i < shadowed->count && shadowed->all[i].start < end; i++) {
        const SdxiExtent *extent = &shadowed->all[i];
        SdxiPoison poison = sdxi_extent_search(
            extent, memory, MAX(start, extent->start),
            MIN(end, sdxi_extent_end(extent)));

        if (poison.value) {
            return poison;
        }
    }
    if (block < blocks->count && blocks->all[block].start < end) {
        return (SdxiPoison) { MAX(start, blocks->all[block].start),
                              SDXI_KASAN_FREE_BLOCK };
    }
    return (SdxiPoison) { };
}

static bool sdxi_extents_fit(void *opaque, int version_id)
{
    return ((SdxiExtents *)opaque)->count <= SDXI_KASAN_MAX_EXTENTS;
}

static bool sdxi_extents_ascend(void *opaque, int version_id)
{
    const SdxiExtents *extents = opaque;
    uint64_t end = 0;

    for (uint32_t i = 0; i < extents->count; i++) {
        const SdxiExtent *extent = &extents->all[i];

        if (extent->start < end || sdxi_extent_end(extent) <= extent->start) {
            return false;
        }
        end = sdxi_extent_end(extent);
    }
    return true;
}

static const VMStateDescription sdxi_extent_vmstate = {
    .name = "sdxi-kasan/extent",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(start, SdxiExtent),
        VMSTATE_UINT64(length, SdxiExtent),
        VMSTATE_UINT64(shadow, SdxiExtent),
        VMSTATE_END_OF_LIST()
    },
};

const VMStateDescription sdxi_extents_vmstate = {
    .name = "sdxi-kasan/extents",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT32(count, SdxiExtents),
        VMSTATE_VALIDATE("the extents fit", sdxi_extents_fit),
        VMSTATE_STRUCT_VARRAY_UINT32(all, SdxiExtents, count, 0,
                                     sdxi_extent_vmstate, SdxiExtent),
        VMSTATE_VALIDATE("the extents ascend", sdxi_extents_ascend),
        VMSTATE_END_OF_LIST()
    },
};
