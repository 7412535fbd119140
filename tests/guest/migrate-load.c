/* SPDX-License-Identifier: MIT */
/*
 * Keeps a function busy until SIGTERM, with work that shows a descriptor that
 * was lost or run twice: atomic adds, and copies into pages that are absent.
 * FILE holds the number of rounds that each has done. The adds run on DEVICE,
 * and reach the counter by an RKey of the first function.
 *
 *   sdxi-test-load FILE DEVICE
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sdxi/client.h>

#define BATCH       256
#define WORDS       (64 << 10)
#define MAX_WAIT_MS 120000

static atomic_bool stopping;
static atomic_ullong counter;
static volatile struct {
    unsigned long long adds, copies;
} * rounds;

static struct sdxi_client *open_client(const char *device)
{
    struct sdxi_client *client;

    /* With interrupts, so that a lost one shows too. */
    if (sdxi_client_open(&client, device, 0, SDXI_CLIENT_EVENTFD))
        errx(1, "cannot open a function");
    return client;
}

static void check(struct sdxi_client *client, int result)
{
    if (result)
        errx(1, "%s", sdxi_client_reason(client) ?: strerror(-result));
}

static void *add(void *device)
{
    struct sdxi_client *owner = open_client(NULL);
    struct sdxi_client *client = open_client(device);
    int akey = sdxi_client_attach(client, sdxi_client_grant(owner));
    struct sdxi_desc adds[BATCH];
    struct sdxi_job job;

    if (akey < 0)
        errx(1, "cannot attach: %s", strerror(-akey));
    for (int i = 0; i < BATCH; i++) {
        sdxi_prep_atomic(&adds[i], SDXI_OP_UADD, sizeof(counter), akey,
                         sdxi_addr(&counter), 1, 0, 0);
    }
    while (!stopping) {
        check(client, sdxi_client_submit(client, adds, BATCH, &job, 0));
        for (int i = 0; i < BATCH; i++)
            counter++;
        check(client, sdxi_client_wait(client, &job, MAX_WAIT_MS));
        if (counter != ++rounds->adds * 2 * BATCH)
            errx(1, "counted %llu in %llu rounds", atomic_load(&counter),
                 rounds->adds);
    }
    sdxi_client_close(client);
    sdxi_client_close(owner);
    return NULL;
}

static void *copy(void *unused)
{
    static _Alignas(4096) uint64_t src[WORDS], dst[WORDS];
    struct sdxi_client *client = open_client(NULL);
    struct sdxi_desc desc;
    struct sdxi_job job;

    sdxi_prep_memcpy(&desc, dst, src, sizeof(src));
    while (!stopping) {
        for (int i = 0; i < WORDS; i++)
            src[i] = rounds->copies * WORDS + i;
        if (madvise(dst, sizeof(dst), MADV_DONTNEED))
            err(1, "madvise");
        check(client, sdxi_client_submit(client, &desc, 1, &job, 0));
        check(client, sdxi_client_wait(client, &job, MAX_WAIT_MS));
        if (memcmp(dst, src, sizeof(src)) != 0)
            errx(1, "copy %llu is wrong", rounds->copies);
        rounds->copies++;
    }
    sdxi_client_close(client);
    return unused;
}

static void stop(int number)
{
    stopping = 1;
}

int main(int argc, char **argv)
{
    int fd = argc == 3 ? open(argv[1], O_RDWR | O_CREAT | O_EXCL, 0600) : -1;
    pthread_t adder, copier;

    if (fd < 0 || ftruncate(fd, sizeof(*rounds)))
        errx(2, "name a new file, and a device");
    rounds = mmap(NULL, sizeof(*rounds), PROT_WRITE, MAP_SHARED, fd, 0);
    signal(SIGTERM, stop);
    if (rounds == MAP_FAILED || pthread_create(&adder, NULL, add, argv[2]) ||
        pthread_create(&copier, NULL, copy, NULL))
        errx(1, "cannot start");
    pthread_join(adder, NULL);
    pthread_join(copier, NULL);
    printf("counted %llu of %llu, and checked %llu copies\n",
           atomic_load(&counter), rounds->adds * 2 * BATCH, rounds->copies);
    return 0;
}
