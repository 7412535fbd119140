/* SPDX-License-Identifier: MIT */
/* Memory of every kind, on either function. A bad pointer is never a crash. */
#include "common.h"

#define LONG_BYTES (8 * MIB)

enum use {
    READ,
    WRITE,
    WRITE_WORD,
    ATOMIC,
    RETURN,
    COMPLETE,
    USES,
};

static void *guarded_page(int prot)
{
    char *pages = map_filled(3 * PAGE, 1);

    /* The neighbours keep a later mapping, of any size but a page, away. */
    if (prot < 0)
        munmap(pages + PAGE, PAGE);
    else
        mprotect(pages + PAGE, PAGE, prot);
    return pages + PAGE;
}

static uint64_t null_pointer(void)
{
    /* This is not quite 0, which an atomic would take for no returned value. */
    return 64;
}

static uint64_t unmapped(void)
{
    return sdxi_addr(guarded_page(-1));
}

static uint64_t read_only(void)
{
    return sdxi_addr(guarded_page(PROT_READ));
}

static uint64_t no_access(void)
{
    return sdxi_addr(guarded_page(PROT_NONE));
}

static uint64_t kernel(void)
{
    return KERNEL_ADDRESS;
}

static uint64_t non_canonical(void)
{
    return 1ULL << 62;
}

static void *map_file(size_t file_bytes, size_t len)
{
    int fd = memfd_create("file", 0);
    void *file =
        ftruncate(fd, (off_t)file_bytes)
            ? MAP_FAILED
            : mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    close(fd);
    if (file == MAP_FAILED)
        abort();
    return file;
}

static uint64_t truncated(void)
{
    return sdxi_addr(map_file(PAGE, 2 * PAGE)) + PAGE;
}

static void prepare(struct sdxi_desc *d, enum use use, uint64_t bad)
{
    static uint64_t good[8];

    sdxi_prep_nop(d);
    if (use == READ)
        sdxi_prep_copy(d, SDXI_AKEY_SELF, sdxi_addr(good), SDXI_AKEY_SELF, bad,
                       64);
    else if (use == WRITE || use == WRITE_WORD)
        sdxi_prep_copy(d, SDXI_AKEY_SELF, bad, SDXI_AKEY_SELF, sdxi_addr(good),
                       use == WRITE ? 64 : 8);
    else if (use == ATOMIC)
        sdxi_prep_atomic(d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF, bad, 1, 0, 0);
    else if (use == RETURN)
        sdxi_prep_atomic(d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF, sdxi_addr(good), 1,
                         0, bad);
    else
        sdxi_desc_set_csb(d, bad);
}

FIXTURE(bad){};

FIXTURE_VARIANT(bad)
{
    uint64_t (*make)(void);
    const char *why;
};

#define BAD(name, reason)          \
    FIXTURE_VARIANT_ADD(bad, name) \
    {                              \
        name, reason               \
    }
BAD(null_pointer, "nothing is mapped there");
BAD(unmapped, "nothing is mapped there");
BAD(read_only, "the page is read-only");
BAD(no_access, "the page is protected");
BAD(kernel, "nothing is mapped there");
BAD(non_canonical, "nothing is mapped there");
BAD(truncated, "past the end of its file");

FIXTURE_SETUP(bad)
{
}

FIXTURE_TEARDOWN(bad)
{
}

TEST_F(bad, pointer_kills_the_context)
{
    for (enum use use = variant->make == read_only ? WRITE : READ; use < USES;
         use++) {
        struct sdxi_desc d, fence;
        struct sdxi_client *c;
        char where[32];
        uint64_t bad;

        ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, 0));
        /* By now the client has mapped all that it maps as it starts. */
        ASSERT_TRUE(works(c));
        bad = variant->make();
        prepare(&d, use, bad);
        sdxi_prep_nop(&fence);
        sdxi_desc_set_flags(&fence, SDXI_DSC_FE);
        ASSERT_EQ(0, sdxi_client_submit(c, &d, 1, NULL, 0));
        ASSERT_EQ(-EIO, run(c, &fence, 1)) TH_LOG("use %d", use);

        snprintf(where, sizeof(where), " at 0x%llx", (unsigned long long)bad);
        EXPECT_TRUE(has_reason(c, on_software() ? where : "descriptor 1"));
        if (on_software())
            EXPECT_NE(NULL, strstr(sdxi_client_reason(c), variant->why));
        EXPECT_EQ(0, sdxi_client_close(c));
    }
}

/* The software function copies many pages at once, and must still name the bad
 * one. */
TEST(a_long_copy_fails_at_its_bad_page)
{
    for (int in_dst = 0; in_dst < 2; in_dst++) {
        char *src = map_filled(MIB, 1), *dst = map(MIB, MAP_PRIVATE);
        size_t good = 100 * PAGE;
        char *bad = (in_dst ? dst : src) + good, where[64];
        struct sdxi_client *c;
        struct sdxi_desc d;

        ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
        ASSERT_EQ(0, mprotect(bad, PAGE, PROT_NONE));
        sdxi_prep_memcpy(&d, dst + 5, src + 5, MIB - 5);
        EXPECT_EQ(-EIO, run(c, &d, 1));
        snprintf(where, sizeof(where), "addr%d buffer at %p ", in_dst, bad);
        EXPECT_TRUE(has_reason(c, where));
        EXPECT_EQ(0, memcmp(dst + 5, src + 5, good - 5));
        EXPECT_TRUE(is_zero(dst + good + PAGE, MIB - good - PAGE));
        EXPECT_EQ(0, sdxi_client_close(c));
    }
}

FIXTURE(memory)
{
    struct sdxi_client *client;
    char *src;
};

FIXTURE_SETUP(memory)
{
    ASSERT_EQ(0, sdxi_client_open(&self->client, NULL, 0, 0));
    self->src = map_filled(LONG_BYTES, 1);
}

FIXTURE_TEARDOWN(memory)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
}

TEST_F(memory, file_backed)
{
    void *file = map_file(MIB, MIB), *dst = map(MIB, MAP_PRIVATE);
    struct sdxi_desc d[2];

    sdxi_prep_memcpy(&d[0], file, self->src, MIB);
    sdxi_prep_memcpy(&d[1], dst, file, MIB);
    sdxi_desc_set_flags(&d[1], SDXI_DSC_FE);
    EXPECT_EQ(0, run(self->client, d, 2));
    EXPECT_TRUE(is_filled(dst, MIB, 1));
}

TEST_F(memory, copy_on_write)
{
    char *dst = map_filled(2 * PAGE, 2);
    struct sdxi_desc d[2];
    int go[2];
    pid_t child;

    ASSERT_EQ(0, pipe(go));
    child = spawn();
    if (!child)
        _exit(!poll_fd(go[0], MAX_WAIT_MS) || !is_filled(dst, 2 * PAGE, 2));

    sdxi_prep_memcpy(&d[0], dst, self->src, PAGE);
    sdxi_prep_atomic(&d[1], SDXI_OP_SWAP, 8, SDXI_AKEY_SELF,
                     sdxi_addr(dst + PAGE), 0, 0, 0);
    EXPECT_EQ(0, run(self->client, d, 2));
    EXPECT_TRUE(is_filled(dst, PAGE, 1) && is_zero(dst + PAGE, 8));
    EXPECT_EQ(1, write(go[1], "", 1));
    EXPECT_EQ(0, reap(child));
}

/* Queues more copies than a test has time for, and sees them begin. */
static bool flood(struct sdxi_client *c, void *dst, const void *src,
                  struct sdxi_job *job)
{
    static struct sdxi_desc copies[512];

    for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
        sdxi_prep_memcpy(&copies[i], dst, src, LONG_BYTES);
    return !sdxi_client_submit(c, copies, ARRAY_SIZE(copies), job, 0) &&
           eventually(load((uint64_t *)dst));
}

TEST_F(memory, munmap_in_mid_copy)
{
    void *dst = map_file(LONG_BYTES, LONG_BYTES);
    void *alias = mremap(dst, 0, LONG_BYTES, MREMAP_MAYMOVE);
    struct sdxi_job job;

    ASSERT_NE(MAP_FAILED, alias);
    ASSERT_TRUE(flood(self->client, dst, self->src, &job));
    /* After a real munmap(), a later mapping might take the address. */
    ASSERT_EQ(dst, mmap(dst, LONG_BYTES, PROT_NONE,
                        MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memset(alias, 0, LONG_BYTES);
    EXPECT_EQ(-EIO, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_TRUE(is_zero(alias, LONG_BYTES));
}

TEST_F(memory, munmap_of_the_source)
{
    struct sdxi_job job;

    ASSERT_TRUE(
        flood(self->client, map(LONG_BYTES, MAP_PRIVATE), self->src, &job));
    ASSERT_EQ(0, munmap(self->src, LONG_BYTES));
    EXPECT_EQ(-EIO, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
}

TEST_F(memory, mprotect_in_mid_copy)
{
    void *dst = map(LONG_BYTES, MAP_PRIVATE);
    struct sdxi_job job;

    ASSERT_TRUE(flood(self->client, dst, self->src, &job));
    ASSERT_EQ(0, mprotect(dst, LONG_BYTES, PROT_READ));
    EXPECT_EQ(-EIO, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
}

TEST_HARNESS_MAIN
