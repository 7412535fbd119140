// SPDX-License-Identifier: MIT
/* SDXI_GET_REASON says why a context died, or why there was none to be had. */
#include <sys/eventfd.h>

#include <sdxi/client.h>

#include "harness.h"

TEST(nothing_to_explain)
{
    struct cxt c;

    cxt_open(&c);
    EXPECT_STREQ("", get_reason(c.dev));
    EXPECT_STREQ("", get_reason(c.fd));
    ASSERT_EQ(0, request(c.fd, SDXI_QUIESCE_CXT, &ARGS(quiesce_cxt)));
    EXPECT_STREQ("", get_reason(c.fd));
    EXPECT_EQ(-ENOTTY,
              request(create_grant(c.fd, -1), SDXI_GET_REASON, &ARGS(reason)));
}

/* The program asks as soon as memory shows the error, before the fd does. */
TEST(a_failed_descriptor)
{
    struct sdxi_desc d;
    struct cxt c;

    cxt_open(&c);
    ASSERT_TRUE(cxt_works(&c));
    sdxi_prep_copy(&d, SDXI_AKEY_SELF, PAGE, SDXI_AKEY_SELF, addr(c.ring), 8);
    cxt_push(&c, &d);
    ASSERT_TRUE(eventually(load(&c.sts->state) == SDXI_CXTV_ERR_FN));
    EXPECT_REASON(c.fd,
                  "descriptor 1: no translation for a data buffer at addr1");
}

TEST(a_refused_context)
{
    struct cxt c, other;

    cxt_prepare(&other, SDXI_MIN_RING_ENTRIES);
    cxt_prepare(&c, 5);
    ASSERT_EQ(-EINVAL, cxt_create(&c));
    EXPECT_REASON(c.dev, "entries, not 5");
    EXPECT_STREQ("", get_reason(other.dev));

    ASSERT_EQ(0, cxt_create(&other));
    ASSERT_EQ(-EBUSY, cxt_create(&other));
    EXPECT_REASON(other.dev, "already has a context");
}

/* The kernel's channels then share a vector. */
TEST(no_vector)
{
    int event = eventfd(0, 0), first, grant;
    struct sdxi_cxt_eventfd_args attach_event =
        ARGS(cxt_eventfd, .eventfd = event);
    struct sdxi_client *client;
    struct cxt c;

    cxt_prepare(&c, SDXI_MIN_RING_ENTRIES);
    first = create_grant(c.dev, event);
    do
        grant = create_grant(c.dev, event);
    while (grant >= 0);
    ASSERT_EQ(-ENOSPC, grant);
    c.args.opb_000_enb = SDXI_OPB_INTR;
    ASSERT_EQ(-ENOSPC, cxt_create(&c));
    EXPECT_REASON(c.dev, "no interrupt vector is free");

    /* A context with the default groups needs none until it has an eventfd. */
    c.args.opb_000_enb = 0;
    ASSERT_EQ(0, cxt_create(&c));
    EXPECT_TRUE(c.args.opb_000_enb & SDXI_OPB_INTR);
    EXPECT_EQ(-ENOSPC, request(c.fd, SDXI_CXT_EVENTFD, &attach_event));
    EXPECT_REASON(c.dev, "no interrupt vector is free");
    EXPECT_TRUE(cxt_works(&c));
    EXPECT_EQ(-ENOSPC, sdxi_client_open(&client, NULL, 0, SDXI_CLIENT_EVENTFD));
    EXPECT_NE(NULL, strstr(sdxi_client_reason(NULL), "no interrupt vector"));
    EXPECT_EQ(0, run_program((char *[]){"sdxi-dmatest", "iterations=1", NULL}));

    close(first);
    EXPECT_TRUE(eventually(!request(c.fd, SDXI_CXT_EVENTFD, &attach_event)));
}

TEST_HARNESS_MAIN
