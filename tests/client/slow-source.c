/* SPDX-License-Identifier: MIT */
/*
 * A copy waits for the last page of its source, and a fenced write of a ready
 * flag waits behind it. Whatever then stops the context, the data arrives, or
 * the context dies before the flag is written. This needs a device.
 */
#include <malloc.h>

#include "common.h"

#include "../../check/user/slow-file.h"

#define FAST_BYTES (3 * PAGE)

/* The device lets a stop wait 0.4 s for a page, and then 0.4 s more. */
#define PAGE_DELAY_US 1500000

FIXTURE(slow_source)
{
    pid_t server;
    int sock;
    char *dst;
    char flag, flag_before_the_page;
};

FIXTURE_VARIANT(slow_source)
{
    bool resets, switches;
};

FIXTURE_VARIANT_ADD(slow_source, switching){.switches = true};
FIXTURE_VARIANT_ADD(slow_source, reset){.resets = true};
FIXTURE_VARIANT_ADD(slow_source, switching_during_a_reset){true, true};

FIXTURE_SETUP(slow_source)
{
    self->server = mount_slow_file(map_filled(PAGE, 7), &self->sock);
    ASSERT_LT(0, self->server);
    self->dst = map(FAST_BYTES + PAGE, MAP_PRIVATE | MAP_POPULATE);
}

FIXTURE_TEARDOWN(slow_source)
{
    kill(self->server, SIGKILL);
    reap(self->server);
    EXPECT_EQ(0, umount2(SLOW_FILE, MNT_DETACH));
    EXPECT_EQ(0, unlink(SLOW_FILE));
}

static char *map_source(void)
{
    char *src = map_filled(FAST_BYTES + PAGE, 1);
    int file = open(SLOW_FILE, O_RDONLY);

    /* The seek makes the kernel ask for the size, which it takes to be 0. */
    if (mmap(src + FAST_BYTES, lseek(file, 0, SEEK_END), PROT_READ,
             MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        abort();
    return src;
}

static void *release_the_page_later(void *fixture)
{
    struct _test_data_slow_source *self = fixture;

    poll_fd(self->sock, MAX_WAIT_MS);
    usleep(PAGE_DELAY_US);
    self->flag_before_the_page = load(&self->flag);
    shutdown(self->sock, SHUT_WR);
    return NULL;
}

static void *reset_the_function(void *fixture)
{
    struct _test_data_slow_source *self = fixture;

    poll_fd(self->sock, MAX_WAIT_MS);
    return write_text(SYSFS "device/reset", "1") ? "failed" : NULL;
}

TEST_F(slow_source, never_lets_the_flag_overtake_the_data)
{
    pthread_t releaser, resetter;
    struct sdxi_job jobs[2];
    struct sdxi_client *c;
    struct sdxi_desc d[2];
    int switched = 0, copied, flagged;
    void *failure = NULL;

    /*
     * The slow fault may hold the lock that mmap() needs. So the threads start
     * first, and a software function leaves heap and a stack for the switch.
     */
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    mallopt(M_TOP_PAD, 16 * MIB);
    ASSERT_EQ(0, pthread_create(&releaser, NULL, release_the_page_later, self));
    if (variant->resets)
        ASSERT_EQ(0, pthread_create(&resetter, NULL, reset_the_function, self));
    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
    ASSERT_EQ(0, sdxi_client_close(c));

    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, 0));
    ASSERT_TRUE(works(c));
    sdxi_prep_memcpy(&d[0], self->dst, map_source(), FAST_BYTES + PAGE);
    sdxi_prep_wrt_imm(&d[1], SDXI_AKEY_SELF, sdxi_addr(&self->flag), "x", 1);
    sdxi_desc_set_flags(&d[1], SDXI_DSC_FE);
    for (int i = 0; i < 2; i++)
        ASSERT_EQ(0, sdxi_client_submit(c, &d[i], 1, &jobs[i], 0));
    ASSERT_EQ(POLLIN, poll_fd(self->sock, MAX_WAIT_MS));

    /* The slow page holds the reset up, so a switch now falls inside it. */
    if (variant->resets)
        usleep(PAGE_DELAY_US / 10);
    if (variant->switches)
        switched = sdxi_client_switch(c);
    if (variant->resets)
        ASSERT_EQ(0, pthread_join(resetter, &failure));
    ASSERT_EQ(0, pthread_join(releaser, NULL));
    copied = sdxi_client_wait(c, &jobs[0], MAX_WAIT_MS);
    flagged = sdxi_client_wait(c, &jobs[1], MAX_WAIT_MS);

    TH_LOG("the switch gave %d, and the jobs %d and %d: %s", switched, copied,
           flagged, sdxi_client_reason(c) ?: "the context lives");
    EXPECT_EQ(NULL, failure);
    EXPECT_EQ(0, self->flag_before_the_page);
    if (switched || copied || flagged) {
        EXPECT_EQ(-EIO, flagged);
        EXPECT_EQ(0, self->flag);
        EXPECT_NE(NULL, sdxi_client_reason(c));
    } else {
        EXPECT_EQ('x', self->flag);
        EXPECT_TRUE(is_filled(self->dst, FAST_BYTES, 1));
        EXPECT_TRUE(is_filled(self->dst + FAST_BYTES, PAGE, 7));
        EXPECT_TRUE(works(c));
    }
    EXPECT_EQ(0, sdxi_client_close(c));
}

TEST_HARNESS_MAIN
