/* SPDX-License-Identifier: MIT */
/* Finds the name that someone meant, for a message about one they mistyped. */
#include <ctype.h>

#include "../../core/util.h"
#include "spelling.h"

/* Only this much of each name is compared. */
#define MAX_LETTERS 64

static int fold(char c)
{
    return c == '_' || c == ' ' ? '-' : tolower((unsigned char)c);
}

/* Counts the letters to add, drop, replace or swap to turn a into b. */
static size_t edit_distance(const char *a, size_t a_len, const char *b,
                            size_t b_len)
{
    uint8_t cost[MAX_LETTERS + 1][MAX_LETTERS + 1];

    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            uint64_t best;

            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            best = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = sdxi_min(best, sdxi_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                best = sdxi_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_len][b_len];
}

const char *sdxi_nearest_name(const char *typed, const char *const *names,
                              size_t count)
{
    size_t typed_len = sdxi_min(strlen(typed), MAX_LETTERS), least = SIZE_MAX;
    const char *nearest = NULL;

    for (size_t i = 0; i < count; i++) {
        size_t len = sdxi_min(strlen(names[i]), MAX_LETTERS);
        size_t longer = sdxi_max(len, typed_len);
        size_t distance = edit_distance(typed, typed_len, names[i], len);

        /* A name that shares less than about half its letters is no help. */
        if (distance < least && distance < longer &&
            distance <= (longer + 1) / 2) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}
