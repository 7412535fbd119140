// SPDX-License-Identifier: GPL-2.0-only
/*
 * These are the ops of SDXI_ADMIN_VENDOR for AMD's QoS group. A descriptor that breaks a
 * rule would stop the admin context, and with it everyone's work. So each request is
 * checked in full and then carried out, without letting go of the function's lock.
 */
#include <linux/capability.h>
#include <linux/math.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/qos.h"
#include "user.h"

struct sdxi_qos_call {
	struct sdxi_qos *qos;
	struct sdxi_reason *reason;
	union {
		struct sdxi_qos_devupd_in devupd;
		struct sdxi_qos_poolupd_in poolupd;
		struct sdxi_qos_fnupd_in fnupd;
		struct sdxi_qos_tel_in tel;
	} in;
	void *out;	/* This is a copy of the output, to be passed on without the lock. */
	size_t out_size;
};

static int sdxi_qos_put_output(struct sdxi_qos_call *call, const void *data, size_t size)
{
	call->out = kvmemdup(data, size, GFP_KERNEL);
	call->out_size = size;
	return call->out ? 0 : -ENOMEM;
}

static int sdxi_qos_refuse_reserved(struct sdxi_qos_call *call)
{
	return sdxi_explain(call->reason, -EINVAL, "a reserved byte or flag is set");
}

/* Checks that a pool exists or, for one that is to be created, that it does not. */
static int sdxi_qos_check_pool(struct sdxi_qos_call *call, u16 *pool, bool must_exist)
{
	const struct sdxi_qos *qos = call->qos;

	if (*pool >= qos->max_pools)
		return sdxi_explain(call->reason, -EINVAL, "the last pool is %u, so %u is too high",
				    qos->max_pools - 1, *pool);
	*pool = array_index_nospec(*pool, qos->max_pools);
	if (qos->pools[*pool].active == must_exist)
		return 0;
	if (must_exist)
		return sdxi_explain(call->reason, -ENOENT, "there is no pool %u", *pool);
	return sdxi_explain(call->reason, -EEXIST, "pool %u exists already", *pool);
}

static int sdxi_qos_check_vf(struct sdxi_qos_call *call, u16 vf_num)
{
	unsigned int vfs = sdxi_qos_vfs(call->qos);

	if (vf_num < vfs)
		return 0;
	return sdxi_explain(call->reason, -EINVAL,
			    "there is no VF %u: %u are enabled, and the first is VF 0",
			    vf_num, vfs);
}

/* A VF is taken to have as many contexts as its PF. */
static int sdxi_qos_check_cxts(struct sdxi_qos_call *call, u16 first, u16 last)
{
	const struct sdxi_qos *qos = call->qos;

	if (!(le16_to_cpu(qos->cap.features) & SDXI_QOS_CXT_MEMBERS))
		return sdxi_explain(call->reason, -EINVAL,
				    "on this device, only whole functions can be in a pool");
	if (first > last)
		return sdxi_explain(call->reason, -EINVAL,
				    "the range of contexts from %u to %u is reversed", first, last);
	if (first > qos->sdxi->max_cxt)
		return sdxi_explain(call->reason, -EINVAL,
				    "the last context is %u, so %u is too high",
				    qos->sdxi->max_cxt, first);
	return 0;
}

/* Fills in a zeroed @target from the fields to which @flags gives a meaning. */
static int sdxi_qos_check_target(struct sdxi_qos_call *call, struct sdxi_qos_target *target,
				 u16 flags, u16 vf_num, u16 first_cxt, u16 last_cxt)
{
	int err;

	if (flags & SDXI_QOS_FLAG_VF) {
		err = sdxi_qos_check_vf(call, vf_num);
		if (err)
			return err;
		target->vf = true;
		target->vf_num = array_index_nospec(vf_num, call->qos->vfs);
	}
	if (flags & SDXI_QOS_FLAG_CXT) {
		err = sdxi_qos_check_cxts(call, first_cxt, last_cxt);
		if (err)
			return err;
		target->cxt = true;
		target->cxt_start = first_cxt;
		target->cxt_end = min_t(u32, last_cxt, call->qos->sdxi->max_cxt);
	}
	return 0;
}

static u64 sdxi_qos_reserved(const struct sdxi_qos *qos)
{
	u64 sum = 0;

	for (unsigned int i = 0; i < qos->max_pools; i++)
		sum += qos->pools[i].minbw;
	return sum;
}

static int sdxi_qos_cap(struct sdxi_qos_call *call)
{
	return sdxi_qos_put_output(call, &call->qos->cap, sizeof(call->qos->cap));
}

static int sdxi_qos_devupd(struct sdxi_qos_call *call)
{
	struct sdxi_qos *qos = call->qos;
	u32 maxbw = rounddown(call->in.devupd.device_maxbw, qos->granularity);
	u32 highest = le32_to_cpu(qos->cap.max_device_maxbw);
	u64 reserved = sdxi_qos_reserved(qos);

	if (maxbw > highest)
		return sdxi_explain(call->reason, -EINVAL,
				    "a limit of %u MB/s is above the device's highest, %u MB/s",
				    maxbw, highest);
	if (maxbw < reserved)
		return sdxi_explain(call->reason, -EINVAL,
				    "a limit of %u MB/s is below the %llu MB/s that the pools reserve",
				    maxbw, reserved);
	return sdxi_qos_set_limit(qos, maxbw);
}

static int sdxi_qos_poolupd(struct sdxi_qos_call *call)
{
	struct sdxi_qos_poolupd_in *in = &call->in.poolupd;
	struct sdxi_qos *qos = call->qos;
	u32 maxbw = rounddown(in->pool_maxbw, qos->granularity);
	u32 minbw = rounddown(in->pool_minbw, qos->granularity);
	u64 reserved;
	int err;

	if (in->rsvd0)
		return sdxi_qos_refuse_reserved(call);
	if (in->operation > SDXI_QOS_DESTROY)
		return sdxi_explain(call->reason, -EINVAL, "operation %u is unknown",
				    in->operation);
	err = sdxi_qos_check_pool(call, &in->pool_num, in->operation != SDXI_QOS_CREATE);
	if (err)
		return err;

	if (in->operation == SDXI_QOS_DESTROY) {
		if (!in->pool_num)
			return sdxi_explain(call->reason, -EINVAL, "pool 0 cannot be destroyed");
		return sdxi_qos_destroy_pool(qos, in->pool_num);
	}

	if (minbw > maxbw)
		return sdxi_explain(call->reason, -EINVAL,
				    "a reserve of %u MB/s is above the pool's ceiling of %u MB/s",
				    minbw, maxbw);
	reserved = sdxi_qos_reserved(qos) - qos->pools[in->pool_num].minbw + minbw;
	if (reserved > qos->device_maxbw)
		return sdxi_explain(call->reason, -EINVAL,
				    "the pools would reserve %llu MB/s, above the device's limit of %u MB/s",
				    reserved, qos->device_maxbw);
	return sdxi_qos_set_pool(qos, in->pool_num, maxbw, minbw);
}

static int sdxi_qos_fnupd(struct sdxi_qos_call *call)
{
	struct sdxi_qos_fnupd_in *in = &call->in.fnupd;
	struct sdxi_qos_target target = {};
	int err;

	if (in->rsvd0 || in->flags & ~(SDXI_QOS_FLAG_CXT | SDXI_QOS_FLAG_VF))
		return sdxi_qos_refuse_reserved(call);
	err = sdxi_qos_check_pool(call, &in->pool_num, true);
	if (err)
		return err;
	err = sdxi_qos_check_target(call, &target, in->flags, in->vf_num, in->cxt_start,
				    in->cxt_end);
	if (err)
		return err;
	return sdxi_qos_join(call->qos, in->pool_num, target);
}

static int sdxi_qos_tel(struct sdxi_qos_call *call)
{
	struct sdxi_qos_tel_in *in = &call->in.tel;
	struct sdxi_qos_target target = {};
	unsigned int pool = 0;
	ssize_t size;
	int err = 0;

	if (!mem_is_zero(in->rsvd0, sizeof(in->rsvd0)) ||
	    in->flags & ~(SDXI_QOS_FLAG_CXT | SDXI_QOS_FLAG_VF))
		return sdxi_qos_refuse_reserved(call);

	switch (in->query) {
	case SDXI_QOS_QUERY_DEVICE:
	case SDXI_QOS_QUERY_ACTIVE_POOLS:
		break;
	case SDXI_QOS_QUERY_POOL:
	case SDXI_QOS_QUERY_MEMBERS:
	case SDXI_QOS_QUERY_VARIANCE:
		err = sdxi_qos_check_pool(call, &in->pool_num, true);
		pool = in->pool_num;
		break;
	case SDXI_QOS_QUERY_ASSIGNMENT:
		err = sdxi_qos_check_target(call, &target, in->flags, in->vf_num, in->cxt_num,
					    in->cxt_num);
		break;
	default:
		return sdxi_explain(call->reason, -EINVAL, "query %u is unknown", in->query);
	}
	if (err)
		return err;

	size = sdxi_qos_query(call->qos, in->query, pool, target);
	return size < 0 ? size : sdxi_qos_put_output(call, call->qos->report, size);
}

static const struct sdxi_qos_handler {
	int (*handle)(struct sdxi_qos_call *call);
	u32 in_size;
	bool has_output;
} sdxi_qos_handlers[] = {
	[SDXI_QOS_OP_CAP] = { sdxi_qos_cap, 0, true },
	[SDXI_QOS_OP_DEVUPD] = { sdxi_qos_devupd, sizeof(struct sdxi_qos_devupd_in) },
	[SDXI_QOS_OP_POOLUPD] = { sdxi_qos_poolupd, sizeof(struct sdxi_qos_poolupd_in) },
	[SDXI_QOS_OP_FNUPD] = { sdxi_qos_fnupd, sizeof(struct sdxi_qos_fnupd_in) },
	[SDXI_QOS_OP_TEL] = { sdxi_qos_tel, sizeof(struct sdxi_qos_tel_in), true },
};

/* A null output with no room is how a caller asks for the size. */
static int sdxi_qos_check_buffers(const struct sdxi_admin_vendor_args *args,
				  const struct sdxi_qos_handler *handler,
				  struct sdxi_reason *reason)
{
	if (args->in_size != handler->in_size)
		return sdxi_explain(reason, -EINVAL, "op %u takes %u bytes of input, not %u",
				    args->op, handler->in_size, args->in_size);
	if (!args->in_size && args->in_uptr)
		return sdxi_explain(reason, -EINVAL, "op %u has no input", args->op);
	if (!handler->has_output && (args->out_uptr || args->out_size))
		return sdxi_explain(reason, -EINVAL, "op %u has no output", args->op);
	if ((args->in_size && !args->in_uptr) || (args->out_size && !args->out_uptr))
		return sdxi_explain(reason, -EINVAL, "a buffer is null");
	return 0;
}

static int sdxi_qos_copy_out(struct sdxi_qos_call *call, struct sdxi_admin_vendor_args *args)
{
	u32 room = args->out_size;

	args->out_size = call->out_size;
	if (room < call->out_size)
		return sdxi_explain(call->reason, -ENOSPC, "the output takes %zu bytes, not %u",
				    call->out_size, room);
	return copy_to_user(u64_to_user_ptr(args->out_uptr), call->out, call->out_size) ?
	       -EFAULT : 0;
}

static int sdxi_qos_explain_absence(struct sdxi_dev *sdxi, struct sdxi_reason *reason)
{
	if (!sdxi_has_discovery(sdxi))
		return sdxi_explain(reason, -EOPNOTSUPP, "QoS needs a function of SDXI 1.1");
	if (sdxi->cap0 & SDXI_CAP0_VF)
		return sdxi_explain(reason, -EOPNOTSUPP, "only a physical function controls QoS");
	return sdxi_explain(reason, -EOPNOTSUPP, "the function lacks the QoS group");
}

/* Handles SDXI_ADMIN_VENDOR for the GUID of QoS. */
int sdxi_qos_request(struct sdxi_call *request)
{
	struct sdxi_admin_vendor_args *args = &request->args.admin_vendor;
	struct sdxi_qos_call call = { .qos = request->sdxi->qos, .reason = &request->reason };
	static const struct sdxi_qos_handler probe;
	const struct sdxi_qos_handler *handler;
	int err;

	if (!call.qos)
		return sdxi_qos_explain_absence(request->sdxi, call.reason);
	if (args->timeout_ms > SDXI_VENDOR_MAX_TIMEOUT_MS)
		return sdxi_explain(call.reason, -EINVAL, "timeout_ms is above %u",
				    SDXI_VENDOR_MAX_TIMEOUT_MS);
	if (!args->op)
		return sdxi_qos_check_buffers(args, &probe, call.reason);
	if (!capable(CAP_SYS_ADMIN))
		return sdxi_explain(call.reason, -EPERM, "QoS takes CAP_SYS_ADMIN");
	if (args->op >= ARRAY_SIZE(sdxi_qos_handlers))
		return sdxi_explain(call.reason, -EOPNOTSUPP, "op %u is unknown", args->op);

	handler = &sdxi_qos_handlers[array_index_nospec(args->op, ARRAY_SIZE(sdxi_qos_handlers))];
	err = sdxi_qos_check_buffers(args, handler, call.reason);
	if (err)
		return err;
	if (copy_from_user(&call.in, u64_to_user_ptr(args->in_uptr), handler->in_size))
		return -EFAULT;

	scoped_guard(mutex, &request->sdxi->lock)
		err = sdxi_qos_ready(call.qos) ?: handler->handle(&call);
	if (err == -EIO)
		args->cst_flags = SDXI_CST_ER;
	if (!err && handler->has_output)
		err = sdxi_qos_copy_out(&call, args);
	kvfree(call.out);
	return err;
}
