/*
 * SDXI function: page requests
 *
 * A context that misses a page asks for it and for the missing pages after it,
 * in one group, and waits alone. A response says only "try again", or that some
 * page of the group was refused: then the first is asked for by itself.
 *
 * SdxiPri is guarded by the device's lock. Requests and responses also hold the
 * BQL, so no response overtakes the rest of its group.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitmap.h"
#include "sdxi.h"
#include "trace.h"

/* After this many grants that leave it missing, a page counts as refused. */
#define SDXI_PRI_MAX_ROUNDS 1000

/* When to try again if there is no room for a request, here or in the IOMMU. */
#define SDXI_PRI_RETRY_MS   5

static uint64_t sdxi_page_of(const struct sdxi_access *access)
{
    return QEMU_ALIGN_DOWN(access->addr, SDXI_PAGE_SIZE);
}

static bool sdxi_fault_matches(const SdxiPageFault *fault,
                               const struct sdxi_access *access)
{
    return fault->rounds && fault->addr == sdxi_page_of(access) &&
           fault->pasid == access->pasid;
}

void sdxi_pri_abandon(void *host, uint16_t cxt)
{
    SdxiState *s = host;

    s->pri.faults[cxt] = (SdxiPageFault) { };
}

void sdxi_pri_satisfied(SdxiState *s, const struct sdxi_access *access)
{
    SdxiPageFault *fault = &s->pri.faults[access->cxt];

    /* To have read the page does not help a write that waits for it. */
    if (sdxi_fault_matches(fault, access) && access->write >= fault->write) {
        sdxi_pri_abandon(s, access->cxt);
    }
}

static void sdxi_pri_update_status(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t *status = pdev->config + pdev->exp.pri_cap + PCI_PRI_STATUS;

    if (!pcie_pri_enabled(pdev) && !s->pri.outstanding) {
        pci_word_test_and_set_mask(status, PCI_PRI_STATUS_STOPPED);
    } else {
        pci_word_test_and_clear_mask(status, PCI_PRI_STATUS_STOPPED);
    }
}

static void sdxi_group_end(SdxiState *s, SdxiPageGroup *group, bool refused)
{
    SdxiPageFault *fault = &s->pri.faults[group->cxt];

    if (fault->group == group) {
        fault->group = NULL;
        fault->refused = refused ? group->pages : 0;
    }
    s->pri.outstanding -= group->pages;
    group->pages = 0;
}

/* In rotation, so that a stale response is unlikely to find a new group. */
static SdxiPageGroup *sdxi_group_find_free(SdxiPri *pri)
{
    for (unsigned i = 0; i < SDXI_PRI_GROUPS; i++) {
        SdxiPageGroup *group = &pri->groups[pri->next_group];

        pri->next_group = (pri->next_group + 1) % SDXI_PRI_GROUPS;
        if (!group->pages) {
            return group;
        }
    }
    return NULL;
}

/*
 * Takes a group, and cuts *pages down to its size. A group gets a part of the
 * credits that are left, so that slow pages cannot easily use them all up.
 */
static SdxiPageGroup *sdxi_group_begin(SdxiState *s, SdxiPageFault *fault,
                                       uint16_t cxt, uint64_t *pages)
{
    SdxiPri *pri = &s->pri;
    unsigned credits = MIN(pcie_pri_get_req_alloc(PCI_DEVICE(s)),
                           SDXI_PRI_CAPACITY);
    SdxiPageGroup *group = sdxi_group_find_free(pri);
    unsigned room;

    if (!group || credits <= pri->outstanding) {
        return NULL;
    }
    room = fault->refused ? 1 : DIV_ROUND_UP(credits - pri->outstanding, 8);
    while (ctpop64(*pages) > room) {
        *pages &= ~pow2floor(*pages);
    }

    *group = (SdxiPageGroup) { fault->pasid, cxt, ctpop64(*pages) };
    pri->outstanding += group->pages;
    fault->group = group;
    return group;
}

static int sdxi_group_send(SdxiState *s, SdxiPageGroup *group,
                           const struct sdxi_access *access, uint64_t pages)
{
    unsigned index = group - s->pri.groups;
    uint64_t first = sdxi_page_of(access);
    int ret = 0;

    trace_sdxi_pri_request(s->name, access->cxt, access->pasid, index, first,
                           group->pages, access->write);
    while (pages && !ret) {
        uint64_t page = first + ctz64(pages) * SDXI_PAGE_SIZE;

        pages &= pages - 1;
        ret = pci_pri_request_page(PCI_DEVICE(s), access->pasid, false, false,
                                   page, !pages, index, !access->write,
                                   access->write);
    }
    return ret;
}

static enum sdxi_status sdxi_pri_starve(SdxiState *s, uint16_t cxt)
{
    set_bit(cxt, s->pri.starved);
    timer_mod_anticipate(s->pri.timer, qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) +
                                       SDXI_PRI_RETRY_MS);
    return SDXI_WAIT;
}

static void sdxi_pri_retry(void *opaque)
{
    SdxiState *s = opaque;
    unsigned long count = s->params.contexts;

    sdxi_lock(s);
    for (unsigned long cxt = find_first_bit(s->pri.starved, count); cxt < count;
         cxt = find_next_bit(s->pri.starved, count, cxt + 1)) {
        clear_bit(cxt, s->pri.starved);
        sdxi_fn_wake(s->fn, cxt);
    }
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

static enum sdxi_status sdxi_pri_give_up(SdxiState *s,
                                         struct sdxi_access *access,
                                         const char *why)
{
    sdxi_pri_abandon(s, access->cxt);
    return sdxi_untranslatable(access, why);
}

static enum sdxi_status sdxi_pri_ask(SdxiState *s, struct sdxi_access *access,
                                     uint64_t missing)
{
    SdxiPageFault *fault = &s->pri.faults[access->cxt];
    SdxiPageGroup *group;
    int ret;

    if (!sdxi_fault_matches(fault, access) || fault->write != access->write) {
        *fault = (SdxiPageFault) {
            .addr = sdxi_page_of(access),
            .pasid = access->pasid,
            .write = access->write,
        };
    }
    if (fault->group) {
        return SDXI_WAIT;
    }
    if (fault->refused == 1) {
        return sdxi_pri_give_up(s, access, "the page request was refused");
    }
    if (fault->rounds == SDXI_PRI_MAX_ROUNDS) {
        return sdxi_pri_give_up(s, access, "the page is granted time and "
                                           "again, but has no translation");
    }

    group = sdxi_group_begin(s, fault, access->cxt, &missing);
    if (!group) {
        return sdxi_pri_starve(s, access->cxt);
    }
    fault->rounds++;

    /* The IOMMU's queue is wherever the guest says, our own BARs included. */
    sdxi_unlock(s);
    ret = sdxi_group_send(s, group, access, missing);
    sdxi_lock(s);
    if (!ret || !s->worker.running) {
        return SDXI_WAIT;
    }

    sdxi_group_end(s, group, false);
    if (ret == -ENOSPC) {
        return sdxi_pri_starve(s, access->cxt);
    }
    return sdxi_pri_give_up(s, access, "the page is missing, and the IOMMU "
                                       "takes no request for it");
}

/*
 * With the BQL. Bit n of missing stands for the n-th page from that of the
 * access, and bit 0 is set.
 */
enum sdxi_status sdxi_pri_request(SdxiState *s, struct sdxi_access *access,
                                  uint64_t missing)
{
    enum sdxi_status status;

    if (!pcie_pri_get_req_alloc(PCI_DEVICE(s))) {
        return sdxi_untranslatable(access, "the page is missing, and PRI is "
                                           "disabled or has no allocation");
    }
    sdxi_lock(s);
    status = sdxi_pri_ask(s, access, missing);
    sdxi_unlock(s);
    return status;
}

void sdxi_pri_response(SdxiState *s, uint32_t pasid,
                       const IOMMUPRIResponse *response)
{
    unsigned index = response->prgi % SDXI_PRI_GROUPS;
    SdxiPageGroup *group = &s->pri.groups[index];
    bool granted = response->response_code == IOMMU_PRI_RESP_SUCCESS;

    trace_sdxi_pri_response(s->name, pasid, index, granted);
    sdxi_lock(s);
    if (group->pages && group->pasid == pasid) {
        sdxi_group_end(s, group, !granted);
        sdxi_fn_wake(s->fn, group->cxt);
        sdxi_pri_update_status(s);
    }
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

/* Expects no more responses. Contexts that waited for one ask again. */
void sdxi_pri_reset(SdxiState *s)
{
    sdxi_lock(s);
    for (unsigned i = 0; i < SDXI_PRI_GROUPS; i++) {
        SdxiPageGroup *group = &s->pri.groups[i];

        if (group->pages) {
            sdxi_group_end(s, group, false);
            sdxi_fn_wake(s->fn, group->cxt);
        }
    }
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

void sdxi_pri_control_written(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t *control = pdev->config + pdev->exp.pri_cap + PCI_PRI_CTRL;

    if (pci_word_test_and_clear_mask(control, PCI_PRI_CTRL_RESET) &&
        !pcie_pri_enabled(pdev)) {
        sdxi_pri_reset(s);
    }
    sdxi_pri_update_status(s);
}

void sdxi_pri_init(SdxiState *s)
{
    s->pri.faults = g_new0(SdxiPageFault, s->params.contexts);
    s->pri.starved = bitmap_new(s->params.contexts);
    s->pri.timer = timer_new_ms(QEMU_CLOCK_VIRTUAL, sdxi_pri_retry, s);
}

void sdxi_pri_exit(SdxiState *s)
{
    timer_free(s->pri.timer);
}

void sdxi_pri_finalize(SdxiState *s)
{
    g_free(s->pri.faults);
    g_free(s->pri.starved);
}
