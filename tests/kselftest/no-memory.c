// SPDX-License-Identifier: MIT
/*
 * Each allocation of a request fails in turn. It needs a kernel with fault
 * injection, and kmemleak afterwards to show that nothing was lost.
 */
#include <sys/eventfd.h>

#include "harness.h"

#define DEBUGFS "/sys/kernel/debug/"

FIXTURE(no_memory)
{
    struct cxt c, other;
    int fail_nth, event, grant;
};

FIXTURE_SETUP(no_memory)
{
    ASSERT_EQ(0, write_text(DEBUGFS "failslab/ignore-gfp-wait", "N"));
    ASSERT_EQ(0, write_text(DEBUGFS "failslab/verbose", "0"));
    ASSERT_EQ(0, write_text(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N"));
    ASSERT_EQ(0, write_text(DEBUGFS "fail_page_alloc/min-order", "0"));
    ASSERT_EQ(0, write_text(DEBUGFS "fail_page_alloc/verbose", "0"));
    self->fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
    ASSERT_LE(0, self->fail_nth);
    self->event = eventfd(0, 0);
}

FIXTURE_TEARDOWN(no_memory)
{
}

/* Returns what was left of the last count: 0 if an allocation has failed. */
static long fail_nth(int fd, int n)
{
    char text[16] = "";
    long left =
        pread(fd, text, sizeof(text) - 1, 0) > 0 ? strtol(text, NULL, 10) : -1;

    return write(fd, text, snprintf(text, sizeof(text), "%d", n)) > 0 ? left
                                                                      : -1;
}

typedef int step(struct _test_data_no_memory *self);

/*
 * Fails each allocation of a request in turn. Whatever an attempt returns, it
 * must be possible to finish.
 */
static void sweep(struct __test_metadata *_metadata,
                  struct _test_data_no_memory *self, step *attempt,
                  bool (*finish)(struct _test_data_no_memory *self, int result))
{
    int refusals = 0;
    long left = 0;

    for (int n = 1; !left; n++) {
        int result;

        fail_nth(self->fail_nth, n);
        result = attempt(self);
        left = fail_nth(self->fail_nth, 0);
        ASSERT_LE(0, left);
        if (result < 0) {
            ASSERT_EQ(0, left);
            /* The IOMMU layer gives ENOSPC if it has no memory for a PASID. */
            EXPECT_TRUE(result == -ENOMEM || result == -ENOSPC)
            TH_LOG("allocation %d: %s", n, strerror(-result));
            refusals++;
            result = attempt(self);
        }
        ASSERT_LE(0, result);
        ASSERT_TRUE(finish(self, result));
    }
    TH_LOG("%d refusals", refusals);
    EXPECT_LT(0, refusals);
}

static int make_grant(struct _test_data_no_memory *self)
{
    return create_grant(self->c.dev, self->event);
}

static bool interrupts(struct _test_data_no_memory *self, int akey)
{
    struct sdxi_desc d;
    eventfd_t count;

    sdxi_prep_intr(&d, akey);
    return !cxt_run(&self->c, &d) && poll_fd(self->event, MAX_WAIT_MS) &&
           !eventfd_read(self->event, &count) && !detach(&self->c, akey);
}

static bool use_grant(struct _test_data_no_memory *self, int grant)
{
    return interrupts(self, attach(&self->c, grant)) && !close(grant);
}

TEST_F(no_memory, create_grant)
{
    cxt_open(&self->c);
    sweep(_metadata, self, make_grant, use_grant);
}

static int attach_grant(struct _test_data_no_memory *self)
{
    return attach(&self->c, self->grant);
}

/* Each attempt gets a new grant, because the old one keeps its RKey. */
static bool use_attachment(struct _test_data_no_memory *self, int akey)
{
    bool works = akey == 2 && interrupts(self, akey);

    close(self->grant);
    self->grant = create_grant(self->other.fd, self->event);
    return works;
}

TEST_F(no_memory, attach_across_functions)
{
    cxt_open(&self->c);
    cxt_open_on(&self->other, "/dev/sdxi1");
    self->grant = create_grant(self->other.fd, self->event);
    sweep(_metadata, self, attach_grant, use_attachment);
}

TEST_HARNESS_MAIN
