/* SPDX-License-Identifier: MIT */
/*
 * The engine: an SDXI function as a library. docs/embedding.md introduces it.
 *
 * The program that embeds a function is its host. The host passes on register
 * accesses and doorbells, lends memory and interrupts through struct
 * sdxi_host_ops, and calls sdxi_fn_run() while there is work.
 *
 * The engine takes no lock. sdxi_fn_doorbell() may be called from any thread at
 * any time, and the host serialises every other call, across a whole function
 * group. One exception lets a host drop its lock, or be re-entered. While
 * map(), transfer(), modify(), move(), interrupt() or pcie_error() is in
 * progress, anything may be called, except to free a function that is involved,
 * or to run or load the one whose turn it is, its PF or a VF of either.
 */
#ifndef SDXI_ENGINE_H
#define SDXI_ENGINE_H

#include <stddef.h>

#include "desc.h"
#include "discovery.h"
#include "regs.h"
#include "tables.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SDXI_NO_PASID UINT32_MAX
#define SDXI_NO_CXT   UINT32_MAX
#define SDXI_NO_INDEX UINT64_MAX
#define SDXI_NO_SITE  0
#define SDXI_NEVER    UINT64_MAX

/* The most that one context moves before the next one has a turn. */
#define SDXI_SLICE_BYTES 0x40000

/* How long a start or a stop waits for memory that makes no progress. */
#define SDXI_STOP_TIMEOUT_NS 400000000

/* The largest values that struct sdxi_config takes. */
#define SDXI_MAX_BUFFER_LIMIT  11
#define SDXI_MAX_RING_SZ_LIMIT 22
#define SDXI_MAX_AKEY_SZ_LIMIT 8
#define SDXI_MAX_RKEY_SZ_LIMIT 8
#define SDXI_DB_STRIDE_LIMIT   7
#define SDXI_ERRLOG_SZ_LIMIT   15

/*
 * A task is anything that takes turns and accesses memory. Each context is a
 * task of the same number, and a function has up to SDXI_MAX_SERVICES more for
 * its work on behalf of other functions. Their numbers are below SDXI_TASKS().
 */
#define SDXI_MAX_SERVICES    9
#define SDXI_TASKS(contexts) ((contexts) + SDXI_MAX_SERVICES)

/* The upper bits of an sfunc say on which side of a link its function is. */
#define SDXI_NODE_BITS SDXI_BITS(15, 12)

/* The completion modes that a function offers. */
enum sdxi_completion_modes {
    SDXI_COMPLETION_BOTH,
    SDXI_COMPLETION_ATOMIC, /* a descriptor with a block must have csr = 0 */
    SDXI_COMPLETION_SIMPLE, /* a descriptor with a block must have csr = 1 */
};

/* The atomic operations that a function offers. */
enum sdxi_atomics {
    SDXI_ATOMICS_FULL,
    SDXI_ATOMICS_MINIMAL, /* SWAP, UADD and CMPSWAP */
    SDXI_ATOMICS_NONE,
};

enum sdxi_version {
    SDXI_VERSION_1_0,
    SDXI_VERSION_1_1,
};

/* The operation groups whose types software has to discover. */
enum sdxi_discovered_group {
    SDXI_DISCOVERED_CRC,
    SDXI_DISCOVERED_QOS,
    SDXI_DISCOVERED_PLUGIN,
    SDXI_DISCOVERED_GROUPS
};

/* The pools of the QoS group, and the bandwidth in MB/s that is no limit. */
#define SDXI_QOS_POOLS    128
#define SDXI_QOS_NO_LIMIT 1000000

struct sdxi_plugin;

struct sdxi_config {
    uint32_t contexts; /* 1 to SDXI_MAX_CONTEXTS, with the admin context */
    uint32_t vectors;  /* 1 to SDXI_MAX_VECTORS */
    uint16_t sfunc;    /* the number by which keys name the function */
    uint16_t vf_num;   /* 0 for a PF, whose VF n has its sfunc plus n */

    /* These are encoded as in the capability registers, and 0 is the least. */
    uint8_t max_buffer;
    uint8_t max_ds_ring_sz;
    uint8_t max_akey_sz;
    uint8_t max_rkey_sz;
    uint8_t db_stride;
    uint8_t max_errlog_sz;

    enum sdxi_completion_modes completion_modes;
    enum sdxi_atomics atomics;
    bool no_intr_group; /* it lacks IntrGrp, and so the operation INTR */
    bool no_mmio64;     /* it takes a 64-bit register write as two halves */

    /* What follows the version needs SDXI_VERSION_1_1. */
    enum sdxi_version version;
    bool no_crc, no_qos;              /* a VF never has the QoS group */
    const struct sdxi_plugin *plugin; /* from sdxi_plugin_load(), or NULL */
    /*
     * The type of each discovered group, from 6 to 31. With 0 it is the lowest
     * that is free or, if the function is made with worst_case, one by chance.
     */
    uint8_t types[SDXI_DISCOVERED_GROUPS];

    bool no_rkeys; /* it neither reaches other functions nor can be reached */
    bool strict;   /* it also reports what works only by luck */
    bool reorder;  /* it runs descriptors as far out of order as SDXI allows */
    bool worst_case; /* it uses every freedom that SDXI gives it */
    uint64_t reorder_seed, worst_case_seed;
};

/* The two answers of "not yet" mean that the call has had no effect. */
enum sdxi_status {
    SDXI_DONE,
    SDXI_FAILED,
    SDXI_AGAIN, /* not yet: ask again in the task's next turn */
    SDXI_WAIT,  /* not yet: ask again after sdxi_fn_wake() */
};

/* An access to memory on behalf of a task, perhaps another function's. */
struct sdxi_access {
    uint64_t addr;
    size_t len;     /* the bytes that are wanted now, never 0 */
    uint64_t ahead; /* the bytes from addr to the end of the buffer */
    uint32_t pasid; /* the address space, or SDXI_NO_PASID */
    uint32_t task;  /* the number to give sdxi_fn_wake() after SDXI_WAIT */
    void *origin;   /* the host of the function that has that task */
    bool write;
    bool atomic; /* a read-modify-write, by a pointer or by modify() */
    /* The atomic subtracts 1 from a CST_BLK's signal, or sets its er flag. */
    bool completion;
    /*
     * Strict mode is only looking. The host refuses such a read rather than let
     * it have an effect, such as a page request or an access to a device.
     */
    bool peek;

    /* With SDXI_FAILED, the host may say why, in a string that lasts. */
    bool untranslatable;
    const char *why;
};

/*
 * A mapping needs no release. It holds until the turn ends, until map() answers
 * anything but SDXI_DONE, or until transfer() or interrupt() is called.
 */
struct sdxi_mapping {
    uint8_t *ptr; /* as aligned as addr, or NULL to have transfer() called */
    size_t len;  /* from 1 to the length wanted, and cut only at a page's end */
    void *owner; /* for the host's own use */
};

/* The classes of error that PCIe's Advanced Error Reporting tells apart. */
enum sdxi_pcie_severity {
    SDXI_PCIE_CORRECTABLE,
    SDXI_PCIE_NONFATAL,
    SDXI_PCIE_FATAL,
};

enum sdxi_severity {
    SDXI_WARNING, /* the rule rests on inference, or the act may be intended */
    SDXI_ERROR,   /* public software for real hardware confirms the rule */
};

/* One mistake that strict mode looks for. docs/findings.md lists them all. */
struct sdxi_check {
    const char *id; /* such as "slot-rewritten"; it never changes */
    enum sdxi_severity severity;
    const char *kind;  /* the heading under which the manual lists it */
    const char *field; /* the register or structure that it concerns */
    const char *rule;  /* what software must do, in whole sentences */
    const char *fix;   /* one sentence */
};

/* These return NULL past the last check, and for an unknown ID. */
const struct sdxi_check *sdxi_check_at(size_t index);
const struct sdxi_check *sdxi_check_find(const char *id);

enum sdxi_report_kind {
    SDXI_REPORT_FAULT,   /* an error stopped a context, or the function */
    SDXI_REPORT_IGNORED, /* a register access had no effect */
    SDXI_REPORT_FINDING, /* strict mode saw a mistake */
    SDXI_REPORT_LINK,    /* the link's peer was refused, or hung up on */
};

/* What software did wrong. The report holds only during the call. */
struct sdxi_report {
    enum sdxi_report_kind kind;
    const char *message; /* one whole line for a person, without a newline */
    const char *detail;  /* the end of that line, which says what happened */
    uint32_t cxt;        /* the context that it concerns, or SDXI_NO_CXT */
    uint64_t index;      /* the descriptor's, or SDXI_NO_INDEX */
    const char *op;      /* the name of the descriptor's operation, or NULL */

    /* The rest are 0 unless it is a finding. */
    const struct sdxi_check *check;
    uint64_t site; /* what site() said of the access that revealed it */
    /*
     * How often this check has been reported at this site before, since the
     * function was last activated. Show a finding only if this is 0.
     */
    uint64_t repeats;
};

/* An atomic operation. apply() turns the operand's old bytes into its new. */
struct sdxi_change {
    void (*apply)(struct sdxi_change *change, void *bytes);
};

typedef void *sdxi_mover(void *to, const void *from, size_t len);

/* Why software's allocator forbids an access to a byte. */
enum sdxi_poison {
    SDXI_POISON_NONE,
    SDXI_POISON_FREED,
    SDXI_POISON_OUT_OF_BOUNDS,
};

/* Strict mode watches the stores to this many slots, in up to so many pages. */
#define SDXI_STORE_WATCH_SLOTS 256
#define SDXI_STORE_WATCH_PAGES 5
/* In watch_stores(), this stands in place of an offset into the ring. */
#define SDXI_WATCH_WRITE_INDEX SIZE_MAX

/* A store that software is about to make to a ring, and what it finds there. */
struct sdxi_store {
    uint16_t cxt;
    size_t offset, len; /* the offset is from the start of the ring */
    uint8_t first_byte; /* of the slot */
    uint64_t write_index;
};

/* What a function needs of its host. Each call gets the host's own pointer. */
struct sdxi_host_ops {
    /* Says where the first bytes of an access are. */
    enum sdxi_status (*map)(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping);
    /* Raises a vector. Answers SDXI_DONE or SDXI_AGAIN. */
    enum sdxi_status (*interrupt)(void *host, unsigned int vector);
    /* Returns nanoseconds, on any clock that never goes back. */
    uint64_t (*now)(void *host);

    /* The rest may be NULL. */

    /* Makes a whole access, within one page, to memory that has no pointer. */
    enum sdxi_status (*transfer)(void *host, struct sdxi_access *access,
                                 void *buf);
    /*
     * Copies between two of this function's mappings that have no pointer, and
     * returns how many of the first bytes it has copied. The accesses have the
     * same length, which may span pages. After 0, the engine tries the next
     * page with transfer(), and so learns of a failure or a wait.
     */
    size_t (*copy)(void *host, const struct sdxi_access *to,
                   const struct sdxi_access *from);
    /*
     * Reads an operand that has no pointer, applies the change and writes it
     * back, with no other access in between. It ends all mappings, as
     * transfer() does. Without it, the engine makes two calls of transfer().
     */
    enum sdxi_status (*modify)(void *host, struct sdxi_access *access,
                               struct sdxi_change *change);
    /* These bytes of a mapping have been written. */
    void (*dirty)(void *host, const struct sdxi_mapping *mapping, size_t offset,
                  size_t len);
    /*
     * Calls the mover on a mapping, and then dirty(), for a long copy within
     * the function. It ends all mappings, as transfer() does, but whatever it
     * lets in for this function must wait until the bytes have moved.
     */
    void (*move)(void *host, sdxi_mover *mover, const struct sdxi_mapping *to,
                 size_t offset, const void *from, size_t len);
    /* The task no longer cares for the access that was told to wait. */
    void (*abandon)(void *host, uint32_t task);
    /* Another function or the link has given the function work: run it soon. */
    void (*kick)(void *host);
    /*
     * Signals the PCIe error that an inject rule asks for. After a fatal error
     * the function stays in GSV_ERROR until sdxi_fn_reset().
     */
    void (*pcie_error)(void *host, enum sdxi_pcie_severity severity);
    /*
     * For a vector that belongs to another party, which may refuse it. An INTR
     * calls this before it completes. The host returns false for a vector of
     * the function's own. Otherwise it raises the interrupt, or sets why.
     */
    bool (*forward_interrupt)(void *host, unsigned int vector,
                              const char **why);
    void (*report)(void *host, const struct sdxi_report *report);
    /*
     * Names the code that is making the register access or ringing the doorbell
     * now, or returns SDXI_NO_SITE. The same code should get the same number.
     * Only strict mode asks, from within the call that passes the access on.
     */
    uint64_t (*site)(void *host);
    /*
     * Finds the first byte of a mapping that is not allocated, and gives its
     * offset. Only strict mode asks, just before each access by a pointer, and
     * it then reports what was found.
     */
    enum sdxi_poison (*find_poison)(void *host,
                                    const struct sdxi_mapping *mapping,
                                    size_t *offset);
    /*
     * Strict mode asks for sdxi_fn_store_begins() at each of software's stores
     * to a ring. It first gives the context's Write_Index, which replaces any
     * earlier watch, and then each part of the ring that lies in one page. The
     * host may end a watch at any time.
     */
    void (*watch_stores)(void *host, uint16_t cxt, size_t offset,
                         const struct sdxi_mapping *mapping);

    void (*trace_fn_state)(void *host, enum sdxi_fn_gsv state);
    void (*trace_cxt_state)(void *host, uint16_t cxt,
                            enum sdxi_cxt_state state);
    void (*trace_desc)(void *host, uint16_t cxt, uint64_t index,
                       const struct sdxi_desc *desc);
    /* The descriptor has completed. One that is dropped never does. */
    void (*trace_done)(void *host, uint16_t cxt, uint64_t index, bool failed);
    void (*trace_error)(void *host, const struct sdxi_errlog_ent *entry);
};

struct sdxi_fn;

/*
 * Makes a function in GSV_STOP, from copies of config and ops. Returns NULL if
 * one of them is not valid or memory runs out, and leaves the reason in why.
 * Running the function allocates nothing.
 */
struct sdxi_fn *sdxi_fn_new(const struct sdxi_config *config,
                            const struct sdxi_host_ops *ops, void *host,
                            char *why, size_t why_size);

/*
 * Loads a plug-in (plugin.h) from a file, for as long as the process lives.
 * Returns NULL if it is not a valid one, and leaves the reason in why.
 */
const struct sdxi_plugin *sdxi_plugin_load(const char *path, char *why,
                                           size_t why_size);

/*
 * Does what DISC would, for a host that has no admin context. Returns the type
 * of an operation group, or 0 if the function does not offer it.
 */
unsigned int sdxi_fn_discover(struct sdxi_fn *fn, const struct sdxi_guid *guid);

/* A member of a function group must leave it first. */
void sdxi_fn_free(struct sdxi_fn *fn);

/* A PCI reset clears the registers, drops all work and touches no memory. */
void sdxi_fn_reset(struct sdxi_fn *fn);

enum sdxi_pci_cause {
    SDXI_PCI_BY_DRIVER,      /* a write to configuration space */
    SDXI_PCI_BY_PLATFORM,    /* a reset, a loaded state or a failed link */
    SDXI_PCI_BY_ENUMERATION, /* a write to a BAR, as by a new kernel */
};

/*
 * Tells strict mode whether the function may now do DMA, and whether MSI-X is
 * on. Until the first call, both are taken to be so. It changes nothing else,
 * but may peek at memory, so call it before DMA goes off.
 */
void sdxi_fn_note_pci(struct sdxi_fn *fn, bool dma, bool msix,
                      enum sdxi_pci_cause cause);

/* An access to BAR0, of 4 or 8 aligned bytes. Neither touches memory. */
uint64_t sdxi_fn_read(struct sdxi_fn *fn, uint64_t offset, unsigned int size);
void sdxi_fn_write(struct sdxi_fn *fn, uint64_t offset, uint64_t value,
                   unsigned int size);

/* Rings a context's doorbell. A context that does not exist is ignored. */
void sdxi_fn_doorbell(struct sdxi_fn *fn, uint64_t cxt);

/*
 * Strict mode and the worst case judge each write to a doorbell as it is made.
 * While sdxi_fn_watches_doorbells() says so, which any thread may ask, the host
 * should pass the write to sdxi_fn_write_doorbell() before the writer goes on.
 * That call is serialised like any other. It peeks at memory, and the host lets
 * no other call in meanwhile. Without it, strict mode sees fewer mistakes.
 */
bool sdxi_fn_watches_doorbells(const struct sdxi_fn *fn);
void sdxi_fn_write_doorbell(struct sdxi_fn *fn, uint64_t cxt, uint64_t value,
                            unsigned int size);

/* Answers watch_stores(). Returns false if the context's watch is to end. */
bool sdxi_fn_store_begins(struct sdxi_fn *fn, const struct sdxi_store *store);

/* Ends a task's SDXI_WAIT. A needless call is harmless. */
void sdxi_fn_wake(struct sdxi_fn *fn, uint32_t task);

/*
 * Gives one task one bounded turn. Call it after a write, a doorbell, a wake or
 * a reset, when sdxi_fn_deadline() comes, and for as long as it returns true.
 */
bool sdxi_fn_run(struct sdxi_fn *fn);

/* Returns when, by now(), an idle function must run again, or SDXI_NEVER. */
uint64_t sdxi_fn_deadline(const struct sdxi_fn *fn);

/*
 * Whether a write, a reset or a revocation came in during this turn. A host
 * that let one in answers SDXI_AGAIN to a transfer() or interrupt() that it has
 * yet to perform for the turn.
 */
bool sdxi_fn_turn_is_cancelled(const struct sdxi_fn *fn);

/* Whether this turn may have mappings from another function's host. */
bool sdxi_fn_turn_is_remote(const struct sdxi_fn *fn);

/*
 * A team lets a host's move() use several threads. One thread begins a move,
 * and then calls sdxi_team_finish() until that returns true. Any others may
 * call sdxi_team_help() at any time, which returns whether it found a part to
 * move. How the threads wait is the host's choice.
 */
struct sdxi_team *sdxi_team_new(void); /* NULL if memory runs out */
void sdxi_team_free(struct sdxi_team *team);
void sdxi_team_begin(struct sdxi_team *team, sdxi_mover *mover, void *to,
                     const void *from, size_t len);
bool sdxi_team_finish(struct sdxi_team *team);
bool sdxi_team_help(struct sdxi_team *team);

/* Tasks that wait for the same thing. Only the engine looks inside. */
struct sdxi_task_queue {
    struct sdxi_task *head, *tail;
};

/*
 * A function group: functions that can reach each other. The host provides it
 * as zeroes, and only the engine looks inside.
 */
struct sdxi_fn_group {
    struct sdxi_member *members;
    struct sdxi_task_queue waiting;
    struct sdxi_link *link;
    struct sdxi_fn *link_owner;
    const struct sdxi_space *linked_space;
};

/* Only a member has RKeys. Each needs an sfunc of its own, which is not 0. */
void sdxi_fn_join(struct sdxi_fn *fn, struct sdxi_fn_group *fn_group);

/* Resets a member, and fails its requesters. It may join again, or be freed. */
void sdxi_fn_leave(struct sdxi_fn *fn);

/*
 * A link joins a member's function group to one elsewhere, over a byte stream
 * that the host provides. The function serves the peer's requests in its turns,
 * and the link goes with it. Returns NULL if memory runs out, or if the
 * function or its function group has a link already.
 *
 * The calls below are for between two of that function's turns. After a turn or
 * any of them, send the output, and hang up if the link is no longer open.
 */
struct sdxi_link *sdxi_link_new(struct sdxi_fn *fn);
void sdxi_link_open(struct sdxi_link *link);
void sdxi_link_close(struct sdxi_link *link);
bool sdxi_link_is_open(const struct sdxi_link *link);

/* Gives room for the next bytes from the peer. An open link always has some. */
size_t sdxi_link_input(struct sdxi_link *link, void **room);
void sdxi_link_received(struct sdxi_link *link, size_t len);

/* Gives the bytes that wait to be sent. The host may send only some of them. */
size_t sdxi_link_output(const struct sdxi_link *link, const void **bytes);
void sdxi_link_sent(struct sdxi_link *link, size_t len);

/*
 * Replaces the fault-injection rules, and releases what the old ones held. Call
 * sdxi_fn_run() next. A bad rule changes nothing, and leaves its reason in why.
 */
bool sdxi_fn_inject(struct sdxi_fn *fn, const char *rules, char *why,
                    size_t size);

/*
 * These change two settings of struct sdxi_config, with or without work in
 * flight. Call sdxi_fn_run() next. The second returns false, and changes
 * nothing, if memory runs out.
 */
void sdxi_fn_set_reorder(struct sdxi_fn *fn, bool on, uint64_t seed);
bool sdxi_fn_set_worst_case(struct sdxi_fn *fn, bool on, uint64_t seed);

/*
 * Does what AKEY_UPD and SYNC would, for a host that writes a context's AKeys
 * itself and has no admin context. Only worst-case caches them beyond a turn.
 */
void sdxi_fn_drop_akeys(struct sdxi_fn *fn, uint16_t cxt);

/* As a context: the one whose turn it is, with the descriptor that it is at. */
#define SDXI_CURRENT_CXT (UINT32_MAX - 1)

/*
 * Reports a mistake that only the host can see, if strict mode is on. The ID is
 * a check's, and the context may be SDXI_NO_CXT or SDXI_CURRENT_CXT. With
 * SDXI_NO_SITE, a finding about a descriptor gets the site of its doorbell.
 */
void sdxi_fn_raise(struct sdxi_fn *fn, const char *id, uint32_t cxt,
                   uint64_t index, uint64_t site, const char *detail);

/* No saved state is larger than this. */
#define SDXI_STATE_MAX_BYTES 0x40000000

/*
 * Returns the function's state for free(), or NULL if memory runs out, it has
 * work under way on a link, or its plug-in has no state_version. A host
 * operation that is in progress must have had no effect yet, since the function
 * that loads the state repeats it.
 */
void *sdxi_fn_save(struct sdxi_fn *fn, size_t *size);

/*
 * Carries on from a saved state, given the same memory, config and inject
 * rules. The types of the discovered groups become those of the state. Call
 * sdxi_fn_run() next. A state that is damaged, or that of a different function,
 * changes nothing and leaves its reason in why.
 */
bool sdxi_fn_load(struct sdxi_fn *fn, const void *state, size_t size, char *why,
                  size_t why_size);

/* What a context has done since the last reset or function error. */
struct sdxi_counters {
    uint64_t descriptors, bytes, errors;
};

/* Strict mode takes a read of STS0 for the driver's poll, but not this call. */
enum sdxi_fn_gsv sdxi_fn_state(const struct sdxi_fn *fn);

/* The state and the indexes are those that the function last read or wrote. */
struct sdxi_cxt_status {
    enum sdxi_cxt_state state;
    uint64_t read_index, write_index;
    struct sdxi_counters counters;
    const char *waiting_for;
};

/* Returns false if the context has not run or failed, or does not exist. */
bool sdxi_fn_cxt_status(const struct sdxi_fn *fn, uint16_t cxt,
                        struct sdxi_cxt_status *status);

/* Names as in the standard, such as "GSV_STOP", "CXTV_RUN" and "COPY". */
const char *sdxi_fn_state_name(enum sdxi_fn_gsv state);
const char *sdxi_cxt_state_name(enum sdxi_cxt_state state);
const char *sdxi_severity_name(enum sdxi_severity severity); /* "error" */
const char *sdxi_op_name(enum sdxi_op op); /* NULL unless its type is fixed */
const char *sdxi_register_name(uint64_t offset); /* NULL if it is reserved */

/* Spells out what a descriptor means to a function on one line, cut to fit. */
void sdxi_desc_format(const struct sdxi_fn *fn, const struct sdxi_desc *desc,
                      char *buf, size_t size);

#ifdef __cplusplus
}
#endif

#endif
