// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "context.h"

#define RING_ENTRIES SDXI_MIN_RING_ENTRIES

bool memory_is_short;

/*
 * Returns the errno of a call that has failed. Linux gives ENOSPC if it has no
 * memory for a PASID, and EFAULT if it has none for a page of the caller's.
 */
static int refusal(void)
{
    if (memory_is_short &&
        (errno == ENOMEM || errno == ENOSPC || errno == EFAULT))
        exit(0);
    return errno;
}

int request(int fd, unsigned long number, void *args)
{
    return ioctl(fd, number, args) < 0 ? refusal() : 0;
}

void require_errno(int got, int wanted, const char *promise, const char *text)
{
    require(got == wanted, promise, "%s gave %s, not %s.", text,
            got ? strerrorname_np(got) : "success",
            wanted ? strerrorname_np(wanted) : "success");
}

bool driver_offers(int fd, enum sdxi_uapi_cap cap)
{
    struct sdxi_uapi_info_args info = ARGS(uapi_info);

    return !request(fd, SDXI_GET_UAPI_INFO, &info) &&
           info.uapi_major == SDXI_UAPI_MAJOR && info.caps[0] & SDXI_BIT(cap);
}

void context_prepare(struct context *cxt)
{
    struct sdxi_dev_info_args info = ARGS(dev_info);
    int device = open(DEVICE, O_RDWR | O_CLOEXEC);

    if (device < 0 && refusal() == ENOENT)
        unsupported("The driver makes no " DEVICE ".");
    require(device >= 0, "user-requests", "Opening " DEVICE " gave %s.",
            strerrorname_np(errno));
    if (!driver_offers(device, SDXI_UAPI_CAP_DEV_INFO) ||
        !driver_offers(device, SDXI_UAPI_CAP_CXT_CREATE))
        unsupported(DEVICE " offers no contexts by version 1 of the ABI.");
    require_errno(request(device, SDXI_GET_DEV_INFO, &info), 0, "user-requests",
                  "GET_DEV_INFO");

    *cxt = (struct context){
        .device = device,
        .fd = -1,
        .ring = map(RING_ENTRIES * sizeof(*cxt->ring), MAP_PRIVATE),
        .status = map(PAGE, MAP_PRIVATE),
        .write_index = map(PAGE, MAP_PRIVATE),
        .block = map(PAGE, MAP_PRIVATE),
        .doorbell_bytes =
            SDXI_DOORBELL_BYTES(SDXI_GET(SDXI_CAP0_DB_STRIDE, info.cap0)),
    };
    if (SDXI_GET(SDXI_CAP0_CS_CAP, info.cap0) != SDXI_CS_CAP_ATOMIC)
        cxt->completion_mode = SDXI_DSC_CSR;
    cxt->args = ARGS(create_cxt, .ds_ring_entries = RING_ENTRIES,
                     .ds_ring_base = address_of(cxt->ring),
                     .cxt_sts_base = address_of(cxt->status),
                     .write_index_base = address_of(cxt->write_index));
}

int context_create(struct context *cxt)
{
    struct sdxi_create_cxt_args args = cxt->args;
    int error = request(cxt->device, SDXI_CREATE_CXT, &args);

    if (error)
        return error;
    cxt->args = args;
    cxt->fd = args.cxt_fd;
    require(args.ds_ring_entries == RING_ENTRIES, "user-requests",
            "CREATE_CXT was given a ring of %u entries, and uses %u.",
            RING_ENTRIES, args.ds_ring_entries);
    return 0;
}

int context_map_doorbell(struct context *cxt)
{
    void *doorbell = mmap(NULL, cxt->doorbell_bytes, PROT_WRITE, MAP_SHARED,
                          cxt->fd, (off_t)cxt->args.doorbell_mmap_base);

    if (doorbell == MAP_FAILED)
        return refusal();
    cxt->doorbell = doorbell;
    return 0;
}

void context_open(struct context *cxt)
{
    static bool has_given_one;
    int error;

    context_prepare(cxt);
    error = context_create(cxt);
    if (error && !has_given_one)
        unsupported("The driver refuses a user context: %s.", strerror(error));
    has_given_one = true;
    /* Earlier contexts may be on their way back to the driver. */
    if (error && !eventually(!(error = context_create(cxt))))
        broken("user-release", "CREATE_CXT has worked, but now gives %s.",
               strerrorname_np(error));
    require_errno(context_map_doorbell(cxt), 0, "user-requests",
                  "Mapping the doorbell");
}

int context_quiesce(struct context *cxt)
{
    return request(cxt->fd, SDXI_QUIESCE_CXT,
                   &ARGS(quiesce_cxt, .timeout_ms = 60000));
}

void context_close(struct context *cxt)
{
    if (cxt->doorbell)
        munmap(cxt->doorbell, cxt->doorbell_bytes);
    if (cxt->fd >= 0)
        close(cxt->fd);
    close(cxt->device);
}

int context_events(const struct context *cxt)
{
    struct pollfd watched = {.fd = cxt->fd};

    must(poll(&watched, 1, 0) >= 0, "poll");
    return watched.revents;
}

static bool has_room(const struct context *cxt)
{
    return *cxt->write_index - load(&cxt->status->read_index) < RING_ENTRIES;
}

bool context_push(struct context *cxt, struct sdxi_desc *desc)
{
    uint64_t index = *cxt->write_index;
    struct sdxi_desc *slot = &cxt->ring[index % RING_ENTRIES];

    if (!eventually(has_room(cxt)))
        return false;
    sdxi_desc_set_flags(desc, SDXI_DSC_FE);
    store(cxt->write_index, index + 1);
    *slot = *desc;
    store(&slot->opcode, desc->opcode | SDXI_DSC_VL);
    store(cxt->doorbell, index + 1);
    return true;
}

void context_start(struct context *cxt, struct sdxi_desc *desc)
{
    *cxt->block = (struct sdxi_cst_blk){.signal = 1};
    sdxi_desc_set_csb(desc, address_of(cxt->block));
    sdxi_desc_set_flags(desc, cxt->completion_mode);
    require(context_push(cxt, desc), "user-copies", "The ring stays full.");
}

enum outcome context_wait(struct context *cxt)
{
    if (!eventually(!load(&cxt->block->signal) || context_events(cxt)))
        return TIMED_OUT;
    if (load(&cxt->block->signal) || cxt->block->flags & SDXI_CST_ER)
        return FAILED;
    return COMPLETED;
}

enum outcome context_run(struct context *cxt, struct sdxi_desc *desc)
{
    context_start(cxt, desc);
    return context_wait(cxt);
}

void prepare_copy(struct sdxi_desc *desc, void *dst, const void *src,
                  size_t len)
{
    sdxi_prep_copy(desc, SDXI_AKEY_SELF, address_of(dst), SDXI_AKEY_SELF,
                   address_of(src), len);
}

void require_working(struct context *cxt, const char *promise, const char *when)
{
    void *src = map_pattern(PAGE), *dst = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc desc;
    enum outcome outcome;

    prepare_copy(&desc, dst, src, PAGE);
    outcome = context_run(cxt, &desc);
    require(outcome == COMPLETED, promise, "A copy %s %s.", when,
            outcome == FAILED ? "failed" : "never ended");
    require(!memcmp(dst, src, PAGE), promise, "A copy %s moved wrong data.",
            when);
    munmap(src, PAGE);
    munmap(dst, PAGE);
}

void require_new_context(const char *promise, const char *when)
{
    struct context cxt;

    context_open(&cxt);
    require_working(&cxt, promise, when);
    context_close(&cxt);
}

/* At this rate a flood takes over a minute, and one of its copies 63 ms. */
void slow_copies_down(void)
{
    run_step("inject throttle:op=COPY:bps=1M");
}

void context_flood(struct context *cxt, void *dst)
{
    struct sdxi_desc desc;

    prepare_copy(&desc, dst, map_pattern(FLOOD_BYTES), FLOOD_BYTES);
    for (unsigned int i = 0; i < RING_ENTRIES - 1; i++)
        require(context_push(cxt, &desc), "user-copies",
                "The ring stays full.");
    require(eventually(load((uint64_t *)dst)), "user-copies",
            "A context was rung, and never began its work.");
}

void require_flood_ended(void *dst, const char *promise, const char *when)
{
    memset(dst, 0, FLOOD_BYTES);
    /* A flood that still ran would now write at full speed. */
    run_step("lift");
    usleep(50000);
    require(is_zero(dst, FLOOD_BYTES), promise,
            "A context went on writing memory %s.", when);
}
