/*
 * SDXI function: page requests
 *
 * A context that misses a page asks for it and for the missing pages after it,
 * in one page request group (PRG), while other contexts go on. A response says
 * only "try again", or that some page of the PRG was refused. The first page is
 * then asked for by itself.
 *
 * For an access by RKey, the target asks, while the fault stays on record with
 * the origin, which has the context.
 *
 * The function group's lock guards SdxiPri. Requests and responses also hold
 * the BQL, so no response overtakes the rest of its PRG.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bitmap.h"
#include "sdxi.h"
#include "trace.h"

/* After this many grants that leave it missing, a page counts as refused. */
#define SDXI_PRI_MAX_ROUNDS 1000

/* A request that finds no room, here or in the IOMMU, is retried this soon. */
#define SDXI_PRI_RETRY_MS   5

static uint64_t sdxi_page_of(const struct sdxi_access *access)
{
    return QEMU_ALIGN_DOWN(access->addr, SDXI_PAGE_SIZE);
}

static unsigned sdxi_pri_contexts(SdxiState *s)
{
    return SDXI_TASKS(s->params.contexts);
}

static SdxiPageFault *sdxi_fault_of(const struct sdxi_access *access)
{
    return &((SdxiState *)access->origin)->pri.faults[access->task];
}

static bool sdxi_fault_matches(SdxiState *s, const SdxiPageFault *fault,
                               const struct sdxi_access *access)
{
    return fault->rounds && fault->via == s &&
           fault->addr == sdxi_page_of(access) && fault->pasid == access->pasid;
}

void sdxi_pri_abandon(void *host, uint32_t cxt)
{
    SdxiState *s = host;

    s->pri.faults[cxt] = (SdxiPageFault) { };
}

void sdxi_pri_satisfied(SdxiState *s, const struct sdxi_access *access)
{
    SdxiPageFault *fault = sdxi_fault_of(access);

    /* A successful read does not end the wait of a write to the same page. */
    if (sdxi_fault_matches(s, fault, access) && access->write >= fault->write) {
        sdxi_pri_abandon(access->origin, access->task);
    }
}

bool sdxi_pri_is_outstanding(SdxiState *s, uint32_t pasid)
{
    for (unsigned i = 0; i < SDXI_PRGS; i++) {
        if (s->pri.prgs[i].pages && s->pri.prgs[i].pasid == pasid) {
            return true;
        }
    }
    return false;
}

/* Updates the Stopped bit of the PF's capability, which covers its VFs too. */
static void sdxi_pri_update_status(SdxiState *s)
{
    SdxiState *pf = sdxi_pf(s), *member;
    PCIDevice *pdev = PCI_DEVICE(pf);
    bool stopped = !pcie_pri_enabled(pdev);

    if (!pdev->exp.pri_cap) {
        return;
    }
    SDXI_FOREACH_WITH_VFS(member, pf) {
        stopped &= !member->pri.outstanding;
    }
    pci_set_word_by_mask(pdev->config + pdev->exp.pri_cap + PCI_PRI_STATUS,
                         PCI_PRI_STATUS_STOPPED, stopped);
}

/*
 * A PF and its VFs get equal shares of the page requests that the guest allows,
 * so that none can starve another.
 */
static unsigned sdxi_pri_credits(SdxiState *s)
{
    PCIDevice *pf = PCI_DEVICE(sdxi_pf(s));
    unsigned all = MIN(pcie_pri_get_req_alloc(pf), SDXI_PRI_CAPACITY);

    return MAX(all / (1 + pcie_sriov_num_vfs(pf)), 1);
}

static void sdxi_prg_end(SdxiState *s, SdxiPrg *prg, bool refused)
{
    SdxiPageFault *fault =
        prg->origin ? &prg->origin->pri.faults[prg->cxt] : NULL;

    if (fault && fault->prg == prg) {
        fault->prg = NULL;
        fault->refused = refused ? prg->pages : 0;
    }
    s->pri.outstanding -= prg->pages;
    prg->pages = 0;
}

/* Ends a PRG, and has the context that waited for it try again. */
static void sdxi_prg_answer(SdxiState *s, SdxiPrg *prg, bool refused)
{
    sdxi_prg_end(s, prg, refused);
    if (prg->origin) {
        sdxi_fn_wake(prg->origin->fn, prg->cxt);
        sdxi_worker_kick(prg->origin);
    }
}

/* Indexes are used in rotation, so that a stale response seldom finds a PRG. */
static SdxiPrg *sdxi_prg_find_free(SdxiPri *pri)
{
    for (unsigned i = 0; i < SDXI_PRGS; i++) {
        SdxiPrg *prg = &pri->prgs[pri->next_prg];

        pri->next_prg = (pri->next_prg + 1) % SDXI_PRGS;
        if (!prg->pages) {
            return prg;
        }
    }
    return NULL;
}

/*
 * Takes a PRG, and cuts *pages down to its size. It gets only a part of the
 * credits that are left, so that slow pages cannot easily use them all up.
 */
static SdxiPrg *sdxi_prg_begin(SdxiState *s, const struct sdxi_access *access,
                               uint64_t *pages)
{
    SdxiPageFault *fault = sdxi_fault_of(access);
    SdxiPri *pri = &s->pri;
    unsigned credits = sdxi_pri_credits(s);
    SdxiPrg *prg = sdxi_prg_find_free(pri);
    unsigned room;

    if (!prg || credits <= pri->outstanding) {
        return NULL;
    }
    room = fault->refused ? 1 : DIV_ROUND_UP(credits - pri->outstanding, 8);
    while (ctpop64(*pages) > room) {
        *pages &= ~pow2floor(*pages);
    }

    *prg = (SdxiPrg) {
        .pasid = access->pasid,
        .origin = access->origin,
        .cxt = access->task,
        .pages = ctpop64(*pages),
    };
    pri->outstanding += prg->pages;
    fault->prg = prg;
    return prg;
}

static int sdxi_prg_send(SdxiState *s, SdxiPrg *prg,
                         const struct sdxi_access *access, uint64_t pages)
{
    unsigned index = prg - s->pri.prgs;
    uint64_t first = sdxi_page_of(access);
    int ret = 0;

    trace_sdxi_pri_request(s->name, access->task, access->pasid, index, first,
                           prg->pages, access->write);
    sdxi_timeline_page_request(access, index, prg->pages);
    while (pages && !ret) {
        uint64_t page = first + ctz64(pages) * SDXI_PAGE_SIZE;

        pages &= pages - 1;
        ret = pci_pri_request_page(PCI_DEVICE(s), access->pasid, false, false,
                                   page, !pages, index, !access->write,
                                   access->write);
    }
    return ret;
}

static enum sdxi_status sdxi_pri_retry_later(const struct sdxi_access *access)
{
    SdxiState *s = access->origin;

    set_bit(access->task, s->pri.retrying);
    timer_mod_anticipate(s->pri.timer, qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) +
                                       SDXI_PRI_RETRY_MS);
    return SDXI_WAIT;
}

static void sdxi_pri_retry(void *opaque)
{
    SdxiState *s = opaque;
    unsigned long count = sdxi_pri_contexts(s), *retrying = s->pri.retrying;

    sdxi_lock(s);
    for (unsigned long cxt = find_first_bit(retrying, count); cxt < count;
         cxt = find_next_bit(retrying, count, cxt + 1)) {
        clear_bit(cxt, retrying);
        sdxi_fn_wake(s->fn, cxt);
    }
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

static enum sdxi_status sdxi_pri_give_up(struct sdxi_access *access,
                                         const char *why)
{
    sdxi_pri_abandon(access->origin, access->task);
    return sdxi_untranslatable(access, why);
}

static enum sdxi_status sdxi_pri_send_request(SdxiState *s,
                                              struct sdxi_access *access,
                                              uint64_t missing)
{
    SdxiState *origin = access->origin;
    SdxiPageFault *fault = sdxi_fault_of(access);
    SdxiPrg *prg;
    int ret;

    if (!sdxi_fault_matches(s, fault, access) ||
        fault->write != access->write) {
        *fault = (SdxiPageFault) {
            .via = s,
            .addr = sdxi_page_of(access),
            .pasid = access->pasid,
            .write = access->write,
        };
    }
    if (fault->prg) {
        return SDXI_WAIT;
    }
    if (fault->refused == 1) {
        return sdxi_pri_give_up(access, "the page request was refused");
    }
    if (fault->rounds == SDXI_PRI_MAX_ROUNDS) {
        return sdxi_pri_give_up(access, "the page is granted time and "
                                        "again, but has no translation");
    }

    prg = sdxi_prg_begin(s, access, &missing);
    if (!prg) {
        return sdxi_pri_retry_later(access);
    }
    fault->rounds++;

    /* The IOMMU invalidates each page that it is asked for, and tells us. */
    sdxi_unlock(s);
    ret = sdxi_prg_send(s, prg, access, missing);
    sdxi_lock(s);
    if (!ret || !s->worker.running || !origin->worker.running) {
        return SDXI_WAIT;
    }

    sdxi_prg_end(s, prg, false);
    if (ret == -ENOSPC) {
        return sdxi_pri_retry_later(access);
    }
    return sdxi_pri_give_up(access, "the page is missing, and the IOMMU "
                                    "takes no request for it");
}

/*
 * Requests missing pages, with the BQL held. Bit n of missing stands for the
 * n-th page from that of the access, and bit 0 is set.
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
    status = sdxi_pri_send_request(s, access, missing);
    sdxi_unlock(s);
    return status;
}

void sdxi_pri_response(SdxiState *s, uint32_t pasid,
                       const IOMMUPRIResponse *response)
{
    unsigned index = response->prgi % SDXI_PRGS;
    SdxiPrg *prg = &s->pri.prgs[index];
    bool granted = response->response_code == IOMMU_PRI_RESP_SUCCESS;

    trace_sdxi_pri_response(s->name, pasid, index, granted);
    sdxi_timeline_page_response(s, index, granted);
    sdxi_lock(s);
    if (prg->pages && prg->pasid == pasid) {
        sdxi_prg_answer(s, prg, !granted);
        sdxi_pri_update_status(s);
    } else {
        PCIDevice *pf = PCI_DEVICE(sdxi_pf(s));

        pci_word_test_and_set_mask(pf->config + pf->exp.pri_cap +
                                   PCI_PRI_STATUS, PCI_PRI_STATUS_UPRGI);
    }
    sdxi_unlock(s);
}

/* Gives up on all responses. A context that waited for one asks again. */
void sdxi_pri_reset(SdxiState *s)
{
    sdxi_lock(s);
    for (unsigned i = 0; i < SDXI_PRGS; i++) {
        SdxiPrg *prg = &s->pri.prgs[i];

        if (prg->pages) {
            sdxi_prg_answer(s, prg, false);
        }
    }
    /* A saved state that was refused can leave PRGs that were never counted. */
    s->pri.outstanding = 0;
    sdxi_unlock(s);
    sdxi_pri_update_status(s);
}

/*
 * The guest still has the saved requests, and will answer them. They keep their
 * numbers and credits until then, but belong to no context: those ask again.
 */
bool sdxi_pri_post_load(SdxiState *s, Error **errp)
{
    for (unsigned i = 0; i < SDXI_PRGS; i++) {
        SdxiPrg *prg = &s->pri.prgs[i];

        if (!prg->pages) {
            continue;
        }
        if (prg->pages > SDXI_PRG_MAX_PAGES || !s->params.pasid_bits ||
            prg->pasid >> s->params.pasid_bits) {
            error_setg(errp, "the saved state has an impossible page request");
            return false;
        }
        prg->origin = NULL;
        if (s->no_dma || !sdxi_ats_listen(s, prg->pasid)) {
            prg->pages = 0;
        }
        s->pri.outstanding += prg->pages;
    }
    return true;
}

void sdxi_pri_control_written(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t *control = pdev->config + pdev->exp.pri_cap + PCI_PRI_CTRL;

    if (pci_word_test_and_clear_mask(control, PCI_PRI_CTRL_RESET) &&
        !pcie_pri_enabled(pdev)) {
        SdxiState *member;

        SDXI_FOREACH_WITH_VFS(member, s) {
            sdxi_pri_reset(member);
        }
    }
    sdxi_pri_update_status(s);
}

void sdxi_pri_init(SdxiState *s)
{
    s->pri.faults = g_new0(SdxiPageFault, sdxi_pri_contexts(s));
    s->pri.retrying = bitmap_new(sdxi_pri_contexts(s));
    s->pri.timer = timer_new_ms(QEMU_CLOCK_VIRTUAL, sdxi_pri_retry, s);
}

void sdxi_pri_exit(SdxiState *s)
{
    SdxiState *member;

    sdxi_lock(s);
    QLIST_FOREACH(member, &s->group->members, next) {
        for (unsigned i = 0; i < SDXI_PRGS; i++) {
            if (member->pri.prgs[i].origin == s) {
                member->pri.prgs[i].origin = NULL;
            }
        }
    }
    sdxi_unlock(s);
    timer_free(s->pri.timer);
}

void sdxi_pri_finalize(SdxiState *s)
{
    g_free(s->pri.faults);
    g_free(s->pri.retrying);
}
