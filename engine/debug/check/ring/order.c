/* SPDX-License-Identifier: MIT */
/*
 * Checks of order. Two descriptors of a context race unless a fence stands
 * between them, or software could know that the first had ended before it
 * published the second. Whether they ran at the same time does not matter.
 */
#include "../../../core/operation.h"
#include "watch.h"

static enum sdxi_role role_of(const struct sdxi_op_def *op,
                              const struct sdxi_desc *desc)
{
    switch (sdxi_desc_op(desc)) {
    case SDXI_OP_WRT_IMM:
        return SDXI_GET(SDXI_WRT_IMM_BSIZE, sdxi_from_le(32, desc->param)) <
                       sizeof(uint64_t)
                   ? SDXI_ROLE_FLAG
                   : SDXI_ROLE_STORE;
    case SDXI_OP_INTR:
        return SDXI_ROLE_INTERRUPT;
    default:
        if (!op || !op->buffers)
            return SDXI_ROLE_OTHER;
        return op->modify ? SDXI_ROLE_FLAG : SDXI_ROLE_COPY;
    }
}

static bool moves_data(const struct sdxi_record *record)
{
    return record->role != SDXI_ROLE_OTHER &&
           record->role != SDXI_ROLE_INTERRUPT;
}

static bool can_be_polled(const struct sdxi_record *record)
{
    return record->role == SDXI_ROLE_STORE || record->role == SDXI_ROLE_FLAG;
}

/* Whether the record's descriptor may still run when a later one begins. */
static bool is_open_at(const struct sdxi_record *record, uint64_t later)
{
    return moves_data(record) && later < record->known_from;
}

void sdxi_order_publish(struct sdxi_ring_watch *watch,
                        const struct sdxi_desc *desc)
{
    uint64_t index = watch->published - 1;
    struct sdxi_record *record = sdxi_record_at(watch, index);

    record->role = role_of(record->op, desc);
    /* A fence holds back the descriptors behind it too. */
    watch->floor = record->opcode & SDXI_DSC_FE
                       ? index
                       : sdxi_look_back(watch, index, watch->floor);
    while (watch->floor < index &&
           !is_open_at(sdxi_record_at(watch, watch->floor), index))
        watch->floor++;
    record->floor = watch->floor;
}

void sdxi_order_update(struct sdxi_ring_watch *watch, uint64_t index)
{
    struct sdxi_record *record = sdxi_record_at(watch, index);

    if (!record->ended || record->known_from != SDXI_NO_INDEX)
        return;
    /*
     * A producer that has not rung has no right to expect an end. But another
     * thread may be polling for what a store writes.
     */
    if (index >= watch->announced && !can_be_polled(record))
        return;
    record->known_from = watch->published;
    /* The writes of a sequential descriptor vouch for all before it. */
    if (record->opcode & SDXI_DSC_SE)
        watch->floor = sdxi_max(watch->floor, index);
}

void sdxi_order_end(struct sdxi_ring_watch *watch, uint64_t index)
{
    sdxi_record_at(watch, index)->ended = true;
    sdxi_order_update(watch, index);
}

bool sdxi_is_polled_copy(const struct sdxi_ring_watch *watch, uint64_t index)
{
    const struct sdxi_record *record = sdxi_record_find(watch, index);

    return record && record->role == SDXI_ROLE_COPY && record->has_block &&
           !record->ended && index >= watch->floor;
}

/* Says why software cannot have known that a descriptor had ended. */
static const char *why_open(const struct sdxi_record *record)
{
    return record->role == SDXI_ROLE_COPY && !record->has_block
               ? "has no completion block to wait for"
               : "was not waited for";
}

static void check_interrupt(struct sdxi_ring_watch *watch, uint64_t index)
{
    uint64_t floor =
        sdxi_look_back(watch, index, sdxi_record_at(watch, index)->floor);

    for (uint64_t i = index; i-- > floor;) {
        const struct sdxi_record *work = sdxi_record_at(watch, i);

        if (is_open_at(work, index)) {
            sdxi_record_finding(
                watch, index, SDXI_CHECK_INTERRUPT_NOT_FENCED,
                "it has no fe, so the interrupt may come before the data of "
                "descriptor %" PRIu64 " (%s), which %s",
                i, sdxi_record_name(work), why_open(work));
            return;
        }
    }
}

/*
 * A store may as well be work of its own. It counts as a flag if it ends a
 * doorbell's batch, and completion blocks cannot tell software of both ends.
 */
void sdxi_check_flag(struct sdxi_ring_watch *watch, uint64_t index)
{
    const struct sdxi_record *flag = sdxi_record_at(watch, index);
    uint64_t floor = sdxi_look_back(watch, index, flag->floor);

    if (flag->role != SDXI_ROLE_FLAG || flag->opcode & SDXI_DSC_SE)
        return;
    for (uint64_t i = index; i-- > floor;) {
        const struct sdxi_record *work = sdxi_record_at(watch, i);

        if (work->role == SDXI_ROLE_COPY && is_open_at(work, index) &&
            !(work->has_block && flag->has_block)) {
            sdxi_record_finding(
                watch, index, SDXI_CHECK_FLAG_NOT_FENCED,
                "it has no fe, so its value may show before the data of "
                "descriptor %" PRIu64 " (%s), which %s",
                i, sdxi_record_name(work), why_open(work));
            return;
        }
    }
}

static bool overlap(const struct sdxi_extent *a, const struct sdxi_extent *b)
{
    return a->size && b->size && a->space == b->space &&
           sdxi_overlap(a->addr, a->size, b->addr, b->size);
}

/* Whether two copies put the same bytes wherever their destinations meet. */
static bool write_alike(const struct sdxi_record *a,
                        const struct sdxi_record *b)
{
    const struct sdxi_extent *x = a->extents, *y = b->extents;
    bool repeats = x[0].size != x[1].size || y[0].size != y[1].size;

    if (!a->op->copies || !b->op->copies || x[0].space != y[0].space)
        return false;
    if (repeats && x[0].size != y[0].size)
        return false;
    if (repeats)
        return x[0].addr == y[0].addr &&
               x[1].addr % x[0].size == y[1].addr % x[0].size;
    return x[1].addr - x[0].addr == y[1].addr - y[0].addr;
}

/* Two extents whose order decides a result. */
struct race {
    const struct sdxi_extent *earlier, *later;
};

static struct race find_race(const struct sdxi_record *earlier,
                             const struct sdxi_record *later)
{
    for (size_t i = 0; i < (size_t)SDXI_OPERANDS * SDXI_OPERANDS; i++) {
        const struct sdxi_extent *a = &earlier->extents[i / SDXI_OPERANDS];
        const struct sdxi_extent *b = &later->extents[i % SDXI_OPERANDS];
        bool are_destinations =
            a == &earlier->extents[1] && b == &later->extents[1];

        if (!overlap(a, b) || (a->use == b->use && a->use != SDXI_USE_WRITE) ||
            (are_destinations && write_alike(earlier, later)))
            continue;
        /* The se flag orders a descriptor's writes, but not its reads. */
        if (b->use == SDXI_USE_READ || !(later->opcode & SDXI_DSC_SE))
            return (struct race){a, b};
    }
    return (struct race){0};
}

static void report_race(struct sdxi_ring_watch *watch, uint64_t index)
{
    static const char *const verbs[] = {
        [SDXI_USE_READ] = "reads",
        [SDXI_USE_WRITE] = "writes",
        [SDXI_USE_ATOMIC] = "changes",
    };
    const struct sdxi_record *later = sdxi_record_at(watch, index);
    const struct sdxi_record *earlier =
        sdxi_record_find(watch, later->conflict);
    struct race race = earlier ? find_race(earlier, later) : (struct race){0};

    if (race.earlier)
        sdxi_record_finding(watch, index, SDXI_CHECK_MISSING_FENCE,
                            "it has no fe, and %s bytes at 0x%" PRIx64
                            " that descriptor %" PRIu64 " (%s) %s, which %s",
                            verbs[race.later->use],
                            sdxi_max(race.earlier->addr, race.later->addr),
                            later->conflict, sdxi_record_name(earlier),
                            verbs[race.earlier->use], why_open(earlier));
}

void sdxi_check_order(struct sdxi_ring_watch *watch, uint64_t index)
{
    const struct sdxi_record *record = sdxi_record_at(watch, index);

    if (record->role == SDXI_ROLE_INTERRUPT && !(record->opcode & SDXI_DSC_SE))
        check_interrupt(watch, index);
    report_race(watch, index);
}

/* A race that shows before its doorbell is reported then, with its site. */
static void compare(struct sdxi_ring_watch *watch, uint64_t earlier_index,
                    uint64_t index)
{
    const struct sdxi_record *earlier = sdxi_record_at(watch, earlier_index);
    struct sdxi_record *later = sdxi_record_at(watch, index);

    if (earlier_index < later->floor || later->conflict != SDXI_NO_INDEX ||
        !is_open_at(earlier, index) || !find_race(earlier, later).earlier)
        return;
    later->conflict = earlier_index;
    if (index < watch->announced)
        report_race(watch, index);
}

static struct sdxi_extent extent_of(const struct sdxi_operand *operand)
{
    const struct sdxi_ref *ref = operand->ref;

    if (!operand->size)
        return (struct sdxi_extent){0};
    return (struct sdxi_extent){
        .space = (uint64_t)ref->sfunc << 48 |
                 (ref->sfunc ? (uint64_t)ref->rkey << 32 : ref->pasid),
        .addr = ref->addr,
        .size = operand->size,
        .use = operand->use,
    };
}

/* Only its keys say where a buffer is, so a pair is compared when both run. */
void sdxi_check_extents(struct sdxi_ring_watch *watch, struct sdxi_cxt_job *job,
                        const struct sdxi_operand *operands)
{
    uint64_t index = job->index, end;
    struct sdxi_record *record = sdxi_record_find(watch, index);

    if (!record || !moves_data(record))
        return;
    for (unsigned int i = 0; i < SDXI_OPERANDS; i++)
        record->extents[i] = extent_of(&operands[i]);
    watch->executing = sdxi_max(watch->executing, index + 1);

    end = sdxi_look_back(watch, index, record->floor);
    for (uint64_t i = index; i-- > end;)
        compare(watch, i, index);
    end = sdxi_min(watch->executing, index + SDXI_WATCHED_BEHIND + 1);
    for (uint64_t i = index + 1; i < end; i++)
        compare(watch, index, i);
}
