/* SPDX-License-Identifier: MIT */
/*
 * The tests that pin down a choice of this device's, which worst-case makes the
 * other way. They keep the usual function when all others get the worst one.
 */
#include "host.h"

static const char *const globs[] = {
    /* The function looks at the ring with no doorbell, as after any start. */
    "/admin/start-resumes",
    "/admin/restart-waits",
    "/findings/missing-fence/*-unrung/*",
    "/fn-group/vf-contexts",
    "/inject/hold",
    "/ring/bad-size",
    "/ring/unreadable",

    /* CXT_UPD takes effect with no SYNC. */
    "/admin/update-forgets",
    "/admin/update-reloads",
    "/ring/emptied-while-busy",

    /* A descriptor stays in the ring until the one before it is done. */
    "/admin/sync-waits",
    "/completion/shared-block",
    "/error-log/stops-one-context",
    "/fn-group/vf-is-slow",
    "/function/hard-stop-abandons",
    "/function/soft-stop-waits",
    "/remote*/requester-stops",

    /* The function takes no time of its own. */
    "/drivers/2022",
    "/findings/context-not-stopped/stopping/provoked",
    "/function/reset-drops-work",
    "/inject/delay",
    "/inject/throttle",
    "/qos/timed/*",
    "/registers/halves",

    /* Any doorbell rings, and both completion modes subtract. */
    "/doorbell/forms",
    "/doorbell/stride",
    "/findings/doorbell-width/provoked",
    "/completion/signal-subtracts",

    /* The discovered groups have the lowest types. */
    "/discovery/usual/*",
    "/findings/type-not-discovered/*",

    /* These are about the other orders. */
    "/order/*",
};

bool test_relies_on_choices(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (g_pattern_match_simple(globs[i], g_test_get_path()))
            return true;
    return false;
}
