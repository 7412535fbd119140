/* SPDX-License-Identifier: GPL-2.0-only */
/* This file has all that differs between Linux 7.3 and the 6.12 LTS series. */
#ifndef SDXI_COMPAT_H
#define SDXI_COMPAT_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/export.h>
#include <linux/iommu.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/version.h>

#if LINUX_VERSION_MAJOR > 6

#define SDXI_BIN_QUALIFIER(qualifier) qualifier

static inline int sdxi_enable_page_faults(struct device *dev)
{
	return 0;
}

#else

/* Binary sysfs attributes cannot be constant. */
#define SDXI_BIN_QUALIFIER(...)

/* Later releases of the series have some of the macros below. */
#ifndef kzalloc_obj
/* The allocation flags are optional, as they are in Linux 7.3. */
#define SDXI_GFP(...) (__VA_ARGS__ + 0 ?: GFP_KERNEL)

#define kzalloc_objs(object, count, ...) kcalloc(count, sizeof(object), SDXI_GFP(__VA_ARGS__))
#define kzalloc_obj(object, ...) kzalloc_objs(object, 1, __VA_ARGS__)
#define kvzalloc_flex(object, member, count, ...) \
	kvzalloc(struct_size_t(typeof(object), member, count), SDXI_GFP(__VA_ARGS__))
#endif

#ifndef FIELD_MODIFY
#define FIELD_MODIFY(mask, word, value) (*(word) = u64_replace_bits(*(word), value, mask))
#endif

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

/*
 * In 6.12 a symbol namespace is not a string. Exporting into no namespace lets a client's
 * source be the same for both series.
 */
#undef EXPORT_SYMBOL_NS_GPL
#define EXPORT_SYMBOL_NS_GPL(symbol, ...) EXPORT_SYMBOL_GPL(symbol)

static inline void sdxi_disable_page_faults(void *dev)
{
	iommu_dev_disable_feature(dev, IOMMU_DEV_FEAT_SVA);
	iommu_dev_disable_feature(dev, IOMMU_DEV_FEAT_IOPF);
}

/*
 * In 6.12 a driver must ask the IOMMU layer for page faults. A refusal leaves PRI off,
 * which matters only to user contexts.
 */
static inline int sdxi_enable_page_faults(struct device *dev)
{
	if (iommu_dev_enable_feature(dev, IOMMU_DEV_FEAT_IOPF))
		return 0;
	if (iommu_dev_enable_feature(dev, IOMMU_DEV_FEAT_SVA)) {
		iommu_dev_disable_feature(dev, IOMMU_DEV_FEAT_IOPF);
		return 0;
	}
	return devm_add_action_or_reset(dev, sdxi_disable_page_faults, dev);
}

#endif
#endif
