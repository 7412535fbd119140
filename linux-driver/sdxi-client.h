/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * These calls give a module an SDXI context of its own, to run operations that dmaengine
 * has no name for. Build descriptors with <sdxi/desc.h>.
 */
#ifndef SDXI_KERNEL_CLIENT_H
#define SDXI_KERNEL_CLIENT_H

#include <sdxi/desc.h>
#include <sdxi/discovery.h>
#include <sdxi/regs.h>

#include "dma/job.h"

/* This AKey names the addresses that were mapped for sdxi_client_device(). */
#define SDXI_CLIENT_AKEY 0

struct device;
struct sdxi_client;

/**
 * struct sdxi_batch - descriptors that are submitted, and end, as one
 * @descs: as the builders leave them, plus any fence. The driver supplies the
 *	valid bits and completion blocks.
 * @count: at least 1, and not limited by the size of the ring
 * @done: called once, in process context and in the order of submission, when
 *	the function has finished with the batch's memory. It may submit, but
 *	must not wait for the client. @status is 0, -EIO if a descriptor failed,
 *	or -ECANCELED if the batch was cancelled or lost to another failure.
 *
 * The batch and its descriptors belong to the driver until @done is called.
 */
struct sdxi_batch {
	const struct sdxi_desc *descs;
	unsigned int count;
	void (*done)(struct sdxi_batch *batch, int status);

	/* private: */
	struct sdxi_queue_job job;
	int status;
};

struct sdxi_client *sdxi_client_open(const char *name);
void sdxi_client_close(struct sdxi_client *client);
struct device *sdxi_client_device(const struct sdxi_client *client);
u32 sdxi_client_groups(const struct sdxi_client *client);
int sdxi_client_find_group(const struct sdxi_client *client, const struct sdxi_guid *guid);
int sdxi_client_submit(struct sdxi_client *client, struct sdxi_batch *batch);
void sdxi_client_cancel(struct sdxi_client *client);
int sdxi_client_run(struct sdxi_client *client, const struct sdxi_desc *descs,
		    unsigned int count, unsigned long timeout);

#endif
