// SPDX-License-Identifier: GPL-2.0-only
/* This file keeps the driver's copy of the QoS settings and the function's alike. See qos.h. */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "qos.h"

#define SDXI_QOS_RESTORE_TRIES	3
#define SDXI_QOS_BITMAP_BYTES	BITS_TO_BYTES(FIELD_MAX(SDXI_QOS_MAX_POOLS))

static const struct sdxi_qos_target sdxi_qos_whole_pf;

static struct sdxi_qos_member *sdxi_qos_member(struct sdxi_qos *qos, struct sdxi_qos_target target)
{
	return &qos->members[target.vf ? target.vf_num + 1 : 0];
}

static void sdxi_qos_member_reset(struct sdxi_qos_member *member, unsigned int pool)
{
	member->pool = pool;
	kvfree(member->cxt_pools);
	WRITE_ONCE(member->cxt_pools, NULL);
}

/* Returns how many VFs may be named. Firmware can leave them off after system sleep. */
unsigned int sdxi_qos_vfs(const struct sdxi_qos *qos)
{
	struct pci_dev *pdev = qos->sdxi->pdev;
	u16 sriov, ctrl;

	if (!qos->vfs)
		return 0;
	sriov = pci_find_ext_capability(pdev, PCI_EXT_CAP_ID_SRIOV);
	if (!sriov || pci_read_config_word(pdev, sriov + PCI_SRIOV_CTRL, &ctrl))
		return 0;
	return ctrl & PCI_SRIOV_CTRL_VFE ? qos->vfs : 0;
}

static int sdxi_qos_send_limit(struct sdxi_qos *qos, u32 maxbw)
{
	struct sdxi_desc desc;

	sdxi_prep_qos_devupd(&desc, qos->type, maxbw);
	return sdxi_admin_run(qos->sdxi, &desc, 1);
}

static int sdxi_qos_send_pool(struct sdxi_qos *qos, enum sdxi_qos_operation operation,
			      unsigned int pool, u32 maxbw, u32 minbw)
{
	struct sdxi_desc desc;

	sdxi_prep_qos_poolupd(&desc, qos->type, operation, pool, maxbw, minbw);
	return sdxi_admin_run(qos->sdxi, &desc, 1);
}

static int sdxi_qos_send_join(struct sdxi_qos *qos, unsigned int pool,
			      struct sdxi_qos_target target)
{
	struct sdxi_desc desc;

	sdxi_prep_qos_fnupd(&desc, qos->type, pool, target);
	return sdxi_admin_run(qos->sdxi, &desc, 1);
}

/* Has a report written to qos->report, and returns its size. */
ssize_t sdxi_qos_query(struct sdxi_qos *qos, enum sdxi_qos_query query, unsigned int pool,
		       struct sdxi_qos_target target)
{
	u64 size = sizeof(*qos->report);
	struct sdxi_desc desc;
	int err;

	memset(qos->report, 0, qos->report_room);
	sdxi_prep_qos_tel(&desc, qos->type, qos->report_dma, query, pool, target);
	err = sdxi_admin_run(qos->sdxi, &desc, 1);
	if (err)
		return err;

	if (query == SDXI_QOS_QUERY_ACTIVE_POOLS)
		size += BITS_TO_BYTES(qos->max_pools);
	else if (query == SDXI_QOS_QUERY_MEMBERS)
		size += le32_to_cpu(qos->report->members.bytes);
	return size <= qos->report_room ? size : -EIO;
}

/* Reads a bit of the last report, which must be the one of active pools. */
static bool sdxi_qos_reported_active(const struct sdxi_qos *qos, unsigned int pool)
{
	const u8 *bitmap = (const u8 *)(qos->report + 1);

	return bitmap[pool / BITS_PER_BYTE] & BIT(pool % BITS_PER_BYTE);
}

int sdxi_qos_set_limit(struct sdxi_qos *qos, u32 maxbw)
{
	int err = sdxi_qos_send_limit(qos, maxbw);

	if (!err)
		qos->device_maxbw = maxbw;
	return err;
}

/* Creates or updates a pool. */
int sdxi_qos_set_pool(struct sdxi_qos *qos, unsigned int pool, u32 maxbw, u32 minbw)
{
	int err = sdxi_qos_send_pool(qos, qos->pools[pool].active ? SDXI_QOS_UPDATE :
				     SDXI_QOS_CREATE, pool, maxbw, minbw);

	if (!err)
		qos->pools[pool] = (struct sdxi_qos_pool){ true, maxbw, minbw };
	return err;
}

int sdxi_qos_destroy_pool(struct sdxi_qos *qos, unsigned int pool)
{
	int err = sdxi_qos_send_pool(qos, SDXI_QOS_DESTROY, pool, 0, 0);

	if (err)
		return err;
	qos->pools[pool] = (struct sdxi_qos_pool){};
	for (unsigned int i = 0; i < qos->max_members; i++) {
		struct sdxi_qos_member *member = &qos->members[i];

		if (member->pool == pool)
			member->pool = 0;
		for (u32 id = 0; member->cxt_pools && id <= qos->sdxi->max_cxt; id++)
			if (member->cxt_pools[id] == pool + 1)
				member->cxt_pools[id] = 1;
	}
	return 0;
}

int sdxi_qos_join(struct sdxi_qos *qos, unsigned int pool, struct sdxi_qos_target target)
{
	struct sdxi_qos_member *member = sdxi_qos_member(qos, target);
	int err;

	if (target.cxt && !member->cxt_pools) {
		WRITE_ONCE(member->cxt_pools,
			   kvcalloc(qos->sdxi->max_cxt + 1, sizeof(u16), GFP_KERNEL));
		if (!member->cxt_pools)
			return -ENOMEM;
	}
	err = sdxi_qos_send_join(qos, pool, target);
	if (err)
		return err;

	if (target.cxt)
		memset16(member->cxt_pools + target.cxt_start, pool + 1,
			 target.cxt_end - target.cxt_start + 1);
	else
		sdxi_qos_member_reset(member, pool);
	return 0;
}

/*
 * The function may have all of its old pools, or none, or differ by one operation that
 * failed. The reserves go to 0 first and come back last, so that no step breaks a rule.
 */
static int sdxi_qos_restore_pools(struct sdxi_qos *qos)
{
	ssize_t size = sdxi_qos_query(qos, SDXI_QOS_QUERY_ACTIVE_POOLS, 0, sdxi_qos_whole_pf);
	int err = size < 0 ? size : 0;

	for (unsigned int i = 0; !err && i < qos->max_pools; i++) {
		bool exists = sdxi_qos_reported_active(qos, i);

		if (qos->pools[i].active)
			err = sdxi_qos_send_pool(qos, exists ? SDXI_QOS_UPDATE : SDXI_QOS_CREATE, i,
						 qos->pools[i].maxbw, 0);
		else if (exists)
			err = sdxi_qos_send_pool(qos, SDXI_QOS_DESTROY, i, 0, 0);
	}
	if (!err)
		err = sdxi_qos_send_limit(qos, qos->device_maxbw);
	for (unsigned int i = 0; !err && i < qos->max_pools; i++)
		if (qos->pools[i].minbw)
			err = sdxi_qos_send_pool(qos, SDXI_QOS_UPDATE, i, qos->pools[i].maxbw,
						 qos->pools[i].minbw);
	return err;
}

/* Sends a function's pool, and then each run of contexts that have a pool of their own. */
static int sdxi_qos_restore_member(struct sdxi_qos *qos, struct sdxi_qos_target target)
{
	const struct sdxi_qos_member *member = sdxi_qos_member(qos, target);
	const u16 *pools = member->cxt_pools;
	int err = sdxi_qos_send_join(qos, member->pool, target);

	target.cxt = true;
	for (u32 id = 0; !err && pools && id <= qos->sdxi->max_cxt; id++) {
		if (!pools[id])
			continue;
		target.cxt_start = id;
		while (id < qos->sdxi->max_cxt && pools[id + 1] == pools[id])
			id++;
		target.cxt_end = id;
		err = sdxi_qos_send_join(qos, pools[id] - 1, target);
	}
	return err;
}

static int sdxi_qos_restore_all(struct sdxi_qos *qos)
{
	unsigned int vfs = sdxi_qos_vfs(qos);
	int err = sdxi_qos_restore_pools(qos);

	if (!err)
		err = sdxi_qos_restore_member(qos, sdxi_qos_whole_pf);
	for (unsigned int i = 0; !err && i < vfs; i++)
		err = sdxi_qos_restore_member(qos, (struct sdxi_qos_target){ .vf = true,
									     .vf_num = i });
	qos->failed_restores = err ? qos->failed_restores + 1 : 0;
	return err;
}

/*
 * Gives a function that has just started its settings back, before any context runs. An
 * error means that it is being restarted, so one that keeps refusing has to run without.
 */
int sdxi_qos_restore(struct sdxi_dev *sdxi)
{
	if (!sdxi->qos)
		return 0;
	if (sdxi->qos->failed_restores < SDXI_QOS_RESTORE_TRIES)
		return sdxi_qos_restore_all(sdxi->qos);
	dev_err(sdxi->dev, "the QoS settings are not in force: the next QoS request tries again\n");
	return 0;
}

/* Returns 0 if the function is active and agrees with the copy, or -EAGAIN if it is stopped. */
int sdxi_qos_ready(struct sdxi_qos *qos)
{
	lockdep_assert_held(&qos->sdxi->lock);
	if (qos->sdxi->state != SDXI_ACTIVE)
		return -EAGAIN;
	return qos->failed_restores ? sdxi_qos_restore_all(qos) : 0;
}

static void sdxi_qos_release_number(struct sdxi_qos *qos, struct sdxi_qos_target target)
{
	struct sdxi_qos_member *member = sdxi_qos_member(qos, target);

	if (!member->cxt_pools || target.cxt_start > qos->sdxi->max_cxt ||
	    !member->cxt_pools[target.cxt_start])
		return;
	member->cxt_pools[target.cxt_start] = 0;

	/* Only a move of the whole function ends a context's own membership. */
	if (mem_is_zero(member->cxt_pools, (qos->sdxi->max_cxt + 1) * sizeof(u16))) {
		sdxi_qos_member_reset(member, member->pool);
		target = (struct sdxi_qos_target){ .vf = target.vf, .vf_num = target.vf_num };
	}

	/* If the PF is stopped, or this halts it, it gets the change when it starts again. */
	if (qos->sdxi->state == SDXI_ACTIVE && !qos->failed_restores &&
	    (!target.vf || target.vf_num < sdxi_qos_vfs(qos)))
		sdxi_qos_send_join(qos, member->pool, target);
}

/*
 * Returns the number of a context that has ended to its function's pool, so that its next
 * owner inherits nothing. This needs the lock of the context's function, and for a VF it
 * takes that of the PF.
 */
void sdxi_qos_forget_cxt(struct sdxi_cxt *cxt)
{
	struct sdxi_qos_target target = { .cxt = true, .cxt_start = cxt->id, .cxt_end = cxt->id };
	struct sdxi_dev *sdxi = cxt->sdxi, *pf = sdxi->pf;

	if (sdxi->qos)
		sdxi_qos_release_number(sdxi->qos, target);
	if (!pf || !pf->qos)
		return;

	target.vf = true;
	target.vf_num = pci_iov_vf_id(sdxi->pdev);
	if (!READ_ONCE(sdxi_qos_member(pf->qos, target)->cxt_pools))
		return;
	mutex_lock_nested(&pf->lock, SINGLE_DEPTH_NESTING);
	sdxi_qos_release_number(pf->qos, target);
	mutex_unlock(&pf->lock);
}

/* On return no descriptor names a VF, until sdxi_qos_vfs_changed(). This takes the lock. */
void sdxi_qos_vfs_changing(struct sdxi_dev *sdxi)
{
	guard(mutex)(&sdxi->lock);
	if (sdxi->qos)
		sdxi->qos->vfs = 0;
}

/* A VF that is disabled leaves its pool. This takes the lock. */
void sdxi_qos_vfs_changed(struct sdxi_dev *sdxi)
{
	struct sdxi_qos *qos = sdxi->qos;

	if (!qos)
		return;
	guard(mutex)(&sdxi->lock);
	qos->vfs = pci_num_vf(sdxi->pdev);
	for (unsigned int i = qos->vfs + 1; i < qos->max_members; i++)
		sdxi_qos_member_reset(&qos->members[i], 0);
}

static int sdxi_qos_read_cap(struct sdxi_qos *qos)
{
	struct sdxi_desc desc;
	int err;

	sdxi_prep_qos_cap(&desc, qos->type, qos->report_dma);
	err = sdxi_admin_run(qos->sdxi, &desc, 1);
	if (err)
		return err;
	memcpy(&qos->cap, qos->report, sizeof(qos->cap));
	qos->max_pools = le32_get_bits(qos->cap.pools, SDXI_QOS_MAX_POOLS);
	qos->granularity = le32_to_cpu(qos->cap.granularity) ?: 1;
	if (!qos->max_pools)
		return -EPROTO;
	qos->pools = kzalloc_objs(*qos->pools, qos->max_pools);
	return qos->pools ? 0 : -ENOMEM;
}

static int sdxi_qos_read_pools(struct sdxi_qos *qos)
{
	ssize_t ret = sdxi_qos_query(qos, SDXI_QOS_QUERY_ACTIVE_POOLS, 0, sdxi_qos_whole_pf);

	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < qos->max_pools; i++)
		qos->pools[i].active = sdxi_qos_reported_active(qos, i);

	for (unsigned int i = 0; i < qos->max_pools; i++) {
		if (!qos->pools[i].active)
			continue;
		ret = sdxi_qos_query(qos, SDXI_QOS_QUERY_POOL, i, sdxi_qos_whole_pf);
		if (ret < 0)
			return ret;
		qos->pools[i].maxbw = le32_to_cpu(qos->report->pool.maxbw);
		qos->pools[i].minbw = le32_to_cpu(qos->report->pool.minbw);
	}
	return 0;
}

/* Takes over what firmware or an earlier driver has set, except for the pools of contexts. */
static int sdxi_qos_adopt(struct sdxi_qos *qos)
{
	unsigned int pool;
	ssize_t ret;

	guard(mutex)(&qos->sdxi->lock);
	ret = sdxi_qos_read_cap(qos) ?: sdxi_qos_read_pools(qos);
	if (ret)
		return ret;

	ret = sdxi_qos_query(qos, SDXI_QOS_QUERY_DEVICE, 0, sdxi_qos_whole_pf);
	if (ret < 0)
		return ret;
	qos->device_maxbw = le32_to_cpu(qos->report->device.device_maxbw);

	ret = sdxi_qos_query(qos, SDXI_QOS_QUERY_ASSIGNMENT, 0, sdxi_qos_whole_pf);
	if (ret < 0)
		return ret;
	pool = le16_to_cpu(qos->report->assignment.pool_num);
	if (pool >= qos->max_pools || !qos->pools[pool].active)
		return -EPROTO;
	return sdxi_qos_join(qos, pool, sdxi_qos_whole_pf);
}

void sdxi_qos_free(struct sdxi_qos *qos)
{
	if (!qos)
		return;
	for (unsigned int i = 0; i < qos->max_members; i++)
		kvfree(qos->members[i].cxt_pools);
	kfree(qos->pools);
	kvfree(qos);
}

/* Sets sdxi->qos if the function has the group. This takes the lock. */
int sdxi_qos_init(struct sdxi_dev *sdxi)
{
	unsigned int members = pci_sriov_get_totalvfs(sdxi->pdev) + 1;
	int type = sdxi_find_op_group(sdxi, &sdxi_qos_guid), err;
	struct sdxi_qos *qos;

	if (type < SDXI_FIRST_DISCOVERED_TYPE || sdxi->cap0 & SDXI_CAP0_VF ||
	    (type <= SDXI_LAST_GATED_TYPE && !(sdxi->admin.op_groups & BIT(type))))
		return 0;

	qos = kvzalloc_flex(*qos, members, members);
	if (!qos)
		return -ENOMEM;
	qos->max_members = members;
	qos->sdxi = sdxi;
	qos->type = type;
	qos->vfs = pci_num_vf(sdxi->pdev);
	qos->report_room = sizeof(*qos->report) +
			   max_t(size_t, members * SDXI_QOS_MEMBER_BYTES, SDXI_QOS_BITMAP_BYTES);
	qos->report = dmam_alloc_coherent(sdxi->dev, qos->report_room, &qos->report_dma,
					  GFP_KERNEL);
	err = qos->report ? sdxi_qos_adopt(qos) : -ENOMEM;
	if (err) {
		sdxi_qos_free(qos);
		return dev_err_probe(sdxi->dev, err, "cannot read the QoS settings\n");
	}

	guard(mutex)(&sdxi->lock);
	sdxi->qos = qos;
	return 0;
}
