/* SPDX-License-Identifier: MIT */
/*
 * Checks of the doorbell and the two indexes.
 *
 * A ring may have several producers, and each can be held up or killed between
 * any two of its steps. So one doorbell may be stale, may name a slot that is
 * not valid, or may never come. Each check here needs more evidence than that.
 */
#include "watch.h"

/* A doorbell of this value names no index. */
#define ANY_INDEX UINT64_MAX

/*
 * A doorbell that finds new work, but names none of it and brings no higher
 * value, comes from a producer that was overtaken. So many in a row would need
 * as many producers.
 */
#define MAX_STALLED 16

#define doorbell_finding(watch, check, ...)                            \
    sdxi_finding(sdxi_watch_fn(watch), check,                          \
                 sdxi_about_cxt((watch)->cxt->id, (watch)->last.site), \
                 __VA_ARGS__)

static bool peek_write_index(struct sdxi_ring_watch *watch, uint64_t *index)
{
    return sdxi_peek_word(watch, watch->layout.write_index, SDXI_ERRV_WRT_IDX,
                          index);
}

static void check_read_index(struct sdxi_ring_watch *watch)
{
    const struct sdxi_cxt *cxt = watch->cxt;
    uint64_t ours = sdxi_watch_read_index(watch), found;

    if (watch->doorbells.read_index_reported ||
        !sdxi_peek_word(watch,
                        watch->layout.sts +
                            offsetof(struct sdxi_cxt_sts, read_index),
                        SDXI_ERRV_CXT_STS, &found))
        return;
    /* A job in flight may have yet to store the index. */
    if (found == ours || (found < ours && cxt->first_job))
        return;
    watch->doorbells.read_index_reported = true;
    doorbell_finding(watch, SDXI_CHECK_READ_INDEX_WRITTEN,
                     "Read_Index was changed from %" PRIu64 " to %" PRIu64
                     " while the context runs",
                     ours, found);
}

/*
 * Returns whether the index is sound. One that is sure to stop the context is
 * no finding, since the error log tells of it.
 */
static bool check_write_index(struct sdxi_ring_watch *watch, uint64_t index)
{
    const struct sdxi_cxt *cxt = watch->cxt;
    bool loaded = watch->phase == SDXI_WATCH_ON;
    uint64_t read_index = sdxi_watch_read_index(watch);
    uint64_t before =
        sdxi_max(watch->doorbells.write_index, loaded ? cxt->write_index : 0);

    if (index < read_index)
        return false;
    if (index - read_index > watch->layout.ring_entries) {
        if (loaded && read_index != cxt->write_index)
            doorbell_finding(watch, SDXI_CHECK_RING_OVERRUN,
                             "Write_Index is %" PRIu64
                             " and Read_Index %" PRIu64
                             ", in a ring of %" PRIu32 " slots",
                             index, read_index, watch->layout.ring_entries);
        return false;
    }
    if (index < before) {
        doorbell_finding(watch, SDXI_CHECK_WRITE_INDEX_WENT_BACK,
                         "Write_Index went from %" PRIu64 " to %" PRIu64
                         " while the context runs",
                         before, index);
        /* The slots that were taken back will be written again. */
        sdxi_watch_from(watch, sdxi_min(index, watch->published));
        watch->doorbells.write_index = index;
        return false;
    }
    return true;
}

/* Returns whether the slot at Write_Index has newly been made valid. */
static bool watch_next_slot(struct sdxi_ring_watch *watch, uint64_t write_index)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    bool comparable =
        history->next_known && write_index == history->write_index;
    uint32_t before = history->next_digest;
    struct sdxi_desc desc;
    uint64_t again;

    history->next_known = write_index - sdxi_watch_read_index(watch) <
                              watch->layout.ring_entries &&
                          sdxi_peek_slot(watch, write_index, &desc);
    /* Another CPU may have reserved and filled the slot in the meantime. */
    if (history->next_known && sdxi_desc_is_valid(&desc))
        history->next_known =
            peek_write_index(watch, &again) && again == write_index;
    history->next_digest = history->next_known && sdxi_desc_is_valid(&desc)
                               ? sdxi_digest(&desc)
                               : 0;
    /* A ring that was emptied may keep its old valid bits. */
    return comparable && history->next_digest && history->next_digest != before;
}

static void check_rising(struct sdxi_ring_watch *watch, bool new_work)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;

    if (watch->last.value > sdxi_min(history->highest, history->published)) {
        history->highest = sdxi_max(history->highest, watch->last.value);
        history->stalled = 0;
    } else if (new_work && ++history->stalled == MAX_STALLED) {
        doorbell_finding(watch, SDXI_CHECK_DOORBELL_VALUE,
                         "the doorbell got %" PRIu64
                         " with Write_Index at %" PRIu64
                         ", and its value has not risen for %d batches",
                         watch->last.value, history->write_index, MAX_STALLED);
        history->stalled = 0;
    }
}

static void check_value(struct sdxi_ring_watch *watch, uint64_t write_index)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    bool new_work = watch->published > history->published;
    bool left_out = watch_next_slot(watch, write_index);
    uint64_t value = watch->last.value;

    history->write_index = write_index;
    if (value == ANY_INDEX)
        return;
    if (value > write_index && history->next_digest)
        doorbell_finding(watch, SDXI_CHECK_WRITE_INDEX_NOT_ADVANCED,
                         "the doorbell got %" PRIu64 " and descriptor %" PRIu64
                         " is valid, but Write_Index is still %" PRIu64,
                         value, write_index, write_index);
    else if (value > write_index || (!value && new_work))
        doorbell_finding(watch, SDXI_CHECK_DOORBELL_VALUE,
                         "the doorbell got %" PRIu64
                         " with Write_Index at %" PRIu64,
                         value, write_index);
    else if (value == write_index && left_out)
        doorbell_finding(watch, SDXI_CHECK_DOORBELL_WITHOUT_WORK,
                         "descriptor %" PRIu64 " was made valid and rung for, "
                         "but Write_Index is still %" PRIu64,
                         write_index, write_index);
    else
        check_rising(watch, new_work);
}

static bool none_is_valid(struct sdxi_ring_watch *watch, uint64_t from,
                          uint64_t end)
{
    struct sdxi_desc desc;

    if (end - from > SDXI_WATCHED_AHEAD)
        return false;
    for (; from < end; from++)
        if (!sdxi_peek_slot(watch, from, &desc) || sdxi_desc_is_valid(&desc))
            return false;
    return true;
}

static void report_early(struct sdxi_ring_watch *watch)
{
    struct sdxi_subject subject =
        sdxi_about_record(watch, watch->doorbells.early);

    subject.site = watch->last.site;
    sdxi_finding(sdxi_watch_fn(watch), SDXI_CHECK_DOORBELL_BEFORE_VALID,
                 subject, "its doorbell came before its valid bit was set");
}

/*
 * A producer rings after it has made a slot valid. A doorbell that no valid
 * slot accounts for, and that names an empty one, came too soon. That does no
 * harm unless the next one does the same, or none follows. A valid slot behind
 * the empty one accounts for a doorbell too, whichever of the two came first.
 */
static void check_early(struct sdxi_ring_watch *watch, bool blocked)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    uint64_t value = watch->last.value, gap = watch->published;
    bool again = history->early < gap && gap == history->write_index;
    bool accounted;

    history->owed += gap - history->published;
    accounted = history->owed || value == ANY_INDEX;
    if (history->owed && value != ANY_INDEX)
        history->owed--;

    if (blocked && value != ANY_INDEX && value > gap && (again || !accounted) &&
        none_is_valid(watch, gap, watch->rung)) {
        if (again)
            report_early(watch);
        history->early = gap;
    } else {
        history->early = SDXI_NO_INDEX;
    }
}

void sdxi_presume_rung(struct sdxi_ring_watch *watch)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;

    history->any = history->unclear = true;
    history->early = history->unrung = SDXI_NO_INDEX;
    history->next_known = false;
    history->stalled = 0;
    watch->rung = UINT64_MAX;
    sdxi_announce(watch);
}

void sdxi_check_doorbell(struct sdxi_ring_watch *watch)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    uint64_t write_index;
    bool blocked;

    check_read_index(watch);
    if (!peek_write_index(watch, &write_index) ||
        !check_write_index(watch, write_index)) {
        sdxi_presume_rung(watch);
        return;
    }

    /* A producer has rung even if an earlier slot holds its own slots back. */
    watch->rung = write_index;
    blocked = sdxi_publish_ring(watch, write_index);
    sdxi_announce(watch);
    if (watch->published == write_index && write_index > history->published)
        sdxi_check_flag(watch, write_index - 1);

    check_early(watch, blocked);
    check_value(watch, write_index);
    history->any = true;
    history->unclear = !blocked && watch->published < write_index;
    history->published = watch->published;
}

void sdxi_watch_queued(struct sdxi_ring_watch *watch)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    struct sdxi_desc desc;
    uint64_t write_index;

    if (!peek_write_index(watch, &write_index) ||
        write_index - sdxi_watch_read_index(watch) > watch->layout.ring_entries)
        return;
    sdxi_publish_ring(watch, write_index);
    sdxi_announce(watch);

    /* The host may have let a doorbell in during any of the peeks. */
    if (history->any || !sdxi_peek_slot(watch, write_index, &desc) ||
        history->any)
        return;
    history->queued_at_start =
        watch->started_unrung && watch->published > watch->first;
    history->owed += watch->published - history->published;
    history->published = watch->published;
    history->write_index = write_index;
    history->next_known = true;
    history->next_digest = sdxi_desc_is_valid(&desc) ? sdxi_digest(&desc) : 0;
}

/* A driver whose admin operations fail has no reason to ring. */
static bool admin_is_stuck(const struct sdxi_fn *fn)
{
    const struct sdxi_cxt *admin = &fn->cxts[SDXI_ADMIN_CXT];

    return sdxi_fn_stopping(fn) &&
           (admin->state == SDXI_CXTV_ERR_FN || admin->loss.valid ||
            admin->first_job || admin->read_index != admin->write_index);
}

void sdxi_check_rung_at_stop(struct sdxi_ring_watch *watch)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;
    struct sdxi_fn *fn = sdxi_watch_fn(watch);
    uint64_t write_index;

    if (peek_write_index(watch, &write_index))
        sdxi_publish_ring(watch, write_index);
    if (history->unclear || atomic_load(&fn->doorbells.missed))
        return;

    if (history->early < watch->published) {
        report_early(watch);
    } else if (history->queued_at_start && !history->any) {
        if (!admin_is_stuck(fn))
            sdxi_finding(fn, SDXI_CHECK_START_NOT_RUNG,
                         sdxi_about_cxt(watch->cxt->id, watch->start_site),
                         "descriptor %" PRIu64 " was queued before a start "
                         "with dv = 0, and no doorbell followed",
                         watch->first);
    } else if (watch->published > history->published &&
               watch->layout.pasid == SDXI_NO_PASID) {
        /* The doorbell may yet come. That of a process may never. */
        history->unrung = history->published;
    }
}

void sdxi_check_rung_at_release(struct sdxi_ring_watch *watch)
{
    struct sdxi_doorbell_history *history = &watch->doorbells;

    if (history->unrung != SDXI_NO_INDEX)
        sdxi_record_finding(watch, history->unrung, SDXI_CHECK_NEVER_RUNG,
                            "it was valid when the context stopped, but no "
                            "doorbell ever came for it");
    history->unrung = SDXI_NO_INDEX;
}
