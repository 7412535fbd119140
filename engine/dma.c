/* SPDX-License-Identifier: MIT */
/* DmaBaseGrp. Each operation repeats a source over a destination, by slices. */
#include "link.h"
#include "strict.h"

/* From here on, a copy is worth what it may cost the host to drop its lock. */
#define LONG_MOVE 0x10000

/* From here on, a destination would only push all else out of the cache. */
#define STREAM_BYTES 0x800000

/* From this many repeats on, a source is worth a look. */
#define FILL_REPEATS 8

/* A buffer, and the part of it that is mapped, from offset mapped_at on. */
struct buffer {
    struct sdxi_ref ref;
    uint64_t ref_at; /* the offset that it names */
    uint64_t size;
    bool write;
    bool ours; /* not in the guest's memory, and mapped for good */
    uint64_t mapped_at;
    struct sdxi_mapping mapping;
};

static struct buffer own_buffer(uint8_t *data, size_t size)
{
    return (struct buffer){
        .size = size, .ours = true, .mapping = {.ptr = data, .len = size}};
}

/* The bytes that are mapped from this offset on. */
static size_t mapped(const struct buffer *buf, uint64_t offset)
{
    uint64_t skip = offset - buf->mapped_at;

    return skip < buf->mapping.len ? buf->mapping.len - skip : 0;
}

static uint8_t *pointer(const struct buffer *buf, uint64_t offset)
{
    return buf->mapping.ptr + (offset - buf->mapped_at);
}

static const struct sdxi_ref *ref_at(struct buffer *buf, uint64_t offset)
{
    buf->ref.addr += offset - buf->ref_at;
    buf->ref_at = offset;
    return &buf->ref;
}

static enum sdxi_status map(struct sdxi_cxt *cxt, struct buffer *buf,
                            uint64_t offset)
{
    uint64_t slice =
        ((cxt->fn->budget - 1) / SDXI_PAGE_SIZE + 1) * SDXI_PAGE_SIZE;
    uint64_t ahead = buf->size - offset;

    if (mapped(buf, offset))
        return SDXI_DONE;
    buf->mapped_at = offset;
    return sdxi_mem_map(cxt, ref_at(buf, offset), sdxi_min(ahead, slice), ahead,
                        buf->write, &buf->mapping);
}

static void record(struct sdxi_cxt *cxt, size_t moved, int cost)
{
    cxt->fn->budget -= (int64_t)moved * cost;
    cxt->job.offset += moved;
    cxt->counters.bytes += moved;
    cxt->give_up_at = 0;
}

static bool is_one_byte_repeated(const struct buffer *src)
{
    const uint8_t *bytes = src->mapping.ptr;

    return mapped(src, 0) == src->size &&
           memcmp(bytes, bytes + 1, src->size - 1) == 0;
}

/* What goes beyond the link is read back at once, to be sent. */
static bool streams(const struct buffer *dst)
{
    return dst->size >= STREAM_BYTES && !sdxi_ref_is_far(&dst->ref);
}

static sdxi_mover *choose_mover(struct sdxi_fn *fn, const struct buffer *dst,
                                uint64_t to, const struct buffer *src,
                                uint64_t from, size_t len)
{
    uintptr_t start = (uintptr_t)pointer(dst, to);
    bool follows = start == fn->moved_up_to;

    fn->moved_up_to = start + len;
    /* Software's mistake. Our movers would crawl over their own stores. */
    if (start - (uintptr_t)pointer(src, from) < len)
        return memmove;
    if (streams(dst) && src->size == dst->size)
        return sdxi_stream_move;
    return follows ? sdxi_move_ahead : memmove;
}

/* Moves what the two mappings allow, straight from one to the other. */
static size_t move_mapped(struct sdxi_cxt *cxt, struct buffer *dst,
                          const struct buffer *src, uint64_t start)
{
    uint64_t offset = start, from = start % src->size;
    size_t len = mapped(dst, offset);

    /* The usual REPCOPY is a fill, which memset() does faster. */
    if (len >= FILL_REPEATS * src->size && is_one_byte_repeated(src)) {
        (streams(dst) ? sdxi_stream_set : memset)(pointer(dst, offset),
                                                  *src->mapping.ptr, len);
        offset += len;
    }
    while ((len = sdxi_min(mapped(dst, offset), mapped(src, from)))) {
        sdxi_mover *mover = choose_mover(cxt->fn, dst, offset, src, from, len);

        mover(pointer(dst, offset), pointer(src, from), len);
        offset += len;
        from = from + len == src->size ? 0 : from + len;
    }
    sdxi_mem_dirty(cxt, &dst->ref, &dst->mapping, start - dst->mapped_at,
                   offset - start);
    if (sdxi_ref_is_far(&dst->ref))
        dst->mapping.len = 0;
    return offset - start;
}

/* Has the host do the same, if it is long. Returns false if it is not. */
static bool move_by_host(struct sdxi_cxt *cxt, struct buffer *dst,
                         struct buffer *src)
{
    struct sdxi_fn *fn = cxt->fn;
    uint64_t to = cxt->job.offset, from = to % src->size;
    size_t len = sdxi_min(mapped(dst, to), mapped(src, from));

    if (len < LONG_MOVE || !fn->ops.move || fn->abroad)
        return false;
    /* First: whoever gets in meanwhile finds the bytes moved. */
    record(cxt, len, 1);
    fn->ops.move(fn->host, choose_mover(fn, dst, to, src, from, len),
                 &dst->mapping, to - dst->mapped_at, pointer(src, from), len);
    dst->mapping.len = src->mapping.len = fn->recent_bits = 0;
    return true;
}

/* Moves up to a page, where one end or both have no pointer. */
static enum sdxi_status move_bounced(struct sdxi_cxt *cxt, struct buffer *dst,
                                     struct buffer *src, size_t *moved)
{
    uint64_t to = cxt->job.offset, from = to % src->size;
    const struct sdxi_ref *dst_ref = ref_at(dst, to);
    const struct sdxi_ref *src_ref = ref_at(src, from);
    size_t len = sdxi_min(mapped(dst, to), mapped(src, from));
    enum sdxi_status status = SDXI_DONE;
    uint8_t bounce[SDXI_PAGE_SIZE];

    len = sdxi_min(len, sdxi_page_left(dst_ref->addr));
    len = sdxi_min(len, sdxi_page_left(src_ref->addr));
    if (src->mapping.ptr)
        memcpy(bounce, pointer(src, from), len);
    else
        status = sdxi_mem_transfer(cxt, src_ref, bounce, len, false);

    /* No mapping outlives a transfer. */
    dst->mapping.len = 0;
    if (!src->ours)
        src->mapping.len = 0;

    *moved = len;
    return status ? status : sdxi_mem_write(cxt, dst_ref, bounce, len);
}

static void vet(struct sdxi_cxt *cxt, const struct buffer *dst,
                const struct buffer *src)
{
    cxt->job.vetted = true;
    sdxi_strict_buffer(cxt, &dst->ref, dst->size);
    if (!src->ours) {
        sdxi_strict_buffer(cxt, &src->ref, src->size);
        sdxi_strict_overlap(cxt, &src->ref, src->size, &dst->ref, dst->size);
    }
}

static enum sdxi_status move(struct sdxi_cxt *cxt, struct buffer *dst,
                             struct buffer *src)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_job *job = &cxt->job;

    if (fn->strict && !job->vetted)
        vet(cxt, dst, src);
    while (job->offset < dst->size) {
        enum sdxi_status status;
        size_t moved;

        if (fn->budget <= 0)
            return SDXI_AGAIN;
        status = map(cxt, src, job->offset % src->size);
        if (!status)
            status = map(cxt, dst, job->offset);
        if (status)
            return status;

        if (!dst->mapping.ptr || !src->mapping.ptr) {
            status = move_bounced(cxt, dst, src, &moved);
            if (status)
                return status;
            record(cxt, moved, SDXI_TRANSFER_COST);
        } else if (!move_by_host(cxt, dst, src)) {
            record(cxt, move_mapped(cxt, dst, src, job->offset), 1);
        }
    }
    return SDXI_DONE;
}

static enum sdxi_status check_size(struct sdxi_cxt *cxt, const char *fields,
                                   uint64_t size)
{
    unsigned int own = cxt->layout.max_buffer;
    unsigned int all = SDXI_GET(SDXI_CTL2_MAX_BUFFER, cxt->fn->regs.ctl2);
    uint64_t limit = SDXI_BUFFER_BYTES(sdxi_min(own, all));

    if (size <= limit)
        return SDXI_DONE;
    return sdxi_reject(
        cxt, SDXI_ERRV_DSC_GEN,
        "%s for %" PRIu64 " bytes, above the %" PRIu64 " of %s.max_buffer",
        fields, size, limit, own < all ? "CXT_L1_ENT" : "MMIO_CTL2");
}

static enum sdxi_status write_immediate(struct sdxi_cxt *cxt)
{
    struct sdxi_desc *desc = &cxt->job.desc;
    size_t size =
        SDXI_GET(SDXI_WRT_IMM_BSIZE, sdxi_from_le(32, desc->param)) + 1;
    struct buffer src = own_buffer(desc->data, size);
    struct buffer dst = {.size = size, .write = true};
    enum sdxi_status status =
        sdxi_key_buffer(cxt, 0, sdxi_from_le(64, desc->addr0), &dst.ref);

    return status ? status : move(cxt, &dst, &src);
}

static enum sdxi_status copy(struct sdxi_cxt *cxt)
{
    const struct sdxi_desc *desc = &cxt->job.desc;
    uint64_t size = sdxi_from_le(32, desc->param) + 1ULL;
    struct buffer src = {.size = size};
    struct buffer dst = {.size = size, .write = true};
    enum sdxi_status status = check_size(cxt, "size asks", size);

    if (!status)
        status =
            sdxi_key_buffer(cxt, 0, sdxi_from_le(64, desc->addr0), &src.ref);
    if (!status)
        status =
            sdxi_key_buffer(cxt, 1, sdxi_from_le(64, desc->addr1), &dst.ref);
    return status ? status : move(cxt, &dst, &src);
}

/* The az flag only promises what the source holds, so the source is read. */
static enum sdxi_status repeat_copy(struct sdxi_cxt *cxt)
{
    const struct sdxi_desc *desc = &cxt->job.desc;
    uint64_t from = sdxi_from_le(64, desc->addr0) & SDXI_REPCOPY_ADDR;
    uint64_t to = sdxi_from_le(64, desc->addr1) & SDXI_REPCOPY_ADDR;
    uint64_t pages =
        SDXI_GET(SDXI_REPCOPY_NSIZE, sdxi_from_le(32, desc->param)) + 1;
    uint64_t copies =
        SDXI_GET(SDXI_REPCOPY_NUM, sdxi_from_le(32, desc->num)) + 1;
    struct buffer src = {.size = pages * SDXI_PAGE_SIZE};
    struct buffer dst = {.size = src.size * copies, .write = true};
    enum sdxi_status status = check_size(cxt, "nsize and num ask", dst.size);

    if (!status)
        status = sdxi_key_buffer(cxt, 0, from, &src.ref);
    if (!status)
        status = sdxi_key_buffer(cxt, 1, to, &dst.ref);
    return status ? status : move(cxt, &dst, &src);
}

enum sdxi_status sdxi_op_dma(struct sdxi_cxt *cxt, enum sdxi_op op)
{
    switch (op) {
    case SDXI_OP_WRT_IMM:
        return write_immediate(cxt);
    case SDXI_OP_COPY:
        return copy(cxt);
    case SDXI_OP_REPCOPY:
        return repeat_copy(cxt);
    default:
        return SDXI_DONE;
    }
}
