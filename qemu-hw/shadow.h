/*
 * SDXI function: which of the guest's memory is allocated
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_SDXI_SHADOW_H
#define HW_SDXI_SHADOW_H

#include "migration/vmstate.h"
#include "kasan-regs.h"
#include "sdxi.h"

/* A stretch of physical memory, and where its shadow is if it has one. */
typedef struct SdxiExtent {
    uint64_t start;
    uint64_t length;
    uint64_t shadow;
} SdxiExtent;

/* Extents in ascending order, of which no two overlap. */
typedef struct SdxiExtents {
    uint32_t count;
    SdxiExtent all[SDXI_KASAN_MAX_EXTENTS];
} SdxiExtents;

typedef struct SdxiShadow {
    SdxiExtents shadowed;
    SdxiExtents free_blocks;
} SdxiShadow;

extern const VMStateDescription sdxi_extents_vmstate;

/* Returns NULL, or the reason why the extent was refused. */
const char *sdxi_extents_add(SdxiExtents *extents, SdxiExtent extent);
void sdxi_extents_remove(SdxiExtents *extents, uint64_t start);

/* Finds the first poison in a range. The caller has the lock of the map. */
SdxiPoison sdxi_shadow_search(const SdxiShadow *shadow, SdxiRamMap *memory,
                              hwaddr start, size_t len);

#endif
