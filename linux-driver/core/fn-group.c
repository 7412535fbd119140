// SPDX-License-Identifier: GPL-2.0-only
/*
 * The functions of a function group can reach each other through RKeys. The hardware
 * decides who belongs to one. CTL0.fn_grp_id is only a label, which an administrator may
 * change, so the driver goes by a number of its own.
 *
 * Locking: sdxi_fn_group_lock covers the list of functions and every function's
 * MMIO_GRP_ENUM. It is taken before a function's lock.
 */
#include <linux/iopoll.h>
#include <linux/seq_file.h>

#include "sdxi.h"

#define SDXI_GROUP_POLL_US 100

static DEFINE_MUTEX(sdxi_fn_group_lock);
static LIST_HEAD(sdxi_functions);	/* The oldest function comes first. */
static u64 sdxi_last_fn_group;

/* Makes the hardware copy @probe to every function of the function group. */
static int sdxi_broadcast_probe(struct sdxi_dev *sdxi, u64 probe)
{
	u64 val;

	sdxi_write(sdxi, SDXI_MMIO_GRP_ENUM, probe | SDXI_GRP_ENUM_BUSY);
	return read_poll_timeout(sdxi_read, val, !(val & SDXI_GRP_ENUM_BUSY), SDXI_GROUP_POLL_US,
				 READ_ONCE(sdxi_timeout_ms) * USEC_PER_MSEC, false,
				 sdxi, SDXI_MMIO_GRP_ENUM);
}

static bool sdxi_shows_probe(struct sdxi_dev *sdxi)
{
	u64 val = sdxi_read(sdxi, SDXI_MMIO_GRP_ENUM);

	return val != U64_MAX && val & SDXI_GRP_ENUM_PROBE;
}

/* Returns a listed function of the same function group, if possible with the same label. */
static struct sdxi_dev *sdxi_find_peer(struct sdxi_dev *sdxi)
{
	struct sdxi_dev *other, *peer = NULL;

	if (list_empty(&sdxi_functions))
		return NULL;

	/* The read after each write also flushes it. */
	list_for_each_entry(other, &sdxi_functions, fn_group_node) {
		sdxi_write(other, SDXI_MMIO_GRP_ENUM, 0);
		sdxi_read(other, SDXI_MMIO_GRP_ENUM);
	}
	if (sdxi_broadcast_probe(sdxi, SDXI_GRP_ENUM_PROBE)) {
		dev_warn(sdxi->dev, "group discovery timed out: taking the function to be alone\n");
		return NULL;
	}

	list_for_each_entry(other, &sdxi_functions, fn_group_node)
		if (sdxi_shows_probe(other) &&
		    (!peer || sdxi_fn_group_label(other) == sdxi_fn_group_label(sdxi)))
			peer = other;
	sdxi_broadcast_probe(sdxi, 0);
	return peer;
}

static bool sdxi_label_is_free(u32 label)
{
	struct sdxi_dev *other;

	list_for_each_entry(other, &sdxi_functions, fn_group_node)
		if (sdxi_fn_group_label(other) == label)
			return false;
	return label;
}

/* A new function group keeps the label that it comes with, unless another has that label. */
static u32 sdxi_new_label(u32 label)
{
	for (u32 next = 1; !sdxi_label_is_free(label); next++)
		label = next;
	return label;
}

void sdxi_fn_group_join(struct sdxi_dev *sdxi)
{
	struct sdxi_dev *peer;
	u32 label;

	guard(mutex)(&sdxi_fn_group_lock);
	peer = sdxi_find_peer(sdxi);
	sdxi->fn_group = peer ? peer->fn_group : ++sdxi_last_fn_group;
	label = peer ? sdxi_fn_group_label(peer) : sdxi_new_label(sdxi_fn_group_label(sdxi));
	list_add_tail(&sdxi->fn_group_node, &sdxi_functions);

	guard(mutex)(&sdxi->lock);
	FIELD_MODIFY(SDXI_CTL0_FN_GRP_ID, &sdxi->ctl0, label);
	if (sdxi->state == SDXI_ACTIVE)
		sdxi_write(sdxi, SDXI_MMIO_CTL0, sdxi->ctl0);
}

void sdxi_fn_group_leave(struct sdxi_dev *sdxi)
{
	guard(mutex)(&sdxi_fn_group_lock);
	list_del(&sdxi->fn_group_node);
}

/*
 * Calls @visit for each of the PF's VFs that this driver has. The removal of a VF cannot
 * get as far as stopping it meanwhile.
 */
void sdxi_visit_vfs(struct sdxi_dev *pf, void (*visit)(struct sdxi_dev *vf))
{
	struct sdxi_dev *other;

	guard(mutex)(&sdxi_fn_group_lock);
	list_for_each_entry(other, &sdxi_functions, fn_group_node)
		if (other != pf && pci_physfn(other->pdev) == pf->pdev)
			visit(other);
}

/* Prints a line for each member of the function group, including @sdxi itself. */
void sdxi_fn_group_show(struct sdxi_dev *sdxi, struct seq_file *s)
{
	struct sdxi_dev *other;

	guard(mutex)(&sdxi_fn_group_lock);
	list_for_each_entry(other, &sdxi_functions, fn_group_node)
		if (sdxi_same_fn_group(other, sdxi))
			seq_printf(s, "%s %s sfunc=%llu label=%u\n", dev_name(&other->node),
				   pci_name(other->pdev), FIELD_GET(SDXI_CAP0_SFUNC, other->cap0),
				   sdxi_fn_group_label(other));
}
