/*
 * The registers of the device sdxi-kasan, which its guest module shares
 *
 * Each is 64 bits wide and little-endian, in BAR0. Addresses are physical.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_SDXI_KASAN_REGS_H
#define HW_SDXI_KASAN_REGS_H

/* QEMU leaves this ID to experiments. */
#define SDXI_KASAN_VENDOR_ID    0x1af4
#define SDXI_KASAN_DEVICE_ID    0x10fe

/* These are written: three operands, and then the command that uses them. */
#define SDXI_KASAN_START        0x00
#define SDXI_KASAN_LENGTH       0x08
#define SDXI_KASAN_SHADOW       0x10
#define SDXI_KASAN_COMMAND      0x18

/*
 * A question asks who allocated and freed the memory of a finding. The device
 * raises INTx while there is one, and these two then read as the oldest.
 */
#define SDXI_KASAN_QUESTION     0x20    /* its shadow byte, or 0 for none */
#define SDXI_KASAN_ADDRESS      0x28
/* A write adds a return address to that stack, innermost first. */
#define SDXI_KASAN_ALLOCATED_BY 0x30
#define SDXI_KASAN_FREED_BY     0x38
/* A write ends the question. */
#define SDXI_KASAN_ANSWERED     0x40
/*
 * These bytes are the memory from the question's granule on, as it was before
 * the access. A stray write destroys KASAN's records, which lie right there.
 */
#define SDXI_KASAN_MEMORY       0x2000
#define SDXI_KASAN_MEMORY_BYTES 0x2000

#define SDXI_KASAN_BAR_SIZE     0x4000
/* Linux on arm64 needs one for each 32 KiB of memory, so these cover 8 GiB. */
#define SDXI_KASAN_MAX_EXTENTS  262144
#define SDXI_KASAN_MAX_FRAMES   64

enum sdxi_kasan_command {
    /* The LENGTH bytes from START have their shadow at SHADOW. */
    SDXI_KASAN_ADD_SHADOW = 1,
    SDXI_KASAN_FORGET_SHADOW,
    /* The LENGTH bytes from START are free, whatever their shadow says. */
    SDXI_KASAN_ADD_FREE_BLOCK,
    SDXI_KASAN_REMOVE_FREE_BLOCK,
    SDXI_KASAN_FORGET_FREE_BLOCKS,
};

/*
 * A shadow byte describes 8 bytes. It is 0 if all are allocated, and 1 to 7 if
 * only that many are. These values stand for freed memory, and all others for
 * the red zones around allocations. The last is ours, and the rest are Linux's.
 */
#define SDXI_KASAN_GRANULE          8
#define SDXI_KASAN_FREE_PAGE        0xff
#define SDXI_KASAN_FREE_OBJECT      0xfb
#define SDXI_KASAN_FREE_OBJECT_HEAD 0xfa
#define SDXI_KASAN_FREE_BLOCK       0xe0

#endif
