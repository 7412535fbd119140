/* SPDX-License-Identifier: MIT */
/* The rig's part in SDXI 1.1: types, CRCs to compare with, and QoS. */
#include "rig.h"

unsigned int rig_discover(struct rig *rig, struct sdxi_guid guid)
{
    struct sdxi_guid records[SDXI_LAST_GATED_TYPE + 1];
    struct sdxi_desc desc;
    uint64_t addr;

    if (!rig->admin)
        rig_activate(rig);
    addr = rig_alloc(rig, sizeof(records));
    sdxi_prep_disc(&desc, addr, 0, SDXI_LAST_GATED_TYPE);
    assert_eq(cxt_run(rig->admin, desc), SUCCEEDED);
    dut_mem_read(rig->dut, addr, records, sizeof(records));
    for (unsigned int type = 1; type <= sdxi_disc_highest(records); type++)
        if (sdxi_guid_equal(&records[type], &guid))
            return type;
    return 0;
}

static uint64_t mirror(uint64_t value, unsigned int width)
{
    uint64_t result = 0;

    for (unsigned int bit = 0; bit < width; bit++)
        result |= (value >> bit & 1) << (width - 1 - bit);
    return result;
}

/* This divides a bit at a time, and shares nothing with the engine's code. */
uint64_t rig_crc(struct rig *rig, struct sdxi_crc crc, uint64_t addr,
                 uint64_t len)
{
    static const uint64_t polynomials[] = {0x8bb7, 0x1edc6f41, 0x04c11db7,
                                           0xad93d23594c93659};
    static const unsigned int widths[] = {16, 32, 32, 64};
    unsigned int width = widths[crc.crcsel];
    uint64_t ones = UINT64_MAX >> (64 - width);
    uint64_t value = (crc.invert & 1 ? ~crc.seed : crc.seed) & ones;
    g_autofree uint8_t *bytes = g_malloc(len);

    dut_mem_read(rig->dut, addr, bytes, len);
    if (crc.reflect & 2)
        value = mirror(value, width);
    for (uint64_t i = 0; i < len * 8; i++) {
        unsigned int place = crc.reflect & 1 ? i % 8 : 7 - i % 8;
        bool carry = (value >> (width - 1) ^ bytes[i / 8] >> place) & 1;

        value = (value << 1 ^ (carry ? polynomials[crc.crcsel] : 0)) & ones;
    }
    if (crc.reflect & 2)
        value = mirror(value, width);
    return crc.invert & 2 ? value ^ ones : value;
}

struct sdxi_desc desc_crc(unsigned int type, struct sdxi_crc crc,
                          uint64_t result, uint64_t dst, uint64_t src,
                          uint64_t len)
{
    struct sdxi_desc desc;

    if (dst)
        sdxi_prep_crc_copy(&desc, type, crc, result, 0, dst, 0, src, len);
    else
        sdxi_prep_crc(&desc, type, crc, result, 0, src, len);
    g_assert_false(sdxi_desc_is_invalid(&desc));
    return desc;
}

static unsigned int qos_type(struct rig *rig)
{
    rig->qos_type = rig->qos_type ?: rig_discover(rig, GUID(AMD_QOS));
    return rig->qos_type;
}

struct sdxi_desc desc_limit(struct rig *pf, uint32_t maxbw)
{
    struct sdxi_desc desc;

    sdxi_prep_qos_devupd(&desc, qos_type(pf), maxbw);
    return desc;
}

struct sdxi_desc desc_pool(struct rig *pf, enum sdxi_qos_operation operation,
                           unsigned int pool, uint32_t maxbw, uint32_t minbw)
{
    struct sdxi_desc desc;

    sdxi_prep_qos_poolupd(&desc, qos_type(pf), operation, pool, maxbw, minbw);
    return desc;
}

struct sdxi_desc desc_join(struct rig *pf, unsigned int pool,
                           struct sdxi_qos_target target)
{
    struct sdxi_desc desc;

    sdxi_prep_qos_fnupd(&desc, qos_type(pf), pool, target);
    return desc;
}

struct sdxi_desc desc_query(struct rig *pf, uint64_t addr,
                            enum sdxi_qos_query query, unsigned int pool,
                            struct sdxi_qos_target target)
{
    struct sdxi_desc desc;

    sdxi_prep_qos_tel(&desc, qos_type(pf), addr, query, pool, target);
    return desc;
}

void rig_qos(struct rig *pf, struct sdxi_desc desc)
{
    assert_eq(cxt_run(pf->admin, desc), SUCCEEDED);
}

void rig_pool(struct rig *pf, unsigned int pool, uint32_t maxbw, uint32_t minbw,
              struct sdxi_qos_target member)
{
    rig_qos(pf, desc_pool(pf, SDXI_QOS_CREATE, pool, maxbw, minbw));
    rig_qos(pf, desc_join(pf, pool, member));
}

uint64_t rig_query(struct rig *pf, enum sdxi_qos_query query, unsigned int pool,
                   struct sdxi_qos_target target)
{
    uint64_t addr = rig_random(pf, PAGE);

    rig_qos(pf, desc_query(pf, addr, query, pool, target));
    assert_eq(rig_load(pf, addr, 4), query);
    return addr;
}
