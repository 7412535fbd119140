// SPDX-License-Identifier: GPL-2.0-only
/* The files in /sys/kernel/debug/sdxi/sdxiN/ are for people to read, and are not an ABI. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "sdxi.h"

static struct dentry *sdxi_debugfs_root;

static int sdxi_contexts_show(struct seq_file *s, void *unused)
{
	struct sdxi_dev *sdxi = s->private;
	struct sdxi_cxt *cxt;
	unsigned long id;

	guard(mutex)(&sdxi->lock);
	xa_for_each(&sdxi->cxts, id, cxt) {
		seq_printf(s, "%lu %s %s groups=%#x vector=%d", id, cxt->ops->kind,
			   sdxi_cxt_state_text(cxt), cxt->op_groups, cxt->vector);
		if (cxt->ops->show)
			cxt->ops->show(cxt, s);
		seq_putc(s, '\n');
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sdxi_contexts);

static int sdxi_members_show(struct seq_file *s, void *unused)
{
	sdxi_fn_group_show(s->private, s);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sdxi_members);

void sdxi_debugfs_add(struct sdxi_dev *sdxi)
{
	sdxi->debugfs = debugfs_create_dir(dev_name(&sdxi->node), sdxi_debugfs_root);
	debugfs_create_file("contexts", 0400, sdxi->debugfs, sdxi, &sdxi_contexts_fops);
	debugfs_create_file("group", 0400, sdxi->debugfs, sdxi, &sdxi_members_fops);
	debugfs_create_u32("recoveries", 0400, sdxi->debugfs, &sdxi->recoveries);
}

void sdxi_debugfs_remove(struct sdxi_dev *sdxi)
{
	debugfs_remove(sdxi->debugfs);
}

void sdxi_debugfs_module_init(void)
{
	sdxi_debugfs_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
}

void sdxi_debugfs_module_exit(void)
{
	debugfs_remove(sdxi_debugfs_root);
}
