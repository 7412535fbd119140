/* SPDX-License-Identifier: MIT */
/*
 * The checks that a batch passes before any of it enters the ring. They refuse
 * every mistake that can be seen from the descriptors, so that it neither moves
 * a wrong byte nor kills the context. Whether an address is mapped is left to
 * the function, since that can change at any time.
 */
#include "operation.h"
#include "sanitizers.h"

/*
 * The builders have checked what the decoders below check, but a program may
 * also fill in or change a descriptor by itself.
 */
static int decode_wrt_imm(struct operation *op, const struct sdxi_desc *d)
{
    uint64_t len = length_of(d);

    if (len > SDXI_WRT_IMM_MAX_BYTES)
        return refuse_argument(op, SDXI_BAD_WRT_IMM_LEN, len);
    add_buffer(op, "destination", sdxi_from_le(16, d->akey0),
               sdxi_from_le(64, d->addr0), len, true);
    return 0;
}

static int add_copy(struct operation *op, const struct sdxi_desc *d,
                    uint64_t src, uint64_t src_len, uint64_t dst_len)
{
    if (dst_len > op->client->max_buffer)
        return refuse_size(op, true, dst_len);
    add_buffer(op, "source", sdxi_from_le(16, d->akey0), src, src_len, false);
    add_buffer(op, "destination", sdxi_from_le(16, d->akey1),
               sdxi_from_le(64, d->addr1), dst_len, true);
    return 0;
}

static int decode_copy(struct operation *op, const struct sdxi_desc *d)
{
    uint64_t len = length_of(d);

    return add_copy(op, d, sdxi_from_le(64, d->addr0), len, len);
}

static int decode_repcopy(struct operation *op, const struct sdxi_desc *d)
{
    uint32_t nsize = sdxi_from_le(32, d->param);
    uint32_t src_len = nsize + SDXI_PAGE_SIZE;
    uint64_t copies = SDXI_GET(SDXI_REPCOPY_NUM, sdxi_from_le(32, d->num)) + 1;
    uint64_t src = sdxi_from_le(64, d->addr0), dst = sdxi_from_le(64, d->addr1);

    if (nsize & ~SDXI_REPCOPY_NSIZE)
        return refuse_argument(op, SDXI_BAD_REPCOPY_LEN, src_len);
    if (dst & ~SDXI_REPCOPY_ADDR)
        return refuse_argument(op, SDXI_BAD_REPCOPY_DST, dst);
    if (src & ~(SDXI_REPCOPY_ADDR | SDXI_REPCOPY_AZ))
        return refuse_argument(op, SDXI_BAD_REPCOPY_SRC, src);
    return add_copy(op, d, src & SDXI_REPCOPY_ADDR, src_len, src_len * copies);
}

static bool is_atomic(enum sdxi_op code)
{
    return (code >= SDXI_OP_SWAP && code <= SDXI_OP_USUB) ||
           (code >= SDXI_OP_AND && code <= SDXI_OP_CMPSWAP);
}

/*
 * A 4-byte operand may be signed or unsigned. In a sum or a mask, an upper half
 * of all ones is harmless too: it comes from - or ~ on a 64-bit type.
 */
static bool fits_in_4_bytes(enum sdxi_op code, uint64_t operand)
{
    bool is_sum_or_mask = code >= SDXI_OP_UADD && code <= SDXI_OP_XOR;

    return operand <= UINT32_MAX || operand >= (uint64_t)INT32_MIN ||
           (is_sum_or_mask && ~operand <= UINT32_MAX);
}

static int decode_atomic(struct operation *op, const struct sdxi_desc *d)
{
    uint32_t granted = groups_of(op->client)->granted;
    enum sdxi_op code = sdxi_desc_op(d);
    uint64_t size = 4U << SDXI_GET(SDXI_ATOMIC_OSZ, sdxi_from_le(32, d->param));
    uint64_t addr = sdxi_from_le(64, d->addr0);
    uint64_t ret = sdxi_from_le(64, d->ret_data_ptr);
    uint64_t operands[] = {
        sdxi_from_le(64, d->op1),
        code == SDXI_OP_CMPSWAP ? sdxi_from_le(64, d->op2) : 0,
    };

    if (!(granted & ATOMIC_GROUPS))
        return refuse(op, "this context has no atomic operations, which need "
                          "a function that offers them and PCIe AtomicOps up "
                          "to a root port");
    if (!(granted & SDXI_OPB_ATOMIC) && !SDXI_IS_MIN_ATOMIC(code))
        return refuse(op, "this context has only the minimal atomic "
                          "operations: SWAP, UADD and CMPSWAP");
    if (ret & SDXI_ATOMIC_NR)
        ret = 0;
    if (size > 8)
        return refuse_argument(op, SDXI_BAD_ATOMIC_SIZE, size);
    if (addr & (size - 1))
        return refuse_argument(op, SDXI_BAD_ATOMIC_ADDR, addr);
    if (ret & (size - 1))
        return refuse_argument(op, SDXI_BAD_ATOMIC_RET, ret);
    for (size_t i = 0; size == 4 && i < ARRAY_SIZE(operands); i++) {
        if (!fits_in_4_bytes(code, operands[i]))
            return refuse(op, "op%zu is 0x%" PRIx64 ", and must fit in 4 bytes",
                          i + 1, operands[i]);
    }

    add_buffer(op, "atomic's target", sdxi_from_le(16, d->akey0), addr, size,
               true);
    if (ret)
        add_buffer(op, "old value", SDXI_AKEY_SELF, ret, size, true);
    return 0;
}

static int decode_intr(struct operation *op, const struct sdxi_desc *d)
{
    if (!is_granted(groups_of(op->client), SDXI_GRP_INTR))
        return refuse(op, "this context has no interrupts");
    op->interrupts = true;
    op->interrupt_akey = sdxi_from_le(16, d->akey0);
    return 0;
}

static int decode_body(struct operation *op, const struct sdxi_desc *d)
{
    enum sdxi_op code = sdxi_desc_op(d);

    switch (code) {
    case SDXI_OP_NOP:
        return 0;
    case SDXI_OP_WRT_IMM:
        return decode_wrt_imm(op, d);
    case SDXI_OP_COPY:
        return decode_copy(op, d);
    case SDXI_OP_REPCOPY:
        return decode_repcopy(op, d);
    case SDXI_OP_INTR:
        return decode_intr(op, d);
    default:
        if (is_atomic(code))
            return decode_atomic(op, d);
        if (sdxi_desc_type(d) >= SDXI_FIRST_DISCOVERED_TYPE)
            return decode_discovered(op, d);
        return refuse(op, "0x%x is not an operation that a client can run",
                      code);
    }
}

static int decode(struct operation *op, const struct sdxi_desc *d, bool has_job)
{
    uint64_t flags = sdxi_from_le(32, d->opcode) & ~SDXI_DSC_OP;
    uint64_t block = sdxi_from_le(64, d->csb_ptr);

    op->buffer_count = 0;
    op->opaque = false;
    op->interrupts = false;
    if (sdxi_desc_is_invalid(d))
        return refuse_argument(op, sdxi_from_le(32, d->param),
                               sdxi_from_le(64, d->addr0));
    if (flags & (~SDXI_DSC_FLAGS | SDXI_DSC_CH))
        return refuse_argument(op, SDXI_BAD_FLAGS, flags);

    if (!(block & SDXI_DSC_NP)) {
        if (has_job)
            return refuse(op, "it has a completion block of its own, so the "
                              "batch cannot have a job");
        if (block & ~SDXI_DSC_CSB_PTR)
            return refuse_argument(op, SDXI_BAD_CSB, block);
        add_buffer(op, "completion block", SDXI_AKEY_SELF, block,
                   sizeof(struct sdxi_cst_blk), true);
    }
    return decode_body(op, d);
}

COLD void refresh_akey(struct sdxi_client *c, uint16_t akey)
{
    PROTECT_CALLER();
    struct context *cxt = context_of(c);

    store_once(&c->akeys[akey], cxt->ops->describe_akey(cxt, akey));
}

static uint64_t akey_info(const struct operation *op, uint64_t akey)
{
    return load_once(&op->client->akeys[akey]);
}

/*
 * The program may have set an AKey through the context fd, so the context is
 * asked again before anything is refused on account of one.
 */
COLD static int recheck_akey(const struct operation *op, uint64_t akey,
                             uint64_t needed)
{
    if (!akey || akey >= SDXI_USER_AKEYS)
        return refuse_argument(op, SDXI_BAD_AKEY, akey);
    refresh_akey(op->client, akey);
    if (!(akey_info(op, akey) & AKEY_VALID))
        return refuse(op, "AKey %" PRIu64 " is not attached", akey);
    if (!(akey_info(op, akey) & needed))
        return refuse(op, "AKey %" PRIu64 " has no eventfd to signal", akey);
    return 0;
}

static int check_akey(const struct operation *op, uint64_t akey,
                      uint64_t needed)
{
    if (akey < SDXI_USER_AKEYS && akey_info(op, akey) & needed)
        return 0;
    return recheck_akey(op, akey, needed);
}

static bool name_same_space(const struct operation *op, uint64_t a, uint64_t b)
{
    return !((akey_info(op, a) ^ akey_info(op, b)) & AKEY_SPACE);
}

COLD static int recheck_overlap(const struct operation *op, struct buffer a,
                                struct buffer b)
{
    refresh_akey(op->client, a.akey);
    refresh_akey(op->client, b.akey);
    if (!name_same_space(op, a.akey, b.akey))
        return 0;
    return refuse(op,
                  "the %s (%" PRIu64 " bytes at 0x%" PRIx64
                  ") overlaps the %s (%" PRIu64 " bytes at 0x%" PRIx64 ")",
                  a.name, a.len, a.addr, b.name, b.len, b.addr);
}

static int check_overlap(const struct operation *op, const struct buffer *a,
                         const struct buffer *b)
{
    if ((a->addr - b->addr >= b->len && b->addr - a->addr >= a->len) ||
        (!a->written && !b->written) || !name_same_space(op, a->akey, b->akey))
        return 0;
    return recheck_overlap(op, *a, *b);
}

static int check_buffers(const struct operation *op, struct sdxi_job *job)
{
    const struct buffer job_buffer = {"job", SDXI_AKEY_SELF, sdxi_addr(job),
                                      sizeof(*job), true};
    int err = 0;

    for (unsigned int i = 0; !err && i < op->buffer_count; i++) {
        const struct buffer *b = &op->buffers[i];

        if (b->len - 1 > UINT64_MAX - b->addr)
            return refuse(op,
                          "the %s (%" PRIu64 " bytes at 0x%" PRIx64
                          ") wraps around the end of the address space",
                          b->name, b->len, b->addr);
        err = check_akey(op, b->akey, AKEY_VALID);
        for (unsigned int j = 0; !err && j < i; j++)
            err = check_overlap(op, b, &op->buffers[j]);
        if (!err && job && b->written)
            err = check_overlap(op, b, &job_buffer);
    }
    return err;
}

/*
 * A report from here shows the call that is at fault. The software function
 * tells the sanitizer again as it makes each access, but a device cannot.
 */
static void tell_sanitizer(const struct operation *op)
{
    for (unsigned int i = 0; i < op->buffer_count; i++) {
        const struct buffer *b = &op->buffers[i];

        if (!name_same_space(op, b->akey, SDXI_AKEY_SELF))
            continue;
        sanitizer_check_access(b->addr, b->len, b->written);
        if (b->written && !context_of(op->client)->software)
            sanitizer_mark_initialised(b->addr, b->len);
    }
}

static void mark_if_own(const struct operation *op, uint64_t akey,
                        uint64_t addr, uint64_t len)
{
    if (akey < SDXI_USER_AKEYS && name_same_space(op, akey, SDXI_AKEY_SELF))
        sanitizer_mark_initialised(addr, len);
}

/*
 * An opaque operation may write any buffer that sdxi_prep_buffers() names, or
 * none. So all of them count as initialised, and none is checked. The tool can
 * then miss a mistake, but does not report one that is not there.
 */
static void tell_sanitizer_of_opaque(const struct operation *op,
                                     const struct sdxi_desc *d)
{
    uint64_t len = length_of(d);

    mark_if_own(op, sdxi_from_le(16, d->akey0), sdxi_from_le(64, d->addr0),
                len);
    mark_if_own(op, sdxi_from_le(16, d->akey1), sdxi_from_le(64, d->addr1),
                len);
    sanitizer_mark_initialised(sdxi_from_le(64, d->result_ptr),
                               SDXI_PLUGIN_RESULT_BYTES);
}

/* This is a second pass, since a batch that is refused initialises nothing. */
COLD static void tell_sanitizer_of_batch(struct operation *op,
                                         const struct sdxi_desc *descs,
                                         unsigned int count)
{
    for (unsigned int i = 0; i < count; i++) {
        decode(op, &descs[i], false);
        tell_sanitizer(op);
        if (op->opaque)
            tell_sanitizer_of_opaque(op, &descs[i]);
    }
}

/* The library's own accesses are as invisible to the tool as the function's. */
COLD static void check_arguments(const struct sdxi_desc *descs,
                                 unsigned int count, const struct sdxi_job *job)
{
    sanitizer_check_access(sdxi_addr(descs), count * sizeof(*descs), false);
    sanitizer_check_access(sdxi_addr(job), job ? sizeof(*job) : 0, true);
}

/* Inlining every check into this loop halves what a descriptor costs. */
__attribute__((flatten)) int validate_batch(struct sdxi_client *c,
                                            const struct sdxi_desc *descs,
                                            unsigned int count,
                                            struct sdxi_job *job)
{
    struct operation op;

    if (count == 0 || count > max_batch(c))
        return explain(c, -EINVAL,
                       "the batch has %u descriptors, and must have from 1 to "
                       "%u, which is half of the ring",
                       count, max_batch(c));

    if (sanitizer_present)
        check_arguments(descs, count, job);

    op.client = c;
    for (op.index = 0; op.index < (int)count; op.index++) {
        int err = decode(&op, &descs[op.index], job) ?: check_buffers(&op, job);

        if (!err && op.interrupts)
            err = check_akey(&op, op.interrupt_akey, AKEY_CAN_INTERRUPT);
        if (err)
            return err;
    }

    if (sanitizer_present)
        tell_sanitizer_of_batch(&op, descs, count);
    return 0;
}

int validate_fill(struct sdxi_client *c, uint64_t akey, uint64_t dst, int value,
                  uint64_t len, uint64_t flags, struct sdxi_job *job)
{
    struct operation op = {.client = c, .index = -1};
    int err;

    if (value < INT8_MIN || value > UINT8_MAX)
        return refuse(&op, "the value is %d, and must fit in one byte", value);
    if (flags & ~(SDXI_DSC_FE | SDXI_DSC_SE))
        return refuse(&op,
                      "the flags argument is 0x%" PRIx64
                      ", and must be made of SDXI_DSC_FE and SDXI_DSC_SE",
                      flags);
    if (len)
        add_buffer(&op, "destination", akey, dst, len, true);
    err = check_buffers(&op, job);
    if (!err && sanitizer_present) {
        check_arguments(NULL, 0, job);
        tell_sanitizer(&op);
    }
    return err;
}
