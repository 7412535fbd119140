// SPDX-License-Identifier: GPL-2.0-only
/* Each function here calls one operation of every interface. See interface.h. */
#include "interface.h"
#include "sdxi.h"

static const struct sdxi_interface * const *sdxi_interfaces;

/* Calls @op of the interfaces that come before @end, or of all if @end is NULL. */
#define SDXI_NOTIFY(end, op, ...)							\
do {											\
	for (typeof(sdxi_interfaces) each = sdxi_interfaces; *each != (end); each++)	\
		if ((*each)->op)							\
			(*each)->op(__VA_ARGS__);					\
} while (0)

int sdxi_interfaces_load(const struct sdxi_interface * const *interfaces)
{
	sdxi_interfaces = interfaces;
	for (unsigned int i = 0; interfaces[i]; i++) {
		int err = interfaces[i]->load ? interfaces[i]->load() : 0;

		if (err) {
			SDXI_NOTIFY(interfaces[i], unload);
			return err;
		}
	}
	return 0;
}

void sdxi_interfaces_unload(void)
{
	SDXI_NOTIFY(NULL, unload);
}

int sdxi_interfaces_alloc(struct sdxi_dev *sdxi)
{
	for (unsigned int i = 0; sdxi_interfaces[i]; i++) {
		int err = sdxi_interfaces[i]->alloc ? sdxi_interfaces[i]->alloc(sdxi) : 0;

		if (err)
			return err;
	}
	return 0;
}

void sdxi_interfaces_free(struct sdxi_dev *sdxi)
{
	SDXI_NOTIFY(NULL, free, sdxi);
}

int sdxi_interfaces_add(struct sdxi_dev *sdxi)
{
	for (unsigned int i = 0; sdxi_interfaces[i]; i++) {
		int err = sdxi_interfaces[i]->add ? sdxi_interfaces[i]->add(sdxi) : 0;

		if (err) {
			SDXI_NOTIFY(sdxi_interfaces[i], remove, sdxi);
			return err;
		}
	}
	return 0;
}

void sdxi_interfaces_remove(struct sdxi_dev *sdxi)
{
	SDXI_NOTIFY(NULL, remove, sdxi);
}

void sdxi_interfaces_stopped(struct sdxi_dev *sdxi)
{
	SDXI_NOTIFY(NULL, stopped, sdxi);
}

void sdxi_interfaces_reset_prepare(struct sdxi_dev *sdxi)
{
	SDXI_NOTIFY(NULL, reset_prepare, sdxi);
}

void sdxi_interfaces_reset_done(struct sdxi_dev *sdxi)
{
	SDXI_NOTIFY(NULL, reset_done, sdxi);
}
