/* SPDX-License-Identifier: MIT */
/*
 * The device under test: what the shared tests need of a function and of the
 * machine around it. tests/unit/ implements this on the bare engine, and
 * tests/qtest/ on QEMU. Nothing here knows a rule of SDXI.
 *
 * The function may work at any time, but the clock moves only on request. So a
 * test that acts and then settles sees the same on both, however slow the host.
 */
#ifndef SDXI_TESTS_DUT_H
#define SDXI_TESTS_DUT_H

#include <stddef.h>

#include "sdxi/engine.h"

/* Zeroed RAM that is the test's alone. The function addresses it as it is. */
#define DUT_RAM_BASE  0x1000000ULL
#define DUT_RAM_BYTES 0x4000000ULL

/* Nothing answers in the 8 GiB from here: an access fails, with sub_step 2. */
#define DUT_HOLE 0x7000000000ULL

/* The device's properties. A number that is 0 leaves the default. */
struct dut_config {
    uint32_t contexts, vectors;
    uint64_t max_buffer, max_ring_entries, max_akeys, doorbell_stride;
    uint64_t max_log_entries;
    enum sdxi_completion_modes completion_modes;
    enum sdxi_atomics atomics;
    bool no_intr_group, no_mmio64;
    enum sdxi_version version;
    bool no_qos;
    uint8_t crc_type;
    bool has_plugin; /* that of test-plugin.c */
    bool strict;
    bool reorder, worst_case;
    uint64_t reorder_seed, worst_case_seed;
};

/* One function. Memory and time are those of the machine that it is in. */
struct dut;

/* A new machine. Its function has sfunc 1, and may use DMA and every vector. */
struct dut *dut_new(const struct dut_config *config);
void dut_free(struct dut *dut);

/* A function-level reset, after which DMA and the vectors are enabled again. */
void dut_reset(struct dut *dut);

/*
 * Turns bus mastering and MSI-X on or off, as a driver would. MSI-X is first.
 */
void dut_set_pci(struct dut *dut, bool bus_master, bool msix);

void dut_mem_read(struct dut *dut, uint64_t addr, void *buf, size_t len);
void dut_mem_write(struct dut *dut, uint64_t addr, const void *buf, size_t len);

/* BAR0 and BAR2, by 4 or 8 aligned bytes. */
uint64_t dut_reg_read(struct dut *dut, uint64_t offset, unsigned int size);
void dut_reg_write(struct dut *dut, uint64_t offset, uint64_t value,
                   unsigned int size);
void dut_doorbell(struct dut *dut, uint64_t offset, uint64_t value,
                  unsigned int size);

/* Returns when the function can do no more until it is rung or time passes. */
void dut_settle(struct dut *dut);

/* Moves the clock on in one step, then settles. */
void dut_advance(struct dut *dut, uint64_t ns);

/* How often the vector has been raised since dut_new(). */
unsigned int dut_interrupts(struct dut *dut, unsigned int vector);

/* Sets the inject rules. Returns NULL, or the reason against, for g_free(). */
char *dut_inject(struct dut *dut, const char *rules);

/*
 * The guest-error lines since the last call, for g_free(): all of them, each
 * with its newline and without the device's name.
 */
char *dut_take_reports(struct dut *dut);

/* Adds the shared tests to GLib's harness. The back end's main() calls it. */
void add_common_tests(void);

#endif
