// SPDX-License-Identifier: GPL-2.0-only
/*
 * The admin context runs one command at a time, under the function's lock. When a command
 * returns an error, the function has been halted, so nothing is left that could take
 * effect late.
 */
#include <linux/iopoll.h>

#include "sdxi.h"

#define SDXI_ADMIN_POLL_US 40

static const struct sdxi_cxt_ops sdxi_admin_ops = {
	.kind = "admin",
};

int sdxi_admin_init(struct sdxi_dev *sdxi)
{
	sdxi->admin.sdxi = sdxi;
	sdxi->admin.ops = &sdxi_admin_ops;
	/* It takes this context to find out which of the groups is QoS, so it gets them all. */
	sdxi->admin.op_groups = sdxi_discoverable_op_groups(sdxi);
	return sdxi_ring_create(&sdxi->admin_ring, &sdxi->admin);
}

void sdxi_admin_exit(struct sdxi_dev *sdxi)
{
	sdxi_ring_destroy(&sdxi->admin_ring);
}

/* No descriptor can start the admin context, so the driver sets it running in memory. */
void sdxi_admin_arm(struct sdxi_dev *sdxi)
{
	sdxi_ring_reset(&sdxi->admin_ring, SDXI_CXTV_RUN);
	sdxi_cxt_publish(&sdxi->admin, true);
}

static int sdxi_admin_poll(struct sdxi_dev *sdxi)
{
	struct sdxi_ring *ring = &sdxi->admin_ring;
	int err = 0;

	while (ring->tail != ring->head && !(err = sdxi_ring_result(ring, ring->tail)))
		ring->tail++;
	if (err == -EINPROGRESS && (sdxi_ring_state(ring) == SDXI_CXTV_ERR_FN ||
				    pci_channel_offline(sdxi->pdev) ||
				    sdxi_read_gsv(sdxi) != SDXI_GSV_ACTIVE))
		return -EIO;
	return err;
}

int sdxi_admin_run(struct sdxi_dev *sdxi, struct sdxi_desc *descs, unsigned int count)
{
	struct sdxi_ring *ring = &sdxi->admin_ring;
	int err = -EIO;

	lockdep_assert_held(&sdxi->lock);
	if (sdxi->state != SDXI_ACTIVE)
		return -ENODEV;

	if (sdxi_ring_room(ring) >= count) {
		for (unsigned int i = 0; i < count; i++) {
			sdxi_desc_set_flags(&descs[i], SDXI_DSC_FE);
			sdxi_ring_put(ring, &descs[i]);
		}
		sdxi_ring_doorbell(ring);
		if (read_poll_timeout(sdxi_admin_poll, err, err != -EINPROGRESS, SDXI_ADMIN_POLL_US,
				      READ_ONCE(sdxi_timeout_ms) * USEC_PER_MSEC, false, sdxi))
			err = -ETIMEDOUT;
	}
	if (err)
		sdxi_function_halt(sdxi, err == -ETIMEDOUT ? "an admin operation timed out" :
							     "an admin operation failed");
	return err;
}

/* Runs an operation on a range of contexts, and then the SYNC that waits for its effect. */
static int sdxi_admin_synced(struct sdxi_dev *sdxi, enum sdxi_op op, u32 param,
			     enum sdxi_sync_filter filter, u16 first, u16 last)
{
	struct sdxi_desc descs[2];

	sdxi_prep_admin(&descs[0], op, param, first, last);
	sdxi_prep_admin(&descs[1], SDXI_OP_SYNC, filter, first, last);
	if (filter == SDXI_SYNC_AKEY || filter == SDXI_SYNC_RKEY) {
		sdxi_desc_set_keys(&descs[0], 0, SDXI_KEYS - 1);
		sdxi_desc_set_keys(&descs[1], 0, SDXI_KEYS - 1);
	}
	return sdxi_admin_run(sdxi, descs, ARRAY_SIZE(descs));
}

int sdxi_admin_start(struct sdxi_dev *sdxi, u16 id)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_CXT_START_NM, 0, SDXI_SYNC_CXT, id, id);
}

/* Starts the contexts that a function stop stopped, and no others. */
int sdxi_admin_restore(struct sdxi_dev *sdxi)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_CXT_START_RS, 0, SDXI_SYNC_CXT, SDXI_ADMIN_CXT,
				 FIELD_GET(SDXI_CTL2_MAX_CXT, sdxi->ctl2));
}

/*
 * A soft stop takes as long as the context's owner likes, so no SYNC follows:
 * that would hold up everyone's admin operations.
 */
int sdxi_admin_begin_stop(struct sdxi_dev *sdxi, u16 id)
{
	struct sdxi_desc desc;

	sdxi_prep_admin(&desc, SDXI_OP_CXT_STOP, 0, id, id);
	return sdxi_admin_run(sdxi, &desc, 1);
}

int sdxi_admin_stop(struct sdxi_dev *sdxi, u16 id)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS, SDXI_SYNC_STOP, id, id);
}

int sdxi_admin_update_cxts(struct sdxi_dev *sdxi, u16 first, u16 last)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_CXT_UPD, SDXI_UPD_L1, SDXI_SYNC_CXT, first, last);
}

int sdxi_admin_update_akeys(struct sdxi_dev *sdxi, u16 first_cxt, u16 last_cxt)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_AKEY_UPD, 0, SDXI_SYNC_AKEY, first_cxt, last_cxt);
}

/* On return, even with an error, no byte moves under an old RKey. */
int sdxi_admin_update_rkeys(struct sdxi_dev *sdxi)
{
	return sdxi_admin_synced(sdxi, SDXI_OP_RKEY_UPD, 0, SDXI_SYNC_RKEY, 0, 0);
}
