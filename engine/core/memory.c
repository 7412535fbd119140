/* SPDX-License-Identifier: MIT */
/* Reads and writes of small structures, in any space. */
#include "memory.h"

/* With this cache, a run of descriptors asks the host once for each page. */
static inline enum sdxi_status map_structure(struct sdxi_task *task,
                                             const struct sdxi_ref *ref,
                                             size_t len, bool write,
                                             struct sdxi_mapping *mapping)
{
    struct sdxi_turn *turn = &task->fn->turn;
    struct sdxi_recent_page *recent = &turn->recent[ref->step];
    size_t left = sdxi_page_left(ref->addr), skip;

    if (ref->sfunc || turn->cancelled)
        return sdxi_mem_look_up(task, ref, len, len, write, mapping);
    if (!(turn->recent_valid & SDXI_BIT(ref->step)) ||
        recent->pasid != ref->pasid || recent->write < write ||
        ref->addr - recent->addr >= recent->mapping.len) {
        enum sdxi_status status;

        /* The host is to hear of the real access that may follow a peek. */
        if (turn->peeking)
            return sdxi_mem_look_up(task, ref, len, len, write, mapping);
        status =
            sdxi_mem_look_up(task, ref, left, left, write, &recent->mapping);
        if (status)
            return status;
        recent->addr = ref->addr;
        recent->pasid = ref->pasid;
        recent->write = write;
        turn->recent_valid |= SDXI_BIT(ref->step);
    }
    skip = ref->addr - recent->addr;
    mapping->ptr = recent->mapping.ptr ? recent->mapping.ptr + skip : NULL;
    mapping->len = len;
    mapping->owner = recent->mapping.owner;
    return SDXI_DONE;
}

enum sdxi_status sdxi_mem_transfer(struct sdxi_task *task,
                                   const struct sdxi_ref *ref, void *buf,
                                   size_t len, bool write)
{
    struct sdxi_access access = sdxi_mem_describe(task, ref, len, len, write);

    return ref->space->transfer(task, ref, &access, buf);
}

enum sdxi_status sdxi_mem_read(struct sdxi_task *task,
                               const struct sdxi_ref *ref, void *buf,
                               size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = map_structure(task, ref, len, false, &mapping);
    uint8_t *from;

    if (status)
        return status;
    from = mapping.ptr;
    if (!from)
        return sdxi_mem_transfer(task, ref, buf, len, false);

    SDXI_NOTIFY(task->fn, accessing, ref, &mapping, false);
    for (size_t i = 0; i < len; i += sizeof(uint64_t)) {
        uint64_t word = atomic_load_explicit(
            (_Atomic uint64_t *)(void *)(from + i), memory_order_acquire);

        memcpy((uint8_t *)buf + i, &word, sizeof(word));
    }
    return SDXI_DONE;
}

bool sdxi_mem_peek(struct sdxi_task *task, const struct sdxi_ref *ref,
                   void *buf, size_t len)
{
    struct sdxi_turn *turn = &task->fn->turn;
    bool was_peeking = turn->peeking;
    enum sdxi_status status;

    turn->peeking = true;
    status = sdxi_mem_read(task, ref, buf, len);
    turn->peeking = was_peeking;
    return !status;
}

struct sdxi_mapping sdxi_mem_locate(struct sdxi_task *task,
                                    const struct sdxi_ref *ref, size_t len)
{
    struct sdxi_turn *turn = &task->fn->turn;
    bool was_peeking = turn->peeking;
    struct sdxi_mapping mapping;

    turn->peeking = true;
    if (map_structure(task, ref, len, false, &mapping))
        mapping = (struct sdxi_mapping){.len = len};
    turn->peeking = was_peeking;
    return mapping;
}

enum sdxi_status sdxi_mem_write(struct sdxi_task *task,
                                const struct sdxi_ref *ref, void *buf,
                                size_t len)
{
    struct sdxi_mapping mapping;
    enum sdxi_status status = sdxi_mem_map(task, ref, len, len, true, &mapping);

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(task, ref, buf, len, true);

    memcpy(mapping.ptr, buf, len);
    sdxi_mem_written(task, ref, &mapping, 0, len);
    return SDXI_DONE;
}

enum sdxi_status sdxi_mem_prepare_store(struct sdxi_task *task,
                                        const struct sdxi_ref *ref,
                                        unsigned int size)
{
    struct sdxi_mapping mapping;

    return map_structure(task, ref, size, true, &mapping);
}

enum sdxi_status sdxi_mem_store(struct sdxi_task *task,
                                const struct sdxi_ref *ref, uint64_t value,
                                unsigned int size)
{
    sdxi_le64 bytes = sdxi_to_le(64, value);
    struct sdxi_mapping mapping;
    enum sdxi_status status = map_structure(task, ref, size, true, &mapping);
    void *to;

    if (status)
        return status;
    if (!mapping.ptr)
        return sdxi_mem_transfer(task, ref, &bytes, size, true);

    SDXI_NOTIFY(task->fn, accessing, ref, &mapping, true);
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
    sdxi_mem_written(task, ref, &mapping, 0, size);
    return SDXI_DONE;
}
