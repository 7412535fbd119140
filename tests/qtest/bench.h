/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The measurements of scripts/bench that need no guest. They run only with
 * "-m perf", and print each value as "sample SERIES VALUE".
 */
#ifndef SDXI_QTEST_BENCH_H
#define SDXI_QTEST_BENCH_H

#include "tests.h"

#define BENCH_BYTES (64 * MIB)

/* Round -1 warms up, and its samples are dropped. */
#define FOR_EACH_ROUND(round) \
    for (int round = -1; round < bench_rounds(); round++)

/* A lane is a context, and two buffers above the rig's RAM. */
struct lane {
    struct cxt *cxt;
    uint64_t src, dst, len;
    uint8_t *from, *to;
    uint16_t dst_key;
    uint64_t block;
    bool naps;      /* A wait sleeps, since two workers need the cores. */
    bool scattered; /* The pieces of a copy come out of order. */
};

int bench_rounds(void);
double bench_now(void);
void bench_sample(int round, double value, const char *fmt, ...)
    G_GNUC_PRINTF(3, 4);

/* Boots with RAM for two lanes of BENCH_BYTES, unless the set-up has more. */
struct rig *bench_boot(struct setup setup);
/*
 * Makes a lane of the nth pair of buffers of this length, and fills its source.
 */
struct lane lane_new(struct rig *rig, uint16_t id, int nth, uint64_t len);

/* Returns where in the buffers the nth piece of this size is. */
uint64_t lane_offset(const struct lane *lane, uint64_t n, uint64_t piece);
/* Clears the destination, and queues the copy in pieces of this size. */
void lane_queue(struct lane *lane, uint64_t piece);
void lane_ring(struct lane *lane);
void lane_await(struct lane *lane);
void lane_check(struct lane *lane);
/* Makes all four calls above, and returns the bytes moved in a second. */
double lane_rate(struct lane *lane, uint64_t piece);

void add_rate_benchmarks(void);
void add_cost_benchmarks(void);
void add_op_group_benchmarks(void);

#endif
