/* SPDX-License-Identifier: MIT */
/* The memory that a host lends to the engine, as a space. */
#include <stdio.h>

#include "error.h"
#include "memory.h"
#include "names.h"

/* After this many lost races for one word, other tasks get a turn. */
#define ATOMIC_ATTEMPTS 64

static enum sdxi_status record_fault(struct sdxi_task *task,
                                     const struct sdxi_ref *ref,
                                     const struct sdxi_access *access)
{
    char space[sizeof(" under PASID 4294967295")] = "";
    char target[sizeof(" in tgt_sfunc 0xffff")] = "";
    /* To the requester, a target that cannot read its RKey refuses. */
    bool refused = ref->step == SDXI_ERRV_FN_RKEY;
    struct sdxi_fault fault = {
        .job = ref->job,
        .step = refused ? SDXI_ERRV_DSC_BUF : ref->step,
        .sub_step = access->untranslatable && !refused
                        ? SDXI_ERR_SUB_TRANSLATION
                        : SDXI_ERR_SUB_ACCESS,
        .buffer = ref->buffer,
    };

    if (ref->pasid != SDXI_NO_PASID)
        snprintf(space, sizeof(space), " under PASID %" PRIu32, ref->pasid);
    if (ref->sfunc)
        snprintf(target, sizeof(target), " in tgt_sfunc 0x%x", ref->sfunc);
    return sdxi_task_fail(task, fault, "cannot %s %s at 0x%" PRIx64 "%s%s: %s",
                          access->write ? "write" : "read", sdxi_ref_name(ref),
                          ref->addr, space, target,
                          access->why ?: "the access failed");
}

/* Deals with any answer of the host but SDXI_DONE. */
static enum sdxi_status handle_refusal(struct sdxi_task *task,
                                       const struct sdxi_ref *ref,
                                       struct sdxi_access *access,
                                       enum sdxi_status status)
{
    if (task->fn->turn.peeking)
        return status;
    if (status == SDXI_WAIT) {
        task->wait = SDXI_WAIT_MEMORY;
        status = task->ops->await_page(task, ref);
        access->untranslatable = true;
        access->why = task->ops->page_timeout_text;
    }
    return status == SDXI_FAILED ? record_fault(task, ref, access) : status;
}

enum sdxi_status sdxi_host_map(struct sdxi_task *task,
                               const struct sdxi_ref *ref,
                               struct sdxi_access *access,
                               struct sdxi_mapping *mapping)
{
    struct sdxi_fn *fn = task->fn, *owner = ref->target ?: fn;
    enum sdxi_status status;

    if (fn->turn.cancelled)
        return SDXI_AGAIN;
    status = owner->ops.map(owner->host, access, mapping);
    if (status)
        fn->turn.recent_valid = 0;

    /* The registers that led to this address may have changed meanwhile. */
    if (fn->turn.cancelled)
        return SDXI_AGAIN;
    return status ? handle_refusal(task, ref, access, status) : SDXI_DONE;
}

enum sdxi_status sdxi_host_transfer(struct sdxi_task *task,
                                    const struct sdxi_ref *ref,
                                    struct sdxi_access *access, void *buf)
{
    struct sdxi_fn *fn = task->fn, *owner = ref->target ?: fn;
    enum sdxi_status status = SDXI_FAILED;

    if (fn->turn.cancelled)
        status = SDXI_AGAIN;
    else if (access->atomic)
        status = owner->ops.modify(owner->host, access, buf);
    else if (owner->ops.transfer)
        status = owner->ops.transfer(owner->host, access, buf);
    fn->turn.recent_valid = 0;
    /* However short, it may have cost the host a trip to another thread. */
    fn->turn.budget -= SDXI_PAGE_SIZE;

    /* What is done must be recorded, unless a reset leaves no record. */
    if ((fn->must_drop_contexts && !task->ops->outlives_reset) ||
        (fn->turn.cancelled && status == SDXI_WAIT))
        return SDXI_AGAIN;
    return status ? handle_refusal(task, ref, access, status) : SDXI_DONE;
}

void sdxi_host_written(struct sdxi_task *task, const struct sdxi_ref *ref,
                       const struct sdxi_mapping *mapping, size_t offset,
                       size_t len)
{
    struct sdxi_fn *owner = ref->target ?: task->fn;

    if (owner->ops.dirty)
        owner->ops.dirty(owner->host, mapping, offset, len);
}

static bool try_modify32(_Atomic uint32_t *word, const struct sdxi_rmw *rmw,
                         uint64_t *old)
{
    uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);

    *old = sdxi_from_le(32, seen);
    return atomic_compare_exchange_weak(word, &seen,
                                        sdxi_to_le(32, rmw->modify(rmw, *old)));
}

static bool try_modify64(_Atomic uint64_t *word, const struct sdxi_rmw *rmw,
                         uint64_t *old)
{
    uint64_t seen = atomic_load_explicit(word, memory_order_relaxed);

    *old = sdxi_from_le(64, seen);
    return atomic_compare_exchange_weak(word, &seen,
                                        sdxi_to_le(64, rmw->modify(rmw, *old)));
}

/* A read-modify-write, in the form that a host can call. */
struct pending_change {
    struct sdxi_change change;
    const struct sdxi_rmw *rmw;
    uint64_t *old;
};

static void apply_change(struct sdxi_change *change, void *bytes)
{
    struct pending_change *pending = (struct pending_change *)change;
    const struct sdxi_rmw *rmw = pending->rmw;
    sdxi_le64 value = 0;

    memcpy(&value, bytes, rmw->size);
    *pending->old = sdxi_from_le(64, value);
    value = sdxi_to_le(64, rmw->modify(rmw, *pending->old));
    memcpy(bytes, &value, rmw->size);
}

static enum sdxi_status modify_without_pointer(struct sdxi_task *task,
                                               const struct sdxi_ref *ref,
                                               struct sdxi_access *access,
                                               const struct sdxi_rmw *rmw,
                                               uint64_t *old)
{
    struct pending_change pending = {{apply_change}, rmw, old};
    uint8_t bytes[sizeof(uint64_t)];
    enum sdxi_status status;

    if ((ref->target ?: task->fn)->ops.modify)
        return ref->space->transfer(task, ref, access, &pending.change);

    status = sdxi_mem_transfer(task, ref, bytes, rmw->size, false);
    if (status)
        return status;
    apply_change(&pending.change, bytes);
    return sdxi_mem_transfer(task, ref, bytes, rmw->size, true);
}

enum sdxi_status sdxi_host_atomic(struct sdxi_task *task,
                                  const struct sdxi_ref *ref,
                                  const struct sdxi_rmw *rmw, uint64_t *old)
{
    struct sdxi_access access =
        sdxi_mem_describe(task, ref, rmw->size, rmw->size, true);
    struct sdxi_mapping mapping;
    enum sdxi_status status;

    access.atomic = true;
    access.completion = ref->step == SDXI_ERRV_DSC_CSB;
    status = ref->space->map(task, ref, &access, &mapping);
    if (status)
        return status;
    if (!mapping.ptr)
        return modify_without_pointer(task, ref, &access, rmw, old);

    SDXI_NOTIFY(task->fn, accessing, ref, &mapping, true);
    for (int i = 0; i < ATOMIC_ATTEMPTS; i++) {
        void *word = mapping.ptr;

        if (rmw->size == 4 ? try_modify32(word, rmw, old)
                           : try_modify64(word, rmw, old)) {
            sdxi_host_written(task, ref, &mapping, 0, rmw->size);
            return SDXI_DONE;
        }
    }
    return SDXI_AGAIN;
}

const struct sdxi_space sdxi_local_space = {
    .map = sdxi_host_map,
    .transfer = sdxi_host_transfer,
    .written = sdxi_host_written,
    .atomic = sdxi_host_atomic,
};
