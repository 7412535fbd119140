// SPDX-License-Identifier: MIT
/*
 * A process that has the function fill more memory than there is dies alone. To
 * make that quick, the pool of huge pages first takes most of the memory.
 */
#include "harness.h"

#define HUGE_PAGES "/proc/sys/vm/nr_hugepages"
#define CHUNK      (256 * MIB)
#define CHUNKS     16

FIXTURE(out_of_memory)
{
    struct cxt bystander;
};

FIXTURE_VARIANT(out_of_memory)
{
    int flags;
};

FIXTURE_VARIANT_ADD(out_of_memory, private){MAP_PRIVATE};
/* Linux's OOM reaper takes no shared memory from a victim. */
FIXTURE_VARIANT_ADD(out_of_memory, shared){MAP_SHARED};

FIXTURE_SETUP(out_of_memory)
{
    char pages[24];

    cxt_open(&self->bystander);
    ASSERT_EQ(0, write_text(HUGE_PAGES, "1000000"));
    snprintf(pages, sizeof(pages), "%ld", read_number(HUGE_PAGES) - 32);
    ASSERT_EQ(0, write_text(HUGE_PAGES, pages));
}

FIXTURE_TEARDOWN(out_of_memory)
{
    EXPECT_EQ(0, write_text(HUGE_PAGES, "0"));
}

/* Counts the OOM killer's victims in the unread part of the kernel's log. */
static int count_victims(int log)
{
    char record[2048];
    int victims = 0;
    ssize_t len;

    while ((len = read(log, record, sizeof(record))) > 0)
        victims += !!memmem(record, len, "Killed process", 14);
    return victims;
}

/* Two contexts fault at once, so that more than one worker needs memory. */
static void fill_all_memory(int flags)
{
    void *page = map_filled(PAGE, 1);
    struct cxt cxts[2];
    struct sdxi_desc d;

    cxt_open(&cxts[0]);
    cxt_open(&cxts[1]);
    /* The test itself is little smaller, and must not be the first choice. */
    write_text("/proc/self/oom_score_adj", "1000");
    drop_privileges();
    for (int i = 0; i < CHUNKS; i++) {
        sdxi_prep_repcopy(&d, SDXI_AKEY_SELF,
                          addr(map(CHUNK, flags | MAP_NORESERVE)),
                          SDXI_AKEY_SELF, addr(page), PAGE, CHUNK / PAGE);
        cxt_push(&cxts[i % 2], &d);
    }
    sleep(2 * MAX_WAIT_MS / 1000);
}

TEST_F(out_of_memory, only_the_offender_dies)
{
    int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
    pid_t child;

    ASSERT_LE(0, lseek(log, 0, SEEK_END));
    child = spawn();
    if (!child) {
        fill_all_memory(variant->flags);
        _exit(0);
    }
    EXPECT_EQ(SIGKILL, reap(child));
    /* This much memory is to be had only once the offender's has come back. */
    EXPECT_TRUE(is_filled(map_filled(16 * MIB, 1), 16 * MIB, 1));
    EXPECT_TRUE(cxt_works(&self->bystander));
    EXPECT_EQ(1, count_victims(log));
}

TEST_HARNESS_MAIN
