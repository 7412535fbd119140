/* SPDX-License-Identifier: MIT */
/*
 * Copies and fills to, from and within one kind of memory, against a model.
 * The CPU checks that memory too, so a wrong write cannot hide a wrong read.
 *
 *   sdxi-test-memory FILE | NUMA-NODE
 */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sdxi/client.h>

#define PAGE   4096
#define SIZE   (64 * PAGE)
#define ROUNDS 6

/* Memory under test, and what it should hold. */
struct area {
    uint8_t *bytes;
    uint8_t model[SIZE];
};

static struct sdxi_client *client;
static struct area near, far;

static uint8_t *map(int flags, int fd)
{
    void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static uint8_t *map_node(int node)
{
    uint8_t *memory = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    unsigned long mask = 1UL << node;

    if (syscall(SYS_mbind, memory, SIZE, MPOL_BIND, &mask, 64, 0))
        err(1, "node %d", node);
    return memory;
}

static uint8_t *map_file(const char *path)
{
    int fd = open(path, O_RDWR);

    if (fd < 0)
        err(1, "%s", path);
    return map(MAP_SHARED, fd);
}

/* A BAR takes only plain, aligned accesses from the CPU. */
static void scramble(struct area *area)
{
    for (size_t i = 0; i < SIZE; i += 8) {
        uint64_t word = (uint64_t)mrand48() << 32 ^ mrand48();

        *(volatile uint64_t *)&area->bytes[i] = word;
        memcpy(&area->model[i], &word, 8);
    }
}

static void verify(const struct area *area, const char *after)
{
    for (size_t i = 0; i < SIZE; i += 8) {
        uint64_t word = *(volatile uint64_t *)&area->bytes[i];

        if (memcmp(&area->model[i], &word, 8) != 0)
            errx(1, "%s: the %s memory is wrong at 0x%zx", after,
                 area == &far ? "far" : "near", i);
    }
}

static void run(const struct sdxi_desc *desc)
{
    struct sdxi_job job;

    if (sdxi_client_submit(client, desc, 1, &job, SDXI_FOREVER) ||
        sdxi_client_wait(client, &job, SDXI_FOREVER))
        errx(1, "%s", sdxi_client_reason(client) ?: "cannot submit");
}

static size_t below(size_t limit)
{
    return lrand48() % limit;
}

/* From the lower half of one area to the upper half of another, or the same. */
static void exercise(struct area *to, struct area *from, const char *what)
{
    const size_t half = SIZE / 2;
    struct sdxi_desc desc;

    scramble(from);
    for (int round = 0; round < ROUNDS; round++) {
        size_t len = 1 + below(half >> 3 * round);
        size_t src = below(half - len + 1), dst = half + below(half - len + 1);

        sdxi_prep_memcpy(&desc, to->bytes + dst, from->bytes + src, len);
        run(&desc);
        memcpy(to->model + dst, from->model + src, len);

        len = 1 + below(32);
        dst = half + (1 + below(8)) * PAGE - below(len);
        sdxi_prep_wrt_imm(&desc, SDXI_AKEY_SELF, sdxi_addr(to->bytes + dst),
                          from->model, len);
        run(&desc);
        memcpy(to->model + dst, from->model, len);
    }
    verify(to, what);

    sdxi_prep_repcopy(&desc, SDXI_AKEY_SELF, sdxi_addr(to->bytes + half),
                      SDXI_AKEY_SELF, sdxi_addr(from->bytes), 2 * PAGE, 5);
    run(&desc);
    for (size_t i = 0; i < 5; i++)
        memcpy(to->model + half + i * 2 * PAGE, from->model, 2 * PAGE);
    verify(to, what);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "name a file to map, or a NUMA node");
    near.bytes = map_node(0);
    far.bytes =
        isdigit(*argv[1]) ? map_node(*argv[1] - '0') : map_file(argv[1]);
    if (sdxi_client_open(&client, NULL, 0, SDXI_CLIENT_EVENTFD))
        errx(1, "cannot open a function");

    srand48(1);
    scramble(&far);
    exercise(&far, &near, "writing");
    exercise(&near, &far, "reading");
    exercise(&far, &far, "copying within");
    return sdxi_client_close(client) != 0;
}
