// SPDX-License-Identifier: MIT
/* A passing reset only delays a process, and one whose context dies is told. */
#include <sys/prctl.h>

#include "harness.h"

#define SELF    SDXI_AKEY_SELF
#define RESET   SYSFS "device/reset"
#define TIMEOUT "/sys/module/sdxi/parameters/timeout_ms"

static int inject(char *rules)
{
    return run_program((char *[]){"sdxi-inject", rules, NULL});
}

FIXTURE(recovery)
{
    struct cxt c;
    char timeout[24];
    pid_t resetter;
    /* The process that resets the function shares these. */
    int *resets, *stop;
};

FIXTURE_SETUP(recovery)
{
    snprintf(self->timeout, sizeof(self->timeout), "%ld", read_number(TIMEOUT));
    self->resets = map(PAGE, MAP_SHARED);
    self->stop = self->resets + 1;
    cxt_open(&self->c);
}

FIXTURE_TEARDOWN(recovery)
{
    if (self->resetter) {
        store(self->stop, 1);
        EXPECT_EQ(0, reap(self->resetter));
    }
    EXPECT_EQ(0, write_text(TIMEOUT, self->timeout));
    EXPECT_EQ(0, inject(""));
}

/* Resets the function again and again, until the test ends. */
static void start_resets(struct _test_data_recovery *self)
{
    pid_t child = spawn();

    if (child) {
        self->resetter = child;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; !load(self->stop); i++) {
        if (write_text(RESET, "1"))
            _exit(1);
        store(self->resets, i + 1);
        usleep(i % 5 * 15000);
    }
    _exit(0);
}

static bool shows_death(struct cxt *c)
{
    return eventually(load(&c->sts->state) == SDXI_CXTV_ERR_FN);
}

static bool a_new_context_works(void)
{
    struct cxt c;

    cxt_open(&c);
    return cxt_works(&c);
}

/* Every process ends in its own way, and a kernel warning fails the run. */
TEST_F(recovery, processes_come_and_go_during_resets)
{
    /* With no binding left, Linux drops the function's queue of page faults. */
    cxt_close(&self->c);
    start_resets(self);
    for (int i = 0; load(self->resets) < 12; i++) {
        pid_t child = spawn();

        if (!child) {
            struct cxt c;

            cxt_open(&c);
            EXPECT_TRUE(cxt_works(&c));
            EXPECT_LE(0, create_grant(c.fd, -1));
            usleep(i % 4 * 20000);
            if (i % 2)
                cxt_close(&c);
            END_CHILD();
        }
        ASSERT_EQ(0, reap(child));
    }
}

TEST_F(recovery, a_stop_during_resets_is_exact_and_final)
{
    __u64 *counter = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    struct sdxi_desc d;

    ASSERT_EQ(0, inject("delay:op=atomic:time=5ms"));
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SELF, addr(counter), 1, 0, 0);
    start_resets(self);
    for (int i = 0; load(self->resets) < 12; i++) {
        struct cxt c;

        *counter = 0;
        cxt_open(&c);
        for (int j = 0; j < 100; j++)
            cxt_push(&c, &d);
        usleep(i % 7 * 15000);
        ASSERT_EQ(0, request(c.fd, SDXI_QUIESCE_CXT,
                             &ARGS(quiesce_cxt, .timeout_ms = MAX_WAIT_MS)));
        EXPECT_TRUE(c.sts->state == SDXI_CXTV_STOP_SW ||
                    c.sts->state == SDXI_CXTV_STOP_FN);
        EXPECT_EQ(c.sts->read_index, load(counter));
        *counter = 0;
        ASSERT_TRUE(cxt_works(&self->c));
        EXPECT_EQ(0, load(counter));
        cxt_close(&c);
    }
}

TEST_F(recovery, a_reset_that_drops_work_kills_its_context)
{
    char *dst = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    struct cxt *c = &self->c;
    struct sdxi_desc d;

    ASSERT_EQ(0, inject("delay:op=COPY:nth=1:time=600s"));
    sdxi_prep_copy(&d, SELF, addr(dst), SELF, addr(map_filled(8, 1)), 8);
    cxt_push(c, &d);
    sdxi_prep_wrt_imm(&d, SELF, addr(dst + 8), "ready", 5);
    cxt_start(c, &d);
    ASSERT_TRUE(eventually(!(load(&c->ring[0].opcode) & SDXI_DSC_VL)));

    ASSERT_EQ(0, write_text(TIMEOUT, "1000"));
    ASSERT_EQ(0, write_text(RESET, "1"));
    EXPECT_TRUE(shows_death(c));
    EXPECT_REASON(c->fd, "work was abandoned");
    EXPECT_TRUE(a_new_context_works());
    EXPECT_TRUE(is_zero(dst, PAGE));
}

TEST_F(recovery, a_function_error_shows_in_memory)
{
    struct cxt stopped;

    /* The memory of a context that was stopped is the process's again. */
    cxt_open(&stopped);
    ASSERT_EQ(0, request(stopped.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
    stopped.sts->state = SDXI_CXTV_RUN;

    ASSERT_EQ(0, inject("fatal"));
    EXPECT_TRUE(shows_death(&self->c));
    EXPECT_EQ(POLLERR | POLLHUP, poll_fd(self->c.fd, 0));
    EXPECT_REASON(self->c.fd, "function error");
    EXPECT_TRUE(a_new_context_works());
    EXPECT_TRUE(cxt_died(&stopped));
    EXPECT_EQ(SDXI_CXTV_RUN, stopped.sts->state);
}

TEST_F(recovery, errors_are_found_without_their_interrupt)
{
    struct cxt other;

    cxt_open(&other);
    ASSERT_EQ(0, inject("drop-irq:vector=0"));
    cxt_kill(&self->c);
    EXPECT_EQ(0, poll_fd(other.fd, 0));

    ASSERT_EQ(0, inject("drop-irq:vector=0;fatal"));
    EXPECT_TRUE(shows_death(&other));
    EXPECT_TRUE(cxt_died(&other));
    EXPECT_TRUE(a_new_context_works());
}

TEST_F(recovery, a_fatal_pcie_error_shows_in_memory)
{
    ASSERT_EQ(0, inject("pcie-error"));
    EXPECT_TRUE(shows_death(&self->c));
    EXPECT_TRUE(cxt_died(&self->c));
    EXPECT_STRNE("", get_reason(self->c.fd));
    EXPECT_TRUE(a_new_context_works());
}

TEST_HARNESS_MAIN
