/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * AMD's QoS group, which shares a device's bandwidth among pools. Only a PF's
 * context 0 may use it. Its builders work as those of desc.h do, and take the
 * type that discovery has given for SDXI_GUID_AMD_QOS.
 *
 * A bandwidth is in MB/s. A record goes to an address that is a multiple of
 * 4096, in the ring's address space.
 */
#ifndef SDXI_QOS_H
#define SDXI_QOS_H

#include "discovery.h"

enum sdxi_qos_subtype {
    SDXI_QOS_CAP = 0,
    SDXI_QOS_DEVUPD = 1,
    SDXI_QOS_POOLUPD = 2,
    SDXI_QOS_FNUPD = 3,
    SDXI_QOS_TEL = 4,
};

/* The fields of param. */
#define SDXI_QOS_POOL_NUM  SDXI_BITS(11, 0)
#define SDXI_QOS_OPERATION SDXI_BITS(13, 12) /* POOLUPD */
#define SDXI_QOS_CXT       SDXI_BIT(12)      /* FNUPD and TEL, like the rest */
#define SDXI_QOS_VF        SDXI_ADMIN_VF
#define SDXI_QOS_VF_NUM    SDXI_ADMIN_VF_NUM

/* The fields of the second word. FNUPD has cxt_start and cxt_end there. */
#define SDXI_QOS_MAXBW   SDXI_BITS(31, 0) /* DEVUPD and POOLUPD */
#define SDXI_QOS_MINBW   SDXI_BITS(63, 32)
#define SDXI_QOS_CXT_NUM SDXI_BITS(15, 0) /* TEL */
#define SDXI_QOS_QUERY   SDXI_BITS(18, 16)

/* CAP has its address in the second word, and TEL in addr0. */
#define SDXI_QOS_ADDR SDXI_BITS(63, 12)

enum sdxi_qos_operation {
    SDXI_QOS_CREATE = 0,
    SDXI_QOS_UPDATE = 1,
    SDXI_QOS_DESTROY = 2,
};

enum sdxi_qos_query {
    SDXI_QOS_QUERY_DEVICE = 0,
    SDXI_QOS_QUERY_POOL = 1,
    SDXI_QOS_QUERY_ASSIGNMENT = 2,
    SDXI_QOS_QUERY_ACTIVE_POOLS = 3,
    SDXI_QOS_QUERY_MEMBERS = 4,
    SDXI_QOS_QUERY_VARIANCE = 5,
};

struct sdxi_qos_cap {
    sdxi_le16 version;
    sdxi_le16 features;
#define SDXI_QOS_LIVE_POOLS   SDXI_BIT(0)
#define SDXI_QOS_LIVE_MEMBERS SDXI_BIT(1)
#define SDXI_QOS_TIMES        SDXI_BIT(2)
#define SDXI_QOS_CXT_MEMBERS  SDXI_BIT(3)
    sdxi_le32 max_device_maxbw;
    sdxi_le32 pools;
#define SDXI_QOS_MAX_POOLS SDXI_BITS(11, 0) /* pool 0 counts */
    sdxi_le32 granularity;
    uint8_t rsvd0[24];
    sdxi_le32 time;
#define SDXI_QOS_TIME_UNIT       SDXI_BITS(3, 0) /* ps, ns, us or ms */
#define SDXI_QOS_TIME_RESOLUTION SDXI_BITS(31, 4)
    uint8_t rsvd1[4];
};

/*
 * The start of every report. ACTIVE_POOLS has a bitmap after it, and MEMBERS
 * has an entry for each function.
 */
struct sdxi_qos_report {
    sdxi_le32 query;
#define SDXI_QOS_REPORT_QUERY SDXI_BITS(2, 0)
    union {
        struct {
            sdxi_le32 device_maxbw;
            sdxi_le16 active_pools, rsvd;
            sdxi_le32 sum_of_minbw;
        } device;
        struct {
            sdxi_le16 pool_num, rsvd;
            sdxi_le32 minbw, maxbw;
            sdxi_le16 functions, contexts;
        } pool;
        struct {
            sdxi_le16 pool_num, rsvd;
            sdxi_le32 is_cxt;
            sdxi_le32 target;
#define SDXI_QOS_TARGET_VF_NUM  SDXI_BITS(9, 0)
#define SDXI_QOS_TARGET_VF      SDXI_BIT(10)
#define SDXI_QOS_TARGET_CXT_NUM SDXI_BITS(31, 16)
        } assignment;
        struct {
            uint8_t rsvd[4];
            sdxi_le16 count;
        } active_pools;
        struct {
            uint8_t rsvd0[12];
            sdxi_le16 functions, rsvd1;
            sdxi_le32 bytes;
        } members;
        uint8_t body[28];
    };
    sdxi_le64 changed_at, queried_at;
};

#define SDXI_QOS_MEMBER_BYTES 132
#define SDXI_QOS_MAX_MEMBERS  1025

/* A function, or a range of its contexts. All zeros is the whole PF. */
struct sdxi_qos_target {
    bool vf, cxt;
    uint16_t vf_num; /* counted from 0 */
    uint16_t cxt_start, cxt_end;
};

/* For the builders. */
static inline void sdxi_prep_qos(struct sdxi_desc *d, int64_t type,
                                 enum sdxi_qos_subtype subtype, uint64_t pool,
                                 uint64_t flags, uint64_t second_word)
{
    sdxi_prep_discovered(d, type, subtype);
    if (sdxi_desc_is_invalid(d))
        return;
    d->param = sdxi_to_le(32, SDXI_PUT(SDXI_QOS_POOL_NUM, pool) | flags);
    sdxi_desc_set_second_word(d, second_word);
    sdxi_desc_require(d, pool <= SDXI_QOS_POOL_NUM, SDXI_BAD_QOS_POOL, pool);
}

static inline uint64_t sdxi_qos_target_flags(struct sdxi_qos_target target)
{
    return SDXI_PUT(SDXI_QOS_CXT, target.cxt) |
           SDXI_PUT(SDXI_QOS_VF, target.vf) |
           SDXI_PUT(SDXI_QOS_VF_NUM, target.vf_num);
}

/* Asks for a struct sdxi_qos_cap. */
static inline void sdxi_prep_qos_cap(struct sdxi_desc *d, int64_t type,
                                     uint64_t addr)
{
    sdxi_prep_qos(d, type, SDXI_QOS_CAP, 0, 0, addr);
    sdxi_desc_require(d, !(addr & ~SDXI_QOS_ADDR), SDXI_BAD_RECORD_ADDR, addr);
}

/* Sets the limit of the whole device. */
static inline void sdxi_prep_qos_devupd(struct sdxi_desc *d, int64_t type,
                                        uint32_t maxbw)
{
    sdxi_prep_qos(d, type, SDXI_QOS_DEVUPD, 0, 0, maxbw);
}

/* Creates, updates or destroys a pool, with its ceiling and reserved share. */
static inline void sdxi_prep_qos_poolupd(struct sdxi_desc *d, int64_t type,
                                         enum sdxi_qos_operation operation,
                                         uint64_t pool, uint32_t maxbw,
                                         uint32_t minbw)
{
    sdxi_prep_qos(d, type, SDXI_QOS_POOLUPD, pool,
                  SDXI_PUT(SDXI_QOS_OPERATION, operation),
                  maxbw | SDXI_PUT(SDXI_QOS_MINBW, minbw));
}

/* Has the target join a pool. */
static inline void sdxi_prep_qos_fnupd(struct sdxi_desc *d, int64_t type,
                                       uint64_t pool,
                                       struct sdxi_qos_target target)
{
    sdxi_prep_qos(d, type, SDXI_QOS_FNUPD, pool, sdxi_qos_target_flags(target),
                  target.cxt_start | (uint32_t)target.cxt_end << 16);
}

/* Asks for a struct sdxi_qos_report. Of a range, only cxt_start counts. */
static inline void sdxi_prep_qos_tel(struct sdxi_desc *d, int64_t type,
                                     uint64_t addr, enum sdxi_qos_query query,
                                     uint64_t pool,
                                     struct sdxi_qos_target target)
{
    sdxi_prep_qos(d, type, SDXI_QOS_TEL, pool, sdxi_qos_target_flags(target),
                  target.cxt_start | SDXI_PUT(SDXI_QOS_QUERY, query));
    if (!sdxi_desc_is_invalid(d))
        d->addr0 = sdxi_to_le(64, addr);
    sdxi_desc_require(d, !(addr & ~SDXI_QOS_ADDR), SDXI_BAD_RECORD_ADDR, addr);
}

#endif
