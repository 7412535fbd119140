// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading this module has a function access memory that is allocated, and then make the
 * nearest mistake. No mistake here harms the kernel.
 */
#include <linux/dma-mapping.h>
#include <linux/dmapool.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "sdxi-client.h"

#define OBJECT_BYTES	100
#define LARGE_BYTES	(3 * PAGE_SIZE + 1)
#define BLOCK_BYTES	32
/* Linux hands out the last page of so large a block long after the others. */
#define PAGES_ORDER	MAX_PAGE_ORDER
#define PAGES_BYTES	(PAGE_SIZE << PAGES_ORDER)

static char *function;
module_param(function, charp, 0444);
MODULE_PARM_DESC(function, "The function to use (default: the first)");

static char *memory = "";
module_param(memory, charp, 0444);
MODULE_PARM_DESC(memory, "freed-object, overrun, large-overrun, pages, coherent or pool");

static struct sdxi_client *client;
static struct device *dev;
static dma_addr_t scratch;

static int copy(dma_addr_t to, dma_addr_t from, size_t len)
{
	struct sdxi_desc desc;

	sdxi_prep_copy(&desc, SDXI_CLIENT_AKEY, to, SDXI_CLIENT_AKEY, from, len);
	return sdxi_client_run(client, &desc, 1, 600 * HZ);
}

static dma_addr_t map(void *buffer, size_t len)
{
	return dma_map_single(dev, buffer, len, DMA_BIDIRECTIONAL);
}

/* The write destroys KASAN's record of the kfree(), but spares the link before that. */
static noinline int freed_object(bool mistake)
{
	void *object = kmalloc(OBJECT_BYTES, GFP_KERNEL);
	dma_addr_t dma = object ? map(object, OBJECT_BYTES) : DMA_MAPPING_ERROR;
	int err;

	if (dma_mapping_error(dev, dma))
		return -ENOMEM;
	if (mistake)
		kfree(object);
	err = copy(dma + sizeof(void *), scratch, OBJECT_BYTES - sizeof(void *));
	dma_unmap_single(dev, dma, OBJECT_BYTES, DMA_BIDIRECTIONAL);
	if (!mistake)
		kfree(object);
	return err;
}

static __always_inline int fill(void *object, size_t size, bool mistake)
{
	dma_addr_t dma = object ? map(object, size) : DMA_MAPPING_ERROR;
	int err;

	if (dma_mapping_error(dev, dma))
		return -ENOMEM;
	err = copy(dma + size - 1, scratch, 1 + mistake);
	dma_unmap_single(dev, dma, size, DMA_BIDIRECTIONAL);
	kfree(object);
	return err;
}

static noinline int overrun(bool mistake)
{
	return fill(kmalloc(OBJECT_BYTES, GFP_KERNEL), OBJECT_BYTES, mistake);
}

static noinline int large_overrun(bool mistake)
{
	return fill(kmalloc(LARGE_BYTES, GFP_KERNEL), LARGE_BYTES, mistake);
}

static noinline int pages(bool mistake)
{
	unsigned long block = __get_free_pages(GFP_KERNEL, PAGES_ORDER);
	dma_addr_t dma = block ? map((void *)block + PAGES_BYTES - 8, 8) : DMA_MAPPING_ERROR;
	int err;

	if (dma_mapping_error(dev, dma))
		return -ENOMEM;
	if (mistake)
		free_pages(block, PAGES_ORDER);
	err = copy(scratch, dma, 8);
	dma_unmap_single(dev, dma, 8, DMA_BIDIRECTIONAL);
	if (!mistake)
		free_pages(block, PAGES_ORDER);
	return err;
}

/* This is for a machine without an IOMMU, which would refuse the access. */
static noinline int coherent(bool mistake)
{
	dma_addr_t dma;
	void *block = dma_alloc_coherent(dev, PAGES_BYTES, &dma, GFP_KERNEL);
	int err;

	if (!block)
		return -ENOMEM;
	if (mistake)
		dma_free_coherent(dev, PAGES_BYTES, block, dma);
	err = copy(scratch, dma + PAGES_BYTES - 8, 8);
	if (!mistake)
		dma_free_coherent(dev, PAGES_BYTES, block, dma);
	return err;
}

/* Without the mistake, the block that was freed has been allocated again. */
static noinline int pool(bool mistake)
{
	struct dma_pool *blocks = dma_pool_create(KBUILD_MODNAME, dev, BLOCK_BYTES, 8, 0);
	dma_addr_t dma;
	void *block = blocks ? dma_pool_alloc(blocks, GFP_KERNEL, &dma) : NULL;
	int err;

	if (!block)
		return -ENOMEM;
	dma_pool_free(blocks, block, dma);
	block = mistake ? NULL : dma_pool_zalloc(blocks, GFP_KERNEL, &dma);
	err = copy(dma + BLOCK_BYTES - 1, scratch, 1);
	if (block)
		dma_pool_free(blocks, block, dma);
	dma_pool_destroy(blocks);
	return err;
}

static int run_case(void)
{
	static const struct {
		const char *name;
		int (*run)(bool mistake);
	} cases[] = {
		{ "freed-object", freed_object }, { "overrun", overrun },
		{ "large-overrun", large_overrun }, { "pages", pages },
		{ "coherent", coherent }, { "pool", pool },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++)
		if (!strcmp(memory, cases[i].name))
			return cases[i].run(false) ?: cases[i].run(true);
	return -EINVAL;
}

static int __init stray_init(void)
{
	int err = -ENOMEM;
	void *page;

	client = sdxi_client_open(function);
	if (IS_ERR(client))
		return PTR_ERR(client);
	dev = sdxi_client_device(client);
	page = dma_alloc_coherent(dev, PAGE_SIZE, &scratch, GFP_KERNEL);
	if (page) {
		memset(page, 0xff, PAGE_SIZE);
		err = run_case();
		dma_free_coherent(dev, PAGE_SIZE, page, scratch);
	}
	sdxi_client_close(client);
	return err;
}
module_init(stray_init);

static void __exit stray_exit(void)
{
}
module_exit(stray_exit);

MODULE_DESCRIPTION("Makes an SDXI function access memory that is not allocated");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS("SDXI");
