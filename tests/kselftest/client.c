// SPDX-License-Identifier: MIT
/* These tests run the client library on the device or the software function. */
#include <sys/epoll.h>
#include <sys/resource.h>

#include "../client/common.h"

#define THREADS 8
#define ROUNDS  20
#define BATCH   200

FIXTURE(client)
{
    struct sdxi_client *client;
    uint64_t fds;
};

BOTH_WAITS(client);

FIXTURE_SETUP(client)
{
    self->fds = open_fds();
    ASSERT_EQ(0, sdxi_client_open(&self->client, NULL, 0, variant->flags));
}

FIXTURE_TEARDOWN(client)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
    EXPECT_TRUE(is_tidy(self->fds));
}

TEST_F(client, open_errors)
{
    unsigned int flags = variant->flags;
    struct sdxi_client *c = self->client;

    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 1023, flags));
    EXPECT_EQ(NULL, c);
    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, UINT32_MAX, flags));
    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 0, 1U << 31));
    if (!on_software()) {
        EXPECT_EQ(-ENOENT, sdxi_client_open(&c, "/dev/sdxi99", 0, flags));
        EXPECT_EQ(-ENOTTY, sdxi_client_open(&c, "/dev/null", 0, flags));
        drop_privileges();
        EXPECT_EQ(-EACCES, sdxi_client_open(&c, NULL, 0, flags));
    }
    EXPECT_EQ(0, sdxi_client_close(c));
    EXPECT_TRUE(works(self->client));
}

TEST_F(client, query)
{
    struct sdxi_client *c;
    int fd;

    ASSERT_EQ(0, sdxi_client_open(&c, DEVICE, 3000, variant->flags));
    fd = (int)sdxi_client_query(c, SDXI_QUERY_CXT_FD);
    EXPECT_EQ(1500, sdxi_client_query(c, SDXI_QUERY_MAX_BATCH));
    EXPECT_EQ(on_software()
                  ? SDXI_COPY_MAX_BYTES
                  : (2 * MIB) << get_attr(fd, SDXI_DEV_ATTR_MAX_BUFFER),
              sdxi_client_query(c, SDXI_QUERY_MAX_BUFFER));
    EXPECT_TRUE(sdxi_client_query(c, SDXI_QUERY_GROUPS) & SDXI_OPB_INTR);
    EXPECT_EQ(!variant->flags,
              sdxi_client_query(c, SDXI_QUERY_EVENT_FD) == -ENOENT);
    EXPECT_EQ(on_software(), sdxi_client_query(c, SDXI_QUERY_SOFTWARE));
    EXPECT_EQ(on_software() ? 0 : read_number(SYSFS "sfunc"),
              sdxi_client_query(c, SDXI_QUERY_SFUNC));
    EXPECT_EQ(0, poll_fd(fd, 0));
    EXPECT_EQ(NULL, sdxi_client_reason(c));
    EXPECT_EQ(-EINVAL, sdxi_client_query(c, 99));
    EXPECT_TRUE(works(c));
    EXPECT_EQ(0, sdxi_client_close(c));
}

struct submitter {
    struct sdxi_client *client;
    __u64 *counter;
    __u64 id;
    bool ok;
};

/* Together the batches are more than the ring holds. */
static void *submit_batches(void *data)
{
    struct sdxi_desc descs[BATCH + 1];
    __u64 src[BATCH], dst[BATCH];
    struct submitter *s = data;

    for (int i = 0; i < BATCH; i++)
        sdxi_prep_memcpy(&descs[i], &dst[i], &src[i], sizeof(*src));
    sdxi_prep_atomic(&descs[BATCH], SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                     sdxi_addr(s->counter), 1, 0, 0);

    s->ok = true;
    for (__u64 seed = s->id * ROUNDS; s->ok && seed < (s->id + 1) * ROUNDS;
         seed++) {
        fill(src, sizeof(src), seed);
        s->ok = !run(s->client, descs, BATCH + 1) &&
                is_filled(dst, sizeof(dst), seed);
    }
    return NULL;
}

TEST_F(client, eight_threads_on_one_ring)
{
    struct submitter submitters[THREADS];
    pthread_t threads[THREADS];
    __u64 counter = 0;

    for (int i = 0; i < THREADS; i++) {
        submitters[i] = (struct submitter){self->client, &counter, i, false};
        ASSERT_EQ(0, pthread_create(&threads[i], NULL, submit_batches,
                                    &submitters[i]));
    }
    for (int i = 0; i < THREADS; i++) {
        ASSERT_EQ(0, pthread_join(threads[i], NULL));
        EXPECT_TRUE(submitters[i].ok);
    }
    EXPECT_EQ(THREADS * ROUNDS, counter);
}

/* Each step starts from the result of the one before. */
TEST_F(client, every_atomic)
{
    static const struct {
        enum sdxi_op op;
        int64_t op1, op2, result;
    } steps[] = {
        {SDXI_OP_SWAP, 10, 0, 10},  {SDXI_OP_UADD, 5, 0, 15},
        {SDXI_OP_USUB, 1, 0, 14},   {SDXI_OP_AND, 7, 0, 6},
        {SDXI_OP_OR, 3, 0, 7},      {SDXI_OP_XOR, 9, 0, 14},
        {SDXI_OP_SMIN, -2, 0, -2},  {SDXI_OP_SMAX, 4, 0, 4},
        {SDXI_OP_UMAX, -3, 0, -3},  {SDXI_OP_UMIN, 8, 0, 8},
        {SDXI_OP_UCLAMPI, 8, 0, 0}, {SDXI_OP_UCLAMPD, 6, 0, 6},
        {SDXI_OP_CMPSWAP, 5, 1, 6}, {SDXI_OP_CMPSWAP, 6, 0, 0},
    };

    for (unsigned int size = 4; size <= 8; size += 4) {
        uint64_t mask = SDXI_BITS(size * 8 - 1, 0), word = 0, old = 0;

        for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
            uint64_t before = word;
            struct sdxi_desc d;

            sdxi_prep_atomic(&d, steps[i].op, size, SDXI_AKEY_SELF,
                             sdxi_addr(&word), steps[i].op1, steps[i].op2,
                             sdxi_addr(&old));
            ASSERT_EQ(0, run(self->client, &d, 1));
            EXPECT_EQ(steps[i].result & mask, word);
            EXPECT_EQ(before, old);
        }
    }
}

TEST_F(client, fill_immediate_and_unaligned_copy)
{
    char *src = map_filled(2 * PAGE, 1), *dst = map(8 * PAGE, MAP_PRIVATE);
    struct sdxi_desc d[3];

    sdxi_prep_repcopy(&d[0], SDXI_AKEY_SELF, sdxi_addr(dst), SDXI_AKEY_SELF,
                      sdxi_addr(src), 2 * PAGE, 2);
    sdxi_prep_wrt_imm(&d[1], SDXI_AKEY_SELF, sdxi_addr(dst + 5 * PAGE - 3),
                      "across", 6);
    sdxi_prep_memcpy(&d[2], dst + 6 * PAGE + 7, src + 1, PAGE + 9);
    ASSERT_EQ(0, run(self->client, d, 3));
    EXPECT_TRUE(is_filled(dst, 2 * PAGE, 1));
    EXPECT_TRUE(is_filled(dst + 2 * PAGE, 2 * PAGE, 1));
    EXPECT_TRUE(is_zero(dst + 4 * PAGE, PAGE - 3));
    EXPECT_STREQ("across", dst + 5 * PAGE - 3);
    EXPECT_EQ(0, memcmp(dst + 6 * PAGE + 7, src + 1, PAGE + 9));
    EXPECT_TRUE(is_zero(dst + 7 * PAGE + 16, PAGE - 16));
}

TEST_F(client, atomics_race_with_the_cpu)
{
    uint64_t counter = 0, own = 0;
    struct sdxi_desc adds[BATCH];
    struct sdxi_job job;
    int err;

    for (int i = 0; i < BATCH; i++)
        sdxi_prep_atomic(&adds[i], SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                         sdxi_addr(&counter), 1, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        ASSERT_EQ(0, sdxi_client_submit(self->client, adds, BATCH, &job,
                                        MAX_WAIT_MS));
        do {
            for (int i = 0; i < 1000; i++, own++)
                __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
        } while ((err = sdxi_client_wait(self->client, &job, 0)) == -ETIMEDOUT);
        ASSERT_EQ(0, err);
    }
    EXPECT_EQ(own + (uint64_t)ROUNDS * BATCH, counter);
}

TEST_F(client, a_failure_ends_every_later_job)
{
    struct sdxi_client *c = self->client;
    struct sdxi_job before, failing;
    struct sdxi_desc d[3];
    char byte = 0;

    sdxi_prep_nop(&d[0]);
    sdxi_prep_memcpy(&d[1], NULL, "x", 1);
    sdxi_prep_memcpy(&d[2], &byte, "x", 1);
    sdxi_desc_set_flags(&d[1], SDXI_DSC_FE);
    sdxi_desc_set_flags(&d[2], SDXI_DSC_FE);
    ASSERT_EQ(0, sdxi_client_submit(c, d, 1, &before, 0));
    ASSERT_EQ(0, sdxi_client_submit(c, d, 3, &failing, 0));

    EXPECT_EQ(-EIO, sdxi_client_wait(c, &failing, SDXI_FOREVER));
    EXPECT_EQ(0, sdxi_client_wait(c, &before, SDXI_FOREVER));
    EXPECT_EQ(-EIO, sdxi_client_submit(c, d, 1, NULL, SDXI_FOREVER));
    EXPECT_EQ(0, byte);
    EXPECT_NE(NULL, sdxi_client_reason(c));
    EXPECT_TRUE(
        poll_fd((int)sdxi_client_query(c, SDXI_QUERY_CXT_FD), MAX_WAIT_MS) &
        (POLLERR | POLLHUP));
}

TEST_F(client, time_out_and_close_with_work_queued)
{
    const size_t len = 8 * MIB;
    void *dst = map(len, MAP_PRIVATE | MAP_POPULATE);
    struct sdxi_desc copies[512];
    struct sdxi_client *c;
    struct sdxi_job job;

    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, variant->flags));
    sdxi_prep_memcpy(&copies[0], dst, map_filled(len, 1), len);
    for (size_t i = 1; i < ARRAY_SIZE(copies); i++)
        copies[i] = copies[0];
    ASSERT_EQ(0, sdxi_client_submit(c, copies, ARRAY_SIZE(copies), &job, 0));
    EXPECT_EQ(-ETIMEDOUT, sdxi_client_wait(c, &job, 1));

    EXPECT_EQ(0, sdxi_client_close(c));
    memset(dst, 0, len);
    EXPECT_TRUE(works(self->client));
    EXPECT_TRUE(is_zero(dst, len));
}

TEST_F(client, a_child_may_close_it)
{
    pid_t child;

    /* A thread that is still starting holds ASan's locks across a fork. */
    ASSERT_TRUE(works(self->client));
    child = spawn();
    if (!child)
        _exit(-sdxi_client_close(self->client));
    EXPECT_EQ(0, reap(child));
    EXPECT_TRUE(works(self->client));
}

TEST_F(client, waits_with_no_fd_to_spare)
{
    struct rlimit limit;

    ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = lowest_free_fd();
    ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
    EXPECT_TRUE(works(self->client));
}

TEST_F(client, grants)
{
    struct sdxi_client *c = self->client;
    int grant = sdxi_client_grant(c);
    int akey = sdxi_client_attach(c, grant);
    struct sdxi_desc d;
    char byte = 0;

    ASSERT_LE(2, akey);
    sdxi_prep_wrt_imm(&d, akey, sdxi_addr(&byte), "x", 1);
    EXPECT_EQ(0, run(c, &d, 1));
    EXPECT_EQ('x', byte);

    EXPECT_EQ(0, sdxi_client_revoke(grant));
    EXPECT_EQ(-EKEYREVOKED, sdxi_client_attach(c, grant));
    EXPECT_EQ(0, sdxi_client_detach(c, akey));
    EXPECT_EQ(-EINVAL, sdxi_client_detach(c, akey));
    close(grant);
}

TEST(event_loop)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    int loop = epoll_create1(0);
    struct sdxi_client *c;
    struct sdxi_desc nop;
    struct sdxi_job job;

    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_EVENTFD));
    ASSERT_EQ(0, epoll_ctl(loop, EPOLL_CTL_ADD,
                           (int)sdxi_client_query(c, SDXI_QUERY_EVENT_FD),
                           &event));
    sdxi_prep_nop(&nop);
    for (int i = 0; i < 3; i++) {
        ASSERT_EQ(0, sdxi_client_submit(c, &nop, 1, &job, 0));
        ASSERT_EQ(1, epoll_wait(loop, &event, 1, MAX_WAIT_MS));
        EXPECT_EQ(0, sdxi_client_wait(c, &job, 0));
    }
}

TEST_HARNESS_MAIN
