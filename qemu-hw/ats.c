/*
 * SDXI function: translation by PASID, and its cache
 *
 * The cache changes only under both the BQL and the group's lock, so either
 * will do for reading it. Under the BQL no invalidation can slip in between a
 * translation and its entry in the cache, and under the lock none can return
 * while the worker still uses the page.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "system/address-spaces.h"
#include "sdxi.h"
#include "trace.h"

#define SDXI_TABLE_PAGES    512
#define SDXI_TABLE_SPAN     (SDXI_TABLE_PAGES * SDXI_PAGE_SIZE)
#define SDXI_PAGE_MASK      (~(uint64_t)(SDXI_PAGE_SIZE - 1))

/*
 * This many tables take 4 MiB, and map 2 GiB. The cache is emptied when it is
 * full.
 */
#define SDXI_MAX_TABLES     1024

/*
 * A PASID takes about 3 KiB, here and in the IOMMU. Beyond this many, those
 * that came first are forgotten, until they are used again.
 */
#define SDXI_MAX_SPACES     4096

/*
 * Forgetting a PASID ends the turn that needed the room. So many go at once, or
 * a long queue of contexts could take turns at evicting each other for ever.
 */
#define SDXI_EVICTED_SPACES 512

/* The translations of an aligned span: a page's address, plus IOMMU_RW bits. */
typedef struct SdxiTable {
    uint64_t base;
    uint64_t entries[SDXI_TABLE_PAGES];
} SdxiTable;

typedef struct SdxiSpace {
    SdxiState *s;
    uint32_t pasid;
    IOMMUNotifier invalidations;
    IOMMUPRINotifier responses;
    GHashTable *tables;     /* by base */
} SdxiSpace;

static SdxiSpace *sdxi_space_find(SdxiState *s, uint32_t pasid)
{
    return g_hash_table_lookup(s->ats.spaces, GUINT_TO_POINTER(pasid));
}

static SdxiTable *sdxi_table_find(SdxiSpace *space, uint64_t addr)
{
    uint64_t base = QEMU_ALIGN_DOWN(addr, SDXI_TABLE_SPAN);

    return space ? g_hash_table_lookup(space->tables, &base) : NULL;
}

static unsigned sdxi_table_index(uint64_t addr)
{
    return addr / SDXI_PAGE_SIZE % SDXI_TABLE_PAGES;
}

static bool sdxi_entry_allows(uint64_t entry, bool write)
{
    return entry & (write ? IOMMU_WO : IOMMU_RO);
}

/* Clears the entries in a range, and returns whether that was all of them. */
static gboolean sdxi_table_invalidate(void *key, void *value, void *opaque)
{
    SdxiTable *table = value;
    IOMMUTLBEntry *range = opaque;
    uint64_t first = MAX(range->iova, table->base);
    uint64_t last = MIN(range->iova | range->addr_mask,
                        table->base + SDXI_TABLE_SPAN - 1);

    if (first > last) {
        return false;
    }
    memset(&table->entries[sdxi_table_index(first)], 0,
           ((last - first) / SDXI_PAGE_SIZE + 1) * sizeof(table->entries[0]));
    return last - first == SDXI_TABLE_SPAN - 1;
}

static void sdxi_space_invalidate(IOMMUNotifier *notifier, IOMMUTLBEntry *range)
{
    SdxiSpace *space = container_of(notifier, SdxiSpace, invalidations);
    SdxiState *s = space->s;

    trace_sdxi_ats_invalidate(s->name, space->pasid, range->iova,
                              range->iova | range->addr_mask);
    sdxi_lock(s);
    s->ats.tables -= g_hash_table_foreach_remove(space->tables,
                                                 sdxi_table_invalidate, range);
    sdxi_mappings_changed(s);
    sdxi_unlock(s);
}

static void sdxi_space_respond(IOMMUPRINotifier *notifier,
                               IOMMUPRIResponse *response)
{
    SdxiSpace *space = container_of(notifier, SdxiSpace, responses);

    sdxi_pri_response(space->s, space->pasid, response);
}

static SdxiSpace *sdxi_space_new(SdxiState *s, uint32_t pasid)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    g_autofree SdxiSpace *space = g_new0(SdxiSpace, 1);

    space->s = s;
    space->pasid = pasid;
    space->responses.notify = sdxi_space_respond;
    if (pci_iommu_init_iotlb_notifier(pdev, &space->invalidations,
                                      sdxi_space_invalidate, space) ||
        pci_iommu_register_iotlb_notifier(pdev, pasid, &space->invalidations)) {
        return NULL;
    }
    /* An IOMMU that cannot respond to page requests will not take them. */
    pci_pri_register_notifier(pdev, pasid, &space->responses);
    space->tables = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                          g_free);

    sdxi_lock(s);
    g_hash_table_insert(s->ats.spaces, GUINT_TO_POINTER(pasid), space);
    g_queue_push_tail(&s->ats.by_age, space);
    sdxi_unlock(s);
    return g_steal_pointer(&space);
}

static void sdxi_space_free(void *opaque)
{
    SdxiSpace *space = opaque;
    PCIDevice *pdev = PCI_DEVICE(space->s);

    pci_pri_unregister_notifier(pdev, space->pasid);
    pci_iommu_unregister_iotlb_notifier(pdev, space->pasid,
                                        &space->invalidations);
    g_hash_table_unref(space->tables);
    g_free(space);
}

/* Forgets the oldest PASID that awaits no response to a page request. */
static void sdxi_space_evict(SdxiState *s)
{
    SdxiSpace *space;

    QEMU_BUILD_BUG_ON(SDXI_MAX_SPACES - SDXI_EVICTED_SPACES < SDXI_PRGS);
    sdxi_lock(s);
    while (space = g_queue_pop_head(&s->ats.by_age),
           sdxi_pri_is_outstanding(s, space->pasid)) {
        g_queue_push_tail(&s->ats.by_age, space);
    }
    g_hash_table_steal(s->ats.spaces, GUINT_TO_POINTER(space->pasid));
    s->ats.tables -= g_hash_table_size(space->tables);
    sdxi_mappings_changed(s);
    sdxi_unlock(s);
    sdxi_space_free(space);
}

/* Registers for the PASID's invalidations and page responses, if it can. */
bool sdxi_ats_listen(SdxiState *s, uint32_t pasid)
{
    if (sdxi_space_find(s, pasid)) {
        return true;
    }
    if (s->ats.by_age.length == SDXI_MAX_SPACES) {
        for (unsigned i = 0; i < SDXI_EVICTED_SPACES; i++) {
            sdxi_space_evict(s);
        }
    }
    return sdxi_space_new(s, pasid);
}

static void sdxi_space_empty(void *key, void *value, void *opaque)
{
    g_hash_table_remove_all(((SdxiSpace *)value)->tables);
}

static void sdxi_space_store(SdxiSpace *space, const SdxiTable *fresh)
{
    SdxiState *s = space->s;
    SdxiTable *table = g_memdup2(fresh, sizeof(*fresh));

    sdxi_lock(s);
    if (s->ats.tables == SDXI_MAX_TABLES) {
        g_hash_table_foreach(s->ats.spaces, sdxi_space_empty, NULL);
        s->ats.tables = 0;
    }
    s->ats.tables += g_hash_table_replace(space->tables, &table->base, table);
    sdxi_unlock(s);
}

/* Asks the IOMMU for one page. The entry is 0 if it has no translation. */
static bool sdxi_ats_request(SdxiState *s, const struct sdxi_access *access,
                             uint64_t page, uint64_t *entry)
{
    IOMMUTLBEntry result;
    uint32_t errors;

    if (pci_ats_request_translation(PCI_DEVICE(s), access->pasid, false, false,
                                    page, SDXI_PAGE_SIZE, !access->write,
                                    &result, 1, &errors) != 1) {
        return false;
    }
    *entry = 0;
    if (result.target_as == &address_space_memory) {
        *entry = result.translated_addr | (page & result.addr_mask) |
                 (result.perm & IOMMU_RW);
    }
    return true;
}

/*
 * Translates from the access on, as far as its buffer and the table go, but no
 * further than one group of page requests past the first missing page. Sets a
 * bit in *missing for each such page, counting from that of the access.
 */
static bool sdxi_table_fill(SdxiState *s, SdxiTable *table,
                            const struct sdxi_access *access, uint64_t *missing)
{
    uint64_t page = access->addr & SDXI_PAGE_MASK;
    unsigned first = sdxi_table_index(page);
    unsigned pages = MIN(DIV_ROUND_UP(access->addr - page + access->ahead,
                                      SDXI_PAGE_SIZE),
                         SDXI_TABLE_PAGES - first);

    QEMU_BUILD_BUG_ON(SDXI_PRG_MAX_PAGES > 64);
    *missing = 0;
    for (unsigned i = 0; i < pages; i++, page += SDXI_PAGE_SIZE) {
        uint64_t *entry = &table->entries[first + i];

        if (!sdxi_entry_allows(*entry, access->write) &&
            !sdxi_ats_request(s, access, page, entry)) {
            return false;
        }
        if (sdxi_entry_allows(*entry, access->write)) {
            continue;
        }
        if (i && !*missing) {
            break;
        }
        *missing |= BIT_ULL(i);
        pages = MIN(pages, SDXI_PRG_MAX_PAGES);
    }
    return true;
}

static enum sdxi_status sdxi_ats_miss(SdxiState *s, void *opaque)
{
    struct sdxi_access *access = opaque;
    SdxiTable *cached = sdxi_table_find(sdxi_space_find(s, access->pasid),
                                        access->addr);
    SdxiTable table = {
        .base = QEMU_ALIGN_DOWN(access->addr, SDXI_TABLE_SPAN),
    };
    uint64_t missing;

    if (s->no_dma) {
        return SDXI_AGAIN;
    }
    if (!pcie_pasid_enabled(PCI_DEVICE(s))) {
        return sdxi_untranslatable(access, "the PASID capability is disabled");
    }
    if (!pcie_ats_enabled(PCI_DEVICE(s))) {
        return sdxi_untranslatable(access, "the ATS capability is disabled");
    }

    if (cached) {
        table = *cached;
    }
    if (!sdxi_table_fill(s, &table, access, &missing)) {
        return sdxi_untranslatable(access, "no IOMMU takes ATS requests");
    }
    if (!sdxi_ats_listen(s, access->pasid)) {
        return sdxi_untranslatable(access, "no IOMMU sends ATS invalidations");
    }
    sdxi_space_store(sdxi_space_find(s, access->pasid), &table);
    return missing ? sdxi_pri_request(s, access, missing) : SDXI_DONE;
}

/* Returns how many bytes of the access the cache maps in one piece, or 0. */
size_t sdxi_ats_lookup(SdxiState *s, const struct sdxi_access *access,
                       hwaddr *phys)
{
    SdxiTable *table = sdxi_table_find(sdxi_space_find(s, access->pasid),
                                       access->addr);
    unsigned i = sdxi_table_index(access->addr);
    size_t offset = access->addr % SDXI_PAGE_SIZE;
    size_t len = SDXI_PAGE_SIZE - offset;

    if (!table || !sdxi_entry_allows(table->entries[i], access->write)) {
        return 0;
    }
    *phys = (table->entries[i] & SDXI_PAGE_MASK) + offset;
    while (len < access->len && ++i < SDXI_TABLE_PAGES &&
           table->entries[i] == table->entries[i - 1] + SDXI_PAGE_SIZE) {
        len += SDXI_PAGE_SIZE;
    }
    return MIN(len, access->len);
}

/*
 * Translates a peek under the BQL, with no page request and no change to the
 * cache. Only a PASID whose invalidations the function hears can be peeked at.
 */
bool sdxi_ats_peek(SdxiState *s, const struct sdxi_access *access, hwaddr *phys)
{
    uint64_t entry;

    if (!sdxi_space_find(s, access->pasid) ||
        !sdxi_ats_request(s, access, access->addr & SDXI_PAGE_MASK, &entry)) {
        return false;
    }
    *phys = (entry & SDXI_PAGE_MASK) + access->addr % SDXI_PAGE_SIZE;
    return sdxi_entry_allows(entry, false);
}

/* Translates an access for the worker. It drops the lock on a cache miss. */
enum sdxi_status sdxi_ats_translate(SdxiState *s, struct sdxi_access *access,
                                    hwaddr *phys, size_t *len)
{
    if (!s->params.pasid_bits || access->pasid >> s->params.pasid_bits) {
        return sdxi_untranslatable(access,
                                   "that PASID is wider than pasid-bits");
    }

    *len = sdxi_ats_lookup(s, access, phys);
    if (!*len) {
        enum sdxi_status status = sdxi_call_with_bql(s, sdxi_ats_miss, access);

        if (status) {
            return status;
        }
        *len = sdxi_ats_lookup(s, access, phys);
        if (!*len || !s->worker.running) {
            return SDXI_AGAIN;
        }
    }
    sdxi_pri_satisfied(s, access);
    return SDXI_DONE;
}

static GHashTable *sdxi_spaces_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, sdxi_space_free);
}

void sdxi_ats_init(SdxiState *s)
{
    s->ats.spaces = sdxi_spaces_new();
}

/* Forgets every PASID, and so the page requests made under them. */
void sdxi_ats_reset(SdxiState *s)
{
    g_autoptr(GHashTable) old = s->ats.spaces;

    sdxi_lock(s);
    g_queue_clear(&s->ats.by_age);
    s->ats = (SdxiAts) { .spaces = sdxi_spaces_new() };
    sdxi_mappings_changed(s);
    sdxi_unlock(s);
    sdxi_pri_reset(s);
}

void sdxi_ats_finalize(SdxiState *s)
{
    g_queue_clear(&s->ats.by_age);
    g_clear_pointer(&s->ats.spaces, g_hash_table_unref);
}
