/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The QEMU back end of common/dut.h, laid open for the tests of QEMU's side. */
#ifndef SDXI_QTEST_TESTS_H
#define SDXI_QTEST_TESTS_H

#include "machine.h"

#include "common/rig.h"
#include "qobject/qdict.h"

/* The name of each worker thread starts with this. */
#define WORKER "IO sdxi"

#define IOTHREAD "-object iothread,id=sdxi-io"

#define MSIX_TABLE 0x40000

#define assert_contains(haystack, needle)                            \
    do {                                                             \
        if (!strstr(haystack, needle))                               \
            g_error("%s: \"%s\" is not in \"%s\"", G_STRLOC, needle, \
                    haystack);                                       \
    } while (0)

/* What a machine has beyond struct dut_config. Any member may be left out. */
struct setup {
    struct dut_config config;
    const char *args;       /* QEMU gets these before the device. */
    const char *properties; /* The device gets these. */
    size_t ram_size;
    bool below_port;
    bool iommu;   /* VT-d maps DUT_RAM and all below it one to one. */
    bool sva;     /* VT-d has PASIDs instead: see sva.c. */
    bool sibling; /* A second function, sdxi1, has the same properties. */
    const char *sibling_properties; /* These override them for the sibling. */
};

struct dut {
    struct machine *m;
    struct dut_config config;
    char id[16];
    unsigned int bdf;
    uint64_t registers, doorbells;
    unsigned int vectors;
    /* Each vector writes its number, plus 1, to its own word from here on. */
    uint64_t mailboxes;
    size_t reports_taken; /* This many bytes of the log have been read. */
    bool busy;            /* dut_settle() must not wait for this function. */
    bool guest;           /* Another dut owns the machine. */
    bool vf;
    uint64_t vf_bars[2]; /* These are the BARs of its first VF. */
};

/* From this call on, tests with the same config use one QEMU in turn. */
void dut_share_machines(void);
void dut_stop_shared_machines(void);

/* Returns the file of a plug-in that meson.build makes. */
const char *plugin_path(const char *name);

struct rig *rig_boot(const struct setup *setup);
/* Boots with a running vCPU, these TCG options, and stderr in the log. */
struct rig *rig_boot_tcg(const char *options);
/* Boots likewise with a real-mode program. The args are the TCG options. */
struct rig *rig_boot_program(const uint8_t *code, size_t size,
                             struct setup setup);
/* Returns the second function's rig, which must be freed before the first. */
struct rig *rig_sibling(struct rig *rig);
/*
 * Returns the rig of an enabled VF, with this much of the PF's RAM. It must be
 * freed before the PF's.
 */
struct rig *rig_vf(struct rig *pf, unsigned int number, uint64_t ram_size);

/* Sets NumVFs, VF Enable and VF MSE as Linux would. 0 disables the VFs. */
void dut_set_vfs(struct dut *pf, unsigned int count);
uint16_t dut_extended_read(struct dut *dut, uint16_t cap, unsigned int offset);
void dut_extended_write(struct dut *dut, uint16_t cap, unsigned int offset,
                        uint16_t value);

/*
 * Adds a test for each way that the worker has to memory and to the BQL. The
 * function is below the root port.
 */
void add_for_each_setup(const char *path, rig_test *test);

/* Does what firmware and a driver's probe would do after a reset. */
void dut_enable(struct dut *dut);
/* These two access a 16-bit register of a capability. */
uint16_t dut_cap_read(struct dut *dut, uint8_t cap, unsigned int offset);
void dut_cap_write(struct dut *dut, uint8_t cap, unsigned int offset,
                   uint16_t value);
unsigned int dut_express_type(struct dut *dut);
void dut_set_command(struct dut *dut, uint16_t command);
void dut_flr(struct dut *dut);

/* These hot-plug the function below the root port, and play the guest too. */
void dut_unplug(struct dut *dut);
void dut_plug(struct dut *dut);
/* Returns the address of Slot Control, where SLOT_OFF ejects the device. */
uint64_t slot_control(struct machine *m);
#define SLOT_OFF (PCI_EXP_SLTCTL_PWR_OFF | PCI_EXP_SLTCTL_PWR_IND_OFF)

/* Returns the address of a field of the MSI-X table. */
uint64_t dut_vector_field(struct dut *dut, unsigned int vector,
                          unsigned int field);
void dut_aim_vector(struct dut *dut, unsigned int vector, uint64_t addr,
                    uint32_t data);
/* Returns whether the vector's message has arrived since the last call. */
bool dut_take_message(struct dut *dut, unsigned int vector);
QDict *dut_status(struct dut *dut);
/* Returns NULL if the status does not list the context. */
QDict *dut_context_status(struct dut *dut, unsigned int id);

/* Changes a page of 4 KiB in the first GiB, and invalidates its translation. */
typedef void iommu_map_fn(struct machine *m, uint64_t iova, uint64_t addr,
                          unsigned int rights);
#define IOMMU_READ  1
#define IOMMU_WRITE 2

/* amd-iommu.c */
void amd_iommu_enable(struct machine *m, unsigned int bdf);
void amd_iommu_log_events(struct machine *m, uint64_t addr);
iommu_map_fn amd_iommu_map, amd_iommu_map_and_flush_all;

/* vtd.c */
void vtd_enable(struct machine *m);
iommu_map_fn vtd_map;
/* Returns the page of the first refused access, or 0, and clears the fault. */
uint64_t vtd_take_fault(struct machine *m);

/*
 * sva.c: DMA without a PASID is not translated. With SVA_PASID, there are only
 * the 2 MiB from SVA_BASE on, and no page at first.
 */
#define SVA_IOMMU                                                \
    "-device intel-iommu,intremap=off,scalable-mode=on,fsts=on," \
    "pasid-bits=20,svm=on,device-iotlb=on,aw-bits=48"
#define SVA_PASID 1ULL
#define SVA_BASE  GiB
/* This is the first word of a key that names SVA_PASID. */
#define SVA_KEY   (SDXI_KEY_VL | SDXI_KEY_PV | SVA_PASID << 32)

struct page_group {
    unsigned int bdf, index, pages;
    uint64_t first;
};

void sva_enable(struct machine *m);
/* Has each PASID from 64 to this limit name the process of SVA_PASID too. */
#define SVA_PASIDS 32768
void sva_add_pasids(struct machine *m);
void sva_move_queue(struct machine *m, uint64_t addr);
/* Enables ATS, and in a PF also PASIDs and this many page requests. */
void sva_attach(struct dut *dut, unsigned int requests);
void sva_map(struct machine *m, uint64_t va, uint64_t addr, uint64_t len);
void sva_unmap(struct dut *dut, uint64_t va);
/* Unmaps a page, but tells the device only of another page, with no PASID. */
void sva_unmap_without_pasid(struct dut *dut, uint64_t va);
/* Takes the next group from the IOMMU's queue, or returns one with no pages. */
struct page_group sva_take_group(struct machine *m);
void sva_respond(struct machine *m, struct page_group group, bool granted);

/* workload.c */

/* Does a little of everything, and checks the results. */
void exercise(struct cxt *cxt);

/* A flood copies and interrupts for far longer than any test waits. */
struct flood {
    struct cxt *cxt;
    uint64_t dst;
};
struct flood flood_start(struct rig *rig, uint16_t id);
/* Starts a flood whose destination is behind the target's RKey 1. */
struct flood flood_start_into(struct rig *rig, uint16_t id, struct rig *target);
void flood_await_progress(struct flood *flood);
/* From this call on, the function must write nothing and send nothing. */
void flood_expect_still(struct flood *flood);

void add_bench_tests(void);
void add_debug_tests(void);
void add_event_tests(void);
void add_group_tests(void);
void add_interrupt_tests(void);
void add_ioeventfd_tests(void);
void add_iommu_tests(void);
void add_kasan_tests(void);
void add_limit_tests(void);
void add_link_tests(void);
void add_loop_tests(void);
void add_memory_tests(void);
void add_migration_tests(void);
void add_op_group_tests(void);
void add_pasid_tests(void);
void add_pci_finding_tests(void);
void add_pci_tests(void);
void add_property_tests(void);
void add_quiesce_tests(void);
void add_saved_state_tests(void);
void add_sriov_tests(void);
void add_store_tests(void);
void add_topology_tests(void);
void add_vcpu_tests(void);
void add_worker_tests(void);
void add_worst_case_tests(void);

#endif
