/* SPDX-License-Identifier: MIT */
/* From either function to a software one, with work queued. */
#include "common.h"

#define ADDS    500
#define THREADS 4
#define ROUNDS  8

FIXTURE(switching)
{
    struct sdxi_client *client;
    uint64_t fds;
};

BOTH_WAITS(switching);

FIXTURE_SETUP(switching)
{
    self->fds = open_fds();
}

FIXTURE_TEARDOWN(switching)
{
    EXPECT_EQ(0, inject(""));
    EXPECT_EQ(0, sdxi_client_close(self->client));
    EXPECT_TRUE(is_tidy(self->fds));
}

static int open_under(const char *rules, struct sdxi_client **c,
                      unsigned int flags)
{
    return inject(rules) ?: sdxi_client_open(c, NULL, 0, flags);
}

/* Each counter gets one addition, so one that is lost or repeated shows. */
static int submit_adds(struct sdxi_client *c, uint64_t *counters,
                       struct sdxi_job *job)
{
    struct sdxi_desc adds[ADDS];

    for (int i = 0; i < ADDS; i++)
        sdxi_prep_atomic(&adds[i], SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                         sdxi_addr(&counters[i]), 1, 0, 0);
    return sdxi_client_submit(c, adds, ADDS, job, MAX_WAIT_MS);
}

static int count(const uint64_t *counters, uint64_t value)
{
    int n = 0;

    for (int i = 0; i < ADDS; i++)
        n += load(&counters[i]) == value;
    return n;
}

TEST_F(switching, with_nothing_queued)
{
    ASSERT_EQ(0, open_under("", &self->client, variant->flags));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(1, sdxi_client_query(self->client, SDXI_QUERY_SOFTWARE));
    EXPECT_EQ(
        0, poll_fd((int)sdxi_client_query(self->client, SDXI_QUERY_CXT_FD), 0));
    EXPECT_EQ(NULL, sdxi_client_reason(self->client));
    EXPECT_EQ(-EALREADY, sdxi_client_switch(self->client));
    EXPECT_TRUE(works(self->client));
}

TEST_F(switching, in_the_middle_of_a_job)
{
    uint64_t first[ADDS] = {0}, second[ADDS] = {0};
    struct sdxi_job jobs[2];

    ASSERT_EQ(
        0, open_under("hold:op=atomic:nth=201", &self->client, variant->flags));
    ASSERT_EQ(0, submit_adds(self->client, first, &jobs[0]));
    ASSERT_EQ(0, submit_adds(self->client, second, &jobs[1]));
    ASSERT_TRUE(eventually(count(first, 1) == 200));
    ASSERT_EQ(-ETIMEDOUT, sdxi_client_wait(self->client, &jobs[0], 20));

    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[0], MAX_WAIT_MS));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[1], MAX_WAIT_MS));
    EXPECT_EQ(ADDS, count(first, 1));
    EXPECT_EQ(ADDS, count(second, 1));
}

/* Only a device takes requests, so the software function has less to show. */
TEST_F(switching, after_the_programs_own_requests)
{
    int akey = on_software() ? SDXI_AKEY_SELF : 200;
    struct cxt raw;
    struct sdxi_job job;
    struct sdxi_desc d;
    uint32_t key[4];
    char byte = 0;

    ASSERT_EQ(0, open_under("hold:op=WRT_IMM", &self->client, variant->flags));
    raw.fd = (int)sdxi_client_query(self->client, SDXI_QUERY_CXT_FD);
    sdxi_prep_wrt_imm(&d, akey, sdxi_addr(&byte), "x", 1);
    if (!on_software()) {
        ASSERT_EQ(0, get_akey(&raw, SDXI_AKEY_SELF, key));
        ASSERT_EQ(0, set_akey(&raw, akey, key));
    }
    ASSERT_EQ(0, sdxi_client_submit(self->client, &d, 1, &job, 0));
    if (!on_software())
        ASSERT_EQ(0, request(raw.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));

    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_EQ('x', byte);
}

TEST_F(switching, in_the_middle_of_a_copy)
{
    uint64_t *dst = map(MIB, MAP_PRIVATE | MAP_POPULATE), counters[ADDS] = {0};
    struct sdxi_job jobs[2];
    struct sdxi_desc d;

    ASSERT_EQ(0, open_under("throttle:bps=4M:op=COPY;hold:op=atomic",
                            &self->client, variant->flags));
    sdxi_prep_memcpy(&d, dst, map_filled(MIB, 1), MIB);
    ASSERT_EQ(0, sdxi_client_submit(self->client, &d, 1, &jobs[0], 0));
    ASSERT_EQ(0, submit_adds(self->client, counters, &jobs[1]));
    ASSERT_TRUE(eventually(load(dst)));

    /* The old function finishes the operations that it has started. */
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_TRUE(is_filled(dst, MIB, 1));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[0], 0));
    EXPECT_EQ(0, sdxi_client_wait(self->client, &jobs[1], MAX_WAIT_MS));
    EXPECT_EQ(ADDS, count(counters, 1));
}

struct worker {
    struct sdxi_client *client;
    pthread_t thread;
    uint64_t counters[ADDS], rounds;
    int err;
};

static void *keep_adding(void *data)
{
    struct worker *w = data;
    struct sdxi_job job;

    while (!w->err && w->rounds < ROUNDS) {
        w->err = submit_adds(w->client, w->counters, &job)
                     ?: sdxi_client_wait(w->client, &job, SDXI_FOREVER);
        store(&w->rounds, w->rounds + 1);
    }
    return NULL;
}

static uint64_t rounds_done(struct worker *workers)
{
    uint64_t sum = 0;

    for (int i = 0; i < THREADS; i++)
        sum += load(&workers[i].rounds);
    return sum;
}

/* Some threads are asleep on a job, and some wait for room in the ring. */
TEST_F(switching, under_other_threads)
{
    static const char *const rules[] = {"hold:op=atomic:nth=2501",
                                        "delay:op=atomic:rate=1%:time=1ms", ""};

    for (size_t r = 0; r < ARRAY_SIZE(rules); r++) {
        struct worker workers[THREADS] = {0};

        EXPECT_EQ(0, sdxi_client_close(self->client));
        ASSERT_EQ(0, open_under(rules[r], &self->client, variant->flags));
        for (int i = 0; i < THREADS; i++) {
            workers[i].client = self->client;
            ASSERT_EQ(0, pthread_create(&workers[i].thread, NULL, keep_adding,
                                        &workers[i]));
        }
        ASSERT_TRUE(eventually(rounds_done(workers) >= 4));
        ASSERT_EQ(0, sdxi_client_switch(self->client));
        for (int i = 0; i < THREADS; i++) {
            ASSERT_EQ(0, pthread_join(workers[i].thread, NULL));
            EXPECT_EQ(0, workers[i].err);
            EXPECT_EQ(ADDS, count(workers[i].counters, ROUNDS));
        }
    }
}

TEST_F(switching, not_from_a_dead_context)
{
    uint64_t counters[ADDS] = {0};
    struct sdxi_job job;

    ASSERT_EQ(
        0, open_under("fail:op=atomic:nth=1", &self->client, variant->flags));
    ASSERT_EQ(0, submit_adds(self->client, counters, &job));
    ASSERT_TRUE(eventually(sdxi_client_reason(self->client)));
    EXPECT_EQ(-EIO, sdxi_client_switch(self->client));
    EXPECT_EQ(-EIO, sdxi_client_wait(self->client, &job, MAX_WAIT_MS));
    EXPECT_EQ(0, counters[ADDS - 1]);
}

TEST_F(switching, a_queued_bad_pointer_fails_afterwards)
{
    struct sdxi_job job;
    struct sdxi_desc d;

    ASSERT_EQ(0, open_under("hold:op=COPY", &self->client, variant->flags));
    sdxi_prep_memcpy(&d, NULL, "x", 1);
    ASSERT_EQ(0, sdxi_client_submit(self->client, &d, 1, &job, 0));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    EXPECT_EQ(-EIO, sdxi_client_wait(self->client, &job, SDXI_FOREVER));
    EXPECT_NE(NULL,
              strstr(sdxi_client_reason(self->client), "descriptor 0 (COPY)"));
}

TEST_F(switching, a_child_may_close_it_afterwards)
{
    pid_t child;

    ASSERT_EQ(0, open_under("", &self->client, variant->flags));
    ASSERT_EQ(0, sdxi_client_switch(self->client));
    /* A thread that is still starting holds ASan's locks across a fork. */
    ASSERT_TRUE(works(self->client));
    child = spawn();
    if (!child)
        _exit(sdxi_client_close(self->client) || !is_tidy(self->fds));
    EXPECT_EQ(0, reap(child));
    EXPECT_TRUE(works(self->client));
}

TEST_HARNESS_MAIN
