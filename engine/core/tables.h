/* SPDX-License-Identifier: MIT */
/* The walk from MMIO_CXT_L2 to a context's CXT_CTL. */
#ifndef SDXI_CORE_TABLES_H
#define SDXI_CORE_TABLES_H

#include "util.h"

struct sdxi_cxt;

/* Copies of the entries that lead to a context. */
struct sdxi_cxt_entries {
    struct sdxi_cxt_l2_ent l2;
    struct sdxi_cxt_l1_ent l1;
    struct sdxi_cxt_ctl ctl;
};

/* The decoded fields of a context's level-1 entry and CXT_CTL. */
struct sdxi_layout {
    uint64_t ring, sts, write_index, akeys;
    uint32_t ring_entries, pasid, op_groups;
    uint8_t akey_sz, max_buffer;
};

/* How far a walk came. */
enum sdxi_walk {
    SDXI_WALK_NO_L2,
    SDXI_WALK_NO_L1,
    SDXI_WALK_NO_CTL,
    SDXI_WALK_FOUND,
};

/* An invalid entry is no error. The layout is filled in if all are valid. */
enum sdxi_status sdxi_tables_walk(struct sdxi_cxt *cxt,
                                  struct sdxi_layout *layout,
                                  enum sdxi_walk *reached);

#endif
