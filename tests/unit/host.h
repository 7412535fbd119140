/* SPDX-License-Identifier: MIT */
/* The engine's host in the unit tests, and what a test can change about it. */
#ifndef SDXI_TESTS_HOST_H
#define SDXI_TESTS_HOST_H

#include "rig.h"
#include "sdxi/engine.h"
#include "test-plugin.h"

/* 8 GiB in which one small buffer repeats, for operations of any size. */
#define ENDLESS       0x1000000000ULL
#define ENDLESS_BYTES 0x200000000ULL

/* Answers for the memory from start to end in the host's place. */
struct trap {
    uint64_t start, end;
    enum sdxi_status status; /* SDXI_DONE: memory without a pointer */
    bool writes_only;
    bool untranslatable;
    unsigned int hits;
};

/* Functions that settle together. Each has its own memory. */
struct world {
    GPtrArray *duts;
    struct sdxi_fn_group fn_groups[2]; /* by node */
    struct sdxi_link *links[2];
    bool deaf[2];       /* that end of the link reads nothing */
    uint64_t writes[2]; /* how often it has had something to send */
    uint64_t bytes[2];  /* how much it has sent */
};

struct dut {
    struct world *world;
    bool kicked;
    struct sdxi_fn *fn;
    struct sdxi_config config;
    uint8_t *ram, *endless;
    uint64_t now;
    unsigned int interrupts[SDXI_MAX_VECTORS];
    GString *reports;
    struct sdxi_report last_report; /* without its message */

    uint64_t site; /* what site() answers */

    struct trap trap;
    bool no_bus_master;
    bool interrupts_busy; /* they answer SDXI_AGAIN */
    bool paused;          /* the test gives the turns itself */
    bool is_patient;      /* settling waits for the pauses of worst-case */
    GRand *quirks;        /* or NULL: see host_is_erratic */
    /* Sees each access first, or NULL for an interrupt. It may re-enter. */
    void (*watch)(struct dut *dut, const struct sdxi_access *access);
    /* Sees each peek, which watch does not. */
    void (*watch_peek)(struct dut *dut, const struct sdxi_access *access);
    void *watch_data;

    GString *trace; /* set by a test that wants one */
    GArray *writes; /* likewise: their addresses, and 0 for an interrupt */
    uint64_t accesses, dirty_bytes;
    unsigned int abandoned;
    unsigned int pcie_errors[SDXI_PCIE_FATAL + 1];
};

/*
 * Makes every new host answer "not yet", cut mappings short and withhold
 * pointers, and save and load its function, at random. Software must not be
 * able to tell.
 */
extern bool host_is_erratic;

/* Unless it is 0, every new function has worst-case, and a patient host. */
extern uint64_t host_worst_case_seed;
/* Whether the test that is running is an exception to that. */
bool test_relies_on_choices(void);

extern const struct sdxi_host_ops host_ops;

void host_trap(struct dut *dut, uint64_t addr, uint64_t len,
               enum sdxi_status status);
/* Removes the trap, wakes every context, and settles. */
void host_release(struct dut *dut);

/* Replaces a function that is still unused by one whose host has these ops. */
void host_set_ops(struct dut *dut, const struct sdxi_host_ops *ops);

/* Saves the function and loads it again, which must change nothing. */
void host_reload(struct dut *dut);

/*
 * Another function in the rig's world, for rig_free(). One of node 1 is beyond
 * a link, which the first function on each side serves.
 */
struct rig *rig_beside(struct rig *rig, uint16_t sfunc, uint16_t vf_num,
                       const struct dut_config *config);
void host_connect(struct world *world);

void add_abandon_tests(void);
void add_finding_tests(void);
void add_fn_group_tests(void);
void add_host_copy_tests(void);
void add_interface_tests(void);
void add_link_tests(void);
void add_remote_tests(void);
void add_remote_operation_tests(void);
void add_scheduler_tests(void);
void add_layout_tests(void);
void add_memory_tests(void);
void add_pcie_tests(void);
void add_pasid_tests(void);
void add_poison_tests(void);
void add_store_tests(void);
void add_producer_tests(void);
void add_load_tests(void);
void add_model_tests(void);
void add_state_tests(void);
void add_status_tests(void);
void add_thread_tests(void);
void add_worst_case_tests(void);

#endif
