/* SPDX-License-Identifier: MIT */
/*
 * A function: its registers, its state machine, and the turn in progress.
 *
 * All work is done in steps. A step makes its effect and its record of that
 * effect together, or answers "not yet" with neither, so that it can be tried
 * again at any later time. The host may let a register write or a reset in
 * during a step (see engine.h). These change registers and leave a note for
 * sdxi_fn_run(), and never change a context.
 */
#ifndef SDXI_CORE_FUNCTION_H
#define SDXI_CORE_FUNCTION_H

#include "doorbell.h"
#include "regs.h"
#include "task.h"

/* The operation groups have type numbers below this. */
#define SDXI_OP_TYPES 32

/* The rest of the page in which one kind of structure was last found. */
struct sdxi_recent_page {
    uint64_t addr;
    uint32_t pasid;
    bool write;
    struct sdxi_mapping mapping;
};

/* What holds only for the turn in progress. */
struct sdxi_turn {
    int64_t budget; /* what is left of it, in bytes copied or their worth */
    bool cancelled; /* registers or keys may have changed, so it must end */
    bool remote;    /* it has reached another function */
    bool peeking;   /* a hook is reading memory, and a failure is no fault */

    /* These are indexed by the error log's step, which names a structure. */
    unsigned int recent_valid; /* a bit for each mapping that still holds */
    struct sdxi_recent_page recent[SDXI_ERRV_FN_RKEY + 1];
};

/* What the last copies suggest of the next. Only its speed depends on this. */
struct sdxi_move_hints {
    uintptr_t ended_at;    /* where the last one ended */
    uint64_t run;          /* the bytes written end to end, up to there */
    uintptr_t expected_at; /* where the next one should begin */
};

/* Room for the jobs of all contexts. */
struct sdxi_job_pool {
    size_t in_flight;
    struct sdxi_cxt_job *all;
    struct sdxi_cxt_job *free;   /* a list that is never empty */
    struct sdxi_cxt_job *unused; /* from here on, all is still untouched */
};

struct sdxi_fn {
    struct sdxi_config config;
    struct sdxi_host_ops ops;
    void *host;

    struct sdxi_regs regs;
    enum sdxi_fn_gsv state;
    bool needs_pci_reset; /* GSRV_RESET does not end this GSV_ERROR */

    /* Notes from register writes and resets to sdxi_fn_run(). */
    bool must_drop_contexts;
    bool must_stop_contexts;
    bool must_raise_error; /* the interrupt for a function error is due */
    bool raising_error;    /* the host is being asked for that interrupt */

    struct sdxi_cxt *cxts;
    struct sdxi_job_pool jobs;
    uint32_t loaded;        /* the contexts that are not SDXI_PHASE_OFF */
    uint32_t requested;     /* the contexts that have a request to serve */
    uint64_t request_epoch; /* how often requested has come down to 0 */

    /* What the folders above the core have registered. */
    const struct sdxi_op_group *op_groups[SDXI_OP_TYPES];
    uint32_t op_group_gates;        /* MMIO_CAP1.opb_000_cap */
    uint32_t types_asked_for;       /* a bit for each record that DISC wrote */
    const struct sdxi_order *order; /* that of every context but context 0 */
    const struct sdxi_order *admin_order;
    const struct sdxi_peer_ops *peers;
    bool in_fn_group;
    struct sdxi_feature *features;
    uint64_t hooked; /* a bit for each hook that some feature has set */

    struct sdxi_move_hints hints;
    struct sdxi_turn turn;
    struct sdxi_sched sched;
    struct sdxi_doorbells doorbells;
};

/*
 * Allocates a function with room for this many jobs in flight, or returns NULL.
 * Register its operations and features, and then call sdxi_fn_power_on().
 */
struct sdxi_fn *sdxi_fn_alloc(const struct sdxi_config *config,
                              const struct sdxi_host_ops *ops, void *host,
                              size_t jobs);
void sdxi_fn_power_on(struct sdxi_fn *fn);

/* Ends all work without a write to memory. It is not for use within a turn. */
void sdxi_fn_drop_contexts(struct sdxi_fn *fn);

/* Acts on a write to MMIO_CTL0.fn_gsr. */
void sdxi_fn_request(struct sdxi_fn *fn, enum sdxi_fn_gsr request);

/* Goes on from GSV_INIT to GSV_ACTIVE, unless a hook holds the function. */
void sdxi_fn_finish_init(struct sdxi_fn *fn);

/* Enters GSV_ERROR. Work ends where it stands, and nothing more is written. */
void sdxi_fn_fail(struct sdxi_fn *fn);

/* Raises one of the function's vectors. Answers SDXI_DONE or SDXI_AGAIN. */
enum sdxi_status sdxi_fn_interrupt(struct sdxi_fn *fn, unsigned int vector);

static inline bool sdxi_fn_stopping(const struct sdxi_fn *fn)
{
    return fn->state == SDXI_GSV_STOPG_SF || fn->state == SDXI_GSV_STOPG_HD;
}

static inline uint64_t sdxi_fn_now(const struct sdxi_fn *fn)
{
    return fn->ops.now(fn->host);
}

static inline void sdxi_fn_kick(const struct sdxi_fn *fn)
{
    if (fn->ops.kick)
        fn->ops.kick(fn->host);
}

/* The PASID under which the function reaches its tables and its error log. */
static inline uint32_t sdxi_fn_pasid(const struct sdxi_fn *fn)
{
    uint64_t ctl0 = fn->regs.ctl0;

    return ctl0 & SDXI_CTL0_FN_PASID_VL ? SDXI_GET(SDXI_CTL0_FN_PASID, ctl0)
                                        : SDXI_NO_PASID;
}

static inline uint32_t sdxi_fn_max_cxt(const struct sdxi_fn *fn)
{
    return SDXI_GET(SDXI_CTL2_MAX_CXT, fn->regs.ctl2);
}

#endif
