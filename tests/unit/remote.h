/* SPDX-License-Identifier: MIT */
/* A requester and a target, for tests that hold wherever the target is. */
#ifndef SDXI_TESTS_REMOTE_H
#define SDXI_TESTS_REMOTE_H

#include "host.h"

#define NEAR_SFUNC 2
#define FAR_SFUNC  0x1001

/* AKey THERE leads to RKey RKEY, which is valid and has vector VECTOR. */
enum {
    HERE = 0,
    THERE = 1,
    RKEY = 7,
    VECTOR = 5,
};

struct pair {
    struct rig *rig, *target; /* a test that frees the target clears it */
    struct cxt *cxt;
    bool far;
};

typedef void pair_test(struct pair *pair);
void pair_add(const char *path, pair_test *test, uint16_t sfunc,
              const struct dut_config *config);

/* Starts a context with AKey THERE. */
struct cxt *pair_start(struct pair *pair, uint16_t id);

struct sdxi_desc desc_put(uint64_t there, uint64_t here, uint64_t len);
struct sdxi_desc desc_get(uint64_t here, uint64_t there, uint64_t len);
bool same_across(struct rig *a, uint64_t in_a, struct rig *b, uint64_t in_b,
                 uint64_t len);

#endif
