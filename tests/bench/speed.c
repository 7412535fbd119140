/* SPDX-License-Identifier: MIT */
/*
 * sdxi-test-speed [--software] ROUNDS: the measurements of scripts/bench that a
 * program in the guest makes or, with the option, those of the software
 * function, which need no guest. Round -1 warms up.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <sdxi/client.h>

#define BYTES        (64UL << 20)
#define REPEATS      100
#define LONG_COPIES  64            /* of BYTES each */
#define SLICE        (256UL << 10) /* what the device moves in one turn */
#define SHORT_COPIES (LONG_COPIES * BYTES / SLICE)
#define ROUND_TRIPS  1001
#define PAGE         4096

/* TCG's TLB is direct-mapped: buffers BYTES apart would evict each other. */
#define SKEW (37UL * PAGE)

static struct sdxi_client *client, *hog;
static uint8_t *src;
static sem_t there, back;

typedef void copier(void *dst, size_t len);

static void by_function(void *dst, size_t len)
{
    struct sdxi_desc desc;
    struct sdxi_job job;

    sdxi_prep_memcpy(&desc, dst, src, len);
    errno = -sdxi_client_submit(client, &desc, 1, &job, SDXI_FOREVER)
                ?: -sdxi_client_wait(client, &job, 60000);
    if (errno)
        err(1, "cannot copy");
}

static void by_cpu(void *dst, size_t len)
{
    memcpy(dst, src, len);
    __asm__ volatile("" ::: "memory");
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check(const char *series, const void *dst, size_t len)
{
    if (memcmp(dst, src, len) != 0)
        errx(1, "%s: the copy is wrong", series);
}

static void measure(int round, const char *series, copier *copy, void *dst,
                    size_t len, int repeats)
{
    double start = now(), seconds;

    for (int i = 0; i < repeats; i++)
        copy(dst, len);
    seconds = now() - start;
    check(series, dst, len);
    if (round >= 0)
        printf("sample %s/%zu %.9g\n", series, len,
               (double)len * repeats / seconds);
}

static uint8_t *untouched(size_t len)
{
    void *pages = mmap(NULL, len, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        err(1, "mmap");
    return pages;
}

static void measure_untouched(int round, const char *series, copier *copy)
{
    uint8_t *dst = untouched(BYTES);

    measure(round, series, copy, dst, BYTES, 1);
    munmap(dst, BYTES);
}

static void start_hog(void *dst, struct sdxi_job *job)
{
    struct sdxi_desc descs[LONG_COPIES];

    for (int i = 0; i < LONG_COPIES; i++)
        sdxi_prep_memcpy(&descs[i], dst, src, BYTES);
    errno = -sdxi_client_submit(hog, descs, LONG_COPIES, job, SDXI_FOREVER);
    if (errno)
        err(1, "cannot submit the long copy");
}

static bool hog_is_done(struct sdxi_job *job, int timeout_ms)
{
    errno = -sdxi_client_wait(hog, job, timeout_ms);
    if (errno && errno != ETIMEDOUT)
        err(1, "the long copy failed");
    return !errno;
}

static int compare_times(const void *a, const void *b)
{
    const double *first = a, *second = b;

    return (*first > *second) - (*first < *second);
}

/* Percentiles of short copies, one after another, while a job lasts if any. */
static void measure_waits(int round, const char *series, struct sdxi_job *job)
{
    static const size_t percents[] = {50, 99, 100};
    static double waits[SHORT_COPIES];
    static uint8_t page[PAGE];
    size_t count = 0;

    memset(page, 0, PAGE);
    do {
        double start = now();

        by_function(page, PAGE);
        waits[count++] = now() - start;
    } while (count < SHORT_COPIES && !(job && hog_is_done(job, 0)));
    check(series, page, PAGE);

    qsort(waits, count, sizeof(*waits), compare_times);
    for (size_t i = 0; i < sizeof(percents) / sizeof(*percents); i++) {
        if (round >= 0)
            printf("sample %s/%zu %.9g\n", series, percents[i],
                   waits[(count - 1) * percents[i] / 100]);
    }
}

static void measure_fairness(int round, uint8_t *dst)
{
    double start = now(), slice;
    struct sdxi_job job;

    start_hog(dst, &job);
    hog_is_done(&job, SDXI_FOREVER);
    slice = (now() - start) * SLICE / (LONG_COPIES * BYTES);
    if (round >= 0)
        printf("sample slice %.9g\n", slice);
    measure_waits(round, "unhindered", NULL);

    memset(dst, 0, BYTES);
    start_hog(dst, &job);
    measure_waits(round, "overtake", &job);
    hog_is_done(&job, SDXI_FOREVER);
    check("slice", dst, BYTES);
}

static struct sdxi_client *open_client(unsigned int flags)
{
    struct sdxi_client *opened;

    if (sdxi_client_open(&opened, NULL, 0, flags))
        errx(1, "cannot open a context: %s", sdxi_client_reason(NULL));
    return opened;
}

static void measure_device(int rounds, uint8_t *dst)
{
    client = open_client(0);
    hog = open_client(0);
    for (int round = -1; round < rounds; round++) {
        memset(dst, 0, BYTES);
        measure(round, "user", by_function, dst, BYTES, 1);
        for (size_t len = 1024; len <= 262144; len *= 2) {
            memset(dst, 0, len);
            measure(round, "awaited", by_function, dst, len, REPEATS);
            measure(round, "guest-memcpy", by_cpu, dst, len, REPEATS);
        }
        measure_fairness(round, dst);
    }
    for (int round = -1; round < rounds; round++) {
        measure_untouched(round, "untouched", by_function);
        measure_untouched(round, "guest-untouched", by_cpu);
    }
}

static void *keep_handing_back(void *unused)
{
    while (!TEMP_FAILURE_RETRY(sem_wait(&there)))
        sem_post(&back);
    return NULL;
}

/* Wakes another thread, and sleeps until that has woken this one. */
static void hand_over(void *dst, size_t len)
{
    sem_post(&there);
    if (TEMP_FAILURE_RETRY(sem_wait(&back)))
        err(1, "sem_wait");
}

/* The median time of a page's copy, or of what stands in for one. */
static void measure_round_trip(int round, const char *series, copier *copy,
                               void *dst)
{
    double times[ROUND_TRIPS];

    for (int i = 0; i < ROUND_TRIPS; i++) {
        double start = now();

        copy(dst, PAGE);
        times[i] = now() - start;
    }
    qsort(times, ROUND_TRIPS, sizeof(*times), compare_times);
    if (round >= 0)
        printf("sample %s %.9g\n", series, times[ROUND_TRIPS / 2]);
}

static void measure_software(int rounds, uint8_t *dst)
{
    pthread_t partner;

    client = open_client(SDXI_CLIENT_SOFTWARE);
    sem_init(&there, 0, 0);
    sem_init(&back, 0, 0);
    errno = pthread_create(&partner, NULL, keep_handing_back, NULL);
    if (errno)
        err(1, "cannot start a thread");

    for (int round = -1; round < rounds; round++) {
        memset(dst, 0, BYTES);
        measure(round, "software", by_function, dst, BYTES, 1);
        memset(dst, 0, BYTES);
        measure(round, "software-memcpy", by_cpu, dst, BYTES, 1);

        memset(dst, 0, PAGE);
        measure_round_trip(round, "software-awaited", by_function, dst);
        check("software-awaited", dst, PAGE);
        measure_round_trip(round, "hand-over", hand_over, dst);
    }
}

int main(int argc, char **argv)
{
    bool software = argc > 1 && strcmp(argv[1], "--software") == 0;
    int rounds =
        argc == 2 + software ? (int)strtol(argv[argc - 1], NULL, 10) : 0;

    if (rounds < 1)
        errx(2, "usage: sdxi-test-speed [--software] ROUNDS");
    src = untouched(SKEW + BYTES + SKEW) + SKEW;
    for (uint64_t i = 0; i < BYTES / 8; i++)
        ((uint64_t *)src)[i] = (i + 1) * 0x9e3779b97f4a7c15;
    (software ? measure_software : measure_device)(rounds, untouched(BYTES));
    return sdxi_client_close(client) || sdxi_client_close(hog);
}
