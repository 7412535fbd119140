// SPDX-License-Identifier: GPL-2.0-only
/* What outlasts a driver: its clients, and a function that it left running. */
#include <linux/dma-mapping.h>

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

/* All that another driver might leave a function pointing at. */
struct leftovers {
	struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
	struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
	struct sdxi_key_ent akeys[SDXI_KEYS], rkeys[SDXI_KEYS];
	struct sdxi_errlog_ent log[SDXI_ERRLOG_ENTRIES(0)];
	struct sdxi_cxt_ctl ctl;
	struct sdxi_ring_mem ring;
};

#define AT(member) (dma + offsetof(struct leftovers, member))

/* Leaves the admin context running, with one descriptor behind it. */
static void leave_running(struct kunit *test, struct pci_dev *pdev, struct leftovers *old,
			  dma_addr_t dma)
{
	void __iomem *regs = pci_iomap(pdev, SDXI_BAR_MMIO, 0);
	void __iomem *doorbell = pci_iomap(pdev, SDXI_BAR_DOORBELL, 0);
	struct sdxi_desc *desc = &old->ring.slots[0];

	KUNIT_ASSERT_TRUE(test, regs && doorbell);
	old->l2[0].lv01_ptr = cpu_to_le64(AT(l1) | SDXI_L2_VL);
	old->l1[0].cxt_ctl_ptr = cpu_to_le64(AT(ctl) | SDXI_L1_VL);
	old->l1[0].akey_ptr = cpu_to_le64(AT(akeys));
	old->ctl.ds_ring_ptr = cpu_to_le64(AT(ring.slots) | SDXI_CXT_CTL_VL);
	old->ctl.ds_ring_sz = cpu_to_le32(SDXI_RING_SIZE);
	old->ctl.cxt_sts_ptr = cpu_to_le64(AT(ring.sts));
	old->ctl.write_index_ptr = cpu_to_le64(AT(ring.write_index));
	old->ring.sts.state = SDXI_CXTV_RUN;
	old->ring.blocks[0].signal = cpu_to_le64(1);
	sdxi_prep_admin(desc, SDXI_OP_SYNC, SDXI_SYNC_CXT, 0, 0);
	sdxi_desc_set_csb(desc, AT(ring.blocks[0]));
	sdxi_desc_set_flags(desc, SDXI_DSC_VL | SDXI_DSC_FE | SDXI_DSC_CSR);
	old->ring.write_index = cpu_to_le64(1);

	pci_set_master(pdev);
	writeq(AT(l2), regs + SDXI_MMIO_CXT_L2);
	writeq(AT(rkeys) | SDXI_RKEY_EN, regs + SDXI_MMIO_RKEY);
	writeq(AT(log) | SDXI_ERR_CFG_EN, regs + SDXI_MMIO_ERR_CFG);
	writeq(SDXI_GSRV_ACTIVE, regs + SDXI_MMIO_CTL0);
	EVENTUALLY(test, readq(regs + SDXI_MMIO_STS0) == SDXI_GSV_ACTIVE);
	writeq(1, doorbell);
	EVENTUALLY(test, !READ_ONCE(old->ring.blocks[0].signal) &&
			 READ_ONCE(old->ring.sts.read_index));
	pci_iounmap(pdev, doorbell);
	pci_iounmap(pdev, regs);
}

static void a_last_owners_memory_is_never_written(struct kunit *test)
{
	struct leftovers *old, *before = kunit_kzalloc(test, sizeof(*old), GFP_KERNEL);
	struct pci_dev *pdev = get_function(test);
	struct sdxi_client *client;
	struct sdxi_desc desc;
	dma_addr_t dma;

	device_release_driver(&pdev->dev);
	KUNIT_ASSERT_EQ(test, pci_enable_device(pdev), 0);
	old = dma_alloc_coherent(&pdev->dev, sizeof(*old), &dma, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, old && before);
	leave_running(test, pdev, old, dma);
	*before = *old;

	KUNIT_ASSERT_EQ(test, device_attach(&pdev->dev), 1);
	client = sdxi_client_open(NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, client);
	/* An error, which must go to the new log. */
	sdxi_prep_intr(&desc, SDXI_CLIENT_AKEY + 1);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), -EIO);
	sdxi_prep_nop(&desc);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), 0);
	sdxi_client_close(client);

	KUNIT_EXPECT_EQ(test, memcmp(old, before, sizeof(*old)), 0);
	dma_free_coherent(&pdev->dev, sizeof(*old), old, dma);
	pci_disable_device(pdev);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(clients_outlive_the_function),
	KUNIT_CASE(a_last_owners_memory_is_never_written),
	{ }
};

static struct kunit_suite binding_suite = {
	.name = "sdxi-binding",
	.test_cases = cases,
};
kunit_test_suite(binding_suite);
