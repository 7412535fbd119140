/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Discovery, in SDXI 1.1. An operation group is known by its GUID, and each
 * function chooses the type number that stands for it in descriptors.
 */
#ifndef SDXI_DISCOVERY_H
#define SDXI_DISCOVERY_H

#include "desc.h"
#include "regs.h"

/* A GUID as discovery gives it, with its first three fields little-endian. */
struct sdxi_guid {
    uint8_t bytes[16];
};

/* clang-format off */

#define SDXI_GUID_BYTE(field, n) (uint8_t)((uint64_t)(field) >> 8 * (n) & 0xff)

/* Initialises a struct sdxi_guid from the five fields of its usual spelling. */
#define SDXI_GUID(a, b, c, d, e) {{                                   \
    SDXI_GUID_BYTE(a, 0), SDXI_GUID_BYTE(a, 1), SDXI_GUID_BYTE(a, 2), \
    SDXI_GUID_BYTE(a, 3), SDXI_GUID_BYTE(b, 0), SDXI_GUID_BYTE(b, 1), \
    SDXI_GUID_BYTE(c, 0), SDXI_GUID_BYTE(c, 1), SDXI_GUID_BYTE(d, 1), \
    SDXI_GUID_BYTE(d, 0), SDXI_GUID_BYTE(e, 5), SDXI_GUID_BYTE(e, 4), \
    SDXI_GUID_BYTE(e, 3), SDXI_GUID_BYTE(e, 2), SDXI_GUID_BYTE(e, 1), \
    SDXI_GUID_BYTE(e, 0) }}

/* clang-format on */

/* AdminGrp has no GUID. It and these three keep their types of SDXI 1.0. */
#define SDXI_GUID_DMA \
    SDXI_GUID(0x193259fe, 0x150b, 0x4008, 0xa83f, 0x6faf59f5272aULL)
#define SDXI_GUID_ATOMIC \
    SDXI_GUID(0x3ac7630e, 0x7009, 0x424b, 0x8299, 0x20e2901ecc5eULL)
#define SDXI_GUID_INTR \
    SDXI_GUID(0x7fb16347, 0x4c3a, 0x4d16, 0x8442, 0xcba51e340880ULL)

#define SDXI_GUID_CRC \
    SDXI_GUID(0x15114db9, 0x4a7e, 0x47ab, 0x97dd, 0xea86eda10b6eULL)
#define SDXI_GUID_AMD_QOS \
    SDXI_GUID(0xf5b7610b, 0x0dc6, 0x4c03, 0xab79, 0x65f1f4efcf4cULL)

/* Bit n of the opb_000 fields gates the discovered group of type n. */
#define SDXI_FIRST_DISCOVERED_TYPE 6
#define SDXI_LAST_GATED_TYPE       31
#define SDXI_MAX_TYPE              2047

/* The fields of DISC, in param and in addr0. */
#define SDXI_DISC_INDEX_START SDXI_BITS(10, 0)
#define SDXI_DISC_INDEX_END   SDXI_BITS(26, 16)
#define SDXI_DISC_ADDR        SDXI_BITS(63, 4)

static inline bool sdxi_guid_equal(const struct sdxi_guid *a,
                                   const struct sdxi_guid *b)
{
    return !memcmp(a, b, sizeof(*a));
}

/* Returns the bits of opb_000_enb, any of which lets a context use a type. */
static inline uint32_t sdxi_op_group_gates(unsigned int type)
{
    if (type == SDXI_GRP_ATOMIC)
        return SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC;
    return type <= SDXI_LAST_GATED_TYPE ? 1U << type : 0;
}

/* Record 0 holds no GUID, but the highest type that has one. */
static inline unsigned int sdxi_disc_highest(const struct sdxi_guid *record_0)
{
    return (record_0->bytes[0] | record_0->bytes[1] << 8) & SDXI_MAX_TYPE;
}

/*
 * An admin operation that writes the records from first to last, at an address
 * that is a multiple of 16. Record n is the GUID of type n, or zeros.
 */
static inline void sdxi_prep_disc(struct sdxi_desc *d, uint64_t addr,
                                  uint64_t first, uint64_t last)
{
    sdxi_prep(d, SDXI_OP_DISC);
    d->param = sdxi_to_le(32, SDXI_PUT(SDXI_DISC_INDEX_START, first) |
                                  SDXI_PUT(SDXI_DISC_INDEX_END, last));
    d->addr0 = sdxi_to_le(64, addr);
    sdxi_desc_require(d, first <= last, SDXI_BAD_DISC_INDEX, first);
    sdxi_desc_require(d, last <= SDXI_MAX_TYPE, SDXI_BAD_DISC_INDEX, last);
    sdxi_desc_require(d, !(addr & ~SDXI_DISC_ADDR), SDXI_BAD_RECORD_ADDR, addr);
}

/*
 * An operation of a discovered group, with an empty body. The type is signed so
 * that the error of a failed search for it makes an invalid descriptor.
 */
static inline void sdxi_prep_discovered(struct sdxi_desc *d, int64_t type,
                                        uint64_t subtype)
{
    bool valid = type >= SDXI_FIRST_DISCOVERED_TYPE && type <= SDXI_MAX_TYPE;

    sdxi_prep_nop(d);
    sdxi_desc_require(d, valid, SDXI_BAD_TYPE, (uint64_t)type);
    sdxi_desc_require(d, subtype <= 0xff, SDXI_BAD_SUBTYPE, subtype);
    if (!sdxi_desc_is_invalid(d))
        d->opcode = sdxi_to_le(32, SDXI_PUT(SDXI_DSC_TYPE, type) |
                                       SDXI_PUT(SDXI_DSC_SUBTYPE, subtype));
}

/*
 * The part that CRC and a plug-in's operations share: from 1 byte to 4 GiB in
 * each buffer, and a result in the ring's address space. A buffer or a result
 * that the operation does not have is given as zeros.
 */
static inline void sdxi_prep_buffers(struct sdxi_desc *d, int64_t type,
                                     uint64_t subtype, uint64_t result,
                                     uint64_t akey0, uint64_t addr0,
                                     uint64_t akey1, uint64_t addr1,
                                     uint64_t len)
{
    sdxi_prep_discovered(d, type, subtype);
    if (sdxi_desc_is_invalid(d))
        return;
    d->param = sdxi_to_le(32, len - 1);
    d->addr0 = sdxi_to_le(64, addr0);
    d->addr1 = sdxi_to_le(64, addr1);
    d->result_ptr = sdxi_to_le(64, result);
    sdxi_desc_set_akeys(d, akey0, akey1);
    sdxi_desc_require(d, len - 1 < SDXI_COPY_MAX_BYTES, SDXI_BAD_LEN, len);
}

#endif
