/* SPDX-License-Identifier: MIT */
/*
 * Holds many polling contexts at once, in many processes. Each context copies
 * when it is created, and again once all exist. Wrong data or a refusal ends
 * the program. It prints these samples, in the form that scripts/bench reads:
 *
 *   create-first, create-last  the seconds that it took to create a context
 *   busy-alone, busy-among     a busy context's rate without and with the rest
 *
 * The processes take turns, so that none disturbs another's measurement.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <sdxi/client.h>

#define MAX_COUNT   65536
#define MAX_WAIT_MS 120000
#define FAILED      (-1.0)

/* The first and the last are each this share of the processes. */
#define END_SHARE 20

#define BUSY_ROUNDS 100
#define BUSY_BATCH  256
#define BUSY_BYTES  4096

/* A byte in one of the first two pipes gives some process a turn. */
static int create_turns[2], close_turns[2], results[2];

static double now(void)
{
    struct timespec t;

    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare);
    return values[count / 2];
}

static void report(double result)
{
    if (write(results[1], &result, sizeof(result)) < 0)
        exit(EXIT_FAILURE);
}

static void require(bool ok, const char *what, const char *why)
{
    if (ok)
        return;
    warnx("%s: %s", what, why);
    report(FAILED);
    exit(EXIT_FAILURE);
}

static void check(int error, struct sdxi_client *client, const char *what)
{
    if (error)
        require(false, what, sdxi_client_reason(client) ?: strerror(-error));
}

static struct sdxi_client *open_client(const char *device)
{
    struct sdxi_client *client;

    check(sdxi_client_open(&client, device, 0, 0), NULL, "no context");
    return client;
}

static void run(struct sdxi_client *client, const struct sdxi_desc *descs,
                unsigned int count)
{
    struct sdxi_job job;

    check(sdxi_client_submit(client, descs, count, &job, MAX_WAIT_MS)
              ?: sdxi_client_wait(client, &job, MAX_WAIT_MS),
          client, "a copy failed");
}

/* The addresses are the same in every process, and the data is not. */
static void copy(struct sdxi_client *client)
{
    static uint64_t src, dst, copies;
    struct sdxi_desc desc;

    src = (uint64_t)getpid() << 32 | ++copies;
    sdxi_prep_memcpy(&desc, &dst, &src, sizeof(src));
    run(client, &desc, 1);
    require(dst == src, "a copy failed", "wrong data");
}

/* The pipe ends if the parent has given up. */
static void await_turn(const int turns[2])
{
    char byte;

    if (read(turns[0], &byte, 1) != 1)
        exit(EXIT_FAILURE);
}

static void be_member(const char *device, size_t contexts)
{
    struct sdxi_client **clients = calloc(contexts, sizeof(void *));
    double spent = 0;

    close(create_turns[1]);
    close(close_turns[1]);
    await_turn(create_turns);
    require(clients, "no context", "out of memory");
    for (size_t i = 0; i < contexts; i++) {
        double start = now();

        clients[i] = open_client(device);
        spent += now() - start;
        copy(clients[i]);
    }
    report(spent / (double)contexts);

    await_turn(close_turns);
    for (size_t i = 0; i < contexts; i++) {
        copy(clients[i]);
        check(sdxi_client_close(clients[i]), NULL, "a context did not stop");
    }
    free(clients);
    report(0);
    exit(EXIT_SUCCESS);
}

static double give_turn(const int turns[2], size_t number)
{
    struct pollfd answer = {.fd = results[0], .events = POLLIN};
    double result;

    if (write(turns[1], "", 1) != 1 || poll(&answer, 1, MAX_WAIT_MS) != 1 ||
        read(results[0], &result, sizeof(result)) != sizeof(result) ||
        result == FAILED)
        errx(EXIT_FAILURE, "process %zu has failed", number + 1);
    return result;
}

/* Returns the best of several rates, as a busy host only ever lowers one. */
static double busy_rate(struct sdxi_client *client, double seconds)
{
    static char src[BUSY_BATCH][BUSY_BYTES], dst[BUSY_BATCH][BUSY_BYTES];
    struct sdxi_desc descs[BUSY_BATCH];
    double best = 0;

    memset(src, 1, sizeof(src));
    memset(dst, 0, sizeof(dst));
    for (int i = 0; i < BUSY_BATCH; i++)
        sdxi_prep_memcpy(&descs[i], dst[i], src[i], BUSY_BYTES);
    for (int round = 0; round < BUSY_ROUNDS; round++) {
        double start = now(), copies = 0, spent;

        do {
            run(client, descs, BUSY_BATCH);
            copies += BUSY_BATCH;
            spent = now() - start;
        } while (spent < seconds / BUSY_ROUNDS);
        if (copies / spent > best)
            best = copies / spent;
    }
    require(memcmp(dst, src, sizeof(src)) == 0, "a copy failed", "wrong data");
    return best;
}

static size_t parse_count(const char *text, unsigned long least)
{
    char *end;
    unsigned long count = strtoul(text, &end, 10);

    if (end == text || *end || count < least || count > MAX_COUNT)
        errx(2, "'%s' is not a number from %lu to %d", text, least, MAX_COUNT);
    return count;
}

int main(int argc, char **argv)
{
    static double costs[MAX_COUNT];
    double seconds, alone, among, after, first, last;
    size_t processes, contexts, end;
    struct sdxi_client *busy;
    int status;

    if (argc != 5)
        errx(2, "usage: sdxi-test-crowd DEVICE PROCESSES CONTEXTS-IN-EACH "
                "BUSY-SECONDS");
    processes = parse_count(argv[2], 1);
    contexts = parse_count(argv[3], 1);
    seconds = (double)parse_count(argv[4], 0);
    if (pipe(create_turns) || pipe(close_turns) || pipe(results))
        err(EXIT_FAILURE, "pipe");
    for (size_t i = 0; i < processes; i++) {
        pid_t child = fork();

        if (child < 0)
            err(EXIT_FAILURE, "cannot start process %zu", i + 1);
        if (!child)
            be_member(argv[1], contexts);
    }

    busy = open_client(argv[1]);
    alone = busy_rate(busy, seconds);
    for (size_t i = 0; i < processes; i++)
        costs[i] = give_turn(create_turns, i);
    among = busy_rate(busy, seconds);
    for (size_t i = 0; i < processes; i++)
        give_turn(close_turns, i);
    while (wait(&status) > 0)
        if (status)
            errx(EXIT_FAILURE, "a process ended with status %#x", status);
    /* Of the rates before and after the crowd, the better one counts. */
    after = busy_rate(busy, seconds);
    alone = after > alone ? after : alone;
    sdxi_client_close(busy);

    end = (processes + END_SHARE - 1) / END_SHARE;
    first = median(costs, end);
    last = median(costs + processes - end, end);
    printf("sample create-first %g\nsample create-last %g\n"
           "sample busy-alone %g\nsample busy-among %g\n",
           first, last, alone * BUSY_BYTES, among * BUSY_BYTES);
    printf("%zu contexts in %zu processes\n", processes * contexts, processes);
    return EXIT_SUCCESS;
}
