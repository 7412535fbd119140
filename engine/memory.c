/* SPDX-License-Identifier: MIT */
/*
 * Access to memory through the host. A structure is aligned to its size, so it
 * never crosses a page.
 */
#include <stdio.h>

#include "link.h"

static struct sdxi_access describe(const struct sdxi_cxt *cxt,
                                   const struct sdxi_ref *ref, size_t len,
                                   uint64_t ahead, bool write)
{
    return (struct sdxi_access){
        .addr = ref->addr,
        .len = len,
        .ahead = ahead,
        .pasid = ref->pasid,
        .cxt = cxt->id,
        .origin = cxt->fn->host,
        .write = write,
    };
}

static enum sdxi_status fault(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                              const struct sdxi_access *access)
{
    char space[sizeof(" under PASID 4294967295")] = "";
    char target[sizeof(" in tgt_sfunc 0xffff")] = "";
    /* To the requester, a target that cannot read its RKey refuses. */
    bool refused = ref->step == SDXI_ERRV_FN_RKEY;

    if (ref->pasid != SDXI_NO_PASID)
        snprintf(space, sizeof(space), " under PASID %" PRIu32, ref->pasid);
    if (ref->sfunc)
        snprintf(target, sizeof(target), " in tgt_sfunc 0x%x", ref->sfunc);
    return sdxi_fail(
        cxt, refused ? SDXI_ERRV_DSC_BUF : ref->step,
        access->untranslatable && !refused ? SDXI_ERR_SUB_TRANSLATION
                                           : SDXI_ERR_SUB_ACCESS,
        ref->buffer, "cannot %s %s at 0x%" PRIx64 "%s%s: %s",
        access->write ? "write" : "read", sdxi_ref_name(ref), ref->addr, space,
        target, access->why ? access->why : "the access failed");
}

/* Deals with any answer of the host but SDXI_DONE. */
static enum sdxi_status setback(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref,
                                struct sdxi_access *access,
                                enum sdxi_status status)
{
    if (cxt->fn->peeking)
        return status;
    if (status == SDXI_WAIT) {
        /* The target may stop, or revoke its key, before the page comes. */
        if (ref->via)
            sdxi_group_wait(cxt, SDXI_WAIT_MEMORY);
        status = sdxi_cxt_await_memory(cxt);
        access->untranslatable = true;
        access->why = sdxi_cxt_is_server(cxt)
                          ? "the page did not come in time"
                          : "a start or stop gave up waiting for the page";
    }
    return status == SDXI_FAILED ? fault(cxt, ref, access) : status;
}

static enum sdxi_status map(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                            struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    struct sdxi_fn *fn = cxt->fn, *via = sdxi_ref_fn(cxt, ref);
    enum sdxi_status status;

    if (fn->disturbed)
        return SDXI_AGAIN;
    if (sdxi_ref_is_far(ref))
        return sdxi_link_map(cxt, ref, access, mapping);
    status = via->ops.map(via->host, access, mapping);
    if (status)
        fn->recent_bits = 0;

    /* The registers that led to this address may have changed meanwhile. */
    if (fn->disturbed)
        return SDXI_AGAIN;
    return status ? setback(cxt, ref, access, status) : SDXI_DONE;
}

enum sdxi_status sdxi_mem_map(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                              size_t len, uint64_t ahead, bool write,
                              struct sdxi_mapping *mapping)
{
    struct sdxi_access access = describe(cxt, ref, len, ahead, write);

    return map(cxt, ref, &access, mapping);
}

enum sdxi_status sdxi_mem_map_atomic(struct sdxi_cxt *cxt,
                                     const struct sdxi_ref *ref, size_t len,
                                     struct sdxi_mapping *mapping)
{
    struct sdxi_access access = describe(cxt, ref, len, len, true);

    access.atomic = true;
    access.completion = ref->step == SDXI_ERRV_DSC_CSB;
    return map(cxt, ref, &access, mapping);
}

/* A run of descriptors asks the host once for its ring, keys and status. */
static inline enum sdxi_status map_structure(struct sdxi_cxt *cxt,
                                             const struct sdxi_ref *ref,
                                             size_t len, bool write,
                                             struct sdxi_mapping *mapping)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_recent *recent = &fn->recent[ref->step];
    size_t left = sdxi_page_left(ref->addr), skip;

    if (ref->sfunc || fn->disturbed)
        return sdxi_mem_map(cxt, ref, len, len, write, mapping);
    if (!(fn->recent_bits & SDXI_BIT(ref->step)) ||
        recent->pasid != ref->pasid || recent->write < write ||
        ref->addr - recent->addr >= recent->mapping.len) {
        enum sdxi_status status =
            sdxi_mem_map(cxt, ref, left, left, write, &recent->mapping);

        if (status)
            return status;
        recent->addr = ref->addr;
        recent->pasid = ref->pasid;
        recent->write = write;
        fn->recent_bits |= SDXI_BIT(ref->step);
    }
    skip = ref->addr - recent->addr;
    mapping->ptr = recent->mapping.ptr ? recent->mapping.ptr + skip : NULL;
    mapping->len = len;
    mapping->owner = recent->mapping.owner;
    return SDXI_DONE;
}

/* Beyond the link this sends the bytes, and ends the mapping. */
void sdxi_mem_dirty(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                    const struct sdxi_mapping *mapping, size_t offset,
                    size_t len)
{
    struct sdxi_fn *via = sdxi_ref_fn(cxt, ref);

    if (sdxi_ref_is_far(ref))
        sdxi_link_written(cxt, len);
    else if (via->ops.dirty)
        via->ops.dirty(via->host, mapping, offset, len);
}

enum sdxi_status sdxi_mem_transfer(struct sdxi_cxt *cxt,
                                   const struct sdxi_ref *ref, void *buf,
                                   size_t len, bool write)
{
    struct sdxi_fn *fn = cxt->fn, *via = sdxi_ref_fn(cxt, ref);
    struct sdxi_access access = describe(cxt, ref, len, len, write);
    enum sdxi_status status =
        fn->disturbed ? SDXI_AGAIN : via->ops.transfer(via->host, &access, buf);

    fn->recent_bits = 0;
    /* However short, it may have cost the host a trip to another thread. */
    fn->budget -= SDXI_PAGE_SIZE;
    /* What is done must be recorded, unless a reset leaves no record. */
    if ((fn->must_forget && !sdxi_cxt_is_server(cxt)) ||
        (fn->disturbed && status == SDXI_WAIT))
        return SDXI_AGAIN;
    return status ? setback(cxt, ref, &access, status) : SDXI_DONE;
}

/*
 * Reads a structure by whole words, in order. So no index is torn, and a valid
 * bit, which is always in the first word, is read before what it vouches for.
 */
enum sdxi_status sdxi_mem_read(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                               void *buf, size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = map_structure(cxt, ref, len, false, &mapping);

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
enum sdxi_status sdxi_mem_write(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref, void *buf,
                                size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = sdxi_mem_map(cxt, ref, len, len, true, &mapping);

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(cxt, ref, buf, len, true);

    memcpy(mapping.ptr, buf, len);
    sdxi_mem_dirty(cxt, ref, &mapping, 0, len);
    return SDXI_DONE;
}

/* Waits for the page of a store that is to follow. */
enum sdxi_status sdxi_mem_prepare_store(struct sdxi_cxt *cxt,
                                        const struct sdxi_ref *ref,
                                        unsigned int size)
{
    struct sdxi_mapping mapping;

    return map_structure(cxt, ref, size, true, &mapping);
}

/* Stores 1, 4 or 8 bytes at once, after all that was read or written before. */
enum sdxi_status sdxi_mem_store(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref, uint64_t value,
                                unsigned int size)
{
    sdxi_le64 bytes = sdxi_to_le(64, value);
    struct sdxi_mapping mapping;
    enum sdxi_status status = map_structure(cxt, ref, size, true, &mapping);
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
    sdxi_mem_dirty(cxt, ref, &mapping, 0, size);
    return SDXI_DONE;
}
