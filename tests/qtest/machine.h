/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A q35 machine under qtest, with no firmware: the tests enumerate PCI. Its RAM
 * is mapped into the test, which so sees it as a CPU would.
 */
#ifndef SDXI_QTEST_MACHINE_H
#define SDXI_QTEST_MACHINE_H

#include "qemu/osdep.h"

#include "../libqtest.h"
#include "qemu/units.h"
#include "standard-headers/linux/pci_regs.h"

/* RAM at these addresses is plain, and at the same offset in machine.ram. */
#define MACHINE_RAM_START (1 * MiB)
#define MACHINE_RAM_END   (2 * GiB)
/* The rest of RAM starts here, in a machine that has 3 GiB or more. */
#define MACHINE_HIGH_RAM  (4 * GiB)

/* These give a root port, its address, and that of a device with "bus=rp". */
#define ROOT_PORT      "-device pcie-root-port,id=rp,addr=2,chassis=1"
#define ROOT_PORT_BDF  BDF(0, 2)
#define BELOW_PORT_BDF BDF(1, 0)

#define BDF(bus, slot) ((bus) << 8 | (slot) << 3)

/* Polls a condition. The time limit only ends a test that has failed. */
#define AWAIT(condition)                                                 \
    do {                                                                 \
        int64_t end_ = g_get_monotonic_time() + 2 * G_TIME_SPAN_MINUTE;  \
        while (!(condition)) {                                           \
            g_assert_true(g_get_monotonic_time() < end_ || (condition)); \
            g_usleep(200);                                               \
        }                                                                \
    } while (0)

struct machine {
    QTestState *qts;
    uint8_t *ram;
    size_t ram_size;
    int ram_fd, log_fd;
    off_t log_start;
    uint64_t next_bar;
    char *args;
    char *earlier_log; /* This is the log from before any migration. */
};

/* The arguments pass through a shell. "2>$LOG" sends stderr to the log. */
struct machine *machine_start(size_t ram_size, const char *fmt, ...)
    G_GNUC_PRINTF(2, 3);
void machine_stop(struct machine *m);
/* Resets the machine, and empties its RAM and its log. */
void machine_start_over(struct machine *m);

/* migrate.c */

/* Sends the VM. Returns NULL, or why that failed, for g_free(). */
char *machine_send(struct machine *m, const char *uri);
/* Receives a VM likewise, in a machine started with "-incoming defer". */
char *machine_receive(struct machine *m, const char *uri);
/* Sends the VM over a stream so slow that it needs auto-converge. */
char *machine_send_slowly(struct machine *m, const char *uri);
/*
 * Migrates it live to a new QEMU, which takes its place and runs. Both must end
 * up with the same RAM, so the test may not have written any meanwhile.
 */
void machine_migrate(struct machine *m);

/* Returns the guest errors and trace events so far. */
char *machine_log(struct machine *m);
unsigned int machine_log_count(struct machine *m, const char *text);

/* Returns, in bytes, a field of /proc/PID/status that is given in kB. */
uint64_t machine_memory(struct machine *m, const char *field);
/* Returns how many threads have a name with this prefix. */
unsigned int machine_threads(struct machine *m, const char *prefix);
/*
 * Waits until those threads sleep, and returns how often they have been
 * switched out. A sleeping worker has no work, unless it waits for the BQL.
 */
uint64_t machine_await_sleep(struct machine *m, const char *prefix);

/* Enumerates PCI, which must be done again after a system reset. */
void machine_init_pci(struct machine *m);
uint64_t config_address(unsigned int bdf, unsigned int offset);
uint32_t config_read(struct machine *m, unsigned int bdf, unsigned int offset,
                     unsigned int size);
void config_write(struct machine *m, unsigned int bdf, unsigned int offset,
                  unsigned int size, uint32_t value);
/* These two return the offset of a capability, or 0. */
unsigned int config_find(struct machine *m, unsigned int bdf, uint8_t id);
unsigned int config_find_extended(struct machine *m, unsigned int bdf,
                                  uint16_t id);

/* The calls below are for 64-bit BARs. */
uint64_t bar_size(struct machine *m, unsigned int bdf, unsigned int bar);
void bar_write(struct machine *m, unsigned int bdf, unsigned int bar,
               uint64_t value);
/* Gives the BAR a new address, and returns that. */
uint64_t bar_assign(struct machine *m, unsigned int bdf, unsigned int bar);
/* Assigns a VF BAR, whose number counts on from BAR0 into the capability. */
uint64_t bar_assign_many(struct machine *m, unsigned int bdf, unsigned int bar,
                         unsigned int count);

#endif
