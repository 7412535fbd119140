// SPDX-License-Identifier: MIT
/* The driver goes away, and comes back, while a process holds all it can. */
#include <limits.h>
#include <setjmp.h>

#include <sdxi/client.h>

#include "harness.h"

#define LEN (4 * MIB)

FIXTURE(unbind)
{
    char path[PATH_MAX];
    const char *function;
};

FIXTURE_SETUP(unbind)
{
    ASSERT_TRUE(realpath(SYSFS "device", self->path));
    self->function = strrchr(self->path, '/') + 1;
}

FIXTURE_TEARDOWN(unbind)
{
    if (access(DEVICE, F_OK))
        EXPECT_EQ(0, write_text(DRIVER "bind", self->function));
}

static sigjmp_buf after_fault;

static void on_fault(int signal)
{
    siglongjmp(after_fault, signal);
}

/* A doorbell that was taken away may fault, or lead nowhere. */
static void ring_stale_doorbell(struct cxt *c)
{
    signal(SIGBUS, on_fault);
    if (!sigsetjmp(after_fault, true))
        store(c->doorbell, 1);
    signal(SIGBUS, SIG_DFL);
}

TEST_F(unbind, with_fds_and_doorbell_held)
{
    struct sdxi_create_grant_args grant = ARGS(create_grant);
    void *dst = map(LEN, MAP_PRIVATE | MAP_POPULATE);
    struct cxt old, successors[4], other;
    struct sdxi_desc nop;

    cxt_open(&old);
    ASSERT_EQ(0, request(old.fd, SDXI_CREATE_GRANT, &grant));
    cxt_flood(&old, SDXI_AKEY_SELF, dst, LEN);
    ASSERT_EQ(0, write_text(DRIVER "unbind", self->function));
    memset(dst, 0, LEN);

    EXPECT_EQ(-1, access(DEVICE, F_OK));
    EXPECT_TRUE(eventually(load(&old.sts->state) == SDXI_CXTV_ERR_FN));
    EXPECT_REASON(old.fd, "unbound");
    EXPECT_REASON(old.dev, "unbound");
    EXPECT_EQ(POLLERR | POLLHUP, poll_fd(old.fd, 0));
    EXPECT_TRUE(poll_fd(grant.grant_fd, 0) & POLLHUP);
    EXPECT_EQ(-ENODEV, request(old.dev, SDXI_GET_UAPI_INFO, &ARGS(uapi_info)));
    EXPECT_EQ(-ENODEV, request(old.dev, 0xc0305310, NULL));
    EXPECT_EQ(-ENODEV, request(old.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
    EXPECT_EQ(MAP_FAILED, mmap(NULL, old.doorbell_bytes, PROT_WRITE, MAP_SHARED,
                               old.fd, (off_t)old.args.doorbell_mmap_base));
    EXPECT_EQ(ENODEV, errno);

    /*
     * One new context has the old number. Each has work that awaits a doorbell.
     */
    ASSERT_EQ(0, write_text(DRIVER "bind", self->function));
    for (size_t i = 0; i < ARRAY_SIZE(successors); i++)
        cxt_open(&successors[i]);
    cxt_open(&other);
    ASSERT_TRUE(cxt_works(&other));
    sdxi_prep_nop(&nop);
    sdxi_desc_set_flags(&nop, SDXI_DSC_VL);
    for (size_t i = 0; i < ARRAY_SIZE(successors); i++) {
        successors[i].ring[0] = nop;
        store(successors[i].write_index, 1);
    }
    ring_stale_doorbell(&old);
    ASSERT_TRUE(cxt_works(&other));
    usleep(100000);
    for (size_t i = 0; i < ARRAY_SIZE(successors); i++)
        EXPECT_EQ(0, load(&successors[i].sts->read_index));

    EXPECT_EQ(-ENODEV, request(old.dev, SDXI_GET_UAPI_INFO, &ARGS(uapi_info)));
    cxt_close(&old);
    close(grant.grant_fd);
    for (size_t i = 0; i < ARRAY_SIZE(successors); i++)
        EXPECT_TRUE(cxt_works(&successors[i]));
    EXPECT_TRUE(is_zero(dst, LEN));
}

/*
 * The PASID is unbound in the background, as its address space dies. Only a
 * kernel warning shows that the two have collided.
 */
TEST(exit_soon_after_a_close)
{
    for (int i = 0; i < 60; i++) {
        pid_t child = spawn();

        if (!child) {
            struct cxt c;

            cxt_open(&c);
            cxt_close(&c);
            for (double until = now() + i * i * 5e-6; now() < until;)
                continue;
            _exit(0);
        }
        ASSERT_EQ(0, reap(child));
    }
}

/* A program that uses the library gets an error, and no signal. */
TEST_F(unbind, under_the_library)
{
    struct sdxi_client *client;
    struct sdxi_desc nop;
    struct sdxi_job job;
    int err;

    ASSERT_EQ(0, sdxi_client_open(&client, DEVICE, 0, SDXI_CLIENT_EVENTFD));
    ASSERT_EQ(0, write_text(DRIVER "unbind", self->function));
    sdxi_prep_nop(&nop);
    err = sdxi_client_submit(client, &nop, 1, &job, SDXI_FOREVER);
    if (!err)
        err = sdxi_client_wait(client, &job, SDXI_FOREVER);
    EXPECT_EQ(-EIO, err);
    EXPECT_EQ(0, sdxi_client_close(client));
}

TEST_HARNESS_MAIN
