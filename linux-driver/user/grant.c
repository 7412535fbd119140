// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file has a grant's fd and lifetime, and route.c has the keys that it hands out. A
 * grant is no more than entries in memory, so it outlasts a restart of its function.
 */
#include <linux/anon_inodes.h>
#include <linux/eventfd.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "user.h"

static DEFINE_MUTEX(sdxi_grants_lock);
static LIST_HEAD(sdxi_grants);

static irqreturn_t sdxi_grant_irq(int irq, void *data)
{
	struct sdxi_grant *grant = data;

	eventfd_signal(grant->eventfd);
	return IRQ_HANDLED;
}

static int sdxi_grant_request_irq(struct sdxi_grant *grant, int fd)
{
	struct eventfd_ctx *eventfd = eventfd_ctx_fdget(fd);
	struct sdxi_dev *sdxi = grant->sva.sdxi;
	int vector, err;

	if (IS_ERR(eventfd))
		return PTR_ERR(eventfd);
	grant->eventfd = eventfd;

	vector = ida_alloc_range(&sdxi->vector_ida, SDXI_ERROR_VECTOR + 1, sdxi->vectors - 1,
				 GFP_KERNEL);
	if (vector < 0)
		return vector;
	err = request_irq(pci_irq_vector(sdxi->pdev, vector), sdxi_grant_irq, 0,
			  dev_name(&sdxi->node), grant);
	if (err)
		ida_free(&sdxi->vector_ida, vector);
	else
		grant->vector = vector;
	return err;
}

static void sdxi_grant_free_irq(struct sdxi_grant *grant)
{
	struct sdxi_dev *sdxi = grant->sva.sdxi;

	if (grant->vector == SDXI_NO_VECTOR)
		return;
	free_irq(pci_irq_vector(sdxi->pdev, grant->vector), grant);
	ida_free(&sdxi->vector_ida, grant->vector);
	grant->vector = SDXI_NO_VECTOR;
}

/* Ends a grant, and gives back its keys and its vector. The call may be repeated. */
static void sdxi_grant_end(struct sdxi_sva *sva)
{
	struct sdxi_grant *grant = container_of(sva, struct sdxi_grant, sva);

	guard(mutex)(&grant->lock);
	sdxi_route_close(grant, NULL);
	sdxi_grant_free_irq(grant);
	WRITE_ONCE(grant->ended, true);
	wake_up_all(&grant->wait);
}

/* No RKey may go on admitting a function that is about to get another owner. */
void sdxi_close_routes_from(struct sdxi_dev *requester)
{
	struct sdxi_grant *grant;

	guard(mutex)(&sdxi_grants_lock);
	list_for_each_entry(grant, &sdxi_grants, node)
		scoped_guard(mutex, &grant->lock)
			sdxi_route_close(grant, requester);
}

/* At exit a flush comes after the process has lost its mm, so only the tgid names the grantor. */
static int sdxi_grant_flush(struct file *file, fl_owner_t owner)
{
	struct sdxi_grant *grant = file->private_data;

	if (grant->tgid == task_tgid(current)) {
		sdxi_grant_end(&grant->sva);
	} else {
		guard(mutex)(&grant->lock);
		sdxi_route_withdraw(grant, task_tgid(current));
	}
	return 0;
}

static void sdxi_grant_free(struct work_struct *work)
{
	struct sdxi_grant *grant = container_of(work, struct sdxi_grant, free_work);
	struct sdxi_dev *sdxi = grant->sva.sdxi;

	sdxi_grant_end(&grant->sva);
	scoped_guard(mutex, &sdxi_grants_lock)
		list_del(&grant->node);
	sdxi_sva_unbind(&grant->sva);
	if (grant->eventfd)
		eventfd_ctx_put(grant->eventfd);
	put_pid(grant->tgid);
	kfree(grant);
	sdxi_put(sdxi);
}

static int sdxi_grant_release(struct inode *inode, struct file *file)
{
	struct sdxi_grant *grant = file->private_data;

	queue_work(sdxi_release_wq, &grant->free_work);
	return 0;
}

static __poll_t sdxi_grant_poll(struct file *file, poll_table *wait)
{
	struct sdxi_grant *grant = file->private_data;

	poll_wait(file, &grant->wait, wait);
	return READ_ONCE(grant->ended) ? EPOLLHUP : 0;
}

static long sdxi_grant_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct sdxi_grant *grant = file->private_data;
	struct sdxi_call call = { .sdxi = grant->sva.sdxi, .grant = grant };

	return sdxi_ioctl(&call, cmd, arg);
}

static const struct file_operations sdxi_grant_fops = {
	.owner = THIS_MODULE,
	.flush = sdxi_grant_flush,
	.release = sdxi_grant_release,
	.poll = sdxi_grant_poll,
	.unlocked_ioctl = sdxi_grant_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct sdxi_grant *sdxi_grant_alloc(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	struct sdxi_grant *grant __free(kfree) = kzalloc_obj(*grant, GFP_KERNEL_ACCOUNT);
	int err;

	if (!grant)
		return ERR_PTR(-ENOMEM);
	mutex_init(&grant->lock);
	INIT_LIST_HEAD(&grant->routes);
	grant->vector = SDXI_NO_VECTOR;
	init_waitqueue_head(&grant->wait);
	INIT_WORK(&grant->free_work, sdxi_grant_free);
	err = sdxi_sva_bind(&grant->sva, sdxi, sdxi_grant_end, reason);
	if (err)
		return ERR_PTR(err);

	grant->tgid = get_pid(task_tgid(current));
	sdxi_get(sdxi);
	scoped_guard(mutex, &sdxi_grants_lock)
		list_add(&grant->node, &sdxi_grants);
	return_ptr(grant);
}

static int sdxi_grant_start(struct sdxi_grant *grant, const struct sdxi_create_grant_args *args)
{
	/* Removal ends every grant before the function's vectors go. */
	guard(mutex)(&grant->lock);
	if (grant->ended)
		return -ENODEV;
	if (args->options & SDXI_GRANT_INTERRUPT)
		return sdxi_grant_request_irq(grant, args->eventfd);
	return 0;
}

int sdxi_create_grant(struct sdxi_call *call)
{
	struct sdxi_create_grant_args *args = &call->args.create_grant;
	struct sdxi_grant *grant;
	struct file *file;
	int err;

	if (args->options & ~SDXI_GRANT_INTERRUPT)
		return -EINVAL;
	grant = sdxi_grant_alloc(call->sdxi, &call->reason);
	if (IS_ERR(grant))
		return PTR_ERR(grant);

	err = sdxi_grant_start(grant, args);
	if (err == -ENOSPC)
		sdxi_explain_no_vector(call->sdxi, &call->reason);
	file = err ? ERR_PTR(err) :
		     anon_inode_getfile("sdxi-grant", &sdxi_grant_fops, grant, O_RDWR);
	if (IS_ERR(file)) {
		sdxi_grant_end(&grant->sva);
		queue_work(sdxi_release_wq, &grant->free_work);
		return PTR_ERR(file);
	}
	call->new_file = file;
	args->grant_fd = call->new_fd;
	return 0;
}

int sdxi_attach_grant(struct sdxi_call *call)
{
	struct sdxi_attach_grant_args *args = &call->args.attach_grant;
	struct sdxi_grant *grant;
	int akey;

	CLASS(fd, f)(args->grant_fd);
	if (fd_empty(f))
		return -EBADF;
	if (fd_file(f)->f_op != &sdxi_grant_fops)
		return -EINVAL;
	grant = fd_file(f)->private_data;

	guard(mutex)(&grant->lock);
	akey = sdxi_route_attach(grant, call->ucxt);
	if (akey < 0)
		return akey;
	args->akey = akey;
	return 0;
}

int sdxi_export_grant(struct sdxi_call *call)
{
	struct sdxi_export_grant_args *args = &call->args.export_grant;
	int rkey;

	if (call->grant->tgid != task_tgid(current))
		return -EPERM;
	if (!args->sfunc)
		return -EINVAL;
	if (!sdxi_has_rkeys(call->sdxi))
		return -EOPNOTSUPP;

	guard(mutex)(&call->grant->lock);
	rkey = sdxi_route_export(call->grant, args->sfunc);
	if (rkey < 0)
		return rkey;
	args->rkey = rkey;
	return 0;
}

int sdxi_revoke_grant(struct sdxi_call *call)
{
	if (call->grant->tgid != task_tgid(current))
		return -EPERM;
	sdxi_grant_end(&call->grant->sva);
	return 0;
}
