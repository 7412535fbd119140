// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file has a user context and its fd. The ring and its indexes are in the process's
 * memory, which the driver neither pins nor trusts.
 */
#include <linux/anon_inodes.h>
#include <linux/delay.h>
#include <linux/eventfd.h>
#include <linux/freezer.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "user.h"

#define to_ucxt(c) container_of(c, struct sdxi_ucxt, cxt)

static void sdxi_ucxt_mark_dead(struct sdxi_ucxt *ucxt, bool gone)
{
	if (gone)
		WRITE_ONCE(ucxt->gone, true);
	/* A poll that sees the death must also see @gone, and a report that is due. */
	smp_store_release(&ucxt->dead, true);
	wake_up_all(&ucxt->wait);
}

static void sdxi_ucxt_report_failure(struct sdxi_ucxt *ucxt, bool gone)
{
	sdxi_status_report_death(&ucxt->status);
	sdxi_ucxt_mark_dead(ucxt, gone);
}

/* Without its doorbell, the process cannot start the context again. */
static void sdxi_ucxt_stop(struct sdxi_ucxt *ucxt)
{
	sdxi_doorbell_revoke(&ucxt->doorbell);
	sdxi_cxt_stop(&ucxt->cxt);
	/* The core does not call ->failed() for an error that the stop itself finds. */
	if (ucxt->cxt.error)
		sdxi_ucxt_report_failure(ucxt, false);
}

/* Gives back all that the context has from the function. The call may be repeated. */
static void sdxi_ucxt_revoke(struct sdxi_cxt *cxt)
{
	struct sdxi_ucxt *ucxt = to_ucxt(cxt);

	sdxi_ucxt_stop(ucxt);
	sdxi_drop_attachments(ucxt);
	sdxi_raw_keys_free(&ucxt->raw_akeys);
	sdxi_cxt_destroy(cxt);
	sdxi_ucxt_mark_dead(ucxt, true);
}

static void sdxi_ucxt_sva_end(struct sdxi_sva *sva)
{
	guard(mutex)(&sva->sdxi->lock);
	sdxi_ucxt_revoke(&container_of(sva, struct sdxi_ucxt, sva)->cxt);
}

static void sdxi_ucxt_clean_up_failure(struct work_struct *work)
{
	struct sdxi_ucxt *ucxt = container_of(work, struct sdxi_ucxt, failure_work);

	guard(mutex)(&ucxt->cxt.sdxi->lock);
	if (ucxt->gone)
		sdxi_ucxt_revoke(&ucxt->cxt);
	else
		sdxi_ucxt_stop(ucxt);
}

static void sdxi_ucxt_failed(struct sdxi_cxt *cxt)
{
	struct sdxi_ucxt *ucxt = to_ucxt(cxt);

	sdxi_doorbell_revoke(&ucxt->doorbell);
	sdxi_ucxt_report_failure(ucxt, !cxt->running);
	queue_work(sdxi_wq, &ucxt->failure_work);
}

static void sdxi_ucxt_pause(struct sdxi_cxt *cxt)
{
	sdxi_doorbell_pause(&to_ucxt(cxt)->doorbell, true);
}

static void sdxi_ucxt_check(struct sdxi_cxt *cxt)
{
	struct sdxi_ucxt *ucxt = to_ucxt(cxt);

	sdxi_doorbell_pause(&ucxt->doorbell, false);
	/* The function may have missed a doorbell. A value of all ones stands for any index. */
	if (cxt->running && !ucxt->dead)
		writeq(U64_MAX, cxt->doorbell);
	WRITE_ONCE(ucxt->may_be_dead, true);
	wake_up_all(&ucxt->wait);
}

static void sdxi_ucxt_show(struct sdxi_cxt *cxt, struct seq_file *s)
{
	seq_printf(s, " pid=%d pasid=%u ring=%u", pid_vnr(cxt->pid), to_ucxt(cxt)->sva.pasid,
		   le32_to_cpu(cxt->tables->ctl.ds_ring_sz));
}

static const struct sdxi_cxt_ops sdxi_ucxt_ops = {
	.kind = "user",
	.failed = sdxi_ucxt_failed,
	.pause = sdxi_ucxt_pause,
	.check = sdxi_ucxt_check,
	.revoke = sdxi_ucxt_revoke,
	.show = sdxi_ucxt_show,
};

static irqreturn_t sdxi_ucxt_irq(int irq, void *cxt)
{
	struct sdxi_ucxt *ucxt = to_ucxt(cxt);

	guard(spinlock)(&ucxt->event_lock);
	if (ucxt->eventfd)
		eventfd_signal(ucxt->eventfd);
	return IRQ_HANDLED;
}

/*
 * Gives the context a vector unless it has one. A raw AKey may go on naming the vector, so
 * the context keeps it until it ends. This needs the function's lock.
 */
int sdxi_ucxt_take_vector(struct sdxi_ucxt *ucxt, struct sdxi_reason *reason)
{
	int err;

	if (ucxt->cxt.vector != SDXI_NO_VECTOR)
		return 0;
	err = sdxi_cxt_request_irq(&ucxt->cxt, sdxi_ucxt_irq, false);
	return err == -ENOSPC ? sdxi_explain_no_vector(ucxt->cxt.sdxi, reason) : err;
}

static void sdxi_ucxt_free(struct work_struct *work)
{
	struct sdxi_ucxt *ucxt = container_of(work, struct sdxi_ucxt, free_work);

	cancel_work_sync(&ucxt->status.report_work);
	sdxi_sva_unbind(&ucxt->sva);

	if (ucxt->eventfd)
		eventfd_ctx_put(ucxt->eventfd);
	iput(ucxt->doorbell.inode);
	__free_page(ucxt->doorbell.dummy);
	sdxi_file_put(ucxt->file);
	kfree(ucxt);
}

/* Ends a context. Only the unbinding, which may wait for any process's page, is deferred. */
static void sdxi_ucxt_close(struct sdxi_ucxt *ucxt)
{
	sdxi_status_release(&ucxt->status);
	sdxi_ucxt_sva_end(&ucxt->sva);
	cancel_work_sync(&ucxt->failure_work);
	atomic_set(&ucxt->file->has_cxt, 0);
	queue_work(sdxi_release_wq, &ucxt->free_work);
}

/*
 * A page fault of the function's holds the address space, and so can put off its
 * notifier until after exit or exec. The context must not go on meanwhile.
 */
static int sdxi_ucxt_flush(struct file *file, fl_owner_t owner)
{
	struct sdxi_ucxt *ucxt = file->private_data;
	bool left = current->mm ? current->mm != ucxt->file->mm :
				  !atomic_read(&current->signal->live);

	if (left && ucxt->file->tgid == task_tgid(current))
		sdxi_ucxt_sva_end(&ucxt->sva);
	return 0;
}

static int sdxi_ucxt_release(struct inode *inode, struct file *file)
{
	sdxi_ucxt_close(file->private_data);
	return 0;
}

static __poll_t sdxi_ucxt_poll(struct file *file, poll_table *wait)
{
	struct sdxi_ucxt *ucxt = file->private_data;
	u8 state;

	if (!sdxi_file_is_mine(ucxt->file))
		return EPOLLERR;

	poll_wait(file, &ucxt->wait, wait);
	if (smp_load_acquire(&ucxt->dead)) { /* See sdxi_ucxt_mark_dead(). */
		sdxi_status_flush(&ucxt->status);
		return READ_ONCE(ucxt->gone) ? EPOLLERR | EPOLLHUP : EPOLLERR;
	}
	if (READ_ONCE(ucxt->may_be_dead) &&
	    !copy_from_user_nofault(&state, &ucxt->status.sts->state, 1) &&
	    FIELD_GET(SDXI_CXT_STS_STATE, state) == SDXI_CXTV_ERR_FN)
		return EPOLLERR;
	return 0;
}

static long sdxi_ucxt_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct sdxi_ucxt *ucxt = file->private_data;
	struct sdxi_call call = { .sdxi = ucxt->cxt.sdxi, .file = ucxt->file, .ucxt = ucxt };
	long err = sdxi_ioctl(&call, cmd, arg);

	if (sdxi_file_is_mine(ucxt->file))
		sdxi_status_flush(&ucxt->status);
	return err;
}

static const struct file_operations sdxi_ucxt_fops = {
	.owner = THIS_MODULE,
	.flush = sdxi_ucxt_flush,
	.release = sdxi_ucxt_release,
	.poll = sdxi_ucxt_poll,
	.mmap = sdxi_doorbell_mmap,
	.unlocked_ioctl = sdxi_ucxt_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* Checks the arguments, and replaces a ring size of 0 with the default. */
static int sdxi_check_create_args(struct sdxi_dev *sdxi, struct sdxi_create_cxt_args *args,
				  struct sdxi_reason *reason)
{
	u64 max_entries = SDXI_RING_ENTRIES(FIELD_GET(SDXI_CAP0_MAX_DS_RING_SZ, sdxi->cap0));
	u32 entries = args->ds_ring_entries ?: SDXI_MIN_RING_ENTRIES;
	int err;

	if (!PAGE_ALIGNED(sdxi_doorbell_stride(sdxi)))
		return sdxi_explain(reason, -EOPNOTSUPP,
				    "the function's doorbells are less than a page apart");
	err = sdxi_check_op_groups(sdxi, args->opb_000_enb, reason);
	if (err)
		return err;
	if (entries < SDXI_MIN_RING_ENTRIES || entries > max_entries)
		return sdxi_explain(reason, -EINVAL, "a ring needs %u to %llu entries, not %u",
				    SDXI_MIN_RING_ENTRIES, max_entries, entries);
	if (!args->ds_ring_base || args->ds_ring_base & ~SDXI_CXT_CTL_RING_PTR ||
	    !args->cxt_sts_base || args->cxt_sts_base & ~SDXI_CXT_CTL_STS_PTR ||
	    !args->write_index_base || args->write_index_base & ~SDXI_CXT_CTL_WRITE_INDEX_PTR)
		return sdxi_explain(reason, -EINVAL,
				    "the ring, CXT_STS or Write_Index is null or misaligned");
	if (!access_ok(u64_to_user_ptr(args->ds_ring_base), entries * sizeof(struct sdxi_desc)))
		return sdxi_explain(reason, -EFAULT, "the ring is outside user space");

	args->ds_ring_entries = entries;
	return 0;
}

static struct sdxi_ucxt *sdxi_ucxt_alloc(struct sdxi_call *call)
{
	const struct sdxi_create_cxt_args *args = &call->args.create_cxt;
	struct sdxi_file *file = call->file;
	struct sdxi_ucxt *ucxt __free(kfree) = kzalloc_obj(*ucxt, GFP_KERNEL_ACCOUNT);
	int err;

	if (!ucxt)
		return ERR_PTR(-ENOMEM);
	ucxt->cxt.sdxi = file->sdxi;
	ucxt->cxt.ops = &sdxi_ucxt_ops;
	ucxt->cxt.pid = file->tgid;
	ucxt->file = file;
	sdxi_status_init(&ucxt->status, u64_to_user_ptr(args->cxt_sts_base));
	mutex_init(&ucxt->doorbell.lock);
	init_waitqueue_head(&ucxt->wait);
	spin_lock_init(&ucxt->event_lock);
	INIT_WORK(&ucxt->failure_work, sdxi_ucxt_clean_up_failure);
	INIT_WORK(&ucxt->free_work, sdxi_ucxt_free);

	if (clear_user(ucxt->status.sts, sizeof(*ucxt->status.sts)) ||
	    clear_user(u64_to_user_ptr(args->write_index_base), sizeof(u64))) {
		call->bad_arguments = true;
		return ERR_PTR(sdxi_explain(&call->reason, -EFAULT,
					    "CXT_STS or Write_Index cannot be written"));
	}

	ucxt->doorbell.dummy = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!ucxt->doorbell.dummy)
		return ERR_PTR(-ENOMEM);
	err = sdxi_sva_bind(&ucxt->sva, file->sdxi, sdxi_ucxt_sva_end, &call->reason);
	if (err) {
		__free_page(ucxt->doorbell.dummy);
		return ERR_PTR(err);
	}
	kref_get(&file->ref);
	return_ptr(ucxt);
}

static int sdxi_explain_no_context(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	unsigned int all = FIELD_GET(SDXI_CTL2_MAX_CXT, sdxi->ctl2) + 1;

	return sdxi_explain(reason, -ENOMEM,
			    "no context is free: the function has %u, of which processes use %u and the kernel uses or keeps the rest",
			    all, sdxi->user_cxts);
}

static int sdxi_ucxt_start(struct sdxi_ucxt *ucxt, const struct sdxi_create_cxt_args *args,
			   struct sdxi_reason *reason)
{
	const struct sdxi_key_ent self = sdxi_key_for_pasid(ucxt->sva.pasid);
	const struct sdxi_cxt_layout layout = {
		.ring = args->ds_ring_base,
		.sts = args->cxt_sts_base,
		.write_index = args->write_index_base,
		.entries = args->ds_ring_entries,
		.pasid = ucxt->sva.pasid,
	};
	struct sdxi_cxt *cxt = &ucxt->cxt;
	int err;

	guard(mutex)(&cxt->sdxi->lock);
	err = sdxi_function_status(cxt->sdxi);
	if (err)
		return err;
	/* An administrator may have taken a group back since the arguments were checked. */
	cxt->op_groups = (args->opb_000_enb ?: U32_MAX) & cxt->sdxi->user->op_groups;
	err = sdxi_cxt_create(cxt, &layout);
	if (err)
		return err == -EBUSY ? sdxi_explain_no_context(cxt->sdxi, reason) : err;
	/* Vectors are scarce, and a context that only takes the default may never need one. */
	if (args->opb_000_enb & SDXI_OPB_INTR) {
		err = sdxi_ucxt_take_vector(ucxt, reason);
		if (err)
			return err;
	}
	sdxi_key_store(&cxt->tables->akeys[SDXI_AKEY_SELF], &self);
	sdxi_doorbell_open(ucxt);
	err = sdxi_cxt_start(cxt);
	if (err)
		return sdxi_explain(reason, err, "the context did not start: %s", cxt->reason);
	return 0;
}

int sdxi_create_cxt(struct sdxi_call *call)
{
	struct sdxi_create_cxt_args *args = &call->args.create_cxt;
	struct sdxi_ucxt *ucxt;
	struct file *file;
	int err;

	err = sdxi_check_create_args(call->sdxi, args, &call->reason);
	if (!err && atomic_xchg(&call->file->has_cxt, 1))
		err = sdxi_explain(&call->reason, -EBUSY, "this open device already has a context");
	if (err) {
		call->bad_arguments = true;
		return err;
	}
	ucxt = sdxi_ucxt_alloc(call);
	if (IS_ERR(ucxt)) {
		atomic_set(&call->file->has_cxt, 0);
		return PTR_ERR(ucxt);
	}

	err = sdxi_ucxt_start(ucxt, args, &call->reason);
	/* With an inode of its own, the context's mappings can be found apart from others. */
	file = err ? ERR_PTR(err) :
		     anon_inode_create_getfile("sdxi-context", &sdxi_ucxt_fops, ucxt, O_RDWR, NULL);
	if (IS_ERR(file)) {
		sdxi_ucxt_close(ucxt);
		return PTR_ERR(file);
	}

	call->new_file = file;
	args->cxt_fd = call->new_fd;
	args->opb_000_enb = READ_ONCE(ucxt->cxt.op_groups);
	args->pasid = ucxt->sva.pasid;
	args->doorbell_mmap_base = ucxt->mmap_offset;
	return 0;
}

/* A process that falsifies its CXT_STS only cuts its own work short. */
static bool sdxi_ucxt_is_working(struct sdxi_ucxt *ucxt)
{
	int state = sdxi_status_read(&ucxt->status);

	return state == SDXI_CXTV_RUN || state == SDXI_CXTV_STOPG_SW || state == SDXI_CXTV_STOPG_FN;
}

/* Waits until the context is at rest, or the function has been started anew. */
static int sdxi_ucxt_await_rest(struct sdxi_ucxt *ucxt, unsigned int starts, u32 timeout_ms)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), timeout_ms);
	struct sdxi_dev *sdxi = ucxt->cxt.sdxi;

	while (READ_ONCE(ucxt->cxt.running) && READ_ONCE(sdxi->starts) == starts &&
	       !sdxi_function_status(sdxi) && sdxi_ucxt_is_working(ucxt)) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (ktime_after(ktime_get(), deadline))
			return -ETIMEDOUT;
		fsleep(USEC_PER_MSEC);
		try_to_freeze();
	}
	return 0;
}

/*
 * Stops a context softly. Descriptors that have started may finish, and the rest stay in
 * the ring, from Read_Index on.
 *
 * The final stop is a hard one, which is harmless only once the context is at rest. A
 * reset in between may start the context again, so the request then starts over.
 */
int sdxi_quiesce_cxt(struct sdxi_call *call)
{
	struct sdxi_quiesce_cxt_args *args = &call->args.quiesce_cxt;
	struct sdxi_ucxt *ucxt = call->ucxt;
	struct sdxi_dev *sdxi = call->sdxi;
	unsigned int starts;
	int err;

	args->cst_flags = 0;
	scoped_guard(mutex, &sdxi->lock) {
		if (ucxt->gone)
			return -ENODEV;
		sdxi_doorbell_revoke(&ucxt->doorbell);
		starts = sdxi->starts;
		if (ucxt->cxt.running)
			sdxi_admin_begin_stop(sdxi, ucxt->cxt.id);
	}

	err = sdxi_ucxt_await_rest(ucxt, starts, args->timeout_ms ?: SDXI_DEFAULT_TIMEOUT_MS);
	if (err)
		return err;

	/* If the function is suspended, it has brought the context to rest or killed it. */
	guard(mutex)(&sdxi->lock);
	if (ucxt->cxt.running && sdxi->starts != starts && sdxi->state == SDXI_ACTIVE)
		return -EAGAIN;
	sdxi_ucxt_stop(ucxt);
	if (!ucxt->dead)
		sdxi_status_release(&ucxt->status);
	return ucxt->gone ? -ENODEV : 0;
}
