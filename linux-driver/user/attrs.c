// SPDX-License-Identifier: GPL-2.0-only
/* These requests are about the function as a whole. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "user.h"

int sdxi_get_uapi_info(struct sdxi_call *call)
{
	struct sdxi_uapi_info_args *args = &call->args.uapi_info;

	args->uapi_major = SDXI_UAPI_MAJOR;
	args->uapi_minor = SDXI_UAPI_MINOR;
	args->cap_words = SDXI_UAPI_CAP_WORDS;
	memset(args->caps, 0, sizeof(args->caps));
	args->caps[0] = GENMASK(SDXI_UAPI_CAP_ADMIN_VENDOR, SDXI_UAPI_CAP_DEV_INFO);
	return 0;
}

int sdxi_get_dev_info(struct sdxi_call *call)
{
	struct sdxi_dev_info_args *args = &call->args.dev_info;
	struct sdxi_dev *sdxi = call->sdxi;

	guard(mutex)(&sdxi->lock);
	if (sdxi->state != SDXI_ACTIVE)
		return -EAGAIN;

	args->hw_major = FIELD_GET(SDXI_VERSION_MAJOR, sdxi->version);
	args->hw_minor = FIELD_GET(SDXI_VERSION_MINOR, sdxi->version);
	args->cap0 = sdxi->cap0;
	args->cap1 = sdxi->cap1;
	args->sts0 = sdxi_read(sdxi, SDXI_MMIO_STS0);
	return 0;
}

struct sdxi_attr {
	unsigned int reg;
	u64 mask;
};

static const struct sdxi_attr sdxi_attrs[] = {
	[SDXI_DEV_ATTR_GSR] = { SDXI_MMIO_CTL0, SDXI_CTL0_FN_GSR },
	[SDXI_DEV_ATTR_GRP_ID] = { SDXI_MMIO_CTL0, SDXI_CTL0_FN_GRP_ID },
	[SDXI_DEV_ATTR_MAX_BUFFER] = { SDXI_MMIO_CTL2, SDXI_CTL2_MAX_BUFFER },
	[SDXI_DEV_ATTR_MAX_AKEY_SZ] = { SDXI_MMIO_CTL2, SDXI_CTL2_MAX_AKEY_SZ },
	[SDXI_DEV_ATTR_MAX_CXT] = { SDXI_MMIO_CTL2, SDXI_CTL2_MAX_CXT },
};

/* Returns NULL unless the attribute is a field of a register. */
static const struct sdxi_attr *sdxi_find_attr(u64 selector)
{
	for (size_t i = 0; i < ARRAY_SIZE(sdxi_attrs); i++)
		if (i == selector && sdxi_attrs[i].mask)
			return &sdxi_attrs[i];
	return NULL;
}

int sdxi_get_dev_attr(struct sdxi_call *call)
{
	struct sdxi_dev_attr_args *args = &call->args.dev_attr;
	const struct sdxi_attr *attr = sdxi_find_attr(args->attr);
	struct sdxi_dev *sdxi = call->sdxi;

	if (args->attr == SDXI_DEV_ATTR_MAX_RKEY_SZ) {
		args->val = sdxi_has_rkeys(sdxi) ? SDXI_KEYS : 0;
		return 0;
	}
	if (!attr)
		return -EOPNOTSUPP;

	guard(mutex)(&sdxi->lock);
	if (sdxi->state != SDXI_ACTIVE)
		return -EAGAIN;
	args->val = SDXI_GET(attr->mask, sdxi_read(sdxi, attr->reg));
	return 0;
}

/* A function need not carry out a stop of a context that is past its limit. */
static bool sdxi_has_cxt_above(struct sdxi_dev *sdxi, unsigned long id)
{
	return xa_find_after(&sdxi->cxts, &id, ULONG_MAX, XA_PRESENT);
}

int sdxi_set_dev_attr(struct sdxi_call *call)
{
	struct sdxi_dev_attr_args *args = &call->args.dev_attr;
	const struct sdxi_attr *attr = sdxi_find_attr(args->attr);
	struct sdxi_dev *sdxi = call->sdxi;
	u64 *shadow, limits;

	if (!attr || args->attr == SDXI_DEV_ATTR_GSR)
		return -EOPNOTSUPP;
	shadow = attr->reg == SDXI_MMIO_CTL0 ? &sdxi->ctl0 : &sdxi->ctl2;
	limits = attr->reg == SDXI_MMIO_CTL0 ? U64_MAX : sdxi_widest_ctl2(sdxi);
	if (args->val > SDXI_GET(attr->mask, limits))
		return -EINVAL;

	guard(mutex)(&sdxi->lock);
	if (sdxi->state != SDXI_ACTIVE)
		return -EAGAIN;
	if (args->attr == SDXI_DEV_ATTR_MAX_CXT && sdxi_has_cxt_above(sdxi, args->val))
		return -EBUSY;
	WRITE_ONCE(*shadow, (*shadow & ~attr->mask) | SDXI_PUT(attr->mask, args->val));
	sdxi_write(sdxi, attr->reg, *shadow);
	args->val = SDXI_GET(attr->mask, sdxi_read(sdxi, attr->reg));
	return 0;
}

/* The answer comes from the driver's copy, so that no process can occupy the admin context. */
int sdxi_admin_disc(struct sdxi_call *call)
{
	struct sdxi_admin_disc_args *args = &call->args.admin_disc;
	struct sdxi_guid __user *buf = u64_to_user_ptr(args->buf_uptr);
	unsigned int first = args->index.start, count, kept = 0;
	struct sdxi_dev *sdxi = call->sdxi;
	u32 room = args->buf_size;

	args->cst_flags = 0;
	if (!sdxi_has_discovery(sdxi))
		return -EOPNOTSUPP;
	if (first > args->index.end || args->index.end > SDXI_DISC_MAX_INDEX || !buf)
		return -EINVAL;
	count = args->index.end - first + 1;
	args->buf_size = count * sizeof(*buf);
	if (room < args->buf_size)
		return -ENOSPC;

	if (first < sdxi->disc_count) {
		first = array_index_nospec(first, sdxi->disc_count);
		kept = min(count, sdxi->disc_count - first);
		if (copy_to_user(buf, sdxi->disc + first, kept * sizeof(*buf)))
			return -EFAULT;
	}
	return clear_user(buf + kept, (count - kept) * sizeof(*buf)) ? -EFAULT : 0;
}

/* QoS is the only vendor's extension that the driver knows. */
int sdxi_admin_vendor(struct sdxi_call *call)
{
	struct sdxi_admin_vendor_args *args = &call->args.admin_vendor;
	int err;

	args->cst_flags = 0;
	if (memcmp(args->guid, &sdxi_qos_guid, sizeof(args->guid)))
		err = sdxi_explain(&call->reason, -EOPNOTSUPP, "the driver has no handler for %pUl",
				   args->guid);
	else
		err = sdxi_qos_request(call);
	sdxi_keep_reason(call);
	return err;
}
