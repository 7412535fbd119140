/* SPDX-License-Identifier: MIT */
/*
 * The form of the table of operations. The table alone decides which
 * descriptors are valid, and ops/ has its rows.
 */
#ifndef SDXI_CORE_OPERATION_H
#define SDXI_CORE_OPERATION_H

#include "job.h"
#include "memory.h"

/* All that the engine knows about one operation. */
struct sdxi_op_def {
    const char *name; /* as in the standard, such as "COPY" */

    /*
     * Runs the job for as long as the turn's budget lasts. After "not yet" it
     * is called again, perhaps in another process, so it keeps its progress in
     * the job. Before it answers SDXI_FAILED, a fault has been recorded.
     */
    enum sdxi_status (*run)(struct sdxi_cxt_job *job);
    /* Prints each operand after a space. It is NULL if there is none. */
    void (*format)(const struct sdxi_desc *desc, char *buf, size_t size);
    /* An atomic operation's formula, or NULL for any other operation. */
    sdxi_modify *modify;
    /* The gate of a smaller operation group that has it too, or 0. */
    uint32_t other_gate;

    /* How many of addr0 and addr1 are buffers. The last is the destination. */
    unsigned int buffers;
    bool only_reads; /* it has no destination after all */
    bool copies;     /* its destination gets the bytes of its source */
    /* The bits that are not reserved in param, and in bytes 8 to 55. */
    uint32_t defined_param;
    uint64_t defined_words[6];
};

/* An operation group: the operations that share a type. */
struct sdxi_op_group {
    const char *name;       /* as in the standard, such as "AtomicGrp" */
    const char *short_name; /* as in inject rules, or NULL */
    struct sdxi_guid guid;  /* all zeros if discovery does not name it */
    uint32_t gate; /* its bit in the opb_000 fields, if its type is fixed */
    bool admin_only;
    /*
     * The group's jobs count bytes in their offset, and may overlap on a link.
     */
    bool moves_data;

    const struct sdxi_op_def *ops; /* by subtype; a gap has no run() */
    unsigned int count;
};

#define SDXI_OP_TYPE(op)    ((unsigned int)(op) >> 8)
#define SDXI_OP_SUBTYPE(op) ((op)&0xff)

/* Looks in SDXI_OP_TYPES operation groups. Returns NULL if none has it. */
static inline const struct sdxi_op_def *
sdxi_op_find(const struct sdxi_op_group *const *groups, enum sdxi_op op)
{
    unsigned int type = SDXI_OP_TYPE(op), subtype = SDXI_OP_SUBTYPE(op);
    const struct sdxi_op_group *group =
        type < SDXI_OP_TYPES ? groups[type] : NULL;

    if (!group || subtype >= group->count || !group->ops[subtype].run)
        return NULL;
    return &group->ops[subtype];
}

/* The length of each buffer, where all of param is a size field. */
static inline uint64_t sdxi_desc_length(const struct sdxi_desc *desc)
{
    return sdxi_from_le(32, desc->param) + 1ULL;
}

/* Returns the bit that gates a type in the opb_000 fields, or 0. */
static inline uint32_t sdxi_op_gate(const struct sdxi_op_group *group,
                                    unsigned int type)
{
    return type < SDXI_FIRST_DISCOVERED_TYPE ? group->gate : SDXI_BIT(type);
}

/* The job must have an operation. */
static inline const struct sdxi_op_group *
sdxi_job_op_group(const struct sdxi_cxt_job *job)
{
    return sdxi_job_fn(job)->op_groups[sdxi_desc_type(&job->desc)];
}

static inline bool sdxi_job_moves_data(const struct sdxi_cxt_job *job)
{
    return job->op && sdxi_job_op_group(job)->moves_data;
}

enum sdxi_use {
    SDXI_USE_READ,
    SDXI_USE_WRITE,
    SDXI_USE_ATOMIC,
};

/* Memory that an operation touches. One of size 0 is not used. */
struct sdxi_operand {
    const struct sdxi_ref *ref;
    uint64_t size;
    enum sdxi_use use;
};

/* The places of an operation's operands. Its buffers are at 0 and 1. */
enum sdxi_operand_place {
    SDXI_OPERAND_RESULT = 2,
    SDXI_OPERAND_SEED,
    SDXI_OPERANDS,
};

/* Applies the checks that every descriptor must pass, and runs a slice. */
enum sdxi_status sdxi_op_run(struct sdxi_cxt_job *job);

#endif
