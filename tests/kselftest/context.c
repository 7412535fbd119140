// SPDX-License-Identifier: MIT
/*
 * These tests cover the life of a context, and what programs that were written
 * for AMD's driver assume.
 */
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "harness.h"

FIXTURE(create)
{
    struct cxt c;
};

FIXTURE_SETUP(create)
{
    cxt_prepare(&self->c, SDXI_MIN_RING_ENTRIES);
}

FIXTURE_TEARDOWN(create)
{
    cxt_close(&self->c);
}

#define EXPECT_REFUSED(want, field, value)                             \
    do {                                                               \
        struct sdxi_create_cxt_args args = self->c.args;               \
                                                                       \
        args.field = (value);                                          \
        EXPECT_EQ(want, request(self->c.dev, SDXI_CREATE_CXT, &args)); \
    } while (0)

TEST_F(create, defaults)
{
    struct cxt *c = &self->c;

    memset(c->sts, 0xff, sizeof(*c->sts));
    *c->write_index = 99;
    c->ring[5].param = 77;
    c->args.ds_ring_entries = 0;
    c->args.rsvd0 = 1;
    c->args.rsvd1 = 1;
    ASSERT_EQ(0, cxt_create(c));

    EXPECT_EQ(1024, c->args.ds_ring_entries);
    EXPECT_EQ(SDXI_OPB_ATOMIC | SDXI_OPB_INTR,
              c->args.opb_000_enb & ~SDXI_OPB_MIN_ATOMIC);
    EXPECT_NE(0, c->args.pasid);
    EXPECT_EQ(SDXI_CXTV_RUN, c->sts->state);
    EXPECT_EQ(0, c->sts->read_index);
    EXPECT_EQ(0, *c->write_index);
    EXPECT_EQ(77, c->ring[5].param);
    EXPECT_EQ(FD_CLOEXEC, fcntl(c->fd, F_GETFD));
    EXPECT_EQ(O_RDWR, fcntl(c->fd, F_GETFL) & O_ACCMODE);
    EXPECT_EQ(0, poll_fd(c->fd, 0));
    EXPECT_EQ(-1, read(c->fd, c->block, 8));
    EXPECT_TRUE(cxt_works(c));
}

/* The scenario user/requests has the refusals that any driver must make. */
TEST_F(create, bad_arguments)
{
    void *read_only = map(PAGE, MAP_PRIVATE),
         *unmapped = map(PAGE, MAP_PRIVATE);

    ASSERT_EQ(0, mprotect(read_only, PAGE, PROT_READ));
    ASSERT_EQ(0, munmap(unmapped, PAGE));

    EXPECT_REFUSED(-EINVAL, opb_000_enb, 1 << 20);
    EXPECT_REFUSED(-EFAULT, cxt_sts_base, addr(read_only));
    EXPECT_REFUSED(-EFAULT, write_index_base, addr(read_only));
    EXPECT_REFUSED(-EFAULT, cxt_sts_base, addr(unmapped));
    ASSERT_EQ(0, cxt_create(&self->c));
}

/* If the caller cannot be told of its fd, none is left behind. */
TEST_F(create, unwritable_argument)
{
    struct sdxi_create_cxt_args *args = map(PAGE, MAP_PRIVATE);
    int next_fd = dup(self->c.dev);

    close(next_fd);
    *args = self->c.args;
    ASSERT_EQ(0, mprotect(args, PAGE, PROT_READ));
    EXPECT_EQ(-EFAULT, request(self->c.dev, SDXI_CREATE_CXT, args));
    EXPECT_EQ(-1, fcntl(next_fd, F_GETFD));
    EXPECT_TRUE(eventually(cxt_create(&self->c) == 0));
}

TEST_F(create, unprivileged_on_a_read_only_fd)
{
    close(self->c.dev);
    self->c.dev = open(DEVICE, O_RDONLY);
    drop_privileges();
    EXPECT_REFUSED(-EPERM, opb_000_enb, 1 << 2);
    ASSERT_EQ(0, cxt_create(&self->c));
    EXPECT_TRUE(cxt_works(&self->c));
}

TEST_F(create, only_the_groups_asked_for)
{
    struct sdxi_cxt_eventfd_args event =
        ARGS(cxt_eventfd, .eventfd = eventfd(0, 0));
    struct sdxi_desc d;
    __u64 counter = 0;
    struct cxt other;

    self->c.args.opb_000_enb = SDXI_OPB_ATOMIC;
    ASSERT_EQ(0, cxt_create(&self->c));
    EXPECT_EQ(SDXI_OPB_ATOMIC, self->c.args.opb_000_enb);
    EXPECT_EQ(-EOPNOTSUPP, request(self->c.fd, SDXI_CXT_EVENTFD, &event));

    cxt_prepare(&other, SDXI_MIN_RING_ENTRIES);
    other.args.opb_000_enb = SDXI_OPB_INTR;
    ASSERT_EQ(0, cxt_create(&other));
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF, addr(&counter), 1, 0,
                     0);
    EXPECT_EQ(-EIO, cxt_run(&other, &d));
    EXPECT_EQ(0, counter);
}

static void ignore(int signal)
{
}

/*
 * Signals, such as a profiler's, arrive at each stage of the request in turn.
 */
TEST_F(create, under_signals)
{
    signal(SIGALRM, ignore);
    for (long us = 20; us < 20000; us += us / 3) {
        struct itimerval timer = {.it_value.tv_usec = us};
        struct cxt c;

        cxt_prepare(&c, SDXI_MIN_RING_ENTRIES);
        ASSERT_EQ(0, setitimer(ITIMER_REAL, &timer, NULL));
        ASSERT_EQ(0, cxt_create(&c));
        cxt_close(&c);
    }
}

static void *scribble_on_status(void *data)
{
    struct cxt *c = data;

    for (__u8 state = 0; !load(&c->block->flags); state++) {
        store(&c->sts->state, state);
        store(c->write_index, state * 9ULL);
        if (state % 64 == 0)
            madvise(c->sts, PAGE, MADV_DONTNEED);
    }
    return NULL;
}

/*
 * If a changing status block could make an admin operation fail, a process
 * could take the whole function down.
 */
TEST_F(create, and_stop_while_the_status_block_changes)
{
    struct cxt *c = &self->c, bystander;
    pthread_t thread;

    cxt_open(&bystander);
    ASSERT_EQ(0, pthread_create(&thread, NULL, scribble_on_status, c));
    for (int i = 0; i < 20; i++) {
        struct sdxi_create_cxt_args args = c->args;

        /* The context may die at once, even before its doorbell is mapped. */
        ASSERT_EQ(0, request(c->dev, SDXI_CREATE_CXT, &args));
        if (i % 2)
            request(args.cxt_fd, SDXI_QUIESCE_CXT,
                    &ARGS(quiesce_cxt, .timeout_ms = 1));
        close(args.cxt_fd);
    }
    store(&c->block->flags, 1);
    ASSERT_EQ(0, pthread_join(thread, NULL));
    EXPECT_TRUE(cxt_works(&bystander));
}

/* This test follows the sequence of AMD's library, and waits as it does. */
TEST_F(create, as_libsdxi_does)
{
    struct sdxi_cst_blk *blocks =
        map(1024 * sizeof(*blocks), MAP_SHARED | MAP_LOCKED);
    void *src = map_filled(MIB, 1), *dst = map(MIB, MAP_PRIVATE | MAP_POPULATE);
    struct cxt *c = &self->c;
    struct sdxi_desc d;

    ASSERT_EQ(0, request(c->dev, SDXI_GET_UAPI_INFO, &ARGS(uapi_info)));
    c->ring = map(1024 * sizeof(d), MAP_SHARED | MAP_LOCKED);
    c->sts = map(PAGE, MAP_SHARED | MAP_LOCKED);
    c->write_index = map(PAGE, MAP_SHARED | MAP_LOCKED);
    c->args.ds_ring_base = addr(c->ring);
    c->args.cxt_sts_base = addr(c->sts);
    c->args.write_index_base = addr(c->write_index);
    ASSERT_EQ(0, cxt_create(c));

    /* The descriptor is valid before Write_Index; the signal starts at 0. */
    sdxi_prep_copy(&d, 1, addr(dst), 1, addr(src), MIB);
    sdxi_desc_set_csb(&d, addr(blocks));
    sdxi_desc_set_flags(&d, SDXI_DSC_CSR | SDXI_DSC_VL);
    c->ring[0] = d;
    store(c->write_index, 1);
    store(c->doorbell, 1);
    ASSERT_TRUE(eventually(load(&blocks->signal)));
    EXPECT_EQ(0, blocks->flags);
    EXPECT_TRUE(is_filled(dst, MIB, 1));
    EXPECT_EQ(0, request(c->fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
}

FIXTURE(context)
{
    struct cxt c;
};

FIXTURE_SETUP(context)
{
    cxt_open(&self->c);
}

FIXTURE_TEARDOWN(context)
{
    cxt_close(&self->c);
}

static int map_doorbell(struct cxt *c, size_t len, int prot, __u64 offset)
{
    void *doorbell = mmap(NULL, len, prot, MAP_SHARED, c->fd, (off_t)offset);

    return doorbell == MAP_FAILED ? -errno : munmap(doorbell, len);
}

TEST_F(context, doorbell)
{
    struct cxt *c = &self->c, other;
    __u64 token = c->args.doorbell_mmap_base;
    size_t len = c->doorbell_bytes;

    cxt_open(&other);
    EXPECT_EQ(0, map_doorbell(c, len, PROT_WRITE, token));
    EXPECT_EQ(-EINVAL, map_doorbell(c, len + PAGE, PROT_WRITE, token));
    EXPECT_EQ(-EINVAL, map_doorbell(c, len, PROT_WRITE, token + PAGE));
    EXPECT_EQ(-EINVAL, map_doorbell(c, len, PROT_WRITE, 0));
    EXPECT_EQ(-EINVAL,
              map_doorbell(c, len, PROT_WRITE, other.args.doorbell_mmap_base));
    EXPECT_EQ(-EPERM, map_doorbell(c, len, PROT_READ, token));
    EXPECT_EQ(-EPERM, map_doorbell(c, len, PROT_WRITE | PROT_EXEC, token));
    EXPECT_EQ(MAP_FAILED,
              mmap(NULL, len, PROT_WRITE, MAP_SHARED, c->dev, (off_t)token));

    /* Growing the mapping would reach the next context's doorbell. */
    EXPECT_EQ(MAP_FAILED, mremap(c->doorbell, len, 2 * len, MREMAP_MAYMOVE));
    EXPECT_TRUE(cxt_works(c));
}

TEST_F(context, one_for_each_open)
{
    struct cxt *c = &self->c, next;

    cxt_prepare(&next, SDXI_MIN_RING_ENTRIES);
    close(next.dev);
    next.dev = c->dev;
    EXPECT_EQ(-EBUSY, cxt_create(&next));

    /* The doorbell mapping holds the context, as its fd does. */
    close(c->fd);
    c->fd = -1;
    EXPECT_EQ(-EBUSY, cxt_create(&next));
    munmap(c->doorbell, c->doorbell_bytes);
    c->doorbell = NULL;
    ASSERT_TRUE(eventually(cxt_create(&next) == 0));
    EXPECT_TRUE(cxt_works(&next));
}

TEST_F(context, outlives_the_device_fd)
{
    close(self->c.dev);
    self->c.dev = -1;
    EXPECT_TRUE(cxt_works(&self->c));
}

static void *open_in_thread(void *c)
{
    cxt_open(c);
    return NULL;
}

TEST_F(context, outlives_the_thread_that_made_it)
{
    pthread_t thread;
    struct cxt c;

    ASSERT_EQ(0, pthread_create(&thread, NULL, open_in_thread, &c));
    ASSERT_EQ(0, pthread_join(thread, NULL));
    EXPECT_EQ(self->c.args.pasid, c.args.pasid);
    EXPECT_TRUE(cxt_works(&c));
    EXPECT_EQ(0, request(c.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
}

TEST_F(context, quiesce_under_load)
{
    struct sdxi_quiesce_cxt_args args = ARGS(quiesce_cxt);
    void *dst = map(8 * MIB, MAP_PRIVATE | MAP_POPULATE);
    struct cxt *c = &self->c, other;
    __u64 read_index;

    cxt_open(&other);
    cxt_flood(c, SDXI_AKEY_SELF, dst, 8 * MIB);
    ASSERT_EQ(0, request(c->fd, SDXI_QUIESCE_CXT, &args));
    EXPECT_EQ(0, args.cst_flags);
    EXPECT_EQ(SDXI_CXTV_STOP_SW, c->sts->state);
    read_index = c->sts->read_index;
    EXPECT_LT(read_index, *c->write_index);

    memset(dst, 0, 8 * MIB);
    store(c->doorbell, *c->write_index);
    EXPECT_TRUE(cxt_works(&other));
    EXPECT_EQ(0, request(c->fd, SDXI_QUIESCE_CXT,
                         &ARGS(quiesce_cxt, .timeout_ms = 30000)));
    EXPECT_EQ(read_index, c->sts->read_index);
    EXPECT_TRUE(is_zero(dst, 8 * MIB));
}

static int set_eventfd(struct cxt *c, int fd,
                       struct sdxi_cxt_eventfd_args *args)
{
    *args = ARGS(cxt_eventfd, .eventfd = fd);
    return request(c->fd, SDXI_CXT_EVENTFD, args);
}

static eventfd_t take_events(int fd)
{
    eventfd_t count = 0;

    if (poll_fd(fd, MAX_WAIT_MS))
        eventfd_read(fd, &count);
    return count;
}

TEST_F(context, eventfd)
{
    int first = eventfd(0, 0), second = eventfd(0, 0);
    struct sdxi_cxt_eventfd_args args, swapped;
    struct cxt *c = &self->c;
    struct sdxi_desc d;

    EXPECT_EQ(-EBADF, set_eventfd(c, 999, &args));
    EXPECT_EQ(-EINVAL, set_eventfd(c, c->dev, &args));
    ASSERT_EQ(0, set_eventfd(c, first, &args));
    EXPECT_EQ(2, args.intr_akey);
    EXPECT_LE(1, args.intr_num);

    /* An ordinary completion signals nothing. */
    EXPECT_TRUE(cxt_works(c));
    EXPECT_EQ(0, poll_fd(first, 0));
    sdxi_prep_intr(&d, args.intr_akey);
    EXPECT_EQ(0, cxt_run(c, &d));
    EXPECT_EQ(1, take_events(first));

    ASSERT_EQ(0, set_eventfd(c, second, &swapped));
    EXPECT_EQ(args.intr_akey, swapped.intr_akey);
    EXPECT_EQ(args.intr_num, swapped.intr_num);
    EXPECT_EQ(0, cxt_run(c, &d));
    EXPECT_EQ(1, take_events(second));
    EXPECT_EQ(0, poll_fd(first, 0));

    ASSERT_EQ(0, set_eventfd(c, -1, &args));
    EXPECT_EQ(0, args.intr_akey);
    EXPECT_EQ(0, args.intr_num);
    EXPECT_EQ(-EIO, cxt_run(c, &d));
    EXPECT_EQ(0, poll_fd(second, 0));
}

TEST_F(context, killed_by_an_error)
{
    struct sdxi_cxt_eventfd_args args;
    struct cxt *c = &self->c, other;
    int event = eventfd(0, 0);
    __u32 key[4] = {};

    cxt_open(&other);
    ASSERT_EQ(0, set_eventfd(c, event, &args));
    cxt_kill(c);
    EXPECT_EQ(SDXI_CXTV_ERR_FN, c->sts->state);
    EXPECT_EQ(0, poll_fd(c->fd, 0) & POLLIN);
    EXPECT_EQ(0, poll_fd(event, 0));

    EXPECT_EQ(-ENODEV, set_akey(c, 9, key));
    EXPECT_EQ(-ENODEV, get_akey(c, 1, key));
    EXPECT_EQ(-ENODEV, request(c->fd, SDXI_GET_AKEY_LIST, &ARGS(key_list)));
    EXPECT_EQ(-ENODEV, set_eventfd(c, event, &args));
    EXPECT_EQ(-ENODEV, map_doorbell(c, c->doorbell_bytes, PROT_WRITE,
                                    c->args.doorbell_mmap_base));
    EXPECT_EQ(0, request(c->fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
    EXPECT_TRUE(cxt_works(&other));
}

/* The smallest error log has only 64 entries. */
TEST_F(context, errors_in_80_contexts)
{
    for (int i = 0; i < 80; i++) {
        struct cxt c;

        cxt_open(&c);
        cxt_kill(&c);
        cxt_close(&c);
    }
    EXPECT_TRUE(cxt_works(&self->c));
}

/* The request often gets to the driver before the error's interrupt does. */
TEST_F(context, quiesce_does_not_hide_an_error)
{
    struct sdxi_desc d;

    sdxi_prep_wrt_imm(&d, 0, addr(&d), "x", 1);
    for (int i = 0; i < 40; i++) {
        struct cxt c;

        cxt_open(&c);
        cxt_push(&c, &d);
        while (load(&c.sts->state) != SDXI_CXTV_ERR_FN)
            continue;
        ASSERT_EQ(0, request(c.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
        ASSERT_EQ(POLLERR, poll_fd(c.fd, 0));
        cxt_close(&c);
    }
}

/* The context ends with its process, though a child still has its fd. */
TEST_F(context, exit_with_the_fd_held_elsewhere)
{
    void *dst = map(8 * MIB, MAP_SHARED);
    int holder_lives[2];
    pid_t owner;

    ASSERT_EQ(0, pipe(holder_lives));
    owner = spawn();
    if (!owner) {
        struct cxt c;

        close(holder_lives[1]);
        cxt_open(&c);
        if (!spawn())
            poll_fd(holder_lives[0], -1);
        else
            cxt_flood(&c, SDXI_AKEY_SELF, dst, 8 * MIB);
        _exit(0);
    }
    EXPECT_EQ(0, reap(owner));
    memset(dst, 0, 8 * MIB);
    EXPECT_TRUE(cxt_works(&self->c));
    EXPECT_TRUE(is_zero(dst, 8 * MIB));
}

TEST_F(context, exec_with_the_fd_kept)
{
    void *dst = map(8 * MIB, MAP_SHARED);
    int running[2];
    pid_t owner;

    ASSERT_EQ(0, pipe(running));
    owner = spawn();
    if (!owner) {
        struct cxt c;

        cxt_open(&c);
        cxt_flood(&c, SDXI_AKEY_SELF, dst, 8 * MIB);
        fcntl(c.fd, F_SETFD, 0);
        dup2(running[1], STDOUT_FILENO);
        execlp("sh", "sh", "-c", "echo; exec sleep 1000", NULL);
        _exit(1);
    }
    ASSERT_EQ(POLLIN, poll_fd(running[0], MAX_WAIT_MS));
    memset(dst, 0, 8 * MIB);
    EXPECT_TRUE(cxt_works(&self->c));
    EXPECT_TRUE(is_zero(dst, 8 * MIB));
    kill(owner, SIGKILL);
    EXPECT_EQ(SIGKILL, reap(owner));
}

TEST_F(context, running_out)
{
    long limit = (long)get_attr(self->c.dev, SDXI_DEV_ATTR_MAX_CXT) + 1;
    long before = read_number(SYSFS "cxt_count");
    struct cxt *all = map(limit * sizeof(*all), MAP_PRIVATE);
    int n, ret = 0;

    for (n = 0; n < limit; n++) {
        cxt_prepare(&all[n], SDXI_MIN_RING_ENTRIES);
        ret = cxt_create(&all[n]);
        if (ret)
            break;
    }
    ASSERT_EQ(-ENOMEM, ret);
    EXPECT_REASON(all[n].dev, "no context is free");
    /* Each of the four dmaengine channels is left a context. */
    EXPECT_LE(limit - before - 4, n);
    EXPECT_EQ(0, run_program((char *[]){"sdxi-dmatest", "iterations=1", NULL}));
    EXPECT_TRUE(cxt_works(&all[n - 1]));

    cxt_close(&all[0]);
    ASSERT_TRUE(eventually(cxt_create(&all[n]) == 0));
    EXPECT_STREQ("", get_reason(all[n].dev));
    EXPECT_TRUE(cxt_works(&all[n]));
    while (n)
        cxt_close(&all[n--]);
    EXPECT_TRUE(eventually(read_number(SYSFS "cxt_count") <= before));
}

TEST_HARNESS_MAIN
