/* SPDX-License-Identifier: MIT */
/*
 * RKeys, and the memory of another member of the function group that they lead
 * to. No RKey is cached here. The task is the requesting context, or a server
 * that acts for a requester beyond the link.
 */
#include <stdarg.h>
#include <stdio.h>

#include "../core/error.h"
#include "../core/keys.h"
#include "member.h"

static const struct sdxi_space member_space;

/* Fails the requester. The ref's target, if it has one, logs the refusal. */
SDXI_PRINTF(3)
static enum sdxi_status refuse(struct sdxi_task *task,
                               const struct sdxi_ref *ref, const char *fmt, ...)
{
    struct sdxi_fault fault = {
        .job = ref->job,
        .step = SDXI_ERRV_DSC_BUF,
        .sub_step = SDXI_ERR_SUB_ACCESS,
        .buffer = ref->buffer,
    };
    char why[96];
    va_list args;

    va_start(args, fmt);
    vsnprintf(why, sizeof(why), fmt, args);
    va_end(args);

    if (ref->target)
        sdxi_refusals_add(sdxi_member_of(ref->target));
    return sdxi_task_fail(task, fault, "tgt_sfunc 0x%x refuses RKey %u: %s",
                          ref->sfunc, ref->rkey, why);
}

static enum sdxi_status read_rkey(struct sdxi_task *task,
                                  const struct sdxi_ref *ref,
                                  struct sdxi_key_ent *key)
{
    uint64_t table = ref->target->regs.rkey;
    unsigned int entries = SDXI_KEY_ENTRIES(SDXI_GET(SDXI_RKEY_SZ, table));
    struct sdxi_ref entry = *ref;
    enum sdxi_status status;

    if (!(table & SDXI_RKEY_EN))
        return refuse(task, ref, "its MMIO_RKEY.en is 0");
    if (ref->rkey >= entries)
        return refuse(task, ref, "its table has %u entries", entries);

    sdxi_fn_group_depend(task->fn, ref->target);
    entry.addr = (table & SDXI_RKEY_PTR) + ref->rkey * sizeof(*key);
    entry.pasid = sdxi_fn_pasid(ref->target);
    entry.step = SDXI_ERRV_FN_RKEY;
    status = sdxi_mem_read(task, &entry, key, sizeof(*key));
    /* The target may be gone, if the host let go of its lock for a transfer. */
    return !status && task->fn->turn.cancelled ? SDXI_AGAIN : status;
}

enum sdxi_status sdxi_rkey_resolve(struct sdxi_task *task, uint16_t requester,
                                   struct sdxi_ref *ref, bool resuming)
{
    struct sdxi_fn *target = sdxi_fn_group_find(task->fn, ref->sfunc);
    struct sdxi_key_ent key = {0};
    enum sdxi_status status;

    if (!target || target->config.no_rkeys)
        return refuse(task, ref, "there is no such function in the group");
    if (target->state != SDXI_GSV_ACTIVE)
        return refuse(task, ref, "it is in %s",
                      sdxi_fn_state_name(target->state));

    ref->space = &member_space;
    ref->target = target;
    status = read_rkey(task, ref, &key);
    if (status)
        return status;
    if (sdxi_key_is_valid(&key))
        SDXI_NOTIFY(target, rkey_used, ref->rkey, &key, resuming);
    SDXI_NOTIFY(target, replace_rkey, ref->rkey, &key);
    ref->key_flags = sdxi_from_le(16, key.flags);
    ref->pasid = sdxi_key_pasid(&key);

    if (!sdxi_key_is_valid(&key))
        return refuse(task, ref, "it is not valid (vl = 0)");
    if (sdxi_from_le(16, key.sfunc) != requester)
        return refuse(task, ref, "its req_sfunc is 0x%x, not 0x%x",
                      sdxi_from_le(16, key.sfunc), requester);
    return SDXI_DONE;
}

/* The target may stop, or revoke its key, before a missing page comes. */
static enum sdxi_status watch_target(struct sdxi_task *task,
                                     enum sdxi_status status)
{
    return status == SDXI_WAIT ? sdxi_fn_group_wait(task, SDXI_WAIT_MEMORY)
                               : status;
}

static enum sdxi_status map_in_member(struct sdxi_task *task,
                                      const struct sdxi_ref *ref,
                                      struct sdxi_access *access,
                                      struct sdxi_mapping *mapping)
{
    return watch_target(task, sdxi_host_map(task, ref, access, mapping));
}

static enum sdxi_status transfer_in_member(struct sdxi_task *task,
                                           const struct sdxi_ref *ref,
                                           struct sdxi_access *access,
                                           void *buf)
{
    return watch_target(task, sdxi_host_transfer(task, ref, access, buf));
}

static enum sdxi_status interrupt_member(struct sdxi_task *task,
                                         const struct sdxi_ref *ref)
{
    unsigned int vector = SDXI_GET(SDXI_KEY_INTR_NUM, ref->key_flags);
    uint32_t vectors = ref->target->config.vectors;

    if (!(ref->key_flags & SDXI_KEY_IV))
        return refuse(task, ref, "it has no vector (iv = 0)");
    if (vector >= vectors)
        return refuse(task, ref,
                      "its intr_num is %u, past the %" PRIu32 " vectors",
                      vector, vectors);
    task->fn->turn.recent_valid = 0;
    return sdxi_fn_interrupt(ref->target, vector);
}

static const struct sdxi_space member_space = {
    .map = map_in_member,
    .transfer = transfer_in_member,
    .written = sdxi_host_written,
    .atomic = sdxi_host_atomic,
    .interrupt = interrupt_member,
};
