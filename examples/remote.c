/* SPDX-License-Identifier: MIT */
/*
 * A copy into a process that uses another function, perhaps in another VM. No
 * fd gets that far, so the two ends agree on an RKey. They talk in lines of
 * text: join the standard output of each to the standard input of the other.
 *
 *     mkfifo pipe
 *     sdxi-example-remote target /dev/sdxi0 <pipe |
 *         sdxi-example-remote source /dev/sdxi1 >pipe
 *
 * An RKey opens ALL of the target's memory to whoever controls the source's
 * function. Both ends need CAP_SYS_ADMIN.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <sdxi/client.h>

#define MIB        (UINT64_C(1) << 20)
#define MAX_MIB    1024
#define TIMEOUT_MS 120000

static const char *role;
static struct sdxi_client *client;

#define note(format, ...) \
    fprintf(stderr, "%s: " format "\n", role, ##__VA_ARGS__)

static int check(int result, const char *what)
{
    if (result < 0)
        errx(1, "%s: cannot %s: %s", role, what,
             sdxi_client_reason(client) ?: strerror(-result));
    return result;
}

/* Returns the number in the text, or 0 unless there is one up to max. */
static uint64_t parse(const char *text, uint64_t max)
{
    char *end;
    uint64_t number = strtoull(text, &end, 0);

    return number > max || end[strspn(end, " \r\n")] ? 0 : number;
}

/* Each line is a name and a number, which is never 0. */
static void say(const char *name, uint64_t number)
{
    if (dprintf(STDOUT_FILENO, "%s %" PRIu64 "\n", name, number) < 0)
        err(1, "%s: cannot write to the other end", role);
}

static uint64_t hear(const char *name, uint64_t max)
{
    size_t len = strlen(name);
    uint64_t number = 0;
    char line[80];

    if (!fgets(line, sizeof(line), stdin))
        errx(1, "%s: the other end has gone", role);
    if (strncmp(line, name, len) == 0)
        number = parse(line + len, max);
    if (!number)
        errx(1, "%s: expected '%s' and a number from 1 to %" PRIu64, role, name,
             max);
    return number;
}

/* The pages are populated, as the function is slow to ask for absent ones. */
static uint64_t *allocate(uint64_t bytes)
{
    void *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (buffer == MAP_FAILED)
        err(1, "%s: cannot allocate the buffer", role);
    return buffer;
}

static uint64_t pattern(uint64_t word)
{
    return (word + 1) * 0x9e3779b97f4a7c15;
}

static void verify(const uint64_t *buffer, uint64_t bytes)
{
    for (uint64_t i = 0; i < bytes / sizeof(*buffer); i++) {
        if (buffer[i] != pattern(i))
            errx(1, "%s: word %" PRIu64 " is wrong", role, i);
    }
}

/* Standard input is watched too, only to notice the other end's death. */
static void await_interrupt(int event_fd)
{
    struct pollfd fds[] = {{event_fd, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};

    if (poll(fds, 2, TIMEOUT_MS) < 0 || !fds[0].revents)
        errx(1, "%s: no interrupt came", role);
}

static void be_target(uint64_t bytes)
{
    int own = (int)sdxi_client_query(client, SDXI_QUERY_SFUNC);
    uint64_t *buffer = allocate(bytes);
    int event_fd = eventfd(0, 0);
    int grant = check(sdxi_client_grant_eventfd(client, event_fd), "grant");
    uint16_t source = hear("source", UINT16_MAX);
    int rkey = check(sdxi_client_export(grant, source), "export the grant");

    note("function %d lets function %d in, by RKey %d", own, source, rkey);
    say("target", own);
    say("rkey", rkey);
    say("address", sdxi_addr(buffer));
    say("mib", bytes / MIB);

    await_interrupt(event_fd);
    verify(buffer, bytes);
    note("interrupted; all %" PRIu64 " bytes are right", bytes);

    /* Once this returns, no byte moves under the RKey. */
    check(sdxi_client_revoke(grant), "revoke");
    note("revoked");
    say("revoked", rkey);

    hear("refused", UINT16_MAX);
    verify(buffer, bytes);
    note("no byte has changed since");
}

static int run(const struct sdxi_desc *descs, unsigned int count)
{
    struct sdxi_job job;

    check(sdxi_client_submit(client, descs, count, &job, TIMEOUT_MS), "submit");
    return sdxi_client_wait(client, &job, TIMEOUT_MS);
}

static double now(void)
{
    struct timespec t;

    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static void be_source(void)
{
    uint64_t address, bytes, *buffer;
    struct sdxi_desc descs[2];
    uint16_t target, rkey, akey;
    double seconds;

    say("source", sdxi_client_query(client, SDXI_QUERY_SFUNC));
    target = hear("target", UINT16_MAX);
    rkey = hear("rkey", UINT16_MAX);
    address = hear("address", INT64_MAX);
    bytes = hear("mib", MAX_MIB) * MIB;
    akey = check(sdxi_client_import(client, target, rkey), "import the RKey");

    buffer = allocate(bytes);
    for (uint64_t i = 0; i < bytes / sizeof(*buffer); i++)
        buffer[i] = pattern(i);

    /* The fence holds the interrupt back until the data is in place. */
    sdxi_prep_copy(&descs[0], akey, address, SDXI_AKEY_SELF, sdxi_addr(buffer),
                   bytes);
    sdxi_prep_intr(&descs[1], akey);
    sdxi_desc_set_flags(&descs[1], SDXI_DSC_FE);
    seconds = now();
    check(run(descs, 2), "copy");
    seconds = now() - seconds;
    note("copied %" PRIu64 " bytes in %.3f s: %.0f MB/s", bytes, seconds,
         (double)bytes / seconds / 1e6);

    hear("revoked", UINT16_MAX);
    memset(buffer, 0, bytes);
    if (run(descs, 1) != -EIO)
        errx(1, "%s: a copy after the revocation was not refused", role);
    note("the next copy was refused");
    say("refused", rkey);
}

int main(int argc, char **argv)
{
    bool target = argc > 1 && argc <= 4 && strcmp(argv[1], "target") == 0;
    bool source = argc > 1 && argc <= 3 && strcmp(argv[1], "source") == 0;
    uint64_t mib = argc > 3 ? parse(argv[3], MAX_MIB) : 64;

    if ((!target && !source) || !mib)
        errx(2,
             "usage: target [DEVICE [MIB]], or source [DEVICE]; MIB is a "
             "number from 1 to %d",
             MAX_MIB);
    role = argv[1];
    signal(SIGPIPE, SIG_IGN);

    check(sdxi_client_open(&client, argc > 2 ? argv[2] : NULL, 0,
                           SDXI_CLIENT_EVENTFD),
          "open the device");
    if (!sdxi_client_query(client, SDXI_QUERY_SFUNC))
        errx(1, "%s: the function belongs to no group", role);
    if (target)
        be_target(mib * MIB);
    else
        be_source();
    sdxi_client_close(client);
    return 0;
}
