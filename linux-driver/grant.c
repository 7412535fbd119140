// SPDX-License-Identifier: GPL-2.0-only
/*
 * Grants: a process lets others name its address space in their AKeys. Each such
 * AKey is an attachment, which the grant knows of and can take back.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "user.h"

/* It holds its slot until it is detached, but is on a list only while live. */
struct sdxi_attachment {
	struct sdxi_ucxt *ucxt;
	unsigned int akey;
	struct list_head node;
};

static void sdxi_attachment_free(struct sdxi_ucxt *ucxt, unsigned int akey)
{
	list_del(&ucxt->attachments[akey]->node);
	kfree(ucxt->attachments[akey]);
	ucxt->attachments[akey] = NULL;
}

void sdxi_drop_attachments(struct sdxi_ucxt *ucxt)
{
	for (unsigned int akey = 0; akey < SDXI_KEYS; akey++)
		if (ucxt->attachments[akey])
			sdxi_attachment_free(ucxt, akey);
}

/* Ends the attachments of one process, or of all if @tgid is NULL. */
static void sdxi_grant_withdraw(struct sdxi_grant *grant, struct pid *tgid)
{
	struct sdxi_attachment *attachment, *next;
	u32 first = U32_MAX, last = 0;

	lockdep_assert_held(&grant->sva.sdxi->lock);
	list_for_each_entry_safe(attachment, next, &grant->attachments, node) {
		struct sdxi_cxt *cxt = &attachment->ucxt->cxt;

		if (tgid && cxt->pid != tgid)
			continue;
		list_del_init(&attachment->node);
		sdxi_key_store(&cxt->tables->akeys[attachment->akey], &(struct sdxi_key_ent){});
		first = min(first, cxt->id);
		last = max(last, cxt->id);
	}
	/* If this fails the function is stopped, which ends the access too. */
	if (first <= last)
		sdxi_admin_update_akeys(grant->sva.sdxi, first, last);
}

static void sdxi_grant_end(struct sdxi_sva *sva)
{
	struct sdxi_grant *grant = container_of(sva, struct sdxi_grant, sva);

	sdxi_grant_withdraw(grant, NULL);
	WRITE_ONCE(grant->ended, true);
	wake_up_all(&grant->wait);
}

/* At exit this comes after the loss of the mm, so only the tgid can tell. */
static int sdxi_grant_flush(struct file *file, fl_owner_t owner)
{
	struct sdxi_grant *grant = file->private_data;

	guard(mutex)(&grant->sva.sdxi->lock);
	if (grant->tgid == task_tgid(current))
		sdxi_grant_end(&grant->sva);
	else
		sdxi_grant_withdraw(grant, task_tgid(current));
	return 0;
}

static void sdxi_grant_free(struct work_struct *work)
{
	struct sdxi_grant *grant = container_of(work, struct sdxi_grant, free_work);
	struct sdxi_dev *sdxi = grant->sva.sdxi;

	scoped_guard(mutex, &sdxi->lock)
		sdxi_grant_end(&grant->sva);
	sdxi_sva_unbind(&grant->sva);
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

int sdxi_create_grant(struct sdxi_call *call)
{
	struct sdxi_grant *grant = kzalloc_obj(*grant, GFP_KERNEL_ACCOUNT);
	struct file *file;
	int err;

	if (!grant)
		return -ENOMEM;
	INIT_LIST_HEAD(&grant->attachments);
	init_waitqueue_head(&grant->wait);
	INIT_WORK(&grant->free_work, sdxi_grant_free);
	err = sdxi_sva_bind(&grant->sva, call->sdxi, sdxi_grant_end);
	if (err) {
		kfree(grant);
		return err;
	}
	grant->tgid = get_pid(task_tgid(current));
	sdxi_get(call->sdxi);

	file = anon_inode_getfile("sdxi-grant", &sdxi_grant_fops, grant, O_RDWR);
	if (IS_ERR(file)) {
		sdxi_grant_free(&grant->free_work);
		return PTR_ERR(file);
	}
	call->new_file = file;
	call->args.create_grant.grant_fd = call->new_fd;
	return 0;
}

static int sdxi_attach(struct sdxi_ucxt *ucxt, struct sdxi_grant *grant)
{
	const struct sdxi_key_ent key = sdxi_key_for_pasid(grant->sva.pasid);
	struct sdxi_attachment *attachment;
	int akey;

	guard(mutex)(&ucxt->cxt.sdxi->lock);
	if (ucxt->dead)
		return -ENODEV;
	if (grant->ended)
		return -EKEYREVOKED;
	akey = sdxi_akey_find_free(ucxt);
	if (akey < 0)
		return akey;
	attachment = kzalloc_obj(*attachment, GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return -ENOMEM;

	attachment->ucxt = ucxt;
	attachment->akey = akey;
	list_add(&attachment->node, &grant->attachments);
	ucxt->attachments[akey] = attachment;
	return sdxi_akey_set(ucxt, akey, &key) ?: akey;
}

int sdxi_attach_grant(struct sdxi_call *call)
{
	struct sdxi_attach_grant_args *args = &call->args.attach_grant;
	CLASS(fd, f)(args->grant_fd);
	struct sdxi_grant *grant;
	int akey;

	if (fd_empty(f))
		return -EBADF;
	if (fd_file(f)->f_op != &sdxi_grant_fops)
		return -EINVAL;
	grant = fd_file(f)->private_data;
	if (grant->sva.sdxi != call->sdxi)
		return -EXDEV;

	akey = sdxi_attach(call->ucxt, grant);
	if (akey < 0)
		return akey;
	args->akey = akey;
	return 0;
}

int sdxi_detach_grant(struct sdxi_call *call)
{
	unsigned int akey = call->args.detach_grant.akey;
	struct sdxi_ucxt *ucxt = call->ucxt;

	guard(mutex)(&call->sdxi->lock);
	if (ucxt->dead)
		return -ENODEV;
	if (akey >= SDXI_KEYS || !ucxt->attachments[akey])
		return -EINVAL;
	sdxi_attachment_free(ucxt, akey);
	return sdxi_akey_set(ucxt, akey, NULL);
}

int sdxi_revoke_grant(struct sdxi_call *call)
{
	if (call->grant->tgid != task_tgid(current))
		return -EPERM;

	guard(mutex)(&call->sdxi->lock);
	sdxi_grant_end(&call->grant->sva);
	return 0;
}
