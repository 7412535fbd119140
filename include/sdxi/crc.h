/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * CrcM1Grp, a discovered group of SDXI 1.1. Its builders work as those of
 * desc.h do, and take the type that discovery has given for SDXI_GUID_CRC. A
 * length of 0 is a mistake here, since a NOP would write no result.
 *
 * The result and a seed in memory have no AKey. They are in the ring's address
 * space, little-endian, and aligned to the size of the CRC.
 */
#ifndef SDXI_CRC_H
#define SDXI_CRC_H

#include "discovery.h"

/* A subtype is a set of these. With neither, it copies and makes one CRC. */
#define SDXI_CRC_NO_COPY   1U
#define SDXI_CRC_PER_BLOCK 2U

/* The fields of control. */
#define SDXI_CRC_BLKSZ    SDXI_BITS(2, 0)
#define SDXI_CRC_META_SRC SDXI_BIT(3)
#define SDXI_CRC_META_DST SDXI_BIT(4)
#define SDXI_CRC_SEED_LOC SDXI_BIT(5)
#define SDXI_CRC_CRCSEL   SDXI_BITS(8, 6)
#define SDXI_CRC_REFLECT  SDXI_BITS(10, 9)
#define SDXI_CRC_INVERT   SDXI_BITS(12, 11)

/* Unlike COPY, these operations have a byte for each attr. */
#define SDXI_CRC_ATTR_SRC SDXI_BITS(3, 0)
#define SDXI_CRC_ATTR_DST SDXI_BITS(11, 8)

enum sdxi_crcsel {
    SDXI_CRCSEL_16 = 0,  /* 0x8BB7 */
    SDXI_CRCSEL_32C = 1, /* 0x1EDC6F41 */
    SDXI_CRCSEL_32 = 2,  /* 0x04C11DB7 */
    SDXI_CRCSEL_64 = 3,  /* 0xAD93D23594C93659 */
};

/* The data bytes of a block, and those of its metadata. */
enum sdxi_crc_blksz {
    SDXI_BLKSZ_512 = 0,
    SDXI_BLKSZ_512_8 = 1,
    SDXI_BLKSZ_4096 = 2,
    SDXI_BLKSZ_4096_16 = 3,
    SDXI_BLKSZ_4096_8 = 4,
};

/* The values of reflect, and those of invert, are sets of these. */
#define SDXI_REFLECT_DATA   1U
#define SDXI_REFLECT_VALUES 2U /* the seed and the result */
#define SDXI_INVERT_SEED    1U
#define SDXI_INVERT_RESULT  2U

/* Which CRC to compute. */
struct sdxi_crc {
    unsigned int crcsel, reflect, invert;
    uint64_t seed;
};

/* The bytes of a CRC, and so of its seed. */
static inline unsigned int sdxi_crc_size(uint64_t crcsel)
{
    return crcsel == SDXI_CRCSEL_16 ? 2 : crcsel == SDXI_CRCSEL_64 ? 8 : 4;
}

static inline unsigned int sdxi_crc_block_bytes(uint64_t blksz)
{
    return blksz < SDXI_BLKSZ_4096 ? 512 : 4096;
}

/* For the presets: a CRC that reflects all, and starts and ends inverted. */
static inline struct sdxi_crc sdxi_crc_reflected(enum sdxi_crcsel crcsel)
{
    struct sdxi_crc crc = {
        crcsel,
        SDXI_REFLECT_DATA | SDXI_REFLECT_VALUES,
        SDXI_INVERT_RESULT,
        SDXI_BITS(sdxi_crc_size(crcsel) * 8 - 1, 0),
    };

    return crc;
}

/* The presets: the guard of T10 DIF, CRC-32C, zlib's CRC-32, NVMe's CRC-64. */
static inline struct sdxi_crc sdxi_crc_t10dif(void)
{
    struct sdxi_crc crc = {SDXI_CRCSEL_16, 0, 0, 0};

    return crc;
}

static inline struct sdxi_crc sdxi_crc_32c(void)
{
    return sdxi_crc_reflected(SDXI_CRCSEL_32C);
}

static inline struct sdxi_crc sdxi_crc_zlib(void)
{
    return sdxi_crc_reflected(SDXI_CRCSEL_32);
}

static inline struct sdxi_crc sdxi_crc_nvme(void)
{
    return sdxi_crc_reflected(SDXI_CRCSEL_64);
}

/* The same kind of CRC, carried on from the result for the bytes before. */
static inline struct sdxi_crc sdxi_crc_continued(struct sdxi_crc crc,
                                                 uint64_t result)
{
    crc.seed = result;
    crc.invert = crc.invert & SDXI_INVERT_RESULT
                     ? SDXI_INVERT_SEED | SDXI_INVERT_RESULT
                     : 0;
    return crc;
}

/* For the builders, once the rest of the body is in place. */
static inline void sdxi_desc_set_crc(struct sdxi_desc *d, struct sdxi_crc crc)
{
    uint64_t result = sdxi_from_le(64, d->result_ptr);
    unsigned int size = sdxi_crc_size(crc.crcsel);

    d->seed = sdxi_to_le(64, crc.seed);
    d->control = sdxi_to_le(64, SDXI_PUT(SDXI_CRC_CRCSEL, crc.crcsel) |
                                    SDXI_PUT(SDXI_CRC_REFLECT, crc.reflect) |
                                    SDXI_PUT(SDXI_CRC_INVERT, crc.invert));
    sdxi_desc_require(d, crc.crcsel <= 3, SDXI_BAD_CRCSEL, crc.crcsel);
    sdxi_desc_require(d, crc.reflect <= 3, SDXI_BAD_CRC_REFLECT, crc.reflect);
    sdxi_desc_require(d, crc.invert <= 3, SDXI_BAD_CRC_INVERT, crc.invert);
    sdxi_desc_require(d, crc.seed <= SDXI_BITS(size * 8 - 1, 0),
                      SDXI_BAD_CRC_SEED, crc.seed);
    sdxi_desc_require(d, !(result & (size - 1)), SDXI_BAD_CRC_ADDR, result);
}

/* Computes the CRC of from 1 byte to 4 GiB, within the context's max_buffer. */
static inline void sdxi_prep_crc(struct sdxi_desc *d, int64_t type,
                                 struct sdxi_crc crc, uint64_t result,
                                 uint64_t src_akey, uint64_t src, uint64_t len)
{
    sdxi_prep_buffers(d, type, SDXI_CRC_NO_COPY, result, src_akey, src, 0, 0,
                      len);
    sdxi_desc_set_crc(d, crc);
}

/* Does the same, and copies the bytes. */
static inline void sdxi_prep_crc_copy(struct sdxi_desc *d, int64_t type,
                                      struct sdxi_crc crc, uint64_t result,
                                      uint64_t dst_akey, uint64_t dst,
                                      uint64_t src_akey, uint64_t src,
                                      uint64_t len)
{
    sdxi_prep_buffers(d, type, 0, result, src_akey, src, dst_akey, dst, len);
    sdxi_desc_set_crc(d, crc);
}

/*
 * Has a prepared CRC start afresh for each block of 512 or 4096 bytes. The
 * length is a multiple of that, and the results follow each other with no gap.
 */
static inline void sdxi_desc_set_crc_blocks(struct sdxi_desc *d, uint64_t bytes)
{
    uint64_t len = sdxi_from_le(32, d->param) + 1ULL;
    uint64_t blksz = bytes == 512 ? SDXI_BLKSZ_512 : SDXI_BLKSZ_4096;

    d->opcode |= sdxi_to_le(32, SDXI_PUT(SDXI_DSC_SUBTYPE, SDXI_CRC_PER_BLOCK));
    d->control &= ~sdxi_to_le(64, SDXI_CRC_BLKSZ);
    d->control |= sdxi_to_le(64, SDXI_PUT(SDXI_CRC_BLKSZ, blksz));
    sdxi_desc_require(d, sdxi_desc_type(d) >= SDXI_FIRST_DISCOVERED_TYPE,
                      SDXI_BAD_TYPE, sdxi_desc_type(d));
    sdxi_desc_require(d, bytes == 512 || bytes == 4096, SDXI_BAD_CRC_BLOCK,
                      bytes);
    sdxi_desc_require(d, !(len & (bytes - 1)), SDXI_BAD_CRC_BLOCKS_LEN, len);
}

/*
 * Has a prepared CRC read its seed from memory when it runs. With blocks, there
 * is one seed for each block.
 */
static inline void sdxi_desc_set_crc_seed_addr(struct sdxi_desc *d,
                                               uint64_t addr)
{
    unsigned int size =
        sdxi_crc_size(SDXI_GET(SDXI_CRC_CRCSEL, sdxi_from_le(64, d->control)));

    d->seed = sdxi_to_le(64, addr);
    d->control |= sdxi_to_le(64, SDXI_CRC_SEED_LOC);
    sdxi_desc_require(d, !(addr & (size - 1)), SDXI_BAD_CRC_ADDR, addr);
}

#endif
