/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An interface offers functions to one kind of client. The core calls it only
 * through these operations, and through the sdxi_cxt_ops of its contexts.
 */
#ifndef SDXI_INTERFACE_H
#define SDXI_INTERFACE_H

struct sdxi_dev;

/**
 * struct sdxi_interface - what the core tells an interface
 * @load: The module is being loaded, and has no function yet.
 * @unload: The module is being unloaded, and every function has been freed.
 * @alloc: A function has been found, and is about to start for the first time.
 * @free: The last reference to a function has gone. This is called even if
 *	@alloc failed or was never reached.
 * @add: The function works, and its class device is about to appear.
 * @remove: The function is about to stop for good, and must get no new clients.
 * @stopped: The function has stopped for good, and its contexts are revoked.
 *	Nothing that depends on the PCI device may outlast this call.
 * @reset_prepare: The function has stopped, and Linux is about to detach it from
 *	its IOMMU domains and reset it.
 * @reset_done: The domains are attached again, and the function is about to
 *	start. The pairs of calls for two resets may overlap.
 *
 * Every operation is optional, and is called without the function's lock.
 */
struct sdxi_interface {
	int (*load)(void);
	void (*unload)(void);
	int (*alloc)(struct sdxi_dev *sdxi);
	void (*free)(struct sdxi_dev *sdxi);
	int (*add)(struct sdxi_dev *sdxi);
	void (*remove)(struct sdxi_dev *sdxi);
	void (*stopped)(struct sdxi_dev *sdxi);
	void (*reset_prepare)(struct sdxi_dev *sdxi);
	void (*reset_done)(struct sdxi_dev *sdxi);
};

/* The array of interfaces ends with NULL, and must last until sdxi_core_exit(). */
int sdxi_core_init(const struct sdxi_interface * const *interfaces);
void sdxi_core_exit(void);

#endif
