// SPDX-License-Identifier: GPL-2.0-only
/* /dev/sdxiN, and the class device whose lifetime is the function's. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "user.h"

#define SDXI_MINORS 256

static dev_t sdxi_devt;
static DEFINE_IDA(sdxi_minors);

const struct class sdxi_class = {
	.name = "sdxi",
	.dev_groups = sdxi_groups,
};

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
	file->sdxi = sdxi_get(container_of(inode->i_cdev, struct sdxi_dev, cdev));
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

static void sdxi_free(struct device *node)
{
	struct sdxi_dev *sdxi = to_sdxi(node);

	xa_destroy(&sdxi->cxts);
	ida_destroy(&sdxi->vector_ida);
	pci_dev_put(sdxi->pdev);
	kfree(sdxi);
}

/* The number is free again at removal, so that a rebind gets the same name. */
static void sdxi_free_minor(void *sdxi)
{
	ida_free(&sdxi_minors, MINOR(((struct sdxi_dev *)sdxi)->node.devt));
}

static void sdxi_put_action(void *sdxi)
{
	sdxi_put(sdxi);
}

static int sdxi_is_child_of(struct device *node, const void *parent)
{
	return node->parent == parent;
}

/* A VF is named after its PF, unless that has another driver. */
static int sdxi_set_name(struct sdxi_dev *sdxi)
{
	struct device *pf __free(put_device) =
		class_find_device(&sdxi_class, NULL, &pci_physfn(sdxi->pdev)->dev,
				  sdxi_is_child_of);

	if (pf)
		return dev_set_name(&sdxi->node, "%sv%d", dev_name(pf), pci_iov_vf_id(sdxi->pdev));
	return dev_set_name(&sdxi->node, "sdxi%u", MINOR(sdxi->node.devt));
}

/* Its first reference is a managed resource of @pdev. */
struct sdxi_dev *sdxi_alloc(struct pci_dev *pdev)
{
	struct sdxi_dev *sdxi = kzalloc_obj(*sdxi);
	int minor, err;

	if (!sdxi)
		return ERR_PTR(-ENOMEM);

	sdxi->pdev = pci_dev_get(pdev);
	sdxi->dev = &pdev->dev;
	mutex_init(&sdxi->lock);
	mutex_init(&sdxi->unbind_lock);
	mutex_init(&sdxi->sva_lock);
	INIT_LIST_HEAD(&sdxi->bindings);
	INIT_LIST_HEAD(&sdxi->raw_key_tables);
	sdxi->reset_ops = &sdxi_sva_reset_ops;
	xa_init_flags(&sdxi->cxts, XA_FLAGS_ALLOC);
	ida_init(&sdxi->vector_ida);

	device_initialize(&sdxi->node);
	sdxi->node.class = &sdxi_class;
	sdxi->node.parent = sdxi->dev;
	sdxi->node.release = sdxi_free;
	cdev_init(&sdxi->cdev, &sdxi_file_fops);
	sdxi->cdev.owner = THIS_MODULE;
	err = devm_add_action_or_reset(sdxi->dev, sdxi_put_action, sdxi);
	if (err)
		return ERR_PTR(err);

	minor = ida_alloc_max(&sdxi_minors, SDXI_MINORS - 1, GFP_KERNEL);
	if (minor < 0)
		return ERR_PTR(minor);
	sdxi->node.devt = MKDEV(MAJOR(sdxi_devt), minor);
	err = devm_add_action_or_reset(sdxi->dev, sdxi_free_minor, sdxi) ?: sdxi_set_name(sdxi);
	return err ? ERR_PTR(err) : sdxi;
}

int __init sdxi_cdev_module_init(void)
{
	int err = alloc_chrdev_region(&sdxi_devt, 0, SDXI_MINORS, sdxi_class.name);

	if (err)
		return err;
	err = class_register(&sdxi_class);
	if (err)
		goto unregister_region;
	err = sdxi_oom_module_init();
	if (!err)
		return 0;

	class_unregister(&sdxi_class);
unregister_region:
	unregister_chrdev_region(sdxi_devt, SDXI_MINORS);
	return err;
}

void sdxi_cdev_module_exit(void)
{
	sdxi_oom_module_exit();
	class_unregister(&sdxi_class);
	unregister_chrdev_region(sdxi_devt, SDXI_MINORS);
}
