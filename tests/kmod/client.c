// SPDX-License-Identifier: GPL-2.0-only
/* The API for other modules. */
#include "fixture.h"
#include "sdxi-client.h"

#define AKEY SDXI_CLIENT_AKEY

/* An atomic add of 1 to the first word of dst. */
struct add {
	struct sdxi_batch batch;
	struct sdxi_desc desc;
	struct fixture *f;
	int status, order;
};

static struct sdxi_client *client;

static int client_init(struct kunit *test)
{
	struct fixture *f;

	client = NULL;
	fixture_init(test);
	f = test->priv;
	memset(f->dst, 0, sizeof(u64));
	client = sdxi_client_open("sdxi0");
	return PTR_ERR_OR_ZERO(client);
}

static void client_exit(struct kunit *test)
{
	if (!IS_ERR_OR_NULL(client))
		sdxi_client_close(client);
	fixture_exit(test);
}

static u64 total(struct fixture *f)
{
	return le64_to_cpup((__le64 *)f->dst);
}

static void prep_add(struct fixture *f, struct sdxi_desc *desc)
{
	sdxi_prep_atomic(desc, SDXI_OP_UADD, sizeof(u64), AKEY, f->dst_dma, 1, 0, 0);
}

static void add_done(struct sdxi_batch *batch, int status)
{
	struct add *add = container_of(batch, struct add, batch);

	might_sleep();
	add->status = status;
	add->order = atomic_read(&add->f->calls);
	atomic_inc_return(&add->f->calls);
}

static struct add *submit_adds(struct fixture *f, unsigned int count)
{
	struct add *adds = kunit_kcalloc(f->test, count, sizeof(*adds), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(f->test, adds);
	for (struct add *add = adds; add < adds + count; add++) {
		add->f = f;
		add->batch = (struct sdxi_batch){ .descs = &add->desc, .count = 1, .done = add_done };
		prep_add(f, &add->desc);
		KUNIT_ASSERT_EQ(f->test, sdxi_client_submit(client, &add->batch), 0);
	}
	return adds;
}

static void a_batch_can_be_longer_than_the_ring(struct kunit *test)
{
	const unsigned int count = 3 * SDXI_RING_SIZE + 1;
	struct sdxi_desc *descs = kunit_kcalloc(test, count, sizeof(*descs), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, descs);
	KUNIT_EXPECT_PTR_EQ(test, sdxi_client_device(client), f->sdxi->dev);
	KUNIT_EXPECT_TRUE(test, sdxi_client_groups(client) & SDXI_OPB_ATOMIC);
	for (unsigned int i = 0; i < count; i++)
		prep_add(f, &descs[i]);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, descs, count, WAIT_LIMIT), 0);
	KUNIT_EXPECT_EQ(test, total(f), count);
}

static void bad_batches_cost_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct sdxi_desc desc;

	prep_add(f, &desc);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 0, WAIT_LIMIT), -EINVAL);
	sdxi_desc_set_flags(&desc, SDXI_DSC_VL);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EINVAL);
	prep_add(f, &desc);
	sdxi_desc_set_csb(&desc, f->src_dma);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EINVAL);
	sdxi_prep_repcopy(&desc, AKEY, f->dst_dma, AKEY, f->src_dma, 64, 2);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EINVAL);

	/* These are for the function to refuse. */
	sdxi_prep_copy(&desc, AKEY + 1, f->dst_dma, AKEY, f->src_dma, 8);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EIO);
	sdxi_prep_admin(&desc, SDXI_OP_CXT_STOP, 0, 0, 1);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EIO);

	prep_add(f, &desc);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), 0);
	KUNIT_EXPECT_EQ(test, total(f), 1);
	expect_channel_works(f);
}

static void a_failure_cancels_the_batches_behind_it(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct add *adds;

	inject(test, "hold:op=atomic");
	adds = submit_adds(f, 4);
	inject(test, "fail:op=atomic:nth=2");
	EVENTUALLY(test, atomic_read(&f->calls) == 4);
	for (int n = 0; n < 4; n++) {
		KUNIT_EXPECT_EQ(test, adds[n].order, n);
		KUNIT_EXPECT_EQ(test, adds[n].status, n == 0 ? 0 : n == 1 ? -EIO : -ECANCELED);
	}
}

static void cancelling_started_work_is_no_failure(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct add *adds;

	inject(test, "delay:op=atomic:time=100s");
	adds = submit_adds(f, 1);
	/* By the time that this has run, the function has taken up the add. */
	expect_channel_works(f);
	sdxi_client_cancel(client);
	EVENTUALLY(test, READ_ONCE(adds->status));
	KUNIT_EXPECT_EQ(test, adds->status, -ECANCELED);
}

static void held_work_can_be_abandoned(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct sdxi_desc desc;
	struct add *adds;

	inject(test, "hold:op=atomic");
	prep_add(f, &desc);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, 2), -ETIMEDOUT);

	adds = submit_adds(f, 2);
	sdxi_client_cancel(client);
	EVENTUALLY(test, atomic_read(&f->calls) == 2);
	KUNIT_EXPECT_EQ(test, adds[0].status, -ECANCELED);

	adds = submit_adds(f, 2);
	sdxi_client_close(client);
	client = NULL;
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), 4);
	KUNIT_EXPECT_EQ(test, adds[1].status, -ECANCELED);

	inject(test, "");
	expect_channel_works(f);
	KUNIT_EXPECT_EQ(test, total(f), 0);
}

static void contexts_run_out(struct kunit *test)
{
	struct fixture *f = test->priv;
	/* The admin context, the channel's and the client's are taken. */
	unsigned int count = f->sdxi->max_cxt - 2;
	struct sdxi_client **more = kunit_kcalloc(test, count, sizeof(*more), GFP_KERNEL);
	unsigned int n;

	KUNIT_ASSERT_NOT_NULL(test, more);
	KUNIT_EXPECT_EQ(test, PTR_ERR(sdxi_client_open("sdxi99")), -ENODEV);
	for (n = 0; n < count && !IS_ERR(more[n] = sdxi_client_open(NULL)); n++)
		;
	KUNIT_EXPECT_EQ(test, n, count);
	KUNIT_EXPECT_EQ(test, PTR_ERR(sdxi_client_open(NULL)), -EBUSY);
	KUNIT_EXPECT_NULL(test, request_channel(f->sdxi->dev));
	while (n--)
		sdxi_client_close(more[n]);
	expect_channel_works(f);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_batch_can_be_longer_than_the_ring),
	KUNIT_CASE(bad_batches_cost_nothing),
	KUNIT_CASE(a_failure_cancels_the_batches_behind_it),
	KUNIT_CASE(cancelling_started_work_is_no_failure),
	KUNIT_CASE(held_work_can_be_abandoned),
	KUNIT_CASE(contexts_run_out),
	{ }
};

static struct kunit_suite client_suite = {
	.name = "sdxi-client",
	.init = client_init,
	.exit = client_exit,
	.test_cases = cases,
};
kunit_test_suite(client_suite);
