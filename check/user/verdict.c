// SPDX-License-Identifier: MIT
#include <err.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "verdict.h"

enum status {
    BROKEN = 1,
    COULD_NOT_RUN = 2,
    UNSUPPORTED = 77
};

/* The first naps are short, since most waits are. All take about 20 seconds. */
#define SHORT_NAPS 100
#define NAPS       2000

void progress(const char *text)
{
    printf("sdxi-check: step %s\n", text);
}

void broken(const char *promise, const char *fmt, ...)
{
    va_list args;

    printf("sdxi-check: broken %s ", promise);
    va_start(args, fmt);
    vprintf(fmt, args);
    va_end(args);
    putchar('\n');
    exit(BROKEN);
}

void unsupported(const char *fmt, ...)
{
    va_list args;

    printf("sdxi-check: unsupported ");
    va_start(args, fmt);
    vprintf(fmt, args);
    va_end(args);
    putchar('\n');
    exit(UNSUPPORTED);
}

void must(bool ok, const char *what)
{
    if (!ok)
        err(COULD_NOT_RUN, "%s", what);
}

bool nap(unsigned int *naps)
{
    usleep(*naps < SHORT_NAPS ? 500 : 10000);
    if (++*naps % 200 == 0)
        puts("sdxi-check: waiting");
    return *naps < NAPS;
}

pid_t spawn(void)
{
    pid_t child = fork();

    must(child >= 0, "fork");
    if (!child)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

void await_child(pid_t child)
{
    int status;

    must(waitpid(child, &status, 0) == child, "waitpid");
    if (WIFSIGNALED(status))
        errx(COULD_NOT_RUN, "a child died of signal %d", WTERMSIG(status));
    if (status)
        exit(WEXITSTATUS(status));
}

void run_step(const char *step)
{
    pid_t child = spawn();

    if (!child) {
        execlp("sh", "sh", "-c", ". /usr/share/sdxi/check/lib.sh; $0", step,
               NULL);
        must(false, "sh");
    }
    await_child(child);
}
