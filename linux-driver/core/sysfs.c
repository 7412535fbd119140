// SPDX-License-Identifier: GPL-2.0-only
/* These are the attributes in /sys/class/sdxi/sdxiN/. */
#include <linux/pid.h>
#include <linux/sysfs.h>

#include "sdxi.h"

static ssize_t version_show(struct device *node, struct device_attribute *attr, char *buf)
{
	u64 version = to_sdxi(node)->version;

	return sysfs_emit(buf, "%llu.%llu\n", FIELD_GET(SDXI_VERSION_MAJOR, version),
			  FIELD_GET(SDXI_VERSION_MINOR, version));
}
static DEVICE_ATTR_RO(version);

static ssize_t sfunc_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", sdxi_sfunc(to_sdxi(node)));
}
static DEVICE_ATTR_RO(sfunc);

static ssize_t group_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n",
			  FIELD_GET(SDXI_CTL0_FN_GRP_ID, READ_ONCE(to_sdxi(node)->ctl0)));
}
static DEVICE_ATTR_RO(group);

static ssize_t numa_node_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", dev_to_node(to_sdxi(node)->dev));
}
static DEVICE_ATTR_RO(numa_node);

static ssize_t cxt_count_show(struct device *node, struct device_attribute *attr, char *buf)
{
	unsigned int count = 0;
	struct sdxi_cxt *cxt;
	unsigned long id;

	xa_for_each(&to_sdxi(node)->cxts, id, cxt)
		count++;
	return sysfs_emit(buf, "%u\n", count);
}
static DEVICE_ATTR_RO(cxt_count);

/* Gives a line for each context. The text can exceed a page, so the attribute is binary. */
static ssize_t contexts_read(struct file *file, struct kobject *kobj,
			     SDXI_BIN_QUALIFIER(const) struct bin_attribute *attr, char *buf,
			     loff_t skip, size_t size)
{
	struct sdxi_dev *sdxi = to_sdxi(kobj_to_dev(kobj));
	struct sdxi_cxt *cxt;
	unsigned long id;
	size_t done = 0;

	guard(mutex)(&sdxi->lock);
	xa_for_each(&sdxi->cxts, id, cxt) {
		char line[48];
		size_t len = scnprintf(line, sizeof(line), "%lu %s %d %s\n", id, cxt->ops->kind,
				       pid_vnr(cxt->pid), sdxi_cxt_state_text(cxt));
		size_t from = min_t(u64, skip, len);

		skip -= from;
		len = min(len - from, size - done);
		memcpy(buf + done, line + from, len);
		done += len;
		if (done == size)
			break;
	}
	return done;
}
static SDXI_BIN_QUALIFIER(const) BIN_ATTR_RO(contexts, 0);

static struct attribute *sdxi_attrs[] = {
	&dev_attr_version.attr,
	&dev_attr_sfunc.attr,
	&dev_attr_group.attr,
	&dev_attr_numa_node.attr,
	&dev_attr_cxt_count.attr,
	NULL
};

static SDXI_BIN_QUALIFIER(const) struct bin_attribute *SDXI_BIN_QUALIFIER(const)
sdxi_bin_attrs[] = {
	&bin_attr_contexts,
	NULL
};

static const struct attribute_group sdxi_attribute_group = {
	.attrs = sdxi_attrs,
	.bin_attrs = sdxi_bin_attrs,
};

const struct attribute_group *sdxi_attribute_groups[] = {
	&sdxi_attribute_group,
	NULL
};
