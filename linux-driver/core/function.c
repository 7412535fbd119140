// SPDX-License-Identifier: GPL-2.0-only
/* This file starts and stops a function, and brings it back after an error. */
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>

#include "sdxi.h"
#include "trace.h"

#define SDXI_POLL_US		200
#define SDXI_RECOVERY_TRIES	3

/* The state of a function that has been unplugged reads as all ones. */
#define SDXI_GSV_ABSENT		FIELD_MAX(SDXI_STS0_FN_GSV)

static void sdxi_set_state(struct sdxi_dev *sdxi, enum sdxi_state state)
{
	static const char * const names[] = {
		[SDXI_GONE] = "gone",
		[SDXI_ACTIVE] = "active",
		[SDXI_RECOVERING] = "recovering",
		[SDXI_SUSPENDED] = "suspended",
	};

	lockdep_assert_held(&sdxi->lock);
	WRITE_ONCE(sdxi->state, state);
	trace_sdxi_function(sdxi, names[state]);
	wake_up_all(&sdxi->state_wait);
}

/* Returns whether a fatal PCIe error has been reported, so that a link reset will follow. */
static bool sdxi_link_is_frozen(struct sdxi_dev *sdxi)
{
	return READ_ONCE(sdxi->pdev->error_state) == pci_channel_io_frozen;
}

/* Requests a change of state, and returns the state once it is in @goals or time is up. */
static enum sdxi_fn_gsv sdxi_request(struct sdxi_dev *sdxi, enum sdxi_fn_gsr request,
				     unsigned int goals)
{
	enum sdxi_fn_gsv gsv;

	FIELD_MODIFY(SDXI_CTL0_FN_GSR, &sdxi->ctl0, request);
	sdxi_write(sdxi, SDXI_MMIO_CTL0, sdxi->ctl0);
	read_poll_timeout(sdxi_read_gsv, gsv,
			  BIT(gsv) & goals || gsv == SDXI_GSV_ABSENT || sdxi_link_is_frozen(sdxi),
			  SDXI_POLL_US, READ_ONCE(sdxi_timeout_ms) * USEC_PER_MSEC, false, sdxi);
	return gsv;
}

/* Returns whether the function came to rest with no error on the way. */
static bool sdxi_stop_softly(struct sdxi_dev *sdxi)
{
	return sdxi_read_gsv(sdxi) == SDXI_GSV_ACTIVE &&
	       sdxi_request(sdxi, SDXI_GSRV_STOP_SF,
			    BIT(SDXI_GSV_STOP) | BIT(SDXI_GSV_ERROR)) == SDXI_GSV_STOP;
}

/* Stops the function from any state. If it will not stop, it is at least cut off from memory. */
static void sdxi_stop(struct sdxi_dev *sdxi)
{
	enum sdxi_fn_gsv gsv = sdxi_read_gsv(sdxi);

	if (gsv != SDXI_GSV_STOP && gsv != SDXI_GSV_ERROR)
		gsv = sdxi_request(sdxi, SDXI_GSRV_STOP_HD,
				   BIT(SDXI_GSV_STOP) | BIT(SDXI_GSV_ERROR));
	if (gsv == SDXI_GSV_ERROR)
		gsv = sdxi_request(sdxi, SDXI_GSRV_RESET, BIT(SDXI_GSV_STOP));

	pci_clear_master(sdxi->pdev);
	sdxi->stuck = gsv != SDXI_GSV_STOP && gsv != SDXI_GSV_ABSENT && !sdxi_link_is_frozen(sdxi);
	if (sdxi->stuck) {
		dev_err(sdxi->dev, "a hard stop left the function in state %u\n", gsv);
		pci_wait_for_pending_transaction(sdxi->pdev);
	}
}

/*
 * Resets the function if it would not stop. The caller must not hold the function's lock,
 * since a reset waits for the IOMMU layer.
 */
static void sdxi_reset_if_stuck(struct sdxi_dev *sdxi)
{
	int err;

	lockdep_assert_not_held(&sdxi->lock);
	if (!sdxi->stuck || sdxi_link_is_frozen(sdxi))
		return;

	err = sdxi_reset_function(sdxi);
	if (err) {
		dev_err(sdxi->dev, "cannot reset the function: %pe\n", ERR_PTR(err));
		return;
	}
	dev_warn(sdxi->dev, "function reset\n");
	sdxi->stuck = false;
}

/*
 * Starts the function. Every register is written, since a reset or the function's last
 * owner may have changed it.
 */
static int sdxi_activate(struct sdxi_dev *sdxi)
{
	enum sdxi_fn_gsv gsv = sdxi_read_gsv(sdxi);

	if (gsv == SDXI_GSV_STOP) {
		sdxi_write(sdxi, SDXI_MMIO_CTL2, sdxi->ctl2);
		sdxi_write(sdxi, SDXI_MMIO_CXT_L2, sdxi->l2_dma);
		if (sdxi->rkeys) {
			sdxi_write(sdxi, SDXI_MMIO_RKEY, 0);
			sdxi_write(sdxi, SDXI_MMIO_RKEY, sdxi->rkeys_dma | SDXI_RKEY_EN);
		}
		if (sdxi_has_mailbox(sdxi))
			sdxi_write(sdxi, SDXI_MMIO_MB_CTL, 0);
		sdxi_error_arm(sdxi);
		sdxi_admin_arm(sdxi);
		pci_set_master(sdxi->pdev);
		gsv = sdxi_request(sdxi, SDXI_GSRV_ACTIVE,
				   BIT(SDXI_GSV_ACTIVE) | BIT(SDXI_GSV_ERROR));
		if (gsv == SDXI_GSV_ACTIVE) {
			sdxi->starts++;
			sdxi_set_state(sdxi, SDXI_ACTIVE);
			return 0;
		}
	}

	dev_err(sdxi->dev, "the function will not start: it is in state %u\n", gsv);
	sdxi_stop(sdxi);
	return -EIO;
}

static void sdxi_begin_recovery(struct sdxi_dev *sdxi, const char *why)
{
	sdxi_set_state(sdxi, SDXI_RECOVERING);
	sdxi_cxt_fail_all(sdxi, why);
	queue_work(sdxi_wq, &sdxi->recover_work);
}

/* Ends all work of an active function at once, and restarts it. This needs the lock. */
void sdxi_function_halt(struct sdxi_dev *sdxi, const char *why)
{
	char reason[SDXI_CXT_REASON_SIZE];

	dev_err_ratelimited(sdxi->dev, "%s: restarting the function\n", why);
	snprintf(reason, sizeof(reason), "%s: the function was restarted", why);
	sdxi_error_drain(sdxi);
	sdxi_cxt_pause_all(sdxi);
	sdxi_stop(sdxi);
	sdxi_begin_recovery(sdxi, reason);
}

static void sdxi_recover(struct work_struct *work)
{
	struct sdxi_dev *sdxi = container_of(work, struct sdxi_dev, recover_work);

	for (int tries = 1; ; tries++) {
		sdxi_reset_if_stuck(sdxi);

		guard(mutex)(&sdxi->lock);
		if (sdxi->state != SDXI_RECOVERING || sdxi_link_is_frozen(sdxi))
			return;
		if (!sdxi_activate(sdxi)) {
			sdxi->recoveries++;
			/* If this fails, it has begun another recovery. */
			if (sdxi_qos_restore(sdxi))
				return;
		} else if (tries == SDXI_RECOVERY_TRIES && !sdxi_link_is_frozen(sdxi)) {
			dev_err(sdxi->dev, "out of service until the driver is bound again\n");
			sdxi->gone_reason = "the function will not start: bind the driver again";
			sdxi_set_state(sdxi, SDXI_GONE);
		} else {
			continue;
		}
		sdxi_cxt_check_all(sdxi);
		return;
	}
}

/*
 * Waits until a recovery or a reset is over. Returns 0 if the function was then
 * active, -ENODEV if it is out of service, or -EINTR if the caller is killed.
 */
int sdxi_function_await(struct sdxi_dev *sdxi)
{
	int err;

	while ((err = sdxi_function_status(sdxi)) == -EAGAIN)
		if (wait_event_killable(sdxi->state_wait, sdxi_function_status(sdxi) != -EAGAIN))
			return -EINTR;
	return err;
}

/*
 * Makes sdxi_function_await() fail rather than wait. During system sleep and
 * removal, a kernel client that waited could hold up the very thing that it
 * waits for. Processes are frozen during system sleep, and do not notice.
 */
void sdxi_function_refuse_waiting(struct sdxi_dev *sdxi, bool refuse)
{
	WRITE_ONCE(sdxi->waiting_refused, refuse);
	wake_up_all(&sdxi->state_wait);
}

/*
 * Stops the function, and lets the work in progress end first. If that fails,
 * work may have been dropped, so no context may carry on from where it stands.
 */
static void sdxi_drain_and_stop(struct sdxi_dev *sdxi, enum sdxi_state state)
{
	bool intact = true;

	if (sdxi->state == SDXI_ACTIVE) {
		sdxi_cxt_pause_all(sdxi);
		intact = sdxi_stop_softly(sdxi);
		if (!intact)
			dev_warn(sdxi->dev, "no soft stop: abandoning all work\n");
		intact &= sdxi_error_drain(sdxi);
		/* If the log had overflowed, draining it has told the owners to go on. */
		sdxi_cxt_pause_all(sdxi);
		sdxi_stop(sdxi);
	}
	sdxi_set_state(sdxi, state);
	if (state == SDXI_GONE)
		sdxi_cxt_fail_all(sdxi, sdxi->gone_reason);
	else if (!intact)
		sdxi_cxt_fail_all(sdxi, "work was abandoned to suspend or reset the function");
}

/* The function stays stopped until each such call has had its sdxi_function_resume(). */
void sdxi_function_suspend(struct sdxi_dev *sdxi)
{
	scoped_guard(mutex, &sdxi->lock) {
		sdxi->suspends++;
		if (sdxi->state != SDXI_GONE)
			sdxi_drain_and_stop(sdxi, SDXI_SUSPENDED);
	}
	cancel_work_sync(&sdxi->recover_work);
	sdxi_reset_if_stuck(sdxi);
}

/* Suspends a function whose registers cannot be trusted, and fails all of its work. */
void sdxi_function_cut_off(struct sdxi_dev *sdxi, const char *why)
{
	scoped_guard(mutex, &sdxi->lock) {
		sdxi->suspends++;
		if (sdxi->state == SDXI_GONE)
			break;
		dev_err(sdxi->dev, "%s: abandoning all work\n", why);
		sdxi_cxt_pause_all(sdxi);
		pci_clear_master(sdxi->pdev);
		sdxi->stuck = false;
		sdxi->recoveries++;
		sdxi_set_state(sdxi, SDXI_SUSPENDED);
		sdxi_cxt_fail_all(sdxi, why);
	}
	cancel_work_sync(&sdxi->recover_work);
}

/* Takes the function out of service for good. @why must be a constant string. */
void sdxi_function_shutdown(struct sdxi_dev *sdxi, const char *why)
{
	scoped_guard(mutex, &sdxi->lock) {
		sdxi->gone_reason = why;
		if (sdxi->state != SDXI_GONE)
			sdxi_drain_and_stop(sdxi, SDXI_GONE);
	}
	cancel_work_sync(&sdxi->recover_work);
	sdxi_reset_if_stuck(sdxi);
}

void sdxi_function_resume(struct sdxi_dev *sdxi)
{
	guard(mutex)(&sdxi->lock);

	if (!sdxi->suspends || --sdxi->suspends || sdxi->state != SDXI_SUSPENDED)
		return;
	if (sdxi_activate(sdxi))
		sdxi_begin_recovery(sdxi, "the function did not start after a suspend or reset");
	else if (!sdxi_qos_restore(sdxi) && !sdxi_admin_restore(sdxi))
		sdxi_cxt_check_all(sdxi);
}

/* Returns the value of MMIO_CTL2 that has every limit as high as it can be. */
u64 sdxi_widest_ctl2(struct sdxi_dev *sdxi)
{
	u64 cap1 = sdxi->cap1;

	return FIELD_PREP(SDXI_CTL2_MAX_BUFFER, FIELD_GET(SDXI_CAP1_MAX_BUFFER, cap1)) |
	       FIELD_PREP(SDXI_CTL2_MAX_AKEY_SZ, FIELD_GET(SDXI_CAP1_MAX_AKEY_SZ, cap1)) |
	       FIELD_PREP(SDXI_CTL2_MAX_CXT, sdxi->max_cxt) |
	       FIELD_PREP(SDXI_CTL2_OPB_000_AVL, FIELD_GET(SDXI_CAP1_OPB_000_CAP, cap1));
}

int sdxi_function_init(struct sdxi_dev *sdxi)
{
	int err;

	/* A PF's recovery can wait for a VF's, so each kind needs its own lockdep class. */
	if (sdxi->pdev->is_virtfn)
		INIT_WORK(&sdxi->recover_work, sdxi_recover);
	else
		INIT_WORK(&sdxi->recover_work, sdxi_recover);
	sdxi->ctl0 = sdxi_read(sdxi, SDXI_MMIO_CTL0) & SDXI_CTL0_FN_GRP_ID;
	sdxi->ctl2 = sdxi_widest_ctl2(sdxi);

	/* Bus mastering is off, so a last owner's tables are not written. */
	sdxi_stop(sdxi);
	sdxi_reset_if_stuck(sdxi);
	sdxi->ctl0 |= SDXI_CTL0_FN_ERR_INTR_EN;

	sdxi->l2 = dmam_alloc_coherent(sdxi->dev, SDXI_PAGE_SIZE, &sdxi->l2_dma, GFP_KERNEL);
	if (!sdxi->l2)
		return -ENOMEM;
	if (sdxi->cap1 & SDXI_CAP1_RKEY_CAP) {
		sdxi->rkeys = dmam_alloc_coherent(sdxi->dev, SDXI_KEYS * sizeof(*sdxi->rkeys),
						  &sdxi->rkeys_dma, GFP_KERNEL);
		if (!sdxi->rkeys)
			return -ENOMEM;
	}
	err = sdxi_error_init(sdxi);
	if (err)
		return err;

	scoped_guard(mutex, &sdxi->lock) {
		err = sdxi_admin_init(sdxi);
		if (!err)
			err = sdxi_activate(sdxi);
	}
	if (!err)
		err = sdxi_discover(sdxi);
	if (!err)
		err = sdxi_qos_init(sdxi);
	if (err)
		sdxi_function_exit(sdxi);
	return err;
}

/* No DMA memory or interrupt may outlast removal, whoever owns a context. */
void sdxi_function_exit(struct sdxi_dev *sdxi)
{
	struct sdxi_cxt *cxt;
	unsigned long id;

	sdxi_function_shutdown(sdxi, "the function was removed, or its driver unbound");
	scoped_guard(mutex, &sdxi->lock) {
		xa_for_each_start(&sdxi->cxts, id, cxt, SDXI_ADMIN_CXT + 1)
			cxt->ops->revoke(cxt);
		sdxi_admin_exit(sdxi);
		if (sdxi->rkeys)
			sdxi_write(sdxi, SDXI_MMIO_RKEY, 0);
		sdxi->rkeys = NULL;
	}
	sdxi_error_exit(sdxi);
}
