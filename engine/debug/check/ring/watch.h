/* SPDX-License-Identifier: MIT */
/*
 * What strict mode knows of each ring, and the checks that share it.
 *
 * A descriptor is published when the function first sees it valid, at a
 * doorbell or by reading on in the ring. It is announced once a doorbell has
 * come for it. Software can know that a store has ended once its value shows,
 * and that any other has when it is announced and its end can be seen. The
 * checks ask what software could know, and not what the function happened to
 * have done.
 */
#ifndef SDXI_DEBUG_CHECK_RING_WATCH_H
#define SDXI_DEBUG_CHECK_RING_WATCH_H

#include "../../../core/hooks.h"
#include "../../../core/memory.h"
#include "../../../core/operation.h"
#include "../finding.h"

/* How many running contexts are watched at once. */
#define SDXI_WATCHED_RINGS  256
/* How far past Read_Index a doorbell looks. */
#define SDXI_WATCHED_AHEAD  1024
/* How many descriptors before it each one is compared with. */
#define SDXI_WATCHED_BEHIND 128
#define SDXI_RECORDS        (SDXI_WATCHED_AHEAD + 2 * SDXI_WATCHED_BEHIND)

/* The part that a descriptor can play in a mistake of order. */
enum sdxi_role {
    SDXI_ROLE_OTHER,
    SDXI_ROLE_COPY,  /* its data does not show when it has ended */
    SDXI_ROLE_STORE, /* software can poll for what it writes */
    SDXI_ROLE_FLAG,  /* a store of one word at most */
    SDXI_ROLE_INTERRUPT,
};

/* Bytes that a descriptor touches. Their size is 0 until it runs. */
struct sdxi_extent {
    uint64_t space, addr, size;
    enum sdxi_use use;
};

/* A published descriptor. */
struct sdxi_record {
    const struct sdxi_op_def *op; /* or NULL */
    uint32_t opcode, digest;
    enum sdxi_role role;
    bool ended; /* software may be able to see its end */

    /* These are those of the doorbell that announced it. */
    uint64_t site, rung_at;

    /* All before floor had ended, or are fenced off, when it was published. */
    uint64_t floor;
    /* Those from here on were published when its end could be known. */
    uint64_t known_from;
    uint64_t conflict; /* an earlier one that it races with, or SDXI_NO_INDEX */
    struct sdxi_extent extents[SDXI_OPERANDS];

    bool has_block;
    bool signalling;   /* the function has begun to update the block */
    bool signal_known; /* the block was its alone, and held this signal */
    bool had_error_flag, block_reported;
    uint64_t block, signal;
};

/* A write to a doorbell. */
struct sdxi_rung {
    uint64_t value, site, at;
};

/* What the doorbells of a context have shown since it was started. */
struct sdxi_doorbell_history {
    bool any;     /* a doorbell has come */
    bool unclear; /* the last one could not be judged */
    /* Write_Index and the end of the published, as the last one found them. */
    uint64_t write_index, published;
    /* The digest of the slot at that Write_Index, or 0 if it was not valid. */
    uint32_t next_digest;
    bool next_known;
    bool read_index_reported;

    uint64_t highest;     /* the highest value */
    unsigned int stalled; /* how many since then found new work */
    uint64_t owed;        /* how many may yet come for the published */
    uint64_t early;       /* a slot that was rung for too soon, or none */
    bool queued_at_start; /* a start with dv = 0 found work */
    uint64_t unrung;      /* a descriptor that a stop found unrung, or none */
};

enum sdxi_watch_phase {
    SDXI_WATCH_OFF,
    SDXI_WATCH_RUNG,   /* it runs by its CXT_STS, but is yet to be loaded */
    SDXI_WATCH_LOADED, /* the function is yet to look at the ring */
    SDXI_WATCH_ON,
};

struct sdxi_ring_watch {
    struct sdxi_cxt *cxt;
    struct sdxi_record *records; /* by index, modulo SDXI_RECORDS */
    struct sdxi_rung last;

    enum sdxi_watch_phase phase;
    struct sdxi_layout layout;
    bool started_unrung; /* a start with dv = 0 has loaded the context */
    uint64_t start_site;

    /* The watch began at first. Each of the others is the end of a range. */
    uint64_t first, published, announced, executing;
    uint64_t rung;        /* a doorbell has come for all below this */
    uint64_t floor;       /* that of the next descriptor to be published */
    uint64_t unsignalled; /* no block is pending below this */

    unsigned int delays;
    uint64_t delay_until;
    struct sdxi_doorbell_history doorbells;
};

static inline struct sdxi_fn *sdxi_watch_fn(const struct sdxi_ring_watch *watch)
{
    return watch->cxt->task.fn;
}

static inline uint64_t sdxi_oldest_record(const struct sdxi_ring_watch *watch)
{
    return watch->published -
           sdxi_min(watch->published - watch->first, SDXI_RECORDS);
}

/* The index must be from sdxi_oldest_record() up to the published. */
static inline struct sdxi_record *
sdxi_record_at(const struct sdxi_ring_watch *watch, uint64_t index)
{
    return &watch->records[index % SDXI_RECORDS];
}

/* The first descriptor, from index from on, that another is compared with. */
static inline uint64_t sdxi_look_back(const struct sdxi_ring_watch *watch,
                                      uint64_t index, uint64_t from)
{
    return sdxi_max(sdxi_max(from, sdxi_oldest_record(watch)),
                    index - sdxi_min(index, SDXI_WATCHED_BEHIND));
}

static inline bool sdxi_desc_is_valid(const struct sdxi_desc *desc)
{
    return sdxi_from_le(32, desc->opcode) & SDXI_DSC_VL;
}

/* records.c: the descriptors that software has published. */

/* Forgets the past, and watches the ring from this index on. */
void sdxi_watch_from(struct sdxi_ring_watch *watch, uint64_t index);
uint64_t sdxi_watch_read_index(const struct sdxi_ring_watch *watch);

/* These read the context's memory, and give up if that is not possible. */
bool sdxi_peek_word(struct sdxi_ring_watch *watch, uint64_t addr,
                    enum sdxi_err_step step, uint64_t *value);
bool sdxi_peek_slot(struct sdxi_ring_watch *watch, uint64_t index,
                    struct sdxi_desc *desc);

/* A digest covers all of a descriptor but its valid bit, and is never 0. */
uint32_t sdxi_digest(const struct sdxi_desc *desc);

/* Returns NULL unless the descriptor is published and still remembered. */
struct sdxi_record *sdxi_record_find(const struct sdxi_ring_watch *watch,
                                     uint64_t index);
const char *sdxi_record_name(const struct sdxi_record *record);

void sdxi_publish(struct sdxi_ring_watch *watch, const struct sdxi_desc *desc);
/* Publishes the slots below end. Returns true if one that is not valid stops
 * it. */
bool sdxi_publish_ring(struct sdxi_ring_watch *watch, uint64_t end);
/* Announces, and checks, what has been published and rung. */
void sdxi_announce(struct sdxi_ring_watch *watch);

struct sdxi_subject sdxi_about_record(const struct sdxi_ring_watch *watch,
                                      uint64_t index);
#define sdxi_record_finding(watch, index, check, ...)                          \
    sdxi_finding(sdxi_watch_fn(watch), check, sdxi_about_record(watch, index), \
                 __VA_ARGS__)

/* doorbells.c: the doorbell and the two indexes. */

/* Judges the last doorbell, while its writer waits. */
void sdxi_check_doorbell(struct sdxi_ring_watch *watch);
/* Gives a doorbell that cannot be judged the benefit of the doubt. */
void sdxi_presume_rung(struct sdxi_ring_watch *watch);
/* Notes what is in the ring before any doorbell, or after a missed one. */
void sdxi_watch_queued(struct sdxi_ring_watch *watch);
void sdxi_check_rung_at_stop(struct sdxi_ring_watch *watch);
void sdxi_check_rung_at_release(struct sdxi_ring_watch *watch);

/* slots.c: slots that change while they are the function's. */

void sdxi_check_slot_read(struct sdxi_ring_watch *watch,
                          struct sdxi_cxt_job *job);
void sdxi_check_slot_at_advance(struct sdxi_ring_watch *watch,
                                struct sdxi_cxt_job *job);

/* order.c: fences. */

/* Fills in the role and the floor of the descriptor that is being published. */
void sdxi_order_publish(struct sdxi_ring_watch *watch,
                        const struct sdxi_desc *desc);
/* These note that a descriptor is announced, and that its end can be seen. */
void sdxi_order_update(struct sdxi_ring_watch *watch, uint64_t index);
void sdxi_order_end(struct sdxi_ring_watch *watch, uint64_t index);
void sdxi_check_order(struct sdxi_ring_watch *watch, uint64_t index);
void sdxi_check_flag(struct sdxi_ring_watch *watch, uint64_t index);
void sdxi_check_extents(struct sdxi_ring_watch *watch, struct sdxi_cxt_job *job,
                        const struct sdxi_operand *operands);
/* Whether only its signal will tell software that this copy has ended. */
bool sdxi_is_polled_copy(const struct sdxi_ring_watch *watch, uint64_t index);

/* blocks.c: completion blocks. */

void sdxi_check_block(struct sdxi_ring_watch *watch, uint64_t index);
void sdxi_check_signal(struct sdxi_ring_watch *watch, uint64_t index,
                       uint64_t old);

#endif
