/* SPDX-License-Identifier: MIT */
/*
 * Access to memory, wherever it is. A ref names a place and the space that it
 * is in: the function's own, another function's, or one beyond a link.
 *
 * With SDXI_FAILED, each call here has recorded the fault against the task.
 */
#ifndef SDXI_CORE_MEMORY_H
#define SDXI_CORE_MEMORY_H

#include "hooks.h"

/* These stand in place of a buffer's number, for memory that has no AKey. */
#define SDXI_NO_BUFFER     (-1)
#define SDXI_RESULT_BUFFER (-2)
#define SDXI_SEED_BUFFER   (-3)

/* How many times dearer a byte is when it has to go through transfer(). */
#define SDXI_TRANSFER_COST 16

/* A place in memory, and how to log a failure to reach it. */
struct sdxi_ref {
    const struct sdxi_space *space;
    struct sdxi_cxt_job *job; /* the job that the access is for, or NULL */
    uint64_t addr;
    uint32_t pasid;
    enum sdxi_err_step step; /* the kind of object that is there */
    int8_t buffer;           /* 0 for addr0, 1 for addr1, or negative */

    /* The rest are for a place that a key leads to. */
    uint16_t key_flags;     /* those of the last key on the way */
    uint16_t sfunc, rkey;   /* with an sfunc of 0, the place is local */
    struct sdxi_fn *target; /* the function of that sfunc, if it is here */
};

/* A read-modify-write of 4 or 8 bytes. The operands are within that size. */
struct sdxi_rmw;
typedef uint64_t sdxi_modify(const struct sdxi_rmw *rmw, uint64_t old);
struct sdxi_rmw {
    sdxi_modify *modify; /* returns the new value */
    unsigned int size;
    uint64_t op1, op2;
};

static inline struct sdxi_rmw
sdxi_rmw_of(sdxi_modify *modify, unsigned int size, uint64_t op1, uint64_t op2)
{
    uint64_t mask = SDXI_BITS(size * 8 - 1, 0);

    return (struct sdxi_rmw){modify, size, op1 & mask, op2 & mask};
}

/* How to reach one kind of memory. The first three follow the host's calls. */
struct sdxi_space {
    enum sdxi_status (*map)(struct sdxi_task *task, const struct sdxi_ref *ref,
                            struct sdxi_access *access,
                            struct sdxi_mapping *mapping);
    /*
     * This is NULL if every mapping has a pointer. For an atomic access, buf is
     * a struct sdxi_change.
     */
    enum sdxi_status (*transfer)(struct sdxi_task *task,
                                 const struct sdxi_ref *ref,
                                 struct sdxi_access *access, void *buf);
    void (*written)(struct sdxi_task *task, const struct sdxi_ref *ref,
                    const struct sdxi_mapping *mapping, size_t offset,
                    size_t len);
    /* All that the function wrote before becomes visible first. */
    enum sdxi_status (*atomic)(struct sdxi_task *task,
                               const struct sdxi_ref *ref,
                               const struct sdxi_rmw *rmw, uint64_t *old);
    /* Has the target raise the RKey's vector. The local space has no RKey. */
    enum sdxi_status (*interrupt)(struct sdxi_task *task,
                                  const struct sdxi_ref *ref);
    /* A mapping is only a staging buffer, which written() sends and ends. */
    bool staged;
};

extern const struct sdxi_space sdxi_local_space;

/*
 * A ref to one of the function's own structures. It is built in place, since to
 * copy each one would take half of a small descriptor's time.
 */
#define SDXI_REF(for_job, address, address_space, object) \
    (&(struct sdxi_ref){.space = &sdxi_local_space,       \
                        .job = (for_job),                 \
                        .addr = (address),                \
                        .pasid = (address_space),         \
                        .step = (object),                 \
                        .buffer = SDXI_NO_BUFFER})

static inline struct sdxi_access sdxi_mem_describe(const struct sdxi_task *task,
                                                   const struct sdxi_ref *ref,
                                                   size_t len, uint64_t ahead,
                                                   bool write)
{
    return (struct sdxi_access){
        .addr = ref->addr,
        .len = len,
        .ahead = ahead,
        .pasid = ref->pasid,
        .task = task->id,
        .origin = task->fn->host,
        .write = write,
        .peek = task->fn->turn.peeking,
    };
}

/* Works as sdxi_mem_map(), for bytes that may not all be accessed. */
static inline enum sdxi_status
sdxi_mem_look_up(struct sdxi_task *task, const struct sdxi_ref *ref, size_t len,
                 uint64_t ahead, bool write, struct sdxi_mapping *mapping)
{
    struct sdxi_access access = sdxi_mem_describe(task, ref, len, ahead, write);

    return ref->space->map(task, ref, &access, mapping);
}

/* Maps up to len bytes, of a buffer that has ahead bytes from the ref on. */
static inline enum sdxi_status
sdxi_mem_map(struct sdxi_task *task, const struct sdxi_ref *ref, size_t len,
             uint64_t ahead, bool write, struct sdxi_mapping *mapping)
{
    enum sdxi_status status =
        sdxi_mem_look_up(task, ref, len, ahead, write, mapping);

    if (!status)
        SDXI_NOTIFY(task->fn, accessing, ref, mapping, write);
    return status;
}

/* Must follow each write through a mapping's pointer. */
static inline void sdxi_mem_written(struct sdxi_task *task,
                                    const struct sdxi_ref *ref,
                                    const struct sdxi_mapping *mapping,
                                    size_t offset, size_t len)
{
    ref->space->written(task, ref, mapping, offset, len);
}

/* Reads or writes bytes within one page, where a mapping had no pointer. */
enum sdxi_status sdxi_mem_transfer(struct sdxi_task *task,
                                   const struct sdxi_ref *ref, void *buf,
                                   size_t len, bool write);

/*
 * Reads a structure, which is aligned to its size, by whole words and in order.
 * So no index is torn, and a valid bit, which is always in the first word, is
 * read before the fields that it vouches for.
 */
enum sdxi_status sdxi_mem_read(struct sdxi_task *task,
                               const struct sdxi_ref *ref, void *buf,
                               size_t len);

/*
 * Reads a structure as sdxi_mem_read() does, but with no effect: no fault, and
 * no page request. Returns false if the memory is not to be had at once.
 */
bool sdxi_mem_peek(struct sdxi_task *task, const struct sdxi_ref *ref,
                   void *buf, size_t len);

/* Maps what a peek would read. Where that would fail, there is no pointer. */
struct sdxi_mapping sdxi_mem_locate(struct sdxi_task *task,
                                    const struct sdxi_ref *ref, size_t len);

/* Writes bytes within one page. */
enum sdxi_status sdxi_mem_write(struct sdxi_task *task,
                                const struct sdxi_ref *ref, void *buf,
                                size_t len);

/* Stores 1, 4 or 8 bytes at once, after all that was read or written before. */
enum sdxi_status sdxi_mem_store(struct sdxi_task *task,
                                const struct sdxi_ref *ref, uint64_t value,
                                unsigned int size);

/* Waits for the page of a store that is to follow. */
enum sdxi_status sdxi_mem_prepare_store(struct sdxi_task *task,
                                        const struct sdxi_ref *ref,
                                        unsigned int size);

/*
 * The calls of a space that a host in this process provides: the host of the
 * ref's target if it has one, and otherwise the task's own.
 */
enum sdxi_status sdxi_host_map(struct sdxi_task *task,
                               const struct sdxi_ref *ref,
                               struct sdxi_access *access,
                               struct sdxi_mapping *mapping);
enum sdxi_status sdxi_host_transfer(struct sdxi_task *task,
                                    const struct sdxi_ref *ref,
                                    struct sdxi_access *access, void *buf);
void sdxi_host_written(struct sdxi_task *task, const struct sdxi_ref *ref,
                       const struct sdxi_mapping *mapping, size_t offset,
                       size_t len);
enum sdxi_status sdxi_host_atomic(struct sdxi_task *task,
                                  const struct sdxi_ref *ref,
                                  const struct sdxi_rmw *rmw, uint64_t *old);

#endif
