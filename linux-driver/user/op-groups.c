// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file decides which operation groups processes may use. A group that the driver does
 * not know might reach past a context's keys, so only an administrator can allow it.
 *
 * Locking: sdxi_user.op_groups changes under the function's lock, and may be read without.
 */
#include <linux/capability.h>
#include <linux/moduleparam.h>
#include <linux/sysfs.h>
#include <linux/uuid.h>

#include "user.h"

/* In opb_000_enb, the ABI gives the admin operation group a bit, only to refuse it. */
#define SDXI_OPB_ADMIN		BIT(SDXI_GRP_ADMIN)

#define SDXI_MAX_ALLOWED	(SDXI_LAST_GATED_TYPE - SDXI_FIRST_DISCOVERED_TYPE + 1)

struct sdxi_known_group {
	const char *name;
	struct sdxi_guid guid;
};

/* The ABI counts these as safe for any process. Those of SDXI 1.0 stand at their types. */
static const struct sdxi_known_group sdxi_known_groups[] = {
	[SDXI_GRP_DMA] = { "dma", SDXI_GUID_DMA },
	[SDXI_GRP_ATOMIC] = { "atomic", SDXI_GUID_ATOMIC },
	[SDXI_GRP_INTR] = { "intr", SDXI_GUID_INTR },
	{ "crc", SDXI_GUID_CRC },
	{ "double-copy", SDXI_GUID(0x989b9a64, 0x28d9, 0x4294, 0x9c7b, 0x9a3f27afaf5cULL) },
	{ "xdma", SDXI_GUID(0x0af23293, 0x7595, 0x4939, 0xb08a, 0x1c7293c2e975ULL) },
	{ "standard", SDXI_GUID(0xd9bc29a1, 0x91dc, 0x4243, 0x9751, 0xb6b0329dafe1ULL) },
	{ "amd-crypto-1", SDXI_GUID(0xb3e551a3, 0xf1a9, 0x4c9a, 0x8252, 0xdaf5c0d91a44ULL) },
	{ "amd-crypto-2", SDXI_GUID(0x2595c4dc, 0x6fac, 0x49d2, 0xa331, 0xb1400a7f690fULL) },
};

/* Returns the name of a group that is known to be safe, or NULL. */
static const char *sdxi_safe_group_name(const struct sdxi_guid *guid)
{
	for (size_t i = 0; i < ARRAY_SIZE(sdxi_known_groups); i++)
		if (sdxi_guid_equal(&sdxi_known_groups[i].guid, guid))
			return sdxi_known_groups[i].name;
	return NULL;
}

/* A guid_t has its bytes in the order in which discovery gives them. */
static int sdxi_parse_guid(const char *text, struct sdxi_guid *guid)
{
	guid_t parsed;

	if (strcspn(text, "\n") != UUID_STRING_LEN || guid_parse(text, &parsed))
		return -EINVAL;
	export_guid(guid->bytes, &parsed);
	return 0;
}

static struct sdxi_guid sdxi_allowed[SDXI_MAX_ALLOWED];
static unsigned int sdxi_allowed_count;

static int sdxi_set_allowed(const char *text, const struct kernel_param *kp)
{
	struct sdxi_guid *guid = kp->arg;
	int err = sdxi_parse_guid(text, guid);

	return !err && sdxi_guid_equal(guid, &sdxi_qos_guid) ? -EINVAL : err;
}

static int sdxi_get_allowed(char *text, const struct kernel_param *kp)
{
	return scnprintf(text, PAGE_SIZE, "%pUl\n", kp->arg);
}

/* module_param_array_named() finds these two by the name of the type. */
static const struct kernel_param_ops param_ops_sdxi_guid = {
	.set = sdxi_set_allowed,
	.get = sdxi_get_allowed,
};

#define param_check_sdxi_guid(name, p) __param_check(name, p, struct sdxi_guid)

module_param_array_named(allow, sdxi_allowed, sdxi_guid, &sdxi_allowed_count, 0444);
MODULE_PARM_DESC(allow, "GUIDs of unknown operation groups that processes may use");

static bool sdxi_is_allowed_at_load(const struct sdxi_guid *guid)
{
	for (unsigned int i = 0; i < sdxi_allowed_count; i++)
		if (sdxi_guid_equal(&sdxi_allowed[i], guid))
			return true;
	return false;
}

/* Checks the groups that a new context asks for by name. */
int sdxi_check_op_groups(struct sdxi_dev *sdxi, u32 op_groups, struct sdxi_reason *reason)
{
	u32 offered = FIELD_GET(SDXI_CAP1_OPB_000_CAP, sdxi->cap1);
	u32 refused = op_groups & ~READ_ONCE(sdxi->user->op_groups);
	int qos = sdxi_find_op_group(sdxi, &sdxi_qos_guid);
	const struct sdxi_guid *guid;

	if (!refused)
		return 0;
	if (refused & SDXI_OPB_ADMIN)
		return sdxi_explain(reason, -EPERM, "no user context may run admin operations");
	if (qos > 0 && qos <= SDXI_LAST_GATED_TYPE && refused & BIT(qos))
		return sdxi_explain(reason, -EPERM, "no user context may run QoS operations");
	if (refused & ~offered)
		return sdxi_explain(reason, -EINVAL, "the function lacks the operation groups %#x",
				    refused & ~offered);
	if (refused & sdxi_op_group_gates(SDXI_GRP_ATOMIC))
		return sdxi_explain(reason, -EOPNOTSUPP,
				    "atomic operations need PCIe AtomicOps up to a root port");
	guid = sdxi_op_group_guid(sdxi, __ffs(refused));
	if (guid)
		return sdxi_explain(reason, -EOPNOTSUPP,
				    "an administrator must first allow the operation group, with 'sdxictl allow %pUl'",
				    guid);
	return sdxi_explain(reason, -EOPNOTSUPP,
			    "the driver does not know the operation groups %#x", refused);
}

/* Returns who may use a group, in the words of sdxictl(1). */
static const char *sdxi_users_of(struct sdxi_dev *sdxi, unsigned int type)
{
	if (type == SDXI_GRP_DMA || READ_ONCE(sdxi->user->op_groups) & sdxi_op_group_gates(type))
		return "everyone";
	return sdxi->op_groups & sdxi_op_group_gates(type) ? "kernel" : "nobody";
}

/* A function of SDXI 1.0 has no records, but its capabilities say the same. */
static const struct sdxi_guid *sdxi_listed_guid(struct sdxi_dev *sdxi, unsigned int type)
{
	u32 offered = FIELD_GET(SDXI_CAP1_OPB_000_CAP, sdxi->cap1);

	if (type > SDXI_GRP_INTR)
		return sdxi_op_group_guid(sdxi, type);
	return type == SDXI_GRP_DMA || offered & sdxi_op_group_gates(type) ?
	       &sdxi_known_groups[type].guid : NULL;
}

/* Gives a line for each group: its type, GUID, name and users. A dash stands for none. */
static ssize_t op_groups_show(struct device *node, struct device_attribute *attr, char *buf)
{
	struct sdxi_dev *sdxi = to_sdxi(node);
	unsigned int end = max(sdxi->disc_count, SDXI_GRP_INTR + 1U);
	int len = 0;

	for (unsigned int type = SDXI_GRP_DMA; type < end; type++) {
		const struct sdxi_guid *guid = sdxi_listed_guid(sdxi, type);

		if (type == SDXI_GRP_ADMIN)
			len += sysfs_emit_at(buf, len, "%u - admin driver\n", type);
		else if (guid && sdxi_guid_equal(guid, &sdxi_qos_guid))
			len += sysfs_emit_at(buf, len, "%u %pUl qos driver\n", type, guid);
		else if (guid)
			len += sysfs_emit_at(buf, len, "%u %pUl %s %s\n", type, guid,
					     sdxi_safe_group_name(guid) ?: "-",
					     sdxi_users_of(sdxi, type));
	}
	return len;
}
static DEVICE_ATTR_RO(op_groups);

/* Returns the type of the discovered group that an administrator has named. */
static int sdxi_parse_op_group(struct sdxi_dev *sdxi, const char *text)
{
	struct sdxi_guid guid;
	int type;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (sdxi_parse_guid(text, &guid))
		return -EINVAL;
	type = sdxi_find_op_group(sdxi, &guid);
	if (type < 0)
		return type;
	if (type < SDXI_FIRST_DISCOVERED_TYPE || !(sdxi->op_groups & sdxi_op_group_gates(type)))
		return -EOPNOTSUPP;
	return type;
}

/* The contexts that exist keep the groups with which they were created. */
static ssize_t allow_op_group_store(struct device *node, struct device_attribute *attr,
				    const char *buf, size_t count)
{
	struct sdxi_dev *sdxi = to_sdxi(node);
	int type = sdxi_parse_op_group(sdxi, buf);

	if (type < 0)
		return type;
	guard(mutex)(&sdxi->lock);
	WRITE_ONCE(sdxi->user->op_groups, sdxi->user->op_groups | BIT(type));
	return count;
}
static DEVICE_ATTR_WO(allow_op_group);

/* The contexts that exist lose the group too, and die if they go on to use it. */
static ssize_t deny_op_group_store(struct device *node, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	struct sdxi_dev *sdxi = to_sdxi(node);
	int type = sdxi_parse_op_group(sdxi, buf);

	if (type < 0)
		return type;
	guard(mutex)(&sdxi->lock);
	WRITE_ONCE(sdxi->user->op_groups, sdxi->user->op_groups & ~BIT(type));
	sdxi_cxt_withdraw_op_groups(sdxi, BIT(type));
	return count;
}
static DEVICE_ATTR_WO(deny_op_group);

static struct attribute *sdxi_op_group_attrs[] = {
	&dev_attr_op_groups.attr,
	&dev_attr_allow_op_group.attr,
	&dev_attr_deny_op_group.attr,
	NULL
};
ATTRIBUTE_GROUPS(sdxi_op_group);

/* Chooses the groups that processes have at first, before the class device appears. */
void sdxi_op_groups_init(struct sdxi_dev *sdxi)
{
	u32 op_groups = sdxi->op_groups;

	for (unsigned int type = SDXI_FIRST_DISCOVERED_TYPE; type <= SDXI_LAST_GATED_TYPE; type++) {
		const struct sdxi_guid *guid = sdxi_op_group_guid(sdxi, type);

		if (guid && !sdxi_safe_group_name(guid) && !sdxi_is_allowed_at_load(guid))
			op_groups &= ~BIT(type);
	}
	sdxi->user->op_groups = op_groups;
	sdxi->node.groups = sdxi_op_group_groups;
}
