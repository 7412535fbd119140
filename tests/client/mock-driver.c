/* SPDX-License-Identifier: MIT */
/* See mock-driver.h. It serves the context that was created last. */
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sdxi/tables.h>

#include "mock-driver.h"

#define PASID 5

struct mock_function mock_function;

static struct sdxi_cxt_sts *status;

static void get_dev_info(struct sdxi_dev_info_args *args)
{
    args->hw_major = 1;
    args->hw_minor = mock_function.minor_version;
    args->cap0 = SDXI_PUT(SDXI_CAP0_CS_CAP, SDXI_CS_CAP_BOTH);
    args->cap1 = SDXI_PUT(SDXI_CAP1_OPB_000_CAP, mock_function.offered);
}

static int discover(const struct sdxi_admin_disc_args *args)
{
    struct sdxi_guid *record = (struct sdxi_guid *)(uintptr_t)args->buf_uptr;
    size_t count = args->index.end - args->index.start + 1;

    if (!mock_function.minor_version)
        return EOPNOTSUPP;
    if (args->buf_size < count * sizeof(*record))
        return ENOSPC;
    for (size_t type = args->index.start; type <= args->index.end; type++)
        *record++ = type <= SDXI_LAST_GATED_TYPE ? mock_function.guids[type]
                                                 : (struct sdxi_guid){0};
    return mock_function.discovery_errno;
}

/* A file in memory stands in for the context, and so for its doorbell. */
static int create_context(struct sdxi_create_cxt_args *args)
{
    status = (struct sdxi_cxt_sts *)(uintptr_t)args->cxt_sts_base;
    status->state = SDXI_CXTV_RUN;
    args->opb_000_enb = mock_function.granted;
    args->pasid = PASID;
    args->cxt_fd = memfd_create("context", MFD_CLOEXEC);
    return ftruncate(args->cxt_fd, SDXI_PAGE_SIZE) ? errno : 0;
}

static void get_akeys(struct sdxi_get_keys_args *args)
{
    const struct sdxi_key_ent self = {
        .flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_PV),
        .pasid = sdxi_to_le(32, PASID),
    };

    for (uint32_t i = 0; i < args->nkeys; i++) {
        if (args->entries[i].index == SDXI_AKEY_SELF)
            memcpy(args->entries[i].data, &self, sizeof(self));
    }
}

/* Returns 0 or an errno. */
static int serve(unsigned long request, void *args)
{
    switch (request) {
    case SDXI_GET_UAPI_INFO:
        ((struct sdxi_uapi_info_args *)args)->uapi_major = SDXI_UAPI_MAJOR;
        return 0;
    case SDXI_GET_DEV_INFO:
        get_dev_info(args);
        return 0;
    case SDXI_GET_DEV_ATTR:
        ((struct sdxi_dev_attr_args *)args)->val = 0;
        return 0;
    case SDXI_ADMIN_DISC:
        return discover(args);
    case SDXI_CREATE_CXT:
        return create_context(args);
    case SDXI_GET_AKEYS:
        get_akeys(args);
        return 0;
    case SDXI_QUIESCE_CXT:
        status->state = SDXI_CXTV_STOP_SW;
        return 0;
    default:
        return ENOTTY;
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;

    va_start(list, request);
    errno = serve(request, va_arg(list, void *));
    va_end(list);
    return errno ? -1 : 0;
}
