/* SPDX-License-Identifier: MIT */
/*
 * Memory tiering: pages that have gone cold move to a far tier, such as the
 * NUMA node of CXL memory, and give up their DRAM. They come back when they are
 * needed. The CPU copies nothing.
 *
 *   sdxi-example-tiering [FAR-NODE]
 */
#include <err.h>
#include <linux/mempolicy.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sdxi/client.h>

#define PAGES 4096
#define BATCH 256
#define BYTES (PAGES * sizeof(struct page))

struct page {
    uint64_t words[512];
};

static struct sdxi_client *client;
static struct page *dram, *far;
static bool used[PAGES];

static void check(int result, const char *what)
{
    if (result < 0)
        errx(1, "%s: %s", what, strerror(-result));
}

static struct page *map(unsigned long node)
{
    void *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned long mask = node < 63 ? 1UL << node : 0;

    if (memory == MAP_FAILED)
        err(1, "mmap");
    /* A huge page would stay for the sake of one hot page in it. */
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    if (syscall(SYS_mbind, memory, BYTES, MPOL_BIND, &mask, 64, 0))
        err(1, "NUMA node %lu is absent, or has no memory for us", node);
    return memory;
}

/* Applies the advice to the pages that are cold. */
static void advise(struct page *pages, int advice)
{
    for (int i = 0; i < PAGES; i++) {
        if (!used[i] && madvise(&pages[i], sizeof(*pages), advice))
            err(1, "madvise");
    }
}

/* Moves the cold pages, with one doorbell for each batch. */
static void move(struct page *to, struct page *from)
{
    struct sdxi_desc copies[BATCH];
    struct sdxi_job job;

    /* The function could ask for each page, but this is cheaper. */
    advise(to, MADV_POPULATE_WRITE);
    for (int i = 0; i < PAGES;) {
        unsigned int count = 0;

        for (; i < PAGES && count < BATCH; i++) {
            if (!used[i])
                sdxi_prep_memcpy(&copies[count++], &to[i], &from[i],
                                 sizeof(*to));
        }
        if (count) {
            check(sdxi_client_submit(client, copies, count, &job, SDXI_FOREVER),
                  "submit");
            check(sdxi_client_wait(client, &job, SDXI_FOREVER), "wait");
        }
    }
    advise(from, MADV_DONTNEED);
}

static int resident(struct page *pages)
{
    unsigned char present[PAGES];
    int count = 0;

    if (mincore(pages, BYTES, present))
        err(1, "mincore");
    for (int i = 0; i < PAGES; i++)
        count += present[i] & 1;
    return count;
}

static void report(const char *when)
{
    printf("%s: %d pages in DRAM, %d far\n", when, resident(dram),
           resident(far));
}

int main(int argc, char **argv)
{
    char *end = "";
    unsigned long node = argc > 1 ? strtoul(argv[1], &end, 0) : 1;

    if (argc > 2 || *end)
        errx(2, "the only argument is the far tier's NUMA node");
    dram = map(0);
    far = map(node);
    check(sdxi_client_open(&client, NULL, 0, SDXI_CLIENT_EVENTFD), "open");

    for (int i = 0; i < PAGES; i++) {
        for (int j = 0; j < 512; j++)
            dram[i].words[j] = i * 512 + j;
        /* A real program would note here which pages it has used of late. */
        used[i] = i % 8 == 0;
    }
    report("at first");
    move(far, dram);
    report("cold pages moved out");
    move(dram, far);
    report("moved back");
    sdxi_client_close(client);

    for (int i = 0; i < PAGES; i++) {
        for (int j = 0; j < 512; j++) {
            if (dram[i].words[j] != i * 512U + j)
                errx(1, "page %d has changed", i);
        }
    }
    puts("every page is intact");
    return 0;
}
