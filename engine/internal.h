/* SPDX-License-Identifier: MIT */
/*
 * The engine's state, and what its files offer each other.
 *
 * All work is done in steps. A step makes its effect and its record of that
 * effect together, or answers "not yet" with neither, so that it can be tried
 * again at any later time. Register writes and resets can arrive in the middle
 * of a step (see engine.h): they change registers and leave a note, and never
 * touch a context.
 */
#ifndef SDXI_INTERNAL_H
#define SDXI_INTERNAL_H

#include <inttypes.h>
#include <stdatomic.h>

#include "engine.h"
#include "rules.h"

#define SDXI_PRINTF(fmt) __attribute__((format(printf, fmt, (fmt) + 1)))

#define SDXI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SDXI_NS_PER_S     1000000000

#define SDXI_OPB_CAP (SDXI_OPB_ATOMIC | SDXI_OPB_INTR)

#define SDXI_CTL0_WRITABLE                                                 \
    (SDXI_CTL0_FN_GSR | SDXI_CTL0_FN_PASID_VL | SDXI_CTL0_FN_ERR_INTR_EN | \
     SDXI_CTL0_FN_PASID | SDXI_CTL0_FN_GRP_ID)

/* A context's worth in bytes copied, to an operation that passes over it. */
#define SDXI_VISIT_COST 64

/* How many times dearer a byte is when it has to go through transfer(). */
#define SDXI_TRANSFER_COST 16

/* The descriptors that a context has under way when it reorders. */
#define SDXI_WINDOW 16

/* The next step of a context, in the order in which they come. */
enum sdxi_phase {
    SDXI_PHASE_OFF,     /* not known to be running: nothing is cached */
    SDXI_PHASE_FETCH,   /* read a descriptor */
    SDXI_PHASE_CONSUME, /* clear its valid bit */
    SDXI_PHASE_EXECUTE,
    SDXI_PHASE_ADVANCE, /* write Read_Index */
    SDXI_PHASE_FLAG,    /* set er in the completion block */
    SDXI_PHASE_SIGNAL,
    SDXI_PHASE_NOTIFY, /* send the descriptor's interrupt */
    SDXI_PHASE_HALT,   /* write the final state */
    SDXI_PHASE_LOG,
    SDXI_PHASE_ALERT, /* send the error interrupt */
};

/* What the admin context or the function has asked of a context. */
enum sdxi_request {
    SDXI_REQ_UPDATE = 1 << 0,
    SDXI_REQ_START = 1 << 1,
    SDXI_REQ_RESTORE = 1 << 2,
    SDXI_REQ_STOP_SW = 1 << 3,
    SDXI_REQ_STOP_FN = 1 << 4,
    SDXI_REQ_HARD = 1 << 5, /* goes with a stop */
};

enum sdxi_stop {
    SDXI_STOP_NONE,
    SDXI_STOP_SOFT,
    SDXI_STOP_HARD,
};

/* Why a context is out of the run queue. */
enum sdxi_wait {
    SDXI_WAIT_DOORBELL,
    SDXI_WAIT_VALID_BIT,
    SDXI_WAIT_MEMORY,
    SDXI_WAIT_CONTEXTS,
    SDXI_WAIT_HOLD,
    SDXI_WAIT_DELAY,
    SDXI_WAIT_REQUESTERS,
    SDXI_WAIT_CHANNEL,
    SDXI_WAIT_PEER,
};

/* A checked copy of a context's level-1 entry and CXT_CTL. */
struct sdxi_layout {
    uint64_t ring, sts, write_index, akeys;
    uint32_t ring_entries, pasid, groups;
    uint8_t akey_sz, max_buffer;
};

/* A descriptor in progress. */
struct sdxi_job {
    struct sdxi_desc desc;
    uint64_t index;
    uint64_t offset; /* bytes moved, or contexts that a SYNC has seen stop */
    uint64_t old;    /* an atomic's result, or the settled that a request saw */
    uint64_t not_before; /* an injected delay ends */
    uint16_t vector;
    bool applied;    /* the part that must not be repeated is done */
    bool interrupts; /* vector is due after the completion */
    bool incomplete; /* failed or abandoned: completes with er */
    bool withdrawn;  /* by a soft stop: it goes back into the ring */
    bool doomed;     /* by an inject rule */
    bool vetted;     /* by strict mode */
};

/*
 * A descriptor that Read_Index has passed, though it did not succeed and
 * CXT_STS does not say CXTV_ERR_FN. The record outlasts stops and resets, and
 * fails the context if software starts it again behind that descriptor.
 */
struct sdxi_loss {
    bool valid;
    uint64_t index;
    uint64_t sts, read_index; /* where the context stood */
};

struct sdxi_cxt {
    struct sdxi_fn *fn;
    uint32_t id;

    enum sdxi_phase phase;
    unsigned int requests;
    enum sdxi_stop stop;
    enum sdxi_cxt_state state, stop_state;
    bool rung;           /* Write_Index is to be read again */
    bool freshly_rung;   /* since its last turn */
    uint64_t give_up_at; /* on the memory that a start or stop waits for */

    struct sdxi_layout layout;
    uint64_t read_index, write_index;
    struct sdxi_job job;
    struct sdxi_job *window; /* the other jobs, if it reorders */
    unsigned int window_len;
    struct sdxi_channel *channel; /* of the link, while it has work there */
    struct sdxi_counters counters;

    /* The first fault, as the log's first two words. No fault: 0. */
    uint64_t error, error_index;
    struct sdxi_loss loss;

    /* sched.c */
    enum sdxi_wait wait;
    struct sdxi_cxt *next_ready, *next_sleeper;
    struct sdxi_queue *queue;
    struct sdxi_cxt *prev_queued, *next_queued;
    uint64_t wake_at;
    bool ready, sleeping;
};

struct sdxi_regs {
    uint64_t ctl0, grp_enum, ctl2, cxt_l2, rkey;
    uint64_t err_ctl, err_sts, err_cfg, err_wrt, err_rd;
};

struct sdxi_sched {
    /* A bit for each context, and a bit for each word of those. */
    _Atomic uint64_t rung[SDXI_MAX_CONTEXTS / 64];
    _Atomic uint64_t rung_words[SDXI_MAX_CONTEXTS / 64 / 64];
    atomic_bool listening;
    atomic_bool ignored; /* a doorbell, since the last activation */

    struct sdxi_cxt *head, *tail;
    struct sdxi_cxt *sleepers;
    uint64_t deadline;
};

/* The rest of the page in which a kind of structure was last found. */
struct sdxi_recent {
    uint64_t addr;
    uint32_t pasid;
    bool write;
    struct sdxi_mapping mapping;
};

struct sdxi_fn {
    struct sdxi_config config;
    struct sdxi_host_ops ops;
    void *host;

    struct sdxi_regs regs;
    enum sdxi_fn_gsv state;

    /* Notes from register writes and resets to sdxi_fn_run(). */
    bool disturbed;
    bool must_forget;         /* every context */
    bool must_stop;           /* every context */
    bool must_alert;          /* of a function error */
    bool must_release;        /* what old inject rules held */
    unsigned int pcie_errors; /* a bit for each severity to signal */
    bool pcie_failed;         /* only a PCI reset ends GSV_ERROR */

    /* What sdxi_fn_run() has in hand, for a save that interrupts it. */
    struct sdxi_cxt *current;
    bool alerting;

    uint32_t loaded;    /* contexts that are not SDXI_PHASE_OFF */
    uint32_t requested; /* contexts that have a request */
    uint64_t settled;   /* how often that has come down to none */
    int64_t budget;     /* what is left of this turn, in bytes or their worth */

    /* By step. A bit is set for each whose mapping still holds. */
    struct sdxi_recent recent[SDXI_ERRV_FN_RKEY + 1];
    unsigned int recent_bits;
    uintptr_t moved_up_to; /* the end of the last move, as a hint */

    struct sdxi_fn_group *group;
    struct sdxi_fn *next_member;
    struct sdxi_link *link; /* that it serves */
    uint64_t abroad;        /* the members whose RKeys this turn has used */
    bool evicted;           /* which may have changed since */
    unsigned int refusals;  /* for the porter to log */

    struct sdxi_rules rules;
    struct sdxi_job *windows;   /* for each context, or NULL */
    struct sdxi_strict *strict; /* for each context, or NULL */
    bool peeking;               /* strict mode is reading: a fault is none */

    struct sdxi_sched sched;
    struct sdxi_cxt cxts[]; /* software's, then the porter (see rkeys.c) */
};

#define SDXI_NO_BUFFER (-1)

/* A place in memory, and how to log a failure to reach it. */
struct sdxi_ref {
    uint64_t addr;
    uint32_t pasid;
    enum sdxi_err_step step;
    int buffer;

    /* Only for a place in another function. */
    uint16_t sfunc, rkey;
    struct sdxi_fn *via; /* NULL if it is beyond the link */
};

static inline bool sdxi_ref_is_far(const struct sdxi_ref *ref)
{
    return ref->sfunc && !ref->via;
}

/* The function that makes the access. */
static inline struct sdxi_fn *sdxi_ref_fn(const struct sdxi_cxt *cxt,
                                          const struct sdxi_ref *ref)
{
    return ref->via ?: cxt->fn;
}

static inline uint32_t sdxi_key_pasid(const struct sdxi_key_ent *key)
{
    return sdxi_from_le(16, key->flags) & SDXI_KEY_PV
               ? SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key->pasid))
               : SDXI_NO_PASID;
}

static inline uint64_t sdxi_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sdxi_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Mixes a value into a hash, with the constants of SplitMix64. */
static inline uint64_t sdxi_hash(uint64_t hash, uint64_t value)
{
    hash += (value + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

static inline uint64_t sdxi_page_left(uint64_t addr)
{
    return SDXI_PAGE_SIZE - addr % SDXI_PAGE_SIZE;
}

static inline uint32_t sdxi_fn_pasid(const struct sdxi_fn *fn)
{
    uint64_t ctl0 = fn->regs.ctl0;

    return ctl0 & SDXI_CTL0_FN_PASID_VL ? SDXI_GET(SDXI_CTL0_FN_PASID, ctl0)
                                        : SDXI_NO_PASID;
}

/* Built in place: to copy each would take half of a small descriptor's time. */
#define SDXI_REF(address, space, object)   \
    (&(struct sdxi_ref){.addr = (address), \
                        .pasid = (space),  \
                        .step = (object),  \
                        .buffer = SDXI_NO_BUFFER})

/* A structure that is reached under the function's PASID, or the context's. */
#define SDXI_REF_TABLE(fn, addr, step)    SDXI_REF(addr, sdxi_fn_pasid(fn), step)
#define SDXI_REF_RING(layout, addr, step) SDXI_REF(addr, (layout)->pasid, step)

#define SDXI_REF_SLOT(cxt, index) \
    SDXI_REF_RING(&(cxt)->layout, sdxi_ring_slot(cxt, index), SDXI_ERRV_DSC_GEN)

/* The job is between leaving the ring and its last effect. */
static inline bool sdxi_cxt_running(const struct sdxi_cxt *cxt)
{
    return cxt->phase >= SDXI_PHASE_EXECUTE && cxt->phase <= SDXI_PHASE_NOTIFY;
}

/* Some descriptor has left the ring and is yet to complete. */
static inline bool sdxi_cxt_busy(const struct sdxi_cxt *cxt)
{
    return sdxi_cxt_running(cxt) || cxt->window_len || cxt->channel;
}

/* An earlier descriptor has failed since this one left the ring. */
static inline bool sdxi_job_follows_fault(const struct sdxi_cxt *cxt)
{
    return cxt->error & SDXI_ERRLOG_DIV && cxt->job.index > cxt->error_index;
}

/* In fn->abroad. Two that share a bit only end some turns for each other. */
static inline uint64_t sdxi_member_bit(const struct sdxi_fn *fn)
{
    return SDXI_BIT(fn->config.sfunc % 64);
}

/* It serves the link's peer, whatever becomes of its own function. */
static inline bool sdxi_cxt_is_server(const struct sdxi_cxt *cxt)
{
    return cxt->id > cxt->fn->config.contexts;
}

static inline enum sdxi_status sdxi_cxt_wait(struct sdxi_cxt *cxt,
                                             enum sdxi_wait reason)
{
    cxt->wait = reason;
    return SDXI_WAIT;
}

static inline bool sdxi_not_yet(enum sdxi_status status)
{
    return status == SDXI_AGAIN || status == SDXI_WAIT;
}

static inline uint32_t sdxi_max_cxt(const struct sdxi_fn *fn)
{
    return SDXI_GET(SDXI_CTL2_MAX_CXT, fn->regs.ctl2);
}

/* function.c */
void sdxi_fn_forget(struct sdxi_fn *fn);
void sdxi_fn_request(struct sdxi_fn *fn, enum sdxi_fn_gsr request);
bool sdxi_fn_stopping(const struct sdxi_fn *fn);
void sdxi_fn_settle(struct sdxi_fn *fn);
void sdxi_fn_fail(struct sdxi_fn *fn);
void sdxi_fn_pcie_error(struct sdxi_fn *fn, enum sdxi_pcie_severity severity);
enum sdxi_status sdxi_fn_interrupt(struct sdxi_fn *fn, unsigned int vector);

/* regs.c */
void sdxi_regs_reset(struct sdxi_fn *fn);
bool sdxi_regs_possible(const struct sdxi_config *config,
                        const struct sdxi_regs *regs);

/* sched.c */
void sdxi_sched_reset(struct sdxi_fn *fn);
void sdxi_sched_ready(struct sdxi_cxt *cxt);
void sdxi_sched_wake(struct sdxi_cxt *cxt);
void sdxi_sched_wake_at(struct sdxi_cxt *cxt, uint64_t when);
void sdxi_sched_collect(struct sdxi_fn *fn);
struct sdxi_cxt *sdxi_sched_next(struct sdxi_fn *fn);
void sdxi_sched_ring(struct sdxi_fn *fn, uint32_t id);
void sdxi_sched_drop_doorbells(struct sdxi_fn *fn);
bool sdxi_sched_is_rung(const struct sdxi_cxt *cxt);
bool sdxi_sched_may_be_rung(struct sdxi_cxt *cxt);
void sdxi_queue_join(struct sdxi_queue *queue, struct sdxi_cxt *cxt);
void sdxi_queue_leave(struct sdxi_cxt *cxt);
void sdxi_queue_wake(struct sdxi_queue *queue);

/* group.c */
struct sdxi_fn *sdxi_group_find(const struct sdxi_fn_group *group,
                                uint32_t sfunc);
struct sdxi_fn *sdxi_group_find_vf(const struct sdxi_fn *pf, uint16_t number);
void sdxi_group_probe(struct sdxi_fn *fn);
enum sdxi_status sdxi_group_wait(struct sdxi_cxt *cxt, enum sdxi_wait reason);
void sdxi_group_stir(struct sdxi_fn_group *group);
void sdxi_group_evict(struct sdxi_fn *fn);
bool sdxi_group_evicting(const struct sdxi_fn *fn);
void sdxi_group_end_turn(struct sdxi_fn *fn);

/* context.c */
void sdxi_cxt_reset(struct sdxi_fn *fn, uint32_t id);
void sdxi_cxt_request(struct sdxi_cxt *cxt, unsigned int request);
void sdxi_cxt_give_up(struct sdxi_cxt *cxt);
void sdxi_loss_note(struct sdxi_loss *loss, uint64_t index);
struct sdxi_loss sdxi_cxt_loss(const struct sdxi_cxt *cxt);
enum sdxi_status sdxi_cxt_await_memory(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_cxt_turn(struct sdxi_cxt *cxt);

/* tables.c */
enum sdxi_walk {
    SDXI_WALK_NO_L2,
    SDXI_WALK_NO_L1,
    SDXI_WALK_NO_CTL,
    SDXI_WALK_FOUND,
};
enum sdxi_status sdxi_tables_walk(struct sdxi_cxt *cxt,
                                  struct sdxi_layout *layout,
                                  enum sdxi_walk *reached);

/* keys.c */
enum sdxi_status sdxi_key_buffer(struct sdxi_cxt *cxt, int buffer,
                                 uint64_t addr, struct sdxi_ref *ref);
enum sdxi_status sdxi_key_interrupt(struct sdxi_cxt *cxt);

/* rkeys.c */
enum sdxi_status sdxi_rkey_buffer(struct sdxi_cxt *cxt, uint16_t requester,
                                  struct sdxi_ref *ref);
enum sdxi_status sdxi_rkey_interrupt(struct sdxi_cxt *cxt, uint16_t requester,
                                     struct sdxi_ref *ref);
enum sdxi_status sdxi_porter_turn(struct sdxi_cxt *porter);

/* ring.c */
uint64_t sdxi_ring_slot(const struct sdxi_cxt *cxt, uint64_t index);
enum sdxi_status sdxi_ring_flag(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_ring_signal(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_ring_step(struct sdxi_cxt *cxt);

/* reorder.c */
bool sdxi_reorder_admits(const struct sdxi_cxt *cxt);
void sdxi_reorder_stash(struct sdxi_cxt *cxt);
void sdxi_reorder_pick(struct sdxi_cxt *cxt);

/* inject.c */
void sdxi_inject_release(struct sdxi_fn *fn);
bool sdxi_inject_holds_state(struct sdxi_fn *fn);
bool sdxi_inject_is_fatal(struct sdxi_fn *fn);
enum sdxi_status sdxi_inject_interrupt(struct sdxi_fn *fn, unsigned int vector);
bool sdxi_inject_holds(struct sdxi_cxt *cxt);
void sdxi_inject_judge(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_inject_execute(struct sdxi_cxt *cxt);

/* ops.c, and a file for each group. Each advances cxt->job. */
enum sdxi_status sdxi_op_execute(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_op_dma(struct sdxi_cxt *cxt, enum sdxi_op op);
enum sdxi_status sdxi_op_atomic(struct sdxi_cxt *cxt, enum sdxi_op op);
enum sdxi_status sdxi_op_admin(struct sdxi_cxt *cxt, enum sdxi_op op);

/* atomic.c */
struct sdxi_rmw {
    enum sdxi_op op;
    unsigned int size;
    uint64_t op1, op2;
};
enum sdxi_status sdxi_atomic_apply(struct sdxi_cxt *cxt,
                                   const struct sdxi_ref *ref,
                                   struct sdxi_rmw rmw, uint64_t *old);

/* memory.c. On SDXI_FAILED the fault has been recorded against the context. */
enum sdxi_status sdxi_mem_map(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                              size_t len, uint64_t ahead, bool write,
                              struct sdxi_mapping *mapping);
enum sdxi_status sdxi_mem_map_atomic(struct sdxi_cxt *cxt,
                                     const struct sdxi_ref *ref, size_t len,
                                     struct sdxi_mapping *mapping);
void sdxi_mem_dirty(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                    const struct sdxi_mapping *mapping, size_t offset,
                    size_t len);
enum sdxi_status sdxi_mem_transfer(struct sdxi_cxt *cxt,
                                   const struct sdxi_ref *ref, void *buf,
                                   size_t len, bool write);
enum sdxi_status sdxi_mem_read(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                               void *buf, size_t len);
enum sdxi_status sdxi_mem_write(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref, void *buf,
                                size_t len);
enum sdxi_status sdxi_mem_prepare_store(struct sdxi_cxt *cxt,
                                        const struct sdxi_ref *ref,
                                        unsigned int size);
enum sdxi_status sdxi_mem_store(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref, uint64_t value,
                                unsigned int size);

/* movers.c */
void *sdxi_move_ahead(void *to, const void *from, size_t len);
void *sdxi_stream_move(void *to, const void *from, size_t len);
void *sdxi_stream_set(void *to, int byte, size_t len);

/* error.c */
void sdxi_report(struct sdxi_fn *fn, const char *fmt, ...) SDXI_PRINTF(2);
void sdxi_warn(const struct sdxi_cxt *cxt, bool of_job, const char *fmt, ...)
    SDXI_PRINTF(3);
enum sdxi_status sdxi_fail(struct sdxi_cxt *cxt, enum sdxi_err_step step,
                           enum sdxi_err_sub_step sub_step, int buffer,
                           const char *fmt, ...) SDXI_PRINTF(5);
enum sdxi_status sdxi_error_log(struct sdxi_cxt *cxt);
enum sdxi_status sdxi_error_alert(struct sdxi_fn *fn);

/* Something was read well enough, but breaks a rule. */
#define sdxi_reject(cxt, step, ...) \
    sdxi_fail(cxt, step, SDXI_ERR_SUB_VALIDATION, SDXI_NO_BUFFER, __VA_ARGS__)

/* state.c */
uint64_t sdxi_state_checksum(const uint8_t *data, size_t size);

/* names.c */
const char *sdxi_step_object(enum sdxi_err_step step);
const char *sdxi_ref_name(const struct sdxi_ref *ref);

#endif
