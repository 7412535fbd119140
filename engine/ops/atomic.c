/* SPDX-License-Identifier: MIT */
/* AtomicGrp. In each formula, m is the old value of the operand. */
#include <stdio.h>

#include "table.h"

static uint64_t op_swap(const struct sdxi_rmw *rmw, uint64_t m)
{
    return rmw->op1;
}

static uint64_t op_uadd(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m + rmw->op1;
}

static uint64_t op_usub(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m - rmw->op1;
}

static uint64_t op_and(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m & rmw->op1;
}

static uint64_t op_or(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m | rmw->op1;
}

static uint64_t op_xor(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m ^ rmw->op1;
}

/* With the sign bit flipped, unsigned order is signed order. */
static bool is_signed_below_op1(const struct sdxi_rmw *rmw, uint64_t m)
{
    uint64_t sign = SDXI_BIT(rmw->size * 8 - 1);

    return (m ^ sign) < (rmw->op1 ^ sign);
}

static uint64_t op_smin(const struct sdxi_rmw *rmw, uint64_t m)
{
    return is_signed_below_op1(rmw, m) ? m : rmw->op1;
}

static uint64_t op_smax(const struct sdxi_rmw *rmw, uint64_t m)
{
    return is_signed_below_op1(rmw, m) ? rmw->op1 : m;
}

static uint64_t op_umin(const struct sdxi_rmw *rmw, uint64_t m)
{
    return sdxi_min(m, rmw->op1);
}

static uint64_t op_umax(const struct sdxi_rmw *rmw, uint64_t m)
{
    return sdxi_max(m, rmw->op1);
}

static uint64_t op_uclampi(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m >= rmw->op1 ? 0 : m + 1;
}

static uint64_t op_uclampd(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m == 0 || m > rmw->op1 ? rmw->op1 : m - 1;
}

static uint64_t op_cmpswap(const struct sdxi_rmw *rmw, uint64_t m)
{
    return m == rmw->op1 ? rmw->op2 : m;
}

static unsigned int osz_of(const struct sdxi_desc *desc)
{
    return SDXI_GET(SDXI_ATOMIC_OSZ, sdxi_from_le(32, desc->param));
}

static enum sdxi_status check_aligned(struct sdxi_cxt_job *job,
                                      const char *field, uint64_t addr,
                                      unsigned int size)
{
    if (addr % size == 0)
        return SDXI_DONE;
    return sdxi_job_reject(job,
                           "%s is 0x%" PRIx64
                           ": it must be aligned to the operand's %u bytes",
                           field, addr, size);
}

/* Changes the operand, and keeps its old value. The ret may be NULL. */
static enum sdxi_status apply(struct sdxi_cxt_job *job, unsigned int size,
                              const struct sdxi_ref *ret)
{
    struct sdxi_task *task = &job->cxt->task;
    struct sdxi_rmw rmw =
        sdxi_rmw_of(job->op->modify, size, sdxi_from_le(64, job->desc.op1),
                    sdxi_from_le(64, job->desc.op2));
    struct sdxi_ref ref;
    /*
     * The result's page comes first, while a stop can still withdraw the job.
     */
    enum sdxi_status status =
        ret ? sdxi_mem_prepare_store(task, ret, size) : SDXI_DONE;

    if (!status)
        status =
            sdxi_akey_resolve(job, 0, sdxi_from_le(64, job->desc.addr0), &ref);
    if (!status)
        status = ref.space->atomic(task, &ref, &rmw, &job->result);
    if (status)
        return status;
    job->applied = true;
    SDXI_SHOW_OPERANDS(
        job, {&ref, size, SDXI_USE_ATOMIC},
        [SDXI_OPERAND_RESULT] = {ret, ret ? size : 0, SDXI_USE_WRITE});
    return SDXI_DONE;
}

static enum sdxi_status run_atomic(struct sdxi_cxt_job *job)
{
    unsigned int osz = osz_of(&job->desc), size = 4U << osz;
    uint64_t ptr = sdxi_from_le(64, job->desc.ret_data_ptr);
    const struct sdxi_ref *ret =
        SDXI_REF(job, ptr & SDXI_ATOMIC_NR ? 0 : ptr & SDXI_ATOMIC_RET_PTR,
                 job->cxt->layout.pasid, SDXI_ERRV_ATOMIC);
    enum sdxi_status status;

    if (osz > 1)
        return sdxi_job_reject(
            job, "osz is %u: it must be 0 (4 bytes) or 1 (8 bytes)", osz);

    status =
        check_aligned(job, "addr0", sdxi_from_le(64, job->desc.addr0), size);
    if (!status)
        status = check_aligned(job, "ret_data_ptr", ret->addr, size);
    if (!status && !job->applied)
        status = apply(job, size, ret->addr ? ret : NULL);
    if (status || !ret->addr)
        return status;
    return sdxi_mem_store(&job->cxt->task, ret, job->result, size);
}

static void format_atomic(const struct sdxi_desc *desc, char *buf, size_t size)
{
    uint64_t ret = sdxi_from_le(64, desc->ret_data_ptr);

    snprintf(buf, size,
             " dst=%u:0x%" PRIx64 " len=%u op1=0x%" PRIx64 " op2=0x%" PRIx64
             " ret=0x%" PRIx64,
             sdxi_from_le(16, desc->akey0), sdxi_from_le(64, desc->addr0),
             4U << osz_of(desc), sdxi_from_le(64, desc->op1),
             sdxi_from_le(64, desc->op2), ret & SDXI_ATOMIC_NR ? 0 : ret);
}

#define ATOMIC_ROW(op, formula)                                              \
    [SDXI_OP_SUBTYPE(SDXI_OP_##op)] = {                                      \
        .name = #op,                                                         \
        .run = run_atomic,                                                   \
        .format = format_atomic,                                             \
        .modify = (formula),                                                 \
        .other_gate =                                                        \
            SDXI_IS_MIN_ATOMIC(SDXI_OP_##op) ? SDXI_OPB_MIN_ATOMIC : 0,      \
        .buffers = 1,                                                        \
        .defined_param = SDXI_ATOMIC_OSZ,                                    \
        .defined_words = {SDXI_DSC_ATTR0 | SDXI_WORD_AKEY0, SDXI_WHOLE_WORD, \
                          SDXI_WHOLE_WORD, SDXI_WHOLE_WORD,                  \
                          SDXI_ATOMIC_RET_PTR | SDXI_ATOMIC_NR},             \
    }

static const struct sdxi_op_def rows[] = {
    ATOMIC_ROW(SWAP, op_swap),       ATOMIC_ROW(UADD, op_uadd),
    ATOMIC_ROW(USUB, op_usub),       ATOMIC_ROW(AND, op_and),
    ATOMIC_ROW(OR, op_or),           ATOMIC_ROW(XOR, op_xor),
    ATOMIC_ROW(SMIN, op_smin),       ATOMIC_ROW(SMAX, op_smax),
    ATOMIC_ROW(UMIN, op_umin),       ATOMIC_ROW(UMAX, op_umax),
    ATOMIC_ROW(UCLAMPI, op_uclampi), ATOMIC_ROW(UCLAMPD, op_uclampd),
    ATOMIC_ROW(CMPSWAP, op_cmpswap),
};

const struct sdxi_op_group sdxi_atomic_group = {
    .name = "AtomicGrp",
    .short_name = "atomic",
    .guid = SDXI_GUID_ATOMIC,
    .gate = SDXI_OPB_ATOMIC,
    .ops = rows,
    .count = SDXI_COUNT(rows),
};
