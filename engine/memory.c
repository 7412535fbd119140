/* SPDX-License-Identifier: MIT */
/*
 * Access to memory through the host. A structure is aligned to its size, so it
 * never crosses a page.
 */
#include <stdio.h>

#include "internal.h"

static struct sdxi_access describe(const struct sdxi_cxt *cxt,
                                   struct sdxi_ref ref, size_t len,
                                   uint64_t ahead, bool write)
{
    return (struct sdxi_access){
        .addr = ref.addr,
        .len = len,
        .ahead = ahead,
        .pasid = ref.pasid,
        .cxt = cxt->id,
        .write = write,
    };
}

static enum sdxi_status fault(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                              const struct sdxi_access *access)
{
    char space[sizeof(" under PASID 4294967295")] = "";

    if (ref.pasid != SDXI_NO_PASID)
        snprintf(space, sizeof(space), " under PASID %" PRIu32, ref.pasid);
    return sdxi_fail(
        cxt, ref.step,
        access->untranslatable ? SDXI_ERR_SUB_TRANSLATION : SDXI_ERR_SUB_ACCESS,
        ref.buffer, "cannot %s %s at 0x%" PRIx64 "%s: %s",
        access->write ? "write" : "read", sdxi_ref_name(ref), ref.addr, space,
        access->why ? access->why : "the access failed");
}

/* Deals with any answer of the host but SDXI_DONE. */
static enum sdxi_status setback(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                                struct sdxi_access *access,
                                enum sdxi_status status)
{
    if (cxt->fn->peeking)
        return status;
    if (status == SDXI_WAIT) {
        status = sdxi_cxt_await_memory(cxt);
        access->untranslatable = true;
        access->why = "a start or stop gave up waiting for the page";
    }
    return status == SDXI_FAILED ? fault(cxt, ref, access) : status;
}

static enum sdxi_status map(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                            struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    struct sdxi_fn *fn = cxt->fn;
    enum sdxi_status status =
        fn->disturbed ? SDXI_AGAIN : fn->ops.map(fn->host, access, mapping);

    /* The registers that led to this address may have changed meanwhile. */
    if (fn->disturbed)
        return SDXI_AGAIN;
    return status ? setback(cxt, ref, access, status) : SDXI_DONE;
}

enum sdxi_status sdxi_mem_map(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                              size_t len, uint64_t ahead, bool write,
                              struct sdxi_mapping *mapping)
{
    struct sdxi_access access = describe(cxt, ref, len, ahead, write);

    return map(cxt, ref, &access, mapping);
}

enum sdxi_status sdxi_mem_map_atomic(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                                     size_t len, struct sdxi_mapping *mapping)
{
    struct sdxi_access access = describe(cxt, ref, len, len, true);

    access.atomic = true;
    return map(cxt, ref, &access, mapping);
}

void sdxi_mem_dirty(struct sdxi_fn *fn, const struct sdxi_mapping *mapping,
                    size_t offset, size_t len)
{
    if (fn->ops.dirty)
        fn->ops.dirty(fn->host, mapping, offset, len);
}

enum sdxi_status sdxi_mem_transfer(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                                   void *buf, size_t len, bool write)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_access access = describe(cxt, ref, len, len, write);
    enum sdxi_status status = fn->ops.transfer(fn->host, &access, buf);

    /* What is done must be recorded, unless a reset leaves no record. */
    if (fn->must_forget)
        return SDXI_AGAIN;
    return status ? setback(cxt, ref, &access, status) : SDXI_DONE;
}

/*
 * Reads a structure by whole words, in order. So no index is torn, and a valid
 * bit, which is always in the first word, is read before what it vouches for.
 */
enum sdxi_status sdxi_mem_read(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                               void *buf, size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = sdxi_mem_map(cxt, ref, len, len, false, &mapping);

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(cxt, ref, buf, len, false);

    for (size_t i = 0; i < len; i += sizeof(uint64_t)) {
        _Atomic uint64_t *from = (void *)(mapping.ptr + i);
        uint64_t word = atomic_load_explicit(from, memory_order_acquire);

        memcpy((uint8_t *)buf + i, &word, sizeof(word));
    }
    return SDXI_DONE;
}

/* Writes bytes within one page. */
enum sdxi_status sdxi_mem_write(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                                void *buf, size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = sdxi_mem_map(cxt, ref, len, len, true, &mapping);

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(cxt, ref, buf, len, true);

    memcpy(mapping.ptr, buf, len);
    sdxi_mem_dirty(cxt->fn, &mapping, 0, len);
    return SDXI_DONE;
}

/* Stores 1, 4 or 8 bytes at once, after all that was read or written before. */
enum sdxi_status sdxi_mem_store(struct sdxi_cxt *cxt, struct sdxi_ref ref,
                                uint64_t value, unsigned int size)
{
    sdxi_le64 bytes = sdxi_to_le(64, value);
    struct sdxi_mapping mapping;
    enum sdxi_status status =
        sdxi_mem_map(cxt, ref, size, size, true, &mapping);
    void *to;

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(cxt, ref, &bytes, size, true);

    to = mapping.ptr;
    if (size == 1)
        atomic_store_explicit((_Atomic uint8_t *)to, value,
                              memory_order_release);
    else if (size == 4)
        atomic_store_explicit((_Atomic uint32_t *)to, sdxi_to_le(32, value),
                              memory_order_release);
    else
        atomic_store_explicit((_Atomic uint64_t *)to, bytes,
                              memory_order_release);
    sdxi_mem_dirty(cxt->fn, &mapping, 0, size);
    return SDXI_DONE;
}
