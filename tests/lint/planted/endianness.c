// SPDX-License-Identifier: GPL-2.0-only
/* A bug that sparse must find, or it is not looking. */
#include <linux/module.h>
#include <sdxi/tables.h>

static int __init planted_init(void)
{
	struct sdxi_cxt_ctl ctl;

	ctl.ds_ring_sz = 64;	/* lacks cpu_to_le32() */
	return le32_to_cpu(ctl.ds_ring_sz);
}
module_init(planted_init);
