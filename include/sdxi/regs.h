/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The PCI binding and the registers of an SDXI function. Every register is 64
 * bits wide and little-endian.
 */
#ifndef SDXI_REGS_H
#define SDXI_REGS_H

#include "base.h"

#define SDXI_PCI_CLASS    0x120100
#define SDXI_BAR_MMIO     0
#define SDXI_BAR_DOORBELL 2

#define SDXI_ERROR_VECTOR 0
#define SDXI_ADMIN_CXT    0
#define SDXI_MAX_VECTORS  2048
#define SDXI_MAX_CONTEXTS 65536

#define SDXI_MMIO_CTL0           0x00000
#define SDXI_CTL0_FN_GSR         SDXI_BITS(1, 0)
#define SDXI_CTL0_FN_PASID_VL    SDXI_BIT(2)
#define SDXI_CTL0_FN_ERR_INTR_EN SDXI_BIT(4)
#define SDXI_CTL0_FN_PASID       SDXI_BITS(27, 8)
#define SDXI_CTL0_FN_GRP_ID      SDXI_BITS(63, 32)

#define SDXI_MMIO_GRP_ENUM  0x00008
#define SDXI_GRP_ENUM_BUSY  SDXI_BIT(0)
#define SDXI_GRP_ENUM_PROBE SDXI_BIT(1)

#define SDXI_MMIO_CTL2        0x00010
#define SDXI_CTL2_MAX_BUFFER  SDXI_BITS(3, 0)
#define SDXI_CTL2_MAX_AKEY_SZ SDXI_BITS(15, 12)
#define SDXI_CTL2_MAX_CXT     SDXI_BITS(31, 16)
#define SDXI_CTL2_OPB_000_AVL SDXI_BITS(63, 32)

#define SDXI_MMIO_STS0   0x00100
#define SDXI_STS0_FN_GSV SDXI_BITS(2, 0)

#define SDXI_MMIO_CAP0           0x00200
#define SDXI_CAP0_SFUNC          SDXI_BITS(15, 0)
#define SDXI_CAP0_VF             SDXI_BIT(16)
#define SDXI_CAP0_CS_CAP         SDXI_BITS(18, 17)
#define SDXI_CAP0_DB_STRIDE      SDXI_BITS(22, 20)
#define SDXI_CAP0_MAX_DS_RING_SZ SDXI_BITS(28, 24)
#define SDXI_CAP0_MAX_RKEY_SZ    SDXI_BITS(35, 32)

#define SDXI_MMIO_CAP1          0x00208
#define SDXI_CAP1_MAX_BUFFER    SDXI_BITS(3, 0)
#define SDXI_CAP1_RKEY_CAP      SDXI_BIT(4)
#define SDXI_CAP1_RM            SDXI_BIT(5)
#define SDXI_CAP1_MMIO64        SDXI_BIT(6)
#define SDXI_CAP1_MAX_ERRLOG_SZ SDXI_BITS(11, 8)
#define SDXI_CAP1_MAX_AKEY_SZ   SDXI_BITS(15, 12)
#define SDXI_CAP1_MAX_CXT       SDXI_BITS(31, 16)
#define SDXI_CAP1_OPB_000_CAP   SDXI_BITS(63, 32)

#define SDXI_MMIO_VERSION  0x00210
#define SDXI_VERSION_MINOR SDXI_BITS(7, 0)
#define SDXI_VERSION_MAJOR SDXI_BITS(23, 16)

#define SDXI_MMIO_CXT_L2 0x10000
#define SDXI_CXT_L2_PTR  SDXI_BITS(63, 12)

#define SDXI_MMIO_RKEY 0x10100
#define SDXI_RKEY_EN   SDXI_BIT(0)
#define SDXI_RKEY_SZ   SDXI_BITS(4, 1)
#define SDXI_RKEY_PTR  SDXI_BITS(63, 12)

#define SDXI_MMIO_ERR_CTL    0x20000
#define SDXI_ERR_CTL_INTR_EN SDXI_BIT(0)

/* Write 1 to clear. */
#define SDXI_MMIO_ERR_STS 0x20008
#define SDXI_ERR_STS_STS  SDXI_BIT(0)
#define SDXI_ERR_STS_OVF  SDXI_BIT(1)
#define SDXI_ERR_STS_ERR  SDXI_BIT(3)
#define SDXI_ERR_STS_ALL \
    (SDXI_ERR_STS_STS | SDXI_ERR_STS_OVF | SDXI_ERR_STS_ERR)

#define SDXI_MMIO_ERR_CFG 0x20010
#define SDXI_ERR_CFG_EN   SDXI_BIT(0)
#define SDXI_ERR_CFG_SZ   SDXI_BITS(5, 1)
#define SDXI_ERR_CFG_PTR  SDXI_BITS(63, 12)

#define SDXI_MMIO_ERR_WRT 0x20020
#define SDXI_MMIO_ERR_RD  0x20028
#define SDXI_MMIO_MB_CTL  0x30000

/* What the logarithmic size fields stand for. */
#define SDXI_BUFFER_BYTES(max_buffer)      (1ULL << ((max_buffer) + 21))
#define SDXI_DOORBELL_BYTES(db_stride)     (1ULL << ((db_stride) + 12))
#define SDXI_RING_ENTRIES(max_ds_ring_sz)  (1ULL << ((max_ds_ring_sz) + 10))
#define SDXI_KEY_ENTRIES(sz)               (1ULL << ((sz) + 8))
#define SDXI_ERRLOG_ENTRIES(sz)            (1ULL << ((sz) + 6))
#define SDXI_ERRLOG_MAX_ENTRIES(errlog_sz) (1ULL << ((errlog_sz) + 17))

/* Optional operation groups. DmaBaseGrp and AdminGrp need no bit. */
#define SDXI_OPB_ATOMIC     SDXI_BIT(3)
#define SDXI_OPB_INTR       SDXI_BIT(4)
#define SDXI_OPB_MIN_ATOMIC SDXI_BIT(5)

/* CTL0.fn_gsr: requests. They are not numbered like the states they lead to. */
enum sdxi_fn_gsr {
    SDXI_GSRV_RESET = 0,
    SDXI_GSRV_STOP_SF = 1,
    SDXI_GSRV_STOP_HD = 2,
    SDXI_GSRV_ACTIVE = 3,
};

/* STS0.fn_gsv: states. */
enum sdxi_fn_gsv {
    SDXI_GSV_STOP = 0,
    SDXI_GSV_INIT = 1,
    SDXI_GSV_ACTIVE = 2,
    SDXI_GSV_STOPG_SF = 3,
    SDXI_GSV_STOPG_HD = 4,
    SDXI_GSV_ERROR = 5,
};

/* CAP0.cs_cap: the completion modes on offer. */
enum sdxi_cs_cap {
    SDXI_CS_CAP_ATOMIC = 0,
    SDXI_CS_CAP_BOTH = 2,
    SDXI_CS_CAP_SIMPLE = 3,
};

#endif
