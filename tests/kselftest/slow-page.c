// SPDX-License-Identifier: MIT
/*
 * A context that waits for a page holds up no other. The page belongs to a FUSE
 * file, whose server answers a read only when the test lets it.
 */
#include "harness.h"
#include "slow-file.h"
#include "util.h"

FIXTURE(slow_page)
{
    pid_t server, waiter;
    int sock;
    struct cxt bystander;
    /* The waiting process shares this memory. */
    void *dst;
    bool *quiesce, *quiesced, *ready;
};

static int wait_for_the_page(struct _test_data_slow_page *self)
{
    int file = open(SLOW_FILE, O_RDONLY);
    /* The seek makes the kernel ask for the size, which it takes to be 0. */
    void *src =
        mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_SHARED, file, 0);
    struct sdxi_quiesce_cxt_args stop =
        ARGS(quiesce_cxt, .timeout_ms = MAX_WAIT_MS);
    struct sdxi_desc d;
    struct cxt c;

    close(self->sock);
    cxt_open(&c);
    if (!cxt_works(&c))
        return 1;

    sdxi_prep_copy(&d, SDXI_AKEY_SELF, addr(self->dst), SDXI_AKEY_SELF,
                   addr(src), PAGE);
    cxt_push(&c, &d);
    sdxi_prep_wrt_imm(&d, SDXI_AKEY_SELF, addr(self->ready), &(bool){true}, 1);
    cxt_start(&c, &d);
    if (!eventually(load(self->quiesce) || !load(&c.block->signal)))
        return 2;
    if (!load(self->quiesce))
        return -cxt_wait(&c);
    if (request(c.fd, SDXI_QUIESCE_CXT, &stop))
        return 3;
    store(self->quiesced, true);
    return 0;
}

FIXTURE_SETUP(slow_page)
{
    self->server = mount_slow_file(map_filled(PAGE, 7), &self->sock);
    ASSERT_LT(0, self->server);

    self->dst = map(PAGE, MAP_SHARED);
    self->quiesce = map(PAGE, MAP_SHARED);
    self->quiesced = self->quiesce + 1;
    self->ready = self->quiesce + 2;
    self->waiter = spawn();
    if (!self->waiter)
        _exit(wait_for_the_page(self));

    /* From here on, the other process's context waits for the page. */
    ASSERT_EQ(POLLIN, poll_fd(self->sock, MAX_WAIT_MS));
    cxt_open(&self->bystander);
    ASSERT_TRUE(cxt_works(&self->bystander));
}

FIXTURE_TEARDOWN(slow_page)
{
    kill(self->server, SIGKILL);
    reap(self->server);
    EXPECT_EQ(0, umount2(SLOW_FILE, MNT_DETACH));
    EXPECT_EQ(0, unlink(SLOW_FILE));
}

static void release_the_page(struct _test_data_slow_page *self)
{
    shutdown(self->sock, SHUT_WR);
}

TEST_F(slow_page, arrives)
{
    EXPECT_TRUE(is_zero(self->dst, PAGE));
    release_the_page(self);
    EXPECT_EQ(0, reap(self->waiter));
    EXPECT_TRUE(is_filled(self->dst, PAGE, 7));
}

TEST_F(slow_page, does_not_hold_up_a_stop)
{
    store(self->quiesce, true);
    EXPECT_TRUE(eventually(load(self->quiesced)));
    release_the_page(self);
    EXPECT_EQ(0, reap(self->waiter));
    EXPECT_TRUE(cxt_works(&self->bystander));
    EXPECT_TRUE(is_zero(self->dst, PAGE));
    EXPECT_FALSE(load(self->ready));
}

/*
 * Linux resets the function only when the page has come, but the driver stops
 * it before that.
 */
TEST_F(slow_page, arrives_before_the_next_descriptor_despite_a_reset)
{
    pid_t resetter = spawn();

    if (!resetter)
        _exit(-write_text(SYSFS "device/reset", "1"));
    /* This is well past the time for which a stop waits for a page. */
    sleep(1);
    EXPECT_FALSE(load(self->ready));
    release_the_page(self);
    EXPECT_EQ(0, reap(resetter));
    EXPECT_EQ(0, reap(self->waiter));
    EXPECT_TRUE(load(self->ready));
    EXPECT_TRUE(is_filled(self->dst, PAGE, 7));
}

/* The release of an address space waits for every page fault there is. */
TEST_F(slow_page, does_not_hold_up_new_contexts)
{
    for (int i = 0; i < 4; i++) {
        pid_t child = spawn();

        if (!child) {
            struct cxt c;

            cxt_open(&c);
            _exit(!cxt_works(&c));
        }
        ASSERT_EQ(0, reap(child));
        usleep(50000);
    }
    release_the_page(self);
    EXPECT_EQ(0, reap(self->waiter));
}

TEST_HARNESS_MAIN
