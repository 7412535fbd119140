/* SPDX-License-Identifier: MIT */
/* The bytes on a link. docs/link.md gives their meaning. */
#ifndef SDXI_REMOTE_LINK_WIRE_H
#define SDXI_REMOTE_LINK_WIRE_H

#include "sdxi/base.h"

#define SDXI_WIRE_MAGIC   "SDXILINK"
#define SDXI_WIRE_VERSION 1

#define SDXI_WIRE_CHANNELS 8

/* The most that a channel has under way, in requests and again in data. */
#define SDXI_WIRE_WINDOW 0x80000

/* The most that one request reads or writes. */
#define SDXI_WIRE_CHUNK 0x10000

struct sdxi_wire_hello {
    char magic[8];
    sdxi_le32 version;
    sdxi_le32 node;
};

enum sdxi_wire_type {
    SDXI_WIRE_REQUESTS = 1,
    SDXI_WIRE_DATA = 2,
    SDXI_WIRE_ACK = 3,
    SDXI_WIRE_NAK = 4,
};

struct sdxi_wire_frame {
    uint8_t type;
    uint8_t channel;
    uint8_t sub_step; /* NAK */
    uint8_t tag;      /* NAK */
    sdxi_le32 len;
};

enum sdxi_wire_op {
    SDXI_WIRE_WRITE = 1,
    SDXI_WIRE_READ = 2,
    SDXI_WIRE_ATOMIC = 3,
    SDXI_WIRE_INTERRUPT = 4,
};

struct sdxi_wire_request {
    uint8_t op;
    uint8_t fresh;
    uint8_t tag;
    uint8_t subtype; /* ATOMIC */
    sdxi_le16 req_sfunc;
    sdxi_le16 tgt_sfunc;
    sdxi_le32 rkey;
    sdxi_le32 len;
    sdxi_le64 addr;
    sdxi_le64 op1; /* WRITE, READ: how much of the buffer follows */
    sdxi_le64 op2;
};

_Static_assert(sizeof(struct sdxi_wire_hello) == 16 &&
                   sizeof(struct sdxi_wire_frame) == 8 &&
                   sizeof(struct sdxi_wire_request) == 40,
               "none is padded");

#endif
