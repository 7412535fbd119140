/* SPDX-License-Identifier: MIT */
/*
 * Checks of completion blocks. A block is the function's from when its
 * descriptor is published until its signal has changed.
 */
#include "watch.h"

/*
 * In the atomic mode, software may add to a signal that is in use, and other
 * contexts may count it down. A small signal does not move further than this.
 */
#define SIGNAL_DRIFT 0x10000

static bool is_pending(const struct sdxi_record *record)
{
    return record->has_block && !record->signalling;
}

static bool is_simple(const struct sdxi_record *record)
{
    return record->opcode & SDXI_DSC_CSR;
}

/* The earlier descriptors that are yet to signal the same block. */
struct sharers {
    uint64_t count, last;
    bool simple; /* one of them, or the descriptor itself, has csr */
    bool reported;
};

static struct sharers find_sharers(struct sdxi_ring_watch *watch,
                                   uint64_t index)
{
    const struct sdxi_record *record = sdxi_record_at(watch, index);
    struct sharers sharers = {.simple = is_simple(record)};

    watch->unsignalled = sdxi_look_back(watch, index, watch->unsignalled);
    while (watch->unsignalled < index &&
           !is_pending(sdxi_record_at(watch, watch->unsignalled)))
        watch->unsignalled++;

    for (uint64_t i = watch->unsignalled; i < index; i++) {
        struct sdxi_record *other = sdxi_record_at(watch, i);

        if (other->block != record->block || !is_pending(other))
            continue;
        other->signal_known = false;
        sharers.count++;
        sharers.last = i;
        sharers.simple |= is_simple(other);
        sharers.reported |= other->block_reported;
    }
    return sharers;
}

/* Returns whether the sharing is a mistake. */
static bool check_sharing(struct sdxi_ring_watch *watch, uint64_t index,
                          struct sharers sharers)
{
    const struct sdxi_record *record = sdxi_record_at(watch, index);

    if (sharers.reported)
        return true;
    if (record->signal && record->signal <= sharers.count)
        sdxi_record_finding(
            watch, index, SDXI_CHECK_BLOCK_REUSED,
            "descriptor %" PRIu64 " is still in flight with its completion "
            "block at 0x%" PRIx64 ", whose signal of %" PRIu64
            " is too low for %" PRIu64 " descriptors",
            sharers.last, record->block, record->signal, sharers.count + 1);
    else if (sharers.simple)
        sdxi_record_finding(watch, index, SDXI_CHECK_BLOCK_SHARED,
                            "it shares its completion block at 0x%" PRIx64
                            " with descriptor %" PRIu64 " in the simple mode",
                            record->block, sharers.last);
    else
        return false;
    return true;
}

static bool has_error_flag(struct sdxi_ring_watch *watch, uint64_t block)
{
    uint64_t flags;

    return sdxi_peek_word(watch, block + offsetof(struct sdxi_cst_blk, flags),
                          SDXI_ERRV_DSC_CSB, &flags) &&
           flags & SDXI_CST_ER;
}

/* Software may have taken back the blocks of a context that is ending. */
static bool will_run(const struct sdxi_ring_watch *watch)
{
    const struct sdxi_cxt *cxt = watch->cxt;
    const struct sdxi_fn *fn = cxt->task.fn;

    return fn->state == SDXI_GSV_ACTIVE && !fn->must_drop_contexts &&
           !cxt->error && !cxt->stop &&
           (cxt->phase == SDXI_PHASE_RUNNING ||
            watch->phase == SDXI_WATCH_RUNG);
}

void sdxi_check_block(struct sdxi_ring_watch *watch, uint64_t index)
{
    struct sdxi_record *record = sdxi_record_at(watch, index);
    struct sharers sharers;

    if (!is_pending(record) || !will_run(watch))
        return;
    sharers = find_sharers(watch, index);
    if (!sdxi_peek_word(watch, record->block, SDXI_ERRV_DSC_CSB,
                        &record->signal))
        return;
    if (sharers.count) {
        record->block_reported = check_sharing(watch, index, sharers);
    } else {
        record->signal_known = true;
        record->had_error_flag = has_error_flag(watch, record->block);
    }
}

static bool was_overwritten(const struct sdxi_record *record, uint64_t signal)
{
    if (!record->signal_known || signal == record->signal)
        return false;
    if (is_simple(record) || !signal)
        return true;
    return record->signal < SIGNAL_DRIFT &&
           signal - record->signal + SIGNAL_DRIFT > 2 * SIGNAL_DRIFT;
}

void sdxi_check_signal(struct sdxi_ring_watch *watch, uint64_t index,
                       uint64_t old)
{
    const struct sdxi_record *record = sdxi_record_find(watch, index);

    if (!record || !record->has_block || record->block_reported)
        return;
    /* This waits until now, since a block that cannot be written is a fault. */
    if (record->had_error_flag)
        sdxi_record_finding(watch, index, SDXI_CHECK_BLOCK_NOT_CLEARED,
                            "its completion block at 0x%" PRIx64
                            " has er set already",
                            record->block);
    if (was_overwritten(record, old))
        sdxi_record_finding(watch, index, SDXI_CHECK_BLOCK_OVERWRITTEN,
                            "the signal of its completion block at 0x%" PRIx64
                            " was changed from 0x%" PRIx64 " to 0x%" PRIx64
                            " in flight",
                            record->block, record->signal, old);
    else if (!old && !is_simple(record))
        sdxi_record_finding(watch, index, SDXI_CHECK_SIGNAL_UNDERFLOW,
                            "the signal of its completion block at 0x%" PRIx64
                            " is 0 already, and goes to -1",
                            record->block);
}
