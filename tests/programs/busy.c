/* SPDX-License-Identifier: MIT */
/*
 * Keeps a user context busy with copies and atomic adds until SIGTERM, checking
 * every byte and every add. A context that dies is counted and replaced; wrong
 * data ends the program. The counts are kept up to date in a file.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sdxi/client.h>

#define SLOTS       8
#define SLOT_BYTES  ((size_t)16 << 10)
#define AREA_BYTES  (SLOTS * SLOT_BYTES)
#define MAX_WAIT_MS 120000
#define PAUSE_US    1000

struct piece {
    size_t from, to, len;
};

/* No byte of src is 0, and between two rounds all of dst is. */
static uint8_t src[AREA_BYTES];
static _Alignas(SDXI_PAGE_SIZE) uint8_t dst[AREA_BYTES];
static const uint8_t zeros[AREA_BYTES];
static uint64_t adds;

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
    stopping = 1;
}

static size_t random_below(size_t limit)
{
    return random() % limit;
}

static void prep_round(struct piece *pieces, struct sdxi_desc *descs)
{
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct piece *p = &pieces[slot];

        p->len = 1 + random_below(SLOT_BYTES >> random_below(8));
        p->from = random_below(AREA_BYTES - p->len + 1);
        p->to = slot * SLOT_BYTES + random_below(SLOT_BYTES - p->len + 1);
        sdxi_prep_memcpy(descs++, dst + p->to, src + p->from, p->len);
        sdxi_prep_atomic(descs++, SDXI_OP_UADD, sizeof(adds), SDXI_AKEY_SELF,
                         sdxi_addr(&adds), 1ULL << (8 * slot), 0, 0);
    }
}

/* What failed may have been done in part, but not wrongly, and not twice. */
static void check_round(const struct piece *pieces, bool failed)
{
    const uint64_t each_once = 0x0101010101010101;

    if (failed ? adds & ~each_once : adds != each_once)
        errx(1, "the adds came to %#llx", (unsigned long long)adds);
    adds = 0;

    for (const struct piece *p = pieces; p < pieces + SLOTS; p++) {
        for (size_t i = 0; failed && i < p->len; i++)
            dst[p->to + i] = dst[p->to + i] ?: src[p->from + i];
        if (memcmp(dst + p->to, src + p->from, p->len) != 0)
            errx(1, "wrong data in a copy of %zu bytes", p->len);
        memset(dst + p->to, 0, p->len);
    }
    if (memcmp(dst, zeros, AREA_BYTES) != 0)
        errx(1, "a stray or late write");
}

/* After a failure the client is closed, and null. */
static void run_round(struct sdxi_client **client)
{
    struct sdxi_desc descs[2 * SLOTS];
    struct piece pieces[SLOTS];
    struct sdxi_job job;
    int error;

    prep_round(pieces, descs);
    error = sdxi_client_submit(*client, descs, 2 * SLOTS, &job, MAX_WAIT_MS);
    if (!error)
        error = sdxi_client_wait(*client, &job, MAX_WAIT_MS);
    if (error && error != -EIO)
        errx(1, "a batch has not ended: %s", strerror(-error));
    if (error) {
        sdxi_client_close(*client);
        *client = NULL;
    }
    check_round(pieces, error);
}

int main(int argc, char **argv)
{
    unsigned long succeeded = 0, failed = 0;
    struct sdxi_client *client = NULL;
    int counts;

    if (argc != 3)
        errx(2, "usage: sdxi-test-busy DEVICE COUNTS-FILE");
    counts = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (counts < 0)
        err(1, "%s", argv[2]);
    signal(SIGTERM, stop);
    for (size_t i = 0; i < AREA_BYTES; i++)
        src[i] = 1 + random_below(UINT8_MAX);

    for (; !stopping; usleep(PAUSE_US)) {
        if (!client &&
            sdxi_client_open(&client, argv[1], 0, SDXI_CLIENT_EVENTFD)) {
            client = NULL;
            usleep(20 * PAUSE_US);
            continue;
        }
        /* So that the function has to ask for pages. */
        if (!random_below(16))
            madvise(dst, AREA_BYTES, MADV_DONTNEED);
        run_round(&client);
        succeeded += !!client;
        failed += !client;

        lseek(counts, 0, SEEK_SET);
        dprintf(counts, "succeeded=%lu failed=%lu\n", succeeded, failed);
    }
    if (client)
        sdxi_client_close(client);
    return 0;
}
