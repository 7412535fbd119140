/* SPDX-License-Identifier: MIT */
/*
 * Shares one move among threads. The leader takes parts from the front, and the
 * helpers from the back. A helper that comes late, or not at all, only leaves
 * more to the leader.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "../core/util.h"

/* Smaller parts would spend their time in the memory's start-up. */
#define PART_BYTES 0x10000

/* The parts that nobody has taken are those from FRONT to just before BACK. */
#define FRONT SDXI_BITS(31, 0)
#define BACK  SDXI_BITS(63, 32)

struct sdxi_team {
    /* These hold from the release of untaken until unfinished is 0 again. */
    sdxi_mover *mover;
    uint8_t *to;
    const uint8_t *from;
    size_t len;

    _Atomic uint64_t untaken;
    _Atomic uint32_t unfinished;
};

struct sdxi_team *sdxi_team_new(void)
{
    return calloc(1, sizeof(struct sdxi_team));
}

void sdxi_team_free(struct sdxi_team *team)
{
    free(team);
}

/* Moves the first or the last part that is left. Returns false if none is. */
static bool move_part(struct sdxi_team *team, bool from_front)
{
    uint64_t untaken = atomic_load(&team->untaken), rest, part;
    size_t at;

    do {
        if (SDXI_GET(FRONT, untaken) == SDXI_GET(BACK, untaken))
            return false;
        rest = from_front ? untaken + 1 : untaken - SDXI_PUT(BACK, 1);
    } while (!atomic_compare_exchange_weak(&team->untaken, &untaken, rest));

    part = from_front ? SDXI_GET(FRONT, untaken) : SDXI_GET(BACK, rest);
    at = part * PART_BYTES;
    team->mover(team->to + at, team->from + at,
                sdxi_min(team->len - at, PART_BYTES));
    atomic_fetch_sub(&team->unfinished, 1);
    return true;
}

void sdxi_team_begin(struct sdxi_team *team, sdxi_mover *mover, void *to,
                     const void *from, size_t len)
{
    uint32_t parts = (len + PART_BYTES - 1) / PART_BYTES;

    /* Parts that overlap would give a result that depends on timing. */
    if (sdxi_overlap((uintptr_t)to, len, (uintptr_t)from, len)) {
        mover(to, from, len);
        return;
    }
    team->mover = mover;
    team->to = to;
    team->from = from;
    team->len = len;
    atomic_store(&team->unfinished, parts);
    atomic_store(&team->untaken, SDXI_PUT(BACK, parts));
}

bool sdxi_team_finish(struct sdxi_team *team)
{
    while (move_part(team, true))
        continue;
    return !atomic_load(&team->unfinished);
}

bool sdxi_team_help(struct sdxi_team *team)
{
    return move_part(team, false);
}
