// SPDX-License-Identifier: GPL-2.0-only
/* A driver's clients outlast it. */
#include "fixture.h"
#include "sdxi-client.h"

static void note_result(void *data, const struct dmaengine_result *result)
{
	*(int *)data = result->result;
}

static void clients_outlive_the_function(struct kunit *test)
{
	struct pci_dev *pdev = get_function(test);
	struct dma_chan *chan = request_channel(&pdev->dev), *heir;
	struct sdxi_client *client = sdxi_client_open(NULL);
	struct dma_async_tx_descriptor *tx[2];
	int results[2] = { -1, -1 };
	struct sdxi_desc nop;

	KUNIT_ASSERT_NOT_NULL(test, chan);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, client);
	inject(test, "hold:op=NOP");
	for (int i = 0; i < 2; i++) {
		tx[i] = chan->device->device_prep_dma_interrupt(chan, 0);
		KUNIT_ASSERT_NOT_NULL(test, tx[i]);
		tx[i]->callback_result = note_result;
		tx[i]->callback_param = &results[i];
	}

	/* One is in the ring at the removal, and one is submitted after it. */
	for (int i = 0; i < 2; i++) {
		dma_cookie_t cookie = dmaengine_submit(tx[i]);

		dma_async_issue_pending(chan);
		device_release_driver(&pdev->dev);
		dmaengine_synchronize(chan);
		KUNIT_EXPECT_EQ(test, results[i], DMA_TRANS_ABORTED);
		KUNIT_EXPECT_EQ(test, dmaengine_tx_status(chan, cookie, NULL), DMA_ERROR);
	}
	KUNIT_EXPECT_NULL(test, request_channel(&pdev->dev));
	KUNIT_EXPECT_EQ(test, PTR_ERR(sdxi_client_open(NULL)), -ENODEV);

	/* The old handles do not reach the function's next owner. */
	KUNIT_EXPECT_EQ(test, device_attach(&pdev->dev), 1);
	sdxi_prep_nop(&nop);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &nop, 1, WAIT_LIMIT), -ENODEV);
	KUNIT_EXPECT_NULL(test, chan->device->device_prep_dma_interrupt(chan, 0));
	KUNIT_EXPECT_NULL(test, dmaengine_prep_dma_memset(chan, 0, 1, 1, 0));
	heir = request_channel(&pdev->dev);
	KUNIT_EXPECT_NOT_NULL(test, heir);
	if (heir)
		dma_release_channel(heir);
	sdxi_client_close(client);
	dma_release_channel(chan);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(clients_outlive_the_function),
	{ }
};

static struct kunit_suite binding_suite = {
	.name = "sdxi-binding",
	.test_cases = cases,
};
kunit_test_suite(binding_suite);
