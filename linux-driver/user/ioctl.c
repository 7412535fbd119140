// SPDX-License-Identifier: GPL-2.0-only
/* This file checks every request in the ABI's order, and copies its argument in and out. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/uaccess.h>

#include "user.h"

enum sdxi_request_flags {
	ON_DEV = BIT(0),
	ON_CXT = BIT(1),
	ON_GRANT = BIT(2),
	NEEDS_ADMIN = BIT(3),
	HAS_ARRAY = BIT(4),
	MAKES_FD = BIT(5),
	IN_ANY_STATE = BIT(6),
};

struct sdxi_request {
	unsigned int cmd;
	int (*handle)(struct sdxi_call *call);
	unsigned int flags;
	struct {
		u8 offset, size;
	} reserved[3];
};

#define RSVD(name, field) {					\
	offsetof(struct sdxi_##name##_args, field),		\
	sizeof_field(struct sdxi_##name##_args, field)		\
}

#define RKEYS (ON_DEV | NEEDS_ADMIN | HAS_ARRAY)
#define AKEYS (ON_CXT | HAS_ARRAY)

static const struct sdxi_request sdxi_requests[] = {
	{ SDXI_GET_UAPI_INFO, sdxi_get_uapi_info, ON_DEV | ON_CXT, { RSVD(uapi_info, rsvd0) } },
	{ SDXI_GET_DEV_INFO, sdxi_get_dev_info, ON_DEV | ON_CXT,
	  { RSVD(dev_info, rsvd0), RSVD(dev_info, rsvd1) } },
	{ SDXI_GET_DEV_ATTR, sdxi_get_dev_attr, ON_DEV | ON_CXT, { RSVD(dev_attr, rsvd0) } },
	{ SDXI_SET_DEV_ATTR, sdxi_set_dev_attr, ON_DEV | NEEDS_ADMIN, { RSVD(dev_attr, rsvd0) } },
	{ SDXI_GET_RKEY_LIST, sdxi_get_key_list, RKEYS, { RSVD(key_list, rsvd0) } },
	{ SDXI_GET_RKEYS, sdxi_get_keys, RKEYS, { RSVD(get_keys, rsvd0) } },
	{ SDXI_SET_RKEYS, sdxi_set_keys, RKEYS, { RSVD(set_keys, rsvd0) } },
	{ SDXI_CREATE_CXT, sdxi_create_cxt, ON_DEV | MAKES_FD },
	{ SDXI_CXT_EVENTFD, sdxi_cxt_eventfd, ON_CXT,
	  { RSVD(cxt_eventfd, rsvd0), RSVD(cxt_eventfd, rsvd1) } },
	{ SDXI_GET_AKEY_LIST, sdxi_get_key_list, AKEYS, { RSVD(key_list, rsvd0) } },
	{ SDXI_GET_AKEYS, sdxi_get_keys, AKEYS, { RSVD(get_keys, rsvd0) } },
	{ SDXI_SET_AKEYS, sdxi_set_keys, AKEYS, { RSVD(set_keys, rsvd0) } },
	{ SDXI_ADMIN_DISC, sdxi_admin_disc, ON_DEV, { RSVD(admin_disc, rsvd0) } },
	{ SDXI_ADMIN_VENDOR, sdxi_admin_vendor, ON_DEV,
	  { RSVD(admin_vendor, rsvd0), RSVD(admin_vendor, rsvd1), RSVD(admin_vendor, rsvd2) } },
	{ SDXI_QUIESCE_CXT, sdxi_quiesce_cxt, ON_CXT | IN_ANY_STATE },
	{ SDXI_CREATE_GRANT, sdxi_create_grant, ON_DEV | ON_CXT | MAKES_FD,
	  { RSVD(create_grant, rsvd0) } },
	{ SDXI_ATTACH_GRANT, sdxi_attach_grant, ON_CXT, { RSVD(attach_grant, rsvd0) } },
	{ SDXI_DETACH_GRANT, sdxi_detach_grant, ON_CXT,
	  { RSVD(detach_grant, rsvd0), RSVD(detach_grant, rsvd1) } },
	{ SDXI_REVOKE_GRANT, sdxi_revoke_grant, ON_GRANT | IN_ANY_STATE },
	{ SDXI_EXPORT_GRANT, sdxi_export_grant, ON_GRANT | NEEDS_ADMIN,
	  { RSVD(export_grant, rsvd0) } },
	{ SDXI_ATTACH_RKEY, sdxi_attach_rkey, ON_CXT | NEEDS_ADMIN, { RSVD(attach_rkey, rsvd0) } },
	{ SDXI_GET_REASON, sdxi_get_reason, ON_DEV | ON_CXT | IN_ANY_STATE },
};

static const struct sdxi_request *sdxi_find_request(unsigned int cmd)
{
	for (size_t i = 0; i < ARRAY_SIZE(sdxi_requests); i++)
		if (!((sdxi_requests[i].cmd ^ cmd) & ~IOCSIZE_MASK))
			return &sdxi_requests[i];
	return NULL;
}

static int sdxi_check_caller(const struct sdxi_call *call, const struct sdxi_request *request)
{
	unsigned int fd = call->grant ? ON_GRANT : call->ucxt ? ON_CXT : ON_DEV;

	if (call->file && !sdxi_file_is_mine(call->file))
		return -EBADF;
	if (!(request->flags & fd))
		return -ENOTTY;
	if (request->flags & NEEDS_ADMIN && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	return 0;
}

static int sdxi_read_args(struct sdxi_call *call, const struct sdxi_request *request,
			  void __user *uargs)
{
	size_t size = _IOC_SIZE(request->cmd);

	if (WARN_ON_ONCE(size > sizeof(call->args)) || copy_from_user(&call->args, uargs, size))
		return -EFAULT;
	if (call->args.argsz < size || call->args.flags)
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(request->reserved); i++)
		if (!mem_is_zero((u8 *)&call->args + request->reserved[i].offset,
				 request->reserved[i].size))
			return -EINVAL;
	call->array = uargs + size;
	return 0;
}

static int sdxi_handle(struct sdxi_call *call, const struct sdxi_request *request,
		       void __user *uargs)
{
	size_t size = _IOC_SIZE(request->cmd);
	size_t excess = request->flags & HAS_ARRAY ? 0 : call->args.argsz - size;
	int err;

	/* A handler returns -EAGAIN, having done nothing, if a reset or recovery has begun. */
	while ((err = request->handle(call)) == -EAGAIN) {
		err = sdxi_function_await(call->sdxi);
		if (err)
			break;
	}

	if (!err)
		call->args.argsz = size;
	if (copy_to_user(uargs, &call->args, size) || clear_user(uargs + size, excess))
		return -EFAULT;
	return err;
}

/* An fd cannot be taken back, so it appears only once the caller knows of it. */
static int sdxi_handle_with_new_fd(struct sdxi_call *call, const struct sdxi_request *request,
				   void __user *uargs)
{
	int err;

	call->new_fd = get_unused_fd_flags(O_CLOEXEC);
	if (call->new_fd < 0)
		return sdxi_explain(&call->reason, call->new_fd,
				    "the process can open no more fds");
	err = sdxi_handle(call, request, uargs);
	if (!err) {
		fd_install(call->new_fd, call->new_file);
		return 0;
	}
	put_unused_fd(call->new_fd);
	if (call->new_file)
		fput(call->new_file);
	return err;
}

long sdxi_ioctl(struct sdxi_call *call, unsigned int cmd, unsigned long arg)
{
	const struct sdxi_request *request = sdxi_find_request(cmd);
	void __user *uargs = (void __user *)arg;
	int err = request && request->flags & IN_ANY_STATE ? 0 : sdxi_function_await(call->sdxi);

	if (err)
		return err;
	if (!request)
		return -ENOTTY;
	err = sdxi_check_caller(call, request);
	if (err)
		return err;
	err = sdxi_read_args(call, request, uargs);
	if (!(request->flags & MAKES_FD)) {
		if (err)
			return err;
		return sdxi_handle(call, request, uargs);
	}

	if (err) {
		call->bad_arguments = true;
		sdxi_explain(&call->reason, err,
			     "the argument cannot be read, or has a bad argsz or flags");
	} else {
		err = sdxi_handle_with_new_fd(call, request, uargs);
	}
	sdxi_log_reason(call, err, request->cmd == SDXI_CREATE_CXT ? "user context" : "grant");
	if (request->cmd == SDXI_CREATE_CXT)
		sdxi_keep_reason(call);
	return err;
}
