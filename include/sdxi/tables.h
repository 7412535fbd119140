/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The structures that an SDXI function finds in memory, descriptors aside.
 * Each mask follows the member that holds it. Every structure is aligned to
 * its own size, and every table to SDXI_PAGE_SIZE.
 */
#ifndef SDXI_TABLES_H
#define SDXI_TABLES_H

#include "base.h"

#define SDXI_L2_ENTRIES    512
#define SDXI_L1_ENTRIES    128
#define SDXI_L2_INDEX(cxt) ((cxt) / SDXI_L1_ENTRIES)
#define SDXI_L1_INDEX(cxt) ((cxt) % SDXI_L1_ENTRIES)

/* A smaller ring may not work on every function. */
#define SDXI_MIN_RING_ENTRIES 1024

struct sdxi_cxt_l2_ent {
    sdxi_le64 lv01_ptr;
#define SDXI_L2_VL  SDXI_BIT(0)
#define SDXI_L2_PTR SDXI_BITS(63, 12)
};

struct sdxi_cxt_l1_ent {
    sdxi_le64 cxt_ctl_ptr;
#define SDXI_L1_VL          SDXI_BIT(0)
#define SDXI_L1_KA          SDXI_BIT(1)
#define SDXI_L1_PV          SDXI_BIT(2)
#define SDXI_L1_CXT_CTL_PTR SDXI_BITS(63, 6)
    sdxi_le64 akey_ptr;
#define SDXI_L1_AKEY_SZ  SDXI_BITS(3, 0)
#define SDXI_L1_AKEY_PTR SDXI_BITS(63, 12)
    sdxi_le32 misc;
#define SDXI_L1_CXT_PASID  SDXI_BITS(19, 0)
#define SDXI_L1_MAX_BUFFER SDXI_BITS(23, 20)
    sdxi_le32 opb_000_enb;
    sdxi_le64 rsvd;
};

struct sdxi_cxt_ctl {
    sdxi_le64 ds_ring_ptr;
#define SDXI_CXT_CTL_VL       SDXI_BIT(0)
#define SDXI_CXT_CTL_QOS      SDXI_BITS(3, 2)
#define SDXI_CXT_CTL_SE       SDXI_BIT(4)
#define SDXI_CXT_CTL_CSA      SDXI_BIT(5)
#define SDXI_CXT_CTL_RING_PTR SDXI_BITS(63, 6)
    sdxi_le32 ds_ring_sz; /* a plain count of entries */
    sdxi_le32 rsvd0;
    sdxi_le64 cxt_sts_ptr;
#define SDXI_CXT_CTL_STS_PTR SDXI_BITS(63, 4)
    sdxi_le64 write_index_ptr;
#define SDXI_CXT_CTL_WRITE_INDEX_PTR SDXI_BITS(63, 3)
    sdxi_le64 rsvd1[4];
};

enum sdxi_cxt_state {
    SDXI_CXTV_STOP_SW = 0x0,
    SDXI_CXTV_RUN = 0x1,
    SDXI_CXTV_STOPG_SW = 0x2,
    SDXI_CXTV_STOP_FN = 0x4,
    SDXI_CXTV_STOPG_FN = 0x6,
    SDXI_CXTV_ERR_FN = 0xf,
};

struct sdxi_cxt_sts {
    uint8_t state;
#define SDXI_CXT_STS_STATE SDXI_BITS(3, 0)
    uint8_t misc;
#define SDXI_CXT_STS_RSH SDXI_BIT(0)
    uint8_t rsvd[6];
    sdxi_le64 read_index;
};

/* An entry of an AKey table or of an RKey table: they share one layout. */
struct sdxi_key_ent {
    sdxi_le16 flags;
#define SDXI_KEY_VL       SDXI_BIT(0)
#define SDXI_KEY_IV       SDXI_BIT(1)
#define SDXI_KEY_PV       SDXI_BIT(2)
#define SDXI_KEY_STE      SDXI_BIT(3)
#define SDXI_KEY_INTR_NUM SDXI_BITS(14, 4)
    sdxi_le16 sfunc; /* AKey: tgt_sfunc, 0 for local. RKey: req_sfunc. */
    sdxi_le32 pasid;
#define SDXI_KEY_PASID SDXI_BITS(19, 0)
#define SDXI_KEY_PR    SDXI_BIT(29) /* SDXI 1.1 */
#define SDXI_KEY_PH    SDXI_BITS(31, 30)
    sdxi_le16 stag;
    sdxi_le16 rsvd0;
    sdxi_le16 rkey; /* reserved in an RKey */
    sdxi_le16 rsvd1;
};

/* Completion subtracts 1 from the signal, after any error flag is visible. */
struct sdxi_cst_blk {
    sdxi_le64 signal;
    sdxi_le32 flags;
#define SDXI_CST_ER SDXI_BIT(31)
    sdxi_le32 rsvd[5];
};

struct sdxi_errlog_ent {
    sdxi_le64 head;
#define SDXI_ERRLOG_VL       SDXI_BIT(0)
#define SDXI_ERRLOG_STEP     SDXI_BITS(13, 8)
#define SDXI_ERRLOG_TYPE     SDXI_BITS(26, 16)
#define SDXI_ERRLOG_CV       SDXI_BIT(32)
#define SDXI_ERRLOG_DIV      SDXI_BIT(33)
#define SDXI_ERRLOG_BV       SDXI_BIT(34)
#define SDXI_ERRLOG_BUF      SDXI_BITS(38, 36)
#define SDXI_ERRLOG_SUB_STEP SDXI_BITS(43, 40)
#define SDXI_ERRLOG_RE       SDXI_BITS(46, 44)
#define SDXI_ERRLOG_CXT_NUM  SDXI_BITS(63, 48)
    sdxi_le64 dsc_index;
    uint8_t rsvd0[28];
    sdxi_le16 err_class;
    sdxi_le16 rsvd1;
    uint8_t vendor[16];
};

#define SDXI_ERRLOG_TYPE_HEADER 0x7f7

/* What the function was working on. */
enum sdxi_err_step {
    SDXI_ERRV_INT = 1,
    SDXI_ERRV_CXT_L2 = 2,
    SDXI_ERRV_CXT_L1 = 3,
    SDXI_ERRV_CXT_CTL = 4,
    SDXI_ERRV_CXT_STS = 5,
    SDXI_ERRV_WRT_IDX = 6,
    SDXI_ERRV_DSC_GEN = 7,
    SDXI_ERRV_DSC_CSB = 8,
    SDXI_ERRV_ATOMIC = 9,
    SDXI_ERRV_DSC_BUF = 10,
    SDXI_ERRV_DSC_AKEY = 11,
    SDXI_ERRV_FN_RKEY = 12,
};

/* How that went wrong. */
enum sdxi_err_sub_step {
    SDXI_ERR_SUB_OTHER = 0,
    SDXI_ERR_SUB_TRANSLATION = 1,
    SDXI_ERR_SUB_ACCESS = 2,
    SDXI_ERR_SUB_VALIDATION = 3,
};

/* What the function did about it. */
enum sdxi_err_reaction {
    SDXI_ERR_RE_NONE = 0,
    SDXI_ERR_RE_CXT_STOPPED = 1,
    SDXI_ERR_RE_FN_STOPPED = 2,
};

#endif
