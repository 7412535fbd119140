/* SPDX-License-Identifier: MIT */
/* Fault-injection rules. docs/debugging.md gives their language. */
#ifndef SDXI_DEBUG_INJECT_RULES_H
#define SDXI_DEBUG_INJECT_RULES_H

#include "../../core/operation.h"

#define SDXI_MAX_RULES 32

/* This stands for a rate of 1. */
#define SDXI_ALWAYS (1ULL << 32)

enum sdxi_action {
    SDXI_ACT_FAIL,
    SDXI_ACT_HOLD,
    SDXI_ACT_DELAY,
    SDXI_ACT_THROTTLE,
    SDXI_ACT_DROP_IRQ,
    SDXI_ACT_FATAL,
    SDXI_ACT_PCIE_ERROR,
};

enum sdxi_field {
    SDXI_FIELD_CXT = 1 << 0,
    SDXI_FIELD_OP = 1 << 1,
    SDXI_FIELD_VECTOR = 1 << 2,
    SDXI_FIELD_NTH = 1 << 3,
    SDXI_FIELD_RATE = 1 << 4,
    SDXI_FIELD_SEED = 1 << 5,
    SDXI_FIELD_STATE = 1 << 6,
    SDXI_FIELD_TIME = 1 << 7,
    SDXI_FIELD_BPS = 1 << 8,
    SDXI_FIELD_SEVERITY = 1 << 9,
};

struct sdxi_rule {
    enum sdxi_action action;
    unsigned int fields;                  /* those that were given */
    const struct sdxi_op_group *op_group; /* or NULL for every descriptor */
    struct sdxi_span cxts, subtypes, vectors;
    enum sdxi_fn_gsv state;
    enum sdxi_pcie_severity severity;
    uint64_t nth, rate, seed, ns, bps;

    uint64_t seen;       /* descriptors or interrupts that it has matched */
    uint64_t busy_until; /* with the bytes that it has let through */
};

struct sdxi_rules {
    unsigned int count;
    struct sdxi_rule list[SDXI_MAX_RULES];
};

/* Returns false, and leaves the reason in why, if any rule is bad. */
bool sdxi_rules_parse(struct sdxi_rules *rules, const char *text,
                      const struct sdxi_fn *fn, char *why, size_t size);

#endif
