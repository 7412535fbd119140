/* SPDX-License-Identifier: MIT */
/* The builders of sdxi/desc.h, as expressions. */
#include "rig.h"

struct sdxi_desc desc_of(enum sdxi_op op)
{
    struct sdxi_desc desc;

    sdxi_prep(&desc, op);
    return desc;
}

struct sdxi_desc desc_copy(uint64_t dst, uint64_t src, uint64_t len)
{
    struct sdxi_desc desc;

    sdxi_prep_copy(&desc, 0, dst, 0, src, len);
    return desc;
}

struct sdxi_desc desc_repcopy(uint64_t dst, uint64_t src, uint32_t len,
                              uint32_t copies)
{
    struct sdxi_desc desc;

    /* Tests also give the function addresses that the builder refuses. */
    sdxi_prep_repcopy(&desc, 0, 0, 0, 0, len, copies);
    desc.addr0 = sdxi_to_le(64, src);
    desc.addr1 = sdxi_to_le(64, dst);
    return desc;
}

struct sdxi_desc desc_store(uint64_t dst, uint64_t value)
{
    sdxi_le64 bytes = sdxi_to_le(64, value);
    struct sdxi_desc desc;

    sdxi_prep_wrt_imm(&desc, 0, dst, &bytes, sizeof(bytes));
    return desc;
}

struct sdxi_desc desc_atomic(enum sdxi_op op, unsigned int size, uint64_t addr,
                             uint64_t op1, uint64_t op2, uint64_t ret)
{
    struct sdxi_desc desc;

    /* Tests also give the function addresses that the builder refuses. */
    sdxi_prep_atomic(&desc, op, size, 0, 0, op1, op2, 0);
    desc.addr0 = sdxi_to_le(64, addr);
    if (ret)
        desc.ret_data_ptr = sdxi_to_le(64, ret);
    return desc;
}

struct sdxi_desc desc_admin(enum sdxi_op op, uint32_t param, uint16_t first,
                            uint16_t last)
{
    struct sdxi_desc desc;

    sdxi_prep_admin(&desc, op, param, first, last);
    return desc;
}

struct sdxi_desc with_flags(struct sdxi_desc desc, uint32_t flags)
{
    sdxi_desc_set_flags(&desc, flags);
    return desc;
}

/* A data operation's two AKeys, or an admin operation's range of keys. */
struct sdxi_desc with_keys(struct sdxi_desc desc, uint16_t key0, uint16_t key1)
{
    sdxi_desc_set_keys(&desc, key0, key1);
    return desc;
}

struct sdxi_desc with_block(struct sdxi_desc desc, uint64_t block)
{
    desc.csb_ptr = sdxi_to_le(64, block);
    return desc;
}
