// SPDX-License-Identifier: MIT
/* A process reaches only its own memory, and only by the keys that it has. */
#include <unistd.h>

#include "cases.h"
#include "context.h"

#define NOBODY    65534
#define FREE_SLOT 100

static void open_with_keys(struct context *cxt)
{
    context_open(cxt);
    if (!driver_offers(cxt->fd, SDXI_UAPI_CAP_AKEY_MGMT))
        unsupported("The driver lacks the requests for AKeys.");
}

static struct sdxi_key_ent key_for(uint32_t pasid)
{
    return (struct sdxi_key_ent){.flags = SDXI_KEY_VL | SDXI_KEY_PV,
                                 .pasid = pasid};
}

static int set_key(int fd, unsigned long number, uint32_t slot,
                   struct sdxi_key_ent key)
{
    union {
        struct sdxi_set_keys_args args;
        char room[sizeof(struct sdxi_set_keys_args) +
                  sizeof(struct sdxi_key_entry)];
    } one = {.args = ARGS(set_keys, .timeout_ms = 60000, .nkeys = 1)};

    one.args.entries[0] = (struct sdxi_key_entry){.index = slot};
    memcpy(one.args.entries[0].data, &key, sizeof(key));
    return request(fd, number, &one);
}

/* Returns whether a write through the key in FREE_SLOT arrives. */
static bool key_reaches_memory(struct context *cxt)
{
    char *dst = map(PAGE, MAP_PRIVATE | MAP_POPULATE);
    struct sdxi_desc desc;

    sdxi_prep_wrt_imm(&desc, FREE_SLOT, address_of(dst), "x", 1);
    require(context_run(cxt, &desc) != TIMED_OUT, "user-errors",
            "A descriptor neither completed nor killed its context.");
    return *dst;
}

static void add_own_key(struct context *cxt)
{
    require_errno(
        set_key(cxt->fd, SDXI_SET_AKEYS, FREE_SLOT, key_for(cxt->args.pasid)),
        0, "user-keys", "SET_AKEYS with the process's own PASID");
    require(key_reaches_memory(cxt), "user-keys",
            "A key did not work after SET_AKEYS had returned.");
}

void check_keys(void)
{
    const char *promise = "user-keys";
    struct context cxt;

    open_with_keys(&cxt);
    require_errno(set_key(cxt.fd, SDXI_SET_AKEYS, UINT32_MAX, key_for(0)),
                  EINVAL, promise, "SET_AKEYS beyond the table");

    progress("use a key, remove it, and use it again");
    add_own_key(&cxt);
    require_errno(
        set_key(cxt.fd, SDXI_SET_AKEYS, FREE_SLOT, (struct sdxi_key_ent){}), 0,
        promise, "Removing a key");
    require(!key_reaches_memory(&cxt), promise,
            "A key still worked after SET_AKEYS had removed it.");
    context_close(&cxt);

    progress("use a key of the context before");
    context_open(&cxt);
    add_own_key(&cxt);
    context_quiesce(&cxt);
    context_close(&cxt);
    context_open(&cxt);
    require(!key_reaches_memory(&cxt), promise,
            "A new context has a key of an earlier one.");
}

static void require_no_permission(struct context *cxt, uint32_t slot,
                                  struct sdxi_key_ent key, const char *text)
{
    require_errno(set_key(cxt->fd, SDXI_SET_AKEYS, slot, key), EPERM,
                  "user-privileges", text);
}

void check_privileges(void)
{
    const char *promise = "user-privileges";
    struct sdxi_key_ent own, remote;
    struct context cxt;

    open_with_keys(&cxt);
    own = remote = key_for(cxt.args.pasid);
    remote.sfunc = 2;
    must(!setuid(NOBODY), "setuid");

    progress("ask for other memory, as an ordinary user");
    require_no_permission(&cxt, FREE_SLOT, key_for(cxt.args.pasid + 1),
                          "SET_AKEYS with another process's PASID");
    require_no_permission(&cxt, FREE_SLOT,
                          (struct sdxi_key_ent){.flags = SDXI_KEY_VL},
                          "SET_AKEYS with no PASID");
    require_no_permission(&cxt, FREE_SLOT, remote,
                          "SET_AKEYS with another function");
    require_no_permission(&cxt, 0, own, "SET_AKEYS on slot 0");
    if (driver_offers(cxt.fd, SDXI_UAPI_CAP_RKEY_MGMT))
        require_errno(set_key(cxt.device, SDXI_SET_RKEYS, FREE_SLOT, remote),
                      EPERM, promise, "SET_RKEYS");
    if (driver_offers(cxt.fd, SDXI_UAPI_CAP_DEV_ATTR_MGMT))
        require_errno(
            request(cxt.device, SDXI_SET_DEV_ATTR,
                    &ARGS(dev_attr, .attr = SDXI_DEV_ATTR_MAX_BUFFER)),
            EPERM, promise, "SET_DEV_ATTR");
    add_own_key(&cxt);
}
