/* SPDX-License-Identifier: MIT */
/*
 * What the library's tests share. They run on the first /dev/sdxiN of a guest,
 * or anywhere on the software function if SDXI_SOFTWARE is set.
 */
#ifndef SDXI_CLIENT_TEST_COMMON_H
#define SDXI_CLIENT_TEST_COMMON_H

#include <limits.h>
#include <pthread.h>
#include <spawn.h>

#include <sdxi/client.h>

#include "../kselftest/harness.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define has_leaked() __lsan_do_recoverable_leak_check()
#else
#define has_leaked() false
#endif

static inline bool on_software(void)
{
    return getenv("SDXI_SOFTWARE");
}

static inline int run(struct sdxi_client *client, const struct sdxi_desc *descs,
                      unsigned int count)
{
    struct sdxi_job job;

    return sdxi_client_submit(client, descs, count, &job, MAX_WAIT_MS)
               ?: sdxi_client_wait(client, &job, MAX_WAIT_MS);
}

static inline bool has_reason(const struct sdxi_client *client,
                              const char *text)
{
    const char *reason = sdxi_client_reason(client);

    if (reason && strstr(reason, text))
        return true;
    printf("# the reason is: %s\n", reason ?: "(none)");
    return false;
}

static inline bool works(struct sdxi_client *client)
{
    void *dst = map(16 * PAGE, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_memcpy(&d, dst, map_filled(16 * PAGE, 1), 16 * PAGE);
    return !run(client, &d, 1) && is_filled(dst, 16 * PAGE, 1);
}

/* Replaces the rules for the clients that are opened next. Returns 0. */
static inline int inject(const char *rules)
{
    char *argv[] = {"sdxi-inject", (char *)rules, NULL};
    pid_t child;

    if (on_software())
        return setenv("SDXI_INJECT", rules, 1);
    return posix_spawnp(&child, argv[0], NULL, NULL, argv, environ)
               ?: reap(child);
}

/* Takes the initialiser of a GUID. */
#define FIND_GROUP(client, ...) \
    sdxi_client_find_group(client, &(struct sdxi_guid)__VA_ARGS__)

/* Sets SDXI_PLUGIN to one of the plug-ins that are built for the host. Returns
 * 0. */
static inline int use_plugin(const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s.so", getenv("TEST_PLUGINS") ?: ".",
             name);
    return setenv("SDXI_PLUGIN", path, 1);
}

static inline int lowest_free_fd(void)
{
    int fd = open("/", O_RDONLY);

    close(fd);
    return fd;
}

/* Returns a bit for each open fd below 64, inherited ones included. */
static inline uint64_t open_fds(void)
{
    uint64_t set = 0;

    for (int fd = 0; fd < 64; fd++)
        set |= (uint64_t)(fcntl(fd, F_GETFD) != -1) << fd;
    return set;
}

/* Returns whether no memory has leaked, and just these fds are open. */
static inline bool is_tidy(uint64_t fds)
{
    return open_fds() == fds && !has_leaked();
}

/* Runs a fixture's tests with each way of waiting. */
#define BOTH_WAITS(fixture)                            \
    FIXTURE_VARIANT(fixture)                           \
    {                                                  \
        unsigned int flags;                            \
    };                                                 \
    FIXTURE_VARIANT_ADD(fixture, polling){.flags = 0}; \
    FIXTURE_VARIANT_ADD(fixture, eventfd)              \
    {                                                  \
        .flags = SDXI_CLIENT_EVENTFD                   \
    }

#endif
