// SPDX-License-Identifier: MIT
/*
 * These tests cover grants. The test is the receiver and its child the grantor,
 * and neither is root. The grantor uses the receiver's function, and then
 * another of the same function group.
 */
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "harness.h"

#define SELF SDXI_AKEY_SELF
#define LEN  (4 * MIB)

enum order {
    REVOKE,
    CLOSE,
    CLOSE_A_DUP,
    EXEC,
    EXEC_KEEPING_THE_FD,
    EXIT,
    FORK,
    CHECK
};

FIXTURE(grant)
{
    pid_t grantor;
    int sock, fd, akey, event;
    struct cxt c, spare;
    /* This holds pattern 1 here, and pattern 2 in the grantor. */
    char *private;
    char *read_only;
    char *shared;
};

FIXTURE_VARIANT(grant)
{
    const char *device;
};

FIXTURE_VARIANT_ADD(grant, local){DEVICE};
FIXTURE_VARIANT_ADD(grant, remote){"/dev/sdxi1"};

static bool carry_out(struct _test_data_grant *self, int grant,
                      enum order order)
{
    pid_t child;

    switch (order) {
    case REVOKE:
        return !revoke_grant(grant);
    case CLOSE:
        return !close(grant);
    case CLOSE_A_DUP:
        return !close(dup(grant));
    case EXEC_KEEPING_THE_FD:
    case EXEC:
        if (order == EXEC_KEEPING_THE_FD)
            fcntl(grant, F_SETFD, 0);
        dup2(self->sock, STDIN_FILENO);
        dup2(self->sock, STDOUT_FILENO);
        execlp("sh", "sh", "-c", "printf y; read -r line", NULL);
        return false;
    case EXIT:
        _exit(0);
    case FORK:
        child = spawn();
        if (!child)
            _exit(revoke_grant(grant) != -EPERM);
        return !reap(child);
    case CHECK:
        return is_filled(self->private, PAGE, 3);
    }
    return false;
}

/* The grantor has no context, and does not even keep the device open. */
static void be_grantor(struct _test_data_grant *self, const char *device)
{
    int dev = open(device, O_RDWR), grant;
    enum order order;

    drop_privileges();
    fill(self->private, PAGE, 2);
    madvise(self->shared, LEN, MADV_POPULATE_WRITE);
    mprotect(self->read_only, PAGE, PROT_READ);
    grant = create_grant(dev, self->event);
    close(dev);
    send_fd(self->sock, grant);
    while (recv(self->sock, &order, sizeof(order), 0) > 0)
        send(self->sock, carry_out(self, grant, order) ? "y" : "n", 1, 0);
    _exit(0);
}

/* Gives the grantor an order, and returns once it is carried out. */
static bool command(struct _test_data_grant *self, enum order order)
{
    char answer = 0;

    send(self->sock, &order, sizeof(order), 0);
    if (order == EXIT)
        return !reap(self->grantor);
    return recv(self->sock, &answer, 1, 0) == 1 && answer == 'y';
}

FIXTURE_SETUP(grant)
{
    int socks[2];

    self->private = map_filled(PAGE, 1);
    self->read_only = map_filled(PAGE, 1);
    self->shared = map(LEN, MAP_SHARED | MAP_POPULATE);
    self->event = eventfd(0, 0);
    ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks));
    self->grantor = spawn();
    self->sock = socks[!self->grantor];
    close(socks[!!self->grantor]);
    if (!self->grantor)
        be_grantor(self, variant->device);

    cxt_open(&self->c);
    cxt_open(&self->spare);
    /* Only the effective user changes, so a test can open the device again. */
    ASSERT_EQ(0, seteuid(1000));
    self->fd = receive_fd(self->sock);
    self->akey = attach(&self->c, self->fd);
    ASSERT_EQ(2, self->akey);
}

FIXTURE_TEARDOWN(grant)
{
    close(self->sock);
}

static bool reaches_grantor(struct _test_data_grant *self, struct cxt *c,
                            int akey)
{
    void *got = map(PAGE, MAP_PRIVATE);

    return !cxt_copy_keys(c, SELF, got, akey, self->private, PAGE) &&
           is_filled(got, PAGE, 2);
}

TEST_F(grant, read_and_write)
{
    EXPECT_EQ(0, poll_fd(self->fd, 0));
    EXPECT_TRUE(reaches_grantor(self, &self->c, self->akey));
    EXPECT_EQ(0, cxt_copy_keys(&self->c, self->akey, self->private, SELF,
                               map_filled(PAGE, 3), PAGE));
    EXPECT_TRUE(command(self, CHECK));
    EXPECT_TRUE(is_filled(self->private, PAGE, 1));
}

TEST_F(grant, gives_no_more_than_the_grantor_has)
{
    EXPECT_EQ(-EIO, cxt_copy_keys(&self->c, self->akey, self->read_only, SELF,
                                  self->private, PAGE));
    ASSERT_TRUE(cxt_died(&self->c));

    /* The failure was the receiver's: the grant stands. */
    EXPECT_EQ(0, poll_fd(self->fd, 0));
    EXPECT_TRUE(
        reaches_grantor(self, &self->spare, attach(&self->spare, self->fd)));
    EXPECT_EQ(-ENODEV, attach(&self->c, self->fd));
    EXPECT_EQ(-ENODEV, detach(&self->c, self->akey));
}

TEST_F(grant, serves_only_the_context_that_attached_it)
{
    EXPECT_FALSE(reaches_grantor(self, &self->spare, self->akey));
}

/* A copy of the entry would outlive the grant. */
TEST_F(grant, entry_cannot_be_copied_or_changed)
{
    __u32 entry[4], none[4] = {};

    ASSERT_EQ(0, get_akey(&self->c, self->akey, entry));
    EXPECT_EQ(-EPERM, set_akey(&self->c, 9, entry));
    EXPECT_EQ(-EPERM, set_akey(&self->c, self->akey, none));
}

TEST_F(grant, only_the_grantor_revokes)
{
    EXPECT_EQ(-EPERM, revoke_grant(self->fd));
    /*
     * The grantor's child cannot end the grant, by a request or by closing the
     * fd that it inherited.
     */
    EXPECT_TRUE(command(self, FORK));
    EXPECT_TRUE(reaches_grantor(self, &self->c, self->akey));
    EXPECT_TRUE(command(self, REVOKE));
    EXPECT_TRUE(command(self, REVOKE));
}

TEST_F(grant, bad_requests)
{
    int own = create_grant(self->c.fd, -1);

    EXPECT_EQ(FD_CLOEXEC, fcntl(own, F_GETFD));
    EXPECT_EQ(-EINVAL, request(self->c.fd, SDXI_CREATE_GRANT,
                               &ARGS(create_grant, .options = 2)));
    EXPECT_EQ(-EBADF, create_grant(self->c.fd, 999));
    EXPECT_EQ(-EINVAL, create_grant(self->c.fd, self->sock));
    EXPECT_EQ(-EBADF, attach(&self->c, -1));
    EXPECT_EQ(-EBADF, attach(&self->c, 999));
    EXPECT_EQ(-EINVAL, attach(&self->c, self->sock));
    EXPECT_EQ(-EINVAL, attach(&self->c, self->spare.fd));
    EXPECT_EQ(-EINVAL, detach(&self->c, 0));
    EXPECT_EQ(-EINVAL, detach(&self->c, SELF));
    EXPECT_EQ(-EINVAL, detach(&self->c, 3));
    EXPECT_EQ(-EINVAL, detach(&self->c, 256 + self->akey));
}

TEST_F(grant, interrupts)
{
    struct sdxi_desc d;
    eventfd_t count;
    int mute;

    sdxi_prep_intr(&d, self->akey);
    EXPECT_EQ(0, cxt_run(&self->c, &d));
    ASSERT_EQ(POLLIN, poll_fd(self->event, MAX_WAIT_MS));
    ASSERT_EQ(0, eventfd_read(self->event, &count));
    EXPECT_EQ(1, count);
    ASSERT_TRUE(command(self, REVOKE));
    EXPECT_EQ(-EIO, cxt_run(&self->c, &d));

    ASSERT_EQ(0, seteuid(0));
    mute = create_grant(open(variant->device, O_RDWR), -1);
    ASSERT_EQ(2, attach(&self->spare, mute));
    EXPECT_EQ(-EIO, cxt_run(&self->spare, &d));
    EXPECT_EQ(0, poll_fd(self->event, 0));
}

/*
 * The function no longer knows a quiesced context, but its keys must still go.
 */
TEST_F(grant, ends_for_a_quiesced_context)
{
    ASSERT_EQ(0, request(self->c.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
    EXPECT_TRUE(command(self, REVOKE));
    EXPECT_TRUE(cxt_works(&self->spare));
}

TEST_F(grant, fills_the_table)
{
    for (int akey = 3; akey < 256; akey++)
        ASSERT_EQ(akey, attach(&self->c, self->fd));
    EXPECT_EQ(-ENOSPC, attach(&self->c, self->fd));
    EXPECT_TRUE(reaches_grantor(self, &self->c, 255));
    EXPECT_EQ(0, detach(&self->c, 100));
    EXPECT_EQ(100, attach(&self->c, self->fd));

    EXPECT_TRUE(command(self, REVOKE));
    EXPECT_FALSE(reaches_grantor(self, &self->c, 255));
}

TEST_F(grant, an_ended_attachment_keeps_its_slot)
{
    int own = create_grant(self->c.fd, -1);
    __u32 entry[4];

    ASSERT_TRUE(command(self, REVOKE));
    ASSERT_EQ(0, get_akey(&self->c, self->akey, entry));
    EXPECT_EQ(0, entry[0] & SDXI_KEY_VL);
    EXPECT_TRUE(cxt_works(&self->c));

    EXPECT_EQ(3, attach(&self->c, own));
    EXPECT_EQ(0, detach(&self->c, self->akey));
    EXPECT_EQ(-EINVAL, detach(&self->c, self->akey));
    EXPECT_EQ(2, attach(&self->c, own));
}

TEST_F(grant, outlives_a_context_that_attached_it)
{
    int akey = attach(&self->spare, self->fd);

    cxt_close(&self->c);
    EXPECT_TRUE(reaches_grantor(self, &self->spare, akey));
    EXPECT_TRUE(command(self, REVOKE));
}

/*
 * Each receiver closes its own fd, which leaves the other's attachment alone.
 */
TEST_F(grant, two_receivers)
{
    pid_t child = spawn();

    if (!child) {
        struct cxt c;

        EXPECT_EQ(0, seteuid(0));
        cxt_open(&c);
        EXPECT_TRUE(reaches_grantor(self, &c, attach(&c, self->fd)));
        close(self->fd);
        END_CHILD();
    }
    EXPECT_EQ(0, reap(child));
    EXPECT_TRUE(reaches_grantor(self, &self->c, self->akey));
}

/*
 * A successor reports its PASID if the function shows it its own memory, and
 * then stays alive.
 */
static void be_successor(struct _test_data_grant *self, const char *device,
                         int socks[2])
{
    void *got = map(PAGE, MAP_PRIVATE);
    struct cxt c;

    close(socks[0]);
    fill(self->private, PAGE, 4);
    cxt_open_on(&c, device);
    if (create_grant(c.fd, -1) >= 0 &&
        !cxt_copy(&c, got, self->private, PAGE) && is_filled(got, PAGE, 4)) {
        send(socks[1], &c.args.pasid, sizeof(c.args.pasid), 0);
        poll_fd(socks[1], -1);
    }
    _exit(0);
}

/* The function has the page's translation cached, under the same number. */
TEST_F(grant, does_not_reach_the_next_owner_of_the_pasid)
{
    __u32 entry[4], pasid;
    bool reused = false;

    ASSERT_EQ(0, seteuid(0));
    ASSERT_EQ(0, get_akey(&self->c, self->akey, entry));
    if (entry[0] >> 16)
        ASSERT_EQ(0, get_rkey(open(variant->device, O_RDWR), entry[3], entry));
    pasid = entry[1];
    ASSERT_TRUE(reaches_grantor(self, &self->c, self->akey));
    ASSERT_TRUE(command(self, EXIT));
    /* The grant holds the PASID until its last fd is closed. */
    close(self->fd);

    /* Each successor keeps its PASID, so the lower ones are soon used up. */
    while (!reused) {
        __u32 got = 0;
        int socks[2];

        ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks));
        if (!spawn())
            be_successor(self, variant->device, socks);
        close(socks[1]);
        ASSERT_EQ(sizeof(got), recv(socks[0], &got, sizeof(got), 0));
        reused = got == pasid;
        /* The PASID is freed in the background. */
        if (got > pasid)
            close(socks[0]);
    }
    EXPECT_EQ(-EIO, cxt_copy_keys(&self->c, SELF, self->shared, self->akey,
                                  self->private, PAGE));
    EXPECT_TRUE(is_zero(self->shared, PAGE));
}

/* Call this at the moment that access should have ended, in mid-copy. */
static void expect_no_access(struct __test_metadata *_metadata,
                             struct _test_data_grant *self)
{
    memset(self->shared, 0, LEN);
    cxt_push_fenced_store(&self->c, self->akey, self->shared);
    EXPECT_TRUE(cxt_died(&self->c));
    EXPECT_TRUE(is_zero(self->shared, LEN));
    EXPECT_TRUE(cxt_works(&self->spare));
}

static void expect_end(struct __test_metadata *_metadata,
                       struct _test_data_grant *self, enum order order)
{
    cxt_flood(&self->c, self->akey, self->shared, LEN);
    ASSERT_TRUE(command(self, order));
    EXPECT_TRUE(poll_fd(self->fd, 0) & POLLHUP);
    expect_no_access(_metadata, self);
    EXPECT_EQ(-EKEYREVOKED, attach(&self->spare, self->fd));
}

TEST_F(grant, ends_by_revoke)
{
    expect_end(_metadata, self, REVOKE);
}

TEST_F(grant, ends_by_close)
{
    expect_end(_metadata, self, CLOSE);
}

TEST_F(grant, ends_by_close_of_a_dup)
{
    expect_end(_metadata, self, CLOSE_A_DUP);
}

TEST_F(grant, ends_by_exec)
{
    expect_end(_metadata, self, EXEC);
}

TEST_F(grant, ends_by_exec_that_keeps_the_fd)
{
    expect_end(_metadata, self, EXEC_KEEPING_THE_FD);
}

TEST_F(grant, ends_by_exit)
{
    expect_end(_metadata, self, EXIT);
}

TEST_F(grant, end_wakes_a_poll)
{
    enum order order = REVOKE;

    ASSERT_EQ(sizeof(order), send(self->sock, &order, sizeof(order), 0));
    EXPECT_TRUE(poll_fd(self->fd, -1) & POLLHUP);
}

TEST_F(grant, attachment_ends_by_detach)
{
    cxt_flood(&self->c, self->akey, self->shared, LEN);
    ASSERT_EQ(0, detach(&self->c, self->akey));
    expect_no_access(_metadata, self);
    EXPECT_TRUE(
        reaches_grantor(self, &self->spare, attach(&self->spare, self->fd)));
}

TEST_F(grant, attachment_ends_by_the_receivers_close)
{
    int kept = dup(self->fd);

    cxt_flood(&self->c, self->akey, self->shared, LEN);
    ASSERT_EQ(0, close(self->fd));
    expect_no_access(_metadata, self);
    EXPECT_TRUE(
        reaches_grantor(self, &self->spare, attach(&self->spare, kept)));
}

TEST_HARNESS_MAIN
