/* SPDX-License-Identifier: MIT */
/*
 * A job is a descriptor that has left its ring and is yet to complete. Each
 * context has one list of its jobs. One stepper takes a job through its stages,
 * and the context's order, a policy, chooses which job is stepped next.
 */
#ifndef SDXI_CORE_JOB_H
#define SDXI_CORE_JOB_H

#include "context.h"

/* What a step costs of the turn's budget. It bounds a turn of small jobs. */
#define SDXI_STEP_COST 128

/* The stages of a job. Unless its order says otherwise, they run as listed. */
enum sdxi_stage {
    SDXI_STAGE_EXECUTE = 1 << 0, /* run the operation */
    SDXI_STAGE_ADVANCE = 1 << 1, /* write Read_Index */
    SDXI_STAGE_CONFIRM = 1 << 2, /* learn whether posted accesses succeeded */
    SDXI_STAGE_FLAG = 1 << 3,    /* set er in the completion block */
    SDXI_STAGE_SIGNAL = 1 << 4,  /* decrement the completion signal */
    SDXI_STAGE_NOTIFY = 1 << 5,  /* raise the job's vector */
};

struct sdxi_cxt_job {
    struct sdxi_desc desc;
    struct sdxi_cxt *cxt;
    const struct sdxi_op_def *op; /* NULL if the descriptor names none */
    struct sdxi_cxt_job *prev, *next;
    uint64_t index;
    unsigned int todo; /* the stages that remain */
    uint16_t vector;

    /* The operation keeps its progress in these, which are saved and loaded. */
    bool applied;    /* the part that must not be repeated is done */
    uint64_t offset; /* the bytes moved, or the contexts visited */
    uint64_t result; /* a value that one slice keeps for a later one */
    uint32_t parts;  /* the blocks or pieces that are wholly done */

    uint64_t not_before; /* a hook delays it until this time */
    uint64_t ticket;     /* for the order that confirms it */
    bool failed;         /* it failed or was abandoned, and completes with er */
    bool withdrawn;      /* a soft stop is putting it back into the ring */
    bool marked_to_fail; /* a hook will fail it in place of its operation */
    bool buffers_shown;  /* the hooks have seen its buffers */
    bool awaits_channel; /* it has found every channel of the link in use */
    bool has_staged;     /* its operation has read ahead into a scratch area */
    bool stores_zero;    /* a hook has chosen the other simple completion */
};

/* A policy for the order in which a context's jobs run. */
struct sdxi_order {
    /* Makes one step, by sdxi_ring_take() or by stepping a job. */
    enum sdxi_status (*step)(struct sdxi_cxt *cxt);

    /* The rest may be NULL. */

    /* Answers SDXI_DONE if a descriptor may start beside the jobs in flight. */
    enum sdxi_status (*admit)(struct sdxi_cxt_job *job);
    /* Runs SDXI_STAGE_CONFIRM, which only the order itself gives to a job. */
    enum sdxi_status (*confirm)(struct sdxi_cxt_job *job);
    /* The context has ended its turn to wait for a page. */
    void (*waits_for_page)(struct sdxi_cxt *cxt);
    /* Gives back what the order holds, and restores the usual order. */
    void (*release)(struct sdxi_cxt *cxt);
};

/* One job at a time, which satisfies every flag that a descriptor can have. */
extern const struct sdxi_order sdxi_in_order;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_JOB(job, cxt) \
    for (struct sdxi_cxt_job *job = (cxt)->first_job; job; job = job->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Allocates room for this many jobs. Returns false if memory runs out. */
bool sdxi_job_pool_init(struct sdxi_fn *fn, size_t count);

/* Returns a cleared job. The next call returns the same, unless it is added. */
static inline struct sdxi_cxt_job *sdxi_job_prepare(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *job = cxt->task.fn->jobs.free, *next = job->next;

    *job = (struct sdxi_cxt_job){.cxt = cxt, .next = next};
    return job;
}

/* Adds the job that was prepared last to the end of its context's list. */
void sdxi_job_add(struct sdxi_cxt_job *job);
void sdxi_job_remove(struct sdxi_cxt_job *job);

/* Removes a job that has no stage left, and tells the host of its end. */
void sdxi_job_finish(struct sdxi_cxt_job *job);

/* Skips the job's operation and its interrupt, and has it complete with er. */
void sdxi_job_mark_failed(struct sdxi_cxt_job *job);

/*
 * The stepper: runs one of the job's remaining stages. After the last stage the
 * job is gone, so a caller may use it further only after "not yet".
 */
enum sdxi_status sdxi_job_step(struct sdxi_cxt_job *job, enum sdxi_stage stage);

static inline enum sdxi_stage
sdxi_job_next_stage(const struct sdxi_cxt_job *job)
{
    return job->todo & -job->todo;
}

static inline enum sdxi_status sdxi_job_continue(struct sdxi_cxt_job *job)
{
    return sdxi_job_step(job, sdxi_job_next_stage(job));
}

/* Has the vector raised once the job has completed. */
static inline void sdxi_job_set_vector(struct sdxi_cxt_job *job,
                                       uint16_t vector)
{
    job->vector = vector;
    job->todo |= SDXI_STAGE_NOTIFY;
}

/*
 * Adds bytes to the job's offset, and pays this much of the turn's budget for
 * each. A stop that waits for the job begins its time-out again.
 */
static inline void sdxi_job_add_progress(struct sdxi_cxt_job *job, size_t bytes,
                                         int cost)
{
    struct sdxi_cxt *cxt = job->cxt;

    cxt->task.fn->turn.budget -= (int64_t)bytes * cost;
    job->offset += bytes;
    cxt->counters.bytes += bytes;
    cxt->task.give_up_at = 0;
}

static inline struct sdxi_fn *sdxi_job_fn(const struct sdxi_cxt_job *job)
{
    return job->cxt->task.fn;
}

/* Whether the descriptor has any of these flags, such as SDXI_DSC_FE. */
static inline bool sdxi_job_has_flag(const struct sdxi_cxt_job *job,
                                     uint32_t flags)
{
    return sdxi_from_le(32, job->desc.opcode) & flags;
}

static inline bool sdxi_job_has_block(const struct sdxi_cxt_job *job)
{
    return !(sdxi_from_le(64, job->desc.csb_ptr) & SDXI_DSC_NP);
}

/*
 * Whether an earlier descriptor has failed since this one left the ring. The
 * error names only the first to fail, and the loss has the lowest index.
 */
static inline bool sdxi_job_follows_fault(const struct sdxi_cxt_job *job)
{
    const struct sdxi_cxt *cxt = job->cxt;

    return (cxt->error & SDXI_ERRLOG_DIV && job->index > cxt->error_index) ||
           (cxt->loss.valid && job->index > cxt->loss.index);
}

#endif
