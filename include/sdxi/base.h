/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Integer types, byte order and bit fields for the other SDXI headers, which
 * compile alike in the kernel, in QEMU and in user space.
 */
#ifndef SDXI_BASE_H
#define SDXI_BASE_H

#ifdef __KERNEL__

#include <asm/byteorder.h>
#include <linux/string.h>
#include <linux/types.h>

typedef __le16 sdxi_le16;
typedef __le32 sdxi_le32;
typedef __le64 sdxi_le64;

#define sdxi_to_le(bits, x)   cpu_to_le##bits(x)
#define sdxi_from_le(bits, x) le##bits##_to_cpu(x)

#else

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint16_t sdxi_le16;
typedef uint32_t sdxi_le32;
typedef uint64_t sdxi_le64;

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define sdxi_to_le(bits, x) ((uint##bits##_t)(x))
#else
#define sdxi_to_le(bits, x) __builtin_bswap##bits(x)
#endif
#define sdxi_from_le(bits, x) sdxi_to_le(bits, x)

#endif

/*
 * A field is named by its mask within the word that holds it, so the kernel's
 * FIELD_GET() and FIELD_PREP() take these masks too. The mask of a pointer
 * field selects address bits in place: apply it with &, never with a shift.
 */
#define SDXI_BIT(n)       (1ULL << (n))
#define SDXI_BITS(hi, lo) ((~0ULL >> (63 - (hi))) & (~0ULL << (lo)))

#define SDXI_GET(mask, word) (((word) & (mask)) >> __builtin_ctzll(mask))
#define SDXI_PUT(mask, val) \
    (((uint64_t)(val) << __builtin_ctzll(mask)) & (mask))

/* The unit of table alignment and of REPCOPY, whatever the CPU's page size. */
#define SDXI_PAGE_SIZE 4096U

#endif
