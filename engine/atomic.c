/* SPDX-License-Identifier: MIT */
/* AtomicGrp, and the read-modify-write that completions use too. */
#include "link.h"
#include "strict.h"

/* Lost races after which other contexts get a turn. */
#define ATTEMPTS 64

/* The new value for m. All three are within the operand size. */
static uint64_t compute(const struct sdxi_rmw *rmw, uint64_t m)
{
    /* With the sign bit flipped, unsigned order is signed order. */
    uint64_t sign = SDXI_BIT(rmw->size * 8 - 1);
    uint64_t op1 = rmw->op1;

    switch (rmw->op) {
    case SDXI_OP_UADD:
        return m + op1;
    case SDXI_OP_USUB:
        return m - op1;
    case SDXI_OP_AND:
        return m & op1;
    case SDXI_OP_OR:
        return m | op1;
    case SDXI_OP_XOR:
        return m ^ op1;
    case SDXI_OP_SMIN:
        return (m ^ sign) < (op1 ^ sign) ? m : op1;
    case SDXI_OP_SMAX:
        return (m ^ sign) > (op1 ^ sign) ? m : op1;
    case SDXI_OP_UMIN:
        return m < op1 ? m : op1;
    case SDXI_OP_UMAX:
        return m > op1 ? m : op1;
    case SDXI_OP_UCLAMPI:
        return m >= op1 ? 0 : m + 1;
    case SDXI_OP_UCLAMPD:
        return m == 0 || m > op1 ? op1 : m - 1;
    case SDXI_OP_CMPSWAP:
        return m == op1 ? rmw->op2 : m;
    default: /* SDXI_OP_SWAP */
        return op1;
    }
}

static bool try_apply32(_Atomic uint32_t *target, const struct sdxi_rmw *rmw,
                        uint64_t *old)
{
    uint32_t seen = atomic_load_explicit(target, memory_order_relaxed);

    *old = sdxi_from_le(32, seen);
    return atomic_compare_exchange_weak(target, &seen,
                                        sdxi_to_le(32, compute(rmw, *old)));
}

static bool try_apply64(_Atomic uint64_t *target, const struct sdxi_rmw *rmw,
                        uint64_t *old)
{
    uint64_t seen = atomic_load_explicit(target, memory_order_relaxed);

    *old = sdxi_from_le(64, seen);
    return atomic_compare_exchange_weak(target, &seen,
                                        sdxi_to_le(64, compute(rmw, *old)));
}

/* Memory without a pointer offers no atomicity: a read, then a write. */
static enum sdxi_status apply_unmapped(struct sdxi_cxt *cxt,
                                       const struct sdxi_ref *ref,
                                       const struct sdxi_rmw *rmw,
                                       uint64_t *old)
{
    sdxi_le64 value = 0;
    enum sdxi_status status =
        sdxi_mem_transfer(cxt, ref, &value, rmw->size, false);

    if (status)
        return status;
    *old = sdxi_from_le(64, value);
    value = sdxi_to_le(64, compute(rmw, *old));
    return sdxi_mem_transfer(cxt, ref, &value, rmw->size, true);
}

/* A full barrier: all that the function wrote before is visible first. */
enum sdxi_status sdxi_atomic_apply(struct sdxi_cxt *cxt,
                                   const struct sdxi_ref *ref,
                                   struct sdxi_rmw rmw, uint64_t *old)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = sdxi_mem_map_atomic(cxt, ref, rmw.size, &mapping);

    if (status)
        return status;
    if (!mapping.ptr)
        return apply_unmapped(cxt, ref, &rmw, old);

    for (int i = 0; i < ATTEMPTS; i++) {
        void *target = mapping.ptr;

        if (rmw.size == 4 ? try_apply32(target, &rmw, old)
                          : try_apply64(target, &rmw, old)) {
            sdxi_mem_dirty(cxt, ref, &mapping, 0, rmw.size);
            return SDXI_DONE;
        }
    }
    return SDXI_AGAIN;
}

static enum sdxi_status check_aligned(struct sdxi_cxt *cxt, const char *field,
                                      uint64_t addr, unsigned int size)
{
    if (addr % size == 0)
        return SDXI_DONE;
    return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                       "%s is 0x%" PRIx64
                       ": it must be aligned to the operand's %u bytes",
                       field, addr, size);
}

static enum sdxi_status apply(struct sdxi_cxt *cxt, enum sdxi_op op,
                              unsigned int size, const struct sdxi_ref *ret)
{
    struct sdxi_job *job = &cxt->job;
    uint64_t mask = SDXI_BITS(size * 8 - 1, 0);
    struct sdxi_rmw rmw = {op, size, sdxi_from_le(64, job->desc.op1) & mask,
                           sdxi_from_le(64, job->desc.op2) & mask};
    struct sdxi_ref ref;
    enum sdxi_status status =
        sdxi_key_buffer(cxt, 0, sdxi_from_le(64, job->desc.addr0), &ref);

    if (!status)
        status = sdxi_ref_is_far(&ref)
                     ? sdxi_link_atomic(cxt, &ref, rmw, &job->old)
                     : sdxi_atomic_apply(cxt, &ref, rmw, &job->old);
    if (status)
        return status;

    job->applied = true;
    if (cxt->fn->strict) {
        sdxi_strict_buffer(cxt, &ref, size);
        if (ret->addr) {
            sdxi_strict_buffer(cxt, ret, size);
            sdxi_strict_overlap(cxt, &ref, size, ret, size);
        }
    }
    return SDXI_DONE;
}

enum sdxi_status sdxi_op_atomic(struct sdxi_cxt *cxt, enum sdxi_op op)
{
    struct sdxi_job *job = &cxt->job;
    unsigned int osz =
        SDXI_GET(SDXI_ATOMIC_OSZ, sdxi_from_le(32, job->desc.param));
    unsigned int size = 4U << osz;
    uint64_t ptr = sdxi_from_le(64, job->desc.ret_data_ptr);
    const struct sdxi_ref *ret = SDXI_REF_RING(
        &cxt->layout, ptr & SDXI_ATOMIC_NR ? 0 : ptr & SDXI_ATOMIC_RET_PTR,
        SDXI_ERRV_ATOMIC);
    enum sdxi_status status;

    if (osz > 1)
        return sdxi_reject(cxt, SDXI_ERRV_DSC_GEN,
                           "osz is %u: it must be 0 (4 bytes) or 1 (8 bytes)",
                           osz);

    status =
        check_aligned(cxt, "addr0", sdxi_from_le(64, job->desc.addr0), size);
    if (!status)
        status = check_aligned(cxt, "ret_data_ptr", ret->addr, size);
    /* Until it is applied, a stop can still put it back into the ring. */
    if (!status && !job->applied && ret->addr && !cxt->channel)
        status = sdxi_mem_prepare_store(cxt, ret, size);
    if (!status && !job->applied)
        status = apply(cxt, op, size, ret);
    if (status || !ret->addr)
        return status;
    return sdxi_mem_store(cxt, ret, job->old, size);
}
