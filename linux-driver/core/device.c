// SPDX-License-Identifier: GPL-2.0-only
/* A function's class device gives it its name and its lifetime. */
#include <linux/slab.h>

#include "sdxi.h"

#define SDXI_NUMBERS 256

/*
 * Each N of the names sdxiN remembers the PCI address that had it last. A function
 * thus keeps its name, in whatever order functions are unbound and bound again.
 */
struct sdxi_number {
	enum { SDXI_NUMBER_UNUSED, SDXI_NUMBER_REMEMBERED, SDXI_NUMBER_TAKEN } state;
	int domain;
	u16 bdf;
};

static DEFINE_MUTEX(sdxi_numbers_lock);
static struct sdxi_number sdxi_numbers[SDXI_NUMBERS];

const struct class sdxi_class = {
	.name = "sdxi",
	.dev_groups = sdxi_attribute_groups,
};

/* An absent function loses its number only when no unused number is left. */
static struct sdxi_number *sdxi_take_number(struct pci_dev *pdev)
{
	const struct sdxi_number wanted = {
		.state = SDXI_NUMBER_TAKEN,
		.domain = pci_domain_nr(pdev->bus),
		.bdf = pci_dev_id(pdev),
	};
	struct sdxi_number *best = NULL;

	guard(mutex)(&sdxi_numbers_lock);
	for (unsigned int i = 0; i < SDXI_NUMBERS; i++) {
		struct sdxi_number *number = &sdxi_numbers[i];

		if (number->state == SDXI_NUMBER_TAKEN)
			continue;
		/* Numbers are used from 0 upwards, so no remembered one follows an unused one. */
		if (number->state == SDXI_NUMBER_UNUSED ||
		    (number->domain == wanted.domain && number->bdf == wanted.bdf)) {
			best = number;
			break;
		}
		if (!best)
			best = number;
	}
	if (best)
		*best = wanted;
	return best;
}

static void sdxi_release_number(void *data)
{
	struct sdxi_number *number = data;

	guard(mutex)(&sdxi_numbers_lock);
	number->state = SDXI_NUMBER_REMEMBERED;
}

static int sdxi_is_child_of(struct device *node, const void *parent)
{
	return node->parent == parent;
}

/* Returns a reference to the PF of a VF, or NULL if this driver does not have it. */
static struct sdxi_dev *sdxi_get_pf(struct pci_dev *pdev)
{
	struct device *node = class_find_device(&sdxi_class, NULL, &pci_physfn(pdev)->dev,
						sdxi_is_child_of);

	return node ? to_sdxi(node) : NULL;
}

/* A VF is named after its PF and takes no number, unless the PF has another driver. */
static int sdxi_set_name(struct sdxi_dev *sdxi)
{
	struct sdxi_number *number;
	int err;

	if (sdxi->pf)
		return dev_set_name(&sdxi->node, "%sv%d", dev_name(&sdxi->pf->node),
				    pci_iov_vf_id(sdxi->pdev));

	number = sdxi_take_number(sdxi->pdev);
	if (!number)
		return dev_err_probe(sdxi->dev, -ENOSPC, "all %u names are in use\n", SDXI_NUMBERS);
	err = devm_add_action_or_reset(sdxi->dev, sdxi_release_number, number);
	if (err)
		return err;
	return dev_set_name(&sdxi->node, "sdxi%td", number - sdxi_numbers);
}

static void sdxi_free(struct device *node)
{
	struct sdxi_dev *sdxi = to_sdxi(node);

	sdxi_interfaces_free(sdxi);
	sdxi_qos_free(sdxi->qos);
	kfree(sdxi->disc);
	if (sdxi->pf)
		sdxi_put(sdxi->pf);
	xa_destroy(&sdxi->cxts);
	ida_destroy(&sdxi->vector_ida);
	pci_dev_put(sdxi->pdev);
	kfree(sdxi);
}

static void sdxi_put_action(void *sdxi)
{
	sdxi_put(sdxi);
}

/* The new function's first reference is a managed resource of @pdev. */
struct sdxi_dev *sdxi_alloc(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = kzalloc_obj(*sdxi);
	int err;

	if (!sdxi)
		return ERR_PTR(-ENOMEM);

	sdxi->pdev = pci_dev_get(pdev);
	sdxi->dev = &pdev->dev;
	sdxi->pf = sdxi_get_pf(pdev);
	mutex_init(&sdxi->lock);
	init_waitqueue_head(&sdxi->state_wait);
	xa_init_flags(&sdxi->cxts, XA_FLAGS_ALLOC);
	ida_init(&sdxi->vector_ida);

	device_initialize(&sdxi->node);
	sdxi->node.class = &sdxi_class;
	sdxi->node.parent = sdxi->dev;
	sdxi->node.release = sdxi_free;
	err = devm_add_action_or_reset(sdxi->dev, sdxi_put_action, sdxi);
	if (err)
		return ERR_PTR(err);

	err = sdxi_set_name(sdxi);
	if (err)
		return ERR_PTR(err);
	err = sdxi_interfaces_alloc(sdxi);
	if (err)
		return ERR_PTR(err);
	return sdxi;
}
