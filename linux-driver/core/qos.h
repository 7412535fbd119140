/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * AMD's QoS group shares the bandwidth of a PF and its VFs among pools. A PCI reset clears
 * the pools, so the driver keeps a copy of every setting, and sends them all again whenever
 * the PF starts. The copy also lets a request be checked without asking the function.
 *
 * Locking: the PF's lock covers everything here, except where a comment says otherwise.
 */
#ifndef SDXI_DRIVER_QOS_H
#define SDXI_DRIVER_QOS_H

#include <sdxi/qos.h>

#include "sdxi.h"

/* Bandwidths are in MB/s, and are multiples of the granularity. */
struct sdxi_qos_pool {
	bool active;
	u32 maxbw, minbw;
};

/**
 * struct sdxi_qos_member - where a function and its contexts belong
 * @pool: the function's pool
 * @cxt_pools: for each context, its own pool plus 1, or 0 if it follows the function.
 *	This is NULL until a context joins a pool, and may be tested without the lock.
 */
struct sdxi_qos_member {
	u16 pool;
	u16 *cxt_pools;
};

/**
 * struct sdxi_qos - the QoS group of a PF, which lasts as long as its sdxi_dev
 * @sdxi: the PF
 * @type: the group's type
 * @cap: the capability record
 * @max_pools: from @cap, counting pool 0
 * @granularity: from @cap, and at least 1
 * @report: where the function writes records
 * @report_dma: its address for the function
 * @report_room: its size, which suits the longest report
 * @device_maxbw: the limit of the whole device
 * @pools: has @max_pools entries
 * @vfs: this many VFs are enabled, and will stay so while the lock is held
 * @failed_restores: how often in a row the function has not taken the settings back
 * @max_members: the length of @members
 * @members: the PF, and then each VF that it can have
 */
struct sdxi_qos {
	struct sdxi_dev *sdxi;
	unsigned int type;
	struct sdxi_qos_cap cap;
	unsigned int max_pools;
	u32 granularity;

	struct sdxi_qos_report *report;
	dma_addr_t report_dma;
	size_t report_room;

	u32 device_maxbw;
	struct sdxi_qos_pool *pools;
	unsigned int vfs;
	unsigned int failed_restores;
	unsigned int max_members;
	struct sdxi_qos_member members[] __counted_by(max_members);
};

int sdxi_qos_ready(struct sdxi_qos *qos);
unsigned int sdxi_qos_vfs(const struct sdxi_qos *qos);

/*
 * These need sdxi_qos_ready() to have succeeded, and arguments that break no rule: the
 * function may answer a bad one by stopping its admin context.
 */
int sdxi_qos_set_limit(struct sdxi_qos *qos, u32 maxbw);
int sdxi_qos_set_pool(struct sdxi_qos *qos, unsigned int pool, u32 maxbw, u32 minbw);
int sdxi_qos_destroy_pool(struct sdxi_qos *qos, unsigned int pool);
int sdxi_qos_join(struct sdxi_qos *qos, unsigned int pool, struct sdxi_qos_target target);
ssize_t sdxi_qos_query(struct sdxi_qos *qos, enum sdxi_qos_query query, unsigned int pool,
		       struct sdxi_qos_target target);

#endif
