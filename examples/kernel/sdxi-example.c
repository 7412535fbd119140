// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module with an SDXI context of its own. One batch writes a message, copies
 * it, and then counts it with an atomic add: dmaengine has a name for only the
 * second of these.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-mapping.h>
#include <linux/module.h>

#include "sdxi-client.h"

static char *function;
module_param(function, charp, 0444);
MODULE_PARM_DESC(function, "The function to use, such as sdxi1 (default: the first)");

struct mailbox {
	char draft[SDXI_WRT_IMM_MAX_BYTES];
	char message[SDXI_WRT_IMM_MAX_BYTES];
	__le64 delivered;
};

static int deliver(struct sdxi_client *client, dma_addr_t box)
{
	static const char text[] = "Hello from the data mover";
	dma_addr_t draft = box + offsetof(struct mailbox, draft);
	dma_addr_t message = box + offsetof(struct mailbox, message);
	dma_addr_t delivered = box + offsetof(struct mailbox, delivered);
	const u16 akey = SDXI_CLIENT_AKEY;
	struct sdxi_desc descs[3];
	unsigned int count = 2;

	sdxi_prep_wrt_imm(&descs[0], akey, draft, text, sizeof(text));

	/* Without the fence, the copy could read the draft before it is written. */
	sdxi_prep_copy(&descs[1], akey, message, akey, draft, sizeof(text));
	sdxi_desc_set_flags(&descs[1], SDXI_DSC_FE);

	/* Atomics need a PCIe root port above the function. */
	if (sdxi_client_groups(client) & (SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC)) {
		sdxi_prep_atomic(&descs[count], SDXI_OP_UADD, sizeof(u64), akey, delivered, 1, 0, 0);
		sdxi_desc_set_flags(&descs[count++], SDXI_DSC_FE);
	}
	return sdxi_client_run(client, descs, count, 10 * HZ);
}

static int __init example_init(void)
{
	struct sdxi_client *client = sdxi_client_open(function);
	struct mailbox *box;
	struct device *dev;
	dma_addr_t dma;
	int err = -ENOMEM;

	if (IS_ERR(client))
		return PTR_ERR(client);

	dev = sdxi_client_device(client);
	box = dma_alloc_coherent(dev, sizeof(*box), &dma, GFP_KERNEL);
	if (box) {
		err = deliver(client, dma);
		if (!err)
			pr_info("\"%s\", delivered %llu\n", box->message,
				le64_to_cpu(box->delivered));
		/* Even after an error, the function has finished with it. */
		dma_free_coherent(dev, sizeof(*box), box, dma);
	}
	sdxi_client_close(client);
	return err;
}
module_init(example_init);

static void __exit example_exit(void)
{
}
module_exit(example_exit);

MODULE_DESCRIPTION("Example of a module that owns an SDXI context");
MODULE_IMPORT_NS("SDXI");
MODULE_LICENSE("GPL");
