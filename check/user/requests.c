// SPDX-License-Identifier: MIT
/* A bad request gets the errno that the ABI names, and harms nothing. */
#include <stdio.h>

#include "cases.h"
#include "context.h"

#define PROMISE        "user-requests"
#define KERNEL_ADDRESS 0xffffffff81000000ULL

static const struct known_request {
    const char *name;
    unsigned long number;
    enum sdxi_uapi_cap cap;
    bool on_device, on_context;
} requests[] = {
#define REQUEST(name, cap, ...)                              \
    {                                                        \
#name, SDXI_##name, SDXI_UAPI_CAP_##cap, __VA_ARGS__ \
    }
    REQUEST(GET_UAPI_INFO, DEV_INFO, true, true),
    REQUEST(GET_DEV_INFO, DEV_INFO, true, true),
    REQUEST(GET_DEV_ATTR, DEV_ATTR_MGMT, true, true),
    REQUEST(SET_DEV_ATTR, DEV_ATTR_MGMT, true, false),
    REQUEST(GET_RKEY_LIST, RKEY_MGMT, true, false),
    REQUEST(GET_RKEYS, RKEY_MGMT, true, false),
    REQUEST(SET_RKEYS, RKEY_MGMT, true, false),
    REQUEST(CREATE_CXT, CXT_CREATE, true, false),
    REQUEST(CXT_EVENTFD, CXT_EVENTFD, false, true),
    REQUEST(GET_AKEY_LIST, AKEY_MGMT, false, true),
    REQUEST(GET_AKEYS, AKEY_MGMT, false, true),
    REQUEST(SET_AKEYS, AKEY_MGMT, false, true),
    REQUEST(ADMIN_DISC, ADMIN_DISC, true, false),
    REQUEST(ADMIN_VENDOR, ADMIN_VENDOR, true, false),
    REQUEST(QUIESCE_CXT, CXT_CREATE, false, true),
};

static void require_refusal(int fd, const struct known_request *known,
                            void *args, int wanted, const char *fault)
{
    char text[80];

    snprintf(text, sizeof(text), "%s %s", known->name, fault);
    require_errno(request(fd, known->number, args), wanted, PROMISE, text);
}

/* Every argument starts with argsz and flags. */
static void spoil_the_header(struct context *cxt,
                             const struct known_request *known)
{
    uint32_t size = _IOC_SIZE(known->number);
    int fd = known->on_device ? cxt->device : cxt->fd;

    require_refusal(fd, known, NULL, EFAULT, "with a null argument");
    require_refusal(fd, known, (uint32_t[32]){size - 4}, EINVAL,
                    "with a short argsz");
    require_refusal(fd, known, (uint32_t[32]){size, 1}, EINVAL,
                    "with an unknown flag");
    if (known->on_device != known->on_context)
        require_refusal(known->on_device ? cxt->fd : cxt->device, known,
                        (uint32_t[32]){size}, ENOTTY,
                        "on the other kind of fd");
}

static void ask_for_bad_contexts(void)
{
    struct sdxi_create_cxt_args good;
    struct context cxt;

#define REQUIRE_REFUSAL(change, wanted)                      \
    do {                                                     \
        cxt.args = good;                                     \
        cxt.args.change;                                     \
        require_errno(context_create(&cxt), wanted, PROMISE, \
                      "CREATE_CXT with " #change);           \
    } while (0)

    context_prepare(&cxt);
    good = cxt.args;
    REQUIRE_REFUSAL(opb_000_enb = 4, EPERM);
    REQUIRE_REFUSAL(ds_ring_entries = 1023, EINVAL);
    REQUIRE_REFUSAL(ds_ring_base = 0, EINVAL);
    REQUIRE_REFUSAL(cxt_sts_base = 0, EINVAL);
    REQUIRE_REFUSAL(write_index_base = 0, EINVAL);
    REQUIRE_REFUSAL(ds_ring_base += 32, EINVAL);
    REQUIRE_REFUSAL(cxt_sts_base += 8, EINVAL);
    REQUIRE_REFUSAL(write_index_base += 4, EINVAL);
    REQUIRE_REFUSAL(ds_ring_base = KERNEL_ADDRESS, EFAULT);
    REQUIRE_REFUSAL(cxt_sts_base = KERNEL_ADDRESS, EFAULT);
    REQUIRE_REFUSAL(write_index_base = KERNEL_ADDRESS, EFAULT);

    cxt.args = good;
    require_errno(context_create(&cxt), 0, PROMISE,
                  "A good CREATE_CXT after bad ones");
    cxt.args = good;
    require_errno(context_create(&cxt), EBUSY, PROMISE,
                  "A second CREATE_CXT on one open device");
    context_close(&cxt);
}

/* Either of these mappings would reach the doorbell of another context. */
static void ask_for_bad_doorbells(const struct context *cxt)
{
    struct context wrong = *cxt;

    wrong.doorbell_bytes *= 2;
    require_errno(context_map_doorbell(&wrong), EINVAL, PROMISE,
                  "Mapping two doorbells");
    wrong = *cxt;
    wrong.args.doorbell_mmap_base += cxt->doorbell_bytes;
    require_errno(context_map_doorbell(&wrong), EINVAL, PROMISE,
                  "Mapping a doorbell at a wrong offset");
}

void check_requests(void)
{
    struct context cxt;

    context_open(&cxt);
    progress("make each request with a bad header");
    for (size_t i = 0; i < sizeof(requests) / sizeof(requests[0]); i++)
        if (driver_offers(cxt.device, requests[i].cap))
            spoil_the_header(&cxt, &requests[i]);
    require_errno(request(cxt.device, SDXI_IOCTL(0x7f, sdxi_uapi_info_args),
                          &ARGS(uapi_info)),
                  ENOTTY, PROMISE, "An unknown request");

    progress("ask for bad contexts and doorbells");
    ask_for_bad_contexts();
    ask_for_bad_doorbells(&cxt);
    require_working(&cxt, PROMISE, "after bad requests");
}
