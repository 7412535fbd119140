// SPDX-License-Identifier: GPL-2.0-only
/* This file offers each function as /dev/sdxiN, and attaches user/ to the core. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "interface.h"
#include "user.h"

#define SDXI_MINORS 256

static dev_t sdxi_devt;
static DEFINE_IDA(sdxi_minors);

static int sdxi_file_open(struct inode *inode, struct file *filp)
{
	struct sdxi_file *file;

	if (!current->mm)
		return -EINVAL;
	file = kzalloc_obj(*file, GFP_KERNEL_ACCOUNT);
	if (!file)
		return -ENOMEM;

	kref_init(&file->ref);
	spin_lock_init(&file->reason_lock);
	file->sdxi = sdxi_get(container_of(inode->i_cdev, struct sdxi_user, cdev)->sdxi);
	file->tgid = get_pid(task_tgid(current));
	file->mm = current->mm;
	mmgrab(file->mm);
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static void sdxi_file_free(struct kref *ref)
{
	struct sdxi_file *file = container_of(ref, struct sdxi_file, ref);

	mmdrop(file->mm);
	put_pid(file->tgid);
	sdxi_put(file->sdxi);
	kfree(file);
}

void sdxi_file_put(struct sdxi_file *file)
{
	kref_put(&file->ref, sdxi_file_free);
}

static int sdxi_file_release(struct inode *inode, struct file *filp)
{
	sdxi_file_put(filp->private_data);
	return 0;
}

static long sdxi_file_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct sdxi_file *file = filp->private_data;
	struct sdxi_call call = { .sdxi = file->sdxi, .file = file };

	return sdxi_ioctl(&call, cmd, arg);
}

static const struct file_operations sdxi_file_fops = {
	.owner = THIS_MODULE,
	.open = sdxi_file_open,
	.release = sdxi_file_release,
	.unlocked_ioctl = sdxi_file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static int sdxi_user_alloc(struct sdxi_dev *sdxi)
{
	struct sdxi_user *user = kzalloc_obj(*user);

	if (!user)
		return -ENOMEM;
	user->sdxi = sdxi;
	mutex_init(&user->unbind_lock);
	mutex_init(&user->sva_lock);
	INIT_LIST_HEAD(&user->bindings);
	INIT_LIST_HEAD(&user->raw_key_tables);
	sdxi->user = user;
	return 0;
}

static void sdxi_user_free(struct sdxi_dev *sdxi)
{
	kfree(sdxi->user);
}

/* The class device gets a device number here, and so gets a node in /dev when it appears. */
static int sdxi_user_add(struct sdxi_dev *sdxi)
{
	int minor = ida_alloc_max(&sdxi_minors, SDXI_MINORS - 1, GFP_KERNEL);
	struct cdev *cdev = &sdxi->user->cdev;
	int err;

	if (minor == -ENOSPC)
		dev_err(sdxi->dev, "the driver is at its limit of %u functions\n", SDXI_MINORS);
	if (minor < 0)
		return minor;
	sdxi->node.devt = MKDEV(MAJOR(sdxi_devt), minor);
	sdxi_op_groups_init(sdxi);

	cdev_init(cdev, &sdxi_file_fops);
	cdev->owner = THIS_MODULE;
	cdev_set_parent(cdev, &sdxi->node.kobj);
	err = cdev_add(cdev, sdxi->node.devt, 1);
	if (err)
		ida_free(&sdxi_minors, minor);
	return err;
}

static void sdxi_user_remove(struct sdxi_dev *sdxi)
{
	cdev_del(&sdxi->user->cdev);
	ida_free(&sdxi_minors, MINOR(sdxi->node.devt));
}

static int sdxi_user_load(void)
{
	int err = alloc_chrdev_region(&sdxi_devt, 0, SDXI_MINORS, sdxi_class.name);

	if (err)
		return err;
	err = sdxi_oom_module_init();
	if (err)
		unregister_chrdev_region(sdxi_devt, SDXI_MINORS);
	return err;
}

static void sdxi_user_unload(void)
{
	sdxi_oom_module_exit();
	unregister_chrdev_region(sdxi_devt, SDXI_MINORS);
}

const struct sdxi_interface sdxi_user_interface = {
	.load = sdxi_user_load,
	.unload = sdxi_user_unload,
	.alloc = sdxi_user_alloc,
	.free = sdxi_user_free,
	.add = sdxi_user_add,
	.remove = sdxi_user_remove,
	.stopped = sdxi_sva_unbind_all,
	.reset_prepare = sdxi_sva_reset_prepare,
	.reset_done = sdxi_sva_reset_done,
};
