/* SPDX-License-Identifier: MIT */
/*
 * How a case tells scripts/check what it has seen. docs/scenarios.md describes
 * the lines and the exit statuses.
 */
#ifndef SDXI_CHECK_VERDICT_H
#define SDXI_CHECK_VERDICT_H

#include <stdbool.h>
#include <sys/types.h>

#define PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

void progress(const char *text);

/* These end the case. A promise is a key of promises.toml. */
_Noreturn void broken(const char *promise, const char *fmt, ...) PRINTF(2);
_Noreturn void unsupported(const char *fmt, ...) PRINTF(1);

/* Ends the case with no verdict unless ok, for a call that no driver serves. */
void must(bool ok, const char *what);

#define require(condition, promise, ...) \
    ((condition) ? (void)0 : broken(promise, __VA_ARGS__))

/*
 * Sleeps briefly, and returns whether there is time left. Time is counted in
 * naps, so that a host which holds the guest up does not use it up.
 */
bool nap(unsigned int *naps);

/* Returns whether the condition came true in time. */
#define eventually(condition)                        \
    ({                                               \
        unsigned int naps_ = 0;                      \
        bool met_;                                   \
                                                     \
        while (!(met_ = (condition)) && nap(&naps_)) \
            continue;                                \
        met_;                                        \
    })

/* Forks. The child may give the verdict, and dies with its parent. */
pid_t spawn(void);
/* Waits for a child, and ends the case as the child did unless it passed. */
void await_child(pid_t child);
/* Runs a step of the scenarios' library, such as "unbind", in the same way. */
void run_step(const char *step);

#endif
