/* SPDX-License-Identifier: MIT */
/*
 * sdxictl selftest: does each kind of work succeed from user space? Every check
 * has a context and buffers of its own, so that one failure hides no other.
 */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <sdxi/client.h>

#include "sdxictl.h"

#define TIMEOUT_MS 30000
#define BYTES      (1UL << 20)

/* The function makes this many additions while the CPU makes its own. */
#define RACE_ROUNDS 40
#define RACE_BATCH  250

/* The pages of these buffers are absent until they are first used. */
struct buffers {
    uint8_t src[BYTES];
    uint8_t dst[BYTES];
    uint64_t counter, old;
    struct sdxi_job job;
};

/* Like each check, this returns what went wrong, or null. */
static const char *describe(struct sdxi_client *client, int error)
{
    return error ? sdxi_client_reason(client) ?: strerror(-error) : NULL;
}

static const char *finish(struct sdxi_client *client, struct buffers *b,
                          int submitted)
{
    return describe(client,
                    submitted ?: sdxi_client_wait(client, &b->job, TIMEOUT_MS));
}

static const char *perform(struct sdxi_client *client, struct buffers *b,
                           const struct sdxi_desc *d)
{
    return finish(client, b,
                  sdxi_client_submit(client, d, 1, &b->job, TIMEOUT_MS));
}

static const char *expect(bool right)
{
    return right ? NULL : "wrong result";
}

static const char *copy_under(struct sdxi_client *client, struct buffers *b,
                              uint16_t akey)
{
    struct sdxi_desc d;

    sdxi_prep_copy(&d, akey, sdxi_addr(b->dst), akey, sdxi_addr(b->src), BYTES);
    return perform(client, b, &d) ?: expect(!memcmp(b->dst, b->src, BYTES));
}

static const char *check_page_fault(struct sdxi_client *client,
                                    struct buffers *b)
{
    return copy_under(client, b, SDXI_AKEY_SELF);
}

static const char *check_copy(struct sdxi_client *client, struct buffers *b)
{
    memset(b->dst, 0xff, BYTES);
    return copy_under(client, b, SDXI_AKEY_SELF);
}

static const char *check_fill(struct sdxi_client *client, struct buffers *b)
{
    struct sdxi_desc d;
    const char *failure;

    sdxi_prep_repcopy(&d, SDXI_AKEY_SELF, sdxi_addr(b->dst), SDXI_AKEY_SELF,
                      sdxi_addr(b->src), SDXI_PAGE_SIZE,
                      BYTES / SDXI_PAGE_SIZE);
    failure = perform(client, b, &d);
    for (size_t at = 0; !failure && at < BYTES; at += SDXI_PAGE_SIZE)
        failure = expect(!memcmp(b->dst + at, b->src, SDXI_PAGE_SIZE));
    if (failure)
        return failure;

    /* This fill has an unaligned start and end, and spares one byte at each. */
    memset(b->src, 0, BYTES);
    memset(b->src + 1, 0xa5, BYTES - 2);
    memset(b->dst, 0, BYTES);
    return finish(client, b,
                  sdxi_client_fill(client, SDXI_AKEY_SELF,
                                   sdxi_addr(b->dst + 1), 0xa5, BYTES - 2, 0,
                                   &b->job, TIMEOUT_MS))
               ?: expect(!memcmp(b->dst, b->src, BYTES));
}

static const char *check_immediate(struct sdxi_client *client,
                                   struct buffers *b)
{
    struct sdxi_desc d;

    sdxi_prep_wrt_imm(&d, SDXI_AKEY_SELF, sdxi_addr(b->dst), b->src,
                      SDXI_WRT_IMM_MAX_BYTES);
    return perform(client, b, &d)
               ?: expect(!memcmp(b->dst, b->src, SDXI_WRT_IMM_MAX_BYTES));
}

/* Adds to the counter with the CPU until the job ends, and counts the adds. */
static int add_until_done(struct sdxi_client *client, struct buffers *b,
                          uint64_t *adds)
{
    time_t deadline = time(NULL) + TIMEOUT_MS / 1000;
    int error;

    do {
        for (int i = 0; i < 10000; i++, ++*adds)
            __atomic_fetch_add(&b->counter, 1, __ATOMIC_RELAXED);
        error = sdxi_client_wait(client, &b->job, 0);
    } while (error == -ETIMEDOUT && time(NULL) < deadline);
    return error;
}

/*
 * An emulator with one vCPU may run the CPU's atomic instructions as a plain
 * load and store, which then overwrite what the function did in between.
 */
static const char *race_with_the_cpu(struct sdxi_client *client,
                                     struct buffers *b)
{
    static char lost[100];
    struct sdxi_desc descs[RACE_BATCH];
    uint64_t adds = 0;
    int error = 0;

    b->counter = 0;
    for (int i = 0; i < RACE_BATCH; i++)
        sdxi_prep_atomic(&descs[i], SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                         sdxi_addr(&b->counter), 1, 0, 0);
    for (int i = 0; !error && i < RACE_ROUNDS; i++, adds += RACE_BATCH)
        error =
            sdxi_client_submit(client, descs, RACE_BATCH, &b->job, TIMEOUT_MS)
                ?: add_until_done(client, b, &adds);
    if (error || b->counter == adds)
        return describe(client, error);
    snprintf(lost, sizeof(lost),
             "%" PRId64 " additions were lost between the CPU and the function",
             (int64_t)(adds - b->counter));
    return lost;
}

static const char *check_atomic(struct sdxi_client *client, struct buffers *b)
{
    struct sdxi_desc d;

    b->counter = 40;
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                     sdxi_addr(&b->counter), 2, 0, sdxi_addr(&b->old));
    return perform(client, b, &d) ?: expect(b->counter == 42 && b->old == 40) ?: race_with_the_cpu(client, b);
}

static const char *check_interrupt(struct sdxi_client *client,
                                   struct buffers *b)
{
    struct pollfd event = {
        .fd = (int)sdxi_client_query(client, SDXI_QUERY_EVENT_FD),
        .events = POLLIN,
    };
    struct sdxi_desc d;

    sdxi_prep_nop(&d);
    return perform(client, b, &d)
               ?: (poll(&event, 1, TIMEOUT_MS) == 1 ? NULL : "none arrived");
}

static const char *check_grant(struct sdxi_client *client, struct buffers *b)
{
    int grant = sdxi_client_grant(client);
    const char *failure;
    int akey;

    if (grant < 0)
        return strerror(-grant);
    akey = sdxi_client_attach(client, grant);
    failure = akey < 0 ? strerror(-akey) : copy_under(client, b, akey);
    close(grant);
    return failure;
}

static const char no_peer[] = "no other function in its group takes a grant";

/* Returns a grant of the function at this path, or a negative errno. */
static int grant_on(const char *path, int64_t unless_sfunc)
{
    struct sdxi_client *other;
    int grant = sdxi_client_open(&other, path, 0, 0);

    if (grant < 0)
        return grant;
    grant = sdxi_client_query(other, SDXI_QUERY_SFUNC) == unless_sfunc
                ? -EXDEV
                : sdxi_client_grant(other);
    sdxi_client_close(other);
    return grant;
}

/* Copies through the first other function that this one can reach. */
static const char *check_remote(struct sdxi_client *client, struct buffers *b)
{
    int64_t own = sdxi_client_query(client, SDXI_QUERY_SFUNC);
    const char *failure = no_peer;
    glob_t nodes;

    if (!own || glob("/dev/sdxi[0-9]*", 0, NULL, &nodes))
        return no_peer;
    for (size_t i = 0; failure == no_peer && i < nodes.gl_pathc; i++) {
        int grant = grant_on(nodes.gl_pathv[i], own), akey;

        if (grant < 0)
            continue;
        akey = sdxi_client_attach(client, grant);
        if (akey != -EXDEV)
            failure = akey < 0 ? strerror(-akey) : copy_under(client, b, akey);
        close(grant);
    }
    globfree(&nodes);
    return failure;
}

static const struct check {
    const char *name;
    const char *(*run)(struct sdxi_client *client, struct buffers *b);
    uint32_t groups; /* The check needs one of these groups, if any. */
} checks[] = {
    {"copy", check_copy, 0},
    {"page-fault", check_page_fault, 0},
    {"fill", check_fill, 0},
    {"immediate", check_immediate, 0},
    {"atomic", check_atomic, SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC},
    {"interrupt", check_interrupt, SDXI_OPB_INTR},
    {"grant", check_grant, 0},
    {"remote", check_remote, 0},
};

static bool run_check(const struct check *check, struct row *row,
                      const char *path, unsigned int flags)
{
    struct buffers *b = mmap(NULL, sizeof(*b), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sdxi_client *client;
    const char *failure;
    char reason[320];
    int error;

    if (b == MAP_FAILED)
        err(EXIT_FAILURE, "cannot allocate buffers");
    /* The period is prime, so no two pages are alike. */
    for (size_t i = 0; i < BYTES; i++)
        b->src[i] = 1 + i % 251;

    if (check->groups == SDXI_OPB_INTR)
        flags |= SDXI_CLIENT_EVENTFD;
    error = sdxi_client_open(&client, path, 0, flags);
    failure = describe(client, error) ?: check->run(client, b);
    /* The text is copied, as closing the client frees it. */
    snprintf(reason, sizeof(reason), "%s", failure ?: "");
    if (!sdxi_client_close(client))
        munmap(b, sizeof(*b));
    else if (!failure)
        snprintf(reason, sizeof(reason), "the context would not stop");

    add_cell(row, "%s",
             failure == no_peer ? "unsupported"
             : reason[0]        ? "failed"
                                : "ok");
    add_cell(row, "%s", reason);
    return failure == no_peer || !reason[0];
}

static bool selftest(struct libscols_table *table, const char *function)
{
    unsigned int flags = is_software(function) ? SDXI_CLIENT_SOFTWARE : 0;
    struct sdxi_client *client;
    char path[PATH_MAX];
    int64_t groups;
    bool ok = true;
    int error;

    snprintf(path, sizeof(path), "/dev/%s", function);
    error = sdxi_client_open(&client, path, 0, flags);
    if (error) {
        warnx("%s", describe(client, error));
        return false;
    }
    groups = sdxi_client_query(client, SDXI_QUERY_GROUPS);
    sdxi_client_close(client);

    for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
        struct row row = add_row(table, function);

        add_cell(&row, "%s", checks[i].name);
        if (checks[i].groups && !(checks[i].groups & groups)) {
            add_cell(&row, "unsupported");
            add_cell(&row, "the driver does not grant this operation group");
            continue;
        }
        ok &= run_check(&checks[i], &row, path, flags);
    }
    return ok;
}

const struct command selftest_command = {
    .name = "selftest",
    .summary = "run each kind of operation and check its result",
    .columns =
        (const struct column[]){
            {"CHECK", SCOLS_JSON_STRING},
            {"RESULT", SCOLS_JSON_STRING},
            {"REASON", SCOLS_JSON_STRING},
            {0},
        },
    .run = selftest,
    .takes_software = true,
};
