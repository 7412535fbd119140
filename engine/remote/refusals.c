/* SPDX-License-Identifier: MIT */
/* The task by which a function logs the accesses that its RKeys refused. */
#include "../core/error.h"
#include "member.h"

/* This many refusals can wait for the log. The rest go unlogged. */
#define MAX_REFUSALS 8

/* Requesters get half of the log, so that they cannot crowd out real errors. */
static bool log_has_room(const struct sdxi_regs *regs)
{
    return regs->err_wrt - regs->err_rd <
           SDXI_ERRLOG_ENTRIES(SDXI_GET(SDXI_ERR_CFG_SZ, regs->err_cfg)) / 2;
}

static enum sdxi_status log_refusal(struct sdxi_task *task)
{
    struct sdxi_fn *fn = task->fn;
    struct sdxi_refusals *refusals = &sdxi_member_of(fn)->refusals;

    if (fn->state != SDXI_GSV_ACTIVE || !refusals->count ||
        (!refusals->first_is_logged && !log_has_room(&fn->regs))) {
        *refusals = (struct sdxi_refusals){0};
        return SDXI_WAIT;
    }
    if (!refusals->first_is_logged) {
        enum sdxi_status status = sdxi_error_log(
            task, sdxi_error_head(SDXI_ERRV_FN_RKEY, SDXI_ERR_SUB_VALIDATION),
            0);

        if (sdxi_not_yet(status))
            return status;
        refusals->first_is_logged = true;
    } else if (sdxi_error_interrupt(fn) == SDXI_DONE) {
        refusals->first_is_logged = false;
        refusals->count--;
    }
    return SDXI_AGAIN;
}

/* Nobody waits for this task, so it may wait for the log's page for ever. */
static enum sdxi_status await_log_page(struct sdxi_task *task,
                                       const struct sdxi_ref *ref)
{
    return SDXI_WAIT;
}

void sdxi_refusals_init(struct sdxi_member *member)
{
    static const struct sdxi_task_ops ops = {
        .run = log_refusal,
        .await_page = await_log_page,
    };

    sdxi_task_add_service(member->feature.fn, &member->refusal_logger, &ops);
}

void sdxi_refusals_add(struct sdxi_member *member)
{
    if (member->refusals.count < MAX_REFUSALS) {
        member->refusals.count++;
        sdxi_task_wake(&member->refusal_logger);
    }
}

void sdxi_refusals_drop(struct sdxi_member *member)
{
    struct sdxi_task *logger = &member->refusal_logger;

    member->refusals = (struct sdxi_refusals){0};
    if (logger->wait == SDXI_WAIT_MEMORY)
        sdxi_task_abandon_access(logger);
    logger->wait = SDXI_WAIT_DOORBELL;
}

struct sdxi_refusals sdxi_refusals_get(const struct sdxi_fn *fn)
{
    return sdxi_member_of(fn)->refusals;
}

void sdxi_refusals_set(struct sdxi_fn *fn, struct sdxi_refusals refusals)
{
    struct sdxi_member *member = sdxi_member_of(fn);

    if (!refusals.count)
        return;
    member->refusals = refusals;
    sdxi_task_ready(&member->refusal_logger);
}
