// SPDX-License-Identifier: GPL-2.0-only
/* The module is the core, together with the interfaces that Kconfig has chosen. */
#include <linux/module.h>

#include "core/interface.h"
#include "dma/interface.h"
#include "user/interface.h"

static const struct sdxi_interface * const sdxi_interfaces[] = {
#ifdef CONFIG_SDXI_DMA
	&sdxi_dma_interface,
#endif
#ifdef CONFIG_SDXI_USER
	&sdxi_user_interface,
#endif
	NULL
};

static int __init sdxi_init(void)
{
	return sdxi_core_init(sdxi_interfaces);
}
module_init(sdxi_init);

static void __exit sdxi_exit(void)
{
	sdxi_core_exit();
}
module_exit(sdxi_exit);

MODULE_DESCRIPTION("SDXI data mover driver");
MODULE_LICENSE("GPL");
