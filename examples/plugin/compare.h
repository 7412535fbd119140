/* SPDX-License-Identifier: MIT */
/* What the plug-in compare.c and the programs that use it agree on. */
#ifndef COMPARE_H
#define COMPARE_H

#include <sdxi/discovery.h>

/* uuidgen made this: 8f2b6c1e-52d4-4c7a-b0e9-3a1d7f64c985. */
#define COMPARE_GUID \
    SDXI_GUID(0x8f2b6c1e, 0x52d4, 0x4c7a, 0xb0e9, 0x3a1d7f64c985)

/* The group's only operation. Its control is a mask of the bits to ignore. */
#define COMPARE_SUBTYPE 0

struct compare_result {
    sdxi_le64 count; /* the bytes that differ */
    sdxi_le64 first; /* the offset of the first of them */
};

#endif
