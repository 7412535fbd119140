/* SPDX-License-Identifier: MIT */
/* A context, and the requests that start, update and stop it. */
#ifndef SDXI_CORE_CONTEXT_H
#define SDXI_CORE_CONTEXT_H

#include "function.h"
#include "tables.h"

/* Where a context is in its life. The phases come in this order. */
enum sdxi_phase {
    SDXI_PHASE_OFF, /* it is not known to be running, and nothing is cached */
    SDXI_PHASE_RUNNING, /* it takes descriptors, or finishes those it has */
    SDXI_PHASE_HALT,    /* its final state is to be written */
    SDXI_PHASE_LOG,     /* its error is to be logged */
    SDXI_PHASE_ALERT,   /* the error interrupt is to be raised */
};

/* What the admin context or the function has asked of a context. */
enum sdxi_request {
    SDXI_REQ_UPDATE = 1 << 0,
    SDXI_REQ_START = 1 << 1,
    SDXI_REQ_RESTORE = 1 << 2,
    SDXI_REQ_STOP_SW = 1 << 3,
    SDXI_REQ_STOP_FN = 1 << 4,
    SDXI_REQ_HARD = 1 << 5, /* this goes with one of the stops */
};

enum sdxi_stop {
    SDXI_STOP_NONE,
    SDXI_STOP_SOFT,
    SDXI_STOP_HARD,
};

/*
 * A descriptor that did not succeed, while CXT_STS does not say CXTV_ERR_FN.
 * The record outlasts stops and resets, and fails the context if software
 * starts it again behind that descriptor.
 */
struct sdxi_loss {
    bool valid;
    uint64_t index;
    uint64_t sts, read_index; /* these recognise the ring when it is loaded */
};

struct sdxi_cxt {
    struct sdxi_task task;
    uint16_t id;

    enum sdxi_phase phase;
    unsigned int requests; /* a set of enum sdxi_request */
    enum sdxi_stop stop;
    enum sdxi_cxt_state state;      /* as the function last read or wrote it */
    enum sdxi_cxt_state stop_state; /* what the stop will write */
    bool rung;                      /* Write_Index is to be read again */
    bool freshly_rung;              /* a doorbell came since its last turn */
    bool update_deferred;           /* a hook has put its CXT_UPD off */
    uint64_t stop_deadline; /* when the stop ends a wait for bandwidth, or 0 */

    struct sdxi_layout layout;
    uint64_t read_index, write_index;

    /* The jobs in flight, in ring order, and the policy that steps them. */
    struct sdxi_cxt_job *first_job, *last_job;
    unsigned int job_count;
    struct sdxi_cxt_job *current; /* the job that the policy is at, or NULL */
    const struct sdxi_order *order;
    const struct sdxi_order *usual_order; /* unless another is laid over it */
    void *order_data;

    /* The first fault, as the first two words of its log entry, or 0. */
    uint64_t error, error_index;
    struct sdxi_loss loss;
    struct sdxi_counters counters;
};

/* What an operation pays from its turn's budget for each context it visits. */
#define SDXI_VISIT_COST 64

void sdxi_cxt_init(struct sdxi_fn *fn, uint32_t id);

/* Returns the context to its first state, but for the record of its loss. */
void sdxi_cxt_drop(struct sdxi_cxt *cxt);

/* Gives back all that the context has borrowed from other functions. */
void sdxi_cxt_release(struct sdxi_cxt *cxt);

/* Returns the task as a context, or NULL if it is a service. */
struct sdxi_cxt *sdxi_task_as_cxt(struct sdxi_task *task);

/* Posts a set of requests, which the context serves in its own turn. */
void sdxi_cxt_request(struct sdxi_cxt *cxt, unsigned int requests);

/* The policy that the function has chosen, which the context may yet lack. */
const struct sdxi_order *sdxi_cxt_wanted_order(const struct sdxi_cxt *cxt);

/* Whether the context has run or failed since the function last dropped it. */
static inline bool sdxi_cxt_has_history(const struct sdxi_cxt *cxt)
{
    return cxt->layout.ring_entries || cxt->counters.errors;
}

/* Whether the context differs from one that the function has just dropped. */
static inline bool sdxi_cxt_in_use(const struct sdxi_cxt *cxt)
{
    return cxt->phase != SDXI_PHASE_OFF || cxt->requests || cxt->rung ||
           sdxi_cxt_has_history(cxt);
}

#endif
