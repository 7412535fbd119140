/* SPDX-License-Identifier: MIT */
/*
 * The check for a descriptor that is published before it is complete. It is
 * published once it has its valid bit and Write_Index covers it, and software
 * may store nothing more into its slot from then on.
 *
 * Only the host can see software's stores, so this is a feature of its own,
 * which a function has only if its host has watch_stores(). The host watches
 * memory and not addresses, and a ring's pages may have moved since it began.
 * So a store is reported only if the function takes the descriptor from there.
 */
#include <stdlib.h>

#include "../../core/ring.h"
#include "check.h"
#include "checker.h"

#define SLOT_BYTES     sizeof(struct sdxi_desc)
#define SLOTS_PER_WORD 64

/* A store that came too late. */
struct late_store {
    bool found;
    unsigned int offset; /* within the slot */
    uint64_t index, site;
};

/* The slot of the last store, if no doorbell has come since. */
struct open_slot {
    uint64_t bytes; /* a bit for each byte that was stored, or 0 for no slot */
    unsigned int slot;
    bool taken; /* the function has taken it meanwhile, as this descriptor */
    uint64_t index;
};

struct ring_watch {
    uint64_t epoch; /* the watch has begun if this is the function's */
    unsigned int descriptors_left;
    const uint8_t *write_index, *pages[SDXI_STORE_WATCH_PAGES];
    uint64_t first_index; /* those below were covered before the watch */

    /*
     * A bit for each slot that software has filled since the function last took
     * it, and one for each that it has filled since the last doorbell.
     */
    uint64_t filled[SDXI_STORE_WATCH_SLOTS / SLOTS_PER_WORD];
    uint64_t unrung[SDXI_STORE_WATCH_SLOTS / SLOTS_PER_WORD];
    struct open_slot open;
    struct late_store late;
};

struct store_check {
    struct sdxi_feature feature;
    uint64_t epoch; /* it starts at 1, and advances to end every watch */
    struct ring_watch rings[];
};

static struct store_check *check_of(struct sdxi_feature *self)
{
    return SDXI_CONTAINER_OF(self, struct store_check, feature);
}

/* Returns NULL unless the context's ring is being watched. */
static struct ring_watch *watch_of(struct sdxi_feature *self,
                                   const struct sdxi_cxt *cxt)
{
    struct ring_watch *watch = &check_of(self)->rings[cxt->id];

    return watch->epoch == check_of(self)->epoch && watch->descriptors_left
               ? watch
               : NULL;
}

static bool has_slot(const uint64_t *set, unsigned int slot)
{
    return set[slot / SLOTS_PER_WORD] & SDXI_BIT(slot % SLOTS_PER_WORD);
}

static void add_slot(uint64_t *set, unsigned int slot)
{
    set[slot / SLOTS_PER_WORD] |= SDXI_BIT(slot % SLOTS_PER_WORD);
}

static void remove_slot(uint64_t *set, unsigned int slot)
{
    set[slot / SLOTS_PER_WORD] &= ~SDXI_BIT(slot % SLOTS_PER_WORD);
}

static struct sdxi_mapping locate(struct sdxi_cxt *cxt, uint64_t addr,
                                  enum sdxi_err_step step, size_t len)
{
    return sdxi_mem_locate(&cxt->task,
                           SDXI_REF(NULL, addr, cxt->layout.pasid, step), len);
}

static struct sdxi_mapping locate_write_index(struct sdxi_cxt *cxt)
{
    return locate(cxt, cxt->layout.write_index, SDXI_ERRV_WRT_IDX,
                  sizeof(uint64_t));
}

/* Each part goes to the host at once, since the next look may end it. */
static void show_to_host(struct ring_watch *watch, struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->task.fn;
    uint64_t size =
        sdxi_min(cxt->layout.ring_entries, SDXI_STORE_WATCH_SLOTS) * SLOT_BYTES;
    struct sdxi_mapping mapping = locate_write_index(cxt);

    memset(watch->pages, 0, sizeof(watch->pages));
    watch->write_index = mapping.ptr;
    if (!mapping.ptr)
        return;
    fn->ops.watch_stores(fn->host, cxt->id, SDXI_WATCH_WRITE_INDEX, &mapping);
    for (size_t offset = 0, page = 0; offset < size; offset += mapping.len) {
        uint64_t addr = cxt->layout.ring + offset;

        mapping = locate(cxt, addr, SDXI_ERRV_DSC_GEN,
                         sdxi_min(size - offset, sdxi_page_left(addr)));
        watch->pages[page++] = mapping.ptr;
        if (mapping.ptr)
            fn->ops.watch_stores(fn->host, cxt->id, offset, &mapping);
    }
}

/* Whether a slot and Write_Index are still where the host watches them. */
static bool is_in_place(const struct ring_watch *watch, struct sdxi_cxt *cxt,
                        unsigned int slot)
{
    uint64_t ring = cxt->layout.ring, addr = ring + slot * SLOT_BYTES;
    uint64_t skip = sdxi_min(addr - ring, addr % SDXI_PAGE_SIZE);
    const uint8_t *page =
        watch->pages[(ring % SDXI_PAGE_SIZE + (addr - ring)) / SDXI_PAGE_SIZE];

    return page &&
           page + skip ==
               locate(cxt, addr, SDXI_ERRV_DSC_GEN, SLOT_BYTES).ptr &&
           watch->write_index == locate_write_index(cxt).ptr;
}

static void begin_watch(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct ring_watch *watch = &check_of(self)->rings[cxt->id];

    if (watch->epoch == check_of(self)->epoch)
        return;
    *watch = (struct ring_watch){.epoch = check_of(self)->epoch,
                                 .descriptors_left = SDXI_STORE_WATCH_SLOTS,
                                 .first_index = cxt->write_index};
    show_to_host(watch, cxt);
}

static void report(struct sdxi_fn *fn, struct sdxi_subject subject,
                   unsigned int offset)
{
    sdxi_finding(fn, SDXI_CHECK_PUBLISHED_EARLY, subject,
                 "byte %u of its slot was written when it already had vl = 1 "
                 "and Write_Index covered it",
                 offset);
}

static void on_taken(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct ring_watch *watch;
    struct late_store late;
    uint64_t slot;

    begin_watch(self, cxt);
    watch = watch_of(self, cxt);
    if (!watch)
        return;
    slot = job->index % cxt->layout.ring_entries;
    if (slot >= SDXI_STORE_WATCH_SLOTS)
        return;

    remove_slot(watch->filled, slot);
    remove_slot(watch->unrung, slot);
    if (watch->open.bytes && watch->open.slot == slot) {
        watch->open.taken = true;
        watch->open.index = job->index;
    }
    late = watch->late;
    watch->late.found &= late.index > job->index;

    if (!is_in_place(watch, cxt, slot)) {
        watch->late.found = false;
        watch->open = (struct open_slot){0};
        show_to_host(watch, cxt);
    } else if (late.found && late.index == job->index) {
        struct sdxi_subject subject = sdxi_about_job(job);

        subject.site = late.site;
        report(self->fn, subject, late.offset);
    }
    watch->descriptors_left--;
}

static enum sdxi_status on_doorbell_write(struct sdxi_feature *self,
                                          struct sdxi_cxt *cxt, uint64_t value,
                                          unsigned int size)
{
    struct ring_watch *watch = watch_of(self, cxt);

    if (watch) {
        memset(watch->unrung, 0, sizeof(watch->unrung));
        watch->open = (struct open_slot){0};
    }
    return SDXI_DONE;
}

static void on_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                       const struct sdxi_layout *layout)
{
    check_of(self)->rings[cxt->id].epoch = 0;
}

static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    check_of(self)->epoch++;
}

static void free_check(struct sdxi_feature *self)
{
    free(check_of(self));
}

static const struct sdxi_feature_kind kind = {"store check", free_check};

bool sdxi_store_check_attach(struct sdxi_fn *fn)
{
    static const struct sdxi_hooks hooks = {
        .contexts_dropped = on_contexts_dropped,
        .loading = on_loading,
        .doorbell_write = on_doorbell_write,
        .idle = begin_watch,
        .taken = on_taken,
    };
    struct store_check *check = calloc(
        1, sizeof(*check) + fn->config.contexts * sizeof(check->rings[0]));

    if (!check)
        return false;
    check->epoch = 1;
    sdxi_feature_attach(fn, &check->feature, &kind, &hooks);
    return true;
}

/*
 * Whether a store finds its slot published. If so, this gives the index of the
 * descriptor there.
 */
static bool is_published(const struct sdxi_cxt *cxt,
                         const struct sdxi_store *store, uint64_t *index)
{
    uint64_t entries = cxt->layout.ring_entries;
    uint64_t slot = store->offset / SLOT_BYTES;
    uint64_t covered = store->write_index - cxt->read_index;
    uint64_t ahead = (slot + entries - cxt->read_index % entries) % entries;

    *index = cxt->read_index + ahead;
    return store->first_byte & SDXI_DSC_VL && ahead < covered &&
           covered <= entries;
}

/*
 * A store to a published slot is this check's unless a doorbell has followed
 * the filling of the slot. Then it is another descriptor's, and
 * slot-rewritten's. A slot that was never filled is valid by a stale bit.
 */
static void check_published(struct ring_watch *watch, struct sdxi_cxt *cxt,
                            const struct sdxi_store *store, uint64_t index)
{
    unsigned int slot = store->offset / SLOT_BYTES;
    bool stale = !has_slot(watch->filled, slot) && index >= watch->first_index;

    if ((has_slot(watch->unrung, slot) || stale) && !watch->late.found)
        watch->late = (struct late_store){true, store->offset % SLOT_BYTES,
                                          index, sdxi_site_now(cxt->task.fn)};
}

/*
 * A busy function may take a descriptor between its valid bit and the next
 * store. That store is late if it goes on to bytes that software has yet to
 * fill, unless it can be for the next descriptor that uses the slot.
 */
static bool was_overtaken(const struct open_slot *open,
                          const struct sdxi_cxt *cxt,
                          const struct sdxi_store *store, uint64_t bytes)
{
    uint64_t entries = cxt->layout.ring_entries;

    return open->taken && !(open->bytes & bytes) && entries > 1 &&
           store->write_index - open->index <= entries;
}

static void note_store(struct ring_watch *watch, struct sdxi_cxt *cxt,
                       const struct sdxi_store *store)
{
    struct open_slot *open = &watch->open;
    unsigned int slot = store->offset / SLOT_BYTES;
    unsigned int offset = store->offset % SLOT_BYTES;
    uint64_t bytes =
        SDXI_BITS(sdxi_min(offset + store->len, SLOT_BYTES) - 1, offset);

    if (open->slot != slot)
        *open = (struct open_slot){.slot = slot};
    if (was_overtaken(open, cxt, store, bytes)) {
        struct sdxi_fn *fn = cxt->task.fn;
        struct sdxi_subject subject =
            sdxi_about_cxt(cxt->id, sdxi_site_now(fn));

        subject.index = open->index;
        report(fn, subject, offset);
    }
    open->taken = false;
    open->bytes |= bytes;
    add_slot(watch->filled, slot);
    add_slot(watch->unrung, slot);
}

static bool is_running(const struct sdxi_cxt *cxt)
{
    const struct sdxi_fn *fn = cxt->task.fn;

    return fn->state == SDXI_GSV_ACTIVE && !fn->must_drop_contexts &&
           cxt->phase == SDXI_PHASE_RUNNING;
}

bool sdxi_fn_store_begins(struct sdxi_fn *fn, const struct sdxi_store *store)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &kind);
    struct ring_watch *watch;
    struct sdxi_cxt *cxt;
    uint64_t index;

    if (!self || store->cxt >= fn->config.contexts)
        return false;
    cxt = &fn->cxts[store->cxt];
    watch = watch_of(self, cxt);
    if (!watch || !is_running(cxt) || !store->len ||
        store->offset / SLOT_BYTES >=
            sdxi_min(cxt->layout.ring_entries, SDXI_STORE_WATCH_SLOTS))
        return false;

    if (is_published(cxt, store, &index))
        check_published(watch, cxt, store, index);
    else
        note_store(watch, cxt, store);
    return true;
}
