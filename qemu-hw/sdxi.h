/*
 * SDXI (SNIA Smart Data Accelerator Interface) function
 *
 * The engine holds every rule of SDXI. This directory makes it a PCIe device.
 *
 * Locking: one lock for each group guards its engines, and all that they reach
 * without the BQL. A worker holds it for one turn at a time, so whoever takes
 * it with sdxi_lock() knows that no DMA is under way. The BQL comes first: the
 * worker leaves the lock to get at anything that needs the BQL (see
 * sdxi_call_with_bql()). Nothing that may touch guest MMIO runs under the lock,
 * since that can lead back here.
 *
 * A function's host operations also run on the workers of the other members,
 * for the contexts that come in by an RKey.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_SDXI_SDXI_H
#define HW_SDXI_SDXI_H

#include "chardev/char-fe.h"
#include "hw/pci/pci_device.h"
#include "qemu/bitmap.h"
#include "qemu/event_notifier.h"
#include "qemu/timer.h"
#include "system/iothread.h"
#include "system/memory.h"
#include "system/memory_cached.h"
#include "sdxi/engine.h"

#define TYPE_SDXI "sdxi"
OBJECT_DECLARE_SIMPLE_TYPE(SdxiState, SDXI)

#define TYPE_SDXI_VF "sdxi-vf"
#define SDXI_MAX_VFS 64

enum {
    SDXI_IOEVENTFD_ON,
    SDXI_IOEVENTFD_OFF,
    SDXI_IOEVENTFD_AUTO,
};

/* The properties that say what hardware the function is. */
typedef struct SdxiParams {
    uint64_t contexts;
    uint64_t vectors;
    uint64_t max_buffer;
    uint64_t max_ring_entries;
    uint64_t max_akeys;
    uint64_t max_rkeys;
    uint64_t doorbell_stride;
    uint64_t pasid_bits;
    uint64_t max_vfs;
    uint64_t sfunc;
    uint64_t vendor_id;
    uint64_t device_id;
    uint64_t max_log_entries;
    uint64_t completion_modes;  /* enum sdxi_completion_modes */
    uint64_t atomics;           /* enum sdxi_atomics */
    uint64_t no_intr_group;
    uint64_t no_mmio64;
    uint64_t types[SDXI_DISCOVERED_GROUPS]; /* 0: the engine chooses */
    uint64_t workers;
    uint64_t ioeventfd;
} SdxiParams;

/* The version, and the operation groups that it has to discover. */
typedef struct SdxiOpGroups {
    enum sdxi_version version;
    bool version_is_given;
    bool no_crc;
    bool no_qos;
    bool some_are_chosen;   /* the property op-groups has named one */
    const struct sdxi_plugin *plugin;
} SdxiOpGroups;

/* A stretch of an address space that is RAM, or lies behind an IOMMU. */
typedef struct SdxiRange {
    hwaddr start;
    hwaddr last;
    IOMMUMemoryRegion *iommu;
    bool iommu_notifies;    /* the IOMMU tells us of each invalidation */
    MemoryRegionCache ram;
} SdxiRange;

/* The ranges of one address space, kept up to date by a memory listener. */
typedef struct SdxiRamMap {
    SdxiState *s;
    AddressSpace *as;
    MemoryListener listener;
    GArray *ranges;
    bool stale;
    IOMMUMemoryRegion *watched;
    IOMMUNotifier unmap;
} SdxiRamMap;

/* A byte that is not allocated. The value is its shadow byte, or 0 for none. */
typedef struct SdxiPoison {
    hwaddr addr;
    uint8_t value;
} SdxiPoison;

/* A function group: functions that reach each other, and share one lock. */
typedef struct SdxiGroup {
    char *name;
    unsigned refs;
    QLIST_ENTRY(SdxiGroup) next;
    QLIST_HEAD(, SdxiState) members;

    unsigned next_ticket;   /* atomic: the lock is a ticket lock */
    unsigned serving;       /* atomic */
    QemuMutex mutex;
    QemuCond served;
    unsigned lent;          /* under the BQL: see sdxi_group_lend_lock() */

    struct sdxi_fn_group functions;
    SdxiState *runner;      /* the function whose worker has the lock */
    unsigned generation;    /* advances with any member's generation */
    unsigned answered;      /* atomic: main-loop calls done but unrecorded */
    SdxiPoison poison;      /* what find_poison() last found */
} SdxiGroup;

/* The connection that carries a link to another VM. */
typedef struct SdxiSocket {
    CharFrontend chr;
    Error *blocker;
    struct sdxi_link *link; /* NULL if the function has none */
    bool changed;           /* next_fd is to replace fd */
    int next_fd;

    /* Only the worker uses the fields from here on. */
    int fd;
    bool readable;
    bool writable;
    bool watching_output;
} SdxiSocket;

typedef struct SdxiHelpers SdxiHelpers;
typedef struct SdxiBells SdxiBells;
typedef struct SdxiRoutes SdxiRoutes;

/* What runs a function's engine on an IOThread. */
typedef struct SdxiWorker {
    IOThread *iothread;
    bool own_iothread;      /* only a PF and its VFs use the thread */
    bool busy;              /* the worker is in a turn, locked or not */
    EventNotifier notifier;
    bool kicked;            /* atomic */
    bool polled;            /* atomic: the thread is watching kicked */
    SdxiHelpers *helpers;   /* NULL if there is only one worker */
    unsigned callers;       /* workers in a call for this function */
    QEMUTimer *timer;
    uint64_t deadline;
    QEMUTimer *throttle_timer;
    VMChangeStateEntry *vm_state;
    bool running;           /* the VM runs, and the device is still in it */
} SdxiWorker;

/* The cache of translations under PASIDs. */
typedef struct SdxiAts {
    GHashTable *spaces;     /* by PASID */
    GQueue by_age;          /* the same spaces, the oldest first */
    unsigned tables;        /* the number of tables in all spaces */
} SdxiAts;

#define SDXI_PRGS (PCI_PRI_PRGI_MASK + 1)

/*
 * A page request group (PRG): page requests that share one response. It is in
 * use while pages is not 0.
 */
typedef struct SdxiPrg {
    uint32_t pasid;
    SdxiState *origin;      /* the context's function, or NULL if gone */
    uint32_t cxt;
    uint16_t pages;
} SdxiPrg;

/* The page that a context last missed. It is in use while rounds is not 0. */
typedef struct SdxiPageFault {
    SdxiState *via;         /* the function that requests the page */
    uint64_t addr;
    uint32_t pasid;
    bool write;
    uint16_t rounds;        /* how often the page has been requested */
    uint16_t refused;       /* the size of the last PRG, if it was refused */
    SdxiPrg *prg;           /* the request that awaits its response */
} SdxiPageFault;

typedef struct SdxiPri {
    SdxiPrg prgs[SDXI_PRGS];
    unsigned next_prg;
    unsigned outstanding;   /* the pages of all PRGs in use */
    SdxiPageFault *faults;  /* by context */
    unsigned long *retrying; /* contexts that found no room for a PRG */
    QEMUTimer *timer;
} SdxiPri;

typedef struct SdxiAer {
    unsigned pending;       /* atomic: a bit for each severity to signal */
    QEMUBH *bh;
} SdxiAer;

typedef struct SdxiLogLimit {
    int64_t window_end;
    unsigned lines;
    unsigned dropped;
} SdxiLogLimit;

/* A property that is off, or on with a seed. */
typedef struct SdxiSeed {
    bool on;
    uint64_t value;
} SdxiSeed;

#define SDXI_KNOWN_SITES        2048
#define SDXI_DESC_TEXT_BYTES    256

/* The stream of events. It does not change once the function is realized. */
typedef struct SdxiEvents {
    char *chardev_id;
    bool timeline;
    Chardev *chr;           /* NULL if the function has no stream */
    uint64_t *sites;        /* atomic: those that the stream has described */
} SdxiEvents;

typedef struct SdxiHistory SdxiHistory;

struct SdxiState {
    PCIDevice parent_obj;

    SdxiParams params;
    SdxiOpGroups op_groups;
    char *plugin_path;
    IOThread *iothread;
    bool strict;
    SdxiSeed reorder;
    SdxiSeed worst_case;
    char *inject;
    char *group_name;

    char *name;             /* what messages call the function */
    uint16_t vf_num;        /* from 1, or 0 for a PF */
    bool present;           /* the rest of its group can reach it */
    SdxiGroup *group;
    QLIST_ENTRY(SdxiState) next;
    MemoryRegion registers;
    MemoryRegion doorbells;
    uint16_t ari_cap;       /* the offset of that capability, or 0 */

    QemuMutex copying;      /* held by a copy that has left the lock */
    struct sdxi_fn *fn;
    struct sdxi_host_ops host_ops;
    const char *no_dma;     /* why the function may not master the bus */
    unsigned generation;    /* advances when host pointers may go stale */
    SdxiWorker worker;
    SdxiRamMap bus;         /* the addresses of DMA without a PASID */
    SdxiRamMap memory;      /* the addresses that translations lead to */
    SdxiAts ats;
    SdxiPri pri;
    SdxiSocket socket;
    SdxiLogLimit log;
    SdxiEvents events;
    SdxiHistory *history;   /* NULL if the function has no stream */
    SdxiAer aer;
    Error *plugin_blocker;
    SdxiBells *bells;       /* NULL if the function uses no eventfds */
    SdxiRoutes *routes;     /* NULL then too, and without KVM */
    /* The vectors that have been unmasked since MSI-X was last off. */
    DECLARE_BITMAP(unmasked_vectors, SDXI_MAX_VECTORS);
};

/* Returns the PF of a VF, or the function itself if it is a PF. */
static inline SdxiState *sdxi_pf(SdxiState *s)
{
    return SDXI(pcie_sriov_get_pf(PCI_DEVICE(s))) ?: s;
}

/* Visits the function and, if it is a PF, all of its VFs. Needs the BQL. */
#define SDXI_FOREACH_WITH_VFS(member, s)                \
    QLIST_FOREACH(member, &(s)->group->members, next)   \
        if ((member) == (s) || sdxi_pf(member) == (s))

/* device.c */
void sdxi_update_dma(SdxiState *s, enum sdxi_pci_cause cause);

/* capabilities.c */
void sdxi_caps_init(SdxiState *s);
void sdxi_caps_complete(SdxiState *s);
void sdxi_caps_to_version_1(SdxiState *s);
void sdxi_caps_set_pasid_bits(SdxiState *s, unsigned bits);
void sdxi_caps_reset(SdxiState *s);

/* topology.c */
bool sdxi_is_below_port(SdxiState *s);
bool sdxi_is_below_root_port(SdxiState *s);
bool sdxi_topology_check(SdxiState *s, Error **errp);
void sdxi_topology_init(SdxiState *s);
void sdxi_topology_exit(SdxiState *s);

/* aer.c */
void sdxi_aer_init(SdxiState *s);
void sdxi_aer_exit(SdxiState *s);
void sdxi_aer_raise(void *host, enum sdxi_pcie_severity severity);
void sdxi_aer_signal_pending(void *opaque);

/* tcg.c */
void sdxi_tcg_use_host_atomics(void);
bool sdxi_tcg_is_in_atomic(void);

/* stores.c */
void sdxi_stores_init(SdxiState *s);
void sdxi_stores_exit(SdxiState *s);

/* kasan.c */
bool sdxi_kasan_is_present(void);
enum sdxi_poison sdxi_kasan_find_poison(void *host,
                                        const struct sdxi_mapping *mapping,
                                        size_t *offset);
void sdxi_kasan_follow_up(SdxiState *s, const struct sdxi_report *report);

/* throttle.c */
void sdxi_throttle_charge(size_t len);
int64_t sdxi_throttle_pause_end(void);

/* sriov.c */
void sdxi_vf_inherit(SdxiState *s);
void sdxi_vf_update(SdxiState *s);
bool sdxi_sriov_check(SdxiState *s, Error **errp);
bool sdxi_sriov_init(SdxiState *s, Error **errp);
void sdxi_sriov_exit(SdxiState *s);
void sdxi_sriov_reset(SdxiState *s);
void sdxi_sriov_update(SdxiState *s);
void sdxi_sriov_write_config(SdxiState *s, uint32_t addr, uint32_t value,
                             int len);

/* strict.c */
void sdxi_strict_init(SdxiState *s);
void sdxi_strict_post_load(SdxiState *s);
void sdxi_strict_forget_vectors(SdxiState *s);
enum sdxi_pci_cause sdxi_strict_cause(SdxiState *s, uint32_t addr, int len);
void sdxi_strict_check_vfs(SdxiState *s, uint32_t addr, uint32_t value,
                           int len);
void sdxi_strict_check_vector(SdxiState *s, unsigned vector);

/* migration.c */
extern const VMStateDescription sdxi_vmstate;
extern const VMStateDescription sdxi_vf_vmstate;

/* properties.c */
GStrv sdxi_properties_list(SdxiState *s);
char *sdxi_visit_text(Visitor *v, const char *name);
bool sdxi_parse_number(const char *text, uint64_t *value);
void sdxi_properties_init(ObjectClass *oc);
struct sdxi_config sdxi_properties_config(SdxiState *s);

/* op-groups.c */
void sdxi_op_groups_class_init(ObjectClass *oc);
bool sdxi_op_groups_check(SdxiState *s, Error **errp);
void sdxi_op_groups_config(SdxiState *s, struct sdxi_config *config);
bool sdxi_plugin_block_migration(SdxiState *s, Error **errp);
void sdxi_plugin_exit(SdxiState *s);

/* seeds.c */
void sdxi_seeds_class_init(ObjectClass *oc);
void sdxi_seeds_list(SdxiState *s, GPtrArray *list);
bool sdxi_is_seed_property(const char *name);

/* debug.c */
void sdxi_debug_class_init(ObjectClass *oc);
bool sdxi_debug_realize(SdxiState *s, Error **errp);

/* group.c */
bool sdxi_group_init(SdxiState *s, Error **errp);
void sdxi_group_join(SdxiState *s);
void sdxi_group_set_present(SdxiState *s, bool present);
void sdxi_group_leave(SdxiState *s);
void sdxi_group_finalize(SdxiState *s);
void sdxi_group_lock(SdxiGroup *group);
void sdxi_group_unlock(SdxiGroup *group);
bool sdxi_group_is_wanted(SdxiGroup *group);
void sdxi_group_lend_lock(SdxiGroup *group, bool lend);
bool sdxi_group_lock_is_lent(SdxiGroup *group);
void sdxi_lock(SdxiState *s);
void sdxi_unlock(SdxiState *s);
void sdxi_mappings_changed(SdxiState *s);

/* link.c */
bool sdxi_socket_check(SdxiState *s, Error **errp);
void sdxi_socket_init(SdxiState *s);
void sdxi_socket_exit(SdxiState *s);
void sdxi_socket_receive(SdxiState *s);
void sdxi_socket_send(SdxiState *s);
void sdxi_socket_hang_up(SdxiState *s);

/* worker.c */
bool sdxi_worker_init(SdxiState *s, Error **errp);
void sdxi_worker_exit(SdxiState *s);
void sdxi_worker_finalize(SdxiState *s);
void sdxi_worker_await_records(SdxiState *s);
void sdxi_worker_await_idle(SdxiState *s);
void sdxi_worker_kick(void *host);
void sdxi_worker_run(SdxiState *s);
void sdxi_worker_move(void *host, sdxi_mover *mover,
                      const struct sdxi_mapping *to, size_t offset,
                      const void *from, size_t len);

typedef enum sdxi_status SdxiCall(SdxiState *s, void *opaque);
enum sdxi_status sdxi_call_with_bql(SdxiState *s, SdxiCall *call, void *opaque);
enum sdxi_status sdxi_call_in_main_loop(SdxiState *s, SdxiCall *call,
                                        void *opaque);

/* helpers.c */
void sdxi_helpers_init(SdxiState *s);
void sdxi_helpers_finalize(SdxiState *s);
void sdxi_helpers_move(SdxiHelpers *h, sdxi_mover *mover, void *to,
                       const void *from, size_t len);

/* ioeventfd.c */
void sdxi_ioeventfd_init(SdxiState *s);
void sdxi_ioeventfd_count(SdxiState *s, uint32_t cxt);
bool sdxi_ioeventfd_exists(SdxiState *s);
void sdxi_ioeventfd_take_back(SdxiState *s);
void sdxi_ioeventfd_detach(SdxiState *s);
void sdxi_ioeventfd_finalize(SdxiState *s);

/* irqfd.c */
void sdxi_irqfd_init(SdxiState *s);
bool sdxi_irqfd_raise(SdxiState *s, unsigned vector);
void sdxi_irqfd_count(SdxiState *s, unsigned vector);
void sdxi_irqfd_take_back(SdxiState *s);

/* ram.c */
void sdxi_ram_init(SdxiRamMap *map, SdxiState *s, AddressSpace *as);
void sdxi_ram_exit(SdxiRamMap *map);
SdxiRange *sdxi_ram_find(SdxiRamMap *map, hwaddr addr);
void sdxi_ram_map(SdxiRange *range, hwaddr addr, size_t len, bool write,
                  struct sdxi_mapping *mapping);
hwaddr sdxi_ram_address(const struct sdxi_mapping *mapping);
const void *sdxi_ram_pointer(SdxiRamMap *map, hwaddr addr, size_t len);
void sdxi_ram_dirty(void *host, const struct sdxi_mapping *mapping,
                    size_t offset, size_t len);

/* dma.c */
enum sdxi_status sdxi_dma_map(void *host, struct sdxi_access *access,
                              struct sdxi_mapping *mapping);
enum sdxi_status sdxi_dma_transfer(void *host, struct sdxi_access *access,
                                   void *buf);
enum sdxi_status sdxi_dma_modify(void *host, struct sdxi_access *access,
                                 struct sdxi_change *change);
enum sdxi_status sdxi_dma_interrupt(void *host, unsigned vector);

static inline enum sdxi_status sdxi_untranslatable(struct sdxi_access *access,
                                                   const char *why)
{
    access->untranslatable = true;
    access->why = why;
    return SDXI_FAILED;
}

/* ats.c */
void sdxi_ats_init(SdxiState *s);
void sdxi_ats_reset(SdxiState *s);
void sdxi_ats_finalize(SdxiState *s);
bool sdxi_ats_listen(SdxiState *s, uint32_t pasid);
size_t sdxi_ats_lookup(SdxiState *s, const struct sdxi_access *access,
                       hwaddr *phys);
bool sdxi_ats_peek(SdxiState *s, const struct sdxi_access *access,
                   hwaddr *phys);
enum sdxi_status sdxi_ats_translate(SdxiState *s, struct sdxi_access *access,
                                    hwaddr *phys, size_t *len);

/* pri.c */
#define SDXI_PRI_CAPACITY       2048
#define SDXI_PRG_MAX_PAGES      64

void sdxi_pri_init(SdxiState *s);
void sdxi_pri_reset(SdxiState *s);
bool sdxi_pri_post_load(SdxiState *s, Error **errp);
void sdxi_pri_exit(SdxiState *s);
void sdxi_pri_finalize(SdxiState *s);
void sdxi_pri_control_written(SdxiState *s);
enum sdxi_status sdxi_pri_request(SdxiState *s, struct sdxi_access *access,
                                  uint64_t missing);
void sdxi_pri_response(SdxiState *s, uint32_t pasid,
                       const IOMMUPRIResponse *response);
void sdxi_pri_satisfied(SdxiState *s, const struct sdxi_access *access);
bool sdxi_pri_is_outstanding(SdxiState *s, uint32_t pasid);
void sdxi_pri_abandon(void *host, uint32_t cxt);

/* events.c */
bool sdxi_events_init(SdxiState *s, Error **errp);
void sdxi_events_finalize(SdxiState *s);
JSONWriter *sdxi_event_begin(SdxiState *s, const char *name);
void sdxi_event_send(SdxiState *s, JSONWriter *event);
JSONWriter *sdxi_event_begin_report(SdxiState *s, const char *name,
                                    const struct sdxi_report *report);
void sdxi_event_write(Chardev *chr, JSONWriter *event);
void sdxi_event_report(SdxiState *s, const struct sdxi_report *report);

/* site.c */
uint64_t sdxi_site_capture(void *host);
void sdxi_site_add_stack(JSONWriter *event, const char *name,
                         const uint64_t *returns, unsigned depth);

/* timeline.c */
void sdxi_timeline_write(SdxiState *s, uint64_t offset, uint64_t value);
void sdxi_timeline_doorbell(SdxiState *s, uint32_t cxt, uint64_t value);
void sdxi_timeline_descriptor(SdxiState *s, uint32_t cxt, uint64_t index,
                              const struct sdxi_desc *desc);
void sdxi_timeline_completion(SdxiState *s, uint32_t cxt, uint64_t index,
                              bool failed);
void sdxi_timeline_state(SdxiState *s, uint32_t cxt, const char *state);
void sdxi_timeline_reset(SdxiState *s);
void sdxi_timeline_interrupt(SdxiState *s, unsigned vector);
void sdxi_timeline_page_request(const struct sdxi_access *access,
                                unsigned group, unsigned pages);
void sdxi_timeline_page_response(SdxiState *s, unsigned group, bool granted);

/* history.c */
SdxiHistory *sdxi_history_new(SdxiState *s);
void sdxi_history_add_write(SdxiState *s, uint64_t offset, uint64_t value,
                            unsigned size);
void sdxi_history_add_doorbell(SdxiState *s, uint32_t cxt, uint64_t value);
void sdxi_history_forget_doorbell(SdxiState *s, uint32_t cxt);
void sdxi_history_forget_doorbells(SdxiState *s);
void sdxi_history_add_descriptor(SdxiState *s, uint16_t cxt, uint64_t index,
                                 const struct sdxi_desc *desc);
void sdxi_history_complete(SdxiState *s, uint16_t cxt, uint64_t index,
                           bool failed);
QDict *sdxi_history_dict(SdxiState *s);

/* log.c */
void sdxi_log_guest_error(SdxiState *s, const char *fmt, ...)
    G_GNUC_PRINTF(2, 3);
void sdxi_log_report(void *host, const struct sdxi_report *report);
void sdxi_log_fn_state(void *host, enum sdxi_fn_gsv state);
void sdxi_log_cxt_state(void *host, uint16_t cxt, enum sdxi_cxt_state state);
void sdxi_log_desc(void *host, uint16_t cxt, uint64_t index,
                   const struct sdxi_desc *desc);
void sdxi_log_done(void *host, uint16_t cxt, uint64_t index, bool failed);
void sdxi_log_error(void *host, const struct sdxi_errlog_ent *entry);

#endif
