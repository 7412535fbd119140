// SPDX-License-Identifier: GPL-2.0-only
/* These requests are about the function as a whole. */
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

/* Discovery belongs to SDXI 1.1, and the driver treats every function as one of 1.0. */
int sdxi_admin_disc(struct sdxi_call *call)
{
	return -EOPNOTSUPP;
}

/* The driver knows no vendor's extension. */
int sdxi_admin_vendor(struct sdxi_call *call)
{
	struct sdxi_admin_vendor_args *args = &call->args.admin_vendor;

	if (!args->op && (args->in_uptr || args->in_size || args->out_uptr || args->out_size))
		return -EINVAL;
	return -EOPNOTSUPP;
}
