// SPDX-License-Identifier: GPL-2.0-only
/*
 * From SDXI 1.1 on, a function names its operation groups by GUID, and chooses the type
 * that stands for each in descriptors. It keeps those types for life, so the probe asks
 * for them once.
 *
 * Locking: the records do not change after the probe, and are read without a lock.
 */
#include <linux/dma-mapping.h>

#include "sdxi.h"

#define SDXI_DISC_BYTES ((SDXI_MAX_TYPE + 1) * sizeof(struct sdxi_guid))

const struct sdxi_guid sdxi_qos_guid = SDXI_GUID_AMD_QOS;

/* Returns the type of a group, or -ENOENT if discovery does not name it. */
int sdxi_find_op_group(const struct sdxi_dev *sdxi, const struct sdxi_guid *guid)
{
	if (mem_is_zero(guid, sizeof(*guid)))
		return -ENOENT;
	for (unsigned int type = 1; type < sdxi->disc_count; type++)
		if (sdxi_guid_equal(&sdxi->disc[type], guid))
			return type;
	return -ENOENT;
}

/* Keeps the records up to the highest type, since all that follow are zeros. */
static int sdxi_read_records(struct sdxi_dev *sdxi, struct sdxi_guid *records, dma_addr_t dma)
{
	struct sdxi_desc desc;
	unsigned int count;
	int err;

	sdxi_prep_disc(&desc, dma, 0, SDXI_MAX_TYPE);
	scoped_guard(mutex, &sdxi->lock)
		err = sdxi_admin_run(sdxi, &desc, 1);
	if (err)
		return dev_err_probe(sdxi->dev, err, "cannot discover the operation groups\n");

	count = sdxi_disc_highest(records) + 1;
	sdxi->disc = kmemdup_array(records, count, sizeof(*records), GFP_KERNEL);
	if (!sdxi->disc)
		return -ENOMEM;
	sdxi->disc_count = count;
	return 0;
}

/* Adds the discovered groups to sdxi->op_groups, except for QoS, which is the driver's alone. */
int sdxi_discover(struct sdxi_dev *sdxi)
{
	unsigned long offered = sdxi_discoverable_op_groups(sdxi);
	struct sdxi_guid *records;
	unsigned int type;
	dma_addr_t dma;
	int err;

	if (!sdxi_has_discovery(sdxi))
		return 0;

	records = dma_alloc_coherent(sdxi->dev, SDXI_DISC_BYTES, &dma, GFP_KERNEL);
	if (!records)
		return -ENOMEM;
	err = sdxi_read_records(sdxi, records, dma);
	dma_free_coherent(sdxi->dev, SDXI_DISC_BYTES, records, dma);
	if (err)
		return err;

	for_each_set_bit(type, &offered, SDXI_LAST_GATED_TYPE + 1) {
		const struct sdxi_guid *guid = sdxi_op_group_guid(sdxi, type);

		if (guid && !sdxi_guid_equal(guid, &sdxi_qos_guid))
			sdxi->op_groups |= BIT(type);
	}
	return 0;
}

/* Returns the GUID that discovery gives for a type, or NULL. */
const struct sdxi_guid *sdxi_op_group_guid(const struct sdxi_dev *sdxi, unsigned int type)
{
	if (!type || type >= sdxi->disc_count ||
	    mem_is_zero(&sdxi->disc[type], sizeof(*sdxi->disc)))
		return NULL;
	return &sdxi->disc[type];
}
