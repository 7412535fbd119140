/* SPDX-License-Identifier: MIT */
/* Grants between two processes, on either function. */
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "common.h"

#define BYTES MIB
#define ADDS  200

/* The grantor is a child, so its addresses are ours too. */
FIXTURE(grants)
{
    struct sdxi_client *client;
    char *private;    /* Only the grantor fills this, with seed 2. */
    uint64_t *shared; /* This shows what reaches the grantor. */
    int sock, grant, akey, event;
    pid_t grantor;
};

enum command {
    REVOKE,
    CLOSE,
    EXEC,
    FORK_AND_EXIT,
};

/* Each command is answered with a byte, or by the socket's closing. */
static void be_grantor(int sock, char *private, int event)
{
    struct sdxi_client *c;
    int grant;
    char command;

    fill(private, BYTES, 2);
    if (sdxi_client_open(&c, NULL, 0, 0))
        _exit(1);
    grant = sdxi_client_grant_eventfd(c, event);
    sdxi_client_close(c);
    send_fd(sock, grant);

    while (read(sock, &command, 1) == 1) {
        if (command == REVOKE && sdxi_client_revoke(grant))
            _exit(1);
        if (command == CLOSE)
            close(grant);
        if (command == EXEC)
            execlp("sleep", "sleep", "1000", NULL);
        if (command == FORK_AND_EXIT && spawn())
            _exit(0);
        send(sock, &command, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool order(int sock, char command)
{
    return write(sock, &command, 1) == 1 && read(sock, &command, 1) >= 0;
}

FIXTURE_SETUP(grants)
{
    int socks[2];

    self->private = map(BYTES, MAP_PRIVATE);
    self->shared = map(BYTES, MAP_SHARED);
    self->event = eventfd(0, 0);
    ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socks));
    self->grantor = spawn();
    close(socks[!!self->grantor]);
    if (!self->grantor)
        be_grantor(socks[1], self->private, self->event);

    self->sock = socks[0];
    self->grant = receive_fd(self->sock);
    ASSERT_EQ(0, sdxi_client_open(&self->client, NULL, 0, 0));
    self->akey = sdxi_client_attach(self->client, self->grant);
    ASSERT_EQ(2, self->akey);
}

FIXTURE_TEARDOWN(grants)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
    kill(self->grantor, SIGKILL);
    reap(self->grantor);
}

static int copy(struct sdxi_client *c, int dst_akey, void *dst, int src_akey,
                const void *src)
{
    struct sdxi_desc d;

    sdxi_prep_copy(&d, dst_akey, sdxi_addr(dst), src_akey, sdxi_addr(src),
                   BYTES);
    return run(c, &d, 1);
}

#define FETCH(dst) \
    copy(self->client, SDXI_AKEY_SELF, dst, self->akey, self->private)

TEST_F(grants, read_and_write)
{
    void *got = map(BYTES, MAP_PRIVATE);

    ASSERT_EQ(0, FETCH(got));
    EXPECT_TRUE(is_filled(got, BYTES, 2));
    ASSERT_EQ(0, copy(self->client, self->akey, self->private, SDXI_AKEY_SELF,
                      map_filled(BYTES, 3)));
    ASSERT_EQ(0, FETCH(got));
    EXPECT_TRUE(is_filled(got, BYTES, 3));
    EXPECT_TRUE(is_zero(self->private, BYTES));
}

TEST_F(grants, atomics_race_with_the_cpu)
{
    uint32_t *narrow = (uint32_t *)&self->shared[1], own = 0;
    struct sdxi_desc adds[2 * ADDS];
    struct sdxi_job job;
    int err;

    for (int i = 0; i < ADDS; i++) {
        sdxi_prep_atomic(&adds[i], SDXI_OP_UADD, 8, self->akey,
                         sdxi_addr(self->shared), 1ULL << 32, 0, 0);
        sdxi_prep_atomic(&adds[ADDS + i], SDXI_OP_UADD, 4, self->akey,
                         sdxi_addr(narrow), 1, 0, 0);
    }
    ASSERT_EQ(0, sdxi_client_submit(self->client, adds, 2 * ADDS, &job, 0));
    for (; (err = sdxi_client_wait(self->client, &job, 0)) == -ETIMEDOUT;
         own++) {
        __atomic_fetch_add(self->shared, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(narrow, 1, __ATOMIC_RELAXED);
        usleep(1);
    }
    EXPECT_EQ(0, err);
    EXPECT_EQ(((uint64_t)ADDS << 32) + own, self->shared[0]);
    EXPECT_EQ(ADDS + own, self->shared[1]);
}

TEST_F(grants, interrupts)
{
    int mute = sdxi_client_grant(self->client);
    struct sdxi_desc d;
    eventfd_t count;

    sdxi_prep_intr(&d, self->akey);
    ASSERT_EQ(0, run(self->client, &d, 1));
    ASSERT_EQ(POLLIN, poll_fd(self->event, MAX_WAIT_MS));
    ASSERT_EQ(0, eventfd_read(self->event, &count));
    EXPECT_EQ(1, count);

    sdxi_prep_intr(&d, sdxi_client_attach(self->client, mute));
    EXPECT_EQ(-EINVAL, run(self->client, &d, 1));
    EXPECT_TRUE(has_reason(self->client, "has no eventfd"));
    EXPECT_EQ(0, poll_fd(self->event, 0));
    EXPECT_EQ(0, sdxi_client_revoke(mute));
}

TEST_F(grants, an_interrupt_fails_once_revoked)
{
    struct sdxi_desc d;

    ASSERT_TRUE(order(self->sock, REVOKE));
    sdxi_prep_intr(&d, self->akey);
    EXPECT_EQ(-EIO, run(self->client, &d, 1));
    EXPECT_TRUE(has_reason(self->client,
                           on_software() ? "the grant has ended" : "AKey"));
    EXPECT_EQ(0, poll_fd(self->event, 0));
}

TEST_F(grants, two_akeys_of_one_process_cannot_hide_an_overlap)
{
    int again = sdxi_client_attach(self->client, self->grant);
    int own = sdxi_client_attach(self->client, sdxi_client_grant(self->client));
    char *bytes = self->private;

    EXPECT_EQ(-EINVAL, copy(self->client, again, bytes + 1, self->akey, bytes));
    EXPECT_TRUE(has_reason(self->client, "overlaps"));
    EXPECT_EQ(-EINVAL, copy(self->client, own, bytes, SDXI_AKEY_SELF, bytes));
    EXPECT_EQ(0, copy(self->client, own, bytes, self->akey, bytes));
    EXPECT_TRUE(is_filled(bytes, BYTES, 2));
}

TEST_F(grants, fill)
{
    char *bytes = (char *)self->shared;
    struct sdxi_job job;

    ASSERT_EQ(0,
              sdxi_client_fill(self->client, self->akey, sdxi_addr(bytes + 1),
                               'x', 3 * PAGE, 0, &job, 0));
    ASSERT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_EQ(3 * PAGE, strspn(bytes + 1, "x"));
    EXPECT_EQ(0, bytes[0]);
}

TEST_F(grants, a_bad_pointer_spares_the_grantor)
{
    EXPECT_EQ(-EIO, copy(self->client, self->akey, NULL, SDXI_AKEY_SELF,
                         self->private));
    if (on_software())
        EXPECT_NE(NULL, strstr(sdxi_client_reason(self->client),
                               "nothing is mapped there"));
    EXPECT_EQ(0, poll_fd(self->grant, 0));
    EXPECT_EQ(0, poll_fd(self->sock, 0));
}

static bool flood(struct sdxi_client *c, int akey, uint64_t *dst,
                  struct sdxi_job *job)
{
    static struct sdxi_desc copies[512];

    sdxi_prep_repcopy(&copies[0], akey, sdxi_addr(dst), SDXI_AKEY_SELF,
                      sdxi_addr(map_filled(PAGE, 1)), PAGE, BYTES / PAGE);
    for (size_t i = 1; i < ARRAY_SIZE(copies); i++)
        copies[i] = copies[0];
    return !sdxi_client_submit(c, copies, ARRAY_SIZE(copies), job, 0) &&
           eventually(load(dst));
}

/* Returns whether the flood has ended for good, by failing or by finishing. */
static bool has_ceased(struct sdxi_client *c, int akey, uint64_t *dst,
                       struct sdxi_job *job, int error_if_alive)
{
    int result;

    memset(dst, 0, BYTES);
    result = sdxi_client_wait(c, job, MAX_WAIT_MS);
    return result != -ETIMEDOUT &&
           copy(c, akey, dst, SDXI_AKEY_SELF, map_filled(BYTES, 1)) ==
               (result ? -EIO : error_if_alive) &&
           is_zero(dst, BYTES);
}

TEST_F(grants, revoke_in_mid_copy)
{
    struct sdxi_job job;

    EXPECT_EQ(-EPERM, sdxi_client_revoke(self->grant));
    ASSERT_TRUE(flood(self->client, self->akey, self->shared, &job));
    ASSERT_TRUE(order(self->sock, REVOKE));
    EXPECT_TRUE(has_ceased(self->client, self->akey, self->shared, &job, -EIO));
    EXPECT_TRUE(poll_fd(self->grant, 0) & POLLHUP);
    /* The grantor exits if it cannot revoke again. */
    ASSERT_TRUE(order(self->sock, REVOKE));
    EXPECT_EQ(0, poll_fd(self->sock, 0));
}

TEST_F(grants, detach_in_mid_copy)
{
    struct sdxi_job job;

    ASSERT_TRUE(flood(self->client, self->akey, self->shared, &job));
    ASSERT_EQ(0, sdxi_client_detach(self->client, self->akey));
    EXPECT_TRUE(
        has_ceased(self->client, self->akey, self->shared, &job, -EINVAL));
}

TEST_F(grants, end_when_the_grantor_closes)
{
    ASSERT_TRUE(order(self->sock, CLOSE));
    EXPECT_EQ(-EKEYREVOKED, sdxi_client_attach(self->client, self->grant));
    EXPECT_EQ(-EIO, FETCH(self->private));
}

TEST_F(grants, end_when_the_receiver_closes)
{
    close(self->grant);
    EXPECT_EQ(-EIO, FETCH(self->private));
}

TEST_F(grants, end_at_exec)
{
    ASSERT_TRUE(order(self->sock, EXEC));
    EXPECT_TRUE(poll_fd(self->grant, MAX_WAIT_MS) & POLLHUP);
    EXPECT_EQ(-EIO, FETCH(self->private));
}

TEST_F(grants, end_at_exit_though_a_child_lives)
{
    ASSERT_TRUE(order(self->sock, FORK_AND_EXIT));
    EXPECT_TRUE(poll_fd(self->grant, MAX_WAIT_MS) & POLLHUP);
    EXPECT_EQ(-EIO, FETCH(self->private));
}

/* A software grant waits for its grantor, but a close waits only so long. */
TEST_F(grants, a_stopped_grantor)
{
    static struct sdxi_job job; /* The function may keep this job. */
    int status;

    ASSERT_TRUE(flood(self->client, self->akey, self->shared, &job));
    ASSERT_EQ(0, kill(self->grantor, SIGSTOP));
    ASSERT_EQ(self->grantor, waitpid(self->grantor, &status, WUNTRACED));
    status = sdxi_client_close(self->client);
    self->client = NULL;
    EXPECT_TRUE(status == 0 || (on_software() && status == -ETIMEDOUT));
}

TEST_F(grants, refusals)
{
    int akey = self->akey, next;

    EXPECT_EQ(-EBADF, sdxi_client_grant_eventfd(self->client, -1));
    EXPECT_EQ(-EBADF, sdxi_client_grant_eventfd(self->client, 999));
    EXPECT_EQ(-EINVAL, sdxi_client_grant_eventfd(self->client, self->sock));
    EXPECT_EQ(on_software() ? -EOPNOTSUPP : -EPERM,
              sdxi_client_export(self->grant, 1));
    EXPECT_EQ(on_software() ? -EOPNOTSUPP : -EINVAL,
              sdxi_client_import(self->client, 0, 1));
    EXPECT_EQ(-EBADF, sdxi_client_attach(self->client, -1));
    EXPECT_EQ(-EINVAL, sdxi_client_attach(self->client, self->sock));
    EXPECT_EQ(-ENOTTY, sdxi_client_revoke(self->sock));
    EXPECT_EQ(-EINVAL, sdxi_client_detach(self->client, SDXI_AKEY_SELF));
    EXPECT_EQ(-EINVAL, sdxi_client_detach(self->client, UINT16_MAX));
    while ((next = sdxi_client_attach(self->client, self->grant)) > 0)
        EXPECT_EQ(++akey, next);
    EXPECT_EQ(-ENOSPC, next);
    EXPECT_EQ(SDXI_USER_AKEYS - 1, akey);
}

TEST_F(grants, an_attachment_forbids_a_switch)
{
    EXPECT_EQ(-EBUSY, sdxi_client_switch(self->client));
    EXPECT_EQ(0, FETCH(self->private));
    EXPECT_EQ(0, sdxi_client_detach(self->client, self->akey));
    EXPECT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_TRUE(works(self->client));
}

TEST_HARNESS_MAIN
