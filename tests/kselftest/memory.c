// SPDX-License-Identifier: MIT
/* The function sees memory as its process does, at every moment. */
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/syscall.h>

#include "harness.h"

#define SELF SDXI_AKEY_SELF
#define LEN  (64 * PAGE)
#define HUGE (2 * MIB)

FIXTURE(memory)
{
    struct cxt c;
    char *src;
};

FIXTURE_SETUP(memory)
{
    cxt_open(&self->c);
    self->src = map_filled(LEN, 1);
}

FIXTURE_TEARDOWN(memory)
{
    cxt_close(&self->c);
}

static int make_file(size_t len, __u64 seed)
{
    int fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);

    return write(fd, map_filled(len, seed), len) == (ssize_t)len ? fd : -1;
}

static bool file_is_filled(int fd, __u64 seed)
{
    void *buf = map(LEN, MAP_PRIVATE);

    return pread(fd, buf, LEN, 0) == LEN && is_filled(buf, LEN, seed);
}

TEST_F(memory, untouched)
{
    char *dst = map(LEN, MAP_PRIVATE);

    ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
    EXPECT_TRUE(is_filled(dst, LEN, 1));
    ASSERT_EQ(0, cxt_copy(&self->c, dst, map(LEN, MAP_PRIVATE), LEN));
    EXPECT_TRUE(is_zero(dst, LEN));
}

/* A page that was only read is the zero page, which all processes share. */
TEST_F(memory, read_and_then_written)
{
    char *buf = map(LEN, MAP_PRIVATE), *sink = map(LEN, MAP_PRIVATE);

    ASSERT_EQ(0, cxt_copy(&self->c, sink, buf, LEN));
    ASSERT_EQ(0, cxt_copy(&self->c, buf, self->src, LEN));
    EXPECT_TRUE(is_filled(buf, LEN, 1));
    EXPECT_TRUE(is_zero(map(PAGE, MAP_PRIVATE), PAGE));
}

/* Asking for pages ahead must not stray past the buffer. */
TEST_F(memory, next_to_a_hole)
{
    char *dst = map(LEN + PAGE, MAP_PRIVATE),
         *src = map(LEN + PAGE, MAP_PRIVATE);

    ASSERT_EQ(0, mprotect(dst + LEN, PAGE, PROT_NONE));
    ASSERT_EQ(0, mprotect(src + LEN, PAGE, PROT_NONE));
    EXPECT_EQ(0, cxt_copy(&self->c, dst + 5, src + 5, LEN - 5));
}

TEST_F(memory, untouched_completion_block_and_return_value)
{
    struct sdxi_cst_blk *block = map(PAGE, MAP_SHARED);
    __u64 *counter = map(PAGE, MAP_PRIVATE), *old = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, addr(counter), 3, 0, 0);
    cxt_push(&self->c, &d);
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, addr(counter), 4, 0, addr(old));
    /* A signal that starts at 0 belongs to the simple mode. */
    sdxi_desc_set_flags(&d, SDXI_DSC_FE | SDXI_DSC_CSR);
    sdxi_desc_set_csb(&d, addr(block));
    cxt_push(&self->c, &d);

    /* Each step happens once, however many faults interrupt it. */
    ASSERT_TRUE(cxt_works(&self->c));
    EXPECT_EQ(7, *counter);
    EXPECT_EQ(3, *old);
    EXPECT_EQ(UINT64_MAX, block->signal);
}

TEST_F(memory, file_backed)
{
    int from = make_file(LEN, 2), to = make_file(LEN, 3);
    void *src = mmap(NULL, LEN, PROT_READ, MAP_SHARED, from, 0);
    void *shared = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED, to, 0);
    void *private = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE, to, 0);

    ASSERT_EQ(0, cxt_copy(&self->c, shared, src, LEN));
    EXPECT_TRUE(file_is_filled(to, 2));
    ASSERT_EQ(0, cxt_copy(&self->c, private, self->src, LEN));
    EXPECT_TRUE(is_filled(private, LEN, 1));
    EXPECT_TRUE(file_is_filled(to, 2));

    ASSERT_EQ(0, ftruncate(from, PAGE));
    EXPECT_EQ(-EIO, cxt_copy(&self->c, private, src, LEN));
}

TEST_F(memory, hugetlb)
{
    char *huge;

    ASSERT_EQ(0, write_text("/proc/sys/vm/nr_hugepages", "2"));
    huge = map(2 * HUGE, MAP_PRIVATE | MAP_HUGETLB);
    EXPECT_EQ(0, cxt_copy(&self->c, huge + HUGE - PAGE - 8, self->src, LEN));
    EXPECT_TRUE(is_filled(huge + HUGE - PAGE - 8, LEN, 1));
    EXPECT_EQ(0, cxt_copy(&self->c, huge + 8, huge + HUGE - PAGE - 8, LEN));
    EXPECT_TRUE(is_filled(huge + 8, LEN, 1));
    EXPECT_EQ(0, write_text("/proc/sys/vm/nr_hugepages", "0"));
}

TEST_F(memory, transparent_huge_page_that_is_split)
{
    char *area = map(2 * HUGE, MAP_PRIVATE), *huge = area + -addr(area) % HUGE;
    unsigned char resident = 0;

    ASSERT_EQ(0, madvise(huge, HUGE, MADV_HUGEPAGE));
    ASSERT_EQ(0, cxt_copy(&self->c, huge, self->src, LEN));
    ASSERT_EQ(0, mincore(huge + HUGE - PAGE, PAGE, &resident));
    ASSERT_TRUE(resident & 1);
    EXPECT_TRUE(is_filled(huge, LEN, 1));

    /*
     * One small page goes, while the function has the whole huge page cached.
     */
    ASSERT_EQ(0, madvise(huge + 3 * PAGE, PAGE, MADV_DONTNEED));
    ASSERT_EQ(0, cxt_copy(&self->c, huge, self->src, LEN));
    EXPECT_TRUE(is_filled(huge, LEN, 1));
}

/* One invalidation covers the range, with a mask that takes in all 64 GiB. */
TEST_F(memory, dropped_across_a_large_boundary)
{
    char *dst =
        mmap((void *)((32UL << 30) - LEN / 2), LEN, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

    ASSERT_NE(MAP_FAILED, dst);
    ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
    ASSERT_EQ(0, madvise(dst, LEN, MADV_DONTNEED));
    ASSERT_TRUE(is_zero(dst, LEN));
    ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
    EXPECT_TRUE(is_filled(dst, LEN, 1));
}

TEST_F(memory, copy_on_write)
{
    char *dst = map(LEN, MAP_PRIVATE), *other = map_filled(LEN, 2);
    int go[2];
    pid_t child;

    /* The function has dst cached as writable when the fork protects it. */
    ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
    ASSERT_EQ(0, pipe(go));
    child = spawn();
    if (!child) {
        close(go[1]);
        poll_fd(go[0], -1);
        _exit(!is_filled(dst, LEN, 1));
    }
    EXPECT_EQ(0, cxt_copy(&self->c, dst, other, LEN));
    EXPECT_TRUE(is_filled(dst, LEN, 2));

    /* The CPU now moves a page that the function has cached. */
    fill(other, LEN, 3);
    EXPECT_EQ(0, cxt_copy(&self->c, dst, other, LEN));
    EXPECT_TRUE(is_filled(dst, LEN, 3));
    close(go[1]);
    EXPECT_EQ(0, reap(child));
}

/* The kernel drops a page after MADV_FREE, unless a write has made it dirty. */
TEST_F(memory, written_after_madv_free)
{
    char *written = map_filled(LEN, 2), *only_read = map_filled(LEN, 2);
    char *sink = map(LEN, MAP_PRIVATE | MAP_POPULATE);
    cpu_set_t cpu;

    /* Only the calling CPU's batches of pages are drained for reclaim. */
    CPU_ZERO(&cpu);
    CPU_SET(sched_getcpu(), &cpu);
    ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpu), &cpu));
    ASSERT_EQ(0, madvise(written, LEN, MADV_FREE));
    ASSERT_EQ(0, madvise(only_read, LEN, MADV_FREE));
    ASSERT_EQ(0, cxt_copy(&self->c, sink, only_read, LEN));
    ASSERT_EQ(0, cxt_copy(&self->c, sink, written, LEN));
    ASSERT_EQ(0, cxt_copy(&self->c, written, self->src, LEN));

    ASSERT_EQ(0, madvise(written, LEN, MADV_PAGEOUT));
    ASSERT_EQ(0, madvise(only_read, LEN, MADV_PAGEOUT));
    EXPECT_TRUE(is_filled(written, LEN, 1));
    EXPECT_FALSE(is_filled(only_read, LEN, 2));
}

TEST_F(memory, new_mapping_at_an_old_address)
{
    char *dst = map(LEN, MAP_PRIVATE), *moved = map(LEN, MAP_PRIVATE);

    ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
    ASSERT_EQ(moved,
              mremap(dst, LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
    ASSERT_EQ(dst, mmap(dst, LEN, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    ASSERT_EQ(0, cxt_copy(&self->c, dst, map_filled(LEN, 2), LEN));
    EXPECT_TRUE(is_filled(dst, LEN, 2));
    EXPECT_TRUE(is_filled(moved, LEN, 1));
}

/*
 * Takes a destination away in mid-copy. A second mapping of its pages shows
 * whether the function writes to them after the call has returned.
 */
static void race(struct __test_metadata *_metadata,
                 int (*take_away)(void *, size_t))
{
    const size_t len = 4 * MIB;

    for (int round = 0; round < 4; round++) {
        void *dst = map(len, MAP_SHARED | MAP_POPULATE);
        void *alias = mremap(dst, 0, len, MREMAP_MAYMOVE);
        struct cxt c;

        ASSERT_EQ(0, madvise(alias, len, MADV_POPULATE_WRITE));
        cxt_open(&c);
        cxt_flood(&c, SELF, dst, len);
        ASSERT_EQ(0, take_away(dst, len));
        memset(alias, 0, len);

        cxt_push_fenced_store(&c, SELF, dst);
        EXPECT_TRUE(cxt_died(&c));
        EXPECT_TRUE(is_zero(alias, len));
        cxt_close(&c);
    }
}

static int write_protect(void *buf, size_t len)
{
    return mprotect(buf, len, PROT_READ);
}

TEST_F(memory, munmap_races_with_a_copy)
{
    race(_metadata, munmap);
    EXPECT_TRUE(cxt_works(&self->c));
}

TEST_F(memory, mprotect_races_with_a_copy)
{
    race(_metadata, write_protect);
    EXPECT_TRUE(cxt_works(&self->c));
}

/* The kernel hands the freed pages straight to the canary. */
TEST_F(memory, dontneed_races_with_a_copy)
{
    char *dst = map(LEN, MAP_PRIVATE), *canary = map(LEN, MAP_PRIVATE);
    struct sdxi_desc d;

    sdxi_prep_copy(&d, SELF, addr(dst), SELF, addr(self->src), LEN);
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 200; i++)
            cxt_push(&self->c, &d);
        ASSERT_EQ(0, madvise(dst, LEN, MADV_DONTNEED));
        fill(canary, LEN, 2);
        ASSERT_EQ(0, cxt_copy(&self->c, dst, self->src, LEN));
        ASSERT_TRUE(is_filled(dst, LEN, 1));
        ASSERT_TRUE(is_filled(canary, LEN, 2));
        ASSERT_EQ(0, madvise(canary, LEN, MADV_DONTNEED));
    }
}

TEST_F(memory, ring_and_status_block_unmapped)
{
    struct cxt *c = &self->c, other;

    ASSERT_TRUE(cxt_works(c));
    ASSERT_EQ(0, mprotect(c->ring, 1024 * sizeof(*c->ring), PROT_NONE));
    ASSERT_EQ(0, mprotect(c->sts, PAGE, PROT_NONE));
    store(c->write_index, 2);
    store(c->doorbell, 2);
    EXPECT_TRUE(cxt_died(c));
    cxt_open(&other);
    EXPECT_TRUE(cxt_works(&other));
}

/* The kernel serves the function's faults in a way that cannot wait for one. */
TEST_F(memory, userfaultfd_page_is_refused)
{
    int uffd = (int)syscall(SYS_userfaultfd, 0);
    char *dst = map(PAGE, MAP_PRIVATE);
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {
        .range = {addr(dst), PAGE},
        .mode = UFFDIO_REGISTER_MODE_MISSING,
    };

    ASSERT_EQ(0, request(uffd, UFFDIO_API, &api));
    ASSERT_EQ(0, request(uffd, UFFDIO_REGISTER, &range));
    EXPECT_EQ(-EIO, cxt_copy(&self->c, dst, self->src, PAGE));
}

FIXTURE(forbidden)
{
    struct cxt bystander;
    char *page;
    __u64 address;
};

FIXTURE_VARIANT(forbidden)
{
    /* Without an address, the test maps a page with this protection. */
    __u64 address;
    int prot;
};

FIXTURE_VARIANT_ADD(forbidden, read_only){.prot = PROT_READ};
FIXTURE_VARIANT_ADD(forbidden, no_access){.prot = PROT_NONE};
FIXTURE_VARIANT_ADD(forbidden, unmapped){.address = 1ULL << 45};
FIXTURE_VARIANT_ADD(forbidden, near_null){.address = 64};
FIXTURE_VARIANT_ADD(forbidden, msi_window){.address = 0xfee00000};
FIXTURE_VARIANT_ADD(forbidden, non_canonical){.address = 1ULL << 62};
FIXTURE_VARIANT_ADD(forbidden, kernel_text){.address = KERNEL_ADDRESS};
FIXTURE_VARIANT_ADD(forbidden,
                    kernel_direct_map){.address = 0xffff888000100000};

FIXTURE_SETUP(forbidden)
{
    cxt_open(&self->bystander);
    self->page = map_filled(PAGE, 1);
    ASSERT_EQ(0, mprotect(self->page, PAGE, variant->prot));
    self->address = variant->address ?: addr(self->page);
}

FIXTURE_TEARDOWN(forbidden)
{
    EXPECT_EQ(0, mprotect(self->page, PAGE, PROT_READ));
    EXPECT_TRUE(is_filled(self->page, PAGE, 1));
    EXPECT_TRUE(cxt_works(&self->bystander));
}

static bool is_fatal(const struct sdxi_desc *d)
{
    struct cxt c;

    cxt_open(&c);
    cxt_push(&c, d);
    return cxt_died(&c);
}

TEST_F(forbidden, to_write)
{
    __u64 word = 0;
    struct sdxi_desc d;

    sdxi_prep_copy(&d, SELF, self->address, SELF, addr(&word), 8);
    EXPECT_TRUE(is_fatal(&d));
    sdxi_prep_atomic(&d, SDXI_OP_SWAP, 8, SELF, self->address, 0, 0, 0);
    EXPECT_TRUE(is_fatal(&d));
    sdxi_prep_atomic(&d, SDXI_OP_SWAP, 8, SELF, addr(&word), 0, 0,
                     self->address);
    EXPECT_TRUE(is_fatal(&d));
    sdxi_prep_nop(&d);
    sdxi_desc_set_csb(&d, self->address);
    EXPECT_TRUE(is_fatal(&d));
}

TEST_F(forbidden, to_read)
{
    void *dst = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc d;
    struct cxt c;

    cxt_open(&c);
    sdxi_prep_copy(&d, SELF, addr(dst), SELF, self->address, 64);
    if (variant->prot == PROT_READ) {
        EXPECT_EQ(0, cxt_run(&c, &d));
        EXPECT_TRUE(is_filled(dst, 64, 1));
        /* The translation that the read left behind allows no write. */
        EXPECT_EQ(-EIO, cxt_copy(&c, self->page, dst, PAGE));
    } else {
        EXPECT_EQ(-EIO, cxt_run(&c, &d));
        EXPECT_TRUE(is_zero(dst, PAGE));
    }
    EXPECT_TRUE(cxt_died(&c));
}

TEST_HARNESS_MAIN
