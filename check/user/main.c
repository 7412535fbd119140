// SPDX-License-Identifier: MIT
/* sdxi-check-user CASE tries one part of the user ABI, on any driver. */
#include <stdio.h>
#include <string.h>

#include "cases.h"

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"bad-address", check_bad_address},
    {"copies", check_copies},
    {"discovery", check_discovery},
    {"eventfd", check_eventfd},
    {"exhaustion", check_exhaustion},
    {"function-error", check_function_error},
    {"keys", check_keys},
    {"kill", check_kill},
    {"no-memory", check_with_little_memory},
    {"privileges", check_privileges},
    {"qos", check_qos},
    {"quiesce", check_quiesce},
    {"requests", check_requests},
    {"reset", check_reset},
    {"slow-page", check_slow_page},
    {"strangers", check_strangers},
    {"suspend", check_suspend},
    {"unbind", check_unbind},
};

int main(int argc, char **argv)
{
    /* The host takes each line for progress, and a child must repeat none. */
    setlinebuf(stdout);
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (argc == 2 && !strcmp(argv[1], cases[i].name)) {
            cases[i].run();
            return 0;
        }
    }
    fputs("usage: sdxi-check-user CASE\n", stderr);
    return 2;
}
