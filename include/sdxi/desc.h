/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * SDXI descriptors: their layout, and a builder for each operation.
 *
 * A builder overwrites the whole descriptor. It leaves vl clear, for whoever
 * publishes the descriptor to set last, and asks for no completion block.
 *
 * A length or count of 0 makes a NOP. An argument that does not fit its field
 * is never cut down to fit: it makes an invalid descriptor, which records the
 * mistake and which no function runs. The parameters are wide for that reason.
 * Limits that depend on the context, and overlap, are checked at submission by
 * libsdxi-client, and are otherwise the caller's duty.
 */
#ifndef SDXI_DESC_H
#define SDXI_DESC_H

#include "base.h"

/* Structures with no name are standard C, and an extension to C++. */
#ifdef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#endif

struct sdxi_desc {
    sdxi_le32 opcode;
#define SDXI_DSC_VL      SDXI_BIT(0)
#define SDXI_DSC_SE      SDXI_BIT(1)
#define SDXI_DSC_FE      SDXI_BIT(2)
#define SDXI_DSC_CH      SDXI_BIT(3)
#define SDXI_DSC_CSR     SDXI_BIT(4)
#define SDXI_DSC_RB      SDXI_BIT(5)
#define SDXI_DSC_FLAGS   SDXI_BITS(5, 0) /* all of the above */
#define SDXI_DSC_SUBTYPE SDXI_BITS(15, 8)
#define SDXI_DSC_TYPE    SDXI_BITS(26, 16)
#define SDXI_DSC_OP      SDXI_BITS(26, 8) /* both: an enum sdxi_op */
    sdxi_le32 param;
#define SDXI_WRT_IMM_BSIZE SDXI_BITS(4, 0)
#define SDXI_COPY_SIZE     SDXI_BITS(31, 0)
#define SDXI_REPCOPY_NSIZE SDXI_BITS(20, 12)
#define SDXI_ATOMIC_OSZ    SDXI_BITS(4, 2)
#define SDXI_ADMIN_LEVEL   SDXI_BITS(2, 0)
#define SDXI_ADMIN_FLT     SDXI_BITS(2, 0)
#define SDXI_ADMIN_HS      SDXI_BIT(13)
#define SDXI_ADMIN_DV      SDXI_BIT(14)
#define SDXI_ADMIN_VF      SDXI_BIT(15)
#define SDXI_ADMIN_VF_NUM  SDXI_BITS(31, 16) /* the first VF is 0 */
    union {
        sdxi_le32 attr;
#define SDXI_DSC_ATTR0 SDXI_BITS(3, 0)
#define SDXI_DSC_ATTR1 SDXI_BITS(7, 4)
        struct {
            sdxi_le16 cxt_start, cxt_end;
        };
    };
    union {
        struct {
            sdxi_le16 akey0, akey1;
        };
        struct {
            sdxi_le16 key_start, key_end;
        };
        sdxi_le16 intr_num;
#define SDXI_ADM_INTR_NUM SDXI_BITS(10, 0)
    };
    union {
        sdxi_le64 addr0;
#define SDXI_REPCOPY_AZ   SDXI_BIT(0)
#define SDXI_REPCOPY_ADDR SDXI_BITS(63, 12) /* addr1 too */
        sdxi_le64 db_value;
    };
    union {
        uint8_t data[32];
        struct {
            sdxi_le64 addr1;
            union {
                sdxi_le32 num;
#define SDXI_REPCOPY_NUM SDXI_BITS(31, 12)
                sdxi_le64 seed;
            };
            sdxi_le64 result_ptr; /* for CRC, this is crc_dst_addr */
            sdxi_le64 control;
        };
        struct {
            sdxi_le64 op1, op2;
            sdxi_le64 ret_data_ptr;
#define SDXI_ATOMIC_NR      SDXI_BIT(0)
#define SDXI_ATOMIC_RET_PTR SDXI_BITS(63, 2)
        };
    };
    sdxi_le64 csb_ptr;
#define SDXI_DSC_NP      SDXI_BIT(0)
#define SDXI_DSC_CSB_PTR SDXI_BITS(63, 5)
};

#ifdef __cplusplus
#pragma GCC diagnostic pop
#endif

enum sdxi_group {
    SDXI_GRP_DMA = 1,
    SDXI_GRP_ADMIN = 2,
    SDXI_GRP_ATOMIC = 3,
    SDXI_GRP_INTR = 4,
};

/* The type (an enum sdxi_group) above the subtype. */
enum sdxi_op {
    SDXI_OP_NOP = 0x101,
    SDXI_OP_WRT_IMM = 0x102,
    SDXI_OP_COPY = 0x103,
    SDXI_OP_REPCOPY = 0x104,

    SDXI_OP_FN_UPD = 0x200,
    SDXI_OP_CXT_UPD = 0x201,
    SDXI_OP_AKEY_UPD = 0x202,
    SDXI_OP_CXT_START_NM = 0x203,
    SDXI_OP_CXT_STOP = 0x204,
    SDXI_OP_ADM_INTR = 0x205,
    SDXI_OP_SYNC = 0x206,
    SDXI_OP_RKEY_UPD = 0x207,
    SDXI_OP_CXT_START_RS = 0x208,
    SDXI_OP_DISC = 0x209, /* SDXI 1.1: see discovery.h */

    SDXI_OP_SWAP = 0x301,
    SDXI_OP_UADD = 0x302,
    SDXI_OP_USUB = 0x303,
    SDXI_OP_AND = 0x305,
    SDXI_OP_OR = 0x306,
    SDXI_OP_XOR = 0x307,
    SDXI_OP_SMIN = 0x308,
    SDXI_OP_SMAX = 0x309,
    SDXI_OP_UMIN = 0x30a,
    SDXI_OP_UMAX = 0x30b,
    SDXI_OP_UCLAMPI = 0x30c,
    SDXI_OP_UCLAMPD = 0x30d,
    SDXI_OP_CMPSWAP = 0x30e,

    SDXI_OP_INTR = 0x400,

    /* A discovered group's operations have codes up to this one. */
    SDXI_OP_HIGHEST = 0x7ffff,
};

/* Whether an operation is in the minimal atomic group, SDXI_OPB_MIN_ATOMIC. */
#define SDXI_IS_MIN_ATOMIC(op) \
    ((op) == SDXI_OP_SWAP || (op) == SDXI_OP_UADD || (op) == SDXI_OP_CMPSWAP)

/* CXT_UPD: the highest structure that changed. */
enum sdxi_upd_level {
    SDXI_UPD_CTL = 4,
    SDXI_UPD_L1 = 6,
    SDXI_UPD_L2 = 7,
};

/* SYNC: the kind of earlier admin operation to wait for. */
enum sdxi_sync_filter {
    SDXI_SYNC_CXT = 0,
    SDXI_SYNC_STOP = 1,
    SDXI_SYNC_AKEY = 2,
    SDXI_SYNC_RKEY = 3,
    SDXI_SYNC_FN = 4,
};

#define SDXI_WRT_IMM_MAX_BYTES  32
#define SDXI_COPY_MAX_BYTES     (1ULL << 32)
#define SDXI_REPCOPY_MAX_SOURCE (512 * SDXI_PAGE_SIZE)
#define SDXI_REPCOPY_MAX_COPIES (1U << 20)

static inline enum sdxi_op sdxi_desc_op(const struct sdxi_desc *d)
{
    return (enum sdxi_op)SDXI_GET(SDXI_DSC_OP, sdxi_from_le(32, d->opcode));
}

/*
 * The type is wider than an enum sdxi_group: SDXI 1.1 discovers further ones.
 */
static inline unsigned int sdxi_desc_type(const struct sdxi_desc *d)
{
    return SDXI_GET(SDXI_DSC_TYPE, sdxi_from_le(32, d->opcode));
}

static inline unsigned int sdxi_desc_subtype(const struct sdxi_desc *d)
{
    return SDXI_GET(SDXI_DSC_SUBTYPE, sdxi_from_le(32, d->opcode));
}

/* Bits 127:64 as one word, for operations that have no attr or AKey there. */
static inline uint64_t sdxi_desc_second_word(const struct sdxi_desc *d)
{
    return sdxi_from_le(32, d->attr) |
           (uint64_t)sdxi_from_le(16, d->akey0) << 32 |
           (uint64_t)sdxi_from_le(16, d->akey1) << 48;
}

static inline void sdxi_desc_set_second_word(struct sdxi_desc *d, uint64_t word)
{
    d->attr = sdxi_to_le(32, word & 0xffffffff);
    d->akey0 = sdxi_to_le(16, word >> 32 & 0xffff);
    d->akey1 = sdxi_to_le(16, word >> 48);
}

/* Any operation, with an empty body. */
static inline void sdxi_prep(struct sdxi_desc *d, enum sdxi_op op)
{
    memset(d, 0, sizeof(*d));
    d->opcode = sdxi_to_le(32, SDXI_PUT(SDXI_DSC_OP, op));
    d->csb_ptr = sdxi_to_le(64, SDXI_DSC_NP);
}

static inline void sdxi_prep_nop(struct sdxi_desc *d)
{
    sdxi_prep(d, SDXI_OP_NOP);
}

/* The argument that a builder could not encode. The numbers are an ABI. */
enum sdxi_bad_arg {
    SDXI_BAD_AKEY = 1,
    SDXI_BAD_FLAGS = 2,
    SDXI_BAD_CSB = 3,
    SDXI_BAD_WRT_IMM_LEN = 4,
    SDXI_BAD_COPY_LEN = 5,
    SDXI_BAD_REPCOPY_DST = 6,
    SDXI_BAD_REPCOPY_SRC = 7,
    SDXI_BAD_REPCOPY_LEN = 8,
    SDXI_BAD_REPCOPY_COPIES = 9,
    SDXI_BAD_ATOMIC_OP = 10,
    SDXI_BAD_ATOMIC_SIZE = 11,
    SDXI_BAD_ATOMIC_ADDR = 12,
    SDXI_BAD_ATOMIC_RET = 13,
    SDXI_BAD_VECTOR = 14,
    SDXI_BAD_TYPE = 15,
    SDXI_BAD_SUBTYPE = 16,
    SDXI_BAD_LEN = 17,
    SDXI_BAD_DISC_INDEX = 18,
    SDXI_BAD_RECORD_ADDR = 19,
    SDXI_BAD_CRCSEL = 20,
    SDXI_BAD_CRC_REFLECT = 21,
    SDXI_BAD_CRC_INVERT = 22,
    SDXI_BAD_CRC_SEED = 23,
    SDXI_BAD_CRC_ADDR = 24,
    SDXI_BAD_CRC_BLOCK = 25,
    SDXI_BAD_CRC_BLOCKS_LEN = 26,
    SDXI_BAD_QOS_POOL = 27,
};

/* Type 0 is no operation's. A descriptor of all zeros is invalid too. */
static inline bool sdxi_desc_is_invalid(const struct sdxi_desc *d)
{
    return !(sdxi_from_le(32, d->opcode) & SDXI_DSC_TYPE);
}

/*
 * For the builders. Unless the argument is valid, this makes the descriptor
 * invalid, with the argument's name in param and its value in addr0. Of several
 * mistakes, the first is kept.
 */
static inline void sdxi_desc_require(struct sdxi_desc *d, bool valid,
                                     enum sdxi_bad_arg arg, uint64_t value)
{
    if (valid || sdxi_desc_is_invalid(d))
        return;
    d->opcode &= ~sdxi_to_le(32, SDXI_DSC_OP);
    d->param = sdxi_to_le(32, arg);
    d->addr0 = sdxi_to_le(64, value);
}

/* For the builders, once the rest of the body is in place. */
static inline void sdxi_desc_set_akeys(struct sdxi_desc *d, uint64_t akey0,
                                       uint64_t akey1)
{
    d->akey0 = sdxi_to_le(16, akey0);
    d->akey1 = sdxi_to_le(16, akey1);
    sdxi_desc_require(d, akey0 <= 0xffff, SDXI_BAD_AKEY, akey0);
    sdxi_desc_require(d, akey1 <= 0xffff, SDXI_BAD_AKEY, akey1);
}

/* Adds header flags, such as SDXI_DSC_FE. */
static inline void sdxi_desc_set_flags(struct sdxi_desc *d, uint64_t flags)
{
    d->opcode |= sdxi_to_le(32, flags & SDXI_DSC_FLAGS);
    sdxi_desc_require(d, !(flags & ~SDXI_DSC_FLAGS), SDXI_BAD_FLAGS, flags);
}

/*
 * Names a completion block, 32-byte aligned. It is updated atomically, so that
 * descriptors can share it, unless SDXI_DSC_CSR asks for the simple mode.
 */
static inline void sdxi_desc_set_csb(struct sdxi_desc *d, uint64_t addr)
{
    bool aligned = !(addr & ~SDXI_DSC_CSB_PTR);

    d->csb_ptr = sdxi_to_le(64, aligned ? addr : SDXI_DSC_NP);
    sdxi_desc_require(d, aligned, SDXI_BAD_CSB, addr);
}

/* Writes up to SDXI_WRT_IMM_MAX_BYTES bytes, which the descriptor carries. */
static inline void sdxi_prep_wrt_imm(struct sdxi_desc *d, uint64_t akey,
                                     uint64_t dst, const void *data,
                                     uint64_t len)
{
    sdxi_prep(d, len ? SDXI_OP_WRT_IMM : SDXI_OP_NOP);
    if (!len)
        return;
    d->param = sdxi_to_le(32, len - 1);
    d->addr0 = sdxi_to_le(64, dst);
    if (len <= SDXI_WRT_IMM_MAX_BYTES)
        memcpy(d->data, data, (size_t)len);
    sdxi_desc_set_akeys(d, akey, 0);
    sdxi_desc_require(d, len <= SDXI_WRT_IMM_MAX_BYTES, SDXI_BAD_WRT_IMM_LEN,
                      len);
}

/* Copies up to SDXI_COPY_MAX_BYTES bytes, within the context's max_buffer. */
static inline void sdxi_prep_copy(struct sdxi_desc *d, uint64_t dst_akey,
                                  uint64_t dst, uint64_t src_akey, uint64_t src,
                                  uint64_t len)
{
    sdxi_prep(d, len ? SDXI_OP_COPY : SDXI_OP_NOP);
    if (!len)
        return;
    d->param = sdxi_to_le(32, len - 1);
    d->addr0 = sdxi_to_le(64, src);
    d->addr1 = sdxi_to_le(64, dst);
    sdxi_desc_set_akeys(d, src_akey, dst_akey);
    sdxi_desc_require(d, len <= SDXI_COPY_MAX_BYTES, SDXI_BAD_COPY_LEN, len);
}

/*
 * Lays copies of the source end to end. The addresses and src_len are multiples
 * of SDXI_PAGE_SIZE.
 */
static inline void sdxi_prep_repcopy(struct sdxi_desc *d, uint64_t dst_akey,
                                     uint64_t dst, uint64_t src_akey,
                                     uint64_t src, uint64_t src_len,
                                     uint64_t copies)
{
    sdxi_prep(d, src_len && copies ? SDXI_OP_REPCOPY : SDXI_OP_NOP);
    if (!src_len || !copies)
        return;
    d->param = sdxi_to_le(32, src_len - SDXI_PAGE_SIZE);
    d->addr0 = sdxi_to_le(64, src);
    d->addr1 = sdxi_to_le(64, dst);
    d->num = sdxi_to_le(32, SDXI_PUT(SDXI_REPCOPY_NUM, copies - 1));
    sdxi_desc_set_akeys(d, src_akey, dst_akey);
    sdxi_desc_require(d, !((src_len - SDXI_PAGE_SIZE) & ~SDXI_REPCOPY_NSIZE),
                      SDXI_BAD_REPCOPY_LEN, src_len);
    sdxi_desc_require(d, copies <= SDXI_REPCOPY_MAX_COPIES,
                      SDXI_BAD_REPCOPY_COPIES, copies);
    sdxi_desc_require(d, !(dst & ~SDXI_REPCOPY_ADDR), SDXI_BAD_REPCOPY_DST,
                      dst);
    sdxi_desc_require(d, !(src & ~SDXI_REPCOPY_ADDR), SDXI_BAD_REPCOPY_SRC,
                      src);
}

/*
 * Promises that the source of a prepared REPCOPY is all zero, so that the
 * function need not read it.
 */
static inline void sdxi_desc_set_zero_source(struct sdxi_desc *d)
{
    if (sdxi_desc_op(d) == SDXI_OP_REPCOPY)
        d->addr0 |= sdxi_to_le(64, SDXI_REPCOPY_AZ);
}

/*
 * The size is 4 or 8, and both addresses are aligned to it. The old value goes
 * to ret, in the ring's address space, unless ret is 0. Only CMPSWAP uses op2.
 */
static inline void sdxi_prep_atomic(struct sdxi_desc *d, enum sdxi_op op,
                                    uint64_t size, uint64_t akey, uint64_t addr,
                                    uint64_t op1, uint64_t op2, uint64_t ret)
{
    bool is_atomic = (unsigned int)op >> 8 == SDXI_GRP_ATOMIC;

    sdxi_prep(d, is_atomic ? op : SDXI_OP_SWAP);
    d->param = sdxi_to_le(32, SDXI_PUT(SDXI_ATOMIC_OSZ, size == 8));
    d->addr0 = sdxi_to_le(64, addr);
    d->op1 = sdxi_to_le(64, op1);
    d->op2 = sdxi_to_le(64, op2);
    d->ret_data_ptr = sdxi_to_le(64, ret ? ret : SDXI_ATOMIC_NR);
    sdxi_desc_set_akeys(d, akey, 0);
    sdxi_desc_require(d, is_atomic, SDXI_BAD_ATOMIC_OP, op);
    sdxi_desc_require(d, size == 4 || size == 8, SDXI_BAD_ATOMIC_SIZE, size);
    sdxi_desc_require(d, !(addr & (size - 1)), SDXI_BAD_ATOMIC_ADDR, addr);
    sdxi_desc_require(d, !(ret & (size - 1)), SDXI_BAD_ATOMIC_RET, ret);
}

/* Raises the AKey's vector. Fence it to report the work before it. */
static inline void sdxi_prep_intr(struct sdxi_desc *d, uint64_t akey)
{
    sdxi_prep(d, SDXI_OP_INTR);
    sdxi_desc_set_akeys(d, akey, 0);
}

/*
 * An admin operation on an inclusive range of contexts. The param holds the
 * SDXI_ADMIN_* fields: an enum sdxi_upd_level or sdxi_sync_filter fits as is.
 */
static inline void sdxi_prep_admin(struct sdxi_desc *d, enum sdxi_op op,
                                   uint32_t param, uint16_t cxt_start,
                                   uint16_t cxt_end)
{
    sdxi_prep(d, op);
    d->param = sdxi_to_le(32, param);
    d->cxt_start = sdxi_to_le(16, cxt_start);
    d->cxt_end = sdxi_to_le(16, cxt_end);
}

/* The inclusive key range of an AKEY_UPD, an RKEY_UPD or their SYNC. */
static inline void sdxi_desc_set_keys(struct sdxi_desc *d, uint16_t key_start,
                                      uint16_t key_end)
{
    d->key_start = sdxi_to_le(16, key_start);
    d->key_end = sdxi_to_le(16, key_end);
}

static inline void sdxi_prep_adm_intr(struct sdxi_desc *d, uint64_t vector)
{
    sdxi_prep(d, SDXI_OP_ADM_INTR);
    d->intr_num = sdxi_to_le(16, vector);
    sdxi_desc_require(d, vector <= SDXI_ADM_INTR_NUM, SDXI_BAD_VECTOR, vector);
}

#endif
